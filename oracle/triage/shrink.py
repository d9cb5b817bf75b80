"""Shrinks cases while holding their symptoms, so that one bug does not slide into another."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from attrs import Factory, define, evolve, frozen

from oracle.core.outcomes import DEAD, Kind
from oracle.core.verdict import Standing
from oracle.inputs.intake import arguments_in
from oracle.inputs.source import Source, Supply
from oracle.triage.collect import Collector, Member
from oracle.triage.criterion import Trial
from oracle.triage.edits import Result, is_part, neighbours, text_of
from oracle.triage.input_shapes import Repair, essence, repairs
from oracle.triage.likeness import keeps_its_manner
from oracle.triage.rerun import Rerunner
from oracle.triage.shrink_values import shrink_value
from oracle.triage.symptoms import symptoms_of
from oracle.values.node import Frozen
from oracle.values.payload import payload_of
from oracle.values.stored_names import stable

_CALLS = 1_500
_GENERATED_CALLS = 400
_DEATHS = {Kind.CRASHED: 25, Kind.TIMED_OUT: 10}  # each costs a new worker, or a wait
_SHRUNK_WELL = 160  # bytes of payload
_CACHED_BYTES = 2_000
_NEAR = 300
_NEIGHBOURS = 150

Allowed = Callable[[Trial], bool]
"""What else a smaller input must meet, beside showing the symptom."""
T = TypeVar("T")
Steps = Generator[bytes, Result, T]
"""Yields payloads to try, and is told how each went."""


@frozen
class Small:
    """What shrinking made of a case."""

    original: Member
    best: Member
    shape: frozenset[str] | None
    """None where the input is still so large that most of it is not the cause."""
    finished: bool
    """False where a budget ran out first."""
    near: Sequence[Result] = ()
    """The inputs that were tried last, which are those most like the smallest."""
    free: bool = False
    """True where its source sets no bounds to what may be made of it."""
    arguments: tuple[str, ...] = ()
    """What a command gets as arguments from it, where those had to stay as they were given."""


class _Enough(Exception):
    """Ends a source's own shrinker, which would otherwise go on making candidates."""


@define
class _Job:
    member: Member
    best: Member
    collector: Collector
    resembles: frozenset[str] | None
    allowed: Allowed | None
    near: deque[Result] = Factory(lambda: deque(maxlen=_NEAR))
    free: bool = False
    calls: int = 0
    deaths: int = 0
    finished: bool = False

    @property
    def hangs(self) -> bool:
        return self.member.trial.hung

    @property
    def spent(self) -> bool:
        return self.calls >= _CALLS or self.deaths >= _DEATHS[Kind.TIMED_OUT if self.hangs else Kind.CRASHED]

    @property
    def position(self) -> tuple[bytes, str, frozenset[str] | None]:
        """Jobs that have come to the same position would go on in the same way."""
        return self.best.trial.payload, self.best.symptom.tight, self.resembles

    def count(self, result: Result) -> None:
        trial = result[0]
        self.calls += 1
        if trial.weight < _CACHED_BYTES:
            self.near.append(result)
        if {trial.subject.kind, trial.reference.kind} & DEAD:
            self.deaths += 10 if trial.hung and not self.hangs else 1

    def _only_drops_parts(self, smaller: Trial) -> bool:
        """What a part of the input shows was there before. Only a changed word can bring in a bug that was not."""
        ours, theirs = text_of(smaller.payload), text_of(self.best.trial.payload)
        return not ours or theirs is None or is_part(ours, theirs)

    def shown_by(self, result: Result) -> Member | None:
        trial, symptoms = result
        held, without_data = self.best.symptom, self.collector.names.without_data
        symptom = held.persists_in(symptoms, trial.payload)
        if not symptom and symptoms and (general := without_data(held)):
            symptom = next((each for each in symptoms if without_data(each) == general), None)
        if not symptom or not (keeps_its_manner(held, symptom) or self._only_drops_parts(trial)):
            return None
        if (
            self.resembles is not None
            and not (self.collector.cover.resembled(trial, symptom) or set()) <= self.resembles
        ):
            return None  # it has slid into a known bug
        trial = evolve(trial, case=self.member.trial.case)
        return None if self.allowed and not self.allowed(trial) else Member(trial, symptom)


class Shrinking:
    """Shrinks many cases at once, within budgets.

    The budgets count calls, so that a run's result does not depend on the machine. The deadline is a last resort.
    """

    def __init__(
        self, rerunner: Rerunner, source: Source, supply: Supply, deadline: float, collector: Collector
    ) -> None:
        self.calls = 0
        self.out_of_time = False
        self._rerunner = rerunner
        self._source, self._supply = source, supply
        self.deadline = deadline
        self._collector = collector
        self._ends: dict[tuple[bytes, str, frozenset[str] | None], deque[Result]] = {}
        """The positions at which jobs have finished, with what they tried last."""
        self._shapes: dict[bytes, frozenset[str] | None] = {}
        self._seen: dict[tuple[str, bytes], Result] = {}
        # Waiting out the whole limit for each candidate that hangs would take minutes.
        self._hasty = rerunner.impatient(
            max(rerunner.runner.limits.timeout / 20, min(0.25, rerunner.runner.limits.timeout))
        )

    def shrink(self, members: Sequence[Member], allowed: Allowed | None = None) -> list[Small]:
        jobs = [self._job(member, allowed) for member in members]
        running = [(job, self._steps(job)) for job in jobs if not self._late() and not self._by_its_source(job)]
        results: Sequence[Any] = [None] * len(running)
        while running and not self._late():
            asked = [
                (job, steps, self._advance(job, steps, result))
                for (job, steps), result in zip(running, results, strict=True)
            ]
            running = [(job, steps) for job, steps, payload in asked if payload is not None]
            results = self._try([(job, payload) for job, _, payload in asked if payload is not None])
        return list(map(self._small, jobs))

    def _small(self, job: _Job) -> Small:
        given = arguments_in(job.best.trial.payload, self._supply.argument_keys) if job.free else None
        arguments = (given,) if isinstance(given, str) else ()
        return Small(job.member, job.best, self._shape(job.best), job.finished, job.near, job.free, arguments)

    def around(self, smalls: Sequence[Small]) -> list[list[Result]]:
        """For each smallest input, the results of inputs that differ from it a little and that its source allows."""
        jobs = [self._job(small.best, None) for small in smalls]
        asked = [(job, each) for job, small in zip(jobs, smalls, strict=True) for each in self._neighbours(small)]
        self._try(asked)
        return [[*small.near, *job.near] for job, small in zip(jobs, smalls, strict=True)]

    def _neighbours(self, small: Small) -> list[bytes]:
        trial, keys = small.best.trial, self._supply.argument_keys
        tried = [trial, *(each for each, _ in small.near)]
        ends = {side.kind for each in tried for side in (each.subject, each.reference)}
        if small.shape is None or ends & DEAD or self._late():  # near one crash or hang there may be a hundred
            return []
        value, storable = self._rerunner.describe(trial.payload)
        given = arguments_in(trial.payload, keys)
        payloads = dict.fromkeys(map(payload_of, neighbours(value) if storable else ()))
        chosen = [each for each in payloads if not keys or arguments_in(each, keys) == given][:_NEIGHBOURS]
        return chosen if small.free else self._source.admitted(trial.case, chosen)

    def _job(self, member: Member, allowed: Allowed | None) -> _Job:
        resembles = self._collector.cover.resembled(member.trial, member.symptom)
        return _Job(member, member, self._collector, resembles, allowed)

    def _has_arrived(self, job: _Job) -> bool:
        """Whether another job has finished where this one is. That saves the last round, which is the longest."""
        if not job.allowed and (near := self._ends.get(job.position)) is not None:
            job.near, job.finished = near.copy(), True
        return job.finished

    def _finish(self, job: _Job) -> None:
        job.finished = True
        if not job.allowed:
            self._ends.setdefault(job.position, job.near)

    def _late(self) -> bool:
        late = time.monotonic() > self.deadline
        self.out_of_time |= late
        return late

    def _shape(self, member: Member) -> frozenset[str] | None:
        payload = member.trial.payload
        if payload not in self._shapes:
            small = len(stable(payload)) <= _SHRUNK_WELL
            self._shapes[payload] = essence(self._rerunner.describe(payload)[0]) if small else None
        return self._shapes[payload]

    def _by_its_source(self, job: _Job) -> bool:
        """A generated input shrinks within its strategy, and some inputs not at all."""
        kept = {job.member.trial.payload: job.member}

        def keeps(payload: bytes) -> bool:
            if job.spent or self._late() or self._has_arrived(job) or not (results := self._try([(job, payload)])):
                raise _Enough
            if member := job.shown_by(results[0]):
                kept[payload] = job.best = member
            return member is not None

        trial = job.member.trial
        try:
            final = self._source.shrink(trial.case, trial.payload, keeps, _GENERATED_CALLS, self._supply)
        except _Enough:
            return True
        job.free = final is None
        if final is not None:
            job.best = kept.get(final, job.member)
            if not (job.spent or job.calls >= _GENERATED_CALLS - 1):
                self._finish(job)
        return final is not None

    def _steps(self, job: _Job) -> Steps[None]:
        value, storable = self._rerunner.describe(job.member.trial.payload)
        if not storable:
            return
        keys = self._supply.argument_keys
        given = arguments_in(job.member.trial.payload, keys)
        if given is job.member.trial.payload:  # All of it makes a command's arguments.
            job.finished = True
            return
        repair = None if keys else (yield from self._repair(job, value))
        shrinker = shrink_value(value, fixed_top=self._supply.unpack or self._source.unpack)
        with suppress(StopIteration):
            candidate = next(shrinker)
            while not self._has_arrived(job):
                member = None
                allowed = not keys or arguments_in(payload_of(candidate), keys) == given
                if allowed and (repair is None or (repaired := repair(candidate)) != candidate):
                    member = job.shown_by((yield payload_of(candidate)))
                if member and repair and job.shown_by((yield payload_of(repaired))):
                    member = None  # it fails even when repaired, so another bug has crept in
                job.best = member or job.best
                candidate = shrinker.send(member is not None)
        self._finish(job)

    @staticmethod
    def _repair(job: _Job, value: Frozen) -> Steps[Repair | None]:
        """An edit after which the sides agree. A wrong True or False has no other mark of its cause."""
        if all(type(difference.subject) is not bool for difference in job.member.symptom.differences):
            return None
        for repair in repairs(value):
            trial, _ = yield payload_of(repair(value))
            # Taking out a separator makes both sides say no, which shows nothing.
            if trial.verdict.standing is Standing.AGREED and trial.subject.value is not False:
                return repair
        return None

    def _advance(self, job: _Job, steps: Steps[None], result: Any) -> bytes | None:
        """The job's next payload that has not been tried before."""
        with suppress(StopIteration):
            while not job.spent:
                payload = steps.send(result)
                if (result := self._seen.get(self._key(job, payload))) is None:
                    return payload
                job.count(result)
        return None

    def _key(self, job: _Job, payload: bytes) -> tuple[str, bytes]:
        # A side may read the file's extension from the id.
        case = job.member.trial.case
        return case.rpartition(".")[2] if "." in case else "", payload

    def _try(self, asked: Sequence[tuple[_Job, bytes]]) -> list[Result]:
        """A result for each, or none at all where time ran out."""
        keys = [self._key(job, payload) for job, payload in asked]
        results = {key: self._seen[key] for key in keys if key in self._seen}
        for rerunner, hangs in ((self._rerunner, False), (self._hasty, True)):
            cases = {
                key: (job.member.trial.case, payload)
                for key, (job, payload) in zip(keys, asked, strict=True)
                if job.hangs is hangs and key not in results
            }
            self.calls += len(cases)
            trials = rerunner.warm(list(cases.values()), self.deadline)
            if len(trials) < len(cases):
                self.out_of_time = True
                return []
            results |= {key: (trial, symptoms_of(trial)) for key, trial in zip(cases, trials, strict=True)}
        self._seen |= {key: result for key, result in results.items() if result[0].weight < _CACHED_BYTES}
        for key, (job, _) in zip(keys, asked, strict=True):
            job.count(results[key])
        return [results[key] for key in keys]
