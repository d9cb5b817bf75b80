"""Frozen values and outcomes as the Python values that a condition reads. No code under test is imported."""

import builtins
import datetime
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any, Never
from uuid import UUID

from oracle.core.outcomes import Kind, Outcome
from oracle.values.node import ARRAY, ATOM, OPAQUE, ORDERED, Node
from oracle.values.thaw import thaw
from oracle.values.wire import load_frozen

_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "Decimal": Decimal,
    "UUID": UUID,
    "PosixPath": PurePosixPath,
    "PurePosixPath": PurePosixPath,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
}
_FROM_FIELDS: dict[str, Callable[..., object]] = {
    "complex": complex,
    "Fraction": Fraction,
    "timedelta": datetime.timedelta,
}
_BASES = (int, float, str, bytes, bytearray, tuple, list, set, frozenset, dict, deque)


class _Record(SimpleNamespace):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(type(self).__name__)


class _Unreadable:
    """Stands for a value that could not be frozen, about which no condition can hold."""

    def _refuse(self, *_: object) -> Never:
        raise ValueError("this value could not be read")

    __eq__ = __ne__ = __bool__ = __repr__ = _refuse
    __hash__ = object.__hash__


def natural(frozen: Any) -> Any:
    """An object of the user's becomes a stand-in with its class's name, its attributes and its items."""
    kind = type(frozen)
    if kind in (list, tuple, set, frozenset):
        return kind(map(natural, frozen))
    if kind is dict:
        return {natural(key): natural(item) for key, item in frozen.items()}
    if kind is not Node:
        return frozen
    if frozen.kind == OPAQUE:
        return _Unreadable()
    content, attrs = natural(frozen.content), natural(frozen.attrs)
    with suppress(TypeError, ValueError, ArithmeticError):
        if frozen.kind == ARRAY:
            return thaw(Node(ARRAY, frozen.type, content, frozen.attrs))
        if frozen.kind == ATOM and frozen.type in _FROM_TEXT:
            return _FROM_TEXT[frozen.type](content)
        if content is None and frozen.type in _FROM_FIELDS:
            return _FROM_FIELDS[frozen.type](**attrs)
    if type(content) is tuple:
        attrs |= dict(zip(attrs.pop("_fields", ()), content, strict=False))
    if content is not None and (type(content) not in _BASES or (not attrs and frozen.kind == ORDERED)):
        return content
    made = type(frozen.type, (_Record if content is None else type(content),), {})(*[content] * (content is not None))
    vars(made).update(attrs)
    return made


def natural_outcome(outcome: Outcome) -> object:
    """The value that a side returned, or else an exception that says what it did."""
    if outcome.kind is Kind.RETURNED:
        return natural(outcome.value)
    own = getattr(builtins, outcome.error, None)
    names = [outcome.error] if isinstance(own, type) and issubclass(own, Exception) else outcome.bases
    bases = [getattr(builtins, name) for name in names if hasattr(builtins, name)]
    nearest = [base for base in bases if not any(other is not base and issubclass(other, base) for other in bases)]
    members = {"__init__": lambda self, text: None, "__str__": lambda self: outcome.message}
    try:
        error = type(outcome.error or str(outcome.kind), tuple(nearest) or (Exception,), members)(outcome.message)
    except TypeError:  # an exception group, or bases that do not combine
        error = type(outcome.error, (Exception,), members)(outcome.message)
    observed = dict(outcome.observed)
    state = natural(getattr(load_frozen(observed["error"]), "attrs", {})) if "error" in observed else {}
    told = {"kind": str(outcome.kind), "type": outcome.error, "message": outcome.message}
    for name, value in ({"output": natural(outcome.value)} | state | told).items():
        with suppress(AttributeError, TypeError):
            setattr(error, name, value)
    return error
