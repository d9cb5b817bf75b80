"""A table's finding in words, and as the grid that every report draws."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from oracle.core.findings import ShownColumn, ShownTable
from oracle.report.escape import one_line
from oracle.report.words import plural

_COLOURS = {"subject": "red", "reference": "green"}
_CELL = 32


class GridRow(NamedTuple):
    """One side's row. Only the first of two that belong together has the label."""

    label: str
    role: str
    cells: list[tuple[str, bool]]
    """Each text, and whether it differs."""
    alone: bool


def row_counts(table: ShownTable) -> str:
    counts = [f"{table.subject_rows:,} in the subject, {table.reference_rows:,} in the reference"]
    alone = {"subject": table.only_in_subject, "reference": table.only_in_reference}
    counts += [f"{count:,} only in the {role}" for role, count in alone.items() if count]
    if table.duplicate_keys:
        counts.append(f"{plural(table.duplicate_keys, 'key')} with several rows")
    return "; ".join(counts)


def column_counts(column: ShownColumn) -> str:
    one = column.cells == 1
    gap = f", by {'' if one else 'up to '}{column.largest}" if column.largest else ""
    return f"{column.name}: {plural(column.cells, 'cell')} differ{'s' if one else ''}{gap}"


def grid(table: ShownTable) -> Iterator[GridRow]:
    for row in table.rows:
        sides = {"subject": row.subject, "reference": row.reference}
        present = {role: cells for role, cells in sides.items() if cells is not None}
        for position, (role, cells) in enumerate(present.items()):
            marked = [(text, index in row.differing) for index, text in enumerate(cells)]
            yield GridRow("" if position else row.label, role, marked, len(present) == 1)


def as_text(table: ShownTable, width: int) -> Iterator[list[tuple[str, str]]]:
    """Lines of styled text. Where not all columns fit, those that differ are kept first."""
    rows = list(grid(table))
    if not rows:
        return
    lines = [[("row", "dim"), ("", ""), *((one_line(name, _CELL), "bold") for name in table.header)]]
    for label, role, cells, alone in rows:
        colour = _COLOURS[role]
        texts = [(one_line(text, _CELL) + " *" * differs, colour if differs else "") for text, differs in cells]
        lines.append([(one_line(label, 2 * _CELL), "bold"), (f"only {role}" if alone else role, colour), *texts])
    widths = [max(len(text) for text, _ in column) + 2 for column in zip(*lines, strict=False)]
    needed = {0, 1, *(index + 2 for row in table.rows for index in row.differing)}
    ranked = sorted(range(len(widths)), key=lambda index: index not in needed)
    ends = accumulate(widths[index] for index in ranked)
    kept = sorted({*ranked[:3], *(index for index, end in zip(ranked, ends, strict=True) if end <= width)})
    for line in lines:
        yield [(line[index][0].ljust(0 if index == kept[-1] else widths[index]), line[index][1]) for index in kept]
    if len(kept) < len(widths):
        yield [(f"and {plural(len(widths) - len(kept), 'more column')} in the HTML and JSON reports", "dim")]
