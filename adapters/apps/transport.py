"""The way to an app that oracle starts itself. It knows when the app needs starting again."""

from __future__ import annotations

import threading
from collections.abc import Callable

import httpx

from oracle import context
from oracle.adapters.apps.outside import Outside
from oracle.worker.untimed import untimed

_READING = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")


class Restartable(httpx.BaseTransport):
    """A subclass says how to start, ask and stop its app."""

    on_lasting_state: Callable[[str], None]
    """Called once, with the reason, where requests have changed something that a restart will not undo."""

    def __init__(self) -> None:
        self.outside = Outside()
        self.running = False
        self.pinned: str | None = None
        """Why the app cannot be started again."""
        self._changed = self._repeated = self._lasting = False
        self._starting = threading.Lock()

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def exchange(self, request: httpx.Request) -> httpx.Response:
        raise NotImplementedError

    def ensure_running(self) -> None:
        with self._starting:
            if not self.running:
                with untimed():
                    self.start()
                self._changed = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._repeated and not context.repeating:
            self.make_clean()  # What a rerun has changed must not reach the cases that count.
        self.ensure_running()
        self._repeated = context.repeating
        self._changed |= context.repeating  # Even a GET may, and the next try must not depend on it.
        if request.method in _READING:
            return self.exchange(request)
        self._changed = True
        response = self.exchange(request)
        self.look_outside()
        if not self._lasting and (why := self.why_not_clean()):
            self._lasting = True
            self.on_lasting_state(why)
        return response

    def make_clean(self) -> bool:
        """Stop the app if a request may have changed it. False where that does not undo every change."""
        if self.running and self._changed and not self.pinned:
            with untimed():
                self.stop()
            self.outside.look()
        self.ensure_running()
        return not self.why_not_clean()

    def look_outside(self) -> None:
        """After a request that may have changed something."""
        self.outside.look()

    def why_not_clean(self) -> str | None:
        return self.pinned or (self.outside.place and f"it keeps state in {self.outside.place}")

    def close(self) -> None:
        if self.running:
            self.stop()
        self.outside.look()
