"""Judges two sides' responses to a sequence of HTTP requests."""

import json
from collections.abc import Mapping, Sequence

from attrs import evolve

from oracle.core.differences import ABSENT, TYPE, VALUE, Difference
from oracle.core.findings import Example, ShownOutcome
from oracle.core.outcomes import Kind, Outcome
from oracle.core.paths import json_step, show, without_indexes
from oracle.core.rules import Rules
from oracle.core.verdict import Verdict
from oracle.triage.criterion import Criterion, Trial
from oracle.triage.stepwise import Stepwise
from oracle.values.payload import Foreign, unpack_builtin
from oracle.values.render import render
from oracle.worker.sequences.responses import EACH_BODY, NOT_SENT
from oracle.worker.sequences.steps import is_sequence, method_of

_STATUS = "status"
_SHOWN_STEPS = 12
_WIDTH = 160


class Exchanges(Criterion):
    """Every step counts, so that a known difference early in a recording cannot hide a new one after it."""

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if not _played(subject, reference):
            return super().judge(subject, reference, rules)
        verdict = Criterion.judge(self, subject, reference, rules)
        by_step: dict[int, list[Difference]] = {}
        for difference in verdict.differences:
            by_step.setdefault(_step_of(difference), []).append(difference)
        kept: list[Difference] = []
        for step in sorted(by_step):
            kept += _telling(by_step[step], after_another=bool(kept))
        return evolve(verdict, differences=tuple(kept))

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        """A sequence counts once a request of it has succeeded."""
        if not _played(subject, reference):
            return super().gave_values(subject, reference)
        return all(any(map(succeeded, side.remarks.get("statuses", [200]))) for side in (subject, reference))

    def title_of(self, trial: Trial, difference: Difference, usual: str) -> str:
        steps, number = _steps_of(trial), _step_of(difference)
        if not _played(trial.subject, trial.reference) or not 0 <= number < len(steps):
            return super().title_of(trial, difference, usual)
        step, other = steps[number], self.other(trial).name
        request = step.get("operation") or f"{method_of(step)} {step.get('path') or '/'}"
        return f"at step {number}, {request!s:.80}, {_what(difference, usual, other)}"

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        steps = _steps_of(trial)
        if not (steps and _played(trial.subject, trial.reference) and differences):
            return super().example(usual, trial, differences)
        number = _step_of(differences[0])
        if not 0 <= number < len(steps):
            return usual
        return evolve(
            usual,
            script=_listing(steps, number),
            subject=_at_step(usual.subject, trial.subject, number),
            reference=_at_step(usual.reference, trial.reference, number),
            differences=tuple(
                evolve(each, change=VALUE) if each.change.startswith(_STATUS) else each for each in usual.differences
            ),
        )


class ExchangesOrSteps(Exchanges, Stepwise):
    """For a scenario on an HTTP side, where only the cases that carry ids are played as sequences."""


def succeeded(status: int | str) -> bool:
    """Whether a step's status, or its reason for not being sent, is a success."""
    return isinstance(status, int) and status < 400


def in_other_steps(trial: Trial, ours: Sequence[Difference], theirs: Sequence[Difference]) -> bool:
    """Whether two symptoms first show in different steps of a sequence, where neither need follow from the other."""
    return bool(_played(trial.subject, trial.reference) and ours and theirs) and _step_of(ours[0]) != _step_of(
        theirs[0]
    )


def _played(subject: Outcome, reference: Outcome) -> bool:
    return subject.kind is reference.kind is Kind.RETURNED and EACH_BODY in (subject.main_part, reference.main_part)


def _step_of(difference: Difference) -> int:
    """The step that a difference lies in, or -1 for one in the whole."""
    start, *names = (name for _, name in difference.path)
    number = names[:1] if start == "root" else names[1:2] if start == "response" else []
    return number[0] if number and type(number[0]) is int else -1


def _part_of(difference: Difference) -> object:
    """Such as "status", "body" or "media_type"."""
    return next((name for _, name in difference.path[1:] if type(name) is not int), None)


def _telling(differences: list[Difference], *, after_another: bool) -> list[Difference]:
    """Of one step's differences, those that do not merely follow from another."""
    parts = {_part_of(each): each for each in differences}
    if NOT_SENT in parts:
        return [] if after_another else [parts[NOT_SENT]]
    if (status := parts.get(_STATUS)) and not (succeeded(status.subject) and succeeded(status.reference)):
        differences = [status]  # an error's body and headers go with its status
    elif "media_type" in parts:
        differences = [each for each in differences if (each.change, each.path[2:]) != (TYPE, (("key", "body"),))]
    # Each pair of statuses is a symptom of its own, so that shrinking cannot slide from one to another.
    return [
        evolve(each, change=f"{_STATUS} {each.subject} {each.reference}") if each is status else each
        for each in sorted(differences, key=lambda each: each is not status)
    ]


def _what(difference: Difference, usual: str, other: str) -> str:
    part, ours, theirs = _part_of(difference), difference.subject, difference.reference
    if part == NOT_SENT:
        return f"cannot be sent the request: {ours}" if ours is not ABSENT else f"gets a request that {other} cannot"
    if part in (_STATUS, "media_type"):
        return f"answers {ours or 'with no media type'} where {other} answers {theirs or 'with none'}"
    if part in ("headers", "cookies") and len(difference.path) > 3:
        verb = "leaves out" if ours is ABSENT else "adds" if theirs is ABSENT else "differs in"
        return f"{verb} the {str(part).removesuffix('s')} {difference.path[3][1]}"
    path = without_indexes(difference.path)
    for end in range(len(path), 2, -1):
        steps = [json_step(step) for step in path[3:end]]
        if part == "body" and None not in steps:
            usual = usual.replace(show(path[:end]), "$" + "".join(map(str, steps)))
    return usual


def _steps_of(trial: Trial) -> Sequence[Mapping[str, object]]:
    try:
        case = unpack_builtin(trial.payload)
    except Foreign:
        return ()
    return case if is_sequence(case) else ()


def _listing(steps: Sequence[Mapping[str, object]], last: int) -> str:
    """The requests up to the one that differs, a line each."""
    first = max(last + 1 - _SHOWN_STEPS, 0)
    lines = [f"... {first:,} earlier requests"] * bool(first)
    for number, step in enumerate(steps[first : last + 1], first):
        query = step.get("query")
        target = str(step.get("path") or "/") + (f"?{query}" if query and isinstance(query, str) else "")
        rest = [step[key] for key in ("query", "body") if key in step and (key == "body" or isinstance(query, dict))]
        shown = " ".join([method_of(step), target, *(json.dumps(each, default=repr) for each in rest)])
        lines.append(f"{number}  {shown:.{_WIDTH}}{'…' * (len(shown) > _WIDTH)}")
    return "\n".join(lines)


def _at_step(shown: ShownOutcome, outcome: Outcome, number: int) -> ShownOutcome:
    response = outcome.value.get(number) if isinstance(outcome.value, dict) else None
    if not isinstance(response, dict) or _STATUS not in response:
        return shown
    return evolve(shown, summary=f"{response[_STATUS]} {render(response.get('body'), _WIDTH)}")
