"""An example as the report holds it: the input, both outcomes, and where they differ."""

from collections.abc import Callable
from typing import Any

from oracle.core.differences import ABSENT, Difference
from oracle.core.outcomes import RAISED, Outcome
from oracle.core.paths import show
from oracle.triage.collect import Member
from oracle.values.node import IMAGE, Node
from oracle.values.render import lay_out, render
from oracle.values.tagged import to_tagged
from oracle.values.wire import load_frozen

Describe = Callable[[bytes], tuple[Any, bool]]

_DIFFERENCES = 10
_WHOLE_VALUE = 200_000  # bytes of a frozen value, above which only the part that differs is shown
_TEXT = 400_000
_BRIEF = 300


def full_example(member: Member, original: Member, describe: Describe, *, explained: bool) -> dict[str, Any]:
    trial = member.trial
    frozen, storable = describe(trial.payload)
    own = member.symptom.differences
    differences = [
        *own,
        *(each for each in trial.verdict.differences if not any(each.path == d.path for d in own[:50])),
    ]
    example = {
        "case": original.trial.case,
        "input": render(frozen),
        "shrunk": trial.payload != original.trial.payload,
        "subject": _outcome(trial.subject, differences, "subject"),
        "reference": _outcome(trial.reference, differences, "reference"),
        "differences": [_difference(difference, frozen) for difference in differences[:_DIFFERENCES]],
    }
    if storable:
        example["stored"] = to_tagged(frozen)
    if example["shrunk"]:
        example["original"] = render(describe(original.trial.payload)[0], 2_000)
    if differences and explained:
        from oracle.triage.explain import explanation

        example["explanation"] = explanation(trial.subject.value, trial.reference.value, differences[0])
        if all(
            type(side) is Node and side.kind == IMAGE for side in (differences[0].subject, differences[0].reference)
        ):
            from oracle.triage.images import pictures

            example["images"] = pictures(differences[0].subject, differences[0].reference)
    return example


def brief_example(member: Member, describe: Describe) -> dict[str, Any]:
    trial = member.trial
    outcomes = {"subject": trial.subject, "reference": trial.reference}
    return {
        "case": trial.case,
        "input": render(describe(trial.payload)[0], _BRIEF),
        "shrunk": False,
        **{role: {"kind": str(outcome.kind), "summary": outcome.summary} for role, outcome in outcomes.items()},
    }


def _difference(difference: Difference, input: Any) -> dict[str, Any]:
    ours, theirs = difference.subject, difference.reference
    if difference.path == (("start", "argument"),):
        # A side reports its argument only where it changed it.
        ours, theirs = (input if side is ABSENT else side for side in (ours, theirs))
    sides = _from_first_change(ours, theirs, _BRIEF // 4, _BRIEF)
    subject, reference = (None if side is ABSENT else render(side, _BRIEF) for side in sides)
    return {"path": show(difference.path), "change": difference.change, "subject": subject, "reference": reference}


def _from_first_change(a: Any, b: Any, lead: int, longest: int) -> tuple[Any, Any]:
    """Two long texts from a little before where they part."""
    if type(a) is not type(b) or type(a) not in (str, bytes) or max(len(a), len(b)) <= longest:
        return a, b
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    start = max(low - lead, 0)
    dots = ("..." if type(a) is str else b"...") if start else a[:0]
    return dots + a[start : start + longest], dots + b[start : start + longest]


def _outcome(outcome: Outcome, differences: list[Difference], role: str) -> dict[str, Any]:
    shown: dict[str, Any] = {"kind": str(outcome.kind), "summary": outcome.summary}
    if outcome.blob is not None:
        value = outcome.value
        if len(outcome.blob) <= _WHOLE_VALUE:
            shown |= {"text": lay_out(value, _TEXT), "value": to_tagged(value)}
        elif differences:
            first = differences[0]
            part = _from_first_change(first.subject, first.reference, 2_000, 20_000)[role == "reference"]
            shown["text"] = f"{show(first.path)}: " + ("(absent)" if part is ABSENT else lay_out(part, 20_000))
            if len(first.path) == 1 and type(part) in (str, bytes):
                shown["value"] = to_tagged(part)
        else:
            shown["text"] = lay_out(value, 20_000)
    if outcome.argument is not None:
        shown["argument"] = render(load_frozen(outcome.argument), 2_000)
    if outcome.remarks:
        shown["remarks"] = [list(remark) for remark in outcome.remarks]
    if outcome.kind in RAISED:
        shown["error"] = {"type": outcome.error, "message": outcome.message, "traceback": outcome.traceback}
    return shown | {stream: text for stream in ("stdout", "stderr") if (text := getattr(outcome, stream))}
