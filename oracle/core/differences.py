"""Where two values differ, kept short however much of them does."""

import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from oracle.core.paths import ItemKey, Path, Step, show
from oracle.values.fingerprint import fingerprint
from oracle.values.node import Frozen, type_name

if TYPE_CHECKING:
    from oracle.core.findings import ShownTable

ABSENT: Any = type("Absent", (), {})()

UNCOMPARABLE = "uncomparable"
TYPE = "type"
VALUE = "value"
LAST_DIGITS = "last digits"
EXTRA = "extra"
MISSING = "missing"
ORDER = "order"
DUPLICATE_KEY = "duplicate key"
NO_KEY = "no key"

KEPT_ALIKE = 50
"""A million differing elements say no more than this many of each kind."""

Trail = tuple["Trail | None", Step]
"""A path as a linked list, which costs nothing to extend."""
NOWHERE: Trail = (None, ("start", ""))


@frozen
class InTable:
    """The table in which a difference lies."""

    path: Path
    column: str | None
    """None where rows are extra, missing or share a key."""
    shown: "ShownTable"
    by_key: bool
    """Its rows were matched by key, so a difference in one column cannot be the mere effect of moved rows."""


@frozen
class Difference:
    path: Path
    change: str
    subject: Any
    reference: Any
    likeliest: tuple["Difference", ...] | None = field(default=None, eq=False, kw_only=True)
    """For an extra item in a list of any order: how it differs from the missing item that it most resembles.

    That missing item has an empty tuple here. The pairing is a guess, so it explains a finding and never names one.
    """
    table: InTable | None = field(default=None, eq=False, kw_only=True)

    def exactly(self) -> tuple[str, str, str]:
        """The place and both values, as text that is the same in every run. Call it under `headroom`."""
        return show(self.path), _print(self.subject), _print(self.reference)


def as_explained(differences: Iterable[Difference]) -> list[Difference]:
    """The differences as a reader should see them, with each likely pair of items as what differs within it."""
    return [
        shown for each in differences for shown in ([each] if each.likeliest is None else as_explained(each.likeliest))
    ]


def _print(value: Frozen) -> str:
    return "" if value is ABSENT else fingerprint(value)


def path_of(trail: Trail | None) -> Path:
    steps = []
    while trail:
        trail, step = trail
        steps.append(step)
    return tuple(reversed(steps))


def sort_of(value: Frozen) -> str:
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
        self._alike: dict[tuple[object, ...], int] = {}

    def add(self, trail: Trail, change: str, a: Frozen, b: Frozen, likeliest: tuple[Difference, ...] | None) -> None:
        path = path_of(trail)
        kind = (change, sort_of(a), sort_of(b), *[key for sort, key in path if sort != "index"])
        count = self._alike[kind] = self._alike.get(kind, 0) + 1
        if count <= KEPT_ALIKE:
            self.found.append(Difference(path, change, a, b, likeliest=likeliest))
        elif change != LAST_DIGITS:  # those change from machine to machine
            text = f"{[key for _, key in path if type(key) in (str, int, ItemKey)]} {_print(a)} {_print(b)}"
            self.rest += zlib.crc32(text.encode(errors="surrogatepass"))
