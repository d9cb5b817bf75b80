"""Times a subject and the reference in turns on the same cases, so that a busy machine slows both alike."""

import math
from collections.abc import Sequence
from statistics import median

from attrs import Factory, define, evolve

from oracle.core.outcomes import Answer, Kind, outcome_of
from oracle.runner.feed import Feed
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.triage.collect import Case
from oracle.values.wire import load_frozen

_RESOLUTION = 40e-9  # seconds; a smaller difference in one call is within what the clock and caches do


@define
class Times:
    """The seconds that each side took over the same work, round by round."""

    subject: list[float] = Factory(list)
    reference: list[float] = Factory(list)

    @property
    def usual(self) -> tuple[float, float]:
        """Each side's lower quartile. Noise only ever adds time, but the very best round may be luck."""
        quartile = (len(self.subject) - 1) // 4
        return sorted(self.subject)[quartile], sorted(self.reference)[quartile]

    @property
    def valid(self) -> bool:
        return not math.isnan(sum(self.subject) + sum(self.reference))

    def looks_slower(self, limit: float, calls: int = 1) -> bool:
        subject, reference = self.usual
        return self.valid and subject > limit * reference and subject - reference > _RESOLUTION * calls

    def is_slower(self, limit: float, calls: int = 1) -> bool:
        """Also in most pairs of neighbouring rounds, which a change in the machine's speed cannot bring about."""
        ratios = (ours / theirs for ours, theirs in zip(self.subject, self.reference, strict=True))
        return self.looks_slower(limit, calls) and median(ratios) > limit


def total(times: Sequence[Times]) -> Times:
    """The times of several cases, added up round by round."""
    ours, theirs = zip(*[each.subject for each in times], strict=True), zip(*[t.reference for t in times], strict=True)
    return Times(list(map(sum, ours)), list(map(sum, theirs)))


class Race:
    """Times a subject and the reference, in one worker each."""

    def __init__(self, runner: Runner, sides: Sequence[tuple[Launch, Hello]]) -> None:
        self.batched = any(hello.batched for _, hello in sides)
        self.primers: tuple[Case, Case] | None = None
        """Set where a side remembers its answers. Each round then gets new workers, warmed up on one of these."""
        self._runner = runner
        self._pools = [runner.pool(_timed(launch, hello), workers=1) for launch, hello in sides]
        self._rounds = 0

    def renew(self) -> None:
        """Go on in new processes. One may be faster than its twin for life, by where its memory lies."""
        for pool in self._pools:
            pool.close()

    def run(self, cases: Sequence[Case], times: Sequence[Times], *, rounds: int, passes: int = 1) -> None:
        """Add rounds to each case's `times`. A round holds the mean of `passes` calls."""
        for _ in range(rounds if cases else 0):
            self._rounds += 1
            found = self._first_calls(cases, *self.primers) if self.primers else self._in_turns(cases, passes)
            for each, (subject, reference) in zip(times, found, strict=True):
                each.subject.append(subject)
                each.reference.append(reference)

    def _first_calls(self, cases: Sequence[Case], primer: Case, spare: Case) -> list[tuple[float, float]]:
        distinct = {case[1]: case for case in cases}
        lots = [(spare, [distinct.pop(primer[1])])] if primer[1] in distinct else []
        found: dict[bytes, tuple[float, float]] = {}
        for first, lot in [*lots, (primer, list(distinct.values()))]:
            self.renew()
            found |= dict(zip((payload for _, payload in lot), self._in_turns([first, *lot], 1)[1:], strict=True))
        return [found[payload] for _, payload in cases]

    def _in_turns(self, cases: Sequence[Case], passes: int) -> list[tuple[float, float]]:
        for pool in self._pools:
            pool.start()
        # A side that is still loading would take the processor from the other.
        self._runner.run_until(lambda: all(worker.ready for pool in self._pools for worker in pool.workers))
        order = 1 if self._rounds % 2 else -1
        subject, reference = [self._time(pool, cases, passes) for pool in self._pools[::order]][::order]
        return list(zip(subject, reference, strict=True))

    def _time(self, pool: Pool, cases: Sequence[Case], passes: int) -> list[float]:
        feed = Feed(repeating=True)
        pool.submit(feed, [case for case, _ in cases] * passes, [payload for _, payload in cases] * passes)
        self._runner.run_until(lambda: len(feed.ready) == feed.submitted)
        seconds = [_seconds(answer, pool.timeout) for answer in feed.take(feed.submitted)]
        return [sum(seconds[index :: len(cases)]) / passes for index in range(len(cases))]


def _timed(launch: Launch, hello: Hello) -> Launch:
    stopwatch = f"oracle.worker.stopwatch:{'BatchStopwatch' if hello.batched else 'Stopwatch'}"
    bare = evolve(launch, parse=None, normalize=(), labels=None)
    # A fork of a host would pay for each page that it first touches, and the other side might not be one.
    return evolve(bare, wrap=((stopwatch, ()), *launch.wrap), own_import=True)


def _seconds(answer: Answer, timeout: float) -> float:
    """NaN where the call could not be timed."""
    if isinstance(answer, bytes):
        return float(load_frozen(answer))
    outcome = outcome_of(answer)
    return timeout if outcome.kind is Kind.TIMED_OUT else outcome.value if outcome.kind is Kind.RETURNED else math.nan
