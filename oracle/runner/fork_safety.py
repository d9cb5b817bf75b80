"""Tells when a side cannot work in a fork, which has only one of this process's threads and shares its open files."""

import io
import os
import socket
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def needs_this_process(reached: Iterable[object]) -> str | None:
    """Why a side that can reach these objects would go wrong in a fork, as the end of a sentence."""
    polars_has_threads = _polars_has_threads()
    for value in reached:
        kind = type(value)
        if polars_has_threads and (value is sys.modules["polars"] or str(kind.__module__).startswith("polars.")):
            return "it uses polars, whose running threads a worker would not have"
        if issubclass(kind, threading.Thread) and value in _working_threads():
            return "it uses a running thread, which a worker would not have"
        if kind.__name__ == "CaptureFixture":
            return "it reads pytest's captured output, which a worker would not have"
        if kind.__name__ == "SSLSocket":
            return "it uses an open TLS connection, which two processes cannot share"
        if (sqlite := sys.modules.get("sqlite3")) and issubclass(kind, sqlite.Connection):
            with suppress(sqlite.Error):  # it is closed, or another thread's
                cursor = sqlite.Cursor(value)
                cursor.row_factory = None
                if any(file for _, _, file in cursor.execute("PRAGMA database_list").fetchall()):
                    return "it uses an open connection to an SQLite file, whose locks a worker would not have"
    return None


def _polars_has_threads() -> bool:
    """Whether polars has started its pool in this process. A fork would wait for it for ever. Only Linux says."""
    return "polars" in sys.modules and "polars-0\n" in _of_each_thread("self", "comm")


def _of_each_thread(process: int | str, file: str) -> list[str]:
    with suppress(OSError):
        return [(task / file).read_text() for task in Path(f"/proc/{process}/task").iterdir()]
    return []


def outside_resources(reached: Iterable[object], *, paths: bool) -> set[int]:
    """A key for each open file or connection, and one for all `paths`. Forks share these, and get no copy."""
    found = set()
    for value in reached:
        kind = type(value)
        if paths and issubclass(kind, Path):
            found.add(id(Path))
        elif issubclass(kind, io.FileIO | socket.socket) or (hasattr(kind, "cursor") and hasattr(kind, "commit")):
            found.add(id(value))
    return found


def _working_threads() -> list[threading.Thread]:
    return [each for each in threading.enumerate() if each not in (threading.current_thread(), threading.main_thread())]


def fork_lacks_threads() -> bool:
    """Whether this process has threads that a side could wait for. Ask just after a fork, which ends those of BLAS."""
    try:
        count = len(os.listdir("/proc/self/task"))
    except OSError:
        import psutil

        count = psutil.Process().num_threads()
    # pytest-timeout keeps a timer, and xdist keeps threads that talk to its controller.
    harmless = {threading.get_ident(), *(each.ident for each in _working_threads() if type(each) is threading.Timer)}
    for thread, frame in sys._current_frames().items() if count > 1 else ():
        if any(each.f_code.co_name == "_thread_receiver" for each, _ in traceback.walk_stack(frame)):
            harmless.add(thread)
    return count > len(harmless)


def waits_on_locks(pid: int) -> bool:
    """Whether every thread of a process is blocked on a lock. Only Linux says."""
    waits = _of_each_thread(pid, "wchan")
    polling = sum("futex" not in wait for wait in waits)
    # polars starts a thread in each fork, which polls for events that never come.
    only_polars_polls = polling == 1 and "futex" in waits[0] and "do_epoll_wait" in waits and _polars_has_threads()
    return bool(waits) and (not polling or only_polars_polls)


def waits_for_something(pid: int) -> bool:
    """Whether a process is blocked, rather than computing or sleeping for a set time."""
    import psutil

    with suppress(OSError):
        if "nanosleep" in Path(f"/proc/{pid}/wchan").read_text():
            return False
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_SLEEPING
    return False
