"""What the probes in a side's code report to. It runs in workers: the standard library of Python 3.9 only."""

from __future__ import annotations

import builtins
import re
from array import array
from collections import defaultdict, deque
from itertools import islice
from typing import Any

from oracle.worker.search import instrument
from oracle.worker.search.instrument import BOUND, PATTERN

Hint = tuple[Any, Any]
"""Two values that a side compared. The second may be a regular expression, as a tuple of its source and flags."""
Notes = tuple[dict[int, int], dict[int, float], list[Hint]]

# A loop that runs once more is progress at first, as when it matches one more letter. Later only doubling is.
_BUCKETS = [count if count < 9 else 5 + count.bit_length() for count in range(256)]
_PAIRS_A_SITE = 6
_MEMBERS = 48
_LONGEST = 200
_GROUPS = 24
_COUNTED = 64
_GROUP_STRIDE = 0x9E3779B0  # sets the numbers of a pattern's groups far from those of the sites near it
_PLAIN = (str, bytes, int, float)
_TABLES = (tuple, list, set, frozenset, dict)


class Recorder:
    """Counts the branches that a case takes, and notes the values that it compares."""

    def __init__(self) -> None:
        self.hits: defaultdict[int, int] = defaultdict(int)
        self._closer: dict[int, float] = {}
        self._compared: dict[int, deque[Hint]] = {}
        hits, closer, compared = self.hits, self._closer, self._compared
        held: dict[int, Any] = {}
        closest: dict[int, float] = {}
        self._closest = closest
        self._told: list[Hint] = []

        # These run for every comparison that a side makes, so they are closures, and never call the side's code.
        def took(site: int, value: object) -> object:
            hits[site] += 1
            return value

        def first(site: int, value: object) -> object:
            held[site] = value
            return value

        def beside(site: int, value: Any, other: Any) -> Any:
            kind = type(value)
            if (kind is int or kind is float) and type(other) is kind:
                distance = abs(value - other)
                if distance < closest.get(site, 1e300):
                    closest[site] = closer[site] = distance
                if not distance and site & BOUND:  # to lie just on a bound is a branch, since many bugs are off by one
                    hits[site ^ BOUND] += 1
            return value

        def second(site: int, value: object) -> object:
            other = held.pop(site, None)
            return beside(site, value, other) if type(other) is int or type(other) is float else value

        def gave(site: int, value: Any) -> Any:
            kind, before = type(value), held.pop(site, None)
            if kind is re.Match:
                for start, end in value.regs[1:_GROUPS]:
                    site = site + _GROUP_STRIDE & 0xFFFFFFFF
                    if end > start:
                        hits[site] += min(end - start, _COUNTED)
            elif kind is list and len(value) > 1:
                hits[site] += min(len(value) - 1, _COUNTED)
            elif (kind is str or kind is bytes) and type(before) is kind and before != value:
                hits[site] += min(abs(len(before) - len(value)), 2) or 1
            return value

        def log(site: int, one: object, other: object) -> None:
            pairs = compared.pop(site, None) or deque(maxlen=_PAIRS_A_SITE)
            compared[site] = pairs
            pairs.append((one, other))

        def log_beside(site: int, value: object, other: object) -> object:
            log(site, value, other)
            return beside(site, value, other)

        def log_needle(site: int, value: object) -> object:
            log(site, held.get(site), value)
            return first(site, value)  # in a < b < c, b is next compared with c

        def log_second(site: int, value: object) -> object:
            log(site, held.get(site), value)
            return second(site, value)

        names = instrument.SECOND, instrument.BESIDE, instrument.HAYSTACK, instrument.NEEDLE
        unseen = dict[int, object]().get  # it gives its second argument, as any probe does, and needs no frame for that
        self._probes = {
            False: dict(zip(names, (second, beside, unseen, unseen))),
            True: dict(zip(names, (log_second, log_beside, first, log_needle))),
        }
        always = {instrument.HITS: hits, instrument.TOOK: took, instrument.FIRST: first, instrument.GAVE: gave}
        vars(builtins).update(always | self._probes[False])
        self._logging = False

    def start(self, *, logging: bool) -> None:
        self.hits.clear()
        self._closer.clear()
        self._told = []
        if logging != self._logging:
            self._logging = logging
            vars(builtins).update(self._probes[logging])

    def trace(self) -> tuple[bytes, bytes, list[tuple[int, float]], list[Hint], int]:
        """The branches taken, those repeated, the comparisons that came closer than ever, hints, and all steps."""
        hits = self.hits.copy()  # the side may have threads
        repeats = [site + (_BUCKETS[count] if count < 256 else 14) for site, count in hits.items() if count > 1]
        hints = self._told + self._hints() if self._compared else self._told
        closer = list(self._closer.copy().items())
        return array("I", hits).tobytes(), array("I", repeats).tobytes(), closer, hints, sum(hits.values())

    def notes(self) -> Notes:
        """All since `start`, for the recorder of another process to `add`."""
        return dict(self.hits), self._closer.copy(), self._hints()

    def add(self, notes: Notes) -> None:
        hits, closer, hints = notes
        for site, count in hits.items():
            self.hits[site] += count
        for site, distance in closer.items():
            if distance < self._closest.get(site, 1e300):
                self._closest[site] = self._closer[site] = distance
        self._told += hints

    def _hints(self) -> list[Hint]:
        """In the order that they last came up: what a side checks last is most often what stopped it."""
        compared = self._compared.copy()
        self._compared.clear()
        hints = [hint for site, pairs in compared.items() for pair in list(pairs) for hint in _hints(site, *pair)]
        return list(dict.fromkeys(reversed(hints)))[::-1]


def _hints(site: int, one: Any, other: Any) -> list[Hint]:
    if site & PATTERN and type(one) in (str, bytes):
        return [(_short(other), (one, 0))] if type(other) in _PLAIN else []
    if type(one) not in _PLAIN:
        one, other = other, one
    if type(one) not in _PLAIN:
        return []
    if type(other) is re.Pattern:
        return [(_short(one), (other.pattern, other.flags))]
    if type(other) is range:
        other = (other.start, other.stop)
    members = list(islice(other, _MEMBERS)) if type(other) in _TABLES else [other]
    # Bytes and text are never compared with each other here, since -b makes that a warning.
    return [
        (_short(one), _short(member))
        for member in members
        if type(member) in _PLAIN and (type(member) is not type(one) or member != one)
    ]


def _short(value: object) -> object:
    return value[:_LONGEST] if isinstance(value, (str, bytes)) and type(value) in _PLAIN else value
