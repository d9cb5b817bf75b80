"""Decides whether two outcomes of one case agree."""

from collections.abc import Iterator
from enum import StrEnum
from functools import reduce

from attrs import frozen

from oracle.core.differences import ABSENT, Difference
from oracle.core.equality import Comparing, Pair, compare_parts, differ
from oracle.core.outcomes import DEAD, Kind, Outcome, in_version_1
from oracle.core.rules import Rules
from oracle.core.ties import ORDER, allowing_for_ties
from oracle.values.messages import without_addresses
from oracle.values.node import OBJECT, Frozen, Node
from oracle.values.wire import load_frozen

NORMALIZE = "normalize"

_TURNED_AWAY = frozenset(f"HTTP {status}" for status in (401, 403, 404, 407, 429))
"""Answers that a service gives to wrong credentials or a wrong address, whatever the rest of its code does."""
_NEVER_RAN = frozenset(
    {"ModuleNotFoundError", "NameError", "ConnectionRefusedError", "NoClassDefFoundError", "ReferenceError"}
)
"""Where both sides fail so, something is missing around them, and neither has shown what it does with the case."""

_INSIDE = "exception"
"""The part of a response that an app inside the worker reports, and a server cannot."""

_NOTHING = Comparing((), frozenset())


class Standing(StrEnum):
    """Where a case is counted."""

    AGREED = "agreed"
    BOTH_RAISED = "both_raised"
    DISAGREED = "disagreed"
    UNSUPPORTED = "unsupported"


@frozen
class Verdict:
    standing: Standing
    differences: tuple[Difference, ...] = ()
    """Where the values differ. Empty for a disagreement in the kind of outcome or in the error."""
    excused_by: frozenset[str] = frozenset()
    rounding: tuple[tuple[str, float], ...] = ()
    rest: int = 0
    """A checksum of the differences that were too many to keep."""
    unmatched: Rules | None = None
    """Where only the subject returned a value: the rules that say which parts of it count."""
    cause: str = ""
    """Where the criterion knows it: why the case differs or is not compared. Cases with one cause are one finding."""

    @property
    def disagreed(self) -> bool:
        return self.standing is Standing.DISAGREED


def judge(subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
    kinds = {subject.kind, reference.kind}
    if kinds & DEAD:
        # A dead side has shown nothing, so not even two of them agree.
        return Verdict(Standing.DISAGREED)
    if Kind.UNSUPPORTED in kinds or (kinds == {Kind.FAILED} and subject.error == reference.error in _NEVER_RAN):
        return Verdict(Standing.UNSUPPORTED)
    if len(kinds) > 1 or (subject.kind is not Kind.RETURNED and not _errors_agree(subject, reference, rules)):
        return Verdict(Standing.DISAGREED, unmatched=rules if subject.kind is Kind.RETURNED else None)
    if subject.partial or reference.partial:
        subject, reference = in_version_1(subject), in_version_1(reference)
    pairs = [*_values(subject, reference, rules), *_arguments(subject, reference, rules)]
    if subject.observed or reference.observed:
        pairs += _observed(subject, reference, rules)
    parts = compare_parts(pairs, rules) if pairs else []
    if subject.observed and reference.observed:
        values = parts.pop(0) if pairs and pairs[0].start == "root" else _NOTHING
        parts.insert(0, allowing_for_ties(values, subject, reference, rules))
    whole = reduce(_joined, parts) if parts else _NOTHING
    excused_by = whole.excused_by
    if subject.raw and reference.raw and subject.raw != reference.raw:
        excused_by |= {NORMALIZE}
    if whole.differences:
        return Verdict(Standing.DISAGREED, whole.differences, excused_by, whole.rounding, whole.rest)
    return Verdict(Standing.AGREED if subject.kind is Kind.RETURNED else Standing.BOTH_RAISED, (), excused_by)


def _joined(a: Comparing, b: Comparing) -> Comparing:
    differences, rounding = a.differences + b.differences, a.rounding + b.rounding
    return Comparing(differences, a.excused_by | b.excused_by, rounding, a.rest + b.rest)


def _errors_agree(subject: Outcome, reference: Outcome, rules: Rules) -> bool:
    same_class = subject.error == reference.error
    if rules.errors == "message":
        # A service's message is its body, which is compared as a value, under the rules.
        in_body = subject.answers_in == reference.answers_in == "body"
        ours, theirs = without_addresses(subject.message), without_addresses(reference.message)
        return same_class and (in_body or ours == theirs or not differ(ours, theirs, rules, start="message"))
    if same_class or subject.kind is Kind.FAILED or _both_answered(subject, reference):
        return same_class
    if rules.errors != "auto" or rules.one_implementation:
        return rules.errors == "kind"
    if set(subject.projects) & set(reference.projects) and not set(subject.bases) & set(reference.bases):
        return False  # a caller's `except` for the one would miss the other
    return subject.library or reference.library


def gave_values(subject: Outcome, reference: Outcome) -> bool:
    """Whether there were two outputs to compare."""
    if subject.kind is not reference.kind or reference.error in _TURNED_AWAY:
        return False
    return subject.kind is Kind.RETURNED or (subject.kind is Kind.REJECTED and _both_answered(subject, reference))


def _both_answered(subject: Outcome, reference: Outcome) -> bool:
    """Whether two errors came with outputs of one sort. An exit status says nothing about an HTTP status."""
    return subject.answers_in is not None and subject.answers_in == reference.answers_in


def _needs_a_look(ours: bytes | None, theirs: bytes | None, subject: Outcome, rules: Rules) -> bool:
    """Equal bytes are equal values. They may still hold a duplicate key, or an id that another part repeats."""
    return ours != theirs or (ours is not None and (not subject.faithful or bool(rules.key or rules.mask)))


def _values(subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Pair]:
    outputs = subject.kind is Kind.RETURNED or _both_answered(subject, reference)
    if outputs and _needs_a_look(subject.blob, reference.blob, subject, rules):
        yield Pair(subject.value, reference.value, "root", subject.main_part or reference.main_part)


def _arguments(subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Pair]:
    if _needs_a_look(subject.argument, reference.argument, subject, rules):
        after = [ABSENT if side.argument is None else load_frozen(side.argument) for side in (subject, reference)]
        yield Pair(after[0], after[1], "argument")


def _observed(subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Pair]:
    """The parts that the sides report beside their values or errors."""
    ours, theirs = dict(subject.observed), dict(reference.observed)
    for name in sorted({*ours, *theirs} - {ORDER}):
        if not _needs_a_look(ours.get(name), theirs.get(name), subject, rules):
            continue
        if name in ("response", "steps") and not (name in ours and name in theirs):
            continue  # a function has no headers to hold against a service's, nor a worker a class's errors
        if name == "error" and not _error_state_counts(subject, reference, rules):
            continue
        nothing: Frozen = Node(OBJECT, "error") if name == "error" else {}
        a, b = (load_frozen(side[name]) if name in side else nothing for side in (ours, theirs))
        if name == "response" and isinstance(a, dict) and isinstance(b, dict) and (_INSIDE in a) != (_INSIDE in b):
            a, b = ({key: part for key, part in side.items() if key != _INSIDE} for side in (a, b))
        if name != "response" or _responses_count(subject, a, b, rules):
            yield Pair(a, b, name)


def _responses_count(subject: Outcome, ours: object, theirs: object, rules: Rules) -> bool:
    """Two kinds of service share no part of a response. Of a bare rejection, `--errors` may ask for less."""
    if subject.kind is Kind.REJECTED and not subject.answers_in and rules.errors in ("kind", "type"):
        return False
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours and theirs:
        return not ours.keys().isdisjoint(theirs)
    return True


def _error_state_counts(subject: Outcome, reference: Outcome, rules: Rules) -> bool:
    """Attributes mean the same only within one class. `--errors kind` and `type` ask for less of a rejection."""
    if subject.kind is Kind.REJECTED and rules.errors in ("kind", "type"):
        return False
    one_project = rules.one_implementation or subject.projects[:1] == reference.projects[:1]
    return subject.error == reference.error and (one_project or rules.errors == "message")
