# mypy: disable-error-code="import-untyped"
"""Runs the vars plugins that rplay does not have, for one folder and some groups or a host."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader

from .channel import Channel


def run(channel: Channel, request: dict[str, Any]) -> Any:
    """Returns each plugin's variables, weakest first, with null where rplay's own come."""
    entities = [make_entity(name, request) for name in request["names"]]
    enabled = [name for name in constants.VARIABLE_PLUGINS_ENABLED if name]
    # A plugin outside a collection runs unasked, and first, unless it says that it must be enabled.
    list(vars_loader.all(class_only=True))
    unasked = [name for name in vars_loader._plugin_instance_cache if name not in enabled]
    layers: list[Any] = []
    for name in unasked + enabled:
        if name in request["native"]:
            layers.append(None)
        elif (plugin := vars_loader.get(name)) is not None:
            layers.append(plugin.get_vars(channel.loader, request["path"], entities))
    return layers


def make_entity(name: str, request: dict[str, Any]) -> Any:
    entity = Host(name) if request["of_host"] else Group(name)
    entity.vars.update(request["variables"].get(name, {}))
    for group in request["groups"]:
        entity.add_group(Group(group))
    return entity
