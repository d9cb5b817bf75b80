"""What stood at each path before a case wrote there, so that the write can be reported and then undone."""

from __future__ import annotations

import gc
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from oracle.adapter import context
from oracle.values.node import Frozen
from oracle.worker.stamps import stamps_under
from oracle.worker.written.names import Names, parents_of

KEPT, APPENDED = "kept", "appended"
"""Folders in the run's own. They hold what the cases wrote, by absolute path, until the run ends and puts it back."""


class Journal:
    """Only a worker that holds the turn alone may use it."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._kept = f"{names.folder}/{KEPT}/{os.urandom(6).hex()}"
        self._before: dict[str, os.stat_result | None] = {}
        self._written: set[str] = set()
        self._appended: set[str] = set()
        self._lent: set[str] = set()
        self._room = context.max_output
        self.made: set[str] = set()
        """What this worker's earlier cases made, and the side may count on finding."""

    def remember(self, path: str, *, written: bool = False, appended: bool = False) -> None:
        """`written` is for a file that is opened to be written anew."""
        if written:
            self._written.add(path)
        if path in self._before:
            return
        known_as_new = any(self._before.get(parent, True) is None for parent in parents_of(path))
        status = self._before[path] = None if known_as_new else status_of(path)
        if appended or path.endswith(".log"):
            self._appended.add(path)
        if status and not stat.S_ISDIR(status.st_mode) and status.st_size <= self._room:
            self._room -= status.st_size
            if not os.path.lexists(self._copy_of(status)):
                with suppress(OSError):
                    _copy(path, self._copy_of(status))

    def remember_all(self, place: str) -> None:
        self.remember(place)
        for path in stamps_under(place) if os.path.isdir(place) and not os.path.islink(place) else ():
            if self._names.is_watched(path):
                self.remember(path)

    def knows(self, path: str) -> bool:
        """Whether `close` will report a change at this path."""
        return path in self._before or any(self._before.get(parent, True) is None for parent in parents_of(path))

    def remember_absent(self, path: str) -> None:
        self._before.setdefault(path, None)

    def lend(self, path: str) -> None:
        """Bring back what an earlier case of this worker made, such as a cache or a folder, for this case alone."""
        for each in reversed([path, *parents_of(path)]):
            if each in self.made and not os.path.lexists(each) and each not in self._before:
                with suppress(OSError):
                    _copy(self._kept + each, each)
                    self._lent.add(each)
                    self.remember(each)

    def close(self, places: list[str]) -> dict[str, Frozen]:
        """Undo the case's writes, and give them by name. Anything new in `places` is the case's too."""
        before = self._before
        for place in [*places, *(path for path, old in before.items() if not _is_folder(old))]:
            if _is_folder(status_of(place)):
                for path in filter(self._names.is_watched, stamps_under(place)):
                    before.setdefault(path, None)
        changed = {path: new for path in sorted(before) if self._changed(path, new := status_of(path))}
        try:
            return dict(self._described(changed))
        finally:
            self._undo(changed)
            self._before, self._written, self._appended, self._lent = {}, set(), set(), set()
            self._room = context.max_output

    def _changed(self, path: str, new: os.stat_result | None) -> bool:
        old = self._before[path]
        if old is None or new is None:
            return old is not new
        if _is_folder(old):
            return old.st_mode != new.st_mode
        # A copy may bring its time of modification along.
        rewritten = path in self._written and old.st_ctime_ns != new.st_ctime_ns
        return rewritten or _version(old) != _version(new) or old.st_mode != new.st_mode

    def _described(self, changed: dict[str, os.stat_result | None]) -> Iterator[tuple[str, Frozen]]:
        for path, new in changed.items():
            old, name = self._before[path], self._names.name(path)
            if new is None:
                yield name + os.sep * _is_folder(old), None
            elif path in self._appended and stat.S_ISREG(new.st_mode):
                yield name, {"kind": "appended", "content": content_of(path, old.st_size if old else 0)}
            elif (described := describe(path, new, old)) is not None:
                yield name + os.sep * _is_folder(new), described

    def _undo(self, changed: dict[str, os.stat_result | None]) -> None:
        in_use = _still_open(changed)
        changed = {path: new for path, new in changed.items() if path not in in_use}
        for path in sorted({*changed, *self._lent}, reverse=True):
            with suppress(OSError):
                self._take_away(path, changed.get(path))
        for path in changed:
            if (old := self._before[path]) and path not in self._lent:
                with suppress(OSError):
                    self._restore(path, old)

    def _take_away(self, path: str, new: os.stat_result | None) -> None:
        old = self._before[path]
        if new and path in self._appended and stat.S_ISREG(new.st_mode):
            store = f"{self._names.folder}/{APPENDED}{path}"
            os.makedirs(os.path.dirname(store), exist_ok=True)
            with open(path, "rb") as source, open(store, "ab") as target:
                source.seek(old.st_size if old else 0)
                target.write(source.read())
        elif new and not (_is_folder(old) and _is_folder(new)):
            _copy(path, self._kept + path)
            if old is None:
                self.made.add(path)
        same_kind = old and new and stat.S_IFMT(old.st_mode) == stat.S_IFMT(new.st_mode)
        if path in self._lent or not same_kind:
            (os.rmdir if _is_folder(status_of(path)) else os.unlink)(path)

    def _restore(self, path: str, old: os.stat_result) -> None:
        if _is_folder(old):
            os.makedirs(path, exist_ok=True)
            os.chmod(path, stat.S_IMODE(old.st_mode))
        elif os.path.lexists(self._copy_of(old)):
            _copy(self._copy_of(old), path)

    def _copy_of(self, status: os.stat_result) -> str:
        name = "-".join(map(str, (status.st_dev, status.st_mode, *_version(status))))
        return f"{self._names.folder}/originals/{name}"


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def content_of(path: str, start: int = 0) -> Frozen:
    """A file's bytes, or their digest where they are too many to send."""
    with open(path, "rb") as file:
        file.seek(start)
        if os.fstat(file.fileno()).st_size - start <= context.max_output // 4:
            return file.read()
        from hashlib import sha256

        digest = sha256()
        while chunk := file.read(1 << 20):
            digest.update(chunk)
        return {"kind": "large file", "sha256": digest.hexdigest()}


def describe(path: str, status: os.stat_result, before: os.stat_result | None = None) -> Frozen:
    """What stands at a path, as plain data. None for an ordinary folder with something in it."""
    mode, folder = stat.S_IMODE(status.st_mode), _is_folder(status)
    if stat.S_ISLNK(status.st_mode):
        return {"kind": "link", "target": os.readlink(path).replace(context.root + os.sep, "<root>/")}
    if not (folder or stat.S_ISREG(status.st_mode)):
        return {"kind": "special file", "type": stat.filemode(status.st_mode)[0]}  # reading a pipe would hang
    readable = 0o700 if folder else 0o400
    if mode & readable != readable:
        os.chmod(path, mode | readable)
    usual = before.st_mode & 0o777 if before else (0o777 if folder else 0o666) & ~umask()
    unusual = {} if mode & 0o777 == usual and (folder or mode <= 0o777) else {"mode": f"{mode:o}"}
    if not folder:
        return {"kind": "file", **unusual, "content": content_of(path)} if unusual else content_of(path)
    if os.listdir(path):
        return {"kind": "folder", **unusual} if unusual else None
    return {"kind": "empty folder", **unusual}


def describe_all(place: str, *, but: str = "") -> dict[str, Frozen]:
    """A file, or all that is in a folder, by path."""
    found: dict[str, Frozen] = {}
    for path in stamps_under(place, but=but):
        if (status := status_of(path)) and (described := describe(path, status)) is not None:
            found[path + os.sep * _is_folder(status)] = described
    return found


def umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def _is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _copy(source: str, target: str) -> None:
    """Copy one file or link, or make a folder like the one at `source`."""
    import shutil

    if _is_folder(status_of(source)):
        os.makedirs(target, exist_ok=True)
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.lexists(target) and (os.path.islink(source) or os.path.islink(target) or not os.access(target, os.W_OK)):
        os.unlink(target)
    if os.path.islink(source) or os.path.isfile(source):
        shutil.copy2(source, target, follow_symlinks=False)


def _still_open(changed: dict[str, os.stat_result | None]) -> set[str]:
    """The files that the side keeps open, such as its database. Undoing them would break it."""
    files = {(new.st_dev, new.st_ino): path for path, new in changed.items() if new}

    def held() -> set[str]:
        found = set()
        for descriptor in os.listdir("/dev/fd") if files else ():
            with suppress(OSError):
                status = os.fstat(int(descriptor))
                found.add((status.st_dev, status.st_ino))
        return {files[key] for key in found & files.keys()}

    if not held():
        return set()

    gc.collect()  # a connection that was merely not closed
    return held()
