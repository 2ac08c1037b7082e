"""Whether Ceph can do without this host."""

import json
import os
from typing import Any

from pve import NotYet, Refusal, attempt, last_words, run


def is_here() -> bool:
    """Every node sees /etc/pve/ceph.conf, but only those with Ceph have this link to it."""
    return os.path.exists("/etc/ceph/ceph.conf")


def ask(*command: str) -> Any:
    return json.loads(run("ceph", *command, "--format", "json"))


def own_daemons(node: str, kind: str) -> list[str]:
    return [str(name) for name in ask("node", "ls").get(kind, {}).get(node, [])]


def has_noout() -> bool:
    return "noout" in ask("osd", "dump")["flags"].split(",")


def refuse_errors() -> None:
    health = ask("status")["health"]
    if health["status"] == "HEALTH_ERR":
        raise Refusal(f"Ceph is in HEALTH_ERR ({', '.join(health['checks'])}). See `ceph health detail`.")


def require_recovered(node: str) -> None:
    status = ask("status")
    for monitor in own_daemons(node, "mon"):
        if monitor not in status["quorum_names"]:
            raise NotYet(f"Ceph's monitor {monitor} is out of its quorum")
    for group in status["pgmap"].get("pgs_by_state", []):
        if not group["state_name"].startswith("active+clean"):
            raise NotYet(f"Ceph has placement groups that are {group['state_name']}")


def require_ok_to_stop(node: str) -> None:
    for kind in ("mon", "osd", "mds"):
        names = own_daemons(node, kind)
        if names and (answer := attempt("ceph", kind, "ok-to-stop", *names)).returncode:
            raise NotYet(f"Ceph cannot spare {kind} {', '.join(names)}: {last_words(answer)}")
