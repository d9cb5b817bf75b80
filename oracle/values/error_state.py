"""What a caller that catches an error can read from it, apart from its class and its wording."""

from __future__ import annotations

import functools

from oracle.values.messages import message_of, without_addresses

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
            state[name] = value
    if isinstance(error, SystemExit):
        state["code"] = int(error.code) if isinstance(error.code, int) else int(error.code is not None)
    elif isinstance(error, OSError) and error.errno is not None:
        state["errno"] = error.errno
    elif any(base.__name__ == "BaseExceptionGroup" for base in cls.__mro__):
        # Tasks fail in any order, and `except*` does not mind which.
        members = sorted(error.exceptions, key=lambda each: (type(each).__name__, message_of(each)))  # type: ignore[attr-defined]
        state["exceptions"] = [summary_of(each, messages=messages) for each in members]
    elif not state and cls.__module__ != "builtins" and any(type(arg) is not str for arg in error.args):
        state["args"] = tuple(arg for arg in error.args if not isinstance(arg, str))
    return state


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
