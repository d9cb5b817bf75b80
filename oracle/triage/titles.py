"""A finding's title, severity and hints, in plain words."""

import math
import time
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, AnyStr

from oracle.core import differences
from oracle.core.differences import Difference, InTable
from oracle.core.findings import Severity
from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.core.paths import ItemKey, Path, show, without_indexes
from oracle.support.align import shared_ends, shared_start
from oracle.triage.criterion import Breach, Criterion, Other, Trial
from oracle.triage.input_shapes import as_str
from oracle.triage.symptoms import Symptom, without_places
from oracle.values.node import OPAQUE, Node, type_name
from oracle.values.render import render

SEVERITIES = ("crash", "wrong-value", "accept-reject", "other")
_LONGEST, _LONGEST_BREACH = 110, 160
_VERBS = {differences.EXTRA: "adds", differences.MISSING: "leaves out"}
_LETTERS, _PART, _WHOLE, _RENDERED = 8, 20, 36, 2_000
_DAY = 24 * 3600
_OTHER_PARTS = {
    "after": "leaves an object in another state",
    "warnings": "gives other warnings",
    "printed": "prints something else",
    "error": "raises the same class of error, but differs",
    "files": "differs in what it writes",
    "steps": "leaves a step's arguments or error in another state",
    "response": "responds differently",
    "order": "differs in whether it has an ORDER BY",
}


def severity(trial: Trial, symptom: Symptom) -> Severity:
    kinds = {trial.subject.kind, trial.reference.kind}
    if kinds & DEAD or trial.subject.kind is Kind.FAILED:
        return "crash"
    if symptom.differences:
        return "other" if symptom.differences[0].change == differences.UNCOMPARABLE else "wrong-value"
    return "accept-reject" if kinds == {Kind.RETURNED, Kind.REJECTED} else "other"


def title(trial: Trial, symptom: Symptom, criterion: Criterion) -> str:
    """What is wrong in a trial, in words that read on from the subject's name."""
    first, other = next(iter(symptom.differences), None), criterion.other(trial)
    if isinstance(first, Breach):
        return _cut(first.title, _LONGEST_BREACH)
    if first:
        return criterion.title_of(trial, first, _cut(_of_difference(first, trial.verdict.differences, other), _LONGEST))
    return criterion.title(trial, _cut(_of_outcomes(trial.subject, trial.reference, other), _LONGEST))


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def is_clock(difference: Difference) -> bool:
    """Whether two close floats are the time now, in seconds or a part of one. Two readings look like rounding."""
    return difference.change == differences.LAST_DIGITS and any(
        abs(difference.subject / per_second - time.time()) < _DAY for per_second in (1, 1e3, 1e6, 1e9)
    )


def _of_outcomes(ours: Outcome, theirs: Outcome, other: Other) -> str:
    if ours.kind in DEAD:
        also = f", as {other.name} does" if theirs.kind is ours.kind and other.independent else ""
        return f"times out{also}" if ours.kind is Kind.TIMED_OUT else f"crashes{also}: {ours.summary}"
    does = {Kind.RETURNED: "returns", Kind.REJECTED: "rejects", Kind.FAILED: "fails"}.get(ours.kind, "skips")
    if theirs.kind in DEAD:
        return f"{does} where {other.name} " + (
            "times out" if theirs.kind is Kind.TIMED_OUT else f"crashes: {theirs.summary}"
        )
    if ours.kind is theirs.kind:
        if ours.error == theirs.error:
            return f"raises {ours.error} with another message: {without_places(ours.message)}"
        verb = "fails" if ours.kind is Kind.FAILED else "rejects"
        return f"{verb} with {ours.error} where {other.name} {verb} with {theirs.error}"
    if ours.kind is Kind.FAILED:
        return f"fails with {_error(ours, named=True)}"
    if theirs.kind is Kind.FAILED:
        return f"{does} where {other.name} fails with {_error(theirs, named=True)}"
    if ours.kind is Kind.RETURNED:
        return f"accepts what {other.name} rejects: {_error(theirs, named=False)}"
    return f"rejects what {other.name} accepts: {_error(ours, named=False)}"


def _error(outcome: Outcome, *, named: bool) -> str:
    message = without_places(outcome.message)
    return f"{outcome.error}: {message}" if named and message else message or outcome.error


def _of_difference(difference: Difference, others: Sequence[Difference], other: Other) -> str:
    path, ours, theirs = difference.path, difference.subject, difference.reference
    if difference.change == differences.UNCOMPARABLE:
        return f"gives a {opaque_side(difference).type} that cannot be compared{_at(path)}"
    if difference.table and difference.change != differences.LAST_DIGITS and path[0][1] == "root":
        return _of_table(difference, difference.table, other) + _at(difference.table.path)
    if difference.change == differences.DUPLICATE_KEY:
        who = "has" if len(ours) > 1 else f"cannot be matched: {other.name} has"
        return f"{who} several items with one key at {show(path)}"
    if difference.change == differences.NO_KEY:
        who = "has" if ours is not differences.ABSENT else f"cannot be matched: {other.name} has"
        return f"{who} an item that lacks a field of its key at {show(path[:-1])}"
    if difference.likeliest:
        return _of_difference(
            differences.as_explained(difference.likeliest)[0], difference.likeliest, other
        ) + _besides(difference, others)
    if path[0][1] == "argument":
        if len(path) > 1 or difference.change not in (differences.EXTRA, differences.MISSING):
            return f"changes its argument differently from {other.name}"
        changes = difference.change == differences.EXTRA
        return "changes its argument" if changes else f"leaves its argument alone where {other.name} changes it"
    if path[0][1] != "root":
        return f"{_OTHER_PARTS[path[0][1]]} at {show(without_indexes(path))}"
    match difference.change:
        case differences.LAST_DIGITS if is_clock(difference):
            return f"returns another time{_at(path)}"
        case differences.LAST_DIGITS:
            return "differs in the last digits of floats"
        case differences.TYPE:
            return f"returns {_type(ours)} where {other.name} {other.returns} {_type(theirs)}{_at(path)}"
        case differences.ORDER:
            return f"returns the same items in another order{_at(path)}"
        case differences.EXTRA | differences.MISSING if _replaces_items(difference, others):
            return f"returns other items than {other.name}{_at(path[:-1])}"
        case differences.EXTRA | differences.MISSING:
            return _added_or_lost(difference) + _and_the_opposite(difference, others)
    if type(ours) is bool or max(len(render(ours, 20)), len(render(theirs, 20))) <= 16:
        return f"returns {render(ours)} where {other.name} {other.returns} {render(theirs)}{_at(path)}"
    if type(ours) is float and not (math.isfinite(ours) and math.isfinite(theirs)):
        said = ["a finite float" if math.isfinite(side) else repr(side) for side in (ours, theirs)]
        return f"returns {said[0]} where {other.name} {other.returns} {said[1]}{_at(path)}"
    if type(ours) in (str, bytes):
        return _of_texts(ours, theirs, other) + _at(path)
    shown = _where_they_part(render(ours, _RENDERED), render(theirs, _RENDERED))
    if shown[0] == shown[1]:
        return f"returns another {_type(ours)}{_at(path)}"
    return f"returns {shown[0]} where {other.name} {other.returns} {shown[1]}{_at(path)}"


def _added_or_lost(difference: Difference) -> str:
    path = difference.path
    within = f" at {show(without_indexes(path[:-1]))}" if len(path) > 2 else ""
    return f"{_VERBS[difference.change]} " + (
        f"an item{within}" if path[-1][0] == "index" else show(without_indexes(path))
    )


def _and_the_opposite(difference: Difference, others: Sequence[Difference]) -> str:
    """Where what holds an added item has lost another, or the reverse, half of that would mislead."""
    opposite = (
        each for each in others if each.change in _VERBS.keys() - {difference.change} and each.likeliest is None
    )
    around = (each for each in opposite if each.path[:-1] == difference.path[: len(each.path) - 1])
    return next((f", and {_added_or_lost(each)}" for each in around), "")


def _of_texts(ours: AnyStr, theirs: AnyStr, other: Other) -> str:
    """Says what was added, left out or put in the place of what."""
    start, end = shared_ends(ours, theirs)
    added, lost = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    noun = "text" if type(ours) is str else "bytes"
    if (start or end) and not (added and lost):
        where = " at its end" if not end else " at its start" if not start else ""
        where = where if noun == "text" else where.replace("its", "their")
        return f"returns {noun} {'with an extra' if added else 'without'} {_quoted(added or lost)}{where}"
    if not (start or end):
        return f"returns {_quoted(ours)} where {other.name} {other.returns} {_quoted(theirs)}"
    # A letter or a digit reads best within its word.
    start -= sum(1 for _ in takewhile(str.isalnum, as_str(ours[:start][-_LETTERS:])[::-1] if ours.isascii() else ""))
    end -= sum(1 for _ in takewhile(str.isalnum, as_str(ours[len(ours) - end :][:_LETTERS]) if ours.isascii() else ""))
    added, lost = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    return f"returns {noun} with {_quoted(added)} where {other.name} has {_quoted(lost)}"


def _quoted(text: str | bytes) -> str:
    return render(text[:_PART]) + "…" * (len(text) > _PART)


def _where_they_part(ours: str, theirs: str) -> tuple[str, str]:
    """Two values as they are written, cut down to where they differ if they are long."""
    if max(len(ours), len(theirs)) <= _WHOLE:
        return ours, theirs
    start = max(shared_start(ours, theirs) - _PART - 1, 0)
    a, b = ("…" * bool(start) + _cut(text[start:], _WHOLE - 2) for text in (ours, theirs))
    return a, b


def _of_table(difference: Difference, table: InTable, other: Other) -> str:
    if table.column is not None:
        kind, name = difference.path[-1]
        cells = kind != "attr" or any(step == "index" for step, _ in difference.path[len(table.path) :])
        return f"returns {'other values' if cells else f'another {name}'} in the column {table.column!r}"
    if difference.change == differences.DUPLICATE_KEY:
        who = "has" if len(difference.subject) > 1 else f"cannot be matched: {other.name} has"
        return f"{who} several rows with one key"
    verb = _VERBS.get(difference.change)
    return f"{verb} rows" if verb and difference.likeliest is None else f"returns other rows than {other.name}"


def _besides(paired: Difference, others: Sequence[Difference]) -> str:
    """What else became of a list in which an item has changed."""
    lone = {each.change for each in others if each.path == paired.path and each.likeliest is None}
    verbs = [verb for change, verb in _VERBS.items() if change in lone]
    return f", and {' and '.join(verbs)} items" if verbs else ""


def _replaces_items(difference: Difference, others: Sequence[Difference]) -> bool:
    """Where order does not count, an item that changed shows as one that is extra and one that is missing."""
    keyed = type(difference.path[-1][1]) is ItemKey
    place = without_indexes if keyed else tuple
    changes = {each.change for each in others if place(each.path) == place(difference.path)}
    return difference.path[-1][0] == "index" and {differences.EXTRA, differences.MISSING} <= changes


def _at(path: Path) -> str:
    return f" at {show(without_indexes(path))}" if any(kind in ("key", "attr") for kind, _ in path) else ""


def _type(value: Any) -> str:
    return "None" if value is None else type_name(value)


def opaque_side(difference: Difference) -> Node:
    return next(
        side for side in (difference.subject, difference.reference) if type(side) is Node and side.kind == OPAQUE
    )
