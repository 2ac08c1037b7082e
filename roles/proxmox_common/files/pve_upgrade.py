"""The steps around a host's upgrade, and the record by which any later run can finish them.

The record is written before each thing that it names is done. A later run takes it over, and every step
requires it, so of two runs at once the earlier stops.
"""

import json
import os
import time

import pve_ceph
import pve_guests
import pve_ha
import pve_plan
from pve import Json, NotYet, Refusal, changes, get, run, settings

RECORD = "/etc/pve/rplay-upgrade.json"
FORMAT = 1
# Seconds for which a check of the Talos cluster holds.
FRESH = 120
began = time.monotonic()


def read_record() -> Json | None:
    try:
        record = json.loads(pve_plan.read(RECORD))
    except FileNotFoundError:
        return None
    except ValueError:
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise Refusal(f"{RECORD} is damaged, or is from a newer site. Undo what it names, and delete it.")
    return record


def write_record(record: Json) -> None:
    try:
        with open(f"{RECORD}.new", "w") as file:
            json.dump(record, file, indent=2)
        os.rename(f"{RECORD}.new", RECORD)
    except OSError as error:
        raise NotYet(f"cannot write {RECORD}, which takes quorum: {error.strerror}") from None


def own_record() -> Json:
    record = read_record()
    if not record or record["run"] != settings["run"]:
        raise Refusal("another run has taken over this upgrade, so this one stops.")
    return record


def node_maintenance(action: str, node: str) -> None:
    run("ha-manager", "crm-command", "node-maintenance", action, node)
    changes.append(f"{action}d HA maintenance on {node}")


def look_for_an_unfinished_upgrade() -> Json:
    record = read_record()
    if record and not settings["dry_run"]:
        write_record(record | {"run": settings["run"]})
    return {"record": record}


def record_the_upgrade() -> None:
    if read_record():
        own_record()
        return
    plan = settings["plan"]
    # A mode that the operator had set stays set.
    kept: Json = {"keeps_maintenance": plan["uses_ha"] and not plan["sets_maintenance"], "guests": []}
    write_record({"format": FORMAT, "run": settings["run"], "host": settings["host"]} | plan | kept)


def enter_maintenance_and_set_noout() -> None:
    record = own_record()
    if record["sets_maintenance"]:
        node_maintenance("enable", record["node"])
    if record["sets_noout"]:
        run("ceph", "osd", "set", "noout")
        changes.append("set Ceph's noout")


def wait_until_the_ha_guests_have_left() -> None:
    record = own_record()
    if record["uses_ha"]:
        pve_ha.require_left(record["node"], pve_guests.running_on(record["node"]))


def record_the_guests() -> None:
    record = own_record()
    known = {guest["vmid"]: guest for guest in [*record["guests"], *settings["plan"]["guests"]]}
    write_record(record | {"guests": list(known.values())})


def move_guests_to_other_nodes() -> None:
    record = own_record()
    here = {guest["vmid"] for guest in pve_guests.running_on(record["node"])}
    for guest in record["guests"]:
        if guest["fate"] == "migrate" and guest["vmid"] in here:
            pve_guests.migrate(guest, record["node"], guest["target"])
    pve_plan.require_spare(*pve_plan.whole_cluster(), reboots=True)


def shut_down_the_talos_nodes() -> None:
    record = own_record()
    if settings["now"] - settings["checked_at"] > FRESH:
        raise Refusal("the Talos cluster was checked too long ago. Run the playbook again, without --resume.")
    here = {guest["vmid"] for guest in pve_guests.running_on(record["node"])}
    # A worker needs the control planes to the end.
    order = settings["order"]
    nodes = [guest for guest in record["guests"] if guest["fate"] == "drain" and guest["vmid"] in here]
    for guest in sorted(nodes, key=lambda guest: order.index(guest["hostname"])):
        pve_guests.shut_down(record["node"], guest)


def check_once_more_before_the_reboot() -> Json:
    node, others = pve_plan.whole_cluster()
    pve_plan.require_spare(node, others, reboots=True)
    wait_until_the_ha_guests_have_left()
    record = own_record()
    stopping = {guest["vmid"] for guest in record["guests"] if guest["fate"] == "stop"}
    for guest in pve_guests.running_on(node):
        if guest["vmid"] not in stopping:
            raise Refusal(f"{pve_guests.title(guest)} has started here meanwhile. Run the playbook again.")
    return {"checked_at": settings["now"] + time.monotonic() - began}


def wait_until_the_host_is_back() -> Json:
    node, _ = pve_plan.require_booted()
    record = own_record()
    if node != record["node"]:
        raise Refusal(
            f"this is the node {node}, but {RECORD} is about {record['node']}. Check the inventory."
        )
    pve_guests.require_no_task(node, "startall", "the start of the guests")
    return {"record": record}


def start_the_guests_that_were_running() -> None:
    record = own_record()
    wanted = {guest["vmid"] for guest in record["guests"] if guest["fate"] != "ha"}
    obstacles = []
    for guest in pve_guests.on(record["node"]):
        if guest["vmid"] in wanted and guest["status"] != "running":
            try:
                pve_guests.start(record["node"], guest)
            except NotYet as obstacle:
                obstacles.append(str(obstacle))
    if obstacles:
        raise NotYet("; ".join(obstacles))


def wait_for_ceph() -> None:
    if pve_ceph.is_here():
        pve_ceph.require_recovered(own_record()["node"])


def unset_noout_and_leave_maintenance() -> Json:
    """On any member, since the host itself may be down. A host of another cluster lacks the record."""
    record = read_record()
    if not record or record["run"] != settings["run"]:
        return {"is_done": settings["host"] == settings["upgraded_host"]}
    if record["sets_noout"] and pve_ceph.is_here():
        run("ceph", "osd", "unset", "noout")
        changes.append("unset Ceph's noout")
        write_record(record := record | {"sets_noout": False})
    if record["sets_maintenance"]:
        node_maintenance("disable", record["node"])
        write_record(record := record | {"sets_maintenance": False})
    return {"is_done": not record["sets_noout"]}


def bring_the_guests_back() -> None:
    record = own_record()
    node, _ = pve_plan.whole_cluster()
    places = pve_guests.whereabouts()
    for guest in record["guests"]:
        if guest["fate"] == "migrate" and places.get(guest["vmid"]) == guest["target"]:
            pve_guests.migrate(guest, guest["target"], node)
    start_the_guests_that_were_running()
    if record["uses_ha"]:
        pve_ha.require_returned(node, record["keeps_maintenance"])
        for guest in get("/cluster/resources", type="vm"):
            is_wanted = guest["vmid"] in record["ha_guests"] and guest.get("hastate") not in (
                "stopped",
                "disabled",
            )
            if is_wanted and pve_guests.status(guest["node"], guest)["status"] != "running":
                raise NotYet(f"the HA guest {pve_guests.title(guest)} does not run")


def delete_the_record() -> None:
    own_record()
    try:
        os.remove(RECORD)
    except OSError as error:
        raise NotYet(f"cannot delete {RECORD}: {error.strerror}") from None
