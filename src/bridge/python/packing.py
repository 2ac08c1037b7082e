# mypy: disable-error-code="import-untyped"
"""Ansible reads the code that modules share again for each one that it packs. Once is enough."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ansible.executor import module_common


def remember_steps() -> None:
    """Each step finds or parses one file. A release that lacks one of them is only slower."""
    if hasattr(module_common, "_compile_module_ast"):
        module_common._compile_module_ast = functools.cache(module_common._compile_module_ast)
    for name in ("LegacyModuleUtilLocator", "ModuleDepFinder"):
        if step := getattr(module_common, name, None):
            step.__init__ = remembering(step.__init__)


def remembering(initialise: Callable[..., None]) -> Callable[..., None]:
    known: dict[Any, dict[str, Any]] = {}

    def run(self: object, *positional: Any, **named: Any) -> None:
        key = positional, repr(named)
        if key in known and known[key].get("found", True):
            vars(self).update(known[key])
        else:
            initialise(self, *positional, **named)
            known[key] = vars(self)

    return run
