"""What playbooks/status.yml shows of a host. Nothing here changes anything."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pve_ceph
import pve_power
import pve_token
import pve_upgrade
from pve import Json, NotYet, Refusal, get, settings


def membership() -> Json:
    status = get("/cluster/status")
    nodes = [entry for entry in status if entry["type"] == "node"]
    cluster: Json = next((entry for entry in status if entry["type"] == "cluster"), {})
    offline = [node["name"] for node in nodes if not node["online"]]
    return {
        "name": cluster.get("name"),
        "quorate": cluster.get("quorate"),
        "size": len(nodes),
        "offline": offline,
    }


def ceph() -> Json:
    health: Json = pve_ceph.ask("status")["health"] if pve_ceph.is_here() else {"status": None}
    return {"status": health["status"], "checks": list(health.get("checks", {}))}


def certificate() -> Json:
    """pveproxy prefers the operator's own."""
    files = {entry["filename"]: entry for entry in get("/nodes/localhost/certificates/info")}
    served = files.get("pveproxy-ssl.pem") or files.get("pve-ssl.pem")
    return {"expires": served["notafter"]} if served else {"problem": "it has none"}


def token() -> Json:
    """Zero means never."""
    stored = pve_token.tokens().get(settings["stored_id"]) if settings["stored_id"] else {"expire": 0}
    return {"expires": stored.get("expire", 0)} if stored else {"problem": "Proxmox does not know it"}


def attempt(question: Callable[[], Json]) -> Json:
    try:
        return question()
    except (NotYet, Refusal) as obstacle:
        return {"problem": str(obstacle)}


def describe_the_host() -> Json:
    """All at once, so that one question that hangs costs neither the others nor more time."""
    questions = (membership, ceph, certificate, token)
    with ThreadPoolExecutor() as pool:
        answers = dict(zip((it.__name__ for it in questions), pool.map(attempt, questions), strict=True))
    return answers | {
        "is_upgrading": os.path.exists(pve_upgrade.RECORD),
        "was_shut_down": os.path.exists(pve_power.RECORD),
    }
