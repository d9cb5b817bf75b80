"""The rules that name one part of a value, read from the text of their flags."""

import math
import re
from typing import Literal

from attrs import frozen

from oracle.core.paths import Pattern
from oracle.core.tolerance import NOTHING, Allowance
from oracle.errors import OracleError, nearest
from oracle.values.formats import FORMATS

Action = Literal["ignore", "unordered", "key", "parse", "parsed", "rel-tol", "abs-tol"]
"""All are flags but "parsed", which marks an output that was parsed beside its side."""

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3_600.0, "d": 86_400.0}


@frozen(eq=False)
class PathRule:
    action: Action
    name: str
    """The rule as its flag, which is how reports name it."""
    pattern: Pattern
    fields: tuple[str, ...] = ()
    """Of `--key`: the fields that identify an item."""
    format: str = ""
    """Of `--parse`: what the text is written in."""
    allowance: Allowance = NOTHING
    for_times: bool = False
    """Whether the allowance is in seconds, for times and durations."""


def read_rule(action: Action, text: str) -> PathRule:
    """Read a flag's value: PATH, or for a rule that takes a setting, PATH=SETTING. A lone setting is for the top."""
    name = f"--{action} {text}"
    if action in ("ignore", "unordered"):
        return PathRule(action, name, Pattern.parse(text))
    path, equals, setting = text.rpartition("=")
    pattern = Pattern.parse(path.strip() if equals else "$")
    setting = setting.strip()
    if action == "key":
        fields = tuple(field.strip() for field in setting.split(","))
        if not all(fields) or (not equals and setting.startswith(("$", "root["))):
            raise OracleError(f"bad rule {name}: it names no field", hint="write it as id, or as '$.orders=id,line'")
        return PathRule(action, name, pattern, fields=fields)
    if action == "parse":
        if setting not in FORMATS:
            raise OracleError(f"bad rule {name}: {setting!r} is no format", hint=nearest(setting, FORMATS))
        return PathRule(action, name, pattern, format=setting)
    amount, for_times = _amount(action, setting, name)
    return PathRule(action, name, pattern, allowance=Allowance(name, amount, pattern.rank), for_times=for_times)


def _amount(action: Action, setting: str, name: str) -> tuple[float, bool]:
    timed = re.fullmatch(rf"(.*[\d.]) ?({'|'.join(_SECONDS)})", setting)
    if timed and action == "rel-tol":
        raise OracleError(f"bad rule {name}: a relative tolerance is a ratio", hint="use --abs-tol for times")
    try:
        amount = float(timed[1]) * _SECONDS[timed[2]] if timed else float(setting)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < 1e290:
        hint = f"write it as '$.price=0.01', or for times as '$.created=2s'; the units are {', '.join(_SECONDS)}"
        raise OracleError(f"bad rule {name}: {setting!r} is no finite number of 0 or more", hint=hint)
    return amount, bool(timed)
