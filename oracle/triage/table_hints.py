"""Hints for tables. They excuse nothing: each names the rule under which a finding shows what really differs."""

from oracle.core.differences import DUPLICATE_KEY, NO_KEY, Difference, InTable
from oracle.core.findings import ShownTable
from oracle.triage.rule_check import RuleCheck, typed
from oracle.values.node import type_name

_MOST_KEYS = 3


def for_libraries(check: RuleCheck, first: Difference) -> str:
    names = [type_name(side) for side in (first.subject, first.reference)]
    if check.rules.loose_types or not all(name.startswith(("pandas ", "polars ", "Arrow ")) for name in names):
        return ""
    rule = "--loose-types" if check.typed is typed else "loose_types=True"
    return f"to compare two kinds of table by their columns' names and values: {rule}"


def for_moved_rows(check: RuleCheck, table: InTable) -> str:
    """For rows that have both moved and changed, where a column tells them apart."""
    trial, shown = check.example.trial, table.shown
    if check.rules.key or len(shown.columns) < 2:
        return ""
    parts = check.parts(trial.subject)
    path = parts.spelled(parts.general(table.path))
    for name in [each.name for each in shown.columns if each.name.isidentifier()][:_MOST_KEYS]:
        flags = {"key": [name if path == "$" else f"{path}={name}"]}
        left = check.differences_under(flags, trial)
        after = max((_wrong_cells(each.table.shown) for each in left if each.table), default=0)
        if after < _wrong_cells(shown) and not any(each.change in (DUPLICATE_KEY, NO_KEY) for each in left):
            return f"the rows come in another order; to match them by {name}: {check.typed(flags)}"
    return ""


def _wrong_cells(table: ShownTable) -> int:
    unmatched = table.only_in_subject + table.only_in_reference
    return sum(column.cells for column in table.columns) + unmatched * (len(table.header) + 1)
