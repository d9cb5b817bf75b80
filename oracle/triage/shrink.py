"""Shrinks cases while holding their symptoms, so that one bug does not slide into another."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import define, frozen

from oracle.core.outcomes import DEAD, Kind
from oracle.core.values.payload import pack, pack_frozen
from oracle.core.values.wire import Dumper
from oracle.inputs.source import Source, Supply
from oracle.triage.bench import Bench
from oracle.triage.collect import Member
from oracle.triage.shapes import shape
from oracle.triage.shrink_text import Shrinker
from oracle.triage.shrink_values import shrink_value
from oracle.triage.standard import Trial
from oracle.triage.symptoms import Symptom, symptoms_of

_CALLS = 1_500
_GENERATED_CALLS = 400
_DEATHS = {Kind.CRASHED: 25, Kind.TIMED_OUT: 10}  # each costs a new worker, or a wait
_SHRUNK_WELL = 160  # bytes of payload
_CACHED_BYTES = 2_000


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
    steps: Shrinker[Any] | None = None
    calls: int = 0
    deaths: int = 0
    cut: bool = True
    candidate: bytes | None = None


def payload_of(value: Any) -> bytes:
    plain = type(value) in (str, bytes, int) or Dumper().dumps(value) is not None
    return pack(value) if plain else pack_frozen(value)


class Shrinking:
    """The budgets count calls, so that a run's result does not depend on the machine. The deadline is a last resort."""

    def __init__(self, bench: Bench, source: Source, supply: Supply, deadline: float) -> None:
        self.calls = 0
        self.out_of_time = False
        self._bench = bench
        self._source, self._supply = source, supply
        self._deadline = deadline
        self._seen: dict[tuple[str, bytes], tuple[Trial, list[Symptom]]] = {}
        # Waiting out the whole limit for each candidate that hangs would take minutes.
        self._hasty = bench.impatient(max(bench.runner.limits.timeout / 20, min(0.25, bench.runner.limits.timeout)))

    def shrink(self, members: Sequence[Member]) -> list[Small]:
        jobs = [_Job(member, member) for member in members]
        for job in jobs:
            if not self._late() and not self._by_its_source(job):
                value, storable = self._bench.describe(job.member.trial.payload)
                if storable:
                    job.steps = shrink_value(value, fixed_top=self._supply.unpack or self._source.unpack)
                    self._advance(job, None)
        while (waiting := [job for job in jobs if job.candidate is not None]) and not self._late():
            for job, keeps in zip(waiting, self._try(waiting), strict=True):
                self._advance(job, keeps)
        return [Small(job.member, job.best, self._shape(job.best), not (job.cut or self._spent(job))) for job in jobs]

    def _shape(self, member: Member) -> frozenset[str] | None:
        payload = member.trial.payload
        return shape(self._bench.describe(payload)[0]) if len(payload) <= _SHRUNK_WELL else None

    def _late(self) -> bool:
        self.out_of_time = self.out_of_time or time.monotonic() > self._deadline
        return self.out_of_time

    def _by_its_source(self, job: _Job) -> bool:
        """A generated input shrinks within its strategy, and some inputs, such as paths, not at all."""

        def keeps(payload: bytes) -> bool:
            job.candidate = payload
            if self._spent(job) or self._late():
                return False
            known = self._recall(job)
            return next(self._try([job])) if known is None else known

        trial = job.member.trial
        final = self._source.shrink(trial.case, trial.payload, keeps, _GENERATED_CALLS, self._supply)
        if final is not None and final != job.best.trial.payload:
            job.best = job.member
            if final != trial.payload:
                job.candidate = final
                next(self._try([job]))
        job.candidate, job.cut = None, final is None or job.calls >= _GENERATED_CALLS - 1 or self.out_of_time
        return final is not None

    def _advance(self, job: _Job, keeps: bool | None) -> None:
        assert job.steps
        try:
            while not self._spent(job):
                job.candidate = payload_of(job.steps.send(keeps))  # type: ignore[arg-type]
                if (keeps := self._recall(job)) is None:
                    return
        except StopIteration:
            job.cut = False
        job.candidate = None

    @staticmethod
    def _spent(job: _Job) -> bool:
        trial = job.member.trial
        deaths = min(_DEATHS.get(side.kind, _DEATHS[Kind.CRASHED]) for side in (trial.subject, trial.reference))
        return job.calls >= _CALLS or job.deaths >= deaths

    def _key(self, job: _Job) -> tuple[str, bytes]:
        # A side may read the file's extension from the id, and a law what is expected of it.
        assert job.candidate is not None
        case = job.member.trial.case
        return case if self._bench.standard.reads_ids else case.rpartition(".")[2] if "." in case else "", job.candidate

    def _recall(self, job: _Job) -> bool | None:
        seen = self._seen.get(self._key(job))
        return None if seen is None else self._keeps(job, *seen)

    def _try(self, jobs: Sequence[_Job]) -> Iterator[bool]:
        results: dict[tuple[str, bytes], tuple[Trial, list[Symptom]]] = {}
        for hangs in (False, True):
            cases = {
                self._key(job): (job.member.trial.case, job.candidate or b"") for job in jobs if _hangs(job) is hangs
            }
            self.calls += len(cases)
            trials = (self._hasty if hangs else self._bench).warm(list(cases.values()))
            results |= {key: (trial, symptoms_of(trial)) for key, trial in zip(cases, trials, strict=True)}
        self._seen |= {key: result for key, result in results.items() if _small(result[0])}
        return iter([self._keeps(job, *results[self._key(job)]) for job in jobs])

    @staticmethod
    def _keeps(job: _Job, trial: Trial, symptoms: list[Symptom]) -> bool:
        job.calls += 1
        kinds = {trial.subject.kind, trial.reference.kind}
        job.deaths += (10 if Kind.TIMED_OUT in kinds and not _hangs(job) else 1) if kinds & DEAD else 0
        symptom = job.best.symptom.persists_in(symptoms, trial.payload)
        if symptom:
            job.best = Member(
                Trial(job.member.trial.case, trial.payload, trial.subject, trial.reference, trial.verdict), symptom
            )
        return symptom is not None


def _hangs(job: _Job) -> bool:
    return Kind.TIMED_OUT in (job.member.trial.subject.kind, job.member.trial.reference.kind)


def _small(trial: Trial) -> bool:
    return len(trial.payload) + len(trial.subject.blob or b"") + len(trial.reference.blob or b"") < _CACHED_BYTES
