"""Runs one task of a file module on a random tree: under --check, for real, and again."""

import atexit
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random

from ..generator import Difference, Generator
from . import sandbox, tasks
from .model import Case
from .verdict import judge


class Files(Generator[Case]):
    """The cases run as root, so they run in a process that can write nowhere but in its scratch folder."""

    full_count = 10_000
    batch_size = 25

    def __init__(self, rplay: Path, scratch: Path) -> None:
        super().__init__(rplay, scratch)
        self.worker = ProcessPoolExecutor(
            1, multiprocessing.get_context("fork"), initializer=sandbox.enter, initargs=(scratch,)
        )
        atexit.register(self.worker.shutdown)

    def make(self, random: Random) -> Case:
        return tasks.draw(random)

    def compare(self, cases: list[Case]) -> list[Difference | None]:
        trials = self.worker.submit(sandbox.run, cases, self.rplay, self.scratch).result()
        return [judge(case, trial) for case, trial in zip(cases, trials, strict=True)]

    def smaller(self, case: Case) -> Iterator[Case]:
        for path in case.tree:
            kept = {name: node for name, node in case.tree.items() if not f"{name}/".startswith(f"{path}/")}
            yield replace(case, tree=kept)
        for name in case.arguments:
            yield replace(case, arguments={key: it for key, it in case.arguments.items() if key != name})
        if case.diff:
            yield replace(case, diff=False)
        for path, node in case.tree.items():
            for simpler in node.simpler():
                yield replace(case, tree={**case.tree, path: simpler})

    def describe(self, case: Case) -> str:
        return case.describe()


GENERATOR = Files
