"""A node's guests: whether each can move to another node, and moving, stopping and starting them."""

import re

from pve import Json, NotYet, Refusal, attempt, changes, get, last_words, options, settings

CONTAINER_VOLUME = r"rootfs|mp\d+"
VM_VOLUME = r"(ide|sata|scsi|virtio|efidisk|tpmstate|unused)\d+"


def on(node: str) -> list[Json]:
    """As they are now. The cluster's list lags, and so shows guests as running after a quick reboot."""
    return [
        {**guest, "vmid": int(guest["vmid"]), "type": kind}
        for kind in ("qemu", "lxc")
        for guest in sorted(get(f"/nodes/{node}/{kind}"), key=lambda guest: int(guest["vmid"]))
    ]


def running_on(node: str) -> list[Json]:
    return [guest for guest in on(node) if guest["status"] == "running"]


def title(guest: Json) -> str:
    return f"{guest.get('name', 'guest')} ({guest['vmid']})"


def tags(guest: Json) -> list[str]:
    return re.findall(r"[^;, ]+", guest.get("tags", "").lower())


def path(node: str, guest: Json) -> str:
    return f"/nodes/{node}/{guest['type']}/{guest['vmid']}"


def config(node: str, guest: Json) -> Json:
    return dict(get(f"{path(node, guest)}/config"))


def values(config: Json, pattern: str) -> list[str]:
    return [str(value) for key, value in config.items() if re.fullmatch(pattern, key)]


def status(node: str, guest: Json) -> Json:
    return dict(get(f"{path(node, guest)}/status/current"))


def require_unlocked(guest: Json) -> None:
    # A hibernated guest keeps this lock.
    if guest.get("lock") not in (None, "suspended"):
        raise NotYet(f"{title(guest)} is locked for {guest['lock']}; if no task is at work on it, unlock it")


def require_no_task(node: str, kind: str, what: str) -> None:
    if get(f"/nodes/{node}/tasks", source="active", typefilter=kind):
        raise NotYet(f"{what} is running on {node}")


def require_idle(node: str) -> None:
    require_no_task(node, "vzdump", "a backup")
    for guest in on(node):
        require_unlocked(guest)


def allowed_nodes(node: str, guest: Json, others: list[str]) -> list[str]:
    """By Proxmox's own rules. PVE 8 names none for a running VM."""
    verdict = get(f"{path(node, guest)}/migrate") if guest["type"] == "qemu" else {}
    return [other for other in others if other in verdict.get("allowed_nodes", others)]


class Destinations:
    """The other nodes, and the memory that is left on each as guests are given to them."""

    def __init__(self, node: str, others: list[str]) -> None:
        self.node = node
        self.machines = {name: get(f"/nodes/{name}/status") for name in [node, *others]}
        memory = {name: self.machines[name]["memory"] for name in others}
        self.room = {name: sizes["total"] - sizes["used"] for name, sizes in memory.items()}
        self.storages = {storage["storage"]: storage for storage in get("/storage")}
        self.bridges = {
            name: {link["iface"] for link in get(f"/nodes/{name}/network", type="any_bridge")}
            for name in others
        }

    def choose(self, guest: Json) -> Json:
        """Either a `target`, or the `reason` that there is none."""
        setup = config(self.node, guest)
        volumes = values(setup, CONTAINER_VOLUME if guest["type"] == "lxc" else VM_VOLUME)
        volumes = [volume.split(",")[0] for volume in volumes if not volume.startswith("none")]
        storages = [self.storages.get(volume.split(":")[0], {}) for volume in volumes]
        if local := [
            volume for volume, storage in zip(volumes, storages, strict=True) if not storage.get("shared")
        ]:
            return {"reason": f"{local[0]} is not on shared storage"}
        devices = values(setup, r"(hostpci|virtiofs|parallel|dev)\d+|lxc|ivshmem")
        if devices or set(values(setup, r"(usb|serial)\d+")) - {"spice", "socket"}:
            return {"reason": "it uses a device of this host"}
        bridges = set(re.findall(r"bridge=([^,\s]+)", " ".join(values(setup, r"net\d+"))))
        copies_cpu = re.search(r"(^|,|cputype=)(host|max)(,|$)", setup.get("cpu", ""))
        cpus = {name: machine["cpuinfo"]["model"] for name, machine in self.machines.items()}

        def has_storages(name: str) -> bool:
            return all(name in storage.get("nodes", name).split(",") for storage in storages)

        names = allowed_nodes(self.node, guest, list(self.room))
        for need, is_met in (
            ("its storage", has_storages),
            ("its bridges", lambda name: bridges <= self.bridges[name]),
            ("the same CPU", lambda name: not copies_cpu or cpus[name] == cpus[self.node]),
            ("enough free memory", lambda name: self.room[name] >= guest["maxmem"]),
        ):
            if not (names := list(filter(is_met, names))):
                return {"reason": f"no other node has {need}"}
        target = max(names, key=self.room.__getitem__)
        self.room[target] -= guest["maxmem"]
        return {"target": target}


def act(node: str, guest: Json, call: str, limit: int, **values: object) -> str:
    """pvesh exits with 0 when its task fails, so the caller looks at the guest, and quotes these last words."""
    done = attempt("pvesh", "create", f"{path(node, guest)}/{call}", *options(values), timeout=limit)
    if done.returncode:
        raise NotYet(f"{call} of {title(guest)} was refused: {last_words(done)}")
    return last_words(done)


def whereabouts() -> dict[int, str]:
    return {guest["vmid"]: guest["node"] for guest in get("/cluster/resources", type="vm")}


def migrate(guest: Json, source: str, target: str) -> None:
    now = {**guest, **status(source, guest)}
    require_unlocked(now)
    # A container cannot move while it runs.
    way = {"online" if guest["type"] == "qemu" else "restart": 1} if now["status"] == "running" else {}
    said = act(source, guest, "migrate", int(settings["migration_timeout"]), target=target, **way)
    if whereabouts().get(guest["vmid"]) != target:
        raise Refusal(f"{title(guest)} did not move from {source} to {target}: {said}")
    changes.append(f"moved {title(guest)} to {target}")


def shut_down(node: str, guest: Json) -> None:
    limit = int(settings["shutdown_timeout"])
    said = act(node, guest, "status/shutdown", limit + 60, timeout=limit)
    if status(node, guest)["status"] != "stopped":
        raise Refusal(f"{title(guest)} did not shut down, and is never stopped by force: {said}")
    changes.append(f"shut down {title(guest)}")


def start(node: str, guest: Json) -> None:
    require_unlocked(guest)
    said = act(node, guest, "status/start", int(settings["timeout"]) + 60)
    if status(node, guest)["status"] != "running":
        raise NotYet(f"{title(guest)} does not start: {said}")
    changes.append(f"started {title(guest)}")
