"""An example as the report holds it: the input, both outcomes, and where they differ."""

from importlib.util import find_spec

from attrs import evolve

from oracle.core.differences import Difference, as_explained
from oracle.core.findings import Example, ShownError, ShownOutcome, ShownVote
from oracle.core.outcomes import RAISED, Outcome, outcome_of
from oracle.triage.collect import Member
from oracle.triage.criterion import Criterion, Describe, Trial
from oracle.triage.positions import Positions
from oracle.values.node import IMAGE, Frozen, Node
from oracle.values.render import lay_out, render_input
from oracle.values.tagged import to_tagged
from oracle.values.wire import load_frozen

_DIFFERENCES = 10
_OWN_PLACES = 50
_BRIEF_DIFFERENCES = 3
# The report holds a value whole or not at all, since a part of one would show its changes in the wrong places.
_WHOLE_VALUE, _WHOLE_TEXT = 200_000, 1_000_000  # bytes of the frozen value
_LAID_OUT = 400_000
_BRIEF = 300


def full_example(
    member: Member, original: Member, describe: Describe, criterion: Criterion, *, explained: bool
) -> Example:
    """`member` as an example, where `original` is the case that it was shrunk from."""
    trial = member.trial
    frozen, storable = describe(trial.payload)
    own, differences, positions = member.symptom.differences, _own_first(member), Positions(trial, frozen)
    shrunk = trial.payload != original.trial.payload
    example = Example(
        case=original.trial.case,
        input=render_input(frozen),
        shrunk=shrunk,
        subject=_outcome(trial.subject, positions.values[0]),
        reference=_outcome(trial.reference, positions.values[1]),
        differences=tuple(map(positions.shown, differences[:_DIFFERENCES])),
        more_differences=len(differences[_DIFFERENCES:]),
        table=own[0].table.shown if own and own[0].table else None,
        original=render_input(describe(original.trial.payload)[0], 2_000) if shrunk else None,
    )
    if storable:
        example = evolve(example, stored=to_tagged(frozen))
    if differences and explained and not example.table:
        from oracle.triage.explain import explanation

        first = differences[0]
        # Where a rule has matched items, or rewritten texts, the whole values differ in more than what counts.
        whole = not any(kind == "index" and type(key) is not int for each in differences for kind, key in each.path)
        values = positions.values if whole and not trial.verdict.excused_by else None
        example = evolve(example, explanation=tuple(explanation(values, first)))
        if has_pictures(first):
            from oracle.triage.images import shown_images

            pixels, pictures = shown_images(first.subject, first.reference)
            example = evolve(example, images=pictures, pixels=pixels)
    return criterion.example(_with_votes(example, trial), trial, own)


def brief_example(member: Member, describe: Describe, criterion: Criterion) -> Example:
    """An example with only the start of its input, a line for each outcome, and the first differences."""
    trial = member.trial
    ours, theirs = (
        ShownOutcome(kind=side.kind.value, summary=side.summary) for side in (trial.subject, trial.reference)
    )
    frozen, differences = describe(trial.payload)[0], _own_first(member)
    example = Example(
        case=trial.case,
        input=render_input(frozen, _BRIEF),
        shrunk=False,
        subject=ours,
        reference=theirs,
        differences=tuple(map(Positions(trial, frozen).shown, differences[:_BRIEF_DIFFERENCES])),
        more_differences=len(differences[_BRIEF_DIFFERENCES:]),
    )
    return criterion.example(_with_votes(example, trial), trial, member.symptom.differences)


def has_pictures(difference: Difference) -> bool:
    """Whether it is one of two images, which can be drawn. The sides may have a Pillow that this process lacks."""
    images = all(type(side) is Node and side.kind == IMAGE for side in (difference.subject, difference.reference))
    return images and find_spec("PIL") is not None


def _own_first(member: Member) -> list[Difference]:
    """All of a trial's differences, beginning with those that its finding is about."""
    own = member.symptom.differences
    places = [each.path for each in own[:_OWN_PLACES]]
    # Items that were added and items that were lost share a place, and come in turns.
    rest = [each for each in member.trial.verdict.differences if not own or each is not own[0]]
    rest.sort(key=lambda each: each.path not in places)
    return as_explained([*own[:1], *rest])


def _with_votes(example: Example, trial: Trial) -> Example:
    ballot = trial.reference.remarks.get("ballot")
    if not ballot or ballot.has_majority:
        return example
    outcomes = zip(ballot.names, map(outcome_of, ballot.answers), strict=True)
    votes = tuple(ShownVote(name, outcome.kind.value, outcome.summary) for name, outcome in outcomes)
    return evolve(example, votes=votes, reference=evolve(example.reference, side=ballot.names[ballot.against]))


def _outcome(outcome: Outcome, value: Frozen) -> ShownOutcome:
    shown = ShownOutcome(
        kind=outcome.kind.value,
        summary=outcome.summary,
        argument=None if outcome.argument is None else render_input(load_frozen(outcome.argument), 2_000),
        error=ShownError(outcome.error, outcome.message, outcome.traceback) if outcome.kind in RAISED else None,
        stdout=outcome.stdout,
        stderr=outcome.stderr,
    )
    size = len(outcome.blob or b"")
    if not size or size > (_WHOLE_TEXT if type(value) in (str, bytes) else _WHOLE_VALUE):
        return shown
    text = lay_out(value, _LAID_OUT) if size <= _WHOLE_VALUE else None
    return evolve(shown, text=text if text and len(text) <= _LAID_OUT else None, value=to_tagged(value))
