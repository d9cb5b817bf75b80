"""`worker:COMMAND`: one long-lived process in any language, speaking JSON Lines."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from oracle import Adapter, Crashed, OracleError, Rejected, Unsupported, context
from oracle.adapters import _protocol
from oracle.adapters._argv import canonical, launchable
from oracle.adapters._child import Child, describe_exit, last_lines

_WINDOW = 128
"""The most requests that are in flight at once."""

_HANDSHAKE = '{"protocol": 1, "name": "...", "version": "..."}'


class Worker(Adapter):
    """Sends each case to a process that is started once, and again after a crash.

    `start_timeout` is how many seconds the process may take to print its handshake.
    """

    side_kind = "worker"
    rejects = Rejected

    def __init__(self, command: str, *, start_timeout: float = 20) -> None:
        self.command = command
        self.start_timeout = start_timeout
        self.name = f"worker:{command}"

    def arguments(self) -> list[str]:
        """What starts the process."""
        return launchable(self.command)

    def setup(self) -> None:
        self._argv = self.arguments()
        self._numbers = itertools.count(1)
        self._link = _Link(self._argv, self.name or "", self.start_timeout)

    def teardown(self) -> None:
        self._link.close()

    def version(self) -> str:
        return self._link.hello.version

    def identity(self) -> str:
        return f"worker:{canonical(self._argv)}"

    @property
    def has_sessions(self) -> bool:
        """Whether the handshake offered sessions. Known after `setup`."""
        return self._link.hello.has_sessions

    def run(self, case: object, /) -> object:
        return self._call(self._live(), {"input": case})

    def run_batch(self, inputs: Sequence[object], /) -> Iterator[object]:
        for start in range(0, len(inputs), _WINDOW):
            yield from self._pipeline(inputs[start : start + _WINDOW], start)

    @contextmanager
    def session(self) -> Iterator[Callable[[object], object]]:
        """Give a function like `run` whose calls share one fresh state in the worker, until the block ends.

        The state dies with the process, so after a crash every further call raises `Crashed` too.
        """
        if not self.has_sessions:
            hint = 'keep one state for each request\'s "session", and add "sessions": true to the handshake'
            raise OracleError(f"{self.name} does not offer sessions", hint=hint)
        link, session = self._live(), next(self._numbers)
        try:
            yield lambda step: self._call(link, {"session": session, "input": step})
        finally:
            if link.alive:
                self._call(link, {"session": session, "end": True})

    def _live(self) -> "_Link":
        if self._link.pending or not self._link.alive:  # An abandoned batch leaves replies that nobody wants.
            self._link.kill()
            self._link = _Link(self._argv, self.name or "", self.start_timeout)
        return self._link

    def _call(self, link: "_Link", fields: dict[str, object]) -> object:
        if not link.alive:
            raise Crashed("the worker died earlier in this session")
        number = next(self._numbers)
        link.send({number: _protocol.request(number, fields)})
        outcome = link.receive(number, context.case_id)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _pipeline(self, cases: Sequence[object], offset: int) -> Iterator[object]:
        link = self._live()
        numbers = [next(self._numbers) for _ in cases]
        requests = {}
        for number, case in zip(numbers, cases, strict=True):
            try:
                requests[number] = _protocol.request(number, {"input": case})
            except Unsupported as refusal:
                link.replies[number] = refusal
        link.send(requests)
        case_ids = dict(zip(numbers, context.case_ids[offset:], strict=False))
        replies = link.replies
        for number in numbers:
            if number in replies:
                yield replies.pop(number)
                continue
            if not link.alive:
                link = self._live()
                link.replies = replies
                link.send({later: line for later, line in requests.items() if later >= number and later not in replies})
            try:
                yield link.receive(number, case_ids.get(number))
            except Crashed as crash:
                replies |= self._blame(crash, {suspect: requests[suspect] for suspect in sorted(link.pending)})
                yield replies.pop(number)

    def _blame(self, crash: Crashed, suspects: dict[int, bytes]) -> dict[int, object]:
        """Find which of the requests in flight killed the worker, by sending each alone until one does so again."""
        outcomes: dict[int, object] = {}
        for number, line in suspects.items() if len(suspects) > 1 else ():
            link = self._live()
            link.send({number: line})
            try:
                outcomes[number] = link.receive(number, None)
            except Crashed as again:
                return outcomes | {number: again}
        # None is fatal alone, as with a leak. The crash must not vanish, so the oldest request bears it.
        return outcomes | {min(suspects): crash}


class _Link:
    """The connection to one worker process, from its start until it dies."""

    def __init__(self, argv: list[str], name: str, start_timeout: float) -> None:
        self._name = name
        self._child = Child(argv, context.root)
        self._stderr = ""
        self.alive = True
        self.pending: set[int] = set()
        self.replies: dict[int, object] = {}
        hint = f"a worker's first line on stdout is {_HANDSHAKE}, flushed; `cmd:` runs an ordinary program"
        try:
            line = self._line(time.monotonic() + start_timeout)
            self.hello = _protocol.handshake(line)
        except TimeoutError:
            self.kill()
            problem = f"printed no handshake within {start_timeout:g} s{last_lines(self._stderr)}"
            raise OracleError(f"{name} {problem}", hint=hint) from None
        except Crashed as crash:
            raise OracleError(f"{name} did not start: {crash}{last_lines(self._stderr)}", hint=hint) from None
        except _protocol.Malformed as error:
            self.kill()
            raise OracleError(f"{name} began with a line that {error}: {_quote(line)}", hint=hint) from None

    def send(self, requests: dict[int, bytes]) -> None:
        self.pending.update(requests)
        self._child.send(b"".join(requests.values()))

    def receive(self, number: int, case_id: str | None) -> object:
        """Wait for one request's outcome, keeping those that arrive ahead of it."""
        while number not in self.replies:
            line = self._line()
            try:
                answered, outcome = _protocol.reply(line)
                if answered not in self.pending:
                    raise _protocol.Malformed("answers no open request")
            except _protocol.Malformed as error:
                # Whether the line was meant as the reply cannot be known, so nothing after it can be trusted.
                self.kill()
                where = f" while case {case_id} was open" if case_id else ""
                hint = "stdout is for replies alone, one JSON object a line; log to stderr"
                raise OracleError(f"{self._name} wrote a line that {error}{where}: {_quote(line)}", hint=hint) from None
            self.pending.remove(answered)
            self.replies[answered] = outcome
        return self.replies.pop(number)

    def _line(self, deadline: float | None = None) -> bytes:
        output, searched = self._child.output, 0
        while True:
            end = output.find(b"\n", searched)
            if end >= 0:
                line, searched = bytes(output[:end]), 0
                del output[: end + 1]
                if line.strip():
                    return line
            else:
                searched = len(output)
                self._read_more(deadline)

    def _read_more(self, deadline: float | None) -> None:
        if deadline and time.monotonic() > deadline:
            raise TimeoutError
        try:
            if not self._child.pump():
                unfinished = f" in the middle of the line {_quote(self._child.output)}" if self._child.output else ""
                raise Crashed(f"the worker {describe_exit(self._child.wait())}{unfinished}")
        except Crashed:
            self.kill()
            raise
        finally:
            if stderr := self._child.take_stderr():
                self._stderr = (self._stderr + stderr)[-4000:]
                print(stderr, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """End its input, and give it a moment to exit by itself."""
        if self.alive:
            self._child.send(b"", last=True)
            deadline = time.monotonic() + 1
            try:
                while True:
                    self._read_more(deadline)
            except (Crashed, TimeoutError):
                self.kill()

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            self._child.kill()


def _quote(line: bytes | bytearray) -> str:
    return repr(bytes(line[:200]))[1:] + ("..." if len(line) > 200 else "")
