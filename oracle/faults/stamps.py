"""Tells which files have changed, without reading them."""

import os
import stat
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

Stamps = dict[str, tuple[int, int, int]]
"""By path: the inode, size and time of last change. A path that does not exist has none."""

MOST_FILES = 20_000
_UNWATCHED = {".git", ".hg", ".oracle", ".venv", "__pycache__", "node_modules", ".pytest_cache"}


def stamps_of(paths: Iterable[str]) -> Stamps:
    stamps, ours = {}, _own_output()
    for path in paths:
        with suppress(OSError, ValueError):
            found = os.lstat(path)
            plain = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode) or stat.S_ISLNK(found.st_mode)
            if plain and (found.st_dev, found.st_ino) not in ours:
                stamps[path] = found.st_ino, found.st_size, found.st_ctime_ns
    return stamps


def stamps_under(place: str, *, but: str) -> Stamps:
    """A file, or a folder and the first `MOST_FILES` below it, the shallowest first."""
    paths, folders = [place], deque([place])
    while folders and len(paths) <= MOST_FILES:
        with suppress(OSError, ValueError), os.scandir(folders.popleft()) as listing:
            entries = [entry for entry in listing if entry.name not in _UNWATCHED and entry.path != but]
            paths += sorted(entry.path for entry in entries)
            folders += sorted(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
    return stamps_of(paths[: MOST_FILES + 1])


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
