"""Stops a call from doing harm: changing files outside its scratch folder, starting a process, signalling, connecting.

An audit hook sees what Python code is about to do, and can name it. Landlock refuses the same to compiled code.
"""

from __future__ import annotations

import errno
import opcode
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from urllib.parse import parse_qs, unquote, urlsplit

from oracle.worker.diff import landlock
from oracle.worker.environments.imports import LOADED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REFUSED = "do something that the system refused"

_PROCESS, _SIGNAL, _NETWORK = "start a process", "send a signal", "use the network"
_NEVER = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"), _PROCESS),
    **dict.fromkeys(("os.kill", "os.killpg", "signal.pthread_kill"), _SIGNAL),
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.sethostname"), _NETWORK),
    **dict.fromkeys(("socket.getaddrinfo", "socket.getnameinfo"), _NETWORK),
    **dict.fromkeys(("socket.gethostbyname", "socket.gethostbyaddr"), _NETWORK),
    "_posixsubprocess.fork_exec": _PROCESS,
    "_signal.pidfd_send_signal": _SIGNAL,
    "signal.pidfd_send_signal": _SIGNAL,
    "socket.listen": _NETWORK,
    "syslog.syslog": "write to the system's log",
    "_posixshmem.shm_open": "use shared memory",
    "_posixshmem.shm_unlink": "use shared memory",
}
# By audit event: what it does, and for each path which argument that is and which is the descriptor of its folder.
# These act on a name in a folder, even where that is a link.
_ON_NAMES: dict[str, tuple[str, dict[int, int | None]]] = {
    "os.remove": ("delete", {0: 1}),
    "os.rmdir": ("delete", {0: 1}),
    "os.rename": ("rename", {0: 2, 1: 3}),
    "os.mkdir": ("create", {0: 2}),
    "os.symlink": ("create", {1: 2}),
    "os.link": ("link", {0: 2, 1: 3}),
}
# These act on what a link leads to.
_ON_CONTENTS: dict[str, tuple[str, dict[int, int | None]]] = {
    "os.truncate": ("write", {0: None}),
    "os.link": ("link", {0: 2}),
    "os.chmod": ("change", {0: 2}),
    "os.chown": ("change", {0: 3}),
    "os.utime": ("change", {0: 3}),
    **dict.fromkeys(("os.chflags", "os.setxattr", "os.removexattr"), ("change", {0: None})),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_F_GETPATH = 50  # on macOS, which has no /proc


class Stopped(PermissionError):
    """Code tried to do harm."""


class Fence:
    """Holds the process that makes it, for good."""

    def __init__(self, scratch: str) -> None:
        self._listener: Callable[[str], object] | None = None
        self._scratch = os.path.realpath(scratch)
        self._loaded = os.environ.get(LOADED)
        sys.dont_write_bytecode = True
        allowed = {self._scratch: landlock.CHANGE_FILES, os.devnull: landlock.WRITE_FILE}
        landlock.restrict({**allowed, self._loaded: landlock.MAKE_LINK} if self._loaded else allowed)
        self._watch_unaudited()
        sys.addaudithook(self._audit)

    @contextmanager
    def telling(self, listener: Callable[[str], object] | None) -> Iterator[None]:
        """`listener` hears what is tried, such as "start a process". If it returns, the code gets `Stopped`."""
        earlier, self._listener = self._listener, listener
        try:
            yield
        finally:
            self._listener = earlier

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _NEVER:
            self._stop(_NEVER[event])
        elif event == "open":
            # The interpreter's own C code gives a mode and no flags.
            writes = args[2] & _WRITING or not {*"wax+"}.isdisjoint(args[1] or "")
            if writes and not isinstance(args[0], int) and sys._getframe(1).f_code is not _Checked.__call__.__code__:
                self._check("write", args[0])
        elif event == "socket.sendmsg" and args[1] is not None:
            self._stop(_NETWORK)
        elif event == "resource.prlimit" and args[0] not in (0, os.getpid()) and args[2] is not None:
            self._stop("limit another process")
        elif event == "sqlite3.connect":
            self._check_database(os.fsdecode(args[0]))
        elif event == "os.symlink" and os.path.dirname(args[1]) == self._loaded:
            return  # our own record of what the side imports
        elif event in _ON_NAMES or event in _ON_CONTENTS:
            for table in (_ON_NAMES, _ON_CONTENTS):
                verb, places = table.get(event, ("", {}))
                for path, folder in places.items():
                    self._check(verb, args[path], args[folder] if folder else None, follows=table is _ON_CONTENTS)

    def _check(self, verb: str, path: Any, folder: int | None = None, *, follows: bool = True) -> None:
        """Stop unless the path is the call's own. It may be a descriptor, or start from the descriptor `folder`."""
        name = _path_of(path) if isinstance(path, int) else os.fsdecode(path)
        if folder is not None and folder >= 0:
            name = os.path.join(_path_of(folder), name)
        parent, last = os.path.split(name)
        entry = os.path.normpath(os.path.join(os.path.realpath(parent), last))
        if verb == "create" and os.path.lexists(entry):
            return  # this fails by itself, as it does in makedirs(exist_ok=True)
        real = os.path.realpath(name) if follows else entry
        if verb == "write" and real in (os.devnull, self._scratch):  # a nameless file is opened by its folder
            return
        # chown and utime may be told to change a link itself, and their events do not say so.
        if not all(each.startswith(self._scratch + os.sep) for each in (real, entry if verb == "change" else real)):
            self._stop(f"{verb} a file outside its scratch folder")

    def _check_database(self, name: str) -> None:
        """SQLite writes from C, so a database counts as written unless it is opened for reading only."""
        if name.startswith("file:"):
            address = urlsplit(name)
            if parse_qs(address.query).get("mode") in (["ro"], ["memory"]):
                return
            name = unquote(address.path)
        if name not in ("", ":memory:"):
            self._check("write", name)

    def _watch_unaudited(self) -> None:
        """Some functions raise no audit event, and that of `os.open` leaves out the folder that it starts from."""

        def opening(path: Any, flags: int, mode: int = 0, *, dir_fd: int | None = None) -> None:
            if flags & _WRITING:
                self._check("write", path, dir_fd)

        def making(path: Any, *_: object, dir_fd: int | None = None, **__: object) -> None:
            self._check("create", path, dir_fd, follows=False)

        def stopping(name: str) -> Callable[..., None]:
            return lambda *_, **__: self._stop(_NEVER[name])

        checks: dict[str, Callable[..., None]] = {"os.open": opening, "os.mkfifo": making, "os.mknod": making}
        checks |= {name: stopping(name) for name in _NEVER if name.startswith("_") or "pidfd" in name}
        for name, check in checks.items():
            with suppress(ImportError, AttributeError):  # not every system has them all
                home, _, last = name.partition(".")
                module = import_module(home)
                setattr(module, last, _Checked(getattr(module, last), check))
        socket.socket.listen = stopping("socket.listen")  # type: ignore[method-assign]  # it takes a port by itself

    def _stop(self, attempt: str) -> None:
        if self._listener:
            self._listener(attempt)
        raise Stopped(errno.EACCES, f"oracle diff does not let a call {attempt}")


class _Checked:
    """Stands in for a built-in function. Like that, it does not turn into a method when a class holds it."""

    def __init__(self, function: Callable[..., object], check: Callable[..., None]) -> None:
        self._function, self._check, self.__name__ = function, check, function.__name__
        if function in os.supports_dir_fd:
            os.supports_dir_fd.add(self)

    def __call__(self, *args: object, **keywords: object) -> object:
        self._check(*args, **keywords)
        return self._function(*args, **keywords)


def was_refused(error: BaseException | None) -> bool:
    """Whether the system's refusal lies behind an error. Two versions that Landlock refuses alike have not agreed."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        by_statement = last and last.tb_frame.f_code.co_code[last.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
        if isinstance(error, PermissionError) and error.errno and not by_statement:
            return True
        error = error.__context__
    return False


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, _F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.path.realpath(f"/proc/self/fd/{descriptor}")
