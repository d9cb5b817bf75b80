"""Keeps the paths of our own modules out of stored data, so that moving a module breaks no file and changes no id.

They could get there in two ways. A stored input names its class, and a payload, whose digest is stored, is a pickle
that names the modules of the classes and functions that rebuild it. After a move, change only the left-hand sides here.
"""

from __future__ import annotations

from collections.abc import Sequence

_STORED_HOMES = {
    "oracle.worker.copies:InputFile": "oracle:InputFile",
    "oracle.worker.faults.staging:Staged": "oracle:Staged",
}
"""Our classes that can be a stored input, with the names that files give them."""

_FIRST_NAMES = {
    "oracle.values.node": "oracle.core.values.node",
    "oracle.values.payload": "oracle.core.values.payload",
    "oracle.values.thaw": "oracle.core.values.thaw",
    "oracle.worker.copies": "oracle.inputs.copies",
    "oracle.worker.copies:InputFile": "oracle.inputs.copies:InputFile",
    "oracle.worker.faults.staging": "oracle.faults.staging",
    "oracle.worker.faults.staging:Staged": "oracle.faults.staging:Staged",
}
"""All that a payload can name of ours, with the names that it had in version 1."""

_LIVE_HOMES = {name: home for home, stored in _STORED_HOMES.items() for name in (stored, _FIRST_NAMES[home])}
_SIGNS = [name.encode() for name in _FIRST_NAMES if ":" not in name]
_PICKLE_START = b"\x80\x05"


def stored_home(home: str | None) -> str | None:
    """The name under which a file stores a class, given its "module:qualname"."""
    return home and _STORED_HOMES.get(home, home)


def live_home(stored: str | None) -> str | None:
    """The "module:qualname" of a class that a file of any version names."""
    return stored and _LIVE_HOMES.get(stored, stored)


def stable(payload: bytes) -> bytes:
    """The payload with our modules named as in version 1. Take digests and ids from this, and never unpickle it."""
    if b"oracle." not in payload or not any(sign in payload for sign in _SIGNS):
        return payload
    try:
        return _renamed(payload)
    except ValueError:  # a user's bytes that only begin as a pickle does
        return payload


def all_stable(payloads: Sequence[bytes]) -> Sequence[bytes]:
    """`stable` for a batch. Every case passes here, and one look at the whole batch is much the fastest."""
    return list(map(stable, payloads)) if b"oracle." in b"".join(payloads) else payloads


def _renamed(pickled: bytes) -> bytes:
    from pickletools import genops

    operations = list(genops(pickled))
    ends = [start or 0 for _, _, start in operations[1:]] + [len(pickled)]
    pieces: dict[int, bytes] = {}
    # From the end, since a frame begins with the length of the operations in it.
    for (opcode, argument, _), start, end in reversed(list(zip(operations, [0, *ends], ends))):
        if opcode.name == "FRAME" and isinstance(argument, int):
            framed = sum(len(piece) for at, piece in pieces.items() if at < end + argument)
            pieces[start] = pickled[start : start + 1] + framed.to_bytes(8, "little")
        elif isinstance(argument, str) and argument in _FIRST_NAMES:
            pieces[start] = _counted(b"\x8c", 1, _FIRST_NAMES[argument].encode())
        elif isinstance(argument, bytes) and argument.startswith(_PICKLE_START):
            inner = stable(argument)
            pieces[start] = _counted(b"C", 1, inner) if len(inner) < 256 else _counted(b"B", 4, inner)
        else:
            pieces[start] = pickled[start:end]
    return b"".join(reversed(pieces.values()))


def _counted(opcode: bytes, width: int, data: bytes) -> bytes:
    """A pickle's operation that holds text or bytes, after their length."""
    return opcode + len(data).to_bytes(width, "little") + data
