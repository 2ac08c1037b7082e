"""The steps around switching every host off, and the record by which the start-up undoes them.

The record is on the host's own disk, since /etc/pve cannot be written without quorum.
"""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pve_ceph
import pve_guests
import pve_ha
import pve_plan
from pve import Json, NotYet, Refusal, changes, cluster_nodes, get, run, settings

RECORD = "/var/lib/rplay/shutdown.json"
FORMAT = 1
asked: set[int] = set()


def read_record() -> Json:
    try:
        record = json.loads(pve_plan.read(RECORD))
    except FileNotFoundError:
        return {"format": FORMAT, "guests": [], "sets_noout": False}
    except ValueError:
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise Refusal(f"{RECORD} is damaged, or is from a newer site. Undo what it names, and delete it.")
    return record


def write_record(record: Json) -> None:
    os.makedirs(os.path.dirname(RECORD), exist_ok=True)
    with open(f"{RECORD}.new", "w") as file:
        json.dump(record, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    os.rename(f"{RECORD}.new", RECORD)


def this_node() -> str:
    return next(str(entry["name"]) for entry in get("/cluster/status") if entry.get("local"))


def start_order(node: str, guest: Json) -> int:
    """A guest without one starts last, and so stops first."""
    order = re.search(r"(?:^|order=)(\d+)", pve_guests.config(node, guest).get("startup", ""))
    return int(order[1]) if order else 2**31


def record_the_running_guests() -> Json:
    node, record = this_node(), read_record()
    guests = {guest["vmid"]: guest for guest in record["guests"]}
    for guest in pve_guests.running_on(node):
        known = {key: guest[key] for key in ("vmid", "type", "name") if key in guest}
        guests[guest["vmid"]] = known | {"order": start_order(node, guest)}
    record["guests"] = sorted(guests.values(), key=lambda guest: int(guest["order"]))
    if not settings["dry_run"]:
        write_record(record)
    return {
        "node": node,
        "online": [entry["name"] for entry in get("/cluster/status") if entry.get("online")],
    }


def record_whether_noout_is_set() -> None:
    """A flag that the operator had set stays set."""
    if pve_ceph.is_here() and not pve_ceph.has_noout() and not settings["dry_run"]:
        write_record(read_record() | {"sets_noout": True})


def shut_down_the_guests_that_need_other_hosts() -> None:
    """HA would move its guests, and fence the last hosts. Ceph's disks would freeze once too few hosts are left.

    A host's own shutdown stops the rest, so that a router among them works to the end.
    """
    node = this_node()
    managed = pve_ha.services(pve_ha.status())
    uses_ceph = os.path.exists("/etc/pve/ceph.conf")
    guests = [
        guest | {"order": start_order(node, guest)}
        for guest in pve_guests.running_on(node)
        if (uses_ceph or guest["vmid"] in managed) and not pve_plan.holds_the_controller(node, guest)
    ]
    limit = int(settings["timeout"])

    def ask(guest: Json) -> None:
        if guest["vmid"] not in asked and not settings["dry_run"]:
            pve_guests.act(node, guest, "status/shutdown", limit + 60, timeout=limit)
        if guest["vmid"] not in asked:
            asked.add(guest["vmid"])
            changes.append(f"shut down {pve_guests.title(guest)}")

    guests.sort(key=lambda guest: -guest["order"])
    for _, together in groupby(guests, key=lambda guest: guest["order"]):
        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, together))
    left = (
        []
        if settings["dry_run"]
        else [it for it in guests if pve_guests.status(node, it)["status"] != "stopped"]
    )
    if left:
        # For HA, the request was only queued.
        obstacle = NotYet if any(guest["vmid"] in managed for guest in left) else Refusal
        raise obstacle(f"these did not shut down: {', '.join(map(pve_guests.title, left))}")


def set_noout() -> None:
    if (
        pve_ceph.is_here()
        and not pve_ceph.has_noout()
        and (settings["dry_run"] or read_record()["sets_noout"])
    ):
        if not settings["dry_run"]:
            run("ceph", "osd", "set", "noout")
        changes.append("set Ceph's noout")


def wait_for_quorum_and_storage() -> None:
    node, _ = pve_plan.require_booted()
    if pve_ceph.is_here():
        for group in pve_ceph.ask("status")["pgmap"].get("pgs_by_state", []):
            if "active" not in group["state_name"].split("+"):
                raise NotYet(f"Ceph has placement groups that are {group['state_name']}")
    pve_guests.require_no_task(node, "startall", "the start of the guests")


def unset_noout() -> None:
    record = read_record()
    if record["sets_noout"] and pve_ceph.has_noout():
        if not settings["dry_run"]:
            run("ceph", "osd", "unset", "noout")
        changes.append("unset Ceph's noout")
    if record["sets_noout"] and not settings["dry_run"]:
        write_record(record | {"sets_noout": False})


def start_the_guests_that_were_running() -> None:
    if not os.path.exists(RECORD):
        return
    cluster_nodes()
    places, obstacles = pve_guests.whereabouts(), []
    for guest in read_record()["guests"]:
        try:
            if node := places.get(guest["vmid"]):
                start(node, guest)
        except NotYet as obstacle:
            obstacles.append(str(obstacle))
    if obstacles:
        raise NotYet("; ".join(obstacles))
    if not settings["dry_run"]:
        os.remove(RECORD)


def start(node: str, guest: Json) -> None:
    now = pve_guests.status(node, guest)
    # Another guest may have got its id since.
    if now["status"] == "running" or now.get("name") != guest.get("name"):
        return
    # A start that failed is tried again: its storage may be on a guest that is still booting.
    if not settings["dry_run"]:
        pve_guests.act(node, guest, "status/start", int(settings["timeout"]) + 60)
    if guest["vmid"] not in asked:
        asked.add(guest["vmid"])
        changes.append(f"started {pve_guests.title(guest)}")
    if not settings["dry_run"] and pve_guests.status(node, guest)["status"] != "running":
        raise NotYet(f"{pve_guests.title(guest)} does not start; its task log says why")
