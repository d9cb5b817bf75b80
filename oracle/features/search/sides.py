"""The sides as a search runs them: with probes in their code, and a short time limit."""

from array import array
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from oracle.core.outcomes import Outcome, outcome_of
from oracle.engine.extension import Running
from oracle.features.search.manners import Manner, manner_of
from oracle.runner.feed import Feed
from oracle.runner.launch import worker_settings
from oracle.runner.pool import Pool
from oracle.triage.symptoms import symptoms_of
from oracle.worker.search.probe import unprobed

Trace = tuple[bytes, bytes, Sequence[tuple[int, float]], Sequence[Any], int]
"""As `Recorder.trace` gives it."""

_NO_TRACE: Trace = b"", b"", (), (), 0
_LEAST_PATIENCE = 1.0
_ANSWER_SETTINGS = ("max_depth", "max_items", "max_output", "parse", "normalize", "messages", "public")


class Sides:
    """The search's own workers for each side, whose code reports the branches that it takes."""

    def __init__(self, run: Running) -> None:
        self._run = run
        self.pools = [self._pool(index) for index in range(len(run.launches))]
        for pool in self.pools:
            pool.start()

    def _pool(self, index: int) -> Pool:
        run = self._run
        launch = evolve(run.launches[index], labels=None)
        # A bundled adapter's own branches say nothing of the program behind it. And probes stay for the life of a
        # process, which must not be the caller's.
        if run.hellos[index].file and run.hellos[index].python and not run.comparison.options.in_process:
            settings = worker_settings(launch, run.runner.limits, run.runner.scratch)
            answering = {name: value for name, value in settings.items() if name in _ANSWER_SETTINGS} | {"labels": None}
            roster = self._roster(index)
            launch = evolve(
                launch, wrap=(*launch.wrap, ("oracle.worker.search.probe:Probe", (answering, index, roster)))
            )
        return run.runner.pool(launch)

    def _roster(self, index: int) -> str:
        return str(self._run.runner.scratch / f"probed-{index}")

    def unprobed(self) -> dict[str, str]:
        """The files that a side ran and that could get no probes, each with the reason."""
        return {file: why for index in range(len(self.pools)) for file, why in unprobed(self._roster(index)).items()}

    def limit_patience(self) -> None:
        """A hang may cost only a little of the budget. Whether it outlasts --timeout is settled by the real run."""
        cases = max(self._run.progress().cases, 1)
        for pool, real in zip(self.pools, self._run.pools, strict=True):
            pool.timeout = min(pool.timeout, max(_LEAST_PATIENCE, 100 * real.seconds / cases))

    def submit(self, ids: Sequence[str], payloads: Sequence[bytes]) -> list[Feed]:
        feeds = [Feed(detailed=self._run.comparison.criterion.detailed) for _ in self.pools]
        for pool, feed in zip(self.pools, feeds, strict=True):
            pool.submit(feed, ids, payloads)
        return feeds

    def cancel(self, feeds: Sequence[Feed]) -> None:
        for pool, feed in zip(self.pools, feeds, strict=True):
            pool.cancel(feed)

    def restart(self) -> None:
        for pool in self.pools:
            pool.close()

    def rows(self, case: str, payloads: Sequence[bytes]) -> list[Sequence[Outcome]]:
        """Every side's outcome for each input."""
        feeds = self.submit([case] * len(payloads), payloads)
        self._run.runner.run_until(lambda: all(len(feed.ready) == len(payloads) for feed in feeds))
        return list(zip(*[map(outcome_of, feed.ready) for feed in feeds], strict=True))

    def symptoms(self, payload: bytes, row: Sequence[Outcome]) -> tuple[tuple[int, str], ...]:
        """Each way that a subject fails the comparison's criterion on this input, with that subject."""
        return tuple(
            (subject, symptom.loose)
            for subject in self._run.comparison.subjects
            for symptom in symptoms_of(self._run.trial(subject, "", payload, row))
        )

    def manner(self, payload: bytes, row: Sequence[Outcome]) -> Manner:
        return manner_of(self._run.trial(subject, "", payload, row) for subject in self._run.comparison.subjects)


def trace_of(outcome: Outcome) -> Trace:
    """What the probes saw of a case. It is empty for a side without probes."""
    return outcome.remarks.get("trace", _NO_TRACE)


def branches_of(row: Sequence[Outcome]) -> frozenset[int]:
    """The branches that any side took on one input."""
    return numbers(b"".join(trace_of(outcome)[0] for outcome in row))


def numbers(packed: bytes) -> frozenset[int]:
    """The branch numbers that a trace holds as bytes."""
    return frozenset(array("I", packed))
