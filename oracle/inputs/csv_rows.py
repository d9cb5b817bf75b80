"""The rows of a CSV file, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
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
    # Unless the header was typed as "a, b", a leading space is part of the input.
    first = next(filter(str.strip, head), "")
    rows = _rows(chain(head, lines), separator, first.count(f"{separator} ") == first.count(separator) > 0, name)
    number, header = next(rows, (0, []))
    header = [cell.strip() for cell in header]
    named = [cell for cell in header if cell]
    if len(set(named)) < len(named):
        repeated = max(named, key=named.count)
        raise OracleError(f"{name}, line {number}: two columns are named {repeated!r}", hint=_HEADER_HINT)
    if len(named) == 1 and not explicit and not "".join(head[number - 1 : number]).startswith('"'):
        # With one column, no count of cells tells a title from a header.
        if not re.fullmatch(r"[\w.-]+", named[0]):
            raise OracleError(
                f"{name}, line {number}: {named[0]!r:.60} may be a title, or the name of the only column",
                hint=f"{_HEADER_HINT}; or, if it is the name, put quotes around it",
            )
        if not named[0].islower():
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
    tables, below_a_title = {}, []
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if any(map(str.strip, row))]
        if rows and len(rows[0]) > 1:
            tables[separator] = rows
        elif len(rows) > 2 and len(rows[-1]) == len(rows[-2]) > 1 and all(rows[-1]):
            below_a_title.append(separator)  # The header then has too few cells, which is an error.
    even = [separator for separator, rows in tables.items() if all(len(row) == len(rows[0]) for row in rows)]
    if len(even) > 1:
        raise OracleError(
            f"{name}: cannot tell whether {even[0]!r} or {even[1]!r} separates the columns",
            hint=f"say which in a first line of its own, such as: sep={even[0]}",
        )
    return next(chain(even, tables, below_a_title), ",")
