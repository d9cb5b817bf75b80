"""Sorts what a side did with an input into a few classes. An input that gives a new mix of them is kept."""

import functools
from collections.abc import Hashable
from typing import Any

from oracle.core.outcomes import Outcome
from oracle.triage.symptoms import masked
from oracle.values.node import Frozen, children, type_name

_MOST_PARTS = 40
_WORDS = 4
_SHORT = 24
_CLASSES = bytes(
    ord("a") if chr(code).isalpha() and code < 128 else ord("0") if 48 <= code < 58 else min(code, 128)
    for code in range(256)
)


def behaviour(outcome: Outcome, payload: bytes, *, fine: bool) -> tuple[Hashable, Hashable, Hashable]:
    """Its kind, its error and, with `fine`, for a side that shows few branches, the outline of its value."""
    error = outcome.error and (outcome.error, outcome.where, _gist(outcome.message[:200]))
    if outcome.blob is None or not fine:
        return outcome.kind, error, outcome.argument is None
    return outcome.kind, error, _outline(outcome.value, payload)


@functools.lru_cache(4096)
def _gist(message: str) -> str:
    return " ".join(masked(message).split()[:_WORDS])


def _outline(value: Frozen, payload: bytes) -> frozenset[Hashable]:
    found: set[Hashable] = set()
    parts = [(value, 0)]
    for part, depth in parts:
        found.add((min(depth, 3), _sort(part, payload)))
        if len(parts) < _MOST_PARTS and type(part) not in (str, bytes):
            parts += [(child, depth + 1) for child, _ in zip(children(part), range(_MOST_PARTS), strict=False)]
    return frozenset(found)


def _sort(part: Any, payload: bytes) -> Hashable:
    kind = type(part)
    if kind is int:
        return part if -2 < part < 16 else (part < 0, min(part.bit_length() // 8, 9))
    if kind is float:
        return "float", part != part, abs(part) == float("inf"), part == 0
    if kind in (str, bytes):
        data = part.encode(errors="surrogatepass") if kind is str else part
        # A short answer that the input did not supply is likely one of a few.
        if len(data) <= _SHORT and data.strip().isalnum() and data.strip().lower()[:3] not in payload.lower():
            return bytes(data)
        return frozenset(data[:_SHORT].translate(_CLASSES)) & _TELLING
    return part if part is None or kind is bool else type_name(part)


_TELLING = frozenset(b'a0\x80\0\n "[{<\\-.')
