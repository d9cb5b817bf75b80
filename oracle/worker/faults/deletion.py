"""Deletes a file at the moment when a side, in any language, first opens it.

Linux holds up an `open` until whoever has a lease on the file lets go, so there is no race. The lease is held by
another process, running this file, since a side may keep the interpreter's lock while it waits.
"""

from __future__ import annotations

import fcntl
import os
import signal
import sys
from contextlib import contextmanager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path


@contextmanager
def when_opened(path: Path) -> Iterator[None]:
    """Inside this block, the file is deleted as soon as anything opens it."""
    import subprocess

    from oracle.adapter import Unsupported

    command = [sys.executable, "-I", "-S", __file__, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as holder:
        try:
            if not (holder.stdout and holder.stdout.read(1)):
                raise Unsupported("deleted cannot be staged: it needs the file leases of Linux")
            try:
                yield
            finally:
                if path.exists():
                    raise Unsupported("deleted cannot be staged: the side did not open the file")
        finally:
            holder.kill()


def _hold(path: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
    fcntl.fcntl(os.open(path, os.O_RDONLY), getattr(fcntl, "F_SETLEASE"), fcntl.F_WRLCK)  # noqa: B009 - Linux only
    os.write(1, b".")
    signal.sigwait([signal.SIGIO])
    os.unlink(path)


if __name__ == "__main__":
    _hold(sys.argv[1])
