"""Shrinks cases while holding their symptoms, so that one bug does not slide into another."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from attrs import define, evolve, frozen

from oracle.core.outcomes import DEAD, Kind
from oracle.core.verdict import Standing
from oracle.inputs.intake import arguments_in
from oracle.inputs.source import Source, Supply
from oracle.triage.collect import Member
from oracle.triage.criterion import Trial
from oracle.triage.input_shapes import Repair, essence, repairs
from oracle.triage.rerun import Rerunner
from oracle.triage.shrink_values import shrink_value
from oracle.triage.symptoms import Symptom, symptoms_of
from oracle.values.node import Frozen
from oracle.values.payload import payload_of
from oracle.values.stored_names import stable

_CALLS = 1_500
_GENERATED_CALLS = 400
_DEATHS = {Kind.CRASHED: 25, Kind.TIMED_OUT: 10}  # each costs a new worker, or a wait
_SHRUNK_WELL = 160  # bytes of payload
_CACHED_BYTES = 2_000

Result = tuple[Trial, list[Symptom]]
Resembled = Callable[[Trial, Symptom], frozenset[str] | None]
"""Gives the ids of the known findings that a case resembles."""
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


@define
class _Job:
    member: Member
    best: Member
    resembled: Resembled
    resembles: frozenset[str] | None
    calls: int = 0
    deaths: int = 0
    finished: bool = False

    @property
    def hangs(self) -> bool:
        return self.member.trial.hung

    @property
    def spent(self) -> bool:
        return self.calls >= _CALLS or self.deaths >= _DEATHS[Kind.TIMED_OUT if self.hangs else Kind.CRASHED]

    def count(self, trial: Trial) -> None:
        self.calls += 1
        if {trial.subject.kind, trial.reference.kind} & DEAD:
            self.deaths += 10 if trial.hung and not self.hangs else 1

    def shown_by(self, result: Result) -> Member | None:
        trial, symptoms = result
        symptom = self.best.symptom.persists_in(symptoms, trial.payload)
        if symptom and self.resembles is not None and not (self.resembled(trial, symptom) or set()) <= self.resembles:
            return None  # it has slid into a known bug
        return Member(evolve(trial, case=self.member.trial.case), symptom) if symptom else None


class Shrinking:
    """Shrinks many cases at once, within budgets.

    The budgets count calls, so that a run's result does not depend on the machine. The deadline is a last resort.
    """

    def __init__(
        self, rerunner: Rerunner, source: Source, supply: Supply, deadline: float, resembled: Resembled
    ) -> None:
        self.calls = 0
        self.out_of_time = False
        self._rerunner = rerunner
        self._source, self._supply = source, supply
        self._deadline = deadline
        self._resembled = resembled
        self._seen: dict[tuple[str, bytes], Result] = {}
        # Waiting out the whole limit for each candidate that hangs would take minutes.
        self._hasty = rerunner.impatient(
            max(rerunner.runner.limits.timeout / 20, min(0.25, rerunner.runner.limits.timeout))
        )

    def shrink(self, members: Sequence[Member]) -> list[Small]:
        jobs = [_Job(each, each, self._resembled, self._resembled(each.trial, each.symptom)) for each in members]
        running = [(job, self._steps(job)) for job in jobs if not self._late() and not self._by_its_source(job)]
        results: Sequence[Any] = [None] * len(running)
        while running and not self._late():
            asked = [
                (job, steps, self._advance(job, steps, result))
                for (job, steps), result in zip(running, results, strict=True)
            ]
            running = [(job, steps) for job, steps, payload in asked if payload is not None]
            results = self._try([(job, payload) for job, _, payload in asked if payload is not None])
        return [Small(job.member, job.best, self._shape(job.best), job.finished) for job in jobs]

    def _late(self) -> bool:
        self.out_of_time = self.out_of_time or time.monotonic() > self._deadline
        return self.out_of_time

    def _shape(self, member: Member) -> frozenset[str] | None:
        payload = member.trial.payload
        return essence(self._rerunner.describe(payload)[0]) if len(stable(payload)) <= _SHRUNK_WELL else None

    def _by_its_source(self, job: _Job) -> bool:
        """A generated input shrinks within its strategy, and some inputs not at all."""
        kept = {job.member.trial.payload: job.member}

        def keeps(payload: bytes) -> bool:
            member = None if job.spent or self._late() else job.shown_by(self._try([(job, payload)])[0])
            if member:
                kept[payload] = job.best = member
            return member is not None

        trial = job.member.trial
        final = self._source.shrink(trial.case, trial.payload, keeps, _GENERATED_CALLS, self._supply)
        if final is not None:
            job.best = kept.get(final, job.member)
            job.finished = not (job.spent or job.calls >= _GENERATED_CALLS - 1 or self.out_of_time)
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
            while True:
                member = None
                allowed = not keys or arguments_in(payload_of(candidate), keys) == given
                if allowed and (repair is None or (repaired := repair(candidate)) != candidate):
                    member = job.shown_by((yield payload_of(candidate)))
                if member and repair and job.shown_by((yield payload_of(repaired))):
                    member = None  # it fails even when repaired, so another bug has crept in
                job.best = member or job.best
                candidate = shrinker.send(member is not None)
        job.finished = True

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
                job.count(result[0])
        return None

    def _key(self, job: _Job, payload: bytes) -> tuple[str, bytes]:
        # A side may read the file's extension from the id.
        case = job.member.trial.case
        return case.rpartition(".")[2] if "." in case else "", payload

    def _try(self, asked: Sequence[tuple[_Job, bytes]]) -> list[Result]:
        keys = [self._key(job, payload) for job, payload in asked]
        results = {key: self._seen[key] for key in keys if key in self._seen}
        for rerunner, hangs in ((self._rerunner, False), (self._hasty, True)):
            cases = {
                key: (job.member.trial.case, payload)
                for key, (job, payload) in zip(keys, asked, strict=True)
                if job.hangs is hangs and key not in results
            }
            self.calls += len(cases)
            trials = rerunner.warm(list(cases.values()))
            results |= {key: (trial, symptoms_of(trial)) for key, trial in zip(cases, trials, strict=True)}
        self._seen |= {key: result for key, result in results.items() if result[0].weight < _CACHED_BYTES}
        for key, (job, _) in zip(keys, asked, strict=True):
            job.count(results[key][0])
        return [results[key] for key in keys]
