"""Freezes a long list or dict of like objects a column at a time, so that no Python code runs for each object.

One stand-in object, whose attributes are whole columns, goes through the ordinary freezer. The result is a pattern for
every row. It is pickled as that, and unpickles as the very nodes that freezing the objects one by one would give.
"""

from __future__ import annotations

import pickle
from enum import Enum
from itertools import chain, compress, islice, repeat
from operator import attrgetter, is_, itemgetter

from oracle.values.freeze import MAX_PARTS, built_on
from oracle.values.layout import all_slots, declared_fields
from oracle.values.node import ATOM, SCALARS, Deferred, Frozen, Node
from oracle.values.output import OutputFreezer, computes_nothing, has_handler
from oracle.values.wire import Dumper, TooLarge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

_DEEPEST = 4
"""Objects within objects. Any that hold themselves are deeper than this, and are frozen one by one."""
_BYTES_A_PART = 16
_MOST_KINDS = 8
_LEAF_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid")
"""Their classes hold no other object of the output, and freezing one changes nothing."""
_TAKEN_APART = ("__pydantic_extra__", "__pydantic_private__")
"""The attributes that freezing looks into, which a column therefore cannot stand for."""


class _Unlike(Exception):
    """The objects have to be frozen one by one."""


class _Column:
    """A place in a pattern, with what each row has there."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells


class ColumnFreezer(OutputFreezer):
    """For a value that is pickled at once. Its result may hold `Deferred` parts until then."""

    def _long(self, items: Any) -> Any:
        frozen = super()._long(items)
        if frozen is not None or type(items) not in (list, tuple):
            return frozen
        return (cells := self._by_columns(items)) and Deferred(type(items), cells)

    def _long_dict(self, value: dict[Any, Any]) -> Any:
        frozen = super()._long_dict(value)
        if frozen is not None or not SCALARS.issuperset(map(type, value)):
            return frozen
        return (cells := self._by_columns(list(value.values()))) and Deferred(dict, Deferred(zip, list(value), cells))

    def _by_columns(self, items: Sequence[Any]) -> Any:
        parts = self._parts
        try:
            return self._cells(items, 0)
        except (_Unlike, TooLarge, TypeError):  # a native class may refuse to make a stand-in
            self._parts = parts
            return None

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise _Unlike

    def _object(self, value: object) -> Any:
        return value if type(value) is _Column else super()._object(value)

    def _cells(self, items: Sequence[Any], depth: int) -> Any:
        """What unpickles as the frozen items."""
        kinds = set(map(type, items))
        if kinds <= SCALARS:
            return list(items)
        if _Column in kinds or depth >= _DEEPEST or len(self._path) + 2 * _DEEPEST >= self._max_depth:
            raise _Unlike
        if (blob := Dumper(MAX_PARTS * _BYTES_A_PART).dumps(items)) is not None:
            self._count(len(blob) // _BYTES_A_PART)
            return Deferred(pickle.loads, blob)
        self._count(len(items))
        if all(map(_is_leaf, kinds - SCALARS)):
            return self._leaves(items, kinds)
        if len(kinds) > 1:
            return self._kind_by_kind(items, depth)
        [kind] = kinds
        if kind is list or kind is tuple:
            sizes = list(map(len, items))
            self._count(sum(sizes))
            return Deferred(_groups, kind, sizes, self._cells(list(chain.from_iterable(items)), depth + 1))
        return Deferred(_rows, self(self._stand_in(kind, items, depth + 1)), len(items))

    def _kind_by_kind(self, items: Sequence[Any], depth: int) -> Any:
        kinds = list(map(type, items))
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
        if len(numbers) > _MOST_KINDS:
            raise _Unlike
        groups = [self._cells(list(compress(items, map(is_, kinds, repeat(kind)))), depth) for kind in numbers]
        return Deferred(_interleaved, groups, bytes(map(numbers.__getitem__, kinds)))

    def _leaves(self, items: Sequence[Any], kinds: set[type]) -> Any:
        places = dict(zip(map(id, items), items))
        freeze = self._object if kinds.isdisjoint(SCALARS) else self
        try:
            frozen = list(map(freeze, places.values()))
        except Exception:
            raise _Unlike from None
        cells: Any = frozen
        # Atoms of one class differ only in their text, unless they have attributes.
        atoms = len(kinds) == 1 and set(map(attrgetter("kind"), frozen)) == {ATOM}
        if atoms and not any(map(attrgetter("attrs"), frozen)):
            texts = _Column(list(map(attrgetter("content"), frozen)))
            cells = Deferred(_rows, Node(ATOM, frozen[0].type, texts), len(frozen))
        if len(places) == len(items):
            return cells
        numbers = dict(zip(places, range(len(places))))
        return Deferred(_chosen, cells, list(map(numbers.__getitem__, map(id, items))))

    def _stand_in(self, kind: type, items: Sequence[Any], depth: int) -> object:
        """An instance of `kind` that holds a column wherever each of the items holds a value."""

        def column(cells: Iterable[object]) -> _Column | None:
            cells = list(cells)
            return None if _all_none(cells) else _Column(self._cells(cells, depth))

        if kind is dict:
            return {key: column(cells) for key, cells in _by_key(items, exact=True).items()}
        if not _is_record(kind):
            raise _Unlike
        try:
            slots = {slot: list(map(slot.__get__, items)) for slot in all_slots(kind)}
        except AttributeError:  # a slot is empty
            raise _Unlike from None
        state = _by_key(list(map(object.__getattribute__, items, repeat("__dict__")))) if kind.__dictoffset__ else {}
        named = {**{slot.__name__: cells for slot, cells in slots.items()}, **state}
        if not (declared_fields(kind) or set()) <= named.keys():  # a field that is not stored would be computed
            raise _Unlike
        if not all(_all_none(named.get(name, ())) for name in _TAKEN_APART):
            raise _Unlike
        if issubclass(kind, tuple):
            if len(set(map(tuple.__len__, items))) > 1:
                raise _Unlike
            stand_in: object = tuple.__new__(kind, map(column, zip(*map(tuple.__iter__, items))))
        else:
            stand_in = object.__new__(kind)
        for slot, cells in slots.items():
            slot.__set__(stand_in, column(cells))
        if state:
            object.__getattribute__(stand_in, "__dict__").update(zip(state, map(column, state.values())))
        return stand_in


def _all_none(cells: Iterable[object]) -> bool:
    return all(map(is_, cells, repeat(None)))


def _is_leaf(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] in _LEAF_MODULES or (
        issubclass(kind, Enum) and computes_nothing(kind)
    )


def _is_record(kind: type) -> bool:
    """Whether an instance is no more than what it stores, and one can be made and dropped without running its code."""
    bare = built_on(kind) in (object, tuple) and computes_nothing(kind) and not has_handler(kind)
    return bare and not hasattr(kind, "__del__")


def _by_key(rows: Sequence[Any], *, exact: bool = False) -> dict[str, list[object]]:
    """The columns of dicts that have the same texts as keys. With `exact`, the keys' order and class count too."""
    shapes = set(map(tuple if exact else len, rows))
    if len(shapes) > 1 or not {str}.issuperset(map(type, chain.from_iterable(rows) if exact else rows[0])):
        raise _Unlike
    try:
        return {key: list(map(itemgetter(key), rows)) for key in rows[0]}
    except KeyError:
        raise _Unlike from None


def _rows(pattern: Any, count: int) -> list[Frozen]:
    return list(_filled(pattern, count))


def _filled(pattern: Any, count: int) -> Iterable[Any]:
    """The pattern once for each row, with that row's cells in place of its columns."""
    kind = type(pattern)
    if kind is _Column:
        cells: Iterable[Any] = pattern.cells
        return cells
    if kind is Node:
        fields = (getattr(pattern, name) for name in ("kind", "type", "content", "attrs", "home", "version_1"))
        return map(Node, *(_filled(field, count) for field in fields))
    if kind is dict and pattern:
        return map(dict, map(zip, repeat(list(pattern)), _filled(tuple(pattern.values()), count)))
    if (kind is tuple or kind is list) and pattern:
        return map(kind, zip(*(_filled(part, count) for part in pattern)))
    return repeat(pattern, count)


def _groups(kind: Any, sizes: list[int], cells: Iterable[Frozen]) -> list[Frozen]:
    return list(map(kind, map(islice, repeat(iter(cells)), sizes)))


def _interleaved(groups: Sequence[Iterable[Frozen]], numbers: bytes) -> list[Frozen]:
    """For each number, the next item of that group."""
    return list(map(next, map(list(map(iter, groups)).__getitem__, numbers)))


def _chosen(choices: Sequence[Frozen], numbers: list[int]) -> list[Frozen]:
    return list(map(choices.__getitem__, numbers))
