"""Turns the workers' coverage data into the report's figures."""

import json
import linecache
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from attrs import evolve, frozen

from oracle.core.results import CoverageScore, FileCoverage, SourceLine
from oracle.environments.changes import Changes
from oracle.errors import OracleError
from oracle.support.json_records import EMPTY, from_json
from oracle.worker.coverage.meter import DATA, FILES

_SOURCE_LINES = 100


@frozen
class Region:
    """The lines and branches of one function that ran and were missed, named as in coverage.py's JSON report."""

    executed_lines: tuple[int, ...]
    executed_branches: tuple[tuple[int, int], ...]
    missing_lines: tuple[int, ...]
    missing_branches: tuple[tuple[int, int], ...]
    excluded_lines: tuple[int, ...] = ()
    changed_lines: tuple[int, ...] = ()
    """The first line of each statement that differs from the reference's revision or release."""
    texts: tuple[tuple[int, str], ...] = ()
    """The lines that were missed or begin a missed branch, by number. A merge may run where the source is not."""

    def __add__(self, other: "Region") -> "Region":
        """A line or branch is missed only where both runs missed it."""
        return evolve(
            self,
            executed_lines=tuple({*self.executed_lines, *other.executed_lines}),
            executed_branches=tuple({*self.executed_branches, *other.executed_branches}),
            missing_lines=tuple({*self.missing_lines} & {*other.missing_lines}),
            missing_branches=tuple({*self.missing_branches} & {*other.missing_branches}),
        )

    @property
    def ran(self) -> set[int]:
        """The lines that ran and count."""
        return {*self.executed_lines} - {*self.excluded_lines}


Regions = dict[str, dict[str, Region]]
"""By file and function."""


def regions_in(folder: Path) -> Regions:
    """Read the workers' data, for the bodies of functions only. The rest runs on import, and would pad the figure."""
    return {
        path: {
            name: _with_texts(from_json(Region, measured), path) for name, measured in file["functions"].items() if name
        }
        for path, file in json.loads(_write_report(folder).read_bytes())["files"].items()
    }


def _with_texts(region: Region, path: str) -> Region:
    linecache.checkcache(path)
    numbers = sorted({*region.missing_lines, *(start for start, _ in region.missing_branches)})
    return evolve(region, texts=tuple((number, linecache.getline(path, number).rstrip()) for number in numbers))


def with_changes(regions: Regions, earlier: Callable[[Path], Path | None]) -> Regions:
    """The regions with their changed lines. `earlier` gives the place of a file in the older version, if it has one."""
    files = {path: Path(path).resolve() for path in regions}
    old = {path: str(found) for path, file in files.items() if (found := earlier(file))}
    changed: dict[str, set[int]] = defaultdict(set)
    for change in Changes({path: str(files[path]) for path in old}, old).all:
        # Coverage counts a statement by its first line.
        changed[change.file] |= {min(triggers)[1] for triggers in change.lines.values() if not change.is_data}

    def marked(path: str, region: Region) -> Region:
        measured = {*region.ran, *region.missing_lines}
        return evolve(region, changed_lines=tuple(sorted(changed[str(files[path])] & measured)))

    return {path: {name: marked(path, each) for name, each in inner.items()} for path, inner in regions.items()}


def score_of(runs: Sequence[Regions]) -> CoverageScore | None:
    """What several runs over one source covered between them. None where the source has no function."""
    first, *others = [regions for regions in runs if regions] or [{}]
    files, ran, total = [], 0, 0
    for path, functions in first.items():
        regions = [sum((other[path][name] for other in others), region) for name, region in functions.items()]
        done = sum(len(region.ran) + len(region.executed_branches) for region in regions)
        missed = sum(len(region.missing_lines) + len(region.missing_branches) for region in regions)
        if done or missed:
            missing = sorted(gap for region in regions for gap in _gaps(region))
            changed = sorted(line for region in regions for line in region.changed_lines)
            not_run = sorted(line for region in regions for line in {*region.changed_lines} & {*region.missing_lines})
            gaps = ", ".join(text for _, text in missing)
            source = sorted((line for region in regions for line in _source(region)), key=lambda line: line.number)
            file = FileCoverage(path, 100 * done / (done + missed), gaps, tuple(changed), tuple(not_run))
            files.append(
                evolve(file, source=tuple(source[:_SOURCE_LINES]) or EMPTY, more_source=len(source[_SOURCE_LINES:]))
            )
            ran, total = ran + done, total + done + missed
    return CoverageScore(100 * ran / total, tuple(files)) if total else None


def _write_report(folder: Path) -> Path:
    try:
        import coverage
    except ImportError:
        raise OracleError("--cov needs coverage.py", hint="install oracle-difftest[cov]") from None
    meter, report = coverage.Coverage(str(folder / DATA), branch=True, config_file=False), folder / "report.json"
    try:
        with warnings.catch_warnings(action="ignore"):
            meter.combine([str(folder)])
            meter.get_data().add_arcs({path: [] for path in json.loads((folder / FILES).read_bytes())})
            meter.json_report(json.loads((folder / FILES).read_bytes()), outfile=str(report))
    except coverage.CoverageException as error:
        raise OracleError(f"cannot measure coverage: {error}", hint="name only valid Python with --cov") from None
    finally:
        meter.get_data().close(force=True)
    return report


def _gaps(region: Region) -> Iterator[tuple[int, str]]:
    """Runs of lines that were missed, and the branches not taken between lines that were not."""
    missing = set(region.missing_lines)
    for missed, run in groupby(sorted(missing | region.ran), missing.__contains__):
        first, *rest = run
        if missed:
            yield first, f"{first}-{rest[-1]}" if rest else str(first)
    for start, end in _branches_alone(region):
        yield start, f"{start}->{end if end > 0 else 'exit'}"


def _branches_alone(region: Region) -> list[tuple[int, int]]:
    """The branches not taken that no missed line accounts for."""
    return sorted(branch for branch in region.missing_branches if not {*region.missing_lines} & {*branch})


def _source(region: Region) -> Iterator[SourceLine]:
    branches = _branches_alone(region)
    for number, text in region.texts:
        never_to = tuple(end for start, end in branches if start == number)
        if never_to or number in region.missing_lines:
            yield SourceLine(number, text, never_to)
