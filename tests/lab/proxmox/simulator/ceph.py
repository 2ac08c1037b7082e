"""Ceph: `flags`, the `nodes` that each have a monitor and an OSD, and perhaps `dead_monitors`, `degraded` and `error`."""

import json
import os

from world import QUERIES_TO_SETTLE, Exit, Node, is_due


def monitors_up(node: Node) -> list[str]:
    state = node.state["ceph"]
    dead = state.get("dead_monitors", [])
    return [name for name in state["nodes"] if node.nodes[name]["online"] and name not in dead]


def has_quorum(node: Node, without: tuple[str, ...] = ()) -> bool:
    return len(set(monitors_up(node)) - set(without)) * 2 > len(node.state["ceph"]["nodes"])


def lose(node: Node) -> None:
    """This node has gone down."""
    state = node.state.get("ceph")
    if state and node.name in state["nodes"]:
        if state.get("recovering") or "noout" not in state["flags"]:
            node.log("HARM: Ceph is not ready")
        if not has_quorum(node):
            node.log("HARM: Ceph's monitors have lost their quorum")
        state["recovering"] = QUERIES_TO_SETTLE


def ceph(node: Node, *arguments: str) -> None:
    state = node.state.get("ceph")
    if not state or not os.path.exists("/etc/ceph/ceph.conf"):
        raise Exit(1, "Error initializing cluster client: error calling conf_read_file")
    match arguments:
        case ("status", "--format", "json"):
            is_clean = is_due(state, "recovering") and not state.get("degraded")
            names = ["active+clean", "active+clean+scrubbing" if is_clean else "active+undersized+degraded"]
            checks = {state["error"]: {}} if state.get("error") else {}
            answer = {
                "health": {"status": "HEALTH_ERR" if checks else "HEALTH_OK", "checks": checks},
                "quorum_names": monitors_up(node),
                "pgmap": {"pgs_by_state": [{"state_name": name} for name in names]},
            }
            print(json.dumps(answer))
        case ("node", "ls", "--format", "json"):
            osds = {name: [number] for number, name in enumerate(state["nodes"])}
            print(json.dumps({"mon": {name: [name] for name in state["nodes"]}, "osd": osds}))
        case ("mon", "ok-to-stop", *names):
            if not has_quorum(node, tuple(names)):
                raise Exit(16, "Error EBUSY: not enough monitors would be available after stopping mons")
        case ("osd", "ok-to-stop", *numbers):
            if set(numbers) & set(state.get("needed_osds", [])):
                raise Exit(
                    16, "Error EBUSY: unsafe to stop osd(s) at this time (32 PGs would become offline)"
                )
        case ("osd", "dump", "--format", "json"):
            print(json.dumps({"flags": ",".join(["sortbitwise", *state["flags"]])}))
        case ("osd", "set" | "unset" as action, flag):
            node.log(f"{action} {flag}")
            state["flags"] = [other for other in state["flags"] if other != flag] + [flag] * (action == "set")
        case _:
            raise Exit(22, "invalid command")
