"""Our own equality on frozen values. It gives the verdict, and says where two values differ."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from attrs import frozen

from oracle.core.differences import (
    ABSENT,
    EXTRA,
    LAST_DIGITS,
    MISSING,
    ORDER,
    TYPE,
    UNCOMPARABLE,
    VALUE,
    Difference,
    Record,
    Trail,
    path_of,
)
from oracle.core.matching import as_base, key_under, pair_by_key, pair_by_size
from oracle.core.numbers import close, number, rounding_error, same_number
from oracle.core.paths import ANY, Step
from oracle.core.records import alike_for_all_items, fields_of, unordered_rows
from oracle.core.rules import LOOSE_TYPES, STRICT, Live, Rules, advance, applying
from oracle.core.shortcuts import Shortcuts, all_exact, exact_members
from oracle.values.node import (
    ARRAY,
    ATOM,
    IMAGE,
    OPAQUE,
    ORDERED,
    SCALARS,
    Node,
    element,
    elements,
    headroom,
    type_name,
)

if TYPE_CHECKING:
    from oracle.core.columns import Sifted

_WIDE = 8
_LONG_DICT = 20
# From these lengths on, numbers are worth handing to numpy. A run with lists alone has to import it first.
_LONG_ARRAY_BYTES = 256
_LONG_LIST = 500
_NOWHERE: Trail = (None, ("start", ""))


@frozen
class Comparing:
    differences: tuple[Difference, ...]
    excused_by: frozenset[str]
    """The rules without which there would be more differences."""
    rounding: tuple[tuple[str, float], ...] = ()
    """The largest error in last digits, by the flag that would allow it."""
    rest: int = 0
    """A checksum of the differences that were too many to keep."""


def compare_values(subject: Any, reference: Any, rules: Rules = STRICT, *, start: str = "root") -> Comparing:
    walk = _Walk(rules)
    with headroom():
        walk.member(subject, reference, None, rules.live, ("start", start))
    rounding = tuple(sorted(walk.rounding.items()))
    return Comparing(tuple(walk.record.found), frozenset(walk.used), rounding, walk.record.rest)


def differ(a: Any, b: Any, rules: Rules = STRICT, *, start: str = "root") -> bool:
    """Whether `compare_values` would find anything. It stops at the first difference."""
    with headroom():
        return not _Walk(rules).tried(lambda trial: trial.member(a, b, None, rules.live, ("start", start)))


class _Differs(Exception):
    pass


class _Walk:
    def __init__(self, rules: Rules, *, first_only: bool = False) -> None:
        self.rules = rules
        self.record = Record()
        self.used: set[str] = set()
        self.rounding: dict[str, float] = {}
        self._first_only = first_only
        self._single_precision = False
        self._quick = Shortcuts()

    def member(self, a: Any, b: Any, trail: Trail | None, live: Live, step: Step, *aliases: Step) -> None:
        if live:
            live = advance(live, step, *aliases)
            if self._ignored(a, b, live):
                return
        if a is ABSENT or b is ABSENT:
            self.report((trail, step), MISSING if a is ABSENT else EXTRA, a, b)
        else:
            self.values(a, b, (trail, step), live)

    def _ignored(self, a: Any, b: Any, live: Live) -> bool:
        rule = applying(live, "ignore")
        if rule and rule not in self.used and not _Walk(STRICT).agrees(a, b, ()):
            self.used.add(rule)
        return rule is not None

    def agrees(self, a: Any, b: Any, live: Live) -> bool:
        """Try a pair without recording its differences."""
        return self.tried(lambda trial: trial.values(a, b, _NOWHERE, live))

    def tried(self, compare: Callable[["_Walk"], None]) -> bool:
        trial = _Walk(self.rules, first_only=True)
        try:
            compare(trial)
        except _Differs:
            return False
        self.used |= trial.used
        return True

    def report(self, trail: Trail, change: str, a: Any, b: Any) -> None:
        if self._first_only:
            raise _Differs
        self.record.add(trail, change, a, b)

    def values(self, a: Any, b: Any, trail: Trail, live: Live) -> None:
        kind = type(a)
        if kind is type(b) and kind is not Node:
            if kind is float:
                if a.hex() != b.hex():  # tells the two zeros apart, and no NaN from another
                    self._numbers(a, b, trail)
            elif kind is dict:
                self._dicts(a, b, trail, live)
            elif kind is list or kind is tuple:
                self._sequences(a, b, trail, live)
            elif kind is set or kind is frozenset:
                if not (live or self.rules.loose_types or self.rules.rel_tol or self.rules.abs_tol):
                    shared = exact_members(a) & exact_members(b)
                    a, b = a - shared, b - shared
                order = self._keys(live)
                self._bags(sorted(a, key=order), sorted(b, key=order), trail, live)
            elif a != b:
                self.report(trail, VALUE, a, b)
        elif any(type(side) is Node and side.kind == OPAQUE for side in (a, b)):
            self.report(trail, UNCOMPARABLE, a, b)
        elif self.rules.loose_types and self._loosened(a, b, trail, live):
            pass
        elif kind is type(b) and (a.kind, a.type) == (b.kind, b.type):
            self._nodes(a, b, trail, live)
        else:
            self.report(trail, TYPE, a, b)

    def _loosened(self, a: Any, b: Any, trail: Trail, live: Live) -> bool:
        """Compare a pair as `--loose-types` sees it, if it sees it differently."""
        x, y = as_base(a), as_base(b)
        if {type(x), type(y)} == {list, tuple}:
            x, y = list(x), list(y)
        if number(x) is not None and number(y) is not None:
            self._numbers(x, y, trail)
        elif x is not a or y is not b:
            self.values(x, y, trail, live)
        else:
            return False
        if LOOSE_TYPES not in self.used and (type_name(a) != type_name(b) or not _Walk(STRICT).agrees(a, b, ())):
            self.used.add(LOOSE_TYPES)
        return True

    def _numbers(self, a: Any, b: Any, trail: Trail) -> None:
        """Two numbers that are not strictly the same."""
        x, y, rules = number(a), number(b), self.rules
        assert x is not None
        assert y is not None
        if rules.loose_types and same_number(x, y):
            if type(a) is type(b) is float:
                self.used.add(LOOSE_TYPES)
        elif rules.rel_tol and close(x, y, rel_tol=rules.rel_tol):
            self.used.add(rules.tolerance_name("rel_tol"))
        elif rules.abs_tol and close(x, y, abs_tol=rules.abs_tol):
            self.used.add(rules.tolerance_name("abs_tol"))
        elif type(a) is type(b) is float and (error := rounding_error(a, b, single=self._single_precision)):
            self.rounding[error[0]] = max(error[1], self.rounding.get(error[0], 0.0))
            self.report(trail, LAST_DIGITS, a, b)
        else:
            self.report(trail, VALUE, a, b)

    def _nodes(self, a: Node, b: Node, trail: Trail, live: Live) -> None:
        if number(a) is not None and number(b) is not None:
            if (a.content, a.attrs) != (b.content, b.attrs):
                self._numbers(a, b, trail)
            return
        attrs_a, attrs_b = a.attrs, b.attrs
        if a.kind == IMAGE:
            self._images(a, b, trail)
            attrs_b = {**attrs_b, "frames": attrs_a["frames"]}  # reported with the pictures
        elif a.kind == ATOM:
            if a.content != b.content:
                self.report(trail, VALUE, a, b)
        elif a.kind == ARRAY:
            if self.rules.loose_types and attrs_a["dtype"] != attrs_b["dtype"] and self._numeric(a, b):
                self.used.add(LOOSE_TYPES)
                attrs_b = {**attrs_b, "dtype": attrs_a["dtype"]}
            self._arrays(a, b, trail, live, comparable=attrs_a["dtype"] == attrs_b["dtype"])
        elif type(a.content) is type(b.content) is tuple and type(names := attrs_a.get("_fields")) is tuple:
            self._sequences(a.content, b.content, trail, live, names)
        else:
            self._content(a, b, trail, live)
        for name in {**attrs_a, **attrs_b}:
            self.member(attrs_a.get(name, ABSENT), attrs_b.get(name, ABSENT), trail, live, ("attr", name))

    def _content(self, a: Node, b: Node, trail: Trail, live: Live) -> None:
        self._single_precision, outer = a.type in ("np.float32", "np.float16"), self._single_precision
        before = len(self.record.found)
        self.values(a.content, b.content, trail, live)
        self._single_precision = outer
        if live and len(self.record.found) == before and (rows := unordered_rows(a, b, live)):
            self._whole_rows(*rows, trail)
        if a.kind == ORDERED:
            pairs, _, _ = pair_by_key(list(a.content), list(b.content), self._keys(()))
            if [right for _, right in pairs] != sorted(right for _, right in pairs):
                if rule := applying(live, "unordered"):
                    self.used.add(rule)
                else:
                    self.report(trail, ORDER, list(a.content), list(b.content))

    def _whole_rows(self, a: list[Any], b: list[Any], trail: Trail) -> None:
        """Each column has matched in some order. Unless that is one order for all, cells have moved to other rows."""
        if not self._quick.same_items(a, b):
            self._bags(a, b, trail, ())

    @staticmethod
    def _numeric(*arrays: Node) -> bool:
        return all(array.attrs["dtype"].lower().startswith(("bool", "int", "uint", "float")) for array in arrays)

    def _arrays(self, a: Node, b: Node, trail: Trail, live: Live, *, comparable: bool) -> None:
        same_layout = (a.attrs["dtype"], a.attrs["shape"]) == (b.attrs["dtype"], b.attrs["shape"])
        if same_layout and type(a.content) is bytes and a.content == b.content:
            return
        # Two dtypes differ in every element, which adds nothing, unless a rule could excuse the dtype itself.
        if comparable or live:
            self._single_precision = bool({a.attrs["dtype"], b.attrs["dtype"]} & {"float32", "float16", "complex64"})
            raw = same_layout and type(a.content) is type(b.content) is bytes and len(a.content) >= _LONG_ARRAY_BYTES
            if not (raw and not live and self._long_arrays(a, b, trail)):
                self.values(elements(a), elements(b), trail, live)
            self._single_precision = False

    def _long_arrays(self, a: Node, b: Node, trail: Trail) -> bool:
        """Compare them without a Python number for each element, unless the difference may be in their order."""
        from oracle.core.columns import sift_arrays

        sifted = sift_arrays(a, b, self.rules, single=self._single_precision)
        if sifted.shuffled and sifted.places:
            return False
        for place in self._places(sifted):
            (indexes, x), (_, y), inner = element(a, place), element(b, place), trail
            for index in indexes:
                inner = inner, ("index", index)
            self.values(x, y, inner, ())
        return True

    def _places(self, sifted: "Sifted") -> list[int]:
        self.used |= sifted.excused_by
        self.record.rest += sifted.checksum
        return sifted.places

    def _images(self, a: Node, b: Node, trail: Trail) -> None:
        if a.attrs["frames"] != b.attrs["frames"]:
            self.report(trail, VALUE, a, b)
        elif a.content != b.content:
            limit = self.rules.pixel_tol
            eight_bit = not any(mode.startswith(("I", "F")) for mode, _, _ in a.attrs["frames"])
            if limit and eight_bit and max(map(abs, map(int.__sub__, a.content, b.content))) <= limit:
                self.used.add(self.rules.tolerance_name("pixel_tol"))
            else:
                self.report(trail, VALUE, a, b)

    def _dicts(self, a: dict[Any, Any], b: dict[Any, Any], trail: Trail, live: Live) -> None:
        if len(a) >= _LONG_DICT and alike_for_all_items(live) and all_exact(a, b) and a.keys() == b.keys():
            ours, theirs = [*a.values()], [*map(b.get, a)]
            if self._all_agree(ours, theirs, advance(live, ("key", ANY))):
                return
        if all(type(key) is str for key in a) and all(type(key) is str for key in b):
            members = [(key, a.get(key, ABSENT), b.get(key, ABSENT)) for key in {**a, **b}]
        else:
            members = self._paired_members(a, b, trail)
        wide = len(members) > _WIDE
        for key, x, y in members:
            if not ((wide or type(x) in SCALARS) and self._quick.identical(x, y)):
                self.member(x, y, trail, live, ("key", key))

    def _paired_members(self, a: dict[Any, Any], b: dict[Any, Any], trail: Trail) -> list[tuple[Any, Any, Any]]:
        key = self._keys(())
        left, right = list(a.items()), list(b.items())
        if any(len({key(name) for name in side}) < len(side) for side in (a, b)):
            # Keys such as NaN can repeat, and then only their values tell which is which.
            left, right = (sorted(side, key=lambda item: key(item[1])) for side in (left, right))
        pairs, extra, missing = pair_by_key(left, right, lambda item: key(item[0]))
        for i, j in pairs:
            self.values(left[i][0], right[j][0], trail, ())
        return [
            *[(left[i][0], left[i][1], right[j][1]) for i, j in pairs],
            *[(left[i][0], left[i][1], ABSENT) for i in extra],
            *[(right[j][0], ABSENT, right[j][1]) for j in missing],
        ]

    def _sequences(
        self, a: Sequence[Any], b: Sequence[Any], trail: Trail, live: Live, names: Sequence[str] = ()
    ) -> None:
        if live and (rule := applying(live, "unordered")):
            others = tuple(entry for entry in live if entry[0].name != rule)
            if not self.agrees(a, b, others):
                self.used.add(rule)
                if not self._quick.same_items(a, b):
                    self._bags(a, b, trail, live)
            return
        if len(a) != len(b) and not live and not names:
            if self._first_only:
                raise _Differs
            self._unequal_lengths(a, b, trail)
            return
        table = len(a) == len(b) > _WIDE and type(a[0]) not in SCALARS and not names and alike_for_all_items(live)
        if not (table and self._all_agree(a, b, advance(live, ("index", ANY)))):
            self._in_order(a, b, trail, live, names)

    def _all_agree(self, a: Sequence[Any], b: Sequence[Any], live: Live) -> bool:
        """Try many pairs that the same rules apply to."""
        agree = self.tried(lambda trial: trial._columns(a, b, live))
        if self._first_only and not agree:
            raise _Differs
        return agree

    def _columns(self, a: Sequence[Any], b: Sequence[Any], live: Live) -> None:
        if self._ignored(a, b, live):
            return
        if len(a) > _WIDE and (fields := fields_of(a, b, live)) is not None:
            for step, ours, theirs in fields:
                self._columns(ours, theirs, advance(live, step))
        elif self._quick.identical(a, b):
            return
        elif live:
            for x, y in zip(a, b, strict=True):
                self.values(x, y, _NOWHERE, live)
        else:
            self._in_order(a, b, _NOWHERE, (), ())

    def _in_order(self, a: Sequence[Any], b: Sequence[Any], trail: Trail, live: Live, names: Sequence[str]) -> None:
        found, sifted = self.record.found, None
        before, wide = len(found), len(a) > _WIDE
        if len(a) == len(b) >= _LONG_LIST and not live and type(a[0]) in (int, float, bool):
            from oracle.core.columns import sift_lists

            sifted = sift_lists(a, b, self.rules, single=self._single_precision)
        stray = ABSENT
        for index in self._places(sifted) if sifted else range(max(len(a), len(b))):
            x, y = a[index] if index < len(a) else ABSENT, b[index] if index < len(b) else ABSENT
            if not ((wide or type(x) in SCALARS) and self._quick.identical(x, y)):
                named: tuple[Step, ...] = (("attr", names[index]),) if index < len(names) else ()
                self.member(x, y, trail, live, *named, ("index", index))
                stray = x if stray is ABSENT and len(found) > before else stray
        possible = len(found) > before + 1 and not names and (not sifted or sifted.shuffled)
        if possible and self._reordered(a, b, live, found[before:], stray):
            found[before:] = [Difference(path_of(trail), ORDER, a, b)]

    def _reordered(self, a: Sequence[Any], b: Sequence[Any], live: Live, found: list[Difference], stray: Any) -> bool:
        """`stray` is the first item of `a` that is out of place."""
        if len(a) != len(b) or any(difference.change in (UNCOMPARABLE, LAST_DIGITS) for difference in found):
            return False
        if not live and not self.rules.loose_types and self._quick.lacks(b, stray):
            return False  # the usual case, seen without a key for every item
        key = self._keys(live)
        return sorted(map(key, a)) == sorted(map(key, b))

    def _unequal_lengths(self, a: Sequence[Any], b: Sequence[Any], trail: Trail) -> None:
        # One item too many would shift all that follow, so items that both sides have are set aside first.
        left, right = (list(map(self._keys(()), side)) for side in (a, b))
        _, extra, missing = pair_by_key(left, right, str)
        for i, j in zip(extra, missing, strict=False):
            self.member(a[i], b[j], trail, (), ("index", i))
        for i in extra[len(missing) :]:
            self.member(a[i], ABSENT, trail, (), ("index", i))
        for j in missing[len(extra) :]:
            self.member(ABSENT, b[j], trail, (), ("index", j))
        # Their order is a difference of its own, or a known extra item would cover for it.
        odd = {*(left[i] for i in extra), *(right[j] for j in missing)}
        if [key for key in left if key not in odd] != [key for key in right if key not in odd]:
            self.report(trail, ORDER, a, b)

    def _keys(self, live: Live) -> Callable[[Any], str]:
        inner = advance(live, ("index", ANY))
        return lambda item: key_under(self.rules, inner, item)

    def _bags(self, a: Sequence[Any], b: Sequence[Any], trail: Trail, live: Live) -> None:
        tolerant = self.rules.rel_tol or self.rules.abs_tol
        pairs, extra, missing = (
            pair_by_size(a, b, self.rules, live, self.agrees) if tolerant else pair_by_key(a, b, self._keys(live))
        )
        if len(extra) == len(missing) == 1:
            pairs, extra, missing = [*pairs, (extra[0], missing[0])], [], []
        # Taken in turns, so that the first few differences show both what is extra and what is missing.
        lone = zip_longest([(a[i], ABSENT) for i in extra], [(ABSENT, b[j]) for j in missing])
        paired = [(a[i], b[j]) for i, j in pairs if not self._quick.identical(a[i], b[j])]
        for x, y in (*paired, *filter(None, chain.from_iterable(lone))):
            self.member(x, y, trail, live, ("index", ANY))
