"""Runs inputs again on the sides, for one subject."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import Factory, evolve, frozen

from oracle.core.outcomes import Answer, Outcome, outcome_of
from oracle.core.rules import Rules
from oracle.runner.feed import Feed
from oracle.runner.launch import Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.triage.collect import Case
from oracle.triage.criterion import Criterion, Trial
from oracle.values.node import Frozen
from oracle.values.payload import Foreign, unpack, unpack_builtin
from oracle.values.wire import load_frozen
from oracle.worker.inputs import describe


@frozen
class Rerunner:
    """Runs cases again for triage, and judges them as the run did."""

    runner: Runner
    launches: Sequence[Launch]
    pools: Sequence[Pool]
    criterion: Criterion
    rules_between: Callable[[int, int], Rules]
    counterpart: Callable[[int, Sequence[Answer]], tuple[int, Answer]]
    """The side that a subject is held against, and its answer, given every side's answer to a case."""
    subject: int = 0
    _inspectors: list[Pool] = Factory(list)

    @property
    def sides(self) -> list[int]:
        """The sides that a verdict on this subject needs."""
        voting = self.counterpart(len(self.pools) - 1, [b""] * len(self.pools))[0] != len(self.pools) - 1
        return list(range(len(self.pools))) if voting else [self.subject, len(self.pools) - 1]

    @property
    def seconds(self) -> float:
        """How long those sides have spent on cases in the workers that `warm` uses."""
        return sum(self.pools[side].seconds for side in self.sides)

    def warm(self, cases: Sequence[Case], deadline: float = math.inf) -> list[Trial]:
        """On the workers that are running already. Past the deadline, it gives only the trials that have ended."""
        pools = [self.pools[side] for side in self.sides]
        return self._trials(pools, cases, detailed=self.criterion.detailed, deadline=deadline)

    def followed(self, side: int, cases: Sequence[Case], deadline: float) -> list[Outcome]:
        """One side's outcomes, which remark on their routes. Past the deadline, only those that have come."""
        feed, pool = Feed(repeating=True, followed=True), self.pools[side]
        if cases:
            pool.submit(feed, [case for case, _ in cases], [payload for _, payload in cases])
        self.runner.run_until(lambda: len(feed.ready) == len(cases) or time.monotonic() > deadline)
        if len(feed.ready) < len(cases):
            pool.cancel(feed)
        return list(map(outcome_of, feed.ready))

    def fresh(self, cases: Sequence[Case]) -> list[Trial]:
        """Each case in new workers of its own, with what it printed."""
        if self.runner.limits.in_process:
            return self._trials([self.pools[side] for side in self.sides], cases, detailed=True)
        return self._once(
            [self.runner.pool(evolve(self.launches[side], fresh=True)) for side in self.sides], cases, True
        )

    def in_order(self, cases: Sequence[Case]) -> Trial:
        """The last of these cases, after the others have run in the same new workers."""
        pools = [self.runner.pool(self.launches[side], workers=1) for side in self.sides]
        return self._once(pools, cases, self.criterion.detailed)[-1]

    def impatient(self, timeout: float) -> "Rerunner":
        return evolve(self, pools=[self.runner.pool(launch, timeout=timeout) for launch in self.launches])

    def describe(self, payload: bytes) -> tuple[Frozen, bool]:
        """An input's frozen form, and whether the input can be rebuilt from it."""
        try:
            return describe(lambda: unpack_builtin(payload))
        except Foreign:
            launch = self.launches[self.subject]
        if launch.forked or self.runner.limits.in_process:
            return describe(lambda: unpack(payload))
        if not self._inspectors:
            bare: dict[str, Any] = {"options": {}, "wrap": (), "normalize": (), "parse": None, "labels": None}
            inspector = evolve(
                launch, target="oracle.worker.inputs:Inspector", args=(launch.target,), fresh=False, mask=None, **bare
            )
            self._inspectors.append(self.runner.pool(inspector, workers=1))
        blob, storable = self._inspectors[0].call(payload).value or (None, False)
        return (load_frozen(blob) if blob else "(an input that cannot be shown)"), storable

    def _once(self, pools: list[Pool], cases: Sequence[Case], detailed: bool) -> list[Trial]:
        try:
            return self._trials(pools, cases, detailed=detailed)
        finally:
            for pool in pools:
                pool.leave()

    def _trials(
        self, pools: Sequence[Pool], cases: Sequence[Case], *, detailed: bool, deadline: float = math.inf
    ) -> list[Trial]:
        if not cases:
            return []
        ids, payloads = [case for case, _ in cases], [payload for _, payload in cases]
        feeds = [Feed(detailed=detailed, repeating=True) for _ in pools]
        for pool, feed in zip(pools, feeds, strict=True):
            pool.submit(feed, ids, payloads)
        trials: list[Trial] = []
        sides = self.sides
        while len(trials) < len(cases):
            self.runner.run_until(lambda: all(feed.ready for feed in feeds) or time.monotonic() > deadline)
            if not (count := min(len(feed.ready) for feed in feeds)):
                for pool, feed in zip(pools, feeds, strict=True):
                    pool.cancel(feed)
                break
            for row in zip(*[feed.take(count) for feed in feeds], strict=True):
                trials.append(self.judged(self.subject, cases[len(trials)], dict(zip(sides, row, strict=True))))
        return trials

    def judged(self, subject: int, case: Case, answers: Mapping[int, Answer]) -> Trial:
        """`answers` is by side, and holds at least those that a verdict on this subject needs."""
        row = list(answers.values())
        other, answer = (max(answers), row[-1]) if len(row) == 2 else self.counterpart(subject, row)
        ours, theirs = outcome_of(answers[subject]), outcome_of(answer)
        return Trial(*case, ours, theirs, self.criterion.judge(ours, theirs, self.rules_between(subject, other)))
