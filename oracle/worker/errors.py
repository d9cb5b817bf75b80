"""Sorts what a side raised into rejections and failures."""

from __future__ import annotations

import functools
import os
import sys

from oracle.adapter import Crashed, Failed, Rejected, Unsupported, context
from oracle.values.error_state import built_in_bases
from oracle.values.messages import message_of
from oracle.worker.identity import is_library, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from types import FrameType, ModuleType

    from oracle.worker.protocol import Fields

DEFINED_BY = "_defined_by"
"""The attribute of a `Rejected` or `Failed` that stands for another language's error, and says whose class that is."""

_OURS = os.path.dirname(__file__) + os.sep
_STANDARD = "the standard library"
_INVALID_INPUT = (ValueError, OverflowError, SyntaxError)

# A client that cannot reach its server has said nothing about the input. Many such classes are not OSErrors.
_UNREACHABLE = ("Timeout", "TimedOut", "ConnectError", "Connection", "TransportError", "NetworkError", "Disconnect")
_UNREACHABLE_NAMES = frozenset({"MaxRetryError", "ProtocolError", "InterfaceError", "ServiceUnavailable"})


def out_of_scope(error: BaseException, unsupported: Sequence[str] = ()) -> bool:
    """Whether `unsupported`, or else `--unsupported`, names this error's class, a base, or the kind that it states."""
    unsupported = unsupported or context.unsupported
    if not unsupported or isinstance(error, (Crashed, MemoryError)):
        return False
    names = {getattr(error, "kind", None)} if isinstance(error, (Rejected, Failed)) else set()
    for cls in type(error).__mro__:
        # A package often gives out a class that one of its modules defines, as json does with JSONDecodeError.
        packages = cls.__module__.split(".")
        homes = [".".join(packages[: depth + 1]) for depth in range(len(packages))]
        names.update([cls.__name__, *(f"{home}.{cls.__qualname__}" for home in homes)])
    return not names.isdisjoint(unsupported)


class Sorter:
    """Decides whether an exception is a rejection, a failure or a crash."""

    def __init__(self, rejects: Iterable[type] | type | None, home: ModuleType | None) -> None:
        self._rejects = rejects if rejects is None or isinstance(rejects, type) else tuple(rejects)
        self._home = home
        self._known: dict[type, tuple[str, bool, tuple[str, ...]]] = {}

    def describe(self, error: BaseException, *, detailed: bool) -> Fields:
        """The fields of the outcome."""
        cls = type(error)
        if cls not in self._known:
            self._known[cls] = self._kind(cls), self._library(cls), built_in_bases(cls)
        kind, library, bases = self._known[cls]
        if out_of_scope(error):
            kind = "unsupported"
        elif kind == "rejected" and self._rejects is None and _lost_database(error):
            kind = "failed"
        name = (isinstance(error, (Rejected, Failed)) and getattr(error, "kind", None)) or cls.__name__
        fields: Fields = {"kind": kind, "error": str(name), "message": message_of(error), "library": library}
        if isinstance(error, MemoryError):
            fields["error"], fields["message"] = "", "ran out of memory"
        elif isinstance(error, (Crashed, Unsupported)):
            fields["error"] = ""
        elif not isinstance(error, (Rejected, Failed)):
            frame = _raising_frame(error)
            fields["where"] = frame.f_code.co_name if frame else ""
            fields["projects"], fields["bases"] = self._projects(cls, frame), bases
            if detailed:
                fields["traceback"] = their_traceback(error)
        elif hasattr(error, DEFINED_BY):
            fields["projects"] = (getattr(error, DEFINED_BY),)
        return fields

    def _kind(self, cls: type[BaseException]) -> str:
        for signal, kind in ((Rejected, "rejected"), (Failed, "failed"), (Unsupported, "unsupported")):
            if issubclass(cls, signal):
                return kind
        if issubclass(cls, (Crashed, MemoryError)):
            return "crashed"
        if self._rejects is not None:
            return "rejected" if issubclass(cls, self._rejects) else "failed"
        names = [base.__name__ for base in cls.__mro__]
        unreachable = any(name in _UNREACHABLE_NAMES or any(word in name for word in _UNREACHABLE) for name in names)
        if not issubclass(cls, Exception) or issubclass(cls, OSError) or unreachable:
            return "failed"
        return "rejected" if issubclass(cls, _INVALID_INPUT) or cls.__module__ != "builtins" else "failed"

    def _library(self, cls: type) -> bool:
        # An extension may give its classes a module name that nothing was imported under.
        return cls is Rejected or is_library(sys.modules.get(cls.__module__, self._home))

    def _projects(self, cls: type, frame: FrameType | None) -> tuple[str, ...]:
        project = _project(sys.modules.get(cls.__module__, self._home))
        if project != _STANDARD:
            return (project,)
        return project, _project(sys.modules.get(frame.f_globals.get("__name__", "")) if frame else self._home)


@functools.cache
def _project(module: ModuleType | None) -> str:
    """A name for whose code a module is: the standard library's, an installed package's or the user's own."""
    if module and (module.__name__ == "builtins" or is_standard(module)):
        return _STANDARD
    return module.__name__.partition(".")[0] if module and is_library(module) else "own code"


def _lost_database(error: BaseException) -> bool:
    # DB-API drivers use this one class both for a bad query and for a server that is not there.
    return type(error).__name__ == "OperationalError" and "connect" in message_of(error).lower()


def _raising_frame(error: BaseException) -> FrameType | None:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    # The stack runs out wherever it happens to be deepest.
    if last is None or isinstance(error, RecursionError) or last.tb_frame.f_code.co_filename.startswith(_OURS):
        return None
    return last.tb_frame


def their_traceback(error: BaseException) -> str:
    """The last frames of the side's own code."""
    if isinstance(error, RecursionError):
        return ""
    import traceback

    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, "<frozen importlib"))
        and "importlib" not in frame.filename.split(os.sep)
    ]
    return "".join(traceback.format_list(frames[-8:]))
