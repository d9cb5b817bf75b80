"""Which paths are part of an answer, and what they are called in it."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Sequence

from oracle.adapter import context
from oracle.worker.stamps import UNWATCHED


class Names:
    def __init__(
        self, folder: str, root: str, caches: Sequence[str], ignored: Sequence[str], own: Sequence[str]
    ) -> None:
        """
        `folder` is the run's own, and `root` is where the run began. `ignored` are the names that rules leave out.
        `own` are the paths on this side's command line that another side's line lacks.
        """
        self.folder = folder if os.path.isdir(folder) else context.scratch or folder  # as on another machine
        self._roots = [os.path.realpath(each) for each in (context.root, root)]
        self._private = os.path.realpath(context.scratch or folder)
        self._elsewhere = [os.path.dirname(folder), *map(os.path.realpath, caches), "/proc", "/sys"]
        self._ignored = set(ignored)
        self._own = [os.path.realpath(os.path.join(context.root, word)) for word in own]
        self._system_temporary = os.path.realpath(os.environ.get("TMPDIR") or "/tmp")
        self._crowded = [self._system_temporary, "/tmp", os.path.realpath(os.path.expanduser("~"))]
        self.temporary: set[str] = set()
        """What `tempfile` has made, whose names are random."""
        self.logs: set[str] = set()
        """What `logging` writes to. Like stderr, it is not compared."""

    def is_private(self, path: str) -> bool:
        return is_below(path, self._private)

    def is_watched(self, path: str) -> bool:
        if self.is_private(path) or path in self.logs or _within(path, self.temporary):
            return False
        name = self.name(path)
        if os.path.isabs(name):
            device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
            if device or any(is_below(path, folder) for folder in self._elsewhere):
                return False
        elif is_below(path, self.folder):
            return False
        parts = name.split(os.sep)
        coverage = parts[-1] == ".coverage" or parts[-1].startswith((".coverage.", ".coverage-"))
        return UNWATCHED.isdisjoint(parts) and not coverage and name not in self._ignored

    def is_crowded(self, folder: str) -> bool:
        """Whether other programs write all over this folder, so that a change in it says nothing of the side."""
        if folder in self._roots and folder not in self._crowded:
            return False
        return folder == os.sep or any(is_below(each, folder) for each in (*self._crowded, *self._roots))

    def in_system_temporary(self, path: str) -> bool:
        return os.path.dirname(path) == self._system_temporary

    def name(self, path: str) -> str:
        """Relative to the side's root where it can be, since two revisions have two roots."""
        for number, place in enumerate(self._own, 1):
            if is_below(path, place):
                return ("<output>" if number == 1 else f"<output {number}>") + path[len(place) :]
        for root in self._roots:
            if is_below(path, root):
                return path[len(root) + 1 :]
        return path


def is_below(path: str, folder: str) -> bool:
    """Whether the path is that folder or lies in it."""
    return path == folder or path.startswith(folder + os.sep)


def parents_of(path: str) -> Iterable[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def _within(path: str, folders: Container[str]) -> bool:
    return path in folders or any(parent in folders for parent in parents_of(path))
