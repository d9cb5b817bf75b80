"""Stops a call from doing harm: writing outside its scratch folder, starting a process, signalling or connecting."""

from __future__ import annotations

import os
import sys

from oracle.worker.environments.imports import LOADED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGES_PATHS = {
    "os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.chmod": 1, "os.chown": 1, "os.truncate": 1, "os.utime": 1,
    "os.rename": 2, "os.link": 2, "os.symlink": 2, "shutil.rmtree": 1,
}  # fmt: skip
_FORBIDDEN = {
    **dict.fromkeys(
        ("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"),
        "start a process",
    ),
    **dict.fromkeys(("os.kill", "os.killpg", "signal.pthread_kill"), "send a signal"),
    **dict.fromkeys(
        (
            "socket.connect",
            "socket.bind",
            "socket.sendto",
            "socket.sendmsg",
            "socket.getaddrinfo",
            "socket.gethostbyname",
        ),
        "use the network",
    ),
}


class Stopped(BaseException):
    """A call tried to do harm."""


class Fence:
    """Holds the process that makes it, for good."""

    def __init__(self, scratch: str) -> None:
        self.attempts: list[str] = []
        """What was stopped, such as "start a process". It stays on record though the call may catch `Stopped`."""
        self._scratch = os.path.join(os.path.realpath(scratch), "")
        self._loaded = os.environ.get(LOADED)
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _FORBIDDEN:
            self._stop(_FORBIDDEN[event])
        elif event == "os.symlink" and os.path.dirname(args[1]) == self._loaded:
            return  # our own record of what the side imports
        elif event in _CHANGES_PATHS or (event == "open" and args[2] & _WRITING):
            for path in args[: _CHANGES_PATHS.get(event, 1)]:
                if not isinstance(path, int) and not self._may_write(os.path.realpath(os.fsdecode(path))):
                    self._stop("change a file outside its scratch folder")

    def _may_write(self, path: str) -> bool:
        return path == os.devnull or path.startswith(self._scratch)

    def _stop(self, attempt: str) -> None:
        self.attempts.append(attempt)
        raise Stopped(attempt)
