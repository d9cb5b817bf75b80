"""Notes the lines and branches of a side's Python code that a case runs. Triage asks for this on a few cases."""

from __future__ import annotations

import opcode
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import oracle
from oracle.worker.answers import remarks

Place = tuple[str, int, int]
"""A file, a line, and a number for the jump that led there. That is 0 for the line as a whole."""

_MOST_STEPS = 400_000
_JUMPS = frozenset({*opcode.hasjrel, *opcode.hasjabs, opcode.EXTENDED_ARG})  # what follows that one has no event
OURS = os.path.dirname(oracle.__file__) + os.sep
# These run differently the first time, or by the clock, whatever the input is.
_MACHINERY = {
    "_weakrefset", "abc", "asyncio", "codecs", "contextlib", "copyreg", "encodings", "enum", "functools", "importlib",
    "inspect", "linecache", "logging", "os", "random", "re", "selectors", "socket", "sre_compile", "sre_parse",
    "subprocess", "tempfile", "threading", "tokenize", "traceback", "typing", "warnings", "weakref", "coverage",
}  # fmt: skip


def belongs_to_side(frame: FrameType) -> bool:
    """Whether a frame runs code whose branches say something of the side."""
    module = str(frame.f_globals.get("__name__"))
    ours = frame.f_code.co_filename.startswith(OURS) and not module.startswith("oracle.fixtures.")
    return not ours and module.partition(".")[0] not in _MACHINERY


@contextmanager
def following(run: Callable[[object], object]) -> Iterator[Callable[[object], object]]:
    """Gives a `run` that remarks on each case's route. That goes on after it returns, as a generator's work does."""
    before, files = sys.gettrace(), dict[str, bool]()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 sends no such event unless a frame has asked beforehand

    def followed(argument: object) -> object:
        remarks["route"] = route = dict[Place, int]()
        sys.settrace(_Follower(route, files).on_call)
        return run(argument)

    try:
        yield followed
    finally:
        sys.settrace(before)


class _Follower:
    """Fills in one route. It leaves that empty where the case runs long, or imports something, as only a first does."""

    def __init__(self, route: dict[Place, int], files: dict[str, bool]) -> None:
        self._route, self._files = route, files
        self._steps = 0

    def on_call(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if code.co_name == "<module>" and frame.f_globals.get("__file__") == code.co_filename:
            self._give_up()
            return None
        if (wanted := self._files.get(code.co_filename)) is None:
            in_a_file = not code.co_filename.startswith("<")  # no one can look at <string> or <frozen abc>
            wanted = self._files[code.co_filename] = in_a_file and belongs_to_side(frame)
        if not wanted:
            return None
        frame.f_trace_opcodes = True
        return self._in_frame(code.co_filename, code.co_code)

    def _in_frame(self, file: str, instructions: bytes) -> Any:
        route, jumped_from = self._route, 0

        def on_event(frame: FrameType, event: str, _: object) -> Any:
            nonlocal jumped_from
            self._steps += 1
            if event == "opcode":
                at = frame.f_lasti
                if jumped_from:
                    route[file, frame.f_lineno or 0, jumped_from << 20 | at] = self._steps
                jumped_from = at if instructions[at] in _JUMPS else 0
            elif event == "line":
                route[file, frame.f_lineno, 0] = self._steps
                if self._steps > _MOST_STEPS:
                    self._give_up()
            return on_event

        return on_event

    def _give_up(self) -> None:
        sys.settrace(None)
        self._route.clear()
