"""VMs and containers.

A guest's `later` holds a config that replaces its own after some `queries`, as when a lock ends. The cluster's list
lags, and a guest agent answers usefully at the third attempt. `deaf` ignores a shutdown, and `broken` cannot start.
"""

import re

import ha
import storage
from world import QUERIES_TO_SETTLE, Node, Refusal, Task, is_due

SETTING = (
    r"name|tags|cores|memory|cpu|machine|bios|ostype|scsihw|balloon|agent|boot|onboot|startup|delete|efidisk0"
    r"|(net|ide|scsi|hostpci)\d+"
)
APPLIES_AT_ONCE = r"name|tags|onboot|startup|(net|ide|scsi)\d+"
DRIVE = r"(scsi|ide|efidisk|mp)\d+|rootfs"


def require_known(form: dict[str, str], pattern: str) -> None:
    errors = {key: "property is not defined in schema" for key in form if not re.fullmatch(pattern, key)}
    if not re.fullmatch(r"[A-Za-z0-9.-]+", form.get("name", "-")):
        errors["name"] = "invalid format - value does not look like a valid DNS name"
    for key, value in form.items():
        if re.search(r"serial=[^,]{21}|wwn=(?!0x[0-9a-f]{16}(,|$))", value):
            errors[key] = "invalid format - format error"
    if errors:
        raise Refusal(400, "Parameter verification failed.", errors)


def pass_time(node: Node) -> None:
    for guest in node.guests().values():
        if "later" in guest and is_due(guest["later"], "queries"):
            guest["config"] = guest.pop("later")["config"]
        is_up = node.nodes[guest["node"]]["online"]
        if "ha_request" in guest and is_due(guest, "ha_queue"):
            guest["ha"] = guest.pop("ha_request")
            if guest["ha"] == "stopped" and guest["status"] == "running":
                power_off(guest)
            guest["starting"] = int(guest["ha"] == "started" and guest["status"] != "running")
        if is_up and guest.get("starting") and is_due(guest, "starting") and not guest.get("broken"):
            power_on(guest)


def power_on(guest: dict) -> None:
    for key, value in guest.pop("pending", {}).items():
        guest["config"].pop(key) if value is None else guest["config"].update({key: value})
    guest.update(status="running", starts=guest.get("starts", 0) + 1)


def power_off(guest: dict) -> None:
    guest.update(status="stopped", seems_to_run=QUERIES_TO_SETTLE)


def summary(vmid: str, guest: dict) -> dict:
    config = guest["config"]
    live = {key: config[key] for key in ("tags", "lock") if key in config}
    memory = int(config.get("memory", 512)) << 20
    return {
        "vmid": int(vmid),
        "name": config.get("name", f"VM {vmid}"),
        "status": guest["status"],
        "maxmem": memory,
    } | live


def on_node(node: Node, name: str, kind: str) -> list[dict]:
    pass_time(node)
    here = {vmid: guest for vmid, guest in node.guests().items() if guest["node"] == name}
    return [summary(vmid, guest) for vmid, guest in here.items() if guest.get("type", "qemu") == kind]


def resources(node: Node) -> list[dict]:
    pass_time(node)
    listed = []
    for vmid, guest in node.guests().items():
        entry = summary(vmid, guest) | {"node": guest["node"], "type": guest.get("type", "qemu")}
        if guest.get("unnamed") and not is_due(guest, "unnamed"):
            entry["name"] = f"VM {vmid}"
        if guest.get("seems_to_run") and not is_due(guest, "seems_to_run"):
            entry["status"] = "running"
        if not node.nodes[guest["node"]]["online"]:
            del entry["name"], entry["maxmem"]
            entry["status"] = "unknown"
        listed.append(entry | ({"hastate": guest["ha"]} if guest.get("ha") else {}))
    return listed


def configure(node: Node, vmid: str, form: dict[str, str]) -> None:
    guest = node.state["guests"][vmid]
    config, is_running = guest["config"], guest["status"] == "running"
    removals = dict.fromkeys(filter(None, form.get("delete", "").split(",")))
    for key, value in (form | removals).items():
        if key == "delete":
            continue
        if disk := re.fullmatch(r"([\w-]+):(\d+)(,.*)?", value or "") if re.fullmatch(DRIVE, key) else None:
            if key in config:
                node.log(f"HARM: {key} of {vmid} was replaced")
            value = f"{disk[1]}:vm-{vmid}-disk-{len(config)}{disk[3] or ''},size={disk[2]}G"
        elif key.startswith("net"):
            if is_running:
                node.log(f"HARM: {key} of {vmid} changed while it ran")
            card, *parts = value.replace(
                "virtio,", f"virtio=BC:24:11:00:0{key[3]}:{int(vmid) % 256:02X},"
            ).split(",")
            value = ",".join([card, *sorted(parts)])
        value = int(value) if key in ("cores", "onboot", "balloon") else value
        if is_running and not re.fullmatch(APPLIES_AT_ONCE, key):
            guest.setdefault("pending", {})[key] = value
        elif value is None:
            del config[key]
        else:
            config[key] = value


def missing_iso(node: Node, name: str, config: dict) -> str | None:
    volume = config.get("ide2", "none").split(",")[0]
    is_there = volume == "none" or f"{name} {volume}" in node.state["isos"]
    return None if is_there else f"volume '{volume}' does not exist"


def create(node: Node, name: str, form: dict[str, str]) -> Task:
    vmid = form.pop("vmid")
    require_known(form, SETTING)
    if vmid in node.state["guests"]:
        raise Refusal(500, f"unable to create VM {vmid} - VM {vmid} already exists")
    node.state["guests"][vmid] = {"node": name, "status": "stopped", "config": {"lock": "create"}}

    def work(node: Node) -> str | None:
        if error := missing_iso(node, name, form):
            del node.state["guests"][vmid]
            return f"unable to create VM {vmid} - {error}"
        node.state["guests"][vmid].update(config={}, unnamed=4 * QUERIES_TO_SETTLE)
        configure(node, vmid, form)
        node.log(f"create {vmid}")
        return "WARNINGS: 1"

    return Task(name, "qmcreate", work)


def interfaces(node: Node, guest: dict) -> dict:
    guest["asked"] = guest.get("asked", 0) + 1
    lease = node.state["dhcp"].get(guest["config"]["name"])
    if guest["status"] != "running" or guest["asked"] == 1 or not lease:
        raise Refusal(500, "QEMU guest agent is not running")
    addresses = ["fe80::1", lease] if guest["asked"] > 2 else ["fe80::1"]
    card = {
        "name": "ens18",
        "hardware-address": guest["config"]["net0"][7:24].lower(),
        "ip-addresses": [{"ip-address": address, "prefix": 24} for address in addresses],
    }
    loopback = {
        "name": "lo",
        "hardware-address": "00:00:00:00:00:00",
        "ip-addresses": [{"ip-address": "127.0.0.1"}],
    }
    return {"result": [loopback, {"name": "sit0"}, card]}


def migration_obstacle(node: Node, guest: dict, target: str) -> str | None:
    for key, value in guest["config"].items():
        if re.fullmatch(DRIVE, key) and not value.startswith("none"):
            definition = storage.definitions(node).get(value.split(":")[0])
            if not definition or not storage.is_shared(definition):
                return f"can't live migrate attached local disks without with-local-disks option: {key}"
            if target not in definition.get("nodes", target).split(","):
                return f"storage of {key} is not available on node '{target}'"
        if key.startswith("hostpci"):
            return f"can't migrate running VM which uses local devices: {key}"
    return None if node.nodes[target]["online"] else f"Can't connect to destination address of {target}"


def refuse_deletion(vmid: str, guest: dict, purges: bool) -> None:
    if guest["config"].get("protection"):
        raise Refusal(500, f"can't remove VM {vmid} - protection mode enabled")
    if guest.get("ha") and not purges:
        raise Refusal(500, f"unable to remove VM {vmid} - used in HA resources and purge parameter not set.")
    if guest["status"] == "running":
        raise Refusal(500, f"VM {vmid} is running - destroy failed")


def call(node: Node, name: str, kind: str, vmid: str, request: str, form: dict[str, str]) -> object:
    pass_time(node)
    guest = node.state["guests"].get(vmid)
    if not guest or (guest["node"], guest.get("type", "qemu")) != (name, kind):
        raise Refusal(500, f"Configuration file 'nodes/{name}/qemu-server/{vmid}.conf' does not exist")

    def task(kind: str, work) -> Task:
        def unless_locked(node: Node) -> str | None:
            if not (guest := node.state["guests"].get(vmid)):
                return f"Configuration file 'nodes/{name}/qemu-server/{vmid}.conf' does not exist"
            lock = guest["config"].get("lock")
            return f"VM is locked ({lock})" if lock else work(node, guest)

        return Task(name, kind, unless_locked)

    def start(node: Node, guest: dict) -> str | None:
        if guest["status"] == "running":
            return f"VM {vmid} already running"
        if error := "start failed: QEMU exited with code 1" * guest.get("broken", 0) or missing_iso(
            node, name, guest["config"]
        ):
            return error
        if guest.pop("starting", 0):
            node.log(f"HARM: guest {vmid} was started out of its turn")
        power_on(guest)
        return node.log(f"start {vmid}")

    def shut_down(node: Node, guest: dict) -> str | None:
        if guest.get("deaf") and form.get("forceStop") != "1":
            return "VM quit/powerdown failed - got timeout"
        power_off(guest)
        return node.log(f"shutdown {vmid}")

    def migrate(node: Node, guest: dict) -> str | None:
        if guest["status"] == "running" and form.get("online" if kind == "qemu" else "restart") != "1":
            return "can't migrate a running guest without --online or --restart"
        if error := migration_obstacle(node, guest, form["target"]):
            return error
        cpus = {node.nodes[each].get("cpu") for each in (name, form["target"])}
        if guest["config"].get("cpu") == "host" and len(cpus) > 1:
            node.log(f"HARM: guest {vmid} crashed on another CPU")
        guest["node"] = form["target"]
        return node.log(f"migrate {vmid} {form['target']}")

    def alter(node: Node, _: dict) -> None:
        configure(node, vmid, form)
        node.log(f"set {vmid} {' '.join(form)}")

    def resize(node: Node, guest: dict) -> None:
        config = guest["config"]
        config[form["disk"]] = re.sub(r"size=\w+", f"size={form['size']}", config[form["disk"]])
        node.log(f"resize {vmid} {form['disk']} {form['size']}")

    def stop(node: Node, guest: dict) -> None:
        power_off(guest)
        node.log(f"stop {vmid}")

    def ask_ha(state: str) -> Task:
        """The task only queues the request."""

        def work(node: Node) -> None:
            node.state["guests"][vmid].update(ha_request=state, ha_queue=2 * QUERIES_TO_SETTLE)
            node.log(f"HA {state} {vmid}")

        return Task(name, "hastop" if state == "stopped" else "hastart", work)

    def destroy(node: Node, _: dict) -> None:
        del node.state["guests"][vmid]
        node.log(f"destroy {vmid}{' with purge' * ('purge' in form)}")

    pending = guest.get("pending", {})
    match request:
        case "GET config":
            return {key: value for key, value in (guest["config"] | pending).items() if value is not None}
        case "GET pending":
            waiting = {
                key: {"delete": 1} if value is None else {"pending": value} for key, value in pending.items()
            }
            return [{"key": key, **waiting.get(key, {})} for key in guest["config"] | pending]
        case "GET status/current":
            service = {"managed": 1, "state": guest["ha"]} if ha.manages(guest) else {"managed": 0}
            return summary(vmid, guest) | {"ha": service, "qmpstatus": guest.get("qmp", guest["status"])}
        case "GET agent/network-get-interfaces":
            return interfaces(node, guest)
        case "GET migrate" if "lock" not in guest["config"]:
            others = [other for other in node.members() if other != name and not guest.get("pinned")]
            return {"running": 1} | ({} if node.state["release"] == 8 else {"allowed_nodes": others})
        case "POST config":
            require_known(form, SETTING)
            return task("qmconfig", alter)
        case "PUT resize":
            return task("resize", resize)
        case "POST status/start" if not node.is_quorate():
            raise Refusal(500, "cluster not ready - no quorum?")
        case "POST status/start":
            return ask_ha("started") if ha.manages(guest) else task("qmstart", start)
        case "POST status/shutdown" | "POST status/stop" if ha.manages(guest):
            return ask_ha("stopped")
        case "POST status/stop":
            return task("qmstop", stop)
        case "DELETE ":
            require_known(form, "purge")
            refuse_deletion(vmid, guest, purges="purge" in form)
            return task("qmdestroy", destroy)
        case "POST status/shutdown":
            return task("qmshutdown", shut_down)
        case "POST migrate":
            return task("qmigrate", migrate)
    raise Refusal(501, f"Method '{request}' not implemented")
