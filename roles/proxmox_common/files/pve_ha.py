"""High availability: which guests it manages, and how far its manager has got with a request."""

from pve import Json, NotYet, Refusal, get

MOVING = ("migrate", "relocate")


def status() -> list[Json]:
    return list(get("/cluster/ha/status/current"))


def services(entries: list[Json]) -> dict[int, Json]:
    """By guest. An ignored one is an ordinary guest."""
    managed = (entry for entry in entries if entry["type"] == "service" and entry["state"] != "ignored")
    return {int(service["sid"].split(":")[1]): service for service in managed}


def manager() -> Json:
    """A command is only queued. This shows its effect on nodes and services alike, from one round of work."""
    return dict(get("/cluster/ha/status/manager_status").get("manager_status") or {})


def in_maintenance(state: Json) -> set[str]:
    asked = {node for node, request in state.get("node_request", {}).items() if request.get("maintenance")}
    return asked | {node for node, mode in state.get("node_status", {}).items() if mode == "maintenance"}


def refuse_stuck(node: str, entries: list[Json]) -> None:
    """These would never leave the node."""
    for service in services(entries).values():
        if service.get("node") == node and service["state"] == "error":
            raise Refusal(
                f"the HA service {service['sid']} is in error. Mend it, and then clear that state with "
                f"`ha-manager set {service['sid']} --state disabled`."
            )
    if any(entry.get("armed-state", "").startswith("disarm") for entry in entries):
        raise Refusal("HA is disarmed, so it would move no guest. Run `ha-manager crm-command arm-ha`.")


def require_at_rest(state: Json) -> None:
    for name, service in state.get("service_status", {}).items():
        if service["state"] in MOVING:
            raise NotYet(f"the HA service {name} is still moving")


def require_left(node: str, running: list[Json]) -> None:
    state = manager()
    if state.get("node_status", {}).get(node) != "maintenance":
        raise NotYet(f"HA has not put {node} into maintenance")
    require_at_rest(state)
    managed = services(status())
    if staying := [str(guest["vmid"]) for guest in running if guest["vmid"] in managed]:
        raise NotYet(f"these HA guests have not left {node}: {', '.join(staying)}")


def require_returned(node: str, was_in_maintenance: bool) -> None:
    state = manager()
    if not was_in_maintenance and state.get("node_status", {}).get(node) != "online":
        raise NotYet(f"HA has not taken {node} out of maintenance")
    require_at_rest(state)
