# mypy: disable-error-code="import-untyped"
"""Filters, tests and lookups. They run inside a template, where Ansible gives them all that they expect."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins import loader as plugins
from ansible.template import Templar
from jinja2 import Undefined, UndefinedError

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
    # The result is caught on its way out. Before 2.19 it would become text, and since then whatever is
    # undefined in it would fail at once.
    caught: list[Any] = []
    if not hasattr(templar, "evaluate_expression"):
        templar.available_variables["rplay_catch"] = caught.append
        templar.template(f"{{{{ rplay_catch({expression}) }}}}")
        return caught[0]

    def catch(results: Any, omit: Any) -> None:
        caught.append([with_gaps(result, omit, request["gap"]) for result in results])

    templar.evaluate_expression(trusted(f"catch({expression}, omit)"), local_variables={"catch": catch})
    return caught[0]


def with_gaps(value: Any, omit: Any, gap: str) -> Any:
    """Plain data, in which a dict with the key `gap` stands for `omit` or for what cannot be read."""

    def member(key: Any) -> Any:
        try:
            found = value[key]
            if isinstance(found, Undefined):
                bool(found)
            return with_gaps(found, omit, gap)
        except UndefinedError as error:
            is_undefined = type(getattr(error, "source", None)).__name__ == "UndefinedMarker"
            return {gap: "undefined" if is_undefined else "failed", "message": str(error)}

    if value is omit:
        return {gap: "omit"}
    if isinstance(value, Mapping):
        return {key: member(key) for key in value}
    return [member(index) for index in range(len(value))] if isinstance(value, list | tuple) else value
