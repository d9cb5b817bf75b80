"""Runs `python -m oracle` and `python -m pytest` as forks of interpreters that have already done the imports.

Imports are most of the time that a short command takes. The fork is a process of its own, with the folder, variables,
pipes and exit status that a new interpreter would have. A command does get a new interpreter where its variables could
matter to Python's start, in the benchmarks, with the `cold` fixture, and everywhere under `pytest --cold`.
"""

import io
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path

SERVER = Path(__file__).with_name("server.py")
# The starts of the names of variables that nothing reads before the command runs.
READ_LATER = ("PYTEST_", "ORACLE_CACHE_DIR", "ORACLE_PROFILE", "GIT_", "UV_", "HOME", "USERPROFILE", "PY_COLORS")
# Servers take turns, so that two runs in a row differ in hash seed and addresses, as they would for a user.
TURNS = 2


class Server:
    """Our end of one `server.py`."""

    def __init__(self, module, variables):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, SERVER, str(theirs.fileno()), module]
            # Python sets up its streams by their kind, which must be the kind that the forks get.
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            self._process = subprocess.Popen(command, env=variables, cwd="/", pass_fds=[theirs.fileno()], **pipes)

    def run(self, command, folder, variables, timeout):
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        request = marshal.dumps((command[3:], os.path.abspath(folder), variables))
        socket.send_fds(self._channel, [request], [0, their_out, their_err])
        os.close(their_out)
        os.close(their_err)
        pid, printed = self._next_number(), {out: b"", err: b""}
        try:
            if not _read_all(printed, self._channel, timeout):
                raise subprocess.TimeoutExpired(command, timeout, *printed.values())
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise
        finally:
            os.close(out)
            os.close(err)
            status = self._next_number()
        texts = (io.TextIOWrapper(io.BytesIO(data), "locale").read() for data in printed.values())
        return subprocess.CompletedProcess(command, status, *texts)

    def _next_number(self):
        said = self._channel.recv(32)
        assert said, self._process.stderr.read().decode()
        return int(said)

    def close(self):
        self._process.kill()
        self._process.communicate()
        self._channel.close()


def _read_all(printed, channel, timeout):
    """Adds to what each pipe has printed. True once all have closed and the channel has the exit status."""
    poll, waiting, deadline = select.poll(), {*printed, channel.fileno()}, time.monotonic() + timeout
    for fd in waiting:
        poll.register(fd, select.POLLIN)
    while waiting and (left := deadline - time.monotonic()) > 0:
        for fd, _ in poll.poll(left * 1000):
            if fd in printed and (data := os.read(fd, 1 << 20)):
                printed[fd] += data
            else:
                poll.unregister(fd)
                waiting.remove(fd)
    return not waiting


class Servers:
    """The servers of this test process. Each starts when it is first needed."""

    def __init__(self):
        self.wanted = False
        self.variables = None
        """What the servers start with."""
        self._idle = defaultdict(deque)
        self._owner = os.getpid()

    def can_run(self, variables):
        if not (self.wanted and self.variables and self._owner == os.getpid() and sys.platform == "linux"):
            return False
        return all(name.startswith(READ_LATER) for name, _ in variables.items() ^ self.variables.items())

    def run(self, command, folder, variables, timeout):
        module = command[2]
        idle = self._idle[module]
        server = idle.popleft() if len(idle) >= TURNS else Server(module, self.variables)
        try:
            return server.run(command, folder, variables, timeout)
        finally:
            idle.append(server)

    def close(self):
        while self._idle:
            for server in self._idle.popitem()[1]:
                server.close()


servers = Servers()
