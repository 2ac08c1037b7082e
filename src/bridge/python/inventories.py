# mypy: disable-error-code="import-untyped"
"""Runs an inventory plugin on the hosts and groups that rplay has read so far."""

from __future__ import annotations

from typing import Any

from ansible.inventory.data import InventoryData
from ansible.plugins import loader as plugins

from .channel import Channel


def parse(channel: Channel, request: dict[str, Any]) -> Any:
    """Returns all hosts and groups, each with only the variables that the plugin set."""
    inventory = InventoryData()
    for name, group in request["groups"].items():
        inventory.add_group(name)
        inventory.groups[name].vars.update(group["vars"])
        inventory.groups[name].priority = group["priority"]
    for name, host_vars in request["hosts"].items():
        inventory.add_host(name)
        inventory.hosts[name].vars.update(host_vars)
    for name, group in request["groups"].items():
        for child in group["children"]:
            inventory.groups[name].add_child_group(inventory.groups[child])
        for host in group["hosts"]:
            inventory.groups[name].add_host(inventory.hosts[host])
    inventory.current_source, inventory.processed_sources = request["path"], request["earlier_sources"]

    plugins.inventory_loader.get("auto").parse(inventory, channel.loader, request["path"], request["cache"])

    def new(now: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in now.items() if name not in before or before[name] is not value}

    groups = {
        name: {
            "vars": new(group.vars, request["groups"].get(name, {}).get("vars", {})),
            "priority": group.priority,
            "hosts": [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
        }
        for name, group in inventory.groups.items()
    }
    hosts = {name: new(host.vars, request["hosts"].get(name, {})) for name, host in inventory.hosts.items()}
    return {"groups": groups, "hosts": hosts}
