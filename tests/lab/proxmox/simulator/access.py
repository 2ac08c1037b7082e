"""Users, roles, tokens and what they permit."""

import time
import uuid

from world import Node, Refusal

PRIVILEGES = {
    *(
        "VM.Audit",
        "VM.Allocate",
        "VM.PowerMgmt",
        "VM.Migrate",
        "VM.Console",
        "Sys.Modify",
        "Sys.AccessNetwork",
    ),
    *(f"VM.Config.{part}" for part in ("CDROM", "CPU", "Disk", "HWType", "Memory", "Network", "Options")),
    *("Datastore.Audit", "Datastore.AllocateSpace", "Datastore.AllocateTemplate", "SDN.Use", "Mapping.Use"),
}
BY_SETTING = {
    "CPU": ("cores", "cpu"),
    "Memory": ("memory", "balloon"),
    "HWType": ("machine", "scsihw", "hostpci"),
    "Network": ("net",),
    "CDROM": ("ide",),
    "Disk": ("boot", "scsi", "efidisk"),
}


def agent_privilege(node: Node) -> str:
    return "VM.Monitor" if node.state["release"] == 8 else "VM.GuestAgent.Audit"


def call(node: Node, method: str, path: list[str], form: dict[str, str]) -> object:
    users, roles, acl = node.shared("users", {}), node.shared("roles", {}), node.shared("acl", [])
    known = {*PRIVILEGES, agent_privilege(node)}
    if method != "GET":
        node.log(f"{method} {path[0]}")
    match method, *path:
        case "GET", "users":
            return [{"userid": name} for name in ["root@pam", *users]]
        case "POST", "users" if form["userid"] not in users:
            users[form["userid"]] = {}
        case "GET", "users", user, "token":
            return [{"tokenid": name, "expire": token["expire"]} for name, token in users[user].items()]
        case "POST", "users", user, "token", name if name not in users[user]:
            secret = f"planted-token-{uuid.uuid4()}"
            users[user][name] = {
                "secret": secret,
                "expire": int(form.get("expire", 0)),
                "privsep": form.get("privsep"),
            }
            return {"full-tokenid": f"{user}!{name}", "value": secret}
        case "DELETE", "users", user, "token", name:
            del users[user][name]
        case "GET", "roles", "Administrator":
            return dict.fromkeys(known, 1)
        case "GET", "roles":
            return [{"roleid": name, "privs": privileges} for name, privileges in roles.items()]
        case "POST" | "PUT", "roles", *name:
            if unknown := set(form["privs"].split(",")) - known:
                raise Refusal(400, f"invalid privilege '{min(unknown)}'")
            roles[name[0] if name else form["roleid"]] = form["privs"]
        case "GET", "acl":
            return acl
        case "PUT", "acl":
            entry = {"path": form["path"], "roleid": form["roles"], "ugid": form["users"]}
            acl.append(entry | {"propagate": int(form.get("propagate", 1))})
        case _:
            raise Refusal(500, f"cannot {method} {'/'.join(path)}")
    return None


def needs(node: Node, method: str, path: list[str], form: dict[str, str]) -> list[tuple[str, str]]:
    match path:
        case "nodes", name, "storage", storage, call:
            if call == "content":
                return [(f"/storage/{storage}", "Datastore.Audit")]
            return [
                (f"/storage/{storage}", "Datastore.AllocateTemplate"),
                (f"/nodes/{name}", "Sys.AccessNetwork"),
            ]
        case "nodes", _, "qemu", *rest:
            vm = f"/vms/{rest[0] if rest else form['vmid']}"
            if method == "GET":
                return [(vm, agent_privilege(node) if "agent" in rest else "VM.Audit")]
            if method == "DELETE":
                return [(vm, "VM.Allocate")]
            if "status" in rest or "resize" in rest:
                return [(vm, "VM.PowerMgmt" if "status" in rest else "VM.Config.Disk")]
            needed = [] if rest else [(vm, "VM.Allocate")]
            for key, value in form.items():
                key = key.rstrip("0123456789")
                part = next((part for part, keys in BY_SETTING.items() if key in keys), "Options")
                further = {
                    "net": ("/sdn/zones/localnetwork", "SDN.Use"),
                    "scsi": (f"/storage/{value.split(':')[0]}", "Datastore.AllocateSpace"),
                    "startup": ("/", "Sys.Modify"),
                    "hostpci": ("/mapping/pci/it", "Mapping.Use" if "mapping=" in value else "root@pam"),
                }
                needed += [(vm, f"VM.Config.{part}"), *([further[key]] if key in further else [])]
            return needed
        case "access" | "storage", *_:
            return [("/", "Administrator")]
    return []


def authorise(node: Node, header: str, method: str, path: list[str], form: dict[str, str]) -> None:
    identity, _, secret = header.removeprefix("PVEAPIToken=").partition("=")
    user, _, name = identity.partition("!")
    token = node.shared("users", {}).get(user, {}).get(name)
    if not token or token["secret"] != secret or 0 < token["expire"] < time.time():
        raise Refusal(401, "authentication failure")
    grants = [entry for entry in node.shared("acl", []) if entry["ugid"] == user and token["privsep"] == "0"]
    for place, privilege in needs(node, method, path, form):
        if not any(
            privilege in node.shared("roles", {})[entry["roleid"]].split(",")
            and (place == entry["path"] or (entry["propagate"] and place.startswith(entry["path"])))
            for entry in grants
        ):
            raise Refusal(403, f"Permission check failed ({place}, {privilege})")
