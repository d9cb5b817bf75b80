"""--cov as part of a run.

The subject is measured while it is compared. Where that took in cases that were not compared, or lost a worker's
data, the compared cases are run again by themselves.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.outcomes import DEAD, Answer, Kind
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.engine.pump import pump
from oracle.engine.spool import Spool
from oracle.environments.resolve import Placed
from oracle.errors import OracleError
from oracle.features.coverage.summary import Regions, regions_in, score_of, with_changes
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.report.words import percent, plural, some
from oracle.runner.launch import Launch
from oracle.support.json_records import from_json
from oracle.worker.targets import parse_target

_NAMED = 8
_NOT_COMPARED = {*DEAD, Kind.UNSUPPORTED}


class Coverage(Extension):
    """Measures the lines and branches that each subject runs."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        if not self.options.cov:
            raise OracleError("--min-cov needs to know what to measure", hint="add --cov PACKAGE")
        self._subjects = range(0) if self.comparison.replaying else self.comparison.subjects
        if self._subjects and self.options.in_process:
            raise OracleError("--cov cannot tell the sides apart in one process", hint="drop --in-process")
        self._folders: dict[int, Path] = {}
        self._again = set(self._subjects if self.options.dask else ())
        self._compared = {subject: Spool(scratch) for subject in self._subjects}

    def counted_launch(self, side: int, launch: Launch) -> Launch:
        if side not in self._subjects:
            return launch
        if (target := parse_target(launch.target)).bundled and not target.code:
            message = f"--cov measures Python that a worker imports, and {launch.name} is not that"
            raise OracleError(message, hint="name the subject as module:function or asgi:module:app, or drop --cov")
        return launch if side in self._again else self._metered(launch, side)

    def _metered(self, launch: Launch, subject: int) -> Launch:
        folder = self._folders[subject] = Path(tempfile.mkdtemp(dir=self.scratch))
        home = (parse_target(launch.target).code or "").rpartition(":")[0]
        start = (
            "oracle.worker.coverage.meter:start",
            (self.options.cov, home if home.endswith(".py") else None, str(folder)),
        )
        return evolve(
            launch, before=(*launch.before, start), wrap=(*launch.wrap, ("oracle.worker.coverage.meter:Metered", ()))
        )

    def on_start(self, run: Running) -> None:
        self._run = run

    def on_batch(self, batch: Batch) -> None:
        for subject, spool in self._compared.items():
            cases = [(case, payload) for case, payload, row in batch.rows() if _ran(row[subject]) and _ran(row[-1])]
            spool.add(cases)
            if len(cases) < len(batch.ids):
                self._again.add(subject)

    def finish(self, ended: Ended) -> Contribution:
        subject, notes = ended.subject, []
        if subject not in self._subjects:
            return Contribution()
        if subject in self._again or ended.cut_short:
            if self._run.pools[subject].repeatable:
                self._measure_again(subject)
            else:
                notes.append("coverage includes cases that were not compared, since none can be rerun")
        regions = regions_in(self._folders[subject]) if subject in self._folders else {}
        return Contribution(notes=notes, measure=with_changes(regions, self._in_reference))

    def _in_reference(self, file: Path) -> Path | None:
        """Where the reference's revision or release would have a file of the subject."""
        reference = self._run.launches[-1]
        if not isinstance(reference, Placed) or self.options.vote:
            return None
        if revision := reference.place.revision:
            for launch in self._run.launches[:-1]:
                if isinstance(launch, Placed) and (own := launch.place.revision) and file.is_relative_to(own.folder):
                    return revision.folder / file.relative_to(own.folder)
            return revision.moved(file)
        top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        inner, release = file.relative_to(top), reference.place.release
        return release.packages / inner if release and (release.packages / inner.parts[0]).exists() else None

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        coverage = score_of(from_json(list[Regions], measures))
        if coverage is None:
            message = f"--cov {' '.join(options.cov)} has no function that could be measured"
            return Contribution(hollow=[Hollow("min-cov", message, "name the package that does the work")])
        hollow, notes = [], []
        if options.min_cov is not None and coverage.percent < options.min_cov:
            message = f"the cases ran {percent(coverage.percent)} of the code, under --min-cov {options.min_cov:g}"
            hollow.append(Hollow("min-cov", message, "add cases that reach the missing lines, or try --search"))
        if not coverage.percent:
            notes.append("the subject ran none of the code that --cov names; is another copy of it imported?")
        if changed := sum(len(file.changed) for file in coverage.files):
            missed = [f"{file.path}:{line}" for file in coverage.files for line in file.changed_missing]
            ran = f"{changed - len(missed):,} of {plural(changed, 'changed line')} ran"
            notes.append(ran + f"; not run: {some(missed, len(missed), _NAMED)}" * bool(missed))
        return Contribution(fields={"coverage": coverage}, hollow=hollow, notes=notes)

    def _measure_again(self, subject: int) -> None:
        run = self._run
        run.set_phase("measuring coverage")
        pool = run.runner.pool(self._metered(run.launches[subject], subject))
        pool.ready()
        for _ in pump(run.runner, [pool], iter(self._compared[subject]), lambda case, reason: None):
            pass
        pool.close()


def _ran(answer: Answer) -> bool:
    return isinstance(answer, bytes) or answer.kind not in _NOT_COMPARED
