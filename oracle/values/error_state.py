"""What a caller that catches an error can read from it, apart from its class and its wording."""

from __future__ import annotations

import functools
from contextlib import suppress
from types import SimpleNamespace

from oracle.values.messages import message_of, without_addresses
from oracle.values.wire import is_plain

_WORDING = frozenset({"message", "msg"})


def state_of(error: BaseException, *, messages: bool) -> dict[str, object]:
    """The error's public attributes and properties. With `messages`, those that hold its wording too."""
    cls: type = type(error)
    state: dict[str, object] = {}
    for name in {*_declared(cls), *vars(error)} - _left_out(cls, messages):
        if name.startswith("_"):
            continue
        try:
            value = getattr(error, name)
        except Exception as problem:
            value = {"raises": type(problem).__name__}
        if not callable(value) or isinstance(value, type):
            state[name] = _without_machinery(value)
    if isinstance(error, SystemExit):
        state["code"] = int(error.code) if isinstance(error.code, int) else int(error.code is not None)
    elif isinstance(error, OSError) and error.errno is not None:
        state["errno"] = error.errno
    elif any(base.__name__ == "BaseExceptionGroup" for base in cls.__mro__):
        # Tasks fail in any order, and `except*` does not mind which.
        members = sorted(error.exceptions, key=lambda each: (type(each).__name__, message_of(each)))  # type: ignore[attr-defined]
        state["exceptions"] = [summary_of(each, messages=messages) for each in members]
    elif cls in (KeyError, StopIteration):
        state["args"] = tuple(map(_without_machinery, error.args))  # the key, or the value
    elif cls.__module__.startswith("pydantic_core") and hasattr(error, "errors"):
        state["errors"] = [(each["loc"], each["type"]) for each in error.errors()]
    elif not state and cls.__module__ != "builtins" and any(type(arg) is not str for arg in error.args):
        state["args"] = tuple(arg for arg in error.args if not isinstance(arg, str))
    if cls.__module__ != "builtins" and (bases := built_in_bases(cls)):
        state["caught_by"] = bases
    return state


def built_in_bases(cls: type) -> tuple[str, ...]:
    """The names of the built-in classes below `Exception` that catch an error of this class."""
    built_in = [base for base in cls.__mro__ if base.__module__ == "builtins" and base not in Exception.__mro__]
    return tuple(base.__name__ for base in built_in)


def _without_machinery(value: object) -> object:
    """An object that holds a lock or a socket, as an HTTP client's response does, counts by its plain public parts."""
    if is_plain(value):
        return value
    from oracle.values.output import OutputFreezer  # which in turn freezes the errors that end iterators

    freezer = OutputFreezer(consume=False)
    freezer.whole(value)
    if freezer.faithful or not hasattr(value, "__dict__"):
        return value
    parts = {}
    for name in (name for name in dir(value) if not name.startswith("_")):
        with suppress(Exception):
            if is_plain(part := getattr(value, name)):
                parts[name] = part
    return SimpleNamespace(**parts) if parts else value


def summary_of(error: BaseException, *, messages: bool) -> dict[str, object]:
    """An error that is part of another answer: its class, its state and, with `messages`, its message."""
    wording = {"message": without_addresses(message_of(error))} if messages else {}
    return {"raises": type(error).__name__, **state_of(error, messages=messages), **wording}


@functools.lru_cache(maxsize=4096)
def _declared(cls: type) -> frozenset[str]:
    """The built-in classes are left out: what they hold, such as a file's name, they put in the message."""
    own = [base for base in cls.__mro__ if base.__module__ not in ("builtins", "oracle.adapter")]
    return frozenset(name for base in own for name in vars(base) if not name.startswith("_"))


@functools.lru_cache(maxsize=4096)
def _left_out(cls: type, messages: bool) -> frozenset[str]:
    signal = any(base.__module__ == "oracle.adapter" for base in cls.__mro__)
    return frozenset({"kind", "output"} if signal else ()) | (frozenset() if messages else _WORDING)
