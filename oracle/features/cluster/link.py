"""The parent's line to a cluster. Dask runs in a process of its own, since it has threads and the parent forks."""

import os
import pickle
import select
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from oracle.errors import OracleError
from oracle.features.cluster.messages import Answered, Ask, Connect, Drop, Failed, News, Replies, Request, Slots, Where
from oracle.runner.inbox import Inbox
from oracle.runner.loop import Runner
from oracle.runner.process import parent_fds
from oracle.worker.serve import framed

_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; from oracle.features.cluster.bridge import main; main(int(sys.argv[1]))"
)
_CLOSE_SECONDS = 5.0
_Callback = Callable[[list[Answered]], object]


class Link:
    """Starts the bridge, sends it requests and hands their replies to callbacks."""

    def __init__(self, address: str, runner: Runner, sides: int) -> None:
        self.slots = 0
        """How many tasks the cluster can run at once."""
        self.closed = False
        self._address = address
        self._numbers = count()
        self._callbacks: dict[int, _Callback | None] = {}
        self._inbox = Inbox[News]()
        self._log = runner.scratch / "dask.log"
        self._channel, theirs = socket.socketpair()
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *map(os.path.abspath, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(theirs.fileno(),),
                start_new_session=True,
            )
        parent_fds.add(self._channel.fileno())
        self._readable = select.poll()
        self._readable.register(self._channel, select.POLLIN)
        self._send(Connect(address, runner.limits.jobs * sides, runner.limits.start_timeout, runner.scratch))

    @property
    def waiting(self) -> bool:
        return bool(self._callbacks)

    def ask(self, where: Where, request: Request, then: _Callback | None = None) -> int:
        """Send a request for `remote.serve`. A later `poll` calls `then` with the replies, or raises a refusal."""
        number = next(self._numbers)
        self._callbacks[number] = then
        self._send(Ask(number, where, pickle.dumps(request, 5)))
        return number

    def drop(self, number: int) -> None:
        """Withdraw a request. Dask cannot stop a task that has begun, so whatever comes of one is not heard."""
        del self._callbacks[number]
        self._send(Drop(number))

    def poll(self) -> None:
        while not self.closed and self._readable.poll(0):
            if (messages := self._inbox.read_from(self._channel.fileno())) is None:
                said = "\n".join(self._log.read_text(errors="replace").splitlines()[-10:])
                message = f"the Dask client for {self._address} ended unexpectedly\n{said}"
                raise OracleError(message.rstrip(), hint="run it again")
            for news in messages:
                self._hear(news)

    def _hear(self, news: News) -> None:
        match news:
            case Slots(slots):
                self.slots = slots
            case Replies(number, replies):
                if then := self._callbacks.pop(number, None):
                    then([pickle.loads(reply) for reply in replies])
            case Failed() if news.number is None or news.number in self._callbacks:
                raise OracleError(news.message, hint=news.hint)

    def close(self) -> None:
        """The bridge ends when its channel closes, which also happens if this process is killed."""
        if self.closed:
            return
        self.closed = True
        parent_fds.discard(self._channel.fileno())
        self._channel.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSE_SECONDS)
        self._process.kill()
        self._process.wait()

    def _send(self, message: Connect | Ask | Drop) -> None:
        with suppress(OSError):  # the next poll says why the bridge has gone
            self._channel.sendall(framed(message))
