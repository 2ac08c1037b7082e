# mypy: disable-error-code="import-untyped"
"""Filters, tests and lookups. They run inside a template, where Ansible gives them all that they expect."""

from __future__ import annotations

from typing import Any

from ansible.plugins import loader as plugins
from ansible.template import Templar

from . import variables
from .channel import Channel, trusted


def find(kind: str, name: str) -> Any:
    # The name becomes part of a template.
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    try:
        return (plugins.filter_loader if kind == "filter" else plugins.test_loader).get(name)
    except KeyError:
        return None


def locate(channel: Channel, request: dict[str, Any]) -> Any:
    plugin = find(request["kind"], request["name"])
    return plugin and plugin._original_path


def apply(channel: Channel, request: dict[str, Any]) -> Any:
    """Returns the result in a list, which is empty if Ansible has no such plugin."""
    kind, name = request["kind"], request["name"]
    if not (plugin := find(kind, name)):
        return []
    sees_variables = "context" in str(getattr(plugin.j2_function, "jinja_pass_arg", ""))
    call = f"rplay_call.input {'|' if kind == 'filter' else 'is'} {name}"
    expression = f"[{call}(*rplay_call.positional, **rplay_call.named)]"
    return evaluate(channel, request, expression, variables.of_task(channel) if sees_variables else {})


def look_up(channel: Channel, request: dict[str, Any]) -> Any:
    expression = "query(rplay_call.name, *rplay_call.positional, **rplay_call.named)"
    return evaluate(channel, request, expression, variables.of_task(channel))


def evaluate(channel: Channel, request: dict[str, Any], expression: str, visible: dict[str, Any]) -> Any:
    channel.loader.set_basedir(request["folder"])
    call = {part: request[part] for part in ("name", "input", "positional", "named")}
    templar = Templar(channel.loader, {**visible, "rplay_call": call})
    # Before 2.19 a template's result is text, so it is caught on its way there.
    if not hasattr(templar, "evaluate_expression"):
        caught: list[Any] = []
        templar.available_variables["rplay_catch"] = caught.append
        templar.template(f"{{{{ rplay_catch({expression}) }}}}")
        return caught[0]
    return templar.evaluate_expression(trusted(expression))
