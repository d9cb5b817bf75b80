"""Walks two frozen values side by side, and hands each pair of parts to the comparison for its kind."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from oracle.core.any_order import compare_bags, compare_sets, compare_unordered
from oracle.core.arrays import compare_arrays, compare_images, numeric
from oracle.core.by_key import compare_by_key
from oracle.core.dicts import compare_dicts, keys_in_one_order
from oracle.core.differences import (
    ABSENT,
    EXTRA,
    LAST_DIGITS,
    MISSING,
    NOWHERE,
    ORDER,
    TYPE,
    UNCOMPARABLE,
    VALUE,
    Difference,
    Record,
    Trail,
)
from oracle.core.numbers import number, rounding_error, same_number
from oracle.core.paths import Step
from oracle.core.places import Place
from oracle.core.records import unordered_rows
from oracle.core.rules import LOOSE_TYPES, STRICT
from oracle.core.sequences import compare_in_order
from oracle.core.shortcuts import Shortcuts
from oracle.core.sketches import as_base, field_names
from oracle.core.tables.view import tables_to_compare
from oracle.core.times import moment
from oracle.values.node import ARRAY, ATOM, IMAGE, OPAQUE, ORDERED, SCALARS, Frozen, Node, type_name

if TYPE_CHECKING:
    from oracle.core.columns import Sifted


class _Differs(Exception):
    pass


class Walk:
    """Call its methods under `headroom`."""

    def __init__(self, *, first_only: bool = False, quick: Shortcuts | None = None) -> None:
        self.record = Record()
        self.used: set[str] = set()
        """The rules without which there would be more differences."""
        self.rounding: dict[str, float] = {}
        self.first_only = first_only
        """True in a trial, which ends at the first difference."""
        self.single_precision = False
        self.quick = quick or Shortcuts()

    def member(self, a: Frozen, b: Frozen, trail: Trail | None, place: Place, step: Step, *aliases: Step) -> None:
        """Compare what lies one step below `place`. Either side may be `ABSENT`."""
        self.part(a, b, (trail, step), place.below(step, *aliases))

    def part(self, a: Frozen, b: Frozen, trail: Trail, place: Place) -> None:
        """Compare what lies at `place`, unless it is ignored. Either side may be `ABSENT`."""
        if place.ignore and self.ignores(a, b, place):
            return
        if a is ABSENT or b is ABSENT:
            self.report(trail, MISSING if a is ABSENT else EXTRA, a, b)
        else:
            self.values(a, b, trail, place)

    def ignores(self, a: Frozen, b: Frozen, place: Place) -> bool:
        """Whether this place is ignored. Its rule gets the credit if the two differ."""
        if place.ignore and place.ignore.name not in self.used and not self.agrees(a, b, STRICT.at()):
            self.used.add(place.ignore.name)
        return place.ignore is not None

    def identical(self, a: Frozen, b: Frozen, place: Place) -> bool:
        """A quick look, whose yes is sure."""
        return (not place.checks_keys or type(a) in SCALARS) and self.quick.identical(a, b)

    def agrees(self, a: Frozen, b: Frozen, place: Place) -> bool:
        """Try a pair without recording its differences."""
        return self.tried(lambda trial: trial.values(a, b, NOWHERE, place))

    def tried(self, compare: Callable[["Walk"], None]) -> bool:
        trial = Walk(first_only=True, quick=self.quick)
        try:
            compare(trial)
        except _Differs:
            return False
        self.used |= trial.used
        return True

    def differences(self, a: Frozen, b: Frozen, trail: Trail, place: Place) -> tuple[Difference, ...]:
        """How a pair differs, without recording it."""
        aside = Walk(quick=self.quick)
        aside.values(a, b, trail, place)
        return tuple(aside.record.found)

    def give_up_if_trying(self) -> None:
        """Call this once there is sure to be a difference, to spare a trial the work of describing it."""
        if self.first_only:
            raise _Differs

    def report(
        self, trail: Trail, change: str, a: Frozen, b: Frozen, likeliest: tuple[Difference, ...] | None = None
    ) -> None:
        self.give_up_if_trying()
        self.record.add(trail, change, a, b, likeliest)

    def accept(self, sifted: "Sifted") -> list[int]:
        """Take over what numpy has settled, and return the positions that it has not."""
        self.used |= sifted.excused_by
        self.record.rest += sifted.checksum
        return sifted.places

    def values(self, a: Any, b: Any, trail: Trail, place: Place, names: Sequence[str] = ()) -> None:
        """Compare two frozen values. `names` are those of the fields, where they are a named tuple's content."""
        kind = type(a)
        if kind is type(b) and kind is not Node:
            if kind is float:
                if a.hex() != b.hex():  # tells the two zeros apart, and no NaN from another
                    self._numbers(a, b, trail, place)
            elif kind is dict:
                if not ("columns" in a and self._as_tables(a, b, trail, place)):
                    compare_dicts(self, a, b, trail, place)
            elif kind is list or kind is tuple:
                if place.csv and self._as_tables(a, b, trail, place):
                    return
                if place.key:
                    compare_by_key(self, a, b, trail, place)
                elif place.unordered:
                    compare_unordered(self, a, b, trail, place)
                else:
                    compare_in_order(self, a, b, trail, place, names)
            elif kind is set or kind is frozenset:
                compare_sets(self, a, b, trail, place)
            elif a != b:
                (self._numbers if kind is int else self._atoms)(a, b, trail, place)
        elif (kind is Node and a.kind == OPAQUE) or (type(b) is Node and b.kind == OPAQUE):
            self.report(trail, UNCOMPARABLE, a, b)
        elif self._as_tables(a, b, trail, place) or (place.loose_types and self._loosened(a, b, trail, place, names)):
            pass
        elif kind is type(b) and (a.kind, a.type) == (b.kind, b.type):
            self._nodes(a, b, trail, place)
        else:
            self.report(trail, TYPE, a, b)

    def _as_tables(self, a: Frozen, b: Frozen, trail: Trail, place: Place) -> bool:
        """Compare a pair as two tables, if that is what they are."""
        if tables := tables_to_compare(a, b, place):
            from oracle.core.tables.compare import compare_tables

            compare_tables(self, a, b, tables, trail, place)
        return tables is not None

    def _loosened(self, a: Frozen, b: Frozen, trail: Trail, place: Place, names: Sequence[str]) -> bool:
        """Compare a pair as `--loose-types` sees it, if it sees it differently."""
        x, y = as_base(a), as_base(b)
        if isinstance(x, list | tuple) and isinstance(y, list | tuple) and type(x) is not type(y):
            x, y = list(x), list(y)
        if number(x) is not None and number(y) is not None:
            self._numbers(x, y, trail, place)
        elif x is not a or y is not b:
            if place.ruled and place.json_only and field_names(a) == field_names(b):
                names = field_names(a)
            for side in (a, b):
                place = place.content(side) if type(side) is Node else place
            self.values(x, y, trail, place, names)
        else:
            return False
        if LOOSE_TYPES not in self.used and (type_name(a) != type_name(b) or not self.agrees(a, b, STRICT.at())):
            self.used.add(LOOSE_TYPES)
        return True

    def _numbers(self, a: Frozen, b: Frozen, trail: Trail, place: Place) -> None:
        """Two numbers that are not strictly the same."""
        x, y = number(a), number(b)
        assert x is not None
        assert y is not None
        if place.loose_types and same_number(x, y):
            if type(a) is type(b) is float:
                self.used.add(LOOSE_TYPES)
        elif rule := place.tolerance.allows_numbers(x, y):
            self.used.add(rule)
        elif type(a) is float and type(b) is float and (error := rounding_error(a, b, single=self.single_precision)):
            self.rounding[error[0]] = max(error[1], self.rounding.get(error[0], 0.0))
            self.report(trail, LAST_DIGITS, a, b)
        else:
            self.report(trail, VALUE, a, b)

    def _atoms(self, a: Frozen, b: Frozen, trail: Trail, place: Place) -> None:
        """Two values without parts that are not the same, but may be times that are close."""
        if rule := place.tolerance.allows_times(a, b):
            self.used.add(rule)
        else:
            self.report(trail, VALUE, a, b)

    def _nodes(self, a: Node, b: Node, trail: Trail, place: Place) -> None:
        if number(a) is not None and number(b) is not None:
            if (a.content, a.attrs) != (b.content, b.attrs):
                self._numbers(a, b, trail, place)
            return
        if place.tolerance.seconds.amount and (ours := moment(a)) and (theirs := moment(b)):
            if ours != theirs:
                self._atoms(a, b, trail, place)
            return
        attrs_a, attrs_b = a.attrs, b.attrs
        if a.kind == IMAGE:
            compare_images(self, a, b, trail, place)
            attrs_b = {**attrs_b, "frames": attrs_a["frames"]}  # reported with the pictures
        elif a.kind == ATOM:
            if a.content != b.content:
                self.report(trail, VALUE, a, b)
        elif a.kind == ARRAY:
            if place.loose_types and attrs_a["dtype"] != attrs_b["dtype"] and numeric(a, b):
                self.used.add(LOOSE_TYPES)
                attrs_b = {**attrs_b, "dtype": attrs_a["dtype"]}
            compare_arrays(self, a, b, trail, place, comparable=attrs_a["dtype"] == attrs_b["dtype"])
        elif type(b.content) is tuple and (names := field_names(a)):
            self.values(a.content, b.content, trail, place.content(a), names)
        else:
            self._content(a, b, trail, place)
        for name in {**attrs_a, **attrs_b}:
            x, y = attrs_a.get(name, ABSENT), attrs_b.get(name, ABSENT)
            self.part(x, y, (trail, ("attr", name)), place.attribute(a, name))

    def _content(self, a: Node, b: Node, trail: Trail, place: Place) -> None:
        self.single_precision, outer = a.type in ("np.float32", "np.float16"), self.single_precision
        before = len(self.record.found)
        self.values(a.content, b.content, trail, place)
        self.single_precision = outer
        # Each column of a frame has matched in some order. Unless that is one order for all, cells have changed rows.
        rows = place.ruled and len(self.record.found) == before and unordered_rows(a, b, place)
        if rows and not self.quick.same_items(*rows):
            compare_bags(self, *rows, trail, place.without_paths)
        if a.kind == ORDERED and not keys_in_one_order(a.content, b.content, place):
            if place.unordered:
                self.used.add(place.unordered.name)
            else:
                self.report(trail, ORDER, list(a.content), list(b.content))
