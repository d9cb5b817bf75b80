"""Keeps a side that runs in this process from ending it with status 0, which would pass for a green test run."""

import ctypes
import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from oracle.adapter import Crashed
from oracle.support import current_test

_real_exit = os._exit


def end_process(why: str) -> NoReturn:
    """Say why and where, past pytest's capture, and exit with status 1."""
    try:
        with suppress(AttributeError):  # there is no test, or nothing is captured
            test = current_test.running()
            if test:
                test.item.config.pluginmanager.get_plugin("capturemanager").suspend()
        os.write(2, f"\noracle: {why}, so this process ends\n".encode())
        faulthandler.dump_traceback(2)
    finally:
        _real_exit(1)


@contextmanager
def exits_refused(name: str) -> Iterator[None]:
    """Inside this, `os._exit` raises `Crashed`, and C's `exit` ends the process as a failure."""
    pid, running = os.getpid(), True

    def refuse(status: int) -> NoReturn:
        if os.getpid() == pid:
            raise Crashed(f"exited with status {status}")
        _real_exit(status)

    def on_c_exit(_: object) -> None:
        if running and os.getpid() == pid:
            end_process(f"{name} called exit() in native code while it ran without crash isolation")

    # Running a handler takes it off the list. musl cannot do that, and would call it after Python has ended.
    libc, handle = ctypes.CDLL(None), ctypes.byref(ctypes.c_int())
    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(on_c_exit)
    removable = sys.platform == "darwin" or hasattr(libc, "gnu_get_libc_version")
    if removable:
        libc["__cxa_atexit"](handler, None, handle)
    earlier, os._exit = os._exit, refuse
    try:
        yield
    finally:
        os._exit, running = earlier, False
        if removable:
            libc["__cxa_finalize"](handle)
    if os.getpid() != pid:
        _real_exit(0)  # the side forked and this is its child, which must not go on with the tests
