# mypy: disable-error-code="import-untyped"
"""Reads and writes facts through one of Ansible's cache plugins."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible import errors
from ansible.plugins.loader import cache_loader

from .channel import Channel


def use(channel: Channel, request: dict[str, Any]) -> Any:
    """The plugin is made anew each time, as another worker may have written since."""
    cache = cache_loader.get(request["plugin"])
    if cache is None:
        raise errors.AnsibleError("Ansible has no such cache plugin")
    answers: list[Any] = []
    for host in request["hosts"]:
        answers.append(None)
        if request["verb"] == "set":
            cache.set(host, request["hosts"][host])
        else:
            with contextlib.suppress(KeyError):
                answers[-1] = cache.get(host) if request["verb"] == "get" else cache.delete(host)
    return answers
