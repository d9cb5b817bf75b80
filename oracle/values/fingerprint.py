"""A frozen value as one string, the same for equal values: a key to sort and match by."""

from __future__ import annotations

from oracle.values.node import ARRAY, ORDERED, Node, elements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def fingerprint(value: Any) -> str:
    """Call it under `headroom`. Unlike our equality, it lets two opaque parts of one type pass for each other."""
    kind = type(value)
    if kind is int:
        return f"{value:#x}"
    if kind is list or kind is tuple:
        return f"{kind.__name__}({','.join([fingerprint(item) for item in value])})"
    if kind is set or kind is frozenset:
        return f"{kind.__name__}({','.join(sorted([fingerprint(item) for item in value]))})"
    if kind is dict:
        return f"{{{','.join(sorted([f'{fingerprint(key)}:{fingerprint(item)}' for key, item in value.items()]))}}}"
    if kind is Node:
        content = list(value.content.items()) if value.kind == ORDERED else value.content
        if value.kind == ARRAY and type(content) is bytes and "float" in value.attrs["dtype"]:
            content = repr(elements(value))  # NaNs have many bit patterns
        elif value.kind == ARRAY and "complex" in value.attrs["dtype"]:
            content = elements(value)
        return f"<{value.kind} {value.type!r} {fingerprint(content)} {fingerprint(value.attrs)}>"
    return repr(value)
