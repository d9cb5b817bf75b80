"""Decides whether two outcomes of one case agree."""

from enum import StrEnum

from attrs import frozen

from oracle.core.differences import ABSENT, Difference
from oracle.core.equality import Comparing, compare_values
from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.core.rules import Rules
from oracle.core.values.messages import without_addresses
from oracle.core.values.wire import load_frozen

NORMALIZE = "normalize"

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

    @property
    def disagreed(self) -> bool:
        return self.standing is Standing.DISAGREED


def judge(subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
    kinds = {subject.kind, reference.kind}
    if kinds & DEAD:
        # A dead side has shown nothing, so not even two of them agree.
        return Verdict(Standing.DISAGREED)
    if Kind.UNSUPPORTED in kinds:
        return Verdict(Standing.UNSUPPORTED)
    if len(kinds) > 1 or (subject.kind is not Kind.RETURNED and not _errors_agree(subject, reference, rules)):
        return Verdict(Standing.DISAGREED, unmatched=rules if subject.kind is Kind.RETURNED else None)
    values, arguments = _values(subject, reference, rules), _arguments(subject, reference, rules)
    excused_by = values.excused_by | arguments.excused_by
    if subject.raw and reference.raw and subject.raw != reference.raw:
        excused_by |= {NORMALIZE}
    if differences := values.differences + arguments.differences:
        rounding, rest = values.rounding + arguments.rounding, values.rest + arguments.rest
        return Verdict(Standing.DISAGREED, differences, excused_by, rounding, rest)
    return Verdict(Standing.AGREED if subject.kind is Kind.RETURNED else Standing.BOTH_RAISED, (), excused_by)


def _errors_agree(subject: Outcome, reference: Outcome, rules: Rules) -> bool:
    same_class = subject.error == reference.error
    if rules.errors == "message":
        return same_class and without_addresses(subject.message) == without_addresses(reference.message)
    if subject.kind is Kind.FAILED or _both_answered(subject, reference) or rules.errors == "type":
        return same_class
    return rules.errors == "kind" or same_class or subject.library or reference.library


def gave_values(subject: Outcome, reference: Outcome) -> bool:
    """Whether there were two outputs to compare."""
    return subject.kind is reference.kind is Kind.RETURNED or _both_answered(subject, reference)


def _both_answered(subject: Outcome, reference: Outcome) -> bool:
    """Whether two refusals came with outputs of one sort. An exit status says nothing about an HTTP status."""
    return subject.answers_in is not None and subject.answers_in == reference.answers_in


def _values(subject: Outcome, reference: Outcome, rules: Rules) -> Comparing:
    if subject.kind is not Kind.RETURNED and not _both_answered(subject, reference):
        return _NOTHING
    if subject.blob == reference.blob and subject.faithful:
        return _NOTHING
    return compare_values(subject.value, reference.value, rules)


def _arguments(subject: Outcome, reference: Outcome, rules: Rules) -> Comparing:
    if subject.argument == reference.argument and (subject.argument is None or subject.faithful):
        return _NOTHING
    after = [ABSENT if side.argument is None else load_frozen(side.argument) for side in (subject, reference)]
    return compare_values(after[0], after[1], rules, start="argument")
