"""Where an app runs: in a fork of the worker that imported it, so that a clean state costs one more fork."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import httpx

from oracle import Crashed, OracleError
from oracle.adapters._child import describe_exit
from oracle.adapters._request import target_of
from oracle.adapters.apps.gateway import Gateway, Reply, Request
from oracle.adapters.apps.outside import CONNECTS, Listener, open_sockets
from oracle.adapters.apps.transport import Restartable
from oracle.worker.observers import observers

_LOOK_EVERY = 1.0
"""Seconds between two looks at whether a silent fork still lives. Its own children may hold its socket open."""


class Host(Restartable):
    """Starts an app, asks it, and stops it. It is made before the app is imported."""

    def __init__(self) -> None:
        super().__init__()
        self._listener = Listener()
        self._threads, self._sockets = threading.active_count(), open_sockets()
        self._imported: list[str] = []
        self._pid = 0

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Around the app's code where it runs in the worker itself."""
        self._listener.on = True
        try:
            yield
        finally:
            self._listener.on = False
            self.outside.add(self._listener.news())

    def adopt(self, gateway: Gateway, start_timeout: float, *, fork: bool) -> None:
        self._gateway, self._seconds = gateway, start_timeout
        if fork:
            gateway.warm_up()
        else:
            self.pinned = "its option fork is false"

    def start(self) -> None:
        with self.listening():
            while self._imported:  # by the last fork, on first use; now no later one has to
                with suppress(Exception):
                    importlib.import_module(self._imported.pop(0))
        if threading.active_count() > self._threads:
            self.pinned = self.pinned or "its import starts a thread"
        elif any(map(_leads_elsewhere, open_sockets() - self._sockets)):
            self.pinned = self.pinned or "its import opens a connection"
        if not self.pinned:
            self._fork()
        try:
            self._do("start", self._seconds)
        except Crashed as crash:
            raise OracleError(f"the app did not start: {crash}") from None
        except OracleError:
            self._end()
            raise
        self.running = True

    def exchange(self, request: httpx.Request) -> httpx.Response:
        reply: Reply = self._do(
            "answer", Request(request.method, target_of(request), request.headers.raw, request.content)
        )
        stream, unseen = httpx.ByteStream(reply.body), {"exception": reply.exception}
        return httpx.Response(reply.status, headers=reply.headers, stream=stream, extensions={"inside": unseen})

    def stop(self) -> None:
        try:
            self._do("stop", self._seconds)
        except Crashed as crash:
            raise OracleError(f"the app did not shut down: {crash}") from None
        finally:
            self._end()

    def _do(self, step: str, argument: object) -> Any:
        if not self._pid:
            with self.listening():
                return getattr(self._gateway, step)(argument)
        try:
            self._link.send((step, argument, [observer.orders() for observer in observers]))
            while not self._link.poll(_LOOK_EVERY):
                if os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    raise EOFError
            result, uses, imported, seen = self._link.recv()
        except (EOFError, ConnectionError):
            raise Crashed(f"the app {describe_exit(self._end())}") from None
        self.outside.add(uses)
        self._imported += imported
        for observer, news in zip(observers, seen, strict=True):
            observer.add(news)
        if isinstance(result, Exception):
            raise result
        return result

    def _fork(self) -> None:
        for observer in observers:
            observer.prepare()
        _flush()
        self._link, theirs = Pipe()
        self._pid = os.fork()
        if not self._pid:
            self._serve(theirs)
        theirs.close()

    def _end(self) -> int:
        pid, self._pid, self.running = self._pid, 0, False
        if not pid:
            return 0
        self._link.close()
        os.kill(pid, signal.SIGKILL)  # one that has ended keeps its status
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _serve(self, link: Connection) -> NoReturn:
        """Be the fork, until the worker ends it."""
        try:
            gc.freeze()  # A collection would touch every object, and so copy every page.
            self._link.close()
            self._sockets, pid, modules = open_sockets(), os.getpid(), len(sys.modules)
            while True:
                step, argument, orders = link.recv()
                for observer, order in zip(observers, orders, strict=True):
                    observer.follow(order)
                self._listener.on = True
                try:
                    result = getattr(self._gateway, step)(argument)
                except (Crashed, OracleError) as error:
                    result = error
                self._listener.on = False
                if os.getpid() != pid:
                    break  # the app forked, and this is its child
                imported = list(sys.modules)[modules:] if len(sys.modules) > modules else []
                modules = len(sys.modules)
                uses = self._listener.news()
                if not self.outside.place and any(map(_leads_elsewhere, open_sockets() - self._sockets)):
                    uses.append(CONNECTS)
                seen = [observer.news(last=step == "stop") for observer in observers]
                _flush()
                link.send((result, uses, imported, seen))
        finally:
            os._exit(70)


def _leads_elsewhere(descriptor: int) -> bool:
    """Whether a socket has a named peer. The pair by which an event loop wakes itself has none."""
    with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as copy:
        return bool(copy.getpeername())
    return False


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
