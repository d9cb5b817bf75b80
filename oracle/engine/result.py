"""What a run gives back to Python."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from attrs import frozen

from oracle.core.results import NO_CASES, ComparisonResult, Counts, Report, Status
from oracle.support.json_records import as_json

if TYPE_CHECKING:
    from oracle.core.findings import Finding

EXIT_CODES = {"agree": 0, "disagree": 1, "error": 2, "hollow": 3}
INTERRUPTED = 130
_WORST_FIRST: tuple[Status, ...] = ("error", "disagree", "hollow", "agree")


def overall_status(statuses: Iterable[str]) -> Status:
    """The worst of the comparisons' statuses. A run in which all were skipped is hollow."""
    found = set(statuses)
    return next((status for status in _WORST_FIRST if status in found), "hollow")


@frozen(repr=False)
class Result:
    """What a run found. It is true only where its status is "agree", and `str` gives the terminal's text."""

    record: Report

    def __repr__(self) -> str:
        return f"Result(status={self.status!r})"

    def __bool__(self) -> bool:
        return self.status == "agree"

    def __str__(self) -> str:
        from oracle.report.terminal import plain

        return plain(self.record)

    @property
    def status(self) -> Status:
        """One of "agree", "disagree", "hollow" and "error"."""
        return self.record.status

    @property
    def exit_code(self) -> int:
        """What the command line would exit with."""
        return INTERRUPTED if self.record.interrupted else EXIT_CODES[self.status]

    @property
    def comparisons(self) -> tuple[ComparisonResult, ...]:
        """One entry for each subject of each comparison."""
        return self.record.comparisons

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What fails the run, over all subjects."""
        return tuple(finding for entry in self.comparisons for finding in entry.findings)

    @property
    def counts(self) -> Counts:
        """Summed over all subjects."""
        return sum((entry.counts for entry in self.comparisons), NO_CASES)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The JSON report, as dicts and lists."""
        report: dict[str, Any] = as_json(self.record)
        return report

    def to_json(self) -> str:
        """The JSON report, as text. `report` holds the same as dicts."""
        from oracle.report.formats import render

        return render(self.record, "json")
