"""Sums a value up as a text that all values equal under the rules share, and the amounts that may vary."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from oracle.core.numbers import Number, exact, number
from oracle.core.paths import Step
from oracle.core.places import Place
from oracle.core.tables.loose import loosened
from oracle.core.tables.view import Table, as_rows, csv_of, frame_of, place_of_rows, row_order, series_of
from oracle.core.times import SECOND, moment
from oracle.values.fingerprint import fingerprint
from oracle.values.node import ARRAY, IMAGE, ORDERED, SUBCLASS, Frozen, Node, elements


class Amount(NamedTuple):
    """A number, or a time in seconds, with the tolerance at its place."""

    value: Number
    relative: float
    absolute: float


class Sketch(NamedTuple):
    """Values that agree have one shape, and amounts that are close one by one. The reverse does not hold."""

    shape: str
    amounts: list[Amount]


def as_base(value: Frozen) -> Frozen:
    """What `--loose-types` sees: a subclass or numpy scalar as its built-in base."""
    while type(value) is Node and value.kind in (SUBCLASS, ORDERED):
        value = value.content
    return value


def field_names(value: Frozen) -> Sequence[str]:
    """The names of a named tuple's fields, and nothing for any other value."""
    if type(value) is Node and type(value.content) is tuple and type(names := value.attrs.get("_fields")) is tuple:
        return names
    return ()


def item_steps(place: Place, index: int, length: int | None, names: Sequence[str] = ()) -> list[Step]:
    """Each name of the step to a list's item, with the one to show first. `length` is None where two lists differ."""
    steps: list[Step] = [("attr", names[index]), ("index", index)] if index < len(names) else [("index", index)]
    return [*steps, ("from end", index - length)] if place.counts_from_end and length else steps


def sketch(value: Frozen, place: Place) -> Sketch:
    """Call it under `headroom`. Known findings store digests of shapes, so their text must not change."""
    amounts: list[Amount] = []
    return Sketch(_Sketcher(tolerant=True).shape(value, place, amounts), amounts)


def sketches_to_match(items: Iterable[Frozen], place: Place) -> list[Sketch]:
    """Sketches that also leave out the pixels of images, where those have a tolerance."""
    if not (place.ruled or place.loose_types or place.tolerant or place.pixel_tol):
        return [Sketch(fingerprint(item), []) for item in items]
    sketcher, sketches = _Sketcher(tolerant=True, blurred=bool(place.pixel_tol)), []
    for item in items:
        amounts: list[Amount] = []
        sketches.append(Sketch(sketcher.shape(item, place, amounts), amounts))
    return sketches


def exact_key(value: Frozen, place: Place) -> str:
    """A text that is the same for values that the rules at this place make equal without any tolerance."""
    return _EXACT.shape(value, place, [])


class _Sketcher(NamedTuple):
    tolerant: bool
    blurred: bool = False

    def shape(self, value: Frozen, place: Place, amounts: list[Amount], names: Sequence[str] = ()) -> str:
        tolerant = self.tolerant and place.tolerant
        if not (place.ruled or place.loose_types or tolerant or self.blurred):
            return fingerprint(value)
        if type(value) is Node:
            names, place = field_names(value), place.content(value)
        if place.loose_types:
            value, names = as_base(value), names if place.json_only else ()
        if (amount := number(value)) is not None:
            if tolerant and _may_vary(amount, place):
                amounts.append(Amount(amount, place.tolerance.relative.amount, place.tolerance.absolute.amount))
                return "~"
            if place.loose_types:
                ratio = exact(amount)
                return f"{float(amount)}" if ratio is None else f"{ratio.numerator:#x}/{ratio.denominator:#x}"
        elif tolerant and place.tolerance.seconds.amount and (time := moment(value)):
            amounts.append(Amount(time.nanoseconds / SECOND, 0.0, place.tolerance.seconds.amount))
            return f"~{time.form}"
        if table := _table_of(value, place) if type(value) is Node else csv_of(value, place) if place.csv else None:
            return self._table(table, place, amounts)
        if type(value) is Node:
            return self._node(value, place, amounts, names)
        if isinstance(value, dict):
            members = [(key, place.below(("key", key)), item) for key, item in value.items()]
            return f"{{{self._members(members, amounts)}}}"
        if isinstance(value, set | frozenset):
            return self._bag(value, place.item, amounts)
        if isinstance(value, list | tuple):
            return self._sequence(value, place, amounts, names)
        return fingerprint(value)

    def _table(self, table: Table, place: Place, amounts: list[Amount]) -> str:
        """As a list of rows. Row numbers are left out, since they do not always count."""
        columns = list(table.without_index().columns.values()) if place.loose_types else list(table.columns.values())
        cells = [[loosened(x, each.dtype) for x in each.cells] if place.loose_types else each.cells for each in columns]
        return self.shape(as_rows(columns, cells), place_of_rows(columns, place), amounts)

    def _node(self, node: Node, place: Place, amounts: list[Amount], names: Sequence[str]) -> str:
        if node.kind == IMAGE and self.blurred:
            return node.type
        content = self.shape(elements(node) if node.kind == ARRAY else node.content, place, amounts, names)
        attrs: Mapping[str, Frozen] = {} if node.kind == ARRAY else node.attrs
        members = [(name, place.attribute(node, name), item) for name, item in attrs.items()]
        return f"{node.type}({content},{self._members(members, amounts)})"

    def _members(self, members: Iterable[tuple[Frozen, Place, Frozen]], amounts: list[Amount]) -> str:
        named = [(exact_key(key, inner.exact), inner, item) for key, inner, item in members if not inner.ignore]
        named.sort(key=itemgetter(0))
        if len({name for name, _, _ in named}) == len(named):
            return ",".join([f"{name}:{self.shape(item, inner, amounts)}" for name, inner, item in named])
        # Keys such as NaN can repeat, and then their order says nothing.
        return self._in_any_order([(f"{name}:", inner, item) for name, inner, item in named], amounts)

    def _sequence(self, items: Sequence[Frozen], place: Place, amounts: list[Amount], names: Sequence[str]) -> str:
        if place.unordered or place.key:
            return self._bag(items, place.item, amounts)
        if place.uniform and not names:
            shapes = [] if (inner := place.item).ignore else [self.shape(item, inner, amounts) for item in items]
        else:
            places = [place.below(*item_steps(place, index, len(items), names)) for index in range(len(items))]
            shapes = [self.shape(x, inner, amounts) for inner, x in zip(places, items, strict=True) if not inner.ignore]
        return f"{'' if place.loose_types else type(items).__name__}[{','.join(shapes)}]"

    def _bag(self, items: Iterable[Frozen], place: Place, amounts: list[Amount]) -> str:
        return f"{{{self._in_any_order([('', place, item) for item in items if not place.ignore], amounts)}}}"

    def _in_any_order(self, items: Iterable[tuple[str, Place, Frozen]], amounts: list[Amount]) -> str:
        sketches = []
        for prefix, place, item in items:
            own: list[Amount] = []
            sketches.append(Sketch(prefix + self.shape(item, place, own), own))
        sketches.sort(key=itemgetter(0))
        # If items pair up within a tolerance, then so do the smallest of each amount, the second smallest, and so on.
        for _, alike in groupby(sketches, key=itemgetter(0)):
            amounts += chain.from_iterable(map(sorted, zip(*(each.amounts for each in alike), strict=False)))
        return ",".join([each.shape for each in sketches])


def _table_of(node: Node, place: Place) -> Table | None:
    """The table that a node is, where the rules here look at its rows."""
    if not place.tables:
        return None
    table = frame_of(node) if place.loose_types or row_order(place) or (place.ruled and place.json_only) else None
    return table or (series_of(node) if place.loose_types or place.key else None)


def _may_vary(amount: Number, place: Place) -> bool:
    tolerance = place.tolerance
    if amount != amount or not (tolerance.relative.amount or tolerance.absolute.amount):
        return False
    return place.loose_types or not isinstance(amount, int) or (tolerance.covers_ints and type(amount) is int)


_EXACT = _Sketcher(tolerant=False)
