"""Draws templates from the forms in the text files beside this one.

`[sort]` starts the forms of a sort, and ` ¦ ` parts those on one line. A line that starts with `@` is slow, and
drawn less often. In a form, `$sort` is a hole. Now and then it gets an awkward value instead, unless it is
written `$sort!`. `<<a, b=c; d=e>>` are optional arguments, of which those after `;` go only by name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from random import Random

HERE = Path(__file__).parent
AWKWARD_SHARE = 0.1
SLOW_WEIGHT = 0.1
# Sorts that are template text. All others are expressions.
TEXTUAL = ("body", "turn", "change", "copy", "header", "document", "view")


@dataclass(frozen=True)
class Node:
    """A form with its holes filled."""

    sort: str
    form: str
    parts: tuple["str | Node", ...]

    def source(self) -> str:
        return "".join(part if isinstance(part, str) else part.operand() for part in self.parts)

    def operand(self) -> str:
        source = self.source()
        is_plain = self.sort in TEXTUAL or re.fullmatch(r"[a-z_]+|'[^']*'", source)
        return source if is_plain else f"({source})"

    def template(self) -> str:
        return self.source() if self.sort in TEXTUAL else f"{{{{ {self.source()} }}}}"

    def children(self) -> list["Node"]:
        return [part for part in self.parts if isinstance(part, Node)]


class Grammar:
    def __init__(self) -> None:
        self.forms: dict[str, list[tuple[str, float]]] = {}
        for name in ("values.txt", "expressions.txt", "statements.txt"):
            for line in (HERE / name).read_text().splitlines():
                if heading := re.fullmatch(r"\[([a-z][a-z0-9]*)\]", line):
                    forms = self.forms.setdefault(heading[1], [])
                elif line and not line.startswith("# "):
                    weight = SLOW_WEIGHT if line.startswith("@ ") else 1
                    forms += [(form, weight) for form in line.removeprefix("@ ").split(" ¦ ")]
        self.hole = re.compile(rf"\$({'|'.join([*self.forms, 'it'])})\b(!(?!=))?")
        self.leaves = {
            sort: [form for form, _ in forms if not self.hole.search(form)]
            for sort, forms in self.forms.items()
        }
        weighted = [
            ((sort, form), weight)
            for sort, forms in self.forms.items()
            for form, weight in forms
            if sort not in TEXTUAL and (self.hole.search(form) or sort == "network")
        ]
        self.subjects = [subject for subject, _ in weighted]
        self.cumulative_weights = list(accumulate(weight for _, weight in weighted))

    def draw(self, random: Random) -> Node:
        """One template. Every form of expression is about as likely to be its subject."""
        depth = random.choice((0, 0, 1, 1, 2))
        if random.random() < 0.2:
            return self.fill(random, random.choice(("body", "body", "document")), depth + 1, is_subject=True)
        subject = self.expand(
            random, *random.choices(self.subjects, cum_weights=self.cumulative_weights)[0], depth
        )
        view = random.choice(self.forms["view"])[0]
        before, after = view.split("$it")
        return Node("view", view, (before, subject, after))

    def fill(self, random: Random, sort: str, depth: int, is_subject: bool = False) -> Node:
        if sort == "any" and (depth <= 0 or random.random() < 0.7):
            sort = random.choice(("text", "number", "list", "dict", "awkward", "awkward"))
        if self.leaves[sort] and not is_subject and (depth <= 0 or random.random() < 0.5):
            return self.expand(random, sort, random.choice(self.leaves[sort]), 0)
        forms, weights = zip(*self.forms[sort], strict=True)
        # A sort without leaves has a first form that does not need the sort itself.
        form = random.choices(forms, weights)[0] if depth >= 0 else forms[0]
        return self.expand(random, sort, form, depth - 1)

    def expand(self, random: Random, sort: str, form: str, depth: int) -> Node:
        text = re.sub(
            r"(, )?<<(.*?)>>(?=\))", lambda found: arguments(random, found[1] or "", found[2]), form
        )
        pieces = self.hole.split(text.replace("⏎", "\n").replace("␣", " "))
        parts: list[str | Node] = [pieces[0]]
        for hole, is_fixed, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            is_awkward = not is_fixed and hole not in TEXTUAL and random.random() < AWKWARD_SHARE
            parts += [self.fill(random, "awkward" if is_awkward else hole, depth), after]
        return Node(sort, form, tuple(parts))

    def simpler(self, node: Node) -> Iterator[Node]:
        """The node with one part, at any depth, made simpler."""
        for index, part in enumerate(node.parts):
            if isinstance(part, str):
                continue
            simplest = self.leaves[part.sort][:1]
            smaller = [Node(part.sort, leaf, (leaf,)) for leaf in simplest if leaf != part.form]
            smaller += [child for child in part.children() if child.sort == part.sort]
            for new in (*smaller, *self.simpler(part)):
                yield replace(node, parts=(*node.parts[:index], new, *node.parts[index + 1 :]))


def arguments(random: Random, comma: str, optional: str) -> str:
    """Chooses some arguments to give by place, and some of the rest to give by name."""
    placed, _, named = optional.partition(";")
    in_order, by_name = (
        [word.strip() for word in group.split(", ") if word.strip()] for group in (placed, named)
    )
    in_order = [optional] if optional.startswith("[") else in_order
    count = random.randint(0, len(in_order))
    rest = [word for word in in_order[count:] + by_name if re.match(r"\w+=", word)]
    share = 0.5 if len(rest) < 4 else 0.35
    given = [re.sub(r"^\w+=", "", word) for word in in_order[:count]]
    given += [word for word in rest if random.random() < share]
    return comma + ", ".join(given) if given else ""
