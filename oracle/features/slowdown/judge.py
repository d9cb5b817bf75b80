"""Decides whether one subject is too slow. Every case is screened, and only a result that repeats is believed.

Each case is timed two to five more times on each side. What comes near the limit gets 18 more rounds in three new pairs
of processes. It is a finding only where both the ratio of the lower quartiles and the median ratio of neighbouring
rounds are over the limit, and the difference is above 40 ns a call.
"""

import heapq
from collections.abc import Iterator, Sequence

from attrs import frozen

from oracle.features.slowdown.race import Race, Times, total
from oracle.triage.collect import Case

_SUSPECTS = 500
_SAMPLE = 1000
_KEPT_BYTES = 32 << 20
_PROCESSES = 3
_ROUNDS = 6
_SHORTEST_ROUND = 0.002
_LONGEST_ROUND = 0.1
_MOST_CALLS = 1000


@frozen
class Timed:
    """A case, with the seconds that each side usually takes over it."""

    case: Case
    subject: float
    reference: float

    @property
    def excess(self) -> float:
        return self.subject - self.reference


class Judge:
    """Screens the cases of one subject, and times the slow-looking ones again."""

    def __init__(self, race: Race, limit: float) -> None:
        self.cases = 0
        self.subject = self.reference = 0.0
        """Each side's seconds over all the cases that were timed."""
        self.unconfirmed = 0
        """Cases that looked slow, and were not timed again."""
        self._race, self._limit = race, limit
        self._suspects: list[Timed] = []
        self._sample: list[Timed] = []
        self._stride = 1

    def screen(self, cases: Sequence[Case]) -> None:
        times = [Times() for _ in cases]
        self._race.run(cases, times, rounds=2)
        # The very first call may load what the side needs, and a batch would share that time out.
        firsts = sorted({payload: index for index, (_, payload) in reversed(list(enumerate(cases)))}.values())
        if not (self._race.primers or self._race.batched) and _remembers([times[index] for index in firsts[1:]]):
            self._race.primers = cases[firsts[0]], cases[firsts[1]]
            return self.screen(cases)
        passes = _passes(cases, sum(max(each.usual) for each in times if each.valid))
        if passes > 1 and not self._race.primers:
            # So few calls of so fast a function are mostly warming up.
            times = [Times() for _ in cases]
            self._race.run(cases, times, rounds=3, passes=passes)
        # Two more rounds clear most of the cases that only met a busy moment, and mend the totals.
        doubtful = [i for i, each in enumerate(times) if each.looks_slower(self._limit) or _unsteady(each)]
        self._race.run([cases[i] for i in doubtful], [times[i] for i in doubtful], rounds=2, passes=passes)
        for case, each in zip(cases, times, strict=True):
            if each.valid:
                self._keep(Timed(case, *each.usual), suspect=each.looks_slower(_nearly(self._limit)))
        worst = _within_memory(heapq.nlargest(_SUSPECTS, self._suspects, key=lambda timed: timed.excess))
        self.unconfirmed += len(self._suspects) - len(worst)
        self._suspects = worst
        while len(self._sample) > _SAMPLE or len(_within_memory(self._sample)) < len(self._sample):
            self._sample, self._stride = self._sample[::2], 2 * self._stride
        return None

    def _keep(self, timed: Timed, *, suspect: bool) -> None:
        if self.cases % self._stride == 0:
            self._sample.append(timed)
        if suspect:
            self._suspects.append(timed)
        self.cases += 1
        self.subject += timed.subject
        self.reference += timed.reference

    def slower_overall(self) -> bool:
        """Whether the totals are over the limit, as repeats on an even sample of the cases bear out."""
        if self.subject <= _nearly(self._limit) * self.reference:
            return False
        step = int(sum(timed.subject for timed in self._sample) / _LONGEST_ROUND) + 1
        sample = self._sample[::step]
        times = [Times() for _ in sample]
        for _ in range(_PROCESSES):
            self._repeat(sample, times)
            valid = [each for each in times if each.valid]
            if not valid or not total(valid).looks_slower(_nearly(self._limit), len(valid)):
                return False
        if len(valid) == self.cases:
            self.subject, self.reference = (sum(each.usual[side] for each in valid) for side in (0, 1))
        return self.subject > self._limit * self.reference and total(valid).is_slower(self._limit, len(valid))

    def slow_cases(self) -> list[Timed]:
        """The worst first. The search ends with the first lot of suspects that holds any."""
        left = len(self._suspects)
        for lot in _lots(self._suspects):
            left -= len(lot)
            open_cases = [(timed, Times()) for timed in lot]
            for _ in range(_PROCESSES):
                self._repeat([timed for timed, _ in open_cases], [times for _, times in open_cases])
                open_cases = [pair for pair in open_cases if pair[1].looks_slower(_nearly(self._limit))]
            if slow := [Timed(timed.case, *times.usual) for timed, times in open_cases if times.is_slower(self._limit)]:
                self.unconfirmed += left
                return sorted(slow, key=lambda timed: -timed.excess)
        return []

    def _repeat(self, cases: Sequence[Timed], times: Sequence[Times]) -> None:
        if cases:
            plain = [timed.case for timed in cases]
            self._race.renew()
            self._race.run(plain, times, rounds=_ROUNDS, passes=_passes(plain, sum(timed.subject for timed in cases)))


def _passes(cases: Sequence[Case], seconds: float) -> int:
    """How often a round should go over cases that take this long once."""
    size = sum(len(payload) for _, payload in cases)
    return max(1, min(int(_SHORTEST_ROUND / max(seconds, 1e-9)), _MOST_CALLS // len(cases), _KEPT_BYTES // size))


def _nearly(limit: float) -> float:
    """The bar for a closer look, set low so that an unlucky reading loses no slowdown."""
    return 1 + (limit - 1) / 2


def _unsteady(times: Times) -> bool:
    return any(max(side) > 2 * min(side) for side in (times.subject, times.reference))


def _remembers(times: Sequence[Times]) -> bool:
    """Whether a side's second call on nearly any input is far quicker than its first, more than a JIT explains."""
    least = 2e-6 if len(times) >= 20 else 100e-6
    return any(
        sum(first > 10 * again and first - again > least for first, again in side) >= 0.8 * len(side) > 0
        for side in ([each.subject for each in times], [each.reference for each in times])
    )


def _within_memory(cases: list[Timed]) -> list[Timed]:
    room = _KEPT_BYTES
    return [timed for index, timed in enumerate(cases) if (room := room - len(timed.case[1])) > 0 or not index]


def _lots(cases: Sequence[Timed]) -> Iterator[list[Timed]]:
    lot: list[Timed] = []
    seconds = 0.0
    for timed in cases:
        lot.append(timed)
        if (seconds := seconds + timed.subject) > _LONGEST_ROUND:
            yield lot
            lot, seconds = [], 0.0
    if lot:
        yield lot
