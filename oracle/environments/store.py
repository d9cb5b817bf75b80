"""Folders in the cache that are made once, however many runs ask at the same time or are killed halfway."""

import atexit
import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from oracle.errors import OracleError
from oracle.report.escape import one_line
from oracle.support.files import can_write_in
from oracle.worker.cache import cache_dir

_LAYOUT = "environments-v1"
_LAST_LINES = 15
_CHECKOUT_DAYS = 30
_in_use: dict[Path, int] = {}
"""The locked descriptor of each `.use` file that this process holds."""


class Site:
    """A folder that is being made. It is made in its final place, since builds write that place into their files."""

    def __init__(self, folder: Path, lock: int) -> None:
        self.folder = folder
        self.lock = lock

    def run(self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], failure: str, hint: str) -> None:
        """Run a tool, and raise with its last lines if it fails."""
        # A file, since a daemon that the tool leaves behind would keep a pipe open. The tool shares the lock, so
        # that if we are killed, no other run begins while it still writes.
        with tempfile.TemporaryFile() as log:
            status = subprocess.call(
                argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[self.lock]
            )
            if status:
                log.seek(max(0, log.seek(0, os.SEEK_END) - 8192))
                said = log.read().decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
                raise OracleError("\n".join([f"{failure} (exit {status})", *said]), hint=hint)


@functools.cache
def _own_home() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as this process. To make a folder of the cache again would take it from under other runs."""
    home = tempfile.TemporaryDirectory(prefix="oracle-", ignore_cleanup_errors=True)
    atexit.register(home.cleanup)
    return home


def provide(
    kind: str, key: object, make: Callable[[Site], Iterable[Path]], *, doing: str | None = None, cache: bool = True
) -> Path:
    """The folder for `key`. `make` fills it, and gives the files that must stay as they are for it to be used again."""
    home = cache_dir() if cache else Path(_own_home().name)
    folder = home.resolve() / _LAYOUT / f"{kind}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}"
    ready = folder.with_suffix(".ready")
    if kind == "git" and cache:
        _use(folder.with_suffix(".use"))
        _remove_old_checkouts(folder.parent)
    if _intact(ready):
        return folder
    if cache and not can_write_in(folder.parent):
        return provide(kind, key, make, doing=doing, cache=False)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            _acquire(lock.fileno(), folder)
            try:
                if not _intact(ready):
                    ready.unlink(missing_ok=True)
                    _say(doing)
                    _fill(Site(folder, lock.fileno()), make, ready)
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)
    except OSError as error:
        raise OracleError(f"cannot make {folder}: {error}", hint="set ORACLE_CACHE_DIR to another folder") from None
    return folder


def _use(mark: Path) -> None:
    """Note the time, and keep the folder from expiring until this process ends."""
    with suppress(OSError):  # nothing expires in a cache that cannot be written
        mark.parent.mkdir(parents=True, exist_ok=True)
        while not (mark in _in_use and _is_at(_in_use[mark], mark)):
            if mark in _in_use:
                os.close(_in_use.pop(mark))  # another run removed it while we waited
            _in_use[mark] = os.open(mark, os.O_RDONLY | os.O_CREAT, 0o666)
            fcntl.flock(_in_use[mark], fcntl.LOCK_SH)
        os.utime(mark)


def _is_at(descriptor: int, path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(descriptor), path.stat())


@functools.cache
def _remove_old_checkouts(home: Path) -> None:
    """A checkout without a `.use` file gets one, and its time starts now."""
    for folder in {home / file.stem for file in home.glob("git-*")}:
        mark, lock = folder.with_suffix(".use"), folder.with_suffix(".lock")
        with suppress(OSError), mark.open("a") as using:  # a lock that is held raises too
            fcntl.flock(using, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _is_at(using.fileno(), mark) or time.time() - mark.stat().st_mtime < _CHECKOUT_DAYS * 86_400:
                continue
            with lock.open("a") as building:
                fcntl.flock(building, fcntl.LOCK_EX | fcntl.LOCK_NB)
                folder.with_suffix(".ready").unlink(missing_ok=True)
                if folder.exists():
                    shutil.rmtree(folder)
                lock.unlink()
                mark.unlink()


def _fill(site: Site, make: Callable[[Site], Iterable[Path]], ready: Path) -> None:
    if site.folder.exists():
        shutil.rmtree(site.folder)
    site.folder.mkdir()
    stamps = {str(file): stamp(file) for file in make(site)}
    ready.write_text(json.dumps(stamps))  # half of it is not JSON, and so means not ready


def _acquire(lock: int, folder: Path) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        _say(f"waiting for another process to finish {folder}")
        fcntl.flock(lock, fcntl.LOCK_EX)


def _intact(ready: Path) -> bool:
    # A side may write where it runs, and people edit the file that a traceback names.
    try:
        return all(stamp(file) == recorded for file, recorded in json.loads(ready.read_bytes()).items())
    except (OSError, ValueError):
        return False


def stamp(file: str | Path) -> list[int]:
    status = os.lstat(file)
    # A copy may keep the size and the time of modification, but it cannot keep the time of change.
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def files_in(folder: Path, *, skip: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "__pycache__" and not skip(Path(parent, name)))
        found += [Path(parent, name) for name in sorted(names)]
    return found


def _say(line: str | None) -> None:
    if line:
        print(one_line(line), file=sys.stderr, flush=True)
