"""Inputs on their way to a worker. Each side unpacks its own copy."""

from __future__ import annotations

import copyreg
import io
import pickle
import sys

from oracle.values.node import Deferred, Frozen, headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

unpack = pickle.loads

# What pickle cannot carry (a lambda, a local class, a lock) stays here, and the payload holds its id. A worker that is
# forked afterwards finds it in its own copy of this table.
heirlooms: dict[int, object] = {}


class Foreign(Exception):
    """The payload needs code from outside the standard library, which only a worker may import."""


def pack(value: object) -> bytes:
    try:
        return pickle.dumps(value, 5)
    except Exception:
        buffer = io.BytesIO()
    try:
        with headroom():
            _LocalsByReference(buffer, 5).dump(value)
    except Exception:
        return pickle.dumps(Deferred(inherit, _bequeath(value)), 5)
    return buffer.getvalue()


def pack_frozen(frozen: Frozen) -> bytes:
    """The payload of a stored or shrunk input, which becomes live objects only in the worker."""
    from oracle.values.thaw import thaw
    from oracle.values.wire import dump_frozen

    return pickle.dumps(Deferred(thaw, Deferred(_load_frozen, dump_frozen(frozen))), 5)


def payload_of(frozen: Frozen) -> bytes:
    """The payload of a frozen input. Plain data is its own frozen form, and needs no thawing."""
    from oracle.values.wire import is_plain

    return pack(frozen) if is_plain(frozen) else pack_frozen(frozen)


def unpack_builtin(payload: bytes) -> Any:
    """Unpack without importing any code under test, or raise `Foreign`."""
    return _BuiltinsOnly(io.BytesIO(payload)).load()


def inherit(key: int) -> object:
    if key not in heirlooms:
        raise LookupError("it cannot be pickled, so only a side given as a Python object can receive it")
    return heirlooms[key]


def _load_frozen(blob: bytes) -> object:
    from oracle.values.wire import load_frozen

    return load_frozen(blob)


def _bequeath(value: object) -> int:
    heirlooms[id(value)] = value
    return id(value)


class _LocalsByReference(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, (type, type(pack))) and "<" in obj.__qualname__:
            return inherit, (_bequeath(obj),)
        if not isinstance(obj, type) and not callable(obj) and type(obj) not in copyreg.dispatch_table:
            try:
                return obj.__reduce_ex__(5)
            except Exception:
                # Only this part is shared, so that what holds it is still copied, and its changes are seen.
                return inherit, (_bequeath(obj),)
        return NotImplemented


class _BuiltinsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if module.partition(".")[0] not in getattr(sys, "stdlib_module_names", ()):
            raise Foreign(module)
        return super().find_class(module, name)
