"""Keeps the hosts of this process, so that a side given as a string is imported once for many comparisons.

`oracle.worker.host` is the other end. A host outlasts the run that started it, so hosts have a reaper of their own.

The eight modules used last are kept. Each worker imports the side itself under coverage, faults or timing.
"""

import atexit
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from oracle.runner.launch import Launch
from oracle.runner.reaper import Reaper
from oracle.worker.effects import CURRENT_TEST
from oracle.worker.host import NUMBER_BYTES, READY, REFUSED
from oracle.worker.protocol import Settings
from oracle.worker.targets import PYTHON, parse_target

_MOST_HOSTS = 8
# Other hooks, such as those of coverage and faults, set up something for one worker alone.
_SHARED_HOOKS = ("oracle.worker.environments.", "oracle.worker.identity:")


def key_of(launch: Launch, settings: Settings, path: Sequence[str], env: Mapping[str, str], cwd: Path) -> bytes | None:
    """All that importing the side depends on, apart from files. None where each worker must import it itself."""
    hooks = settings["before"]
    if sys.platform != "linux" or launch.own_import or settings["watchers"] or str(launch.target).startswith("oracle."):
        return None
    if not all(str(hook).startswith(_SHARED_HOOKS) for hook, _ in hooks):
        return None
    variables = sorted((name, "" if name == CURRENT_TEST else value) for name, value in env.items())
    # Two sides that differ only in their options get two hosts, or their objects could have the same address.
    side = launch.python, _imported_for(str(launch.target)), repr(launch.args), repr(launch.options), hooks
    return ascii((side, path, variables, cwd, settings["context"]["root"], settings["max_depth"])).encode()


def _imported_for(target: str) -> str:
    """The functions of one module share a host."""
    module = target.rpartition(":")[0]
    return module if module and parse_target(target).kind == PYTHON else target


class HostedWorker:
    """A worker that a host forked. It is no child of this process, so a pipe tells how it ended."""

    def __init__(self, pid: int, report: int) -> None:
        self.pid, self._report = pid, report

    def status(self, *, wait: bool) -> int | None:
        """Its exit status, or None while it runs. Once there is one, do not ask again."""
        if not _readable(self._report, None if wait else 0):
            return None
        status = _number(self._report)
        os.close(self._report)
        return -signal.SIGKILL if status is None else os.waitstatus_to_exitcode(status)


class Hosts:
    """The most recently used hosts, by their keys."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._controls: dict[bytes, socket.socket] = {}
        self._ready: set[socket.socket] = set()
        self._refused: set[bytes] = set()
        self._reaper: Reaper | None = None

    def fork(self, key: bytes, descriptors: Sequence[int], timeout: float) -> HostedWorker | None:
        """A new worker with this channel, counter, stdout and stderr, or None where no host can give one."""
        with self._lock:
            if not self._is_ready(key):
                return None
            control = self._controls[key] = self._controls.pop(key)
            report, theirs = os.pipe()
            with suppress(OSError):
                socket.send_fds(control, [b"w"], [*descriptors, theirs])
            os.close(theirs)
            if _readable(report, timeout) and (pid := _number(report)):
                return HostedWorker(pid, report)
            os.close(report)
            self._drop(key)  # its files have changed, or it was killed
            return None

    def invite(self, key: bytes) -> tuple[socket.socket, str] | None:
        """The control socket and the reaper's mark for a worker that is to leave a host. None where none is wanted."""
        with self._lock:
            if key in self._controls or key in self._refused:
                return None
            if len(self._controls) >= _MOST_HOSTS:
                self._drop(next(iter(self._controls)))
            self._reaper = self._reaper or Reaper(None)
            self._controls[key], theirs = socket.socketpair()
            return theirs, self._reaper.mark

    def close(self) -> None:
        """End every host."""
        for key in list(self._controls):
            self._drop(key)
        reaper, self._reaper = self._reaper, None
        if reaper:
            reaper.close()  # in a fork, this returns at once, since the reaper is not its child

    def disown(self) -> None:
        """Let go of the hosts in a fork of this process, which must not keep them alive."""
        self._lock = threading.Lock()
        self.close()

    def _is_ready(self, key: bytes) -> bool:
        control = self._controls.get(key)
        if control and control not in self._ready and _readable(control.fileno(), 0):
            said = control.recv(1)
            if said == READY:
                self._ready.add(control)
            else:
                self._drop(key)
            if said == REFUSED:
                self._refused.add(key)
        return control in self._ready

    def _drop(self, key: bytes) -> None:
        control = self._controls.pop(key)
        self._ready.discard(control)
        control.close()


def _readable(fd: int, timeout: float | None) -> bool:
    poll = select.poll()
    poll.register(fd, select.POLLIN)
    return bool(poll.poll(timeout and timeout * 1000))


def _number(fd: int) -> int | None:
    data = os.read(fd, NUMBER_BYTES)
    return int.from_bytes(data, sys.byteorder) if data else None


hosts = Hosts()
atexit.register(hosts.close)
os.register_at_fork(after_in_child=hosts.disown)
