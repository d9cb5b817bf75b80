"""Notes which of a package's functions a call enters, and which of the watched lines it runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dis import findlinestarts
from types import CodeType, FrameType

from oracle.worker.environments.imports import PACKAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Line = tuple[str, int]
OPENED = 0
"""The line by which a file that is not Python source is watched."""

_opened: set[str] = set()


def note_opened_files() -> None:
    """From now on, in forks too. What was read once may be kept, so a file counts for every later call."""

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event in ("open", "import", "sqlite3.connect", "ctypes.dlopen"):
            path = args[1 if event == "import" else 0]
            if isinstance(path, (str, bytes, os.PathLike)):
                _opened.add(os.path.abspath(os.fsdecode(path)))

    sys.addaudithook(note)


class Tracer:
    def __init__(self, files: Sequence[str], watched: Mapping[str, Sequence[int]]) -> None:
        """`files` are the package's. `watched` gives lines by file; only functions that hold one are slowed much."""
        self._files = frozenset(files)
        self._watched = {file: frozenset(lines) for file, lines in watched.items()}
        self._data = [file for file, lines in watched.items() if OPENED in lines]
        self._followed: dict[tuple[str, int, str], bool] = {}
        self._entered: set[tuple[str, int, str]] = set()
        self._jumps: set[tuple[str, int, int]] = set()
        self._release = os.environ.get(PACKAGES)
        self.used_release = False
        self.first: str | None = None
        """The name of the first function of the package that was entered since this was last set to None."""

    def clear(self) -> None:
        self._entered.clear()
        self._jumps.clear()
        self.used_release = False

    def run(self, function: Callable[..., Any], *args: object) -> Any:
        """Call a function under the tracer. Our own code around it runs faster without."""
        sys.settrace(self._on_call)
        try:
            return function(*args)
        finally:
            sys.settrace(None)

    def seen(self) -> tuple[list[Line], list[int]]:
        """The watched lines that ran, and a number for each function entered and each jump in a watched function."""
        places = {(file, line) for file, _, line in self._jumps}
        places |= {(file, line) for file, line, _ in self._entered}
        places |= {(file, OPENED) for file in self._data if file in _opened}
        lines = sorted((file, line) for file, line in places if line in self._watched.get(file, ()))
        functions = [hash(function[1:]) for function in self._entered]
        return lines, [*functions, *(hash(jump[1:]) for jump in self._jumps)]

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if self._release and code.co_filename.startswith(self._release):
            self.used_release = True
        if (file := code.co_filename) not in self._files:
            return None
        function = file, code.co_firstlineno, code.co_name  # id(code) would run the fence's audit hook each time
        self._entered.add(function)
        self.first = self.first or code.co_name
        if (followed := self._followed.get(function)) is None:
            followed = self._followed[function] = self._holds_watched(code)
        return self._line_tracer(file) if followed else None

    def _line_tracer(self, file: str) -> Any:
        last, add = 0, self._jumps.add

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event == "line":
                add((file, last, last := frame.f_lineno))
            return on_line

        return on_line

    def _holds_watched(self, code: CodeType) -> bool:
        watched = self._watched.get(code.co_filename)
        return bool(watched and code.co_name != "<module>" and watched & {line for _, line in findlinestarts(code)})
