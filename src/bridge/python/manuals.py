# mypy: disable-error-code="import-untyped"
"""What a module's own documentation says that it takes."""

from __future__ import annotations

from typing import Any

from ansible.plugins import loader as plugins
from ansible.utils.plugin_docs import get_docstring

from .channel import Channel


def documents(channel: Channel, request: dict[str, Any]) -> bool:
    """The parameter is `name`, `name.inner` or `name: choice`."""
    module = plugins.module_loader.find_plugin_with_context(request["module"])
    if not module.resolved:
        return False
    collection = module.plugin_resolved_collection
    manual = get_docstring(module.plugin_resolved_path, plugins.fragment_loader, collection_name=collection)[
        0
    ]
    path, has_choice, choice = request["parameter"].partition(": ")
    option: Any = {"suboptions": (manual or {}).get("options")}
    for name in path.split("."):
        options = (option.get("suboptions") or {}).items()
        option = next((one for key, one in options if name in (key, *one.get("aliases", ()))), None)
        if option is None:
            return False
    return not has_choice or "choices" not in option or choice in map(str, option["choices"])
