"""Shows and stores inputs whose classes only a worker may import."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from oracle.adapter import Adapter
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.values.library_outputs import arrow_table
from oracle.values.node import Node, headroom
from oracle.values.payload import unpack
from oracle.values.thaw import thaw
from oracle.values.wire import dump_frozen, is_plain
from oracle.worker.loading import load_side


class _ForStoring(Freezer):
    """Freezes an Arrow table by its cells. Its own recipe for a copy holds buffers, which cannot be shown or shrunk."""

    def _object(self, value: Any) -> Any:
        if (type(value).__module__, type(value).__name__) == ("pyarrow.lib", "Table"):
            return self._arrow_table(value)
        return super()._object(value)

    def _arrow_table(self, table: Any) -> Node:
        node = arrow_table(self, table)
        node.home = "pyarrow:Table" if self._homes else None
        if type(node.content) is dict:
            for field in table.schema:  # Arrow cannot read most types back from their names
                schema = sys.modules["pyarrow"].schema([("", field.type)])
                node.content[field.name].attrs["schema"] = schema.serialize().to_pybytes()
        return node


def describe(load: Callable[[], Any]) -> tuple[Any, bool]:
    """An input's frozen form, and whether thawing that is seen to give the input back."""
    value = load()
    if is_plain(value):
        return value, True
    freezer = _ForStoring(homes=True, consume=False)
    frozen = freezer.whole(value)
    try:
        again = _ForStoring(consume=False).whole(thaw(frozen))
    except Exception:
        return frozen, False
    with headroom():
        return frozen, freezer.faithful and fingerprint(again) == fingerprint(frozen)


class Inspector(Adapter):
    def __init__(self, subject: str) -> None:
        load_side(subject)  # a file's classes can be found only once it has been imported

    def run(self, input: bytes, /) -> tuple[bytes, bool]:
        frozen, storable = describe(lambda: unpack(input))
        return dump_frozen(frozen), storable
