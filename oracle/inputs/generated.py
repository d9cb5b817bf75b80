"""Cases drawn from a Hypothesis strategy. `oracle.worker.drawing` draws them; this is the parent's part."""

from __future__ import annotations

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import TYPE_CHECKING

from oracle.errors import OracleError
from oracle.inputs.drawing import Drawing, DrawingHere, drawing_here
from oracle.inputs.source import Offer, Source, Supply
from oracle.worker.drawing.drawer import BLOCK, COUNTED, RANDOM

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from oracle.inputs.drawing import Given

_PATIENCE = 1000
"""Draws in a row that bring nothing new, after which a series is given up."""
_CASE_ID = re.compile(rf"({RANDOM}|{COUNTED})-(\d+)\Z")


def from_strategy(strategy: SearchStrategy[object]) -> Generated:
    """From a Hypothesis strategy."""
    return Generated(strategy)


def from_expression(text: str) -> Generated:
    """From an expression over `st`, `npst` and `pdst`, or the `module:name` of a strategy."""
    if not isinstance(text, str) or not text.strip():
        raise OracleError(f"--generate needs an expression, not {text!r:.60}", hint="try 'st.lists(st.integers())'")
    return Generated(text.strip())


def from_hints() -> Generated:
    """From the type hints of the subject. `unpack` is known once `size` has been called."""
    return Generated(None)


class Generated(Source):
    """The different values that a strategy gives, up to --max-examples."""

    generated = True
    numbered = True

    def __init__(self, given: Given) -> None:
        self.given = given
        self.marks: dict[str, int] = {}
        """For each offered case that has any, the parts of its language that it uses. Whoever reads one removes it."""
        self._drawing: Drawing | None = None
        self._here: tuple[Supply, DrawingHere | None] | None = None

    def describe(self) -> str:
        if self.given is None:
            return "the subject's type hints"
        if isinstance(self.given, str):
            return self.given
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Hypothesis warns of a long repr.
            return re.sub(r" at 0x[0-9a-f]+", "", repr(self.given))[:200]

    def count(self, supply: Supply) -> int:
        self._drawer(supply)
        return supply.max_examples

    def offers(self, supply: Supply) -> Iterator[Offer]:
        drawing, wanted, seen = self._drawer(supply), supply.max_examples, _Digests()
        yield from _series(drawing, RANDOM, wanted, seen, _PATIENCE, self.marks)
        if seen.size >= wanted:
            return
        # Chance is slow to find the last values of a small strategy, and can never tell that there are no more.
        complete = yield from _series(drawing, COUNTED, wanted, seen, _PATIENCE + 2 * seen.size, self.marks)
        if seen.size < wanted:
            why = "the strategy has no more values" if complete else "its other draws were repeats or filtered out"
            supply.note(f"generated {seen.size:,} of the {wanted:,} cases asked for from {self.describe()}: {why}")

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes:
        # Never None: no other shrinker would stay inside the strategy.
        found = _CASE_ID.search(case_id)
        if found is None or budget < 1:
            return payload
        drawing, case = self._workers(supply), (found[1], int(found[2]))
        # An id stands for another value under another seed, or where the strategy has a state of its own.
        original = drawing.ask("original", *case)
        if original != payload:
            budget -= 1
            if original is None or not keeps(original):
                return payload
        return drawing.shrunk(case, payload, keeps, budget)

    def _drawer(self, supply: Supply) -> Drawing | DrawingHere:
        if self._here is None or self._here[0] is not supply:
            self._here = supply, drawing_here(self.given, self.describe, supply)
            if here := self._here[1]:  # the sides are loading, so this block costs no time, and it is remembered
                list(here.stream(iter([("block", RANDOM, 0)]), lambda: 1))
        return self._here[1] or self._workers(supply)

    def _workers(self, supply: Supply) -> Drawing:
        if self._drawing is None or self._drawing.supply is not supply:
            self._drawing = Drawing(self.given, self.describe, supply)
            if self.given is None:
                self.unpack, notes = self._drawing.ask("facts")
                for note in notes:
                    supply.note(note)
        return self._drawing


def _series(
    drawing: Drawing | DrawingHere, series: str, wanted: int, seen: _Digests, patience: int, marks: dict[str, int]
) -> Generator[Offer, None, bool]:
    """New values until there are `wanted` in all. Returns whether the series came to its end."""
    index = last_new = 0

    def blocks_to_come() -> int:
        missing = wanted - seen.size
        return math.ceil(min(missing * (index + 1) / (seen.size + 1), missing + 16 * BLOCK) / BLOCK)

    for block in drawing.stream((("block", series, number) for number in count()), blocks_to_come):
        for drawn in block:
            if drawn is not None and seen.add(drawn[0]):
                if drawn[2]:
                    marks[f"{series}-{index}"] = drawn[2]
                yield f"{series}-{index}", drawn[1]
                last_new = index
            if seen.size >= wanted or index - last_new >= patience:
                return False
            index += 1
        if len(block) < BLOCK:
            return True
    return False


class _Digests:
    """A set of digests in a tenth of the memory that a `set` of them takes."""

    def __init__(self) -> None:
        self.size = 0
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def add(self, digest: bytes) -> bool:
        bucket, rest = self._buckets[digest[0] << 5 | digest[1] >> 3], digest[2:]
        if rest in bucket:
            return False
        bucket += rest
        self.size += 1
        return True
