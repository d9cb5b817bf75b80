"""Judges two runs of a scenario by the first step at which they part."""

from collections.abc import Sequence
from typing import TypeGuard

from attrs import evolve

from oracle.core.differences import TYPE, VALUE, Difference
from oracle.core.equality import compare_values
from oracle.core.findings import Example
from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Verdict
from oracle.triage.criterion import Criterion, Other, Trial
from oracle.values.node import Frozen, Node
from oracle.values.payload import Foreign, unpack_builtin
from oracle.values.render import render

_SHORT = 40
_RESULT = "result"


class Stepwise(Criterion):
    """Two runs of a scenario must agree at every step. Only the first step that differs is reported."""

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        # Once the states have parted, later steps differ for the same reason.
        verdict = super().judge(subject, reference, rules)
        if not verdict.differences:
            return verdict
        ours, theirs, found = subject.value, reference.value, verdict.differences
        if type(ours) is type(theirs) is list and any(len(each.path) < 3 for each in found):
            # The traces were taken for one list in two orders, but steps pair up by position.
            prefixes = (compare_values(ours[:n], theirs[:n], rules).differences for n in range(1, len(ours) + 1))
            found = next(filter(None, prefixes), found)
        first = [each for each in found if each.path[:2] == found[0].path[:2]]
        return evolve(verdict, differences=tuple(map(_whatever_the_values, first)))

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        """Steps that only give None or raise show nothing of the state."""
        if not subject.kind is reference.kind is Kind.RETURNED:
            return False
        trace = subject.value
        if type(trace) is not list or not all(type(step) is dict for step in trace):
            return True  # a normalizer has reshaped it
        return any(result is not None and not _raised(result) for step in trace for result in step.values())

    def title(self, trial: Trial, usual: str) -> str:
        return step_title(trial, usual, self.other(trial))

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        if "NoSuchStep" in (trial.subject.error, trial.reference.error):
            return ["to run only the model's methods, make the inputs oracle.steps(Model)"]
        return usual

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        # The title says all of these.
        return evolve(usual, differences=tuple(each for each in usual.differences if each.change != _RESULT))

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        hint = "a scenario counts once a step returns a value; include steps that read the state"
        return evolve(usual, hint=hint) if usual.check == "min-values" else usual


def step_title(trial: Trial, usual: str, other: Other) -> str:
    """A title that names the step at which the two runs part."""
    path = trial.verdict.differences[0].path if trial.verdict.differences else ()
    if [kind for kind, _ in path[:3]] != ["start", "index", "key"]:
        return usual
    index, name = path[1][1], path[2][1]
    try:
        ours, theirs = (side.value[index][name] for side in (trial.subject, trial.reference))
    except LookupError:
        return usual
    if not (_raised(ours) or _raised(theirs)) and max(len(render(x, 99)) for x in (ours, theirs)) > _SHORT:
        return f"at step {index + 1}, {_call(trial, index, name)}, {usual}"
    return f"at step {index + 1}, {_call(trial, index, name)}, {_does(ours)} where {other.name} {_does(theirs)}"


def _whatever_the_values(difference: Difference) -> Difference:
    """A wrong state gives None for 1 here and 1 for None there. Both are one finding about that method."""
    sides = difference.subject, difference.reference
    if len(difference.path) != 3 or difference.change not in (TYPE, VALUE) or any(map(_raised, sides)):
        return difference
    texts = [render(side, _SHORT + 1) for side in sides]
    return Difference(difference.path, _RESULT, *texts) if max(map(len, texts)) <= _SHORT else difference


def _raised(result: Frozen) -> TypeGuard[Node]:
    return type(result) is Node and result.type == "Raised"


def _does(result: Frozen) -> str:
    if not _raised(result):
        return f"returns {render(result, _SHORT)}"
    message = result.attrs.get("message")
    return f"raises {result.attrs['error']}" + (f"({render(message, _SHORT)})" if message else "")


def _call(trial: Trial, index: int, name: str) -> str:
    try:
        step = unpack_builtin(trial.payload)[index]
    except (Foreign, LookupError, TypeError):
        return name
    if type(step) in (list, tuple) and step[:1] == type(step)([name]):
        return f"{name}({', '.join(f'{argument!r:.{_SHORT}}' for argument in step[1:])})"
    return f"{step!r:.{_SHORT}}"
