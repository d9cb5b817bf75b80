"""Where two values differ, kept short however much of them does."""

import zlib
from typing import Any

from attrs import frozen

from oracle.core.paths import Path, Step, show
from oracle.values.fingerprint import fingerprint
from oracle.values.node import type_name

ABSENT: Any = type("Absent", (), {})()

UNCOMPARABLE = "uncomparable"
TYPE = "type"
VALUE = "value"
LAST_DIGITS = "last digits"
EXTRA = "extra"
MISSING = "missing"
ORDER = "order"

KEPT_ALIKE = 50
"""A million differing elements say no more than this many of each kind."""

Trail = tuple["Trail | None", Step]
"""A path as a linked list, which costs nothing to extend."""


@frozen
class Difference:
    path: Path
    change: str
    subject: Any
    reference: Any

    def exactly(self) -> tuple[str, str, str]:
        """The place and both values, as text that is the same in every run. Call it under `headroom`."""
        return show(self.path), _print(self.subject), _print(self.reference)


def _print(value: Any) -> str:
    return "" if value is ABSENT else fingerprint(value)


def path_of(trail: Trail | None) -> Path:
    steps = []
    while trail:
        trail, step = trail
        steps.append(step)
    return tuple(reversed(steps))


def sort_of(value: Any) -> str:
    """A value's type, but a wrong True, False, NaN or infinity is a mistake of its own sort."""
    if type(value) is bool or (type(value) is float and value - value != 0):
        return repr(value)
    return type_name(value)


class Record:
    """Each kind of difference stays on record, however many of another came first."""

    def __init__(self) -> None:
        self.found: list[Difference] = []
        self.rest = 0
        """A checksum of the differences that are not kept, so that a known finding cannot cover a new one there."""
        self._alike: dict[tuple[Any, ...], int] = {}

    def add(self, trail: Trail, change: str, a: Any, b: Any) -> None:
        path = path_of(trail)
        kind = (change, sort_of(a), sort_of(b), *[key for sort, key in path if sort != "index"])
        count = self._alike[kind] = self._alike.get(kind, 0) + 1
        if count <= KEPT_ALIKE:
            self.found.append(Difference(path, change, a, b))
        elif change != LAST_DIGITS:  # those change from machine to machine
            text = f"{[key for _, key in path if type(key) in (str, int)]} {_print(a)} {_print(b)}"
            self.rest += zlib.crc32(text.encode(errors="surrogatepass"))
