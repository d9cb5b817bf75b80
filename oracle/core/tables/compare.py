"""Compares two tables: their columns' names and types, which rows they have, and the cells of the rows in both."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from attrs import evolve

from oracle.core.any_order import report_unmatched
from oracle.core.by_key import key_step
from oracle.core.differences import (
    ABSENT,
    DUPLICATE_KEY,
    KEPT_ALIKE,
    NO_KEY,
    ORDER,
    TYPE,
    InTable,
    Trail,
    path_of,
)
from oracle.core.paths import Path, Step
from oracle.core.places import Place
from oracle.core.rules import LOOSE_TYPES, STRICT
from oracle.core.tables import rows as pairing
from oracle.core.tables.cells import Pairs, Shared
from oracle.core.tables.loose import ROW_NUMBERS_LEFT_OUT
from oracle.core.tables.rows import Matched, no_rows
from oracle.core.tables.summary import SHOWN_ROWS, Summary, plainly
from oracle.core.tables.vectors import Rows
from oracle.core.tables.view import ANY_ROW, INDEX, Column, Table, as_rows, place_of_rows, row_order
from oracle.values.node import OBJECT, Frozen, Node, type_name

if TYPE_CHECKING:
    from oracle.core.walk import Walk

_COLUMNS: Step = ("attr", "columns")
_NAME: Step = ("attr", "name")
_LAYOUT = ("columns", "index", "name", "dtype", "shape")
"""The attributes of a frame or a series that are compared as its columns and rows."""


def compare_tables(walk: "Walk", a: Frozen, b: Frozen, tables: tuple[Table, Table], trail: Trail, place: Place) -> None:
    ours, theirs = tables
    one_library = ours.library == theirs.library
    if not (one_library and type_name(a) == type_name(b)):
        if not place.loose_types:
            walk.report(trail, TYPE, _with_library(a, ours), _with_library(b, theirs))
            return
        walk.used.add(LOOSE_TYPES)
    if not one_library:
        for table in tables:
            dropped = len(table.without_index().columns) < len(table.columns) + len(table.levels())
            if dropped and not table.counts_rows:
                walk.used.add(ROW_NUMBERS_LEFT_OUT)
        ours, theirs = ours.without_index(), theirs.without_index()
    _Tables(walk, ours, theirs, trail, place).compare()
    if one_library and type(a) is not list:  # the keys of a dict have no order
        _compare_headers(walk, a, b, tables, trail, place)
    _compare_attributes(walk, a, b, trail, place, _LAYOUT)


def _with_library(value: Frozen, table: Table) -> Node:
    columns = [column.name for column in table.columns.values()]
    return Node(OBJECT, f"{table.library} {type_name(value)}", None, {"columns": columns, "rows": table.length})


def _compare_attributes(walk: "Walk", a: Frozen, b: Frozen, trail: Trail, place: Place, but: tuple[str, ...]) -> None:
    ours, theirs = (side.attrs if type(side) is Node else {} for side in (a, b))
    holder = a if type(a) is Node else b
    for name in {**ours, **theirs}:
        if name not in but and not name.startswith("level_") and type(holder) is Node:
            step: Step = ("attr", name)
            walk.part(ours.get(name, ABSENT), theirs.get(name, ABSENT), (trail, step), place.attribute(holder, name))


def _compare_headers(
    walk: "Walk", a: Frozen, b: Frozen, tables: tuple[Table, Table], trail: Trail, place: Place
) -> None:
    """What only tables of one library share: the order of the columns, and the names and types of their labels."""
    ours, theirs = tables
    types = ("dtypes",) if place.loose_types else ()
    if ours.index and theirs.index and not (index := place.below(INDEX)).ignore:
        _compare_attributes(walk, ours.index, theirs.index, (trail, INDEX), index, types)
    if type(a) is Node and type(b) is Node and list(ours.columns) == list(theirs.columns) and "name" in a.attrs:
        walk.part(a.attrs["name"], b.attrs.get("name"), (trail, _NAME), place.attribute(a, "name"))
    x, y = (side.attrs.get("columns") if type(side) is Node else None for side in (a, b))
    header = place.header
    if list(ours.columns) == list(theirs.columns) and not place.loose_types:
        walk.part(x, y, (trail, _COLUMNS), header)
        return
    left, right = (
        [path[0][1] for path in one.columns if path in other.columns] for one, other in (tables, tables[::-1])
    )
    walk.part(left, right, (trail, _COLUMNS), header)
    if not header.ignore:
        _compare_attributes(walk, x, y, (trail, _COLUMNS), header, types)


class _Tables:
    def __init__(self, walk: "Walk", ours: Table, theirs: Table, trail: Trail, place: Place) -> None:
        self.walk, self.ours, self.theirs, self.trail, self.place = walk, ours, theirs, trail, place
        self.everything = Pairs(np.arange(ours.length), np.arange(theirs.length))
        self.keys: list[Shared] = []
        left, right = ({each.path: each for each in (*side.labels, *side.columns.values())} for side in (ours, theirs))
        self.both = [
            Shared(each, right[path], each.place(place), place.loose_types)
            for path, each in left.items()
            if path in right
        ]
        self.lone = [
            (left.get(path), right.get(path)) for path in {**left, **right} if path not in left or path not in right
        ]

    def compare(self) -> None:
        walk = self.walk
        for x, y in self.lone:
            column = x or y
            assert column
            walk.part(
                x.array if x else ABSENT, y.array if y else ABSENT, self._trail(column.path), column.place(self.place)
            )
        if self.place.key and not self._find_keys():
            return
        compared = [
            each for each in self.both if not each.place.ignore and self._alike(each) and not self._only_counts(each)
        ]
        matched = self._match(compared)
        # Keys are looked at too, since only their hashes have been.
        checked = [*compared, *self.keys]
        settled = row_order(self.place) and not self.keys
        wrong = {each: rows for each in ([] if settled else checked) if len(rows := self._wrong(each, matched.pairs))}
        self._credit_ignored(matched.pairs)
        if row_order(self.place) and not all(matched.pairs.in_place):
            walk.used.add(row_order(self.place) or "")
        summary = Summary(self.ours, self.theirs, self.both, self.keys, matched, wrong)
        if wrong or len(matched.extra) or len(matched.missing) or matched.duplicate_keys:
            walk.give_up_if_trying()
            self._report(compared, summary)
        for each in self.both:
            with self._about(summary, each, Pairs(no_rows(), no_rows())):
                self._compare_types(each)

    def _trail(self, path: Path) -> Trail:
        trail = self.trail
        for step in path:
            trail = trail, step
        return trail

    def _find_keys(self) -> bool:
        assert self.place.key
        for name in self.place.key.fields:
            x, y = self.ours.named(name), self.theirs.named(name)
            if x is None or y is None:
                sides = zip((x, y), (self.ours, self.theirs), strict=True)
                lacking = [ABSENT if found else [each.name for each in side.columns.values()] for found, side in sides]
                self.walk.report((self.trail, ANY_ROW), NO_KEY, lacking[0], lacking[1])
                return False
            # Keys of two dtypes are matched by value, so that the dtype is the one finding.
            loose = self.place.loose_types or x.dtype != y.dtype
            self.keys.append(Shared(x, y, (_BY_VALUE if loose else STRICT).at(), loose))
        return True

    def _type_place(self, column: Shared) -> Place:
        return self.place.below(column.ours.path[0])

    def _alike(self, column: Shared) -> bool:
        """Two dtypes differ in every cell, which adds nothing, unless a rule excuses the dtype itself."""
        excused = column.loose or self._type_place(column).attribute(column.ours.array, "dtype").ignore
        return bool(excused) or column.ours.dtype == column.theirs.dtype

    def _only_counts(self, column: Shared) -> bool:
        return column.ours.path == (INDEX,) and self.ours.counts_rows and self.theirs.counts_rows

    def _compare_types(self, column: Shared) -> None:
        a, b = column.ours.array, column.theirs.array
        if column.place.ignore:
            return
        loosened = ("dtype", "categories", "ordered", "nullable", "name") if column.loose else ()
        if loosened and column.ours.dtype != column.theirs.dtype:
            self.walk.used.add(LOOSE_TYPES)
        _compare_attributes(
            self.walk, a, b, self._trail(column.ours.path), self._type_place(column), ("shape", *loosened)
        )

    def _credit_ignored(self, pairs: Pairs) -> None:
        for each in self.both:
            if (rule := each.place.ignore) and rule.name not in self.walk.used:
                strict = Shared(each.ours, each.theirs, STRICT.at(), loose=False)
                if each.ours.dtype != each.theirs.dtype or len(strict.wrong(type(self.walk)(), pairs)):
                    self.walk.used.add(rule.name)

    def _match(self, columns: list[Shared]) -> Matched:
        if self.keys:
            return pairing.by_key(self.keys, self.everything)
        if self.ours.length != self.theirs.length and not self.place.item.ignore:
            self.walk.give_up_if_trying()
        elif not row_order(self.place) and self.ours.length == self.theirs.length:
            return Matched(self.everything)
        matched = self._in_any_order(self.walk, columns)
        if row_order(self.place):
            return matched
        # One row too many would shift all that follow, so the rows that both have were set aside first.
        if not self._in_one_order(columns, matched):
            self.walk.report(self.trail, ORDER, *self._first_rows)
        count, pairs = min(len(matched.extra), len(matched.missing)), matched.pairs
        pairs = Pairs(np.append(pairs.ours, matched.extra[:count]), np.append(pairs.theirs, matched.missing[:count]))
        return Matched(pairs, matched.extra[count:], matched.missing[count:])

    def _rows_place(self, columns: list[Shared]) -> Place:
        return place_of_rows([each.ours for each in columns], self.place)

    def _in_any_order(self, walk: "Walk", columns: list[Shared]) -> Matched:
        return pairing.in_any_order(walk, columns, self.everything, self._rows_place(columns).item)

    def _in_one_order(self, columns: list[Shared], matched: Matched) -> bool:
        x, y = pairing.row_hashes(columns, self.everything)
        odd = np.append(x[matched.extra], y[matched.missing])
        return np.array_equal(x[~np.isin(x, odd)], y[~np.isin(y, odd)])

    @cached_property
    def _first_rows(self) -> tuple[Frozen, Frozen]:
        """Each side's first rows, with a checksum of the order of all."""
        columns = [each for each in self.both if not each.place.ignore]
        hashes = pairing.row_hashes(columns, self.everything)
        sides = zip((self.ours, self.theirs), hashes, strict=True)
        ours, theirs = [
            Node(
                OBJECT,
                "rows",
                _whole_rows(side, np.arange(min(side.length, SHOWN_ROWS))),
                {"order": zlib.crc32(each.data)},
            )
            for side, each in sides
        ]
        return ours, theirs

    def _wrong(self, column: Shared, pairs: Pairs) -> Rows:
        if (
            self.keys
            or (self.place.uniform and self._type_place(column).uniform)
            or self.ours.length != self.theirs.length
        ):
            return column.wrong(self.walk, pairs)
        places = (self._cell_place(column, ("index", row)) for row in range(len(pairs)))
        cells = enumerate(zip(*column.cells(pairs), places, strict=True))
        agrees = self.walk.agrees
        return np.array(
            [row for row, (x, y, at) in cells if not (self.walk.ignores(x, y, at) or agrees(x, y, at))], np.intp
        )

    @cached_property
    def _numbered(self) -> bool:
        return any(type(path[0][1]) is int for path in self.ours.columns)

    def _cell_place(self, column: Shared, row: Step) -> Place:
        if type(row[1]) is not int or self.ours.length != self.theirs.length:
            return column.place
        return self.place.cell(
            column.ours.path[0], row, ("from end", row[1] - self.ours.length), numbered=self._numbered
        )

    def _steps(self, rows: Rows, *, ours: bool) -> list[Step]:
        """The step to each of some rows of one side."""
        if not self.keys:
            return [("index", row) for row in rows.tolist()]
        names, cells = [key.ours.name for key in self.keys], [plainly(key, rows, ours=ours) for key in self.keys]
        return [key_step(names, values) for values in zip(*cells, strict=True)]

    @contextmanager
    def _about(self, summary: Summary, column: Shared | None, rows: Pairs) -> Iterator[None]:
        """Mark the differences found meanwhile as a column's, or the rows'. -1 is a row that a side lacks."""
        found = self.walk.record.found
        before = len(found)
        yield
        if found[before:]:
            rows = rows if len(rows) else summary.wrong_pairs(column)
            steps = zip(self._steps(rows.ours[rows.ours >= 0], ours=True), np.flatnonzero(rows.ours >= 0), strict=True)
            others = zip(
                self._steps(rows.theirs[rows.ours < 0], ours=False), np.flatnonzero(rows.ours < 0), strict=True
            )
            labels = [str(step[1]) for step, _ in sorted([*steps, *others], key=lambda each: each[1])]
            about = InTable(
                path_of(self.trail), column.ours.name if column else None, summary.shown(rows, labels), bool(self.keys)
            )
            found[before:] = [evolve(each, table=about) for each in found[before:]]

    def _report(self, columns: list[Shared], summary: Summary) -> None:
        walk, matched = self.walk, summary.matched
        if self._only_moved(columns, summary):
            walk.report(self.trail, ORDER, *self._first_rows)
            return
        if matched.duplicate_keys:
            twice = matched.duplicates
            with self._about(summary, None, _lone(twice.ours, twice.theirs)):
                self._report_duplicates(matched)
        if row_order(self.place) and not self.keys:
            with self._about(summary, None, _lone(matched.extra, matched.missing)):
                rest = pairing.as_dicts(columns, Pairs(matched.extra, matched.missing))
                report_unmatched(walk, *rest, self.trail, self._rows_place(columns))
            return
        for rows, ours in ((matched.extra, True), (matched.missing, False)):
            with self._about(summary, None, _lone(rows, no_rows()) if ours else _lone(no_rows(), rows)):
                self._report_lone(rows, ours=ours)
        for column, positions in summary.wrong.items():
            wrong = matched.pairs.only(positions)
            chosen, checksum = column.telling(wrong)
            wrong, walk.single_precision = wrong.only(chosen), column.single
            walk.record.rest += checksum
            with self._about(summary, column, wrong.only(np.arange(min(len(wrong), SHOWN_ROWS)))):
                for step, x, y in zip(self._steps(wrong.ours, ours=True), *column.cells(wrong), strict=True):
                    walk.values(x, y, (self._trail(column.ours.path), step), self._cell_place(column, step))
            walk.single_precision = False

    def _only_moved(self, columns: list[Shared], summary: Summary) -> bool:
        """Whether tables that were compared by position hold the same rows in another order."""
        if row_order(self.place) or self.ours.length != self.theirs.length or not self.place.uniform:
            return False
        if min(map(len, summary.wrong.values())) < 2 or not pairing.same_rows(columns, self.everything):
            return False
        return not len(self._in_any_order(type(self.walk)(), columns).extra)

    def _report_lone(self, rows: Rows, *, ours: bool) -> None:
        table, first = self.ours if ours else self.theirs, rows[:KEPT_ALIKE]
        for step, row in zip(self._steps(first, ours=ours), _whole_rows(table, first, self.place), strict=True):
            self.walk.member(row if ours else ABSENT, ABSENT if ours else row, self.trail, self.place, step)
        if len(rows) > KEPT_ALIKE:
            self._count_in(Pairs(rows, no_rows()) if ours else Pairs(no_rows(), rows))

    def _count_in(self, rows: Pairs) -> None:
        """Add rows that are too many to keep to the checksum, so that a known finding cannot cover others."""
        x, y = pairing.row_hashes([*self.keys, *(each for each in self.both if not each.place.ignore)], self.everything)
        self.walk.record.rest += zlib.crc32(np.sort(x[rows.ours]).tobytes() + np.sort(y[rows.theirs]).tobytes())

    def _report_duplicates(self, matched: Matched) -> None:
        assert matched.duplicate_keys
        x, y = matched.duplicate_keys
        keys = list(dict.fromkeys([*x.tolist(), *y.tolist()]))
        for key in np.array(keys[:KEPT_ALIKE], "u8"):
            a, b = matched.duplicates.ours[x == key], matched.duplicates.theirs[y == key]
            [step] = self._steps((a if len(a) else b)[:1], ours=bool(len(a)))
            rows = _whole_rows(self.ours, a[:1_000], self.place), _whole_rows(self.theirs, b[:1_000], self.place)
            self.walk.report((self.trail, step), DUPLICATE_KEY, *rows)
        self._count_in(matched.duplicates)


_BY_VALUE = evolve(STRICT, loose_types=True)


def _lone(ours: Rows, theirs: Rows) -> Pairs:
    """The first few rows of each side, each without a partner."""
    a, b = ours[:SHOWN_ROWS], theirs[:SHOWN_ROWS]
    return Pairs(np.append(a, np.full(len(b), -1)), np.append(np.full(len(a), -1), b))


def _whole_rows(table: Table, rows: Rows, place: Place | None = None) -> list[dict[str, Frozen]]:
    """Some rows as dicts, without the columns that are ignored at `place`."""
    columns: list[Column] = [each for each in table.with_labels() if not (place and each.place(place).ignore)]
    return as_rows(columns, [each.at(rows) for each in columns]) if columns else [{} for _ in rows]
