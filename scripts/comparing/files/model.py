"""A case, and what the two programs made of it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

# Both stand for the case's own folder, in arguments and in the text of links.
HERE = "{{ playbook_dir }}"
HOME = "~/{{ playbook_dir | basename }}"
SERVER = "http://127.0.0.1:8000/{{ playbook_dir | basename }}"
RUNS = ("check", "first", "second")
PAST = 1_600_000_000

# What is at each path: its kind, content, mode, owner and so on.
Snapshot = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Node:
    """A file, folder, link, or hard link. The last two have their target as `content`."""

    kind: str
    content: bytes = b""
    mode: int = 0o644
    owner: int = 0
    group: int = 0
    # Any of acl, default_acl, xattr and capability.
    extras: tuple[str, ...] = ()
    mtime: int = PAST
    # What an archive holds, to be shown in place of its bytes.
    note: str = ""

    def simpler(self) -> Iterator["Node"]:
        """Yield nodes that are a step plainer."""
        steps = [
            replace(self, extras=()),
            replace(self, owner=0, group=0),
            replace(self, mode=0o755 if self.kind == "folder" else 0o644),
            replace(self, mtime=PAST),
        ]
        lines = self.content.splitlines(keepends=True) if self.kind == "file" and not self.note else []
        steps += [replace(self, content=b"".join(lines[:n] + lines[n + 1 :])) for n in range(len(lines))]
        return (step for step in steps if step != self)

    def describe(self) -> str:
        """One line."""
        content = self.note or (repr(self.content) if self.kind != "folder" else "")
        time = "" if self.mtime == PAST else f"mtime={self.mtime}"
        parts = [self.kind, f"{self.mode:04o}", f"{self.owner}:{self.group}", *self.extras, time, content]
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Case:
    """One task, and the tree around its playbook."""

    module: str
    arguments: dict[str, Any]
    diff: bool
    tree: dict[str, Node]

    def task(self) -> dict[str, Any]:
        """The task, as a playbook has it."""
        name = "community.general.ini_file" if self.module == "ini_file" else self.module
        return {name: self.arguments, "diff": self.diff}

    def describe(self) -> str:
        """The task, and the tree in comments."""
        tree = [f"# {path!r}: {node.describe()}" for path, node in self.tree.items()]
        return "\n".join([*tree, f"- {json.dumps(self.task(), ensure_ascii=False)}"])


@dataclass(frozen=True)
class Run:
    """What a task registered, and the tree before and after it."""

    result: dict[str, Any]
    before: Snapshot
    after: Snapshot

    @property
    def status(self) -> str:
        """failed, skipped, changed or ok."""
        return next((word for word in ("failed", "skipped", "changed") if self.result.get(word)), "ok")

    @property
    def message(self) -> str:
        """The result's `msg`."""
        return str(self.result.get("msg", ""))


@dataclass(frozen=True)
class Trial:
    """Each program's runs, in the order of RUNS."""

    ansible: list[Run]
    rplay: list[Run]
