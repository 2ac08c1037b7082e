"""Templates: every filter, test, method, operator and statement, over ordinary and awkward values."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ..generator import Difference, Generator
from .grammar import HERE, Grammar, Node
from .listed import SET_FILTER, listed_as
from .programs import ENDLESS, Ansible, Outcome, Rplay

CATCHES_FAULT = re.compile(r"\{\{ \$it \| type_debug|\$any \| (d|default)\(")
Disagreement = tuple[Node, Outcome, Outcome]


class Templates(Generator[Node]):
    full_count = 200_000
    batch_size = 2000

    def __init__(self, rplay: Path, scratch: Path) -> None:
        super().__init__(rplay, scratch)
        self.folder = Path(shutil.copytree(HERE / "folder", scratch / "folder"))
        self.grammar = Grammar()
        self.ansible = Ansible(self.folder)
        self.runner = Rplay(rplay, self.folder)

    def make(self, random: Random) -> Node:
        return self.grammar.draw(random)

    def compare(self, cases: list[Node]) -> list[Difference | None]:
        # A loop may grow its own list for ever, and then there is no answer to compare with.
        answers = {
            case: answer for case in dict.fromkeys(cases) if (answer := self.answer(case)) is not ENDLESS
        }
        ours = self.runner.evaluate([self.inline(case) for case in answers])
        suspects = [
            case for case, answer in zip(answers, ours, strict=True) if not answers[case].agrees_with(answer)
        ]
        found = dict(zip(suspects, self.innermost(suspects), strict=True))
        return [difference(*each) if (each := found.get(case)) else None for case in cases]

    def smaller(self, case: Node) -> Iterator[Node]:
        yield from case.children()
        yield from self.grammar.simpler(case)

    def describe(self, case: Node) -> str:
        section = "files" if case.sort == "document" else "inline"
        return f"{section}: {json.dumps({'template': case.template()}, ensure_ascii=False)}"

    def innermost(self, cases: list[Node]) -> list[Disagreement | None]:
        """For each case on which the programs disagree, the innermost part on which they do."""
        parts = list(dict.fromkeys(part for case in cases for part in views(case)))
        ours = self.runner.explain([self.inline(part) for part in parts])
        # This time Ansible too renders a document through the lookup.
        theirs = [self.ansible.evaluate(self.inline(part), is_file=False) for part in parts]
        found = {
            part: (part, their, our)
            for part, their, our in zip(parts, theirs, ours, strict=True)
            if their is not ENDLESS and not their.agrees_with(our)
        }
        return [
            next(found[part] for part in views(case) if part in found) if case in found else None
            for case in cases
        ]

    def answer(self, case: Node) -> Outcome:
        return self.ansible.evaluate(case.template(), is_file=case.sort == "document")

    def inline(self, case: Node) -> str:
        """A document is a file, which a lookup renders."""
        if case.sort != "document":
            return case.template()
        name = hashlib.sha1(case.source().encode()).hexdigest()
        (self.folder / "templates" / name).write_text(case.source())
        return f"{{{{ lookup('template', '{name}') }}}}"


def views(case: Node) -> Iterator[Node]:
    """The parts of a case that are templates on their own, from the inside out, and then the case itself."""
    for part in case.children():
        if part.sort != "header":
            yield from views(part)
    if CATCHES_FAULT.match(case.form):
        # Where it looks at a fault, this gives the message.
        yield Node("view", "{{ $it is defined }}", ("{{ ", case.children()[0], " is defined }}"))
    yield case
    if SET_FILTER.search(case.form):
        # This shows the place of `omit` too, which the value itself drops.
        yield Node("view", "{{ $it | map('string') }}", ("{{ ", case, " | map('string') }}"))


def difference(case: Node, theirs: Outcome, ours: Outcome) -> Difference:
    if row := listed_as(case, theirs, ours):
        return Difference(row, str(theirs), str(ours), "docs/templates.md")
    subject = case.children()[0] if case.sort == "view" else case
    how = (
        "only Ansible fails"
        if theirs.value is None
        else "only rplay fails"
        if ours.value is None
        else "values differ"
    )
    return Difference(f"{subject.form}: {how}", str(theirs), str(ours))


GENERATOR = Templates
