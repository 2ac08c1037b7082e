"""Storage definitions and backup jobs. What is not declared is left alone, down to the single setting."""

import os
import re

from pve import Json, Refusal, changes, cluster_nodes, demand, get, options, settings

# These say where a storage is. Proxmox never changes them, and with others it would be another storage.
PLACE = ("type", "path", "server", "export", "share", "pool", "datastore", "vgname", "thinpool")
# These need nothing but their definition: no key in /etc/pve/priv, and no other storage.
SELF_CONTAINED = ("dir", "btrfs", "lvm", "lvmthin", "zfspool", "nfs")
SETS = ("content", "nodes", "vmid", "exclude", "prune-backups", "fleecing", "performance")


def text(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{key}={text(part)}" for key, part in value.items())
    if isinstance(value, list):
        return ",".join(map(text, value))
    return str(int(value) if isinstance(value, bool) else value)


def is_same(key: str, one: object, other: object) -> bool:
    if key in SETS:
        return set(text(one).split(",")) == set(text(other).split(","))
    return text(one) == text(other)


def declared(variable: str, required: tuple[str, ...]) -> dict[str, Json]:
    entries: dict[str, Json] = {}
    for place, entry in enumerate(settings[variable], 1):
        if not isinstance(entry, dict) or any(entry.get(key) in (None, "") for key in required):
            raise Refusal(f"entry {place} of {variable} needs {' and '.join(required)}")
        name = str(entry["id"])
        if name in entries or not re.fullmatch(r"[A-Za-z][\w.-]+", name):
            raise Refusal(f"the id '{name}' in {variable} is repeated, or is not a letter and more of a name")
        entries[name] = {key.replace("_", "-"): value for key, value in entry.items() if key != "id"}
        if empty := [key for key, value in entry.items() if value is None]:
            raise Refusal(f"{empty[0]} of {name} in {variable} has no value")
    return entries


def differences(wanted: Json, present: Json) -> Json:
    present = {"disable": 0, **present}
    return {key: text(value) for key, value in wanted.items() if not is_same(key, value, present.get(key))}


def change(description: str, *argv: object, password: str | None = None) -> None:
    if not settings["dry_run"]:
        # Without a value, pvesm reads it from its input.
        demand(*argv, *["--password"] * (password is not None), stdin=f"{password}\n" if password else "")
    changes.append(description)


def stored_password(name: str) -> str | None:
    path = f"/etc/pve/priv/storage/{name}.pw"
    if not os.path.exists(path):
        return None
    with open(path) as file:
        return file.readline().rstrip("\n").removeprefix("password=")


def definitions() -> dict[str, Json]:
    return {storage.pop("storage"): storage for storage in get("/storage")}


def define_storage_and_backup_jobs() -> None:
    storages = declared("proxmox_storages", ("id", "type"))
    jobs = declared("proxmox_backup_jobs", ("id", "schedule"))
    cluster_nodes()
    present = definitions()
    for name, wanted in storages.items():
        if moved := [key for key in differences(wanted, present.get(name, wanted)) if key in PLACE]:
            has = present[name].get(moved[0])
            raise Refusal(
                f"the storage {name} has the {moved[0]} {has}, which cannot change. Declare another id."
            )
    for name, wanted in storages.items():
        password = text(wanted.pop("password")) if "password" in wanted else None
        if name not in present:
            kind = wanted.pop("type")
            values = options({key: text(value) for key, value in wanted.items()})
            change(f"add the storage {name}", "pvesm", "add", kind, name, *values, password=password)
            continue
        new = differences(wanted, present[name])
        password = None if password == stored_password(name) else password
        if keys := [*new, *["password"] * (password is not None)]:
            description = f"set {', '.join(keys)} of the storage {name}"
            change(description, "pvesm", "set", name, *options(new), password=password)
    existing = {job["id"]: job for job in get("/cluster/backup")}
    for name, wanted in jobs.items():
        new = differences(wanted, existing.get(name, {}))
        if name not in existing:
            change(
                f"add the backup job {name}",
                "pvesh",
                "create",
                "/cluster/backup",
                *options({"id": name, **new}),
            )
        elif new:
            description = f"set {', '.join(new)} of the backup job {name}"
            change(description, "pvesh", "set", f"/cluster/backup/{name}", *options(new))


def list_the_storage() -> Json:
    return {"storage": definitions()}


def carry_storage_over_to_the_cluster() -> None:
    """On a member, before `joiners` join: each loses its own definitions then. A dry run checks them all."""
    present = definitions()
    for node, storages in settings["joiners"].items():
        for name, own in storages.items():
            if node not in own.get("nodes", node).split(","):
                continue
            theirs = present.get(name)
            if theirs and (keys := [key for key in (*PLACE, "namespace") if own.get(key) != theirs.get(key)]):
                raise Refusal(
                    f"{node} has a storage {name} whose {keys[0]} is {own.get(keys[0])}, but in the cluster it is "
                    f"{theirs.get(keys[0])}. A join would discard the former. Give one of them another id."
                )
            needs_more = not theirs and (own["type"] not in SELF_CONTAINED or "base" in own)
            if needs_more or own.get("encryption-key") not in (None, (theirs or {}).get("encryption-key")):
                raise Refusal(
                    f"{node} has the {own['type']} storage {name}, whose definition and keys a join would "
                    f"discard. Save them from /etc/pve, run `pvesm remove {name}` there, and add it again afterwards."
                )
            if not theirs:
                # The API reports `shared` for NFS, which takes no such setting.
                unwanted = ("type", "digest", *["shared"] * (own["type"] == "nfs"))
                values = {key: text(value) for key, value in own.items() if key not in unwanted} | {
                    "nodes": node
                }
                change(f"add {name} for {node}", "pvesm", "add", own["type"], name, *options(values))
                present[name] = own | {"nodes": node}
            elif node not in theirs.get("nodes", node).split(","):
                theirs["nodes"] += f",{node}"
                change(f"allow {name} on {node}", "pvesm", "set", name, f"--nodes={theirs['nodes']}")
