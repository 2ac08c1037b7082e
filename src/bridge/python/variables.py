# mypy: disable-error-code="import-untyped"
"""rplay's variables as Ansible's plugins expect them.

A plain value is copied. One that holds a template stands in as a template that asks rplay for the result,
so it is evaluated once, by rplay, and only if a plugin needs it.
"""

from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase
from ansible.vars.hostvars import HostVars

from .channel import Channel, trusted

TASK, DELEGATE = "task", "delegate"


class LookupModule(LookupBase):  # type: ignore[misc]
    """The lookup `rplay_variable`. It finds nothing if the value is undefined."""

    channel: Channel

    def run(self, terms: list[str], variables: Any = None, **_: Any) -> Any:
        scope, name = (bytes.fromhex(term).decode() for term in terms)
        return self.channel.ask("variable", scope=scope, name=name)


class Hosts:
    """What `HostVars` needs of an inventory and of a variable manager."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._known: dict[str, dict[str, Any]] = {}

    @property
    def hosts(self) -> Any:
        return self._channel.ask("hosts")

    def get_host(self, name: str) -> str | None:
        return name if name in self._known or self._channel.ask("has_host", scope=f"host:{name}") else None

    def get_vars(self, host: str, **_: Any) -> dict[str, Any]:
        if host not in self._known:
            self._known[host] = of_scope(self._channel, f"host:{host}")
        return self._known[host]


def of_scope(channel: Channel, scope: str, for_module: bool = False) -> dict[str, Any]:
    """`for_module` leaves out all that merely running a module does not read."""
    answer = channel.ask("variables", scope=scope, for_module=for_module)
    found: dict[str, Any] = answer["plain"]
    for name in answer["deferred"]:
        query = f"query('rplay_variable', '{scope.encode().hex()}', '{name.encode().hex()}')"
        label = name if name.isidentifier() else "a variable"
        found[name] = trusted(f"{{{{ ({query} or [undef('{label} needs something undefined')])[0] }}}}")
    return found


def of_task(channel: Channel, for_module: bool = False) -> dict[str, Any]:
    found = of_scope(channel, TASK, for_module)
    hosts = Hosts(channel)
    found["hostvars"] = HostVars(hosts, hosts, channel.loader)
    found["vars"] = dict(found)
    return found
