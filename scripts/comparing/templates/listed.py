"""Recognises the differences that docs/templates.md lists. Each name is that of a row there."""

import re

from .grammar import Node
from .programs import Outcome

# rplay stops with an error where Ansible goes on: by rplay's message.
REFUSALS = {
    "Integers": r"128-bit|bound is too large",
    "Wrong types": r"expected (bytes|an? [\w ,]+), not |cannot order date|is not an IP address",
    "Methods": r"the function '\w+' cannot be a value",
    "Keys and options": r"cannot be a key|(omit|without 'else') cannot be a value",
    "Encodings": r"the text is not UTF-(16|32)|cannot be recoded",
    "`autoescape true`": r"does not support autoescape",
}

# Ansible fails where rplay gives the answer: by a part of the form, and Ansible's message.
LENIENCIES = [
    ("groupby", r"has no (attribute|element)"),
    ("", r"there is no (next|previous) item"),
    ("is change", r"list index out of range"),
    ("from_yaml", r"constructor for the tag '!unsafe'"),
    ("", r"look-behind requires fixed-width"),
    ("", r"year 0 is out of range|is not taggable|inline if-expression .* evaluated to false"),
    ("_nth_usable", r"failed to detect a valid IP address"),
    ("ansible.utils", r"Unrecognized type"),
]

HOLDS_UNDEFINED = re.compile(r"_missing|\[missing\]|: missing\}")
FAULT_TYPES = (["UndefinedMarker"], ["CapturedExceptionMarker"])


def listed_as(case: Node, theirs: Outcome, ours: Outcome) -> str | None:
    form = (case.children()[0] if case.sort == "view" else case).form
    holds_undefined = HOLDS_UNDEFINED.search(case.source())
    if holds_undefined and "'missing' is undefined" in theirs.error + ours.error:
        return "Undefined entries"
    # JIS X 0212 starts with the byte 0x8F.
    if "euc-jp" in case.source() and re.search(r"\\udc8f|^'j[6-9+/]", str(theirs)):
        return "Encodings"
    if ours.value is None:
        return next((row for row, message in REFUSALS.items() if re.search(message, ours.error)), None)
    if theirs.value is None:
        is_known = any(part in form and re.search(message, theirs.error) for part, message in LENIENCIES)
        return "Ansible's own faults" if is_known else None
    if holds_undefined and theirs.value in FAULT_TYPES and ours.value in FAULT_TYPES:
        return "Undefined entries"
    if form.startswith("$list.count(") and theirs.value == [0]:
        return "Ansible's own faults"
    if theirs.value == ["NotImplementedType"]:
        return "Wrong types"
    if ours.value == ["method"]:
        return "Methods"
    if re.search(r"union|intersect|difference", form) and is_same_set(theirs.value, ours.value):
        return "Sets"
    return None


def is_same_set(theirs: list[object], ours: list[object]) -> bool:
    match theirs, ours:
        case [list(left)], [list(right)]:
            return len(left) == len(right) and all(item in right for item in left)
    return False
