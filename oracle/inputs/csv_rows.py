"""The rows of a CSV file, as spreadsheets and people save them."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, pairwise
from typing import TextIO

from oracle.errors import OracleError

_SEPARATORS = ",;\t|"
_HEADER_HINT = "the first row must name each column once; remove any title or comment above it"


def records(file: TextIO, name: str, limit: int, note: Callable[[str], None]) -> Iterator[tuple[int, dict[str, str]]]:
    """The first line's number, and the cells by column name, of each row that is not blank."""
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    lines = _lines(file, name, limit)
    head = list(islice(lines, 100))
    # Excel reads and writes a first line such as "sep=;".
    declared = head[0].strip('"\r\n') if head else ""
    if explicit := len(declared) == 5 and declared.startswith("sep="):
        separator, head[0] = declared[4], "\n"
    else:
        separator = "\t" if name.lower().endswith(".tsv") else _separator(head, name)
    rows = _rows(chain(head, lines), separator, _is_spaced(head, separator), name)
    number, header = next(rows, (0, []))
    header = [cell.strip() for cell in header]
    named = [cell for cell in header if cell]
    if len(set(named)) < len(named):
        repeated = max(named, key=named.count)
        raise OracleError(f"{name}, line {number}: two columns are named {repeated!r}", hint=_HEADER_HINT)
    if len(named) == 1 and not explicit and not "".join(head[number - 1 : number]).startswith('"'):
        if _looks_titled(named[0], [line.strip(f'{separator}" \t\r\n') for line in head[number:]]):
            raise OracleError(
                f"{name}, line {number}: {named[0]!r:.60} may be a title, or the name of the only column",
                hint=f"{_HEADER_HINT}; or, if it is the name, put quotes around it",
            )
        if " " in named[0]:
            note(f"{name} has one column, named {named[0]!r:.60}; if that line is a title, remove it")
    # Spreadsheets pad rows with empty columns, which a row may have or lack.
    unnamed = {index for index, cell in enumerate(header) if not cell}
    width = max((index + 1 for index, cell in enumerate(header) if cell), default=0)
    for number, row in rows:
        if len(row) < width or any(row[width:]):
            cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
            raise OracleError(
                f"{name}, line {number}: the row has {cells}, but the header names {named!r:.80}",
                hint=f"put quotes around any cell that holds {separator!r}; {_HEADER_HINT}",
            )
        if unnamed and any(row[index] for index in unnamed if index < width):
            raise OracleError(f"{name}, line {number}: the row has a value in a column with no name", hint=_HEADER_HINT)
        record = dict(zip(header, row, strict=False))
        record.pop("", None)
        yield number, record


def _looks_titled(first: str, below: list[str]) -> bool:
    """With one column, no count of cells tells a title from a header. Only how it stands out does."""
    cells = [line for line in below if line]
    if first.startswith(("#", "```")):
        return True
    if len(cells) < 2 or (first.isidentifier() and first.islower()):
        return False
    set_apart = not below[0] and any(map(all, pairwise(below)))
    return set_apart or (len(cells) > 2 and cells[0].isidentifier() and not any(map(str.isidentifier, cells[1:])))


def _lines(file: TextIO, name: str, limit: int) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
        if len(line) > limit:
            raise OracleError(f"{name}, line {number} is past the limit of {limit:,} bytes", hint="raise --max-input")
        yield line


def _rows(lines: Iterator[str], separator: str, spaced: bool, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    start = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        hint = 'close each quoted cell, and write a quote inside one as ""'
        raise OracleError(f"{name}, line {start}: not valid CSV: {error}", hint=hint) from None


def _separator(head: list[str], name: str) -> str:
    """The one separator that splits the header. Where several do, the rows below it decide."""
    tables, titled = {}, None
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if any(map(str.strip, row))]
        if rows and len(rows[0]) > 1:
            tables[separator] = rows
        elif len(rows) > 2 and len(rows[-1]) == len(rows[-2]) > 1 and all(rows[-1]):
            titled = separator
    even = [separator for separator, rows in tables.items() if all(len(row) == len(rows[0]) for row in rows)]
    if len(even) > 1:
        raise OracleError(
            f"{name}: cannot tell whether {even[0]!r} or {even[1]!r} separates the columns",
            hint=f"say which in a first line of its own, such as: sep={even[0]}",
        )
    if titled and not tables:
        raise OracleError(
            f"{name}: the first row has one cell, but {titled!r} separates several in the rows below",
            hint=f"{_HEADER_HINT}; or, if there is only one column, put quotes around its cells",
        )
    return next(chain(even, tables), ",")


def _is_spaced(head: list[str], separator: str) -> bool:
    """Whether the header was typed as "a, b". Otherwise a leading space is part of the input."""
    header = next(filter(str.strip, head), "")
    return header.count(separator + " ") == header.count(separator) > 0
