"""Run seeded random cases under Ansible and rplay, and shrink the first difference of each kind."""

import argparse
import importlib
import itertools
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import TypeVar

from .generator import ROOT, Case, Difference, Generator

Item = TypeVar("Item")


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Cut `items` into lists of at most `size`."""
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, size)), [])


def shrink(generator: Generator[Case], case: Case, difference: Difference) -> tuple[Case, Difference]:
    """Simplify the case for as long as it shows an unlisted difference of the same kind."""
    while True:
        tried = (
            pair
            for batch in batches(generator.smaller(case), generator.batch_size)
            for pair in zip(batch, generator.compare(batch), strict=True)
        )
        for candidate, found in tried:
            if found and found.kind == difference.kind and not found.listed_in:
                case, difference = candidate, found
                break
        else:
            return case, difference


def run(generator: Generator[Case], seeds: range, *, shrinks: bool) -> int:
    """Print each kind of difference, and return how many the docs do not list."""
    listed: Counter[str] = Counter()
    unlisted: Counter[str] = Counter()
    for batch in batches(seeds, generator.batch_size):
        cases = [generator.make(Random(seed)) for seed in batch]
        for seed, case, difference in zip(batch, cases, generator.compare(cases), strict=True):
            if difference is None:
                continue
            if difference.listed_in:
                listed[f"{difference.kind} ({difference.listed_in})"] += 1
                continue
            if difference.kind not in unlisted:
                small, found = shrink(generator, case, difference) if shrinks else (case, difference)
                print(f"--- {found.kind}, seed {seed}\n{generator.describe(small)}")
                print(f"Ansible: {found.ansible}\nrplay:   {found.rplay}", flush=True)
            unlisted[difference.kind] += 1
    for label, counts in (("listed", listed), ("NOT LISTED", unlisted)):
        for kind, count in counts.most_common():
            print(f"{count:7} {label}: {kind}")
    print(
        f"{len(seeds)} cases from seed {seeds.start}: {len(unlisted)} kinds of difference that the docs do not list"
    )
    return len(unlisted)


def main() -> int:
    """Run the generator that the command line names."""
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("generator", choices=("templates", "files", "playbooks"))
    parser.add_argument(
        "--seed", type=int, default=0, help="the first case's seed; each further case takes the next"
    )
    parser.add_argument("--count", type=int, help="how many cases to run, if not a full run")
    parser.add_argument(
        "--rplay", type=Path, default=ROOT / "target/debug/rplay", help="the program to compare"
    )
    parser.add_argument("--no-shrink", action="store_true", help="show differences as they were found")
    options = parser.parse_args()
    if not options.rplay.is_file():
        parser.error(f"there is no {options.rplay}; run cargo build first")
    module = importlib.import_module(f"comparing.{options.generator}")
    with tempfile.TemporaryDirectory(prefix="compare-") as scratch:
        generator = module.GENERATOR(options.rplay.resolve(), Path(scratch).resolve())
        count = generator.full_count if options.count is None else options.count
        seeds = range(options.seed, options.seed + count)
        return int(run(generator, seeds, shrinks=not options.no_shrink) > 0)


if __name__ == "__main__":
    sys.exit(main())
