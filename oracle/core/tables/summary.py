"""Sums up how two tables differ, as a finding shows it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from attrs import frozen

from oracle.core.findings import ShownColumn, ShownRow, ShownTable
from oracle.core.tables.cells import Pairs, Shared
from oracle.core.tables.loose import loosened, missing_name
from oracle.core.tables.rows import Matched, no_rows
from oracle.core.tables.vectors import Rows
from oracle.core.tables.view import Column, Table
from oracle.values.node import ATOM, Frozen, Node
from oracle.values.render import render

SHOWN_ROWS = 5
_CELL = 60


@frozen(slots=False, eq=False)
class Summary:
    ours: Table
    theirs: Table
    both: Sequence[Shared]
    keys: Sequence[Shared]
    matched: Matched
    wrong: dict[Shared, Rows]
    """For each column with cells that disagree, their positions among the pairs."""

    def wrong_pairs(self, column: Shared | None) -> Pairs:
        return self.matched.pairs.only(self.wrong.get(column, no_rows())[:SHOWN_ROWS] if column else no_rows())

    @cached_property
    def _columns(self) -> tuple[ShownColumn, ...]:
        return tuple(
            ShownColumn(column.ours.name, len(rows), column.largest_gap(self.matched.pairs.only(rows)))
            for column, rows in self.wrong.items()
        )

    @cached_property
    def _header(self) -> list[Shared]:
        labelled = {each.path for side in (self.ours, self.theirs) for each in side.with_labels()}
        keys = {key.ours.path for key in self.keys}
        return [each for each in self.both if each.ours.path in labelled - keys or each in self.wrong]

    def shown(self, rows: Pairs, labels: Sequence[str]) -> ShownTable:
        """The counts for the whole tables, with these rows. -1 is a row that a side lacks."""
        matched = self.matched
        return ShownTable(
            subject_rows=self.ours.length,
            reference_rows=self.theirs.length,
            only_in_subject=len(matched.extra),
            only_in_reference=len(matched.missing),
            duplicate_keys=len(np.union1d(*matched.duplicate_keys)) if matched.duplicate_keys else 0,
            columns=self._columns,
            header=tuple(each.ours.name for each in self._header),
            rows=tuple(map(self._row, labels, rows.ours.tolist(), rows.theirs.tolist())),
        )

    def _row(self, label: str, ours: int, theirs: int) -> ShownRow:
        paired = self.matched.pairs.theirs
        wrong = [
            at
            for at, each in enumerate(self._header)
            if ours >= 0 and each in self.wrong and theirs in paired[self.wrong[each]]
        ]
        return ShownRow(
            label,
            tuple(_text(each.ours, ours) for each in self._header) if ours >= 0 else None,
            tuple(_text(each.theirs, theirs) for each in self._header) if theirs >= 0 else None,
            tuple(wrong),
        )


def _text(column: Column, row: int) -> str:
    [cell] = column.at(np.array([row]))
    if name := missing_name(cell, column.dtype):
        return name
    time = loosened(cell, column.dtype)
    return str(_plain(time)) if _is_time(time) else render(cell, _CELL)


def _is_time(cell: Frozen) -> bool:
    return type(cell) is Node and cell.kind == ATOM and cell.type in ("datetime", "time", "np.timedelta64")


def plainly(key: Shared, rows: Rows, *, ours: bool) -> list[Frozen]:
    """One side's cells of a key column, written alike whichever library they come from."""
    cells = key.cells(Pairs(rows, no_rows()) if ours else Pairs(no_rows(), rows))[not ours]
    return [_plain(cell) for cell in cells] if key.loose else cells


def _plain(cell: Frozen) -> Frozen:
    if type(cell) is Node and _is_time(cell):
        return str(cell.content.removesuffix("T00:00:00"))
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell
