"""A host is a copy of a worker, made just after it imported its side. Later workers are forks of it.

The host runs no case and no set-up, so nothing passes from one of its workers to the next. It ends when the parent
closes its control socket, or when it is asked for a worker after the side's files have changed.
"""

from __future__ import annotations

import _socket
import os
import signal
import sys
import warnings
from contextlib import suppress
from importlib import invalidate_caches

from oracle.worker.effects import Effects, has_threads, reseed_numpy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

READY, REFUSED = b"y", b"n"
"""What the first worker says on the control socket: that it has left a host, or that its side cannot have one."""
NUMBER_BYTES = 4
_DESCRIPTORS = 5


def fork() -> int:
    """Fork without Python's warning about threads. The callers deal with a side that needs them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


def leave_host(control: int, effects: Effects | None, own: Sequence[int]) -> tuple[int, int] | None:
    """Leave a host behind, given the `effects` of a load that allows it. `own` are this worker's descriptors.

    Here it returns None. It also returns in each worker that the host forks, with that worker's channel and counter.
    """
    if effects:
        # The host is a grandchild, so that a side which waits for its own children does not find it.
        if not (child := fork()):
            return _become_host(control, effects, own)
        with suppress(ChildProcessError):  # the side ignores SIGCHLD
            os.waitpid(child, 0)
    with suppress(OSError):
        os.write(control, READY if effects and not has_threads() else REFUSED)
    os.close(control)
    return None


def _become_host(control: int, effects: Effects, own: Sequence[int]) -> tuple[int, int]:
    try:
        os.setsid()
        if fork():
            os._exit(0)
        for fd in own:
            os.close(fd)
        sink = os.open(os.devnull, os.O_WRONLY)
        _print_to(sink, os.dup(sink))
        return _serve(_socket.socket(fileno=control), effects)
    except BaseException:
        os._exit(70)  # the parent then starts a new interpreter


def _serve(control: _socket.socket, effects: Effects) -> tuple[int, int]:
    """Each request is one byte, with a worker's channel, counter, stdout, stderr and a pipe for how it ends."""
    control.setblocking(True)
    folder = os.getcwd()
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        _, attached, _, _ = control.recvmsg(1, _socket.CMSG_SPACE(_DESCRIPTORS * NUMBER_BYTES))
        if not attached or effects.files_changed():
            os._exit(0)
        channel, counter, out, err, report = descriptors = memoryview(attached[0][2]).cast("i").tolist()
        if not fork():
            control.close()
            _fork_and_report(report)
            signal.signal(signal.SIGCHLD, on_child)
            _print_to(out, err)
            os.chdir(folder)  # it may have been made anew
            invalidate_caches()
            reseed_numpy()
            return channel, counter
        for fd in descriptors:
            os.close(fd)


def _fork_and_report(report: int) -> None:
    """Return in a new worker. This process stays to tell the parent, which cannot wait for it, its id and its end."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (worker := fork()):
        os.setsid()
        os.close(report)
        return
    os.closerange(3, report)
    os.closerange(report + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    os.write(report, worker.to_bytes(NUMBER_BYTES, sys.byteorder))
    os.write(report, os.waitpid(worker, 0)[1].to_bytes(NUMBER_BYTES, sys.byteorder))
    os._exit(0)


def _print_to(out: int, err: int) -> None:
    for fd, target in ((out, 1), (err, 2)):
        os.dup2(fd, target)
        os.close(fd)
