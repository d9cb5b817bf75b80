"""Quick answers about plain data, from Python's own `==` and from pickles. Yes is sure, and no means "look closer"."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from oracle.values.node import SCALARS, Node
from oracle.values.wire import Dumper, load_frozen

_EXACT = frozenset({str, bytes, int, type(None)})
"""The types for which `==` is our own equality. It takes True for 1, and -0.0 for 0.0."""


def all_exact(*collections: Iterable[Any]) -> bool:
    return _EXACT.issuperset(map(type, chain.from_iterable(collections)))


def exact_members(items: Any) -> Any:
    """Those of a set for which `==` is our own equality, down to one tuple deep."""
    kinds = set(map(type, items))
    if kinds <= _EXACT or (kinds == {tuple} and all_exact(*items)):
        return items
    return {x for x in items if type(x) in _EXACT or (type(x) is tuple and all_exact(x))}


class Shortcuts:
    def identical(self, a: Any, b: Any) -> bool:
        if type(a) in SCALARS:
            return type(a) is type(b) and a == b and (type(a) is not float or a != 0)
        if type(a) is not type(b) or type(a) is Node:
            return False
        blob = self._dumps(a)
        return blob is not None and blob == self._dumps(b)

    def same_items(self, a: Sequence[Any], b: Sequence[Any]) -> bool:
        """In any order."""
        if all_exact(a, b):
            return Counter(a).items() == Counter(b).items()
        ours = Counter(map(self._dumps, a))
        return None not in ours and ours.items() == Counter(map(self._dumps, b)).items()

    def lacks(self, items: Sequence[Any], item: Any) -> bool:
        """`==` can tell only where it finds a copy of the item equal, which it does not with a NaN inside."""
        blob = self._dumps(item)
        return blob is not None and item not in items and item == load_frozen(blob)

    @cached_property
    def _dumps(self) -> Callable[[Any], bytes | None]:
        return Dumper().dumps
