"""Shrinks a sequence of requests to its fewest, while each reference keeps naming the response that it named."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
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
        # A generated request is simplified only within its strategy, so that it stays valid.
        drawn = super().shrink(case_id, payload, keeps, budget // 2, supply)
        payload = drawn or payload
        shrinker = _shrink(list(unpack_builtin(payload)), contents=drawn is None)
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


def _shrink(steps: Steps, *, contents: bool) -> Shrinker[Steps, None]:
    steps = yield from _fewest(steps)
    for number in reversed(range(len(steps) if contents else 0)):
        steps[number] = yield from _simplest(
            steps[number], lambda step, at=number: [*steps[:at], step, *steps[at + 1 :]]
        )  # type: ignore[misc]
    if contents:
        yield from _fewest(steps)  # a request may have been needed only for a value that is gone now


def _fewest(steps: Steps) -> Shrinker[Steps, Steps]:
    while True:
        whole = steps
        kept = yield from without_chunks(range(len(whole)), lambda numbers, whole=whole: only(whole, numbers))  # type: ignore[misc]
        steps = only(whole, kept)
        if len(steps) < len(whole):
            continue
        # Two requests may undo each other, as a lock and an unlock do.
        for pair in combinations(range(len(whole)), 2) if 2 < len(whole) <= _FEW_STEPS else ():
            if (yield (steps := only(whole, set(range(len(whole))) - set(pair)))):
                break
        else:
            return list(whole)


def _simplest(step: Step, build: Callable[[Step], Steps]) -> Shrinker[Steps, Step]:
    """The step with less in its headers, query and body. Its method and path stay."""
    for key in ("headers", "query", "body"):
        if key not in step:
            continue
        bare = {name: value for name, value in step.items() if name != key}
        if key != "body" and (yield build(bare)):
            step = bare
        elif key == "headers" and isinstance(step[key], dict):
            names = yield from without_chunks(list(step[key].items()), lambda kept: build({**step, key: dict(kept)}))  # noqa: B023
            step = {**step, key: dict(names)}
        elif key == "query" and isinstance(step[key], str):
            pairs = yield from without_chunks(step[key].split("&"), lambda kept: build({**step, key: "&".join(kept)}))  # noqa: B023
            step = {**step, key: "&".join(pairs)}
        else:
            values = shrink_value(step[key])
            try:
                value = next(values)
                while True:
                    value = values.send((yield build({**step, key: value})))
            except StopIteration as end:
                step = {**step, key: end.value}
    return step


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
