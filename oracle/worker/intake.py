"""Tells the parent how a side takes a case apart, for `oracle.inputs.intake` to check."""

from __future__ import annotations

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.worker.wrappers import Mapped, Unpacked, Wrapper, innermost, takes_whole_cases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


WHOLE_CASE = "*"
"""Stands for the keys that fill a command's arguments, where the user's own code makes those from the case."""

STDERR_NOTE = "stderr is shown but not compared"
"""A command's note, which a law that does look at stderr leaves out."""

_CO_VARKEYWORDS = 0x08  # as in inspect, which is slow to import


def intake_of(adapter: Adapter) -> dict[str, Any]:
    """The fields `case_check` and `argument_keys` of the worker's hello."""
    if isinstance(adapter, Wrapper) and not adapter.calls_side:
        return {"case_check": None}
    inner: Any = innermost(adapter)
    unpacked = rewritten = False
    while isinstance(adapter, Wrapper):
        unpacked |= isinstance(adapter, Unpacked)
        rewritten |= isinstance(adapter, Mapped) or getattr(adapter, "rewrites_cases", False)
        adapter = adapter.inner
    if unpacked and takes_whole_cases(inner):
        hint = "drop --unpack, and fill a command's or a URL's {key} from a dict case; or give this side a `map`"
        raise OracleError("it takes each case whole, and only a Python function's can be unpacked", hint=hint)
    owner: Any = next((cls for cls in type(inner).__mro__ if "case_check" in vars(cls)), None)
    keys = () if context.repeat_requests else tuple(getattr(inner, "argument_keys", ()))
    if rewritten or (owner and type(inner).run is not owner.run):
        return {"argument_keys": (WHOLE_CASE,) if keys else ()}
    check = inner.case_check() if owner else _keywords(inner.run) if unpacked else ()
    return {"case_check": check, "argument_keys": keys}


def _keywords(function: object) -> tuple[Any, ...]:
    """Two functions that lack a keyword raise the same TypeError, which would count as agreement."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & _CO_VARKEYWORDS:
        return ()
    return "arguments", code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
