"""Tells whether loading a side sets up anything outside its own memory, which the forks of one process would share.

This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import os
import sys

from oracle.adapter import Adapter
from oracle.worker.wrappers import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_EVENTS = (
    "_thread.", "mmap.", "shutil.", "socket.", "sqlite3.", "subprocess.", "tempfile.",
    "os.fork", "os.link", "os.mkdir", "os.posix_spawn", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.system",
    "os.truncate",
)  # fmt: skip
_PLAIN = {Adapter.setup, Adapter.teardown, Wrapper.setup, Wrapper.teardown}


class Effects:
    """Make one just before the side loads, in a process that can be spared: an audit hook stays for good."""

    def __init__(self) -> None:
        self._seen = False
        self._open = os.listdir("/dev/fd")
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event.startswith(_EVENTS) or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            self._seen = True

    def none_from(self, adapter: Adapter) -> bool:
        if self._seen or os.listdir("/dev/fd") != self._open:
            return False
        if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
            return False
        # A set-up of its own may reset a database through C, which no audit event shows.
        while {getattr(adapter.setup, "__func__", None), getattr(adapter.teardown, "__func__", None)} <= _PLAIN:
            if not isinstance(adapter, Wrapper):
                return True
            adapter = adapter.inner
        return False
