"""Finds the few places worth a closer look in two long runs of numbers. It imports numpy, so import it late."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from oracle.core.differences import KEPT_ALIKE
from oracle.core.numbers import speck, within_rounding
from oracle.core.places import Place
from oracle.core.rules import LOOSE_TYPES
from oracle.values.node import Frozen, Node

Column = NDArray[Any]
_BLOCK = 16384
_SLACK = 1e-15
"""More than the error of a quotient near 1."""


@frozen
class Sifted:
    places: list[int]
    """Of the places that differ: the first of each kind, and those with the largest rounding errors."""
    excused_by: set[str]
    checksum: int
    """Of all that differs by more than rounding."""
    shuffled: bool
    """False where the two cannot be the same numbers in another order."""


def sift_arrays(a: Node, b: Node, place: Place, *, single: bool) -> Sifted | None:
    """Two arrays of one shape and dtype that hold raw bytes. The places count through all their dimensions.

    `place` is that of their elements. None where a tolerance applies that floats cannot measure exactly.
    """
    x, y = (np.frombuffer(array.content, array.attrs["dtype"]) for array in (a, b))
    if x.dtype.kind in "mM":
        return None if place.tolerance.seconds.amount else _sift(_bits(x), _bits(y), place, single)
    if x.dtype.kind in "iu" and place.tolerance.covers_ints:
        return None
    if x.dtype.kind == "c":
        parts = _sift(x.view(x.real.dtype), y.view(x.real.dtype), place, single)
        return evolve(parts, places=sorted({position // 2 for position in parts.places}))
    return _sift(x, y, place, single)


def sift_lists(a: Sequence[Frozen], b: Sequence[Frozen], place: Place, *, single: bool) -> Sifted | None:
    """None unless both hold only floats, only bools, or only ints of up to 64 bits that must match exactly."""
    kinds = {*map(type, a), *map(type, b)}
    if len(kinds) > 1 or (int in kinds and place.tolerance.covers_ints):
        return None
    [kind] = kinds
    try:
        return _sift(np.array(a, kind), np.array(b, kind), place, single)
    except OverflowError:
        return None


def _sift(x: Column, y: Column, place: Place, single: bool) -> Sifted:
    floats = x.dtype.kind == "f"
    if floats and len(x) > _BLOCK and (rules := _all_near(x, y, place)) is not None:
        return Sifted([], rules, _checksum(), shuffled=False)
    places = np.flatnonzero(_bits(x) != _bits(y) if floats else x != y)  # any byte but 0 is True
    if len(places) < len(x):
        x, y = x[places], y[places]
    shuffled = len(places) > 1 and bool(_bits(x).sum() == _bits(y).sum())
    if not floats:
        kinds = [x, ~x] if x.dtype.kind == "b" else [np.ones(len(x), bool)]
        return Sifted(_first_of_each(places, kinds), set(), _checksum(places, x, y), shuffled)
    with np.errstate(all="ignore"):
        x, y = x.astype(float, copy=False), y.astype(float, copy=False)
        error, size = np.abs(x - y), np.maximum(np.abs(x), np.abs(y))
        finite = np.isfinite(size)
        far, excused_by = ~(np.isnan(x) & np.isnan(y)), set()
        for rule, allowed in _allowances(place, size):
            if (near := far & finite & (error <= allowed)).any():
                far &= ~near
                excused_by.add(rule)
        if not far.all():
            places, x, y, error, size, finite = (each[far] for each in (places, x, y, error, size, finite))
        relative = finite & (error > 0) & within_rounding(error, size, single=single)
        absolute = finite & (error > 0) & ~relative & speck(error, size)
        measures = (relative, error / size), (absolute, error)
    worst = [np.where(kind, measure, 0).argmax() for kind, measure in measures if kind.any()]
    rounded = relative | absolute
    kinds = [rounded, finite & ~rounded]
    if not finite.all():
        kinds += [~finite & ours & theirs for ours in _sorts(x) for theirs in _sorts(y)]
    # NaNs have many bit patterns.
    wrong = (np.where(np.isnan(side), np.nan, side)[~rounded] for side in (x, y))
    chosen = sorted({*_first_of_each(places, kinds), *places[worst].tolist()})
    return Sifted(chosen, excused_by, _checksum(places[~rounded], *wrong), shuffled)


def _all_near(x: Column, y: Column, place: Place) -> set[str] | None:
    """The rule that excuses whatever differs, where the first tolerance plainly does. Blocks stay in the cache."""
    relative, absolute = place.tolerance.relative, place.tolerance.absolute
    if not (relative.amount or (absolute.amount and not place.loose_types)):
        return None
    differ = False
    with np.errstate(all="ignore"):
        for start in range(0, len(x), _BLOCK):
            ours, theirs = x[start : start + _BLOCK], y[start : start + _BLOCK]
            if differ and _SLACK < relative.amount < 1:  # this takes half the passes, and fails at any zero or NaN
                ratios, most = np.divide(ours, theirs, dtype=float), relative.amount - _SLACK
                if 1 - most < ratios.min() and ratios.max() < 1 + most:
                    continue
            error = np.subtract(ours, theirs, dtype=float)
            allowed = np.abs(ours, dtype=float) * relative.amount if relative.amount else absolute.amount
            near = np.abs(error, out=error) < allowed  # never so for an infinity or a NaN
            if not (differ and near.all()):
                same = _bits(ours) == _bits(theirs)
                if not (near | same).all():
                    return None
                differ = differ or not same.all()
    return {relative.rule if relative.amount else absolute.rule} if differ else set()


def _bits(column: Column) -> Column:
    return column.view(f"u{column.itemsize}")


def _allowances(place: Place, size: Column) -> list[tuple[str, Column | float]]:
    """The error that each rule allows, as `math.isclose` has it. Only the two zeros differ by nothing."""
    allowances: list[tuple[str, Column | float]] = [(LOOSE_TYPES, 0.0)] if place.loose_types else []
    relative, absolute = place.tolerance.relative, place.tolerance.absolute
    if relative.amount:
        allowances.append((relative.rule, relative.amount * size))
    if absolute.amount:
        allowances.append((absolute.rule, absolute.amount))
    return allowances


def _sorts(column: Column) -> list[Column]:
    return [np.isfinite(column), np.isnan(column), column == np.inf, column == -np.inf]


def _first_of_each(places: Column, kinds: Sequence[Column]) -> list[int]:
    return sorted(place for kind in kinds for place in places[np.flatnonzero(kind)[:KEPT_ALIKE]].tolist())


def _checksum(*columns: Column) -> int:
    checksum = 0
    for column in columns:
        checksum = zlib.crc32(column.data, checksum)
    return checksum
