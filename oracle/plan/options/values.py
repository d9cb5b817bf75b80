"""Readers of option values. Each takes what a flag, TOML or Python may give, and raises ValueError otherwise."""

import math
import os
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from oracle.core.paths import Pattern
from oracle.errors import OracleError, nearest

Reader = Callable[[Any], Any]

_LONGEST = 20 * 86_400
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_BYTES = {"": 1, "b": 1, **{f"{p}{b}": 1024 ** (n + 1) for n, p in enumerate("kmgt") for b in ("", "b", "ib")}}


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError("expected a string that is not empty")
    return os.fsdecode(value)


def function(value: Any) -> Any:
    if not (callable(value) or (isinstance(value, str) and ":" in value)):
        raise ValueError("expected module:function or file.py:function")
    return value


def integer(least: int | None = None) -> Reader:
    def read(value: Any) -> int:
        if isinstance(value, bool) or not re.fullmatch(r"-?\d+(_\d+)*", str(value)):
            raise ValueError("expected a whole number")
        if least is not None and int(value) < least:
            raise ValueError(f"expected {least} or more")
        return int(value)

    return read


def number(least: float = 0.0, most: float = math.inf) -> Reader:
    def read(value: Any) -> float:
        try:
            amount = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            amount = math.nan
        if not (math.isfinite(amount) and least <= amount <= most):
            span = f"from {least:g} to {most:g}" if math.isfinite(most) else f"of {least:g} or more"
            raise ValueError(f"expected a number {span}")
        return amount

    return read


def percent(value: Any) -> float:
    return float(number(0, 100)(value.removesuffix("%") if isinstance(value, str) else value))


def _measure(value: Any, units: dict[str, Any], example: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+) ?([a-z]*)", str(value).strip().lower())
    if not found or found[2] not in units or not 0 < float(found[1]) < math.inf:
        raise ValueError(f"expected {example}")
    return float(found[1]) * float(units[found[2]])


def duration(value: Any) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    seconds = _measure(seconds, _SECONDS, "a time such as 500ms, 30s or 5m")
    if seconds > _LONGEST:
        raise ValueError("expected at most 20 days, the longest that the system can wait")
    return float(seconds)


def size(value: Any) -> int:
    return math.ceil(_measure(value, _BYTES, "a size such as 64KB, 500MB or 2GB"))


def choice(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if value not in choices:
            raise ValueError(nearest(str(value), choices))
        return str(value)

    return read


def seed(value: Any) -> int:
    return int.from_bytes(os.urandom(4)) if value == "random" else int(integer()(value))


def shard(value: Any) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, value)) if isinstance(value, tuple | list) else str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("expected I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def value_path(value: Any) -> str:
    try:
        Pattern.parse(text(value))
    except OracleError as error:
        raise ValueError(f"{error.message.partition(': ')[2]}; {error.hint}") from None
    return str(value)


def label_with_reason(value: Any) -> str:
    if not all(part.strip() for part in text(value).partition("=")):
        raise ValueError("expected LABEL=REASON")
    return str(value)
