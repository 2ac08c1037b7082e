"""Whether the cluster can spare this host, and what is to become of each guest. Nothing here changes anything."""

import os
import re
import socket

import pve_ceph
import pve_guests
import pve_ha
from pve import Json, NotYet, Refusal, attempt, cluster_nodes, run, settings


def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def require_booted() -> tuple[str, list[Json]]:
    """Proxmox starts the guests that have `onboot` as part of the boot, in the operator's order."""
    state = attempt("systemctl", "is-system-running").stdout.strip()
    if state in ("initializing", "starting", "stopping"):
        raise NotYet(f"the system is {state}")
    return cluster_nodes()


def whole_cluster() -> tuple[str, list[str]]:
    """This node's name, and the others'."""
    node, nodes = cluster_nodes()
    if offline := [other["name"] for other in nodes if not other["online"]]:
        raise NotYet(f"these nodes are offline: {', '.join(offline)}")
    return node, [other["name"] for other in nodes if other["name"] != node]


def whole_cluster_now() -> tuple[str, list[str]]:
    try:
        return whole_cluster()
    except NotYet as obstacle:
        raise Refusal(f"{obstacle}. Repair that before an upgrade.") from None


def require_votes() -> None:
    """Unlike the API, pvecm counts a QDevice, and nodes with several votes."""
    status = run("pvecm", "status")
    patterns = (r"Total votes: +(\d+)", r"Quorum: +(\d+)", r" *0x[0-9a-f]+ +(\d+) .*\(local\)")
    total, quorum, own = (int(re.findall(f"(?m)^{pattern}", status)[0]) for pattern in patterns)
    if total - own < quorum:
        raise Refusal(
            f"its reboot would leave {total - own} of the {quorum} votes that quorum needs. Add a node or a "
            "QDevice, or set proxmox_upgrade_allow_quorum_loss to true."
        )


def require_spare(node: str, others: list[str], reboots: bool) -> None:
    keeps_quorum = reboots and bool(others) and not settings["allow_quorum_loss"]
    if keeps_quorum:
        require_votes()
    if pve_ceph.is_here():
        pve_ceph.refuse_errors()
        pve_ceph.require_recovered(node)
        if keeps_quorum:
            pve_ceph.require_ok_to_stop(node)
    if not settings["dry_run"]:
        pve_guests.require_idle(node)


def holds_the_controller(node: str, guest: Json) -> bool:
    # A container hides its machine's cards, but the host sees which one the connection comes from.
    client = os.environ.get("SSH_CONNECTION", "").split()[:1]
    neighbours = [line.split() for line in read("/proc/net/arp").splitlines()]
    cards = {
        *settings["controller"]["cards"].split(),
        *(entry[3] for entry in neighbours if entry[:1] == client),
    }
    setup = " ".join(pve_guests.values(pve_guests.config(node, guest), r"net\d+")).lower()
    return bool(cards & set(re.findall(r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}", setup)))


def refuse_own_machine(node: str, guests: list[Json]) -> None:
    """The run would end with the machine that it runs on."""
    if settings["controller"]["identity"].split() == [socket.gethostname(), *read("/etc/machine-id").split()]:
        raise Refusal("this run is on that very host, and would end with its reboot. Run it elsewhere.")
    for guest in guests:
        if holds_the_controller(node, guest):
            raise Refusal(
                f"this run comes from its guest {pve_guests.title(guest)}. Move that guest to another node "
                "first, or run from elsewhere."
            )


def talos_node(guest: Json) -> str | None:
    """The guest's hostname in the talconfig. A VM that was made by hand is known by its name."""
    talos, name = settings["talos"], guest.get("name", "")
    marks = {tag for tag in pve_guests.tags(guest) if tag.startswith("rplay-")}
    if guest["type"] != "qemu" or marks & set(talos["unguarded_tags"]):
        return None
    if marks and talos["tag"] not in marks:
        raise Refusal(
            f"{pve_guests.title(guest)} has the tag {min(marks)}, so it is a node of a Talos cluster that this "
            "site does not describe, and cannot keep alive. Run from that cluster's site, or add the tag to "
            "proxmox_upgrade_unguarded_tags."
        )
    wanted = str(talos["names"].get(name, name)).split(".")[0].lower()
    hostname = next((it for it in talos["hostnames"] if it.split(".")[0].lower() == wanted), None)
    if not hostname and (marks or name in talos["names"]):
        raise Refusal(
            f"{pve_guests.title(guest)} should be a Talos node, but the talconfig has no such hostname. Give its "
            "hostname in proxmox_upgrade_talos_vms, or remove its tag."
        )
    return hostname


def fates(node: str, others: list[str], guests: list[Json], managed: dict[int, Json]) -> list[Json]:
    destinations = None
    planned = []
    for guest in guests:
        entry: Json = {key: guest[key] for key in ("vmid", "type", "name") if key in guest}
        if hostname := talos_node(guest):
            entry["hostname"] = hostname
        if guest["vmid"] in managed:
            entry["fate"] = "ha"
        elif hostname:
            entry["fate"] = "drain"
        elif not others or not settings["migrate"]:
            entry |= {"fate": "stop", "reason": "migration is off" if others else "no other node can take it"}
        else:
            destinations = destinations or pve_guests.Destinations(node, others)
            entry |= destinations.choose(guest)
            entry["fate"] = "migrate" if "target" in entry else "stop"
        planned.append(entry)
    return planned


def list_the_running_guests() -> Json:
    node, _ = whole_cluster_now()
    guests = pve_guests.running_on(node)
    return {"guests": [{"name": guest.get("name", ""), "tags": pve_guests.tags(guest)} for guest in guests]}


def check_that_the_cluster_can_spare_this_host() -> Json:
    node, others = whole_cluster_now()
    reboots, ha = settings["reboots"], pve_ha.status()
    managed = pve_ha.services(ha) if others else {}
    if managed:
        pve_ha.refuse_stuck(node, ha)
    resting = pve_ha.in_maintenance(pve_ha.manager()) if managed else set()
    require_spare(node, others, reboots)
    guests, takers = pve_guests.running_on(node), [other for other in others if other not in resting]
    for guest in guests:
        if (
            guest["vmid"] in managed
            and not guest.get("lock")
            and not pve_guests.allowed_nodes(node, guest, takers)
        ):
            raise Refusal(f"no other node can take the HA guest {pve_guests.title(guest)}. Stop it first.")
    if reboots:
        refuse_own_machine(node, guests)
    return {
        "node": node,
        "uses_ha": bool(managed),
        "sets_maintenance": bool(managed) and node not in resting,
        "sets_noout": pve_ceph.is_here() and not pve_ceph.has_noout(),
        "ha_guests": [guest["vmid"] for guest in guests if guest["vmid"] in managed],
        "guests": fates(node, takers, guests, managed) if reboots else [],
    }
