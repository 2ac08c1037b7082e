"""Recognises the differences that docs/templates.md lists. Each name is that of a row there."""

import codecs
import re

import yaml  # type: ignore[import-untyped]

from .grammar import Node
from .programs import Outcome

# rplay stops with an error where Ansible goes on: by rplay's message.
REFUSALS = {
    "Numbers": r"128-bit|bound is too large|cannot work out timedelta \* (int|float)$",
    "Wrong types": r"expected (bytes|an? [\w ,']+), not |cannot order date|is not an IP address|query '\d\.\d'",
    "Methods": r"(the function '\w+'|a macro, module, loop or namespace) cannot be a value",
    "Keys and options": r"cannot be a key|(omit|without 'else'|'template' failed: a range) cannot be a value",
    "Macro arguments": r"duplicate argument `",
    "`list.count`": r"2\.19 miscounts",
    "Encodings": r"the text is not UTF-(16|32)|cannot be recoded",
    "`autoescape true`": r"does not support autoescape",
}

# Ansible fails where rplay gives the answer: by a part of the form, and Ansible's message.
LENIENCIES = [
    (r"recursive|self\.b|super", r"no (next|previous) item|has no (attribute|element)|is undefined"),
    ("from_yaml", r"constructor for the tag '!unsafe'"),
    (r"to_(nice_)?yaml", r"cannot represent an object', \(.*, \[\{"),
    ("", r"year 0 is out of range|dictionary (keys )?changed( size)? during iteration"),
]

SET_FILTER = re.compile(r"union|intersect|difference")
WALKS_FAULTY_TUPLE = re.compile(r"\(\(\(?(missing|needy|broken|deep\.missing)\)?,\)\) \| ")
HOLDS_UNDEFINED = re.compile(r"_missing|map\(attribute=|[\[,:(] ?\(?(missing|needy|deep\.missing)\)?[\],})]")


def listed_as(case: Node, theirs: Outcome, ours: Outcome) -> str | None:
    form = (case.children()[0] if case.sort == "view" else case).form
    if HOLDS_UNDEFINED.search(case.source()) and blame_differs(case, theirs, ours):
        return "Two faults"
    if ours.value is None:
        hides_value = case.form == "{{ $it is defined }}"
        if "not a real number" in ours.error and (hides_value or re.search(r"\dj\b|complex", str(theirs))):
            return "Numbers"
        if "bad escape" in ours.error and re.search(r"\\ud[89a-f]", case.source()):
            return "Syntax"
        if WALKS_FAULTY_TUPLE.search(case.source()) and re.search("is undefined|by zero", ours.error):
            return "Tuples"
        if "template_vars" in form and "is undefined" in ours.error and HOLDS_UNDEFINED.search(case.source()):
            return "Keys and options"
        if (name := re.search(r"the encoding '(.*)' is not", ours.error)) and not is_encoding(name[1]):
            return "Encodings"
        return next((row for row, message in REFUSALS.items() if re.search(message, ours.error)), None)
    if theirs.value is None:
        is_known = any(re.search(part, form) and re.search(text, theirs.error) for part, text in LENIENCIES)
        return "Ansible's own faults" if is_known else None
    if theirs.value == ["NotImplementedType"]:
        return "Wrong types"
    if ours.value == ["method"]:
        return "Methods"
    if SET_FILTER.search(form) and is_same_set(theirs.value, ours.value):
        return "Sets"
    if "yaml" in form and is_same_without_aliases(theirs.value, ours.value):
        return "YAML aliases"
    return None


def blame_differs(case: Node, theirs: Outcome, ours: Outcome) -> bool:
    """Whether what the view looks at fails in both programs, but is undefined in only one."""
    if case.form == "{{ $it | type_debug }}":
        return "is undefined" in theirs.error and ours.value == ["CapturedExceptionMarker"]
    undefined = {"{{ $it | default('-') }}": "'-'", "{{ $it is defined }}": "False"}.get(case.form)
    return (theirs.value is None and str(ours) == undefined) or (
        ours.value is None and str(theirs) == undefined
    )


def is_encoding(name: str) -> bool:
    try:
        codecs.lookup(name)
    except LookupError:
        return False
    return True


def is_same_set(theirs: list[object], ours: list[object]) -> bool:
    match theirs, ours:
        case [list(left)], [list(right)]:
            return len(left) == len(right) and all(item in right for item in left)
    return False


def is_same_without_aliases(theirs: list[object], ours: list[object]) -> bool:
    match theirs, ours:
        case [str(left)], [str(right)] if "&id001" in left:
            return repr(yaml.safe_load(left)) == repr(yaml.safe_load(right))
    return False
