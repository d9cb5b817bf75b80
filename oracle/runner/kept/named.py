"""Finds the classes and functions that inputs name. A side runs their code too."""

import io
import pickle
import sys
from collections.abc import Sequence
from functools import reduce
from inspect import getattr_static

_MOST_BYTES = 1 << 20


def named_by(payloads: Sequence[bytes]) -> list[object] | None:
    """None where that cannot be told quickly. Nothing is imported, and none of their code runs."""
    suspects = [each for each in payloads if pickle.STACK_GLOBAL in each]
    if sum(map(len, suspects)) > _MOST_BYTES:
        return None
    names: dict[tuple[str, str], None] = {}
    try:
        for suspect in suspects:
            unpickler = _Noting(io.BytesIO(suspect))
            unpickler.names = names
            unpickler.load()
        return [reduce(getattr_static, name.split("."), sys.modules[module]) for module, name in names]
    except Exception:  # it is built in an unusual way, or from a module that only a worker imports
        return None


class _Noting(pickle.Unpickler):
    names: dict[tuple[str, str], None]

    def find_class(self, module: str, name: str) -> object:
        if module.startswith("oracle."):  # it stands for an object that the pickle does not hold
            raise LookupError(name)
        self.names[module, name] = None
        return _Anything


class _Anything:
    """Stands for any class, function or object in a pickle."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    __setstate__ = __setitem__ = append = add = __init__
