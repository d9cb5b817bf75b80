"""--cov as part of a run.

The subject is measured while it is compared. Where that took in cases that were not compared, or lost a worker's
data, the compared cases are run again by themselves.
"""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.core.outcomes import DEAD, Answer, Kind
from oracle.engine.extension import Extension
from oracle.engine.pump import pump
from oracle.errors import OracleError
from oracle.features.coverage.summary import Regions, regions_in, shortfall, summarize
from oracle.runner.launch import Launch
from oracle.worker.loading import BUNDLED

if TYPE_CHECKING:
    from oracle.engine.run import Run

_NOT_COMPARED = {*DEAD, Kind.UNSUPPORTED}


class Coverage(Extension):
    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        if not run.options.cov:
            raise OracleError("--min-cov needs to know what to measure", hint="add --cov PACKAGE")
        self._subjects = range(0) if run.comparison.replaying else run.comparison.subjects
        if self._subjects and run.options.in_process:
            raise OracleError("--cov cannot tell the sides apart in one process", hint="drop --in-process")
        self.folders: dict[int, Path] = {}
        self.regions: dict[int, Regions] = {}
        self._again = set(self._subjects if run.options.dask else ())
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        self._lots = 0

    def launches(self, launches: list[Launch]) -> list[Launch]:
        for subject in self._subjects:
            target = launches[subject].target
            if isinstance(target, str) and target.partition(":")[0] in BUNDLED:
                message = f"--cov measures Python that a worker imports, and {launches[subject].name} is not that"
                raise OracleError(message, hint="name the subject as module:function, or drop --cov")
            if subject not in self._again:
                launches[subject] = self._metered(launches[subject], subject)
        return launches

    def _metered(self, launch: Launch, subject: int) -> Launch:
        folder = self.folders[subject] = Path(tempfile.mkdtemp(dir=self.run.runner.scratch))
        home = launch.target.rpartition(":")[0] if isinstance(launch.target, str) else ""
        start = (
            "oracle.worker.coverage.meter:start",
            (self.run.options.cov, home if home.endswith(".py") else None, str(folder)),
        )
        return evolve(
            launch, before=(*launch.before, start), wrap=(*launch.wrap, ("oracle.worker.coverage.meter:Metered", ()))
        )

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        left_out = [
            {n for n, answer in enumerate(side) if not isinstance(answer, bytes) and answer.kind in _NOT_COMPARED}
            for side in answers
        ]
        skipped = {subject: left_out[subject] | left_out[-1] for subject in self._subjects}
        self._again.update(subject for subject in self._subjects if skipped[subject])
        pickle.dump((ids, payloads, skipped), self._spool)
        self._lots += 1

    def finish(self) -> None:
        run = self.run
        for subject in self._subjects:
            tally = run.tallies[subject]
            if subject in self._again or run.cut_short:
                self._measure_again(subject)
            self.regions[subject] = regions_in(self.folders[subject]) if subject in self.folders else {}
            coverage = summarize(self.regions[subject])
            tally.hollow += shortfall(coverage, run.options)
            if coverage is None:
                continue
            tally.extra["coverage"] = coverage
            if not coverage["percent"]:
                tally.notes.append("the subject ran none of the code that --cov names; is another copy of it imported?")

    def _measure_again(self, subject: int) -> None:
        run = self.run
        if not run.pools[subject].repeatable:
            run.tallies[subject].notes.append("coverage includes cases that were not compared, since none can be rerun")
            return
        run.phase = "measuring coverage"
        pool = run.runner.pool(self._metered(run.launches[subject], subject))
        pool.ready()
        for _ in pump(run.runner, [pool], self._compared(subject), lambda case, reason: None):
            pass
        pool.close()

    def _compared(self, subject: int) -> Iterator[tuple[str, bytes]]:
        self._spool.seek(0)
        for _ in range(self._lots):
            ids, payloads, skipped = pickle.load(self._spool)
            yield from (case for n, case in enumerate(zip(ids, payloads, strict=True)) if n not in skipped[subject])

    def close(self) -> None:
        self._spool.close()
