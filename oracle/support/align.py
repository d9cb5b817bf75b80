"""Lining up two sequences, in bounded time."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher

Block = tuple[slice, slice]


class Aligner:
    """Finds what two sequences share, within a budget of steps that covers all its calls.

    difflib takes cubic time at worst. Past the budget, items are paired by position: a coarser diff, never a wrong one.
    Counting steps, not seconds, keeps a report the same on every machine.
    """

    def __init__(self, steps: int = 3_000_000) -> None:
        self._steps = steps

    def blocks(self, left: Sequence[Hashable], right: Sequence[Hashable], steps: int) -> Iterator[Block]:
        """Slices that cover both sequences, by turns shared and not. This call may spend `steps`."""
        start, end = shared_ends(left, right)
        yield slice(0, start), slice(0, start)
        allowed = min(steps, self._steps)
        middles = left[start : len(left) - end], right[start : len(right) - end]
        if (size := len(middles[0]) + len(middles[1])) > allowed:
            yield slice(start, len(left) - end), slice(start, len(right) - end)
        else:
            matcher = _Matcher(*middles, steps=allowed - size)
            opcodes = matcher.get_opcodes()
            self._steps -= allowed - matcher.steps
            for _, left_from, left_to, right_from, right_to in opcodes:
                yield slice(start + left_from, start + left_to), slice(start + right_from, start + right_to)
        yield slice(len(left) - end, len(left)), slice(len(right) - end, len(right))


def shared_ends(left: Sequence[Hashable], right: Sequence[Hashable]) -> tuple[int, int]:
    """How many items the two share at their start, and how many more at their end."""
    start = shared_start(left, right)
    return start, shared_start(left[start:][::-1], right[start:][::-1])


def shared_start(left: Sequence[Hashable], right: Sequence[Hashable]) -> int:
    """How many items the two share at their start."""
    # Bisecting on slices does the comparing in C.
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if left[low:middle] == right[low:middle] else (low, middle - 1)
    return low


class _Matcher(SequenceMatcher[Hashable]):
    a: Sequence[Hashable]
    b2j: dict[Hashable, list[int]]

    def __init__(self, left: Sequence[Hashable], right: Sequence[Hashable], steps: int) -> None:
        # With autojunk, a long sequence's commonest items, such as `},`, extend a match but do not start one.
        super().__init__(None, left, right, autojunk=len(left) * len(right) > steps)
        self.steps = steps

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        cost = sum(1 + len(self.b2j.get(item, ())) for item in self.a[alo:ahi])
        if cost > self.steps:
            return Match(alo, blo, 0)
        self.steps -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)
