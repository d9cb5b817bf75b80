"""Runs comparisons one after another into one report."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

from attrs import Factory, evolve, frozen

from oracle.core.hollow import Hollow
from oracle.core.results import AgreementMatrix, ComparisonResult, ComparisonTiming, Report, Timing
from oracle.engine.conclusion import result_of
from oracle.engine.entries import Ending
from oracle.engine.heading import blank_entry
from oracle.engine.result import Result
from oracle.engine.run import OnProgress, Run
from oracle.errors import Missing, OracleError
from oracle.plan.comparison import Comparison
from oracle.plan.secrecy import hidden, hide_in_error

if TYPE_CHECKING:
    from oracle.triage.known_entry import Entry


@frozen
class _Ran:
    """What one comparison adds to the report."""

    entries: list[ComparisonResult]
    timing: dict[str, ComparisonTiming] = Factory(dict)
    matrix: AgreementMatrix | None = None
    interrupted: bool = False


def run_all(
    comparisons: Sequence[Comparison],
    *,
    last: Report | None = None,
    progress: TextIO | None = None,
    keep_going: bool = False,
) -> Result:
    """Run the comparisons in turn, and give their joint result.

    `last` is the report of the run before. With `keep_going`, an error is reported and not raised.
    """
    started, done = time.monotonic(), list[_Ran]()
    for comparison in comparisons:
        secrets = comparison.secrets
        try:
            ran = _run(comparison, _earlier(last), progress)
        except OracleError as error:
            hide_in_error(error, secrets)
            blanks = [blank_entry(comparison, subject) for subject in comparison.subjects]
            if isinstance(error, Missing) and comparison.options.optional and not comparison.options.no_skip:
                ran = _Ran([evolve(blank, status="skipped", skipped=str(error)) for blank in blanks])
            elif keep_going:
                ran = _Ran([evolve(blank, status="error", error=str(error)) for blank in blanks])
            else:
                raise
        done.append(evolve(ran, entries=[hidden(entry, secrets) for entry in ran.entries]))
        if ran.interrupted:
            break
    times = {name: timing for ran in done for name, timing in ran.timing.items()}
    return result_of(
        [entry for ran in done for entry in ran.entries],
        Timing(comparisons=times, seconds=round(time.monotonic() - started, 3)),
        [ran.matrix for ran in done if ran.matrix],
        interrupted=any(ran.interrupted for ran in done),
    )


def _earlier(last: Report | None) -> list[Entry]:
    if last is None:
        return []
    from oracle.triage.known_entry import earlier_findings

    return earlier_findings(last)


def _run(comparison: Comparison, earlier: list[Entry], file: TextIO | None) -> _Ran:
    started, interrupted = time.monotonic(), False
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
            interrupted = True
        except Missing as error:
            if any(tally.casework.groups for tally in run.tallies):  # a skip would hide them
                raise OracleError(f"{error.message} (after cases had disagreed)", hint=error.hint) from None
            raise
    if not endings:
        stopped = (Hollow("interrupted", "the run was interrupted before it began"),)
        return _Ran([evolve(blank_entry(comparison, n), hollow=stopped) for n in comparison.subjects], interrupted=True)
    entries = [ending.entry(interrupted=interrupted) for ending in endings]
    seconds = round(time.monotonic() - started, 3)
    timing = {entry.name: ending.timing(seconds) for entry, ending in zip(entries, endings, strict=True)}
    matrix = run.matrix.record(comparison.name, comparison.labels) if run.matrix else None
    return _Ran(entries, timing, matrix, interrupted)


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
