"""The API's paths, for pvesh and the REST server alike."""

import access
import cluster
import guests
import ha
import storage
from world import Hang, Node, Refusal, is_due


def active_tasks(node: Node, name: str, kind: str) -> list[dict]:
    guests.pass_time(node)
    if kind == "vzdump":
        is_active = node.nodes[name].get("backup") and not is_due(node.nodes[name], "backup")
    else:
        is_active = any(guest["node"] == name and guest.get("starting") for guest in node.guests().values())
    return [{"type": kind, "status": "RUNNING"}] if is_active else []


def on_node(node: Node, name: str, method: str, path: list[str], form: dict[str, str]) -> object:
    if name not in node.members():
        raise Refusal(500, f"hostname lookup '{name}' failed")
    member = node.nodes[name]
    if not member["online"] and name != node.name:
        raise Refusal(595, "No route to host")
    if path[0] in ("qemu", "lxc") and member.get("refusals"):
        member["refusals"] -= 1
        raise Refusal(500, "ipcc_send_rec[1] failed: Connection refused")
    match method, *path:
        case "GET", "subscription":
            return {"status": member.get("subscription", "notfound")}
        case "GET", "status":
            memory = {"total": member.get("gigabytes", 64) << 30, "used": 1 << 30}
            return {"memory": memory, "cpuinfo": {"model": member.get("cpu", "Lab CPU")}}
        case "GET", "certificates", "info":
            return [{"filename": "pve-ssl.pem", "notafter": member.get("certificate_end", 2**32)}]
        case "GET", "network":
            return [{"iface": bridge} for bridge in member.get("bridges", ["vmbr0"])]
        case "GET", "tasks" if form["source"] == "active":
            return active_tasks(node, name, form["typefilter"])
        case "GET", "storage", _, "content":
            return [{"volid": iso.split()[1]} for iso in node.state["isos"] if iso.split()[0] == name]
        case "POST", "storage", where, "download-url":
            guests.require_known(form, "url|content|filename|checksum|checksum-algorithm")
            return storage.download(name, where, form)
        case "GET", "qemu" | "lxc" as kind:
            return guests.on_node(node, name, kind)
        case "POST", "qemu":
            return guests.create(node, name, form)
        case _, "qemu" | "lxc" as kind, vmid, *rest:
            return guests.call(node, name, kind, vmid, f"{method} {'/'.join(rest)}", form)
    raise Refusal(501, "Method not implemented")


def route(node: Node, method: str, path: list[str], form: dict[str, str]) -> object:
    match method, *path:
        case "GET", "cluster", "status" if node.has_fault("status_hangs"):
            raise Hang
        case "GET", "cluster", "status":
            return cluster.cluster_status(node)
        case "GET", "cluster", "nextid":
            return next(str(vmid) for vmid in range(100, 1000) if str(vmid) not in node.state["guests"])
        case "GET", "cluster", "resources" if form["type"] == "vm":
            return guests.resources(node)
        case "GET", "cluster", "ha", "status", "current":
            return ha.current(node)
        case "GET", "cluster", "ha", "status", "manager_status":
            return ha.manager_status(node)
        case "GET", "cluster", "config", "join" if node.me["cluster"]:
            nodes = [{"name": name, "pve_fp": node.nodes[name]["fingerprint"]} for name in node.members()]
            return {"nodelist": nodes[::-1]}
        case "GET", "cluster", "backup":
            return storage.jobs(node)
        case "POST", "cluster", "backup":
            return storage.set_job(node, form.pop("id"), form, is_new=True)
        case "PUT", "cluster", "backup", name:
            return storage.set_job(node, name, form, is_new=False)
        case "GET", "storage":
            return storage.listing(node)
        case _, "access", *rest:
            return access.call(node, method, rest, form)
        case "GET", "nodes":
            states = {name: "online" if node.nodes[name]["online"] else "offline" for name in node.members()}
            return [{"node": name, "status": status} for name, status in states.items()]
        case _, "nodes", name, *rest if rest:
            return on_node(node, node.name if name == "localhost" else name, method, rest, form)
    raise Refusal(501, "Method not implemented")
