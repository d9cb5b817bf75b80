"""A subject and the reference, timed in turns on the same cases, so that the machine's moods fall on both."""

import math
from collections.abc import Sequence
from statistics import median

from attrs import Factory, define, evolve

from oracle.core.outcomes import Answer, Kind, outcome_of
from oracle.core.values.wire import load_frozen
from oracle.runner.feed import Feed
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.triage.collect import Case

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
    ours, theirs = zip(*[each.subject for each in times], strict=True), zip(*[t.reference for t in times], strict=True)
    return Times(list(map(sum, ours)), list(map(sum, theirs)))


class Race:
    def __init__(self, runner: Runner, sides: Sequence[tuple[Launch, Hello]]) -> None:
        self.cold = False
        """Give every round new workers, for a side that remembers its answers."""
        self._runner = runner
        self._pools = [runner.pool(_timed(launch, hello), workers=1) for launch, hello in sides]
        self._rounds = 0

    def renew(self) -> None:
        """Go on in new processes. One may be faster than its twin for life, by where its memory lies."""
        for pool in self._pools:
            pool.close()

    def run(self, cases: Sequence[Case], times: Sequence[Times], *, rounds: int, passes: int = 1) -> None:
        """Add rounds to each case's `times`. A round holds the mean of `passes` calls."""
        passes = 1 if self.cold else passes
        for _ in range(rounds if cases else 0):
            if self.cold:
                self.renew()
            for pool in self._pools:
                pool.start()
            for pool in self._pools:
                self._runner.run_until(lambda pool=pool: all(worker.ready for worker in pool.workers))  # type: ignore[misc]
            self._rounds += 1
            for side in (0, 1) if self._rounds % 2 else (1, 0):
                seconds = self._time(self._pools[side], [*cases] * passes)
                for index, each in enumerate(times):
                    (each.subject, each.reference)[side].append(sum(seconds[index :: len(cases)]) / passes)

    def _time(self, pool: Pool, cases: Sequence[Case]) -> list[float]:
        feed = Feed(repeating=True)
        pool.submit(feed, [case for case, _ in cases], [payload for _, payload in cases])
        self._runner.run_until(lambda: len(feed.ready) == len(cases))
        return [_seconds(answer, pool.timeout) for answer in feed.take(len(cases))]


def _timed(launch: Launch, hello: Hello) -> Launch:
    stopwatch = f"oracle.slowdown.stopwatch:{'BatchStopwatch' if hello.batched else 'Stopwatch'}"
    return evolve(launch, wrap=((stopwatch, ()), *launch.wrap), parse=None, normalize=(), labels=None)


def _seconds(answer: Answer, timeout: float) -> float:
    """NaN where the call could not be timed."""
    if isinstance(answer, bytes):
        return float(load_frozen(answer))
    outcome = outcome_of(answer)
    return timeout if outcome.kind is Kind.TIMED_OUT else outcome.value if outcome.kind is Kind.RETURNED else math.nan
