"""Readers of option values. Each takes what a flag, TOML or Python may give, and raises ValueError otherwise."""

import math
import os
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import SupportsFloat

from oracle.core.masks import read_mask
from oracle.core.path_rules import Action, read_rule
from oracle.core.paths import Pattern
from oracle.errors import OracleError, nearest

Reader = Callable[[object], object]

_LONGEST = 20 * 86_400
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_BYTES = {"": 1, "b": 1, **{f"{p}{b}": 1024 ** (n + 1) for n, p in enumerate("kmgt") for b in ("", "b", "ib")}}


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError("expected a string that is not empty")
    return os.fsdecode(value)


def function(value: object) -> object:
    if not (callable(value) or (isinstance(value, str) and ":" in value)):
        raise ValueError("expected module:function or file.py:function")
    return value


def integer(least: int | None = None) -> Callable[[object], int]:
    def read(value: object) -> int:
        if isinstance(value, bool) or not re.fullmatch(r"-?\d+(_\d+)*", str(value)):
            raise ValueError("expected a whole number")
        if least is not None and int(str(value)) < least:
            raise ValueError(f"expected {least} or more")
        return int(str(value))

    return read


def number(least: float = 0.0, most: float = math.inf) -> Callable[[object], float]:
    def read(value: object) -> float:
        try:
            amount = float(value if isinstance(value, SupportsFloat) and not isinstance(value, bool) else str(value))
        except (TypeError, ValueError):
            amount = math.nan
        if not (math.isfinite(amount) and least <= amount <= most):
            span = f"from {least:g} to {most:g}" if math.isfinite(most) else f"of {least:g} or more"
            raise ValueError(f"expected a number {span}")
        return amount

    return read


def percent(value: object) -> float:
    return number(0, 100)(value.removesuffix("%") if isinstance(value, str) else value)


def _measure(value: object, units: Mapping[str, float], example: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+) ?([a-z]*)", str(value).strip().lower())
    if not found or found[2] not in units or not 0 < float(found[1]) < math.inf:
        raise ValueError(f"expected {example}")
    return float(found[1]) * float(units[found[2]])


def duration(value: object) -> float:
    given = value.total_seconds() if isinstance(value, timedelta) else value
    seconds = _measure(given, _SECONDS, "a time such as 500ms, 30s or 5m")
    if seconds > _LONGEST:
        raise ValueError("expected at most 20 days, the longest that the system can wait")
    return seconds


def size(value: object) -> int:
    return math.ceil(_measure(value, _BYTES, "a size such as 64KB, 500MB or 2GB"))


def choice(*choices: str) -> Reader:
    def read(value: object) -> str:
        if value not in choices:
            raise ValueError(nearest(str(value), choices))
        return str(value)

    return read


def seed(value: object) -> int:
    return int.from_bytes(os.urandom(4)) if value == "random" else integer()(value)


def shard(value: object) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, value)) if isinstance(value, tuple | list) else str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("expected I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _rule(read: Callable[[str], object], value: object) -> str:
    try:
        read(text(value))
    except OracleError as error:
        raise ValueError(f"{error.message.partition(': ')[2]}; {error.hint}") from None
    return str(value)


def value_path(value: object) -> str:
    return _rule(Pattern.parse, value)


def key(value: object) -> str:
    return _rule(partial(read_rule, "key"), str(value) if type(value) is int else value)


def mask(value: object) -> str:
    if isinstance(value, re.Pattern):
        flags = "".join(letter for letter in "aimsx" if value.flags & re.RegexFlag[letter.upper()])
        value = f"(?{flags}){text(value.pattern)}" if flags else f"(?:{text(value.pattern)})"
    return _rule(read_mask, value)


def parsing(value: object) -> str:
    return _rule(partial(read_rule, "parse"), value).removeprefix("$=")


def tolerance(action: Action) -> Callable[[object], float | str]:
    """A number is for floats everywhere. A text has a path, or is a time."""

    def read(value: object) -> float | str:
        given = f"{value.total_seconds()}s" if isinstance(value, timedelta) else value
        if isinstance(given, str) and ("=" in given or re.search(r"[\d.] ?[a-z]+$", given)):
            return _rule(partial(read_rule, action), given)
        return number()(given)

    return read


def error_class(value: object) -> str:
    """A class of error by its name, with or without its module's, or the kind that a side states, such as HTTP 501."""
    if isinstance(value, type) and issubclass(value, BaseException):
        return f"{value.__module__}.{value.__qualname__}".removeprefix("builtins.")
    if not isinstance(value, str) or not value:
        raise ValueError("expected an exception class, or its name")
    return value.replace(":", ".")


def label_with_reason(value: object) -> str:
    if not all(part.strip() for part in text(value).partition("=")):
        raise ValueError("expected LABEL=REASON")
    return str(value)
