"""A user with no password, whose token may manage VMs and do nothing else."""

import json
import time

from pve import Json, changes, cluster_nodes, demand, get, options, settings

DAY = 86400
PRIVILEGES = {
    "/vms": [
        *("VM.Audit", "VM.Allocate", "VM.PowerMgmt", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Disk"),
        *("VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options"),
    ],
    "/storage": ["Datastore.Audit", "Datastore.AllocateSpace", "Datastore.AllocateTemplate"],
    "/sdn": ["SDN.Use"],
    "/nodes": ["Sys.AccessNetwork"],
}


def change(description: str, method: str, path: str, /, **values: object) -> str:
    changes.append(description)
    if settings["dry_run"]:
        return "{}"
    return demand("pvesh", method, path, *options(values), "--output-format=json")


def wanted_privileges() -> dict[str, list[str]]:
    wanted = {path: list(names) for path, names in PRIVILEGES.items()}
    # PVE 9 split this off VM.Monitor, which it dropped.
    known = get("/access/roles/Administrator")
    wanted["/vms"].append("VM.GuestAgent.Audit" if "VM.GuestAgent.Audit" in known else "VM.Monitor")
    if settings["uses_pci"]:
        wanted["/mapping/pci"] = ["Mapping.Use"]
    if settings["uses_start_order"]:
        wanted["/"] = ["Sys.Modify"]
    return wanted


def grant_what_the_vms_need() -> None:
    cluster_nodes()
    user = settings["user"]
    if user not in (entry["userid"] for entry in get("/access/users")):
        change(f"add the user {user}", "create", "/access/users", userid=user, comment="Manages Talos VMs")
    roles = {role["roleid"]: set(role.get("privs", "").split(",")) for role in get("/access/roles")}
    granted = {(entry["path"], entry["roleid"]) for entry in get("/access/acl") if entry["ugid"] == user}
    for path, names in wanted_privileges().items():
        role, privileges = "Rplay" + (path.title().replace("/", "") or "Root"), ",".join(names)
        if role not in roles:
            change(f"add the role {role}", "create", "/access/roles", roleid=role, privs=privileges)
        elif roles[role] != set(names):
            change(f"update the role {role}", "set", f"/access/roles/{role}", privs=privileges)
        if (path, role) not in granted:
            spreads = int(path != "/")
            change(
                f"grant {role}", "set", "/access/acl", path=path, roles=role, users=user, propagate=spreads
            )


def tokens() -> dict[str, Json]:
    user = settings["user"]
    if user not in (entry["userid"] for entry in get("/access/users")):
        return {}
    return {f"{user}!{token['tokenid']}": token for token in get(f"/access/users/{user}/token")}


def make_a_token_unless_the_site_has_one() -> Json:
    """Proxmox shows a secret only once. The old token stays until the site has stored this one."""
    lifetime, stored = int(settings["days"]) * DAY, tokens().get(settings["stored_id"])
    if stored and stored.get("expire", 0) - time.time() > lifetime / 4:
        return {}
    path = f"/access/users/{settings['user']}/token/site-{time.time_ns()}"
    token = json.loads(change("add a token", "create", path, expire=int(time.time()) + lifetime, privsep=0))
    return {"token": {"token_id": token["full-tokenid"], "token_secret": token["value"]}} if token else {}


def revoke_the_earlier_token() -> None:
    if token := tokens().get(settings["stored_id"]):
        path = f"/access/users/{settings['user']}/token/{token['tokenid']}"
        change(f"revoke {settings['stored_id']}", "delete", path)
