"""What the driver asks of a generator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Generic, TypeVar

ROOT = Path(__file__).resolve().parents[2]
Case = TypeVar("Case")


@dataclass(frozen=True)
class Difference:
    """How the two programs disagree on one case."""

    # Cases of one kind are counted together, and a case keeps its kind while it shrinks.
    kind: str
    ansible: str
    rplay: str
    # The page of docs/ that lists this difference, if one does.
    listed_in: str | None = None


class Generator(ABC, Generic[Case]):
    """Makes cases of one sort, and runs them under both programs."""

    # The cases in a full run, and in one call of `compare`.
    full_count: int
    batch_size: int

    def __init__(self, rplay: Path, scratch: Path) -> None:
        self.rplay = rplay
        self.scratch = scratch

    @abstractmethod
    def make(self, random: Random) -> Case:
        """Draw one case."""

    @abstractmethod
    def compare(self, cases: list[Case]) -> list[Difference | None]:
        """Run the cases, and say for each how the programs disagree."""

    @abstractmethod
    def smaller(self, case: Case) -> Iterator[Case]:
        """Yield cases that are a step simpler, the boldest step first."""

    @abstractmethod
    def describe(self, case: Case) -> str:
        """Write the case as the tests record it."""
