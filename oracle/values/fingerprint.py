"""A frozen value as one string, the same for equal values: a key to sort and match by."""

from __future__ import annotations

from oracle.values.node import ARRAY, ORDERED, Deferred, Frozen, Node, elements
from oracle.values.wire import dump_frozen, load_frozen


def fingerprint(value: Frozen) -> str:
    """Call it under `headroom`. Unlike our equality, it lets two opaque parts of one type pass for each other."""
    if type(value) is str or type(value) is float:  # the commonest parts, which need not wait for the tests below
        return repr(value)
    if type(value) is int:
        return f"{value:#x}"
    if type(value) is list or type(value) is tuple:
        return f"{type(value).__name__}({','.join([fingerprint(item) for item in value])})"
    if type(value) is set or type(value) is frozenset:
        return f"{type(value).__name__}({','.join(sorted([fingerprint(item) for item in value]))})"
    if type(value) is dict:
        return f"{{{','.join(sorted([f'{fingerprint(key)}:{fingerprint(item)}' for key, item in value.items()]))}}}"
    if type(value) is Node:
        content = list(value.content.items()) if value.kind == ORDERED else value.content
        if value.kind == ARRAY and type(content) is bytes and "float" in value.attrs["dtype"]:
            content = repr(elements(value))  # NaNs have many bit patterns
        elif value.kind == ARRAY and "complex" in value.attrs["dtype"]:
            content = elements(value)
        return f"<{value.kind} {value.type!r} {fingerprint(content)} {fingerprint(value.attrs)}>"
    if isinstance(value, Deferred):
        return fingerprint(load_frozen(dump_frozen(value)))
    return repr(value)
