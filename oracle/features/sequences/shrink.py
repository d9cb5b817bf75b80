"""Shrinks a sequence of requests to its fewest, while each reference keeps naming the response that it named."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any

from oracle.inputs.relay import Relay
from oracle.inputs.source import Source, Supply
from oracle.triage.shrink_text import Shrinker, without_chunks
from oracle.triage.shrink_values import shrink_value
from oracle.values.payload import Foreign, pack, unpack_builtin
from oracle.worker.sequences.steps import carries_ids, field_name, is_sequence, mistake_in, references_in, renumbered

Step = dict[str, Any]
Steps = list[Step]
Allows = Callable[[Step, Step], bool]
"""Whether a step may be simplified to another."""
_FEW_STEPS = 8


class RequestSequences(Relay):
    """`as_scenarios` is True where the sides play a list that carries no ids in their own way."""

    def __init__(self, source: Source, *, as_scenarios: bool) -> None:
        super().__init__(source)
        self._is_ours = carries_ids if as_scenarios else is_sequence

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        case = None
        with suppress(Foreign):
            case = unpack_builtin(payload)
        if not self._is_ours(case) or mistake_in(unpack_builtin(payload)):
            return super().shrink(case_id, payload, keeps, budget, supply)
        # A generated request must stay valid. A document can be asked, which is quicker than drawing again.
        allows: Allows | None = getattr(self.origin(case_id), "allows", None)
        drawn = None if allows else super().shrink(case_id, payload, keeps, budget // 2, supply)
        payload = drawn or payload
        shrinker = _shrink(list(unpack_builtin(payload)), allows or (lambda before, after: drawn is None))
        verdicts: dict[bytes, bool] = {}
        with suppress(StopIteration):
            candidate = next(shrinker)
            while True:
                packed = pack(candidate)
                if packed not in verdicts:
                    verdicts[packed] = bool(candidate) and not mistake_in(candidate) and keeps(packed)
                payload = packed if verdicts[packed] else payload
                candidate = shrinker.send(verdicts[packed])
        return payload


def _shrink(steps: Steps, allows: Allows) -> Shrinker[Steps, None]:
    steps = yield from _fewest(steps)
    for number in reversed(range(len(steps))):
        for key in ("headers", "query", "body"):
            if key in steps[number]:
                steps = yield from _simplest(steps, number, key, allows)
    yield from _fewest(steps)  # a request may have been needed only for a value that is gone now


def _fewest(steps: Steps) -> Shrinker[Steps, Steps]:
    while True:
        kept = yield from without_chunks(range(len(steps)), partial(only, steps))
        if len(kept) < len(steps):
            steps = only(steps, kept)
            continue
        # Two requests may undo each other, as a lock and an unlock do.
        for pair in combinations(kept, 2) if 2 < len(steps) <= _FEW_STEPS else ():
            if (yield (fewer := only(steps, set(kept) - set(pair)))):
                steps = fewer
                break
        else:
            return steps


def _simplest(steps: Steps, number: int, key: str, allows: Allows) -> Shrinker[Steps, Steps]:
    """The sequence with less in one step's headers, query or body."""
    given = steps[number]
    values = _simpler(given[key], key)
    with suppress(StopIteration):
        value = next(values)
        while True:
            step = {name: each for name, each in {**given, key: value}.items() if each or name != key or key == "body"}
            candidate = [*steps[:number], step, *steps[number + 1 :]]
            kept = allows(given, step) and (yield candidate)
            steps = candidate if kept else steps
            value = values.send(kept)
    return steps


def _simpler(value: Any, key: str) -> Shrinker[Any, object]:
    if key == "headers" and isinstance(value, dict):
        return without_chunks(list(value.items()), dict)
    return (
        without_chunks(value.split("&"), "&".join) if key == "query" and isinstance(value, str) else shrink_value(value)
    )


def only(steps: Sequence[Step], wanted: Collection[int]) -> Steps:
    """The wanted steps, but for those that need another. An id that no step uses any more is still known as one."""
    numbers: dict[int, int] = {}
    kept: Steps = []
    wanted = set(wanted)

    for number, step in enumerate(steps):
        used = [reference for _, reference in references_in(step)]
        if number in wanted and all(reference.step in numbers for reference in used):
            numbers[number] = len(kept)
            kept.append(renumbered(step, numbers) if used else dict(step))
            continue
        for reference in (each for each in used if each.step in numbers):
            giver = kept[numbers[reference.step]]
            giver["ids"] = sorted({*giver.get("ids", ()), field_name(reference.field)})
    return kept
