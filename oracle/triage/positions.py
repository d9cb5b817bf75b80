"""A difference as the report holds it: its place in the whole values, and the parts that differ there."""

from typing import Any, AnyStr

from attrs import evolve

from oracle.core.differences import ABSENT, Difference
from oracle.core.findings import Excerpt, ShownDifference, Stretch
from oracle.core.outcomes import Outcome
from oracle.core.paths import Path, show
from oracle.support.align import shared_start
from oracle.support.stretches import stretches
from oracle.triage.criterion import Trial
from oracle.values.fingerprint import fingerprint
from oracle.values.node import Frozen, Node, headroom
from oracle.values.render import render

_BRIEF = 300
_LONG_TEXT = 60
_STRETCHES = 20
_CONTEXT = 30
_BINARY_CONTEXT = 8
"""Most bytes of binary data take four characters to spell."""
_SEARCHED = 1_000_000


class Positions:
    """Shows the differences of one trial."""

    def __init__(self, trial: Trial, input: Frozen) -> None:
        self._trial, self._input = trial, input
        self.values = trial.subject.value, trial.reference.value

    def shown(self, difference: Difference) -> ShownDifference:
        ours, theirs = difference.subject, difference.reference
        if difference.path == (("start", "argument"),):
            # A side reports its argument only where it changed it.
            ours, theirs = (self._input if side is ABSENT else side for side in (ours, theirs))
        subject, reference = _from_first_change(ours, theirs)
        moved = self._path_in_reference(difference)
        shown = ShownDifference(show(difference.path), difference.change, subject, reference, moved)
        if type(ours) is type(theirs) and type(ours) in (str, bytes) and max(len(ours), len(theirs)) > _LONG_TEXT:
            found, count = _stretches(ours, theirs)
            as_given = _holds(self._trial.subject, ours) or _holds(self._trial.reference, theirs)
            return evolve(shown, stretches=found, more_stretches=count - len(found), rewritten=not as_given)
        return shown

    def _path_in_reference(self, difference: Difference) -> str | None:
        """Lists of two lengths pair items at different indexes, and a path names only the subject's."""
        start, *steps = difference.path
        if start != ("start", "root") or not any(type(key) is int for _, key in steps):
            return None
        with headroom():
            found = _find(*self.values, tuple(steps), difference.reference)
        return show((start, *found)) if found and list(found) != steps else None


def _find(ours: Frozen, theirs: Frozen, steps: Path, wanted: Frozen) -> Path | None:
    """The steps to `wanted` within `theirs`, which may differ from the given ones in the indexes of lists."""
    if not steps:
        same = theirs is wanted or (ABSENT not in (theirs, wanted) and fingerprint(theirs) == fingerprint(wanted))
        return () if same else None
    (kind, key), rest = steps[0], steps[1:]
    if kind != "attr" and type(ours) is Node and type(theirs) is Node:
        ours, theirs = ours.content, theirs.content
    keys = [key]
    if kind == "index" and isinstance(ours, list | tuple) and isinstance(theirs, list | tuple) and type(key) is int:
        if wanted is ABSENT and not rest:
            return steps
        keys = keys if len(ours) == len(theirs) else sorted(range(len(theirs)), key=lambda index: abs(index - key))
    for each in keys:
        if (found := _find(_member(ours, kind, key), _member(theirs, kind, each), rest, wanted)) is not None:
            return (kind, each), *found
    return None


def _member(value: Frozen, kind: str, key: Any) -> Any:
    if kind == "attr":
        return value.attrs.get(str(key), ABSENT) if type(value) is Node else ABSENT
    if isinstance(value, list | tuple):
        return value[key] if type(key) is int and key < len(value) else ABSENT
    return value.get(key, ABSENT) if isinstance(value, dict) else ABSENT


def _holds(outcome: Outcome, text: str | bytes) -> bool:
    """Whether a side gave this very text. A frozen value holds each of its texts in one piece."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return any(data in blob for blob in (outcome.blob, outcome.argument, *dict(outcome.observed).values()) if blob)


def _from_first_change(ours: Any, theirs: Any) -> list[str | None]:
    """Both reprs, from a little before where they part."""
    if ours is ABSENT or theirs is ABSENT:
        return [None if side is ABSENT else render(side, _BRIEF) for side in (ours, theirs)]
    if type(ours) is type(theirs) and type(ours) in (str, bytes):
        start = _start_of_view(ours, theirs)
        return ["…" * bool(start) + render(side[start : start + 2 * _BRIEF], _BRIEF) for side in (ours, theirs)]
    texts = render(ours, _BRIEF), render(theirs, _BRIEF)
    if not _start_of_view(*texts):
        return list(texts)
    texts = render(ours, _SEARCHED), render(theirs, _SEARCHED)
    start = _start_of_view(*texts)
    return [f"…{text[start : start + _BRIEF]}{'…' * (len(text) > start + _BRIEF)}" for text in texts]


def _start_of_view(ours: AnyStr, theirs: AnyStr) -> int:
    shared = shared_start(ours, theirs)
    return shared - _CONTEXT if shared > _LONG_TEXT and ours != theirs else 0


def _stretches(ours: AnyStr, theirs: AnyStr) -> tuple[tuple[Stretch, ...], int]:
    """The first stretches in which two texts differ, and how many there are in all."""
    found = list(stretches(ours, theirs))
    is_text = _is_text(ours) and _is_text(theirs)
    newline = "\n" if isinstance(ours, str) else b"\n"
    has_lines = is_text and (newline in ours or newline in theirs)
    context = _CONTEXT if is_text else _BINARY_CONTEXT
    left, right = (
        _excerpts(text, [block[side] for block in found[: _STRETCHES + 1]], context, newline if has_lines else None)
        for side, text in enumerate((ours, theirs))
    )
    return tuple(map(Stretch, left[:_STRETCHES], right)), len(found)


def _is_text(value: str | bytes) -> bool:
    try:
        return isinstance(value, str) or "\0" not in value.decode()
    except UnicodeDecodeError:
        return False


def _excerpts(text: AnyStr, slices: list[slice], context: int, newline: AnyStr | None) -> list[Excerpt]:
    """Each slice with the text around it, as far as that is the same on both sides."""
    floors, ceilings = [0, *(each.stop for each in slices)], [*(each.start for each in slices[1:]), len(text)]
    excerpts = []
    for floor, here, ceiling in zip(floors, slices, ceilings, strict=False):
        start, stop = here.start, here.stop
        first, last = max(floor, start - context), min(ceiling, stop + context)
        half = 2 * context
        pieces = [text[here]] if stop - start <= 2 * half else [text[start : start + half], text[stop - half : stop]]
        excerpts.append(
            Excerpt(
                offset=start,
                length=stop - start,
                line=text.count(newline, 0, start) + 1 if newline else None,
                column=start - text.rfind(newline, 0, start) if newline else None,
                before="…" * (first > 0) + _spelled(text[first:start]),
                text="…".join(map(_spelled, pieces)),
                after=_spelled(text[stop:last]) + "…" * (last < len(text)),
            )
        )
    return excerpts


def _spelled(text: str | bytes) -> str:
    """As between the quotes of a Python literal."""
    pieces = (repr(text[at : at + 1]) for at in range(len(text)))
    return "".join(piece.removeprefix("b")[1:-1] for piece in pieces)
