"""A server in a process of its own. Each start has a new port, so that no earlier server can answer for it."""

from __future__ import annotations

import fcntl
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from oracle import OracleError, context
from oracle.adapters._child import describe_exit, last_lines
from oracle.adapters.apps.outside import CONNECTS, stamp_of
from oracle.adapters.apps.transport import Restartable

_PAUSE = 0.01
_STOP_SECONDS = 3.0
_LOG_SHOWN = 1 << 14


class Server(Restartable):
    def __init__(self, argv: list[str], host: str, start_timeout: float) -> None:
        super().__init__()
        self._argv, self._host, self._seconds = argv, host, start_timeout
        self._writes = 0

    def start(self) -> None:
        with ExitStack() as stack:
            self._port = _free_port(stack)
            # A file, since nobody would drain a pipe between two requests.
            self._log = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            self._shown = 0
            argv = [word.replace("{port}", str(self._port)) for word in self._argv]
            try:
                self._process = psutil.Popen(
                    argv, cwd=context.root, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
                )
            except OSError as error:
                raise OracleError(f"cannot run {argv[0]}: {error.strerror}") from None
            stack.callback(self._end)
            self._await()
            self._http = stack.enter_context(httpx.HTTPTransport(verify=False))
            self._stack, self.running = stack.pop_all(), True
        self._printed()
        self._began = time.time_ns()

    def _await(self) -> None:
        deadline = time.monotonic() + self._seconds
        while True:
            listening = self._listening()
            if (status := self._process.poll()) is not None:
                hint = "keep the server in the foreground" if status == 0 else None
                raise OracleError(f"the server {describe_exit(status)} as it started{self._said()}", hint=hint)
            if listening:
                return
            if time.monotonic() > deadline:
                problem = f"the server did not listen on {self._host}:{self._port} within {self._seconds:g} s"
                raise OracleError(problem + self._said(), hint="check its use of {port}, or raise start_timeout")
            time.sleep(_PAUSE)

    def _listening(self) -> bool:
        with suppress(OSError), socket.create_connection((self._host, self._port), 1) as probe:
            return bool(probe.getsockname() != probe.getpeername())  # a socket may connect to itself
        return False

    def exchange(self, request: httpx.Request) -> httpx.Response:
        url = request.url.copy_with(port=self._port)
        sent = httpx.Request(
            request.method, url, headers=request.headers, stream=request.stream, extensions=request.extensions
        )
        try:
            response = self._http.handle_request(sent)
        except httpx.RequestError:
            with suppress(psutil.TimeoutExpired):
                self._process.wait(0.2)
                self.stop()  # it has died, and the next request starts another
            raise
        finally:
            if self.running:
                print(self._printed(), end="", file=sys.stderr)
        own = re.compile(rb"//(?:localhost|127\.0\.0\.1|\[::1\]):%d\b" % self._port)
        origin = b"//" + request.url.netloc
        response.headers = httpx.Headers([(name, own.sub(origin, value)) for name, value in response.headers.raw])
        return response

    def stop(self) -> None:
        print(self._printed(), end="", file=sys.stderr)
        self._note_what_is_open()
        self.running = False
        self._stack.close()
        if self._listening():
            problem = f"the server still listens on port {self._port} after its command was stopped"
            raise OracleError(problem, hint="run it in the foreground, so that it ends on SIGTERM")

    def look_outside(self) -> None:
        self._writes += 1
        if self._writes.bit_count() == 1:  # Asking the system takes longer than a request, so it gets ever rarer.
            self._note_what_is_open()
        super().look_outside()

    def _note_what_is_open(self) -> None:
        """Its state may be in a server that it is connected to, or in an open file that has changed since its start."""
        for process in self._family():
            with suppress(psutil.Error, OSError):
                if any(each.raddr and each.laddr[1] != self._port for each in process.net_connections("tcp")):
                    self.outside.add([CONNECTS])
                for file in process.open_files():
                    path = file.path.removesuffix("-wal")
                    if getattr(file, "mode", "") in ("r", "r+") and not path.endswith("-shm"):
                        changed = os.stat(file.path).st_mtime_ns > self._began
                        self.outside.add([("reads", path, "earlier" if changed else stamp_of(path))])

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def _end(self) -> None:
        family = self._family()
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with suppress(psutil.Error):
                    end(process)
            deadline = time.monotonic() + _STOP_SECONDS
            while (family := list(filter(_alive, family))) and time.monotonic() < deadline:
                time.sleep(_PAUSE)
        self._process.poll()

    def _printed(self) -> str:
        """The end of what it has printed since the last call."""
        start, self._shown = self._shown, os.fstat(self._log.fileno()).st_size
        start = max(start, self._shown - _LOG_SHOWN)
        return os.pread(self._log.fileno(), self._shown - start, start).decode(errors="backslashreplace")

    def _said(self) -> str:
        return last_lines(self._printed())


def _alive(process: psutil.Process) -> bool:
    """A process shows as a zombie once its first thread has ended, while the others may still hold its sockets."""
    with suppress(psutil.Error):
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    return False


def _free_port(stack: ExitStack) -> int:
    """A port that nothing listens on, and that no other worker of the run takes until `stack` closes."""
    while True:
        both = socket.has_dualstack_ipv6()
        with socket.socket(socket.AF_INET6 if both else socket.AF_INET) as probe:
            if both:
                probe.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            probe.bind(("", 0))
            port: int = probe.getsockname()[1]
        if not context.scratch:
            return port
        lock = stack.enter_context(Path(context.scratch).with_name(f"port-{port}").open("a"))
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return port
