"""Runs comparisons one after another into one report."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from attrs import asdict

from oracle.core.hollow import Hollow
from oracle.core.results import Report
from oracle.engine.entries import Ending, blank_entry
from oracle.engine.result import Result, overall_status
from oracle.engine.run import OnProgress, Run
from oracle.engine.secrecy import hide, hide_in_error
from oracle.errors import Missing, OracleError
from oracle.plan.comparison import Comparison
from oracle.state.known_findings import Entry, earlier_findings
from oracle.support.json_records import as_json, from_json

REPORT_VERSION = 1
_SHOWN = ("notes", "hollow", "rerun")
"""The parts of an entry that may quote a side's settings. Its answers were masked as they arrived."""


def run_all(
    comparisons: Sequence[Comparison],
    *,
    last: Report | None = None,
    progress: TextIO | None = None,
    keep_going: bool = False,
) -> Result:
    """`last` is the report of the run before. With `keep_going`, an error is reported and not raised."""
    started = time.monotonic()
    report: dict[str, Any] = {"oracle": REPORT_VERSION, "status": "", "timing": {"comparisons": {}}, "comparisons": []}
    for comparison in comparisons:
        secrets, before = comparison.secrets, len(report["comparisons"])
        try:
            _add(report, comparison, earlier_findings(last) if last else [], progress)
        except OracleError as error:
            hide_in_error(error, secrets)
            skip = isinstance(error, Missing) and comparison.options.optional and not comparison.options.no_skip
            if not (skip or keep_going):
                raise
            status = "skipped" if skip else "error"
            report["comparisons"] += [
                blank_entry(comparison, i, status, **{status: str(error)}) for i in comparison.subjects
            ]
        for entry in report["comparisons"][before:]:
            entry |= {key: hide(entry[key], secrets) for key in _SHOWN if key in entry}
            for side in (entry["subject"], entry["reference"]):
                side |= {key: hide(side[key], secrets) for key in side.keys() - {"name"}}
        if report.get("interrupted"):
            break
    report["timing"]["seconds"] = round(time.monotonic() - started, 3)
    return concluded(report)


def concluded(report: dict[str, Any]) -> Result:
    """Give a report the status that its comparisons add up to."""
    statuses = [entry["status"] for entry in report["comparisons"]]
    report["status"] = overall_status(statuses)
    if set(statuses) <= {"skipped"}:
        report["hollow"] = [asdict(Hollow("skipped", "every comparison was skipped", "install what is missing"))]
    return Result(from_json(Report, as_json(report)))


def _add(report: dict[str, Any], comparison: Comparison, earlier: list[Entry], file: TextIO | None) -> None:
    started = time.monotonic()
    endings: list[Ending] = []
    with _progress(comparison.name, file) as progress:
        run = Run(comparison, earlier=earlier, progress=progress)
        try:
            with ExitStack() as stack:
                run.start(stack)
                endings = [Ending(run, subject) for subject in comparison.subjects]
                run.execute()
                run.runner.leave()
                for ending in endings:
                    ending.finish()
        except KeyboardInterrupt:
            report["interrupted"] = True
        except Missing as error:
            if any(tally.collector.groups for tally in run.tallies):  # a skip would hide them
                raise OracleError(f"{error.message} (after cases had disagreed)", hint=error.hint) from None
            raise
    for subject in comparison.subjects:
        if not endings:
            stopped = asdict(Hollow("interrupted", "the run was interrupted before it began"))
            report["comparisons"].append(blank_entry(comparison, subject, "hollow", hollow=[stopped]))
            continue
        report["comparisons"].append(endings[subject].entry(interrupted="interrupted" in report))
        seconds = round(time.monotonic() - started, 3)
        report["timing"]["comparisons"][comparison.name_of(subject)] = {"seconds": seconds, **endings[subject].timing}
    if run.matrix:
        report.setdefault("matrices", []).append(run.matrix.as_json(comparison.name, comparison.labels))


@contextmanager
def _progress(name: str, file: TextIO | None) -> Iterator[OnProgress | None]:
    if file is None:
        yield None
        return
    from oracle.report.progress import Progress as Bar

    with ExitStack() as stack:
        bars: list[Bar] = []

        def update(total: int | None, done: int, findings: int, phase: str) -> None:
            if not bars and (total is not None or done):
                bars.append(stack.enter_context(Bar(name, total, file)))
            for bar in bars:
                bar.update(done, findings, phase)

        yield update
