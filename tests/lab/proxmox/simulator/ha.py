"""The HA manager. It takes up a request a few queries later, and guests then take a few more to move."""

from world import QUERIES_TO_SETTLE, Exit, Node, is_due


def manages(guest: dict) -> bool:
    return guest.get("ha") not in (None, "ignored")


def is_unsettled(node: Node, guest: dict) -> bool:
    if not manages(guest):
        return False
    is_to_return = guest.get("fallback") and not node.nodes[guest["fallback"]].get("maintenance")
    return bool(
        guest.get("moving") or is_to_return or (guest["node"] == node.name and guest["status"] == "running")
    )


def work_a_round(node: Node) -> None:
    for name in node.members():
        member = node.nodes[name]
        if is_due(member, "queued"):
            member["ha_mode"] = "maintenance" if member.get("maintenance") else "online"
    takers = [name for name in node.members() if node.nodes[name].get("ha_mode", "online") == "online"]
    for guest in node.guests().values():
        if guest.get("ha") != "started":
            continue
        if guest.get("moving"):
            if is_due(guest, "moving"):
                guest["node"] = guest.pop("target")
        elif guest["node"] not in takers and takers:
            guest.update(moving=QUERIES_TO_SETTLE, target=takers[0], fallback=guest["node"])
        elif guest.get("fallback") in takers:
            guest.update(moving=QUERIES_TO_SETTLE, target=guest.pop("fallback"))


def services(node: Node) -> dict[str, dict]:
    return {
        f"vm:{vmid}": {"node": guest["node"], "state": "migrate" if guest.get("moving") else guest["ha"]}
        for vmid, guest in node.guests().items()
        if guest.get("ha")
    }


def current(node: Node) -> list[dict]:
    work_a_round(node)
    status = [{"type": "quorum", "node": node.name, "status": "OK"}]
    for name in node.members() if services(node) else []:
        mode = "maintenance mode" if node.nodes[name].get("ha_mode") == "maintenance" else "active"
        status.append({"type": "lrm", "node": name, "status": f"{name} ({mode}, today)"})
    return status + [{"type": "service", "sid": name, **service} for name, service in services(node).items()]


def manager_status(node: Node) -> dict:
    work_a_round(node)
    managed = {name: service for name, service in services(node).items() if service["state"] != "ignored"}
    modes = {name: node.nodes[name].get("ha_mode", "online") for name in node.members()}
    return {"manager_status": {"node_status": modes, "service_status": managed} if managed else {}}


def ha_manager(node: Node, *arguments: str) -> None:
    command, kind, action, name = arguments
    if (command, kind) != ("crm-command", "node-maintenance") or not node.is_quorate():
        raise Exit(255, "no quorum, or an unknown command")
    node.log(f"maintenance {action} {name}")
    node.nodes[name].update(
        maintenance={"enable": True, "disable": False}[action], queued=QUERIES_TO_SETTLE + 1
    )
