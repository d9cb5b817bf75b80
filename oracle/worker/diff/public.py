"""The view of `oracle diff`, for `--public`. It reads a value to its end, as any other comparison does."""

from __future__ import annotations

import sys
import warnings
from enum import Enum

from oracle.values.freeze import has_own_form, read_by_iterating
from oracle.values.messages import without_addresses
from oracle.values.node import Node
from oracle.values.output import OutputFreezer
from oracle.worker.diff.names import Names
from oracle.worker.diff.view import Viewer
from oracle.worker.identity import is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BUILT_IN = (dict, list, tuple, set, frozenset, str, bytes, int, float)


class _AnyPackage(Names):
    """Owns every class but those that have a frozen form of their own, such as a date or an array."""

    def owns(self, cls: type) -> bool:
        module = sys.modules.get(cls.__module__)
        if (module and is_standard(module)) or issubclass(cls, (type, Enum, BaseException)):
            return False
        return issubclass(cls, _BUILT_IN) or not has_own_form(cls)


class PublicFreezer(Viewer, OutputFreezer):
    """Sees the objects of packages as `Viewer` does, and all else as `OutputFreezer` does."""

    __call__ = OutputFreezer.__call__
    _read = OutputFreezer._read

    def __init__(self, **limits: Any) -> None:
        Viewer.__init__(self, _AnyPackage([]), {}, messages=False)
        OutputFreezer.__init__(self, **limits)

    def whole(self, value: object) -> Any:
        self._stored.add(value)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the side did not read a deprecated property; we did
            return super().whole(value)

    def text(self, text: str, *, prose: bool = True) -> str:
        return without_addresses(text)

    def _object(self, value: Any) -> Any:
        cls, depth = type(value), self._depth
        if self._names.owns(cls) and not read_by_iterating(cls):
            if not depth:
                self._stored.add(value)  # an iterator may have made it
            # Only objects that properties make can go on without end, so only those count toward the view's depth.
            repeats = not self._stored.shows_more(value)
            self._depth = depth if repeats else 0
            try:
                node = Viewer._object(self, value)
            finally:
                self._depth = depth
            if node.attrs or node.content is not None or repeats:
                return node
        # Two objects that show nothing have not agreed, so there what they store is compared.
        return OutputFreezer._object(self, value)

    def _opens_anyway(self, value: object) -> bool:
        return False  # what shows more has not counted toward the depth

    def _most_items(self, cls: type) -> int | None:
        return self._max_items + 1

    def _with_items(self, node: Node, value: Any) -> Node:
        node = super()._with_items(node, value)
        if type(node.content) is list and len(node.content) > self._max_items:
            return self.opaque(value, f"it yields more than {self._max_items:,} items; see --max-items")
        return node
