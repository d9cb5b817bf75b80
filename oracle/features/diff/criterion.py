"""Judges two outcomes of a call, and words a finding about it."""

import re
from collections.abc import Callable, Sequence

from attrs import evolve

from oracle.core.differences import ABSENT, EXTRA, MISSING, Difference
from oracle.core.findings import Example
from oracle.core.hollow import Floors, Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, Verdict
from oracle.features.diff.call import parsed
from oracle.features.diff.script import part, place_of, script
from oracle.plan.comparison import Comparison
from oracle.triage.criterion import Criterion, Other, Trial
from oracle.triage.spectrum import look_at
from oracle.values.node import Node
from oracle.values.payload import unpack_builtin
from oracle.values.render import render
from oracle.worker.diff.side import CRASHED, TOO_SLOW
from oracle.worker.diff.trace import ANSWER, Trace
from oracle.worker.diff.varying import varies
from oracle.worker.diff.view import INSIDE, ITERATOR, NAME, RAISES, RETURN_VALUE, TRUTH

NEW_NAME = "it uses a name or a parameter that is new"
UNREAD = "its result cannot be read to its end"

_NO_TRACE = Trace("", None, None, None, [], [], {})
_SHORT = 40
_NEVER_JUST_NEW = (RAISES, RETURN_VALUE, TRUTH)
_ISLICE = re.compile(r"itertools\.islice\(|, \d+\)(?=\))")
_OTHER_PARTS = {"warnings": "warns of {}", "printed": "prints {}", "files": "writes {}"}


def trace_of(outcome: Outcome) -> Trace:
    return outcome.remarks.get("call", _NO_TRACE)


def function_of(subject: Outcome, reference: Outcome) -> str:
    """The public name of what was being called when the first of the sides stopped."""
    traces = [trace for trace in map(trace_of, (reference, subject)) if trace.function]
    first = min(traces, key=lambda trace: float("inf") if trace.unfinished is None else trace.unfinished, default=None)
    return first.function if first else ""


def why_not_compared(subject: Outcome, reference: Outcome) -> str | None:
    ours, theirs = trace_of(subject), trace_of(reference)
    if reference.kind is Kind.UNSUPPORTED:
        return reference.message
    if subject.kind is Kind.UNSUPPORTED and not (ours.stopped or subject.message in (TOO_SLOW, CRASHED)):
        return subject.message
    if reference.blob and len(reference.blob) < 200 and varies(reference.value):
        return "it differs from itself in the old version, as a clock or a random number does"
    if theirs.missing and ours.missing != theirs.missing:
        return NEW_NAME
    if theirs.unfinished is not None and ours.unfinished == theirs.unfinished:
        return "its objects cannot be made again by public calls alone"
    return None


def error_of(outcome: Outcome) -> str:
    """The class of the error that a call raised, or that the iterator which it returned did."""
    if outcome.blob and RAISES.encode() in outcome.blob and type(value := outcome.value) is Node:
        return str(value.attrs.get(RAISES, ""))
    return outcome.error


class CallCriterion(Criterion):
    """What the old version showed must stay. What it lacked, or never showed twice alike, is free."""

    compares_files = False  # the side reports them itself

    def __init__(self, old: str) -> None:
        self._old = old
        self.cause_of: Callable[[Outcome, Outcome, Verdict], str] = lambda new, old, _: function_of(new, old)
        self.places: Callable[[Trial], list[str]] = lambda _: []
        """Gives the changed lines to look at. A run that knows the changes sets this, and `cause_of`."""

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        verdict = self._judge_what_was_read(subject, reference, rules)
        agreed = not verdict.disagreed and verdict.standing is not Standing.UNSUPPORTED
        if agreed and ANSWER in (trace_of(subject).unread, trace_of(reference).unread):
            return Verdict(Standing.UNSUPPORTED, cause=UNREAD)
        return verdict

    def _judge_what_was_read(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if reason := why_not_compared(subject, reference):
            return Verdict(Standing.UNSUPPORTED, cause=reason)
        if subject.kind is Kind.UNSUPPORTED or trace_of(subject).unfinished != trace_of(reference).unfinished:
            verdict = Verdict(Standing.DISAGREED)
        else:
            verdict = super().judge(subject, reference, rules)
        if verdict.standing is Standing.UNSUPPORTED:
            return evolve(verdict, cause=f"both versions raise {reference.error}")
        if verdict.differences:
            kept = [each for each in verdict.differences if _counts(each, subject, reference)]
            if not kept:
                standing = Standing.AGREED if subject.kind is Kind.RETURNED else Standing.BOTH_RAISED
                return Verdict(standing, (), verdict.excused_by)
            verdict = evolve(verdict, differences=tuple(sorted(kept, key=_remoteness)))
        return evolve(verdict, cause=self.cause_of(subject, reference, verdict)) if verdict.disagreed else verdict

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return subject.kind is reference.kind is Kind.RETURNED

    def floors(self, asked: Floors) -> Floors:
        return evolve(asked, varied=False)  # the changed lines that ran tell more

    def other(self, trial: Trial) -> Other:
        return Other(self._old)

    def function(self, trial: Trial) -> str | None:
        return function_of(trial.subject, trial.reference) or None

    def title(self, trial: Trial, usual: str) -> str:
        sides, old = (trial.subject, trial.reference), self._old
        if missing := trace_of(trial.subject).missing:
            if trial.subject.error != "TypeError":
                return f"is gone, and {old} has it"
            return f"no longer takes {'these arguments' if missing == 'arguments' else f'the argument {missing}'}"
        if not trial.verdict.differences:
            ours, theirs = map(_does, sides)
            if ours == theirs:
                ours, theirs = (f"{_does(side)}: {side.message[:_SHORT]}" for side in sides)
            return f"{ours} where {old} {theirs}"
        path = trial.verdict.differences[0].path
        if form := _OTHER_PARTS.get(start := path[0][1]):
            ours, theirs = (_short(part(side, start)) for side in sides)
            return f"{form.format(ours)} where {old} {form.format(theirs)}"
        place = place_of(path, *sides)
        ours, theirs = _short(place.subject), _short(place.reference)
        if (what := _ISLICE.sub("", place.expression)) in ("result", "list(result)"):
            if _type(place.subject) != _type(place.reference) and ours == theirs:
                return f"returns a {_type(place.subject)} where {old} returns a {_type(place.reference)}"
            if ours == theirs:
                return f"returns another {_type(place.subject)} than {old}"
            return f"returns {ours} where {old} returns {theirs}"
        verb = "leaves" if start == "after" else "gives"
        return (
            f"{verb} another {what} than {old}"
            if ours == theirs
            else f"{verb} {what} = {ours} where {old} has {theirs}"
        )

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        places = self.places(trial)
        rules = [hint for hint in usual if "--ignore" not in hint]
        return [*look_at(places), *rules]

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        return evolve(usual, script=script_for(trial))

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        if usual.check == "same-sides" and usual.hint:
            return evolve(usual, hint=usual.hint.replace("@git=", "--old ").replace("@pip=", "--old pip="))
        if usual.check not in ("min-cases", "min-values", "unsupported"):
            return usual
        return evolve(usual, hint="name a command that calls the package's public functions, with --from")


def script_for(trial: Trial) -> str | None:
    call = parsed(str(unpack_builtin(trial.payload)))
    return script(call, trial.subject, trial.reference, trial.verdict.differences) if call else None


def with_calls(comparison: Comparison) -> Comparison:
    """The comparison, set up for sides of the kind `calls:`."""
    features = {**comparison.features, "calls": {}}
    return evolve(comparison, criterion=CallCriterion(comparison.reference_label), features=features)


def is_in_text(difference: Difference) -> bool:
    """Whether a difference lies in how an object prints, which shows under every function that has to do with it."""
    return difference.path[-1] in (("attr", "repr()"), ("attr", "str()"))


def _remoteness(difference: Difference) -> tuple[bool, bool, bool, int]:
    at_the_end = ("attr", RETURN_VALUE) in difference.path  # which the other version's iterator may never reach
    return is_in_text(difference), difference.path[0][1] != "root", at_the_end, len(difference.path)


def _counts(difference: Difference, subject: Outcome, reference: Outcome) -> bool:
    kind, name = difference.path[-1]
    if varies(difference.reference) or (difference.change == EXTRA and kind == "attr" and name not in _NEVER_JUST_NEW):
        return False
    if (kind, name) == ("attr", INSIDE):
        return False
    if difference.change == MISSING and name == NAME:
        return False  # a function of the package's own may wrap the one that had a name
    if difference.reference is None:  # as for the items of an object that could not be iterated over
        before = place_of(difference.path, subject, reference).reference
        return not (type(before) is Node and before.content is None and before.type != "awaitable")
    return True


def _does(outcome: Outcome) -> str:
    if stopped := trace_of(outcome).stopped:
        return f"tries to {stopped}"
    if outcome.kind is Kind.UNSUPPORTED:
        return "does not finish" if outcome.message == TOO_SLOW else "ends its process"
    return f"returns {_short(outcome.value)}" if outcome.kind is Kind.RETURNED else f"raises {outcome.error}"


def _short(value: object) -> str:
    if value is ABSENT:
        return "nothing"
    if varies(value):
        return "something else on each run"
    if type(value) is Node and value.type == ITERATOR:
        raises = f" and then raises {value.attrs[RAISES]}" if RAISES in value.attrs else ""
        return f"an iterator that yields {render(value.content, _SHORT) if value.content else 'nothing'}{raises}"
    if type(value) is Node and type(text := value.attrs.get("repr()")) is str:
        return text if len(text) <= _SHORT else f"{text[:_SHORT]}…"
    return render(value, _SHORT)  # type: ignore[arg-type]


def _type(value: object) -> str:
    return value.type if type(value) is Node else type(value).__name__
