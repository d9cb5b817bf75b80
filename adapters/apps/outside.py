"""State that an app keeps outside its process. A restart does not clear it, and the other side may share it."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from oracle import OracleError, context

Use = tuple[Literal["reads", "writes", "connects"], str, object]
"""What the app did, with which file or address, and that file's stamp just before."""

CONNECTS: Use = "connects", "another server", None

_NOT_DATA = ("/proc/", "/sys/", "/dev/")
_CODE = ("__pycache__", "-packages/")


class Listener:
    """Notes the files and servers that the Python code of this process uses."""

    def __init__(self) -> None:
        self.on = False
        self._seen: set[tuple[str, str]] = set()
        self._new: list[Use] = []
        sys.addaudithook(self._hear)

    def news(self) -> list[Use]:
        news, self._new = self._new, []
        return news

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.on:
            return
        if event == "open":
            # A file that is only added to is a log.
            if isinstance(args[0], str | bytes | os.PathLike) and not (args[2] & os.O_APPEND):
                self._note("writes" if args[2] & os.O_WRONLY else "reads", os.fsdecode(args[0]))
        elif event == "sqlite3.connect":
            name = os.fsdecode(args[0])
            self._note("reads", unquote(name[5:].partition("?")[0]) if name.startswith("file:") else name)
        elif event == "socket.connect":
            self._new.append(CONNECTS)

    def _note(self, verb: Literal["reads", "writes"], name: str) -> None:
        if (verb, name) not in self._seen:
            self._seen.add((verb, name))
            with suppress(OSError, ValueError):
                path = os.path.realpath(name)
                if not (path.startswith(_NOT_DATA) or path.endswith(".py") or any(part in path for part in _CODE)):
                    self._new.append((verb, path, stamp_of(path)))


class Outside:
    """All that one side has used outside its process."""

    def __init__(self) -> None:
        self.place: str | None = None
        """Where the side keeps state, once that has been seen."""
        self._stamps: dict[tuple[str, str], object] = {}
        self._claimed: set[str] = set()

    def add(self, uses: list[Use]) -> None:
        for verb, name, stamp in uses:
            if verb == "connects":
                self.place = self.place or name
            else:
                self._stamps.setdefault((verb, name), stamp)

    def look(self) -> None:
        """Find the files that have changed. Raises where another side reads such a file too."""
        for (verb, path), stamp in self._stamps.items():
            if path not in self._claimed and stamp_of(path) != stamp:
                self.place = self.place or os.path.relpath(path, context.root)
                if verb == "reads":
                    self._claimed.add(path)
                    _claim(path)
        for path in self._claimed:
            _refuse_sharing(path)


def stamp_of(path: str) -> object:
    """What changes with a file's content. SQLite may write to the file beside it alone. None for an empty file."""
    stamps = []
    for name in (path, f"{path}-wal"):
        with suppress(OSError):
            if stat.S_ISREG((found := os.stat(name)).st_mode) and found.st_size:
                stamps.append((found.st_size, found.st_mtime_ns))
    return stamps or None


def open_sockets() -> set[int]:
    """The descriptors of this process's sockets. Database drivers in C connect without telling Python."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                found.add(descriptor)
    return found


def _claims(path: str) -> Path:
    """A folder that all workers of the run see, with a file for each side that keeps its state at `path`."""
    return Path(context.scratch or "").with_name(f"state-{_digest(path)}")


def _claim(path: str) -> None:
    if context.scratch:
        _claims(path).mkdir(exist_ok=True)
        os.close(os.open(_claims(path) / _digest(context.side), os.O_CREAT | os.O_APPEND))


def _refuse_sharing(path: str) -> None:
    if context.scratch and len(os.listdir(_claims(path))) > 1:
        raise OracleError(
            f"it shares {os.path.relpath(path, context.root)} with another side, and would read what that one wrote",
            hint="give each side a file of its own, with its env or its cwd",
        )


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
