"""Checks that the parts of a loaded report do not contradict each other."""

from oracle.core.results import COUNTED, Report
from oracle.report import words


def check_consistency(report: Report) -> None:
    """Raise a ValueError that names the first contradiction."""
    for index, comparison in enumerate(report.comparisons):
        counts, where = comparison.counts, f"$.comparisons[{index}]"
        if sum(counts[name] for name in COUNTED) != counts.cases:
            raise ValueError(f"{where}.counts do not add up to its cases")
        if comparison.status == "agree" and (comparison.findings or counts.disagreed or counts.flaky):
            raise ValueError(f'{where} says "agree" but holds disagreements')
    if report.status == "agree" and (verdict := words.verdict(report)) not in ("agree", "partial"):
        raise ValueError(f'it says "agree", but its contents say "{verdict}"')
    for index, matrix in enumerate(report.matrices):
        tables = matrix.agreed, matrix.compared
        if any(len(row) != len(matrix.sides) for table in tables for row in (table, *table)):
            raise ValueError(f"$.matrices[{index}] should have a row and a column for each side")
