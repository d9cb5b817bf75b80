"""Tells which files have changed, without reading them."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

Stamps = dict[str, tuple[int, int, int]]
"""By path: the inode, size and time of last change. A path that does not exist has none."""

MOST_FILES = 20_000
UNWATCHED = frozenset({
    ".git", ".hg", ".oracle", ".venv", "site-packages", "node_modules",
    "__pycache__", ".cache", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache",
})  # fmt: skip
"""Folders in which tools keep their own records."""


def stamps_of(paths: Iterable[str]) -> Stamps:
    stamps, ours = {}, _own_output()
    for path in paths:
        with suppress(OSError, ValueError):
            found = os.lstat(path)
            plain = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode) or stat.S_ISLNK(found.st_mode)
            if plain and (found.st_dev, found.st_ino) not in ours:
                stamps[path] = found.st_ino, found.st_size, found.st_ctime_ns
    return stamps


def stamps_under(place: str, *, but: str = "", most: int = MOST_FILES) -> Stamps:
    """A file, or a folder and the first `most` paths below it, the shallowest first."""
    paths, folders = [place], deque([place])
    while folders and len(paths) <= most:
        with suppress(OSError, ValueError), os.scandir(folders.popleft()) as listing:
            entries = [entry for entry in listing if entry.name not in UNWATCHED and entry.path != but]
            paths += sorted(entry.path for entry in entries)
            folders += sorted(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
    return stamps_of(paths[: most + 1])


def changes(before: Stamps, after: Stamps) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})


def _own_output() -> set[tuple[int, int]]:
    """The files that this process prints to, as with `oracle check ... > log`."""
    found = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            found.add((status.st_dev, status.st_ino))
    return found
