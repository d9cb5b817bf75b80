"""Compares one column of two tables, for rows that have been paired."""

import zlib
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from oracle.core.differences import KEPT_ALIKE
from oracle.core.numbers import number, speck, within_rounding
from oracle.core.places import Place
from oracle.core.rules import LOOSE_TYPES
from oracle.core.sequences import disagreeing
from oracle.core.sketches import sketches_to_match
from oracle.core.tables.loose import MISSING_MATCHED, loosened, missing_name
from oracle.core.tables.vectors import Flags, Hashes, Rows, Vector, vectors_of
from oracle.core.tables.view import Column
from oracle.core.times import SECOND, moment
from oracle.values.node import Frozen

if TYPE_CHECKING:
    from oracle.core.walk import Walk


@frozen(slots=False, eq=False)
class Pairs:
    """Row `ours[i]` of the subject goes with row `theirs[i]` of the reference."""

    ours: Rows
    theirs: Rows

    def __len__(self) -> int:
        return len(self.ours)

    def only(self, chosen: Rows | Flags) -> "Pairs":
        return Pairs(self.ours[chosen], self.theirs[chosen])

    @cached_property
    def in_place(self) -> tuple[bool, ...]:
        """For each side, whether these are its first rows in their order."""
        return tuple(bool((rows == np.arange(len(rows))).all()) for rows in (self.ours, self.theirs))


@frozen(slots=False, eq=False)
class Shared:
    """A column that both tables have, with the rules for its cells."""

    ours: Column
    theirs: Column
    place: Place
    loose: bool

    @cached_property
    def vectors(self) -> tuple[Vector, Vector] | None:
        return vectors_of(self.ours, self.theirs, loose=self.loose)

    @property
    def single(self) -> bool:
        return any(
            side.dtype.lower() in ("float32", "float16", "float", "complex64") for side in (self.ours, self.theirs)
        )

    @property
    def may_vary(self) -> bool:
        """Whether cells that agree may yet be unequal."""
        tolerance = self.place.tolerance
        if self.vectors is None:
            return self.place.tolerant or self.place.ruled or bool(self.place.pixel_tol)
        kind = self.vectors[0].values.dtype.kind
        if kind == "f":
            return bool(tolerance.relative.amount or tolerance.absolute.amount)
        return tolerance.covers_ints if kind in "iub" else bool(tolerance.seconds.amount)

    def cells(self, pairs: Pairs) -> tuple[list[Frozen], list[Frozen]]:
        """Each side's cells as they are compared. The two may be of different numbers of rows."""
        return self._loosened(self.ours, self.ours.at(pairs.ours)), self._loosened(
            self.theirs, self.theirs.at(pairs.theirs)
        )

    def _loosened(self, column: Column, cells: list[Frozen]) -> list[Frozen]:
        dtype = column.dtype
        return [loosened(cell, dtype) for cell in cells] if self.loose else cells

    def hashes(self, rows: Pairs) -> tuple[Hashes, Hashes] | None:
        """For all `rows` of both tables: numbers that are the same for cells that agree. None where any two may."""
        if self.vectors:
            x, y = self.vectors
            return None if self.may_vary else (x.hashes(loose=self.loose), y.hashes(loose=self.loose))
        numbers: dict[str, int] = {}
        a, b = (
            np.array(
                [numbers.setdefault(each.shape, len(numbers)) for each in sketches_to_match(side, self.place)], "u8"
            )
            for side in self.cells(rows)
        )
        return a, b

    def wrong(self, walk: "Walk", pairs: Pairs) -> Rows:
        """The positions among `pairs` at which the cells disagree."""
        if self.vectors is None:
            return self._wrong_objects(walk, pairs)
        x, y = self._paired(pairs)
        unequal = x.words() != y.words()
        differs = unequal[:, 0]
        for word in unequal.T[1:]:
            differs = differs | word
        if x.values.dtype.kind == "f":
            differs &= ~self._close(walk, x.values, y.values, differs & ~x.nulls & ~y.nulls if x.missing else differs)
        if x.missing:
            differs |= x.nulls != y.nulls
            for ours, theirs in ((a, b) for a in x.missing for b in y.missing if a != b):
                if (x.missing[ours] & y.missing[theirs]).any():
                    _note_missing(walk, ours, theirs)
        found = np.flatnonzero(differs)
        if self.may_vary and x.values.dtype.kind != "f":
            if x.amounts.dtype.kind in "mM":
                found = found[~self._close_times(walk, pairs.only(found))]
            return found[self._wrong_objects(walk, pairs.only(found))]
        return found

    def _paired(self, pairs: Pairs) -> list[Vector]:
        assert self.vectors
        sides = zip(self.vectors, (pairs.ours, pairs.theirs), pairs.in_place, strict=True)
        return [each.at(None if in_place and len(rows) == len(each.values) else rows) for each, rows, in_place in sides]

    def _close(self, walk: "Walk", x: NDArray[Any], y: NDArray[Any], among: Flags) -> Flags:
        """Which of these floats with unequal bits agree, as `math.isclose` has it."""
        rows, close = np.flatnonzero(among), np.zeros(len(x), bool)
        x, y = x[rows].astype(float, copy=False), y[rows].astype(float, copy=False)
        relative, absolute = self.place.tolerance.relative, self.place.tolerance.absolute
        with np.errstate(all="ignore"):
            error, size = np.abs(x - y), np.maximum(np.abs(x), np.abs(y))
            near = np.isnan(x) & np.isnan(y)
            allowed = [
                (LOOSE_TYPES, self.loose, 0.0),
                (relative.rule, relative.amount, relative.amount * size),
                (absolute.rule, absolute.amount, absolute.amount),
            ]
            for rule, applies, most in allowed:
                if applies and (excused := ~near & np.isfinite(size) & (error <= most)).any():
                    near |= excused
                    walk.used.add(rule)
        close[rows] = near
        return close

    def _close_times(self, walk: "Walk", pairs: Pairs) -> Flags:
        """Which of these unequal times are within the tolerance. The two that are farthest apart are judged for all."""
        x, y = self._paired(pairs)
        a, b = x.amounts.view("int64"), y.amounts.view("int64")
        gaps = np.maximum(a, b).view("uint64") - np.minimum(a, b).view("uint64")
        a_second = np.timedelta64(1, "s") / np.ones(1, x.amounts.dtype.str.replace("M8", "m8"))
        close: Flags = (gaps <= self.place.tolerance.seconds.amount * a_second) & ~x.nulls & ~y.nulls
        close &= ~np.isnat(x.amounts) & ~np.isnat(y.amounts)
        if x.values.dtype.names:
            close &= x.values["offset"] == y.values["offset"]
        farthest = np.flatnonzero(close & (gaps == gaps.max(initial=0, where=close)))[:1]
        if len(self._wrong_objects(walk, pairs.only(farthest))):
            close[:] = False
        return close

    def _wrong_objects(self, walk: "Walk", pairs: Pairs) -> Rows:
        a, b = self.ours.at(pairs.ours), self.theirs.at(pairs.theirs)
        if self.loose:
            ours, theirs = self.ours.dtype, self.theirs.dtype
            for x, y in {(missing_name(x, ours), missing_name(y, theirs)) for x, y in zip(a, b, strict=True)}:
                if x and y and x != y:
                    _note_missing(walk, x, y)
        wrong = disagreeing(walk, self._loosened(self.ours, a), self._loosened(self.theirs, b), self.place)
        return np.fromiter(wrong, np.intp)

    def telling(self, wrong: Pairs) -> tuple[Rows, int]:
        """Of the pairs that disagree, the positions of those worth reporting, and a checksum of the rest."""
        if self.vectors is None or len(wrong) <= KEPT_ALIKE:
            return np.arange(len(wrong)), 0
        x, y = self._paired(wrong)
        rounded, worst = np.zeros(len(wrong), bool), []
        if x.values.dtype.kind == "f":
            with np.errstate(all="ignore"):
                error, size = np.abs(x.values - y.values), np.maximum(np.abs(x.values), np.abs(y.values))
                usable = np.isfinite(size) & (error > 0) & ~x.nulls & ~y.nulls
                relative = usable & within_rounding(error, size, single=self.single)
                rounded = relative | (usable & speck(error, size))
                measures = (relative, error / size), (rounded & ~relative, error)
                worst = [np.where(kind, measure, 0).argmax() for kind, measure in measures if kind.any()]
        firsts = [np.flatnonzero(kind)[:KEPT_ALIKE] for kind in (~rounded, rounded)]
        counted = (x.hashes(loose=self.loose)[~rounded], y.hashes(loose=self.loose)[~rounded], wrong.theirs[~rounded])
        checksum = zlib.crc32(b"".join(each.tobytes() for each in counted))
        return np.unique(np.concatenate([*firsts, np.array(worst, np.intp)])), checksum

    def largest_gap(self, wrong: Pairs) -> str | None:
        """How far apart the two numbers or times are that are farthest apart."""
        if self.vectors and len(wrong) > KEPT_ALIKE:
            x, y = self._paired(wrong)
            if x.amounts.dtype.kind not in "iufmM":
                return None
            with np.errstate(all="ignore"):
                gaps = np.abs(x.amounts.astype(float) - y.amounts.astype(float))
            wrong = wrong.only(np.array([np.where(np.isfinite(gaps) & ~x.nulls & ~y.nulls, gaps, 0).argmax()]))
        measured = [gap for x, y in zip(*self.cells(wrong), strict=True) if (gap := _gap(x, y))]
        return "{:.6g}{}".format(*max(measured)) if measured else None


def _gap(a: Frozen, b: Frozen) -> tuple[float, str] | None:
    x, y = number(a), number(b)
    if x is not None and y is not None and bool not in (type(x), type(y)):
        if not all(side == side and -1e300 < side < 1e300 for side in (x, y)):
            return None
        return float(abs(x - y)) if type(x) is type(y) is int else abs(float(x) - float(y)), ""
    if (ours := moment(a)) and (theirs := moment(b)) and ours.form == theirs.form:
        return abs(ours.nanoseconds - theirs.nanoseconds) / SECOND, "s"
    return None


def _note_missing(walk: "Walk", *names: str) -> None:
    walk.used |= {LOOSE_TYPES, MISSING_MATCHED + " and ".join(sorted(names))}
