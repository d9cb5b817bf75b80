"""Frozen values as bytes. Equal bytes mean equal values, which lets most cases agree without being looked at."""

from __future__ import annotations

import pickle

from oracle.values.node import Frozen, children

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from oracle.worker.overflow import Overflow

_LARGE = 1 << 18
_LAYERED = b"L"
_LAYER_DEPTH = 50


class TooLarge(Exception):
    pass


class _NotPlain(Exception):
    pass


def _refuse(*_: object) -> NoReturn:
    raise _NotPlain


class _PlainPickler(pickle.Pickler):
    # The C pickler asks this only about what is not exactly a built-in scalar or container.
    reducer_override = _refuse


class Dumper:
    """Pickles without a memo, so that the bytes do not depend on which parts of a value are shared.

    With an `overflow`, large bytes go there, and what stands for them is good only for sending to the parent.
    """

    def __init__(self, limit: float = float("inf"), *, nodes: bool = False, overflow: Overflow | None = None) -> None:
        self._limit = limit
        self._overflow = overflow
        self._small = min(limit, _LARGE) if overflow else limit
        self._chunks: list[bytes] = []
        self._size = 0
        self._class = pickle.Pickler if nodes else _PlainPickler
        self._start()

    def _start(self) -> None:
        # Without the callback a PickleBuffer would pass for bytes.
        self._pickler = self._class(self, 5, buffer_callback=_refuse)
        self._pickler.fast = True

    def write(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._size > self._small:
            if self._size > self._limit or not self._overflow:
                raise TooLarge
            self._overflow.write(self._chunks, self._size)
            self._chunks.clear()

    def dumps(self, value: object) -> bytes | None:
        """The bytes, or None where the value is not plain data, holds itself or is too deep."""
        try:
            self._pickler.dump(value)
            if self._size > self._small and self._overflow:
                return self._overflow.finish()  # type: ignore[return-value]
            return b"".join(self._chunks)
        except (_NotPlain, ValueError, RecursionError):
            self._start()  # a pickler that failed half-way keeps its count of nesting
            return None
        finally:
            self._chunks.clear()
            self._size = 0


def is_plain(value: object) -> bool:
    """Whether a value is its own frozen form."""
    return type(value) in (str, bytes, int) or Dumper().dumps(value) is not None


def dump_frozen(value: Frozen, limit: float = float("inf"), overflow: Overflow | None = None) -> bytes:
    blob = Dumper(limit, nodes=True, overflow=overflow).dumps(value)
    if blob is not None:
        return blob
    # Too deep for pickle's recursion. With the deepest parts written first, its memo cuts every descent short.
    layers, level, depth = [], [value], 0
    while level:
        if depth % _LAYER_DEPTH == 0:
            layers.append(level)
        level = [child for parent in level for child in children(parent)]
        depth += 1
    return _LAYERED + pickle.dumps(layers[::-1], 5)


def load_frozen(blob: bytes) -> Any:
    return pickle.loads(blob[1:])[-1][0] if blob[:1] == _LAYERED else pickle.loads(blob)


def digest(blob: bytes) -> bytes:
    from hashlib import blake2b

    return blake2b(blob, digest_size=12).digest()
