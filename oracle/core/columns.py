"""Finds the few places worth a closer look in two long sequences of numbers, mostly at the speed of C."""

import math
from array import array
from collections.abc import Sequence
from functools import partial
from itertools import compress, count, islice
from operator import ne, not_
from typing import Any

from oracle.core.numbers import rounding_error
from oracle.core.rules import Rules

KEPT_ALIKE = 50
"""A million differing elements say no more than this many of each kind."""


def telling_places(
    a: Sequence[Any], b: Sequence[Any], rules: Rules, used: set[str], *, single: bool
) -> list[int] | None:
    """None unless both hold only ints or only floats. A tolerance that excuses a place is added to `used`."""
    kinds = {*map(type, a), *map(type, b)}
    if kinds == {int} or kinds == {bool}:
        return list(islice(compress(count(), map(ne, a, b)), KEPT_ALIKE))
    if kinds != {float}:
        return None
    bits = [memoryview(array("d", side)).cast("B").cast("q") for side in (a, b)]
    places = list(compress(count(), map(ne, *bits)))
    for name in ("rel_tol", "abs_tol"):
        if tolerance := getattr(rules, name):
            close = partial(math.isclose, **{"rel_tol": 0.0, name: tolerance})
            far = list(compress(places, map(not_, map(close, map(a.__getitem__, places), map(b.__getitem__, places)))))
            if len(far) < len(places):
                used.add(rules.tolerance_name(name))
            places = far
    return places if len(places) <= KEPT_ALIKE else _of_each_kind(a, b, places, single)


def _of_each_kind(a: Sequence[float], b: Sequence[float], places: list[int], single: bool) -> list[int]:
    kept: dict[object, list[int]] = {}
    worst: dict[str, tuple[float, int]] = {}
    for place in places:
        x, y = a[place], b[place]
        error = rounding_error(x, y, single=single)
        if error and error[1] > worst.get(error[0], (0.0, 0))[0]:
            worst[error[0]] = error[1], place
        alike = kept.setdefault((error is None, x == y, x - x == 0, y - y == 0, x == x, y == y), [])
        if len(alike) < KEPT_ALIKE:
            alike.append(place)
    return sorted({*(place for alike in kept.values() for place in alike), *(place for _, place in worst.values())})
