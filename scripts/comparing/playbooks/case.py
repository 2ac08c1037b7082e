# mypy: disable-error-code="import-untyped"
"""A playbook with its roles and inventory, and the ways to make it smaller."""

import copy
import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Key = str | int
# Without these a play gathers facts, runs nowhere, or leaves the machine.
KEPT = {"play.yml", "inventory", "hosts", "gather_facts", "gather_subset", "all", "ansible_connection"}
# These make sense only as a whole.
WHOLE = {"debug", "set_fact", "assert", "group_by", "loop_control", "gather_subset"}


@dataclass(frozen=True)
class Case:
    """The content of each file, and the options of the command line."""

    files: dict[str, Any]
    options: list[list[str]]
    # Whether hosts run at their own pace, so that only each one's own order counts.
    is_free: bool

    def arguments(self) -> list[str]:
        """One fork makes the order of Ansible's results certain."""
        return ["-f", "1", *(word for option in self.options for word in option)]

    def texts(self) -> dict[str, str]:
        """The files of a case in tests/conformance/cases."""
        # The way through JSON parts the values that occur twice, which YAML would write as aliases.
        texts = {
            name: yaml.safe_dump(
                json.loads(json.dumps(content)), sort_keys=False, default_flow_style=None, width=1000
            )
            for name, content in sorted(self.files.items())
        }
        return {**texts, "args": shlex.join(self.arguments()) + "\n"}

    def write(self, folder: Path) -> None:
        for name, text in self.texts().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    def simpler(self) -> Iterator[tuple[str, "Case"]]:
        """Yield each case with one part less, the largest part first, and a name for that step."""
        parts = sorted(parts_of(self.files, ()), key=lambda part: -len(repr(part[1])))
        for path, part in parts:
            label = f"{path[0]} {path[-1] if isinstance(path[-1], str) else ''} {part!r:.80}"
            yield label, self.replaced(path, [])
            if isinstance(path[-1], int) and isinstance(part, dict) and "block" in part:
                yield f"unwrap {label}", self.replaced(path, part["block"])
        for option in self.options:
            yield str(option), Case(self.files, [it for it in self.options if it != option], self.is_free)

    def replaced(self, path: tuple[Key, ...], items: list[Any]) -> "Case":
        files = copy.deepcopy(self.files)
        holder: Any = files
        for key in path[:-1]:
            holder = holder[key]
        if isinstance(last := path[-1], int):
            holder[last : last + 1] = items
        else:
            del holder[last]
        return Case(used(files), self.options, self.is_free)


def parts_of(value: object, path: tuple[Key, ...]) -> Iterator[tuple[tuple[Key, ...], Any]]:
    """Yield all that can be taken out of `value`, each with the way to it."""
    entries: list[tuple[Key, Any]] = []
    if isinstance(value, dict):
        entries = list(value.items())
    elif isinstance(value, list):
        entries = list(enumerate(value))
    for key, inner in entries:
        if key not in KEPT | WHOLE | {"name", "role", "block", "file", "meta"}:
            yield (*path, key), inner
        if key not in WHOLE:
            yield from parts_of(inner, (*path, key))


def used(files: dict[str, Any]) -> dict[str, Any]:
    """Leave out the roles and the files of tasks that nothing names."""
    text = repr(list(files.values()))

    def is_used(name: Path) -> bool:
        is_role_unused = name.parts[0] == "roles" and f"{name.parts[1]}'" not in text
        return not is_role_unused and not (
            name.name.startswith("part") and name.stem.split("-")[0] not in text
        )

    kept = {name: content for name, content in files.items() if is_used(Path(name))}
    return kept if len(kept) == len(files) else used(kept)
