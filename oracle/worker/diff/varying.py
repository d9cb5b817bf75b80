"""Marks the parts of an outcome that change from one run of a call to the next."""

from __future__ import annotations

from oracle.values.fingerprint import fingerprint
from oracle.values.node import ATOM, OBJECT, SUBCLASS, Frozen, Node
from oracle.values.wire import dump_frozen, load_frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle.worker.diff.replay import Fields

VARIES = Node(ATOM, "varies", "from run to run")


def varies(value: object) -> bool:
    return type(value) is Node and (value.kind, value.type) == (ATOM, VARIES.type)


def common_fields(a: Fields, b: Fields) -> Fields:
    """What two outcomes of one call share. Where they end in different ways, that is nothing."""
    if (a["kind"], a.get("error") or "") != (b["kind"], b.get("error") or ""):
        return {"kind": "returned", "blob": dump_frozen(VARIES), "remarks": a.get("remarks") or {}}
    ours, theirs = dict(a.get("observed", ())), dict(b.get("observed", ()))
    observed = tuple((name, _common_blob(ours.get(name), theirs.get(name))) for name in sorted({*ours, *theirs}))
    return {**a, "blob": a.get("blob") and _common_blob(a["blob"], b["blob"]), "observed": observed}


def _common_blob(a: bytes | None, b: bytes | None) -> bytes:
    if a is None or b is None:
        return dump_frozen(VARIES)
    return a if a == b else dump_frozen(_common(load_frozen(a), load_frozen(b)))


def _common(a: Frozen, b: Frozen) -> Frozen:
    if fingerprint(a) == fingerprint(b):
        return a
    if type(a) is list and type(b) is list and len(a) == len(b):
        return [_common(x, y) for x, y in zip(a, b)] if not _shuffled(a, b) else VARIES
    if type(a) is tuple and type(b) is tuple and len(a) == len(b):
        return tuple(_common(x, y) for x, y in zip(a, b)) if not _shuffled([*a], [*b]) else VARIES
    if type(a) is dict and type(b) is dict and a.keys() == b.keys():
        return {key: _common(a[key], b[key]) for key in a}
    if type(a) is Node and type(b) is Node and _are_records(a, b):
        attrs = {name: _common(item, b.attrs[name]) for name, item in a.attrs.items()}
        return Node(a.kind, a.type, _common(a.content, b.content), attrs)
    return VARIES


def _are_records(a: Node, b: Node) -> bool:
    """Whether two objects have the same parts, each varying by itself. A time's seconds vary with its microseconds."""
    same_parts = (a.kind, a.type, a.attrs.keys()) == (b.kind, b.type, b.attrs.keys())
    return same_parts and a.kind in (OBJECT, SUBCLASS) and not a.type.startswith(("date", "time"))


def _shuffled(a: list[Frozen], b: list[Frozen]) -> bool:
    """Where only the order varies, an item that has kept its place did so by chance."""
    return sorted(map(fingerprint, a)) == sorted(map(fingerprint, b))
