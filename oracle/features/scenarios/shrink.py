"""Shrinks a scenario as what it is, a list of calls. That takes a small part of the tries that a strategy's would."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from oracle.inputs.relay import Relay
from oracle.inputs.source import Offer, Source, Supply
from oracle.values.payload import Foreign, pack, unpack_builtin
from oracle.worker.scenarios.side import CONSTRUCT
from oracle.worker.sequences.steps import carries_ids

Steps = list[Any]
Place = tuple[str, int]
"""A method, and the position of one of its arguments."""

_LEARN_FROM = 100
_SIMPLEST = 4
_FEW_STEPS = 12
_MOST_TRIES = 1_000


class Scenarios(Relay):
    """An argument is replaced only by one that the inputs hold in the same place, so it stays one that they allow."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._seen: defaultdict[Place, dict[str, object]] = defaultdict(dict)

    def offers(self, supply: Supply) -> Iterator[Offer]:
        for number, offer in enumerate(self.source.offers(supply)):
            if number < _LEARN_FROM and isinstance(offer[1], bytes):
                self._learn(_steps_of(offer[1]) or [])
            yield offer

    def _learn(self, steps: Steps) -> None:
        for index, position in _arguments(steps):
            self._seen[steps[index][0], position][repr(steps[index][position])] = steps[index][position]

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        steps = _steps_of(payload)
        if steps is None:
            return super().shrink(case_id, payload, keeps, budget, supply)
        simplest = {place: sorted(seen.values(), key=_size)[:_SIMPLEST] for place, seen in self._seen.items()}
        tried: set[bytes] = set()

        def fails(candidate: Steps) -> bool:
            nonlocal payload
            packed = pack(candidate)
            if packed in tried or len(tried) >= _MOST_TRIES:
                return False
            tried.add(packed)
            kept = keeps(packed)
            payload = packed if kept else payload
            return kept

        while (smaller := next(filter(fails, _candidates(steps, simplest)), None)) is not None:
            steps = smaller
        return payload


def _steps_of(payload: bytes) -> Steps | None:
    try:
        steps = unpack_builtin(payload)
    except Foreign:
        return None
    return steps if type(steps) is list and not carries_ids(steps) else None


def _arguments(steps: Steps) -> Iterator[tuple[int, int]]:
    for index, step in enumerate(steps):
        if type(step) in (list, tuple) and step and type(step[0]) is str:
            yield from ((index, position) for position in range(1, len(step)))


def _size(value: object) -> tuple[int, str]:
    return len(repr(value)), repr(value)


def _candidates(steps: Steps, simplest: dict[Place, list[object]]) -> Iterator[Steps]:
    """Each is shorter than `steps`, or as long and simpler at the first argument that differs."""
    head = int(bool(steps) and type(steps[0]) in (list, tuple) and CONSTRUCT in steps[0][:1])
    arguments = list(_arguments(steps))

    def simpler(index: int, position: int) -> list[object]:
        choices = simplest.get((steps[index][0], position), ())
        return [value for value in choices if _size(value) < _size(steps[index][position])]

    # The constructor goes first: a smaller capacity shows the same bug most easily while many steps are left.
    starts = [_with(steps, {at: value}) for at in arguments if at[0] < head for value in simpler(*at)]
    yield from starts
    yield from _shorter(steps, head)
    for start in starts:
        yield from _shorter(start, head)  # it needs fewer steps to fill
    for index, position in arguments:
        old = steps[index][position]
        for new in simpler(index, position):
            yield _with(steps, {(index, position): new})
            # A key matters by where else it occurs, so it changes everywhere at once, and trades places with another.
            trade = {repr(old): new, repr(new): old}
            later = [(i, p) for i, p in arguments if i >= max(index, head) and p == position]
            changes = {(i, p): trade[repr(steps[i][p])] for i, p in later if repr(steps[i][p]) in trade}
            if index >= head and all(_allowed(v, steps[i][0], p, simplest) for (i, p), v in changes.items()):
                yield _with(steps, changes)
                yield _with(steps, {at: value for at, value in changes.items() if value is new})


def _allowed(value: object, method: str, position: int, simplest: dict[Place, list[object]]) -> bool:
    return repr(value) in map(repr, simplest.get((method, position), ()))


def _shorter(steps: Steps, head: int) -> Iterator[Steps]:
    size = (len(steps) - head) // 2
    while size:
        for end in range(len(steps), head, -size):
            yield steps[: max(end - size, head)] + steps[end:]
        size //= 2
    # Two steps may undo each other, as a push and a pop do.
    for pair in combinations(range(head, len(steps)), 2) if 2 < len(steps) - head <= _FEW_STEPS else ():
        yield [step for index, step in enumerate(steps) if index not in pair]


def _with(steps: Steps, changes: dict[tuple[int, int], object]) -> Steps:
    touched = {index for index, _ in changes}
    return [
        type(step)(changes.get((index, position), part) for position, part in enumerate(step))
        if index in touched
        else step
        for index, step in enumerate(steps)
    ]
