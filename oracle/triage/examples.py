"""An example as the report holds it: the input, both outcomes, and where they differ."""

from typing import AnyStr

from attrs import evolve

from oracle.core.differences import ABSENT, Difference, as_explained
from oracle.core.outcomes import RAISED, Outcome, outcome_of
from oracle.core.paths import show
from oracle.core.results import Example, ShownDifference, ShownError, ShownOutcome, ShownVote
from oracle.support.align import shared_start
from oracle.triage.collect import Member
from oracle.triage.criterion import Criterion, Describe, Trial
from oracle.values.node import IMAGE, Frozen, Node
from oracle.values.render import lay_out, render
from oracle.values.tagged import to_tagged
from oracle.values.wire import load_frozen

_DIFFERENCES = 10
_OWN_PLACES = 50
_WHOLE_VALUE = 200_000  # bytes of a frozen value, above which only the part that differs is shown
_TEXT = 400_000
_BRIEF = 300


def full_example(
    member: Member, original: Member, describe: Describe, criterion: Criterion, *, explained: bool
) -> Example:
    """`member` as an example, where `original` is the case that it was shrunk from."""
    trial = member.trial
    frozen, storable = describe(trial.payload)
    own = member.symptom.differences
    places = [each.path for each in own[:_OWN_PLACES]]
    # Items that were added and items that were lost share a place, and come in turns.
    rest = [each for each in trial.verdict.differences if not own or each is not own[0]]
    rest.sort(key=lambda each: each.path not in places)
    differences = as_explained([*own[:1], *rest])
    shrunk = trial.payload != original.trial.payload
    example = Example(
        case=original.trial.case,
        input=render(frozen),
        shrunk=shrunk,
        subject=_outcome(trial.subject, differences, "subject"),
        reference=_outcome(trial.reference, differences, "reference"),
        differences=tuple(_difference(difference, frozen) for difference in differences[:_DIFFERENCES]),
        table=own[0].table.shown if own and own[0].table else None,
        original=render(describe(original.trial.payload)[0], 2_000) if shrunk else None,
    )
    if storable:
        example = evolve(example, stored=to_tagged(frozen))
    if differences and explained and not example.table:
        from oracle.triage.explain import explanation

        first = differences[0]
        # Where a rule has matched items, or rewritten texts, the whole values differ in more than what counts.
        whole = not any(kind == "index" and type(key) is not int for each in differences for kind, key in each.path)
        values = (trial.subject.value, trial.reference.value) if whole and not trial.verdict.excused_by else None
        example = evolve(example, explanation=tuple(explanation(values, first)))
        if all(type(side) is Node and side.kind == IMAGE for side in (first.subject, first.reference)):
            from oracle.triage.images import pictures

            example = evolve(example, images=pictures(first.subject, first.reference))
    return criterion.example(_with_votes(example, trial), trial, own)


def brief_example(member: Member, describe: Describe, criterion: Criterion) -> Example:
    """An example with only the start of its input and a line for each outcome."""
    trial = member.trial
    ours, theirs = (
        ShownOutcome(kind=side.kind.value, summary=side.summary) for side in (trial.subject, trial.reference)
    )
    input = render(describe(trial.payload)[0], _BRIEF)
    example = Example(case=trial.case, input=input, shrunk=False, subject=ours, reference=theirs)
    return criterion.example(_with_votes(example, trial), trial, member.symptom.differences)


def _with_votes(example: Example, trial: Trial) -> Example:
    ballot = trial.reference.remarks.get("ballot")
    if not ballot or ballot.has_majority:
        return example
    outcomes = zip(ballot.names, map(outcome_of, ballot.answers), strict=True)
    votes = tuple(ShownVote(name, outcome.kind.value, outcome.summary) for name, outcome in outcomes)
    return evolve(example, votes=votes, reference=evolve(example.reference, side=ballot.names[ballot.against]))


def _difference(difference: Difference, input: Frozen) -> ShownDifference:
    ours, theirs = difference.subject, difference.reference
    if difference.path == (("start", "argument"),):
        # A side reports its argument only where it changed it.
        ours, theirs = (input if side is ABSENT else side for side in (ours, theirs))
    sides = _from_first_change(ours, theirs, _BRIEF // 4, _BRIEF)
    subject, reference = (None if side is ABSENT else render(side, _BRIEF) for side in sides)
    return ShownDifference(show(difference.path), difference.change, subject, reference)


def _from_first_change(a: Frozen, b: Frozen, lead: int, longest: int) -> tuple[Frozen, Frozen]:
    """Two long texts from a little before where they part."""
    if type(a) is str and type(b) is str:
        return _windows(a, b, "...", lead, longest)
    if type(a) is bytes and type(b) is bytes:
        return _windows(a, b, b"...", lead, longest)
    return a, b


def _windows(a: AnyStr, b: AnyStr, dots: AnyStr, lead: int, longest: int) -> tuple[AnyStr, AnyStr]:
    start = max(shared_start(a, b) - lead, 0) if max(len(a), len(b)) > longest else 0
    dots = dots if start else dots[:0]
    return dots + a[start : start + longest], dots + b[start : start + longest]


def _outcome(outcome: Outcome, differences: list[Difference], role: str) -> ShownOutcome:
    shown = ShownOutcome(
        kind=outcome.kind.value,
        summary=outcome.summary,
        argument=None if outcome.argument is None else render(load_frozen(outcome.argument), 2_000),
        error=ShownError(outcome.error, outcome.message, outcome.traceback) if outcome.kind in RAISED else None,
        stdout=outcome.stdout,
        stderr=outcome.stderr,
    )
    if outcome.blob is None:
        return shown
    if len(outcome.blob) <= _WHOLE_VALUE:
        return evolve(shown, text=lay_out(outcome.value, _TEXT), value=to_tagged(outcome.value))
    if not differences:
        return evolve(shown, text=lay_out(outcome.value, 20_000))
    first = differences[0]
    part = _from_first_change(first.subject, first.reference, 2_000, 20_000)[role == "reference"]
    shown = evolve(shown, text=f"{show(first.path)}: " + ("(absent)" if part is ABSENT else lay_out(part, 20_000)))
    return evolve(shown, value=to_tagged(part)) if len(first.path) == 1 and type(part) in (str, bytes) else shown
