"""Feeds one stream of cases to every side, and hands back their answers in order, in flat memory."""

import time
from collections.abc import Callable, Iterator, Sequence

from oracle.core.outcomes import Answer
from oracle.inputs.source import Payload, Unusable
from oracle.runner.feed import Feed
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool

Lot = tuple[list[str], list[bytes], list[list[Answer]]]
"""Consecutive cases' ids and payloads, and each side's answers."""

_BLOCK = 1024
_BLOCK_BYTES = 4 << 20
_WINDOW_BYTES = 64 << 20
_READ_SECONDS = 0.02


def pump(
    runner: Runner,
    pools: Sequence[Pool],
    cases: Iterator[tuple[str, Payload]],
    unusable: Callable[[str, str], None],
    *,
    detailed: bool = False,
) -> Iterator[Lot]:
    """Run the cases on every pool, and yield them in order with their answers. `unusable` is told of the rest.

    A lot's list of answers is emptied when the next lot is asked for, so that large answers are freed early.
    """
    feeds = [Feed(detailed=detailed) for _ in pools]
    window = _BLOCK * (2 + 2 * max(pool.capacity for pool in pools))
    ids: list[str] = []
    payloads: list[bytes] = []
    weight, block, more = 0, 16, True
    try:
        while more or ids:
            hungry = more and len(ids) < window and weight < _WINDOW_BYTES
            if hungry:
                started = time.monotonic()
                new_ids, new_payloads, size, more = _read(cases, block, unusable)
                # A slow source is read in small blocks, so that the sides start early and the limits are kept.
                block = min(block * 4, _BLOCK) if time.monotonic() - started < _READ_SECONDS else max(block // 2, 1)
                for pool, feed in zip(pools, feeds, strict=True) if new_ids else ():
                    pool.submit(feed, new_ids, new_payloads)
                ids += new_ids
                payloads += new_payloads
                weight += size
            runner.step(wait=not hungry and not all(feed.ready for feed in feeds))
            if count := min(len(feed.ready) for feed in feeds):
                lot = ids[:count], payloads[:count], [feed.take(count) for feed in feeds]
                if count == 1:  # as large answers come
                    _share_equal(lot[2])
                del ids[:count], payloads[:count]
                weight -= sum(map(len, lot[1]))
                yield lot
                lot[2].clear()
    finally:
        for pool, feed in zip(pools, feeds, strict=True):
            pool.cancel(feed)


def _share_equal(answers: list[list[Answer]]) -> None:
    """Keep one copy of one case's equal answers. Comparing them again then costs nothing."""
    for others in answers[1:]:
        if type(others[0]) is bytes and others[0] == answers[0][0]:
            others[0] = answers[0][0]


def _read(
    cases: Iterator[tuple[str, Payload]], count: int, unusable: Callable[[str, str], None]
) -> tuple[list[str], list[bytes], int, bool]:
    ids: list[str] = []
    payloads: list[bytes] = []
    size = 0
    for case, payload in cases:
        if isinstance(payload, Unusable):
            unusable(case, payload.reason)
        else:
            ids.append(case)
            payloads.append(payload)
            size += len(payload)
        count -= 1
        if not count or size > _BLOCK_BYTES:
            return ids, payloads, size, True
    return ids, payloads, size, False
