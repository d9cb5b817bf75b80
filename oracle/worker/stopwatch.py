"""Times a side from inside its worker, so that start-up, copying and freezing are no part of its time."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from time import perf_counter
from typing import Any

from oracle.adapter import Adapter, context
from oracle.values.freeze import MAX_ITEMS
from oracle.worker.wrappers import Wrapper, overrides, run_one

_SHORTEST = 5e-9


class Stopwatch(Wrapper):
    """The innermost wrapper. A case's output is the seconds that the side took to return or raise."""

    def __init__(self, inner: Adapter) -> None:
        super().__init__(inner)
        context.cache = False  # a stored answer would take no time
        self._call: Callable[..., object] = (
            inner.run if overrides(inner, "run") else lambda input: run_one(inner, input)
        )
        # Reading the clock takes as long as a small function does.
        self._reading = sorted(-perf_counter() + perf_counter() for _ in range(200))[20]

    def normalize(self, output: object, /) -> object:
        return output

    def run(self, /, *args: object, **kwargs: object) -> float | Awaitable[float]:
        call, clock = self._call, perf_counter
        output: Any = None
        # A call with stars costs more than a small function does, so the usual one goes without.
        try:
            if len(args) == 1 and not kwargs:
                [input] = args
                started = clock()
                output = call(input)
            else:
                started = clock()
                output = call(*args, **kwargs)
            ended = clock()
        except (Exception, SystemExit):
            ended = clock()
        seconds = max(ended - started - self._reading, _SHORTEST)
        if hasattr(output, "__await__") or hasattr(output, "__anext__"):
            return _awaited(output, seconds)
        if hasattr(output, "__next__") and not hasattr(output, "read"):
            with suppress(Exception):
                started = clock()
                deque(islice(output, MAX_ITEMS), 0)
            seconds += clock() - started
        return seconds


async def _awaited(output: Any, seconds: float) -> float:
    with suppress(Exception):
        started = perf_counter()
        if hasattr(output, "__await__"):
            await output
        else:
            for _ in range(MAX_ITEMS):
                await output.__anext__()
    return seconds + perf_counter() - started


class BatchStopwatch(Stopwatch):
    """For a side that runs cases in batches, since that is cheaper. They share their batch's time evenly."""

    def run_batch(self, inputs: Sequence[object], /) -> Iterable[float]:
        started = perf_counter()
        deque(self.inner.run_batch(inputs), 0)
        return [(perf_counter() - started) / len(inputs)] * len(inputs)
