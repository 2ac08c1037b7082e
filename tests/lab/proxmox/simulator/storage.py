"""Storage definitions, ISOs and backup jobs."""

import os
import sys

from world import Exit, Node, Refusal, Task, parse_options

ISO_CHECKSUM = "ab" * 32
COMMON = {"nodes", "disable", "content", "prune-backups"}
# Each type's settings that cannot change, and its others.
TYPES = {
    "dir": ({"path"}, {"shared", "is_mountpoint"}),
    "nfs": ({"server", "export"}, {"path", "options"}),
    "zfspool": ({"pool"}, {"sparse", "mountpoint"}),
    "lvmthin": ({"vgname", "thinpool"}, set()),
    "pbs": ({"server", "datastore"}, {"username", "fingerprint", "namespace"}),
}
JOB = {"id", "schedule", "storage", "all", "vmid", "mode", "enabled", "compress", "prune-backups", "comment"}


def definitions(node: Node) -> dict[str, dict]:
    stock = {
        "local": {"type": "dir", "path": "/var/lib/vz", "content": "iso,vztmpl,backup"},
        "local-lvm": {"type": "lvmthin", "vgname": "pve", "thinpool": "data", "content": "rootdir,images"},
    }
    return node.shared("storage", stock)


def is_shared(definition: dict) -> bool:
    return definition["type"] in ("nfs", "pbs", "rbd") or bool(definition.get("shared"))


def listing(node: Node) -> list[dict]:
    return [
        {
            "storage": name,
            "digest": "5f" * 20,
            **definition,
            **({"shared": 1} if is_shared(definition) else {}),
        }
        for name, definition in definitions(node).items()
    ]


def stored(values: dict[str, str]) -> dict:
    """Proxmox gives flags back as numbers, and lists in an order of its own."""
    return {
        key: int(value) if value in ("0", "1") else ",".join(sorted(value.split(","), reverse=True))
        for key, value in values.items()
    }


def pvesm(node: Node, action: str, *arguments: str) -> None:
    all_of_them = definitions(node)
    kind, name, *words = arguments if action == "add" else (all_of_them[arguments[0]]["type"], *arguments)
    asks = words[-1:] == ["--password"]
    values = parse_options(words[:-1] if asks else words)
    if values.pop("password", None):
        node.log("HARM: a password is in a process's arguments")
    fixed, others = TYPES[kind]
    for key in values.keys() - COMMON - others - (fixed if action == "add" else set()):
        raise Exit(255, f"{action} storage failed: unexpected property '{key}'")
    if action == "add" and (name in all_of_them or fixed - values.keys()):
        raise Exit(255, f"create storage failed: '{name}' is already defined, or lacks a required option")
    if asks:
        os.makedirs("/etc/pve/priv/storage", exist_ok=True)
        with open(f"/etc/pve/priv/storage/{name}.pw", "w") as file:
            file.write(sys.stdin.readline())
    definition = all_of_them.setdefault(name, {"type": kind})
    definition.update(stored(values))
    if not definition.get("disable"):
        definition.pop("disable", None)
    node.log(f"pvesm {action} {name}")


def jobs(node: Node) -> list[dict]:
    def shown(job: dict) -> dict:
        pruning = dict(part.split("=") for part in job.get("prune-backups", "").split(",") if part)
        return job | ({"prune-backups": pruning} if pruning else {})

    return [{"id": name, "type": "vzdump", **shown(job)} for name, job in node.shared("jobs", {}).items()]


def set_job(node: Node, name: str, form: dict[str, str], is_new: bool) -> None:
    if unknown := form.keys() - JOB:
        raise Refusal(400, f"Unknown option: {min(unknown)}")
    if (name in node.shared("jobs", {})) == is_new:
        raise Refusal(500, f"Job '{name}' already exists, or is missing")
    node.shared("jobs", {}).setdefault(name, {"enabled": 1}).update(stored(form))
    node.log(f"job {name}")


def download(name: str, storage: str, form: dict[str, str]) -> Task:
    def work(node: Node) -> str | None:
        iso = f"{name} {storage}:iso/{form['filename']}"
        if iso in node.state["isos"]:
            return "refusing to override existing file"
        if form.get("checksum", ISO_CHECKSUM) != ISO_CHECKSUM:
            return f"checksum mismatch: got '{ISO_CHECKSUM}'"
        node.state["isos"].append(iso)
        node.log(f"download {name} {form['url']}")
        return None

    return Task(name, "download", work)
