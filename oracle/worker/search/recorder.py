"""What the probes in a side's code report to. It runs in workers: the standard library of Python 3.9 only."""

from __future__ import annotations

import builtins
import re
from array import array
from collections import defaultdict, deque
from itertools import islice
from typing import Any

from oracle.worker.search.instrument import FIRST, HITS, SECOND, TOOK

Hint = tuple[Any, Any]
"""Two values that a side compared. The second may be a regular expression, as a tuple of its source and flags."""
Notes = tuple[dict[int, int], dict[int, float], list[Hint]]

# A loop that runs once more is progress at first, as when it matches one more letter. Later only doubling is.
_BUCKETS = [count if count < 9 else 5 + count.bit_length() for count in range(256)]
_PAIRS_A_SITE = 6
_MEMBERS = 48
_LONGEST = 200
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

        def measure(site: int, value: Any) -> Any:
            other = held.pop(site, None)
            kind = type(value)
            if (kind is int or kind is float) and type(other) is kind:
                distance = abs(value - other)
                if distance < closest.get(site, 1e300):
                    closest[site] = closer[site] = distance
            return value

        def log(site: int, value: object) -> object:
            pairs = compared.pop(site, None) or deque(maxlen=_PAIRS_A_SITE)
            compared[site] = pairs
            pairs.append((held.get(site), value))
            held[site] = measure(site, value)  # in a < b < c, b is next compared with c
            return value

        self._measure, self._log = measure, log
        vars(builtins).update({HITS: hits, TOOK: took, FIRST: first, SECOND: measure})

    def start(self, *, logging: bool) -> None:
        self.hits.clear()
        self._closer.clear()
        self._told = []
        vars(builtins)[SECOND] = self._log if logging else self._measure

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
    if site & 1 and type(one) in (str, bytes):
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
