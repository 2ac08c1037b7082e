"""Compares what the two programs made of a case."""

import re
from collections.abc import Iterator
from typing import Any

from ..generator import Difference
from .disk import moment, random_part
from .listed import PAGE, Finding, excuse
from .model import RUNS, Case, Run, Trial

# Ansible's own bookkeeping, and the status, which is compared apart.
IGNORED = {"invocation", "exception", "warnings", "deprecations", "changed", "failed", "skipped"}
# These differ between any two runs.
VARYING = {"inode", "dev", "ctime", "elapsed", "version"}
# The name of a temporary file, which either program may report.
TEMPORARY = re.compile(r"/compare-[^/]+/tmp/")


def settled(case: Case, name: str, value: Any) -> Any:
    """A result's value without what is drawn afresh, and with lists of files in order."""
    if name in VARYING:
        return "varies"
    if isinstance(value, dict):
        return {key: settled(case, key, item) for key, item in value.items()}
    if isinstance(value, list):
        items = [settled(case, "", item) for item in value]
        is_unordered = name in ("files", "directories")
        return (
            sorted(items, key=lambda it: it["path"] if isinstance(it, dict) else it)
            if is_unordered
            else items
        )
    if name in ("atime", "mtime"):
        return moment(value)
    return random_part(case).sub("*", value) if isinstance(value, str) else value


def mismatches(path: str, wanted: Any, got: Any) -> Iterator[tuple[str, Any, Any]]:
    """Where `got` departs from `wanted`. It may have further fields."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key, item in wanted.items():
            if path.endswith("skipped_paths"):
                yield from mismatches(path, key, key if key in got else "(missing)")
            else:
                yield from mismatches(f"{path}.{key}", item, got.get(key, "(missing)"))
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        for item, other in zip(wanted, got, strict=True):
            yield from mismatches(path, item, other)
    elif wanted != got and not (isinstance(wanted, str) and TEMPORARY.search(wanted)):
        yield path, wanted, got


def findings(case: Case, ansible: Run, rplay: Run) -> Iterator[tuple[str, str, Any, Any]]:
    """Each difference of one run: its aspect, the path if it is about one, and the two values."""
    if ansible.status != rplay.status:
        yield "status", "", f"{ansible.status}: {ansible.message}", f"{rplay.status}: {rplay.message}"
    for path in sorted(ansible.after.keys() | rplay.after.keys()):
        wanted, got = ansible.after.get(path), rplay.after.get(path)
        if wanted is None or got is None:
            yield "tree presence", path, wanted, got
            continue
        for key in wanted:
            if wanted[key] != got.get(key):
                yield f"tree {key}", path, wanted[key], got.get(key)
    if ansible.status == rplay.status:
        fields = {key: it for key, it in ansible.result.items() if key not in IGNORED and key[0] != "_"}
        for path, wanted, got in mismatches(
            "result", settled(case, "", fields), settled(case, "", rplay.result)
        ):
            yield path, "", wanted, got


def judge(case: Case, trial: Trial) -> Difference | None:
    """The first difference that the docs do not list, or else the first that they do."""
    listed = None
    for name, ansible, rplay in zip(RUNS, trial.ansible, trial.rplay, strict=True):
        for aspect, path, wanted, got in findings(case, ansible, rplay):
            shown = [f"({name} run) {path} {value!r}" for value in (wanted, got)]
            if words := excuse(Finding(case, trial, name, ansible, rplay, aspect, path, wanted, got)):
                listed = listed or Difference(words, shown[0], shown[1], PAGE)
                continue
            statuses = f"{ansible.status} and {rplay.status}" if aspect == "status" else ansible.status
            kind = f"{case.module}: {aspect}, {statuses}{', under --check' * (name == 'check')}"
            return Difference(kind, f"{shown[0]} [{ansible.message}]", f"{shown[1]} [{rplay.message}]")
        # The next run would start from different trees.
        if ansible.after != rplay.after:
            break
    return listed
