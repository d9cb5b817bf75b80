"""A worker's life: load one side, answer batches until the channel closes, tear down.

Each message is a pickle with its length before it. The parent sends the settings, and then batches as
(ids, payloads, detailed, repeating). The worker sends ("hello", facts),
("answers", answers, last, seconds, repeatable, notes) or ("fatal", message, hint, missing).
As it leaves, it sends ("news", ...) with what each of the settings' watchers saw.
"""

from __future__ import annotations

import faulthandler
import io
import mmap
import os
import pickle
import resource
import signal
import sys
from time import perf_counter

from oracle.adapter import Unavailable, context
from oracle.errors import Missing, OracleError
from oracle.values.messages import message_of
from oracle.worker.errors import their_traceback
from oracle.worker.loading import resolve
from oracle.worker.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

HEADER = 8
LAST_WORDS = signal.SIGUSR2
"""It must end the worker too: a signal cuts short a sleep in C, and the worker would go on to other cases."""


class _Pieces(list):  # type: ignore[type-arg]
    write = list.append


def frame(message: Any) -> list[bytes]:
    """A message in pieces, since pickle then hands over large bytes as they are, and not as a copy."""
    pieces = _Pieces()
    pickle.Pickler(pieces, 5).dump(message)
    pieces[0] = sum(map(len, pieces)).to_bytes(HEADER, "little") + pieces[0]
    return pieces


def framed(message: Any) -> bytes:
    return b"".join(frame(message))


def fatal(error: BaseException) -> tuple[str, str, str | None, bool]:
    """The message for an error that ends the run."""
    if isinstance(error, OracleError):
        return "fatal", error.message, error.hint, isinstance(error, Missing)
    if isinstance(error, Unavailable):
        return "fatal", message_of(error), None, True
    return "fatal", f"{type(error).__name__}: {message_of(error)}\n{their_traceback(error)}".rstrip(), None, False


def serve(channel: int, counter: int, settings: dict[str, Any] | None = None) -> NoReturn:
    """Stdout and stderr are the parent's pipes already. A forked worker inherits its settings."""
    try:
        _Server(channel).run(memoryview(mmap.mmap(counter, 8)).cast("q"), settings)
        os._exit(0)
    finally:
        os._exit(70)  # a forked worker must never return into its parent's code


class _Server:
    def __init__(self, channel: int) -> None:
        os.set_inheritable(channel, False)
        self._reader = open(channel, "rb")  # noqa: SIM115 - open for the life of the process
        self._writer = open(channel, "wb", closefd=False)  # noqa: SIM115
        self._pid = os.getpid()
        self._streams = [
            io.TextIOWrapper(open(fd, "wb", closefd=False), "utf-8", "backslashreplace", line_buffering=fd == 2)  # noqa: SIM115
            for fd in (1, 2)
        ]
        self._libc: Any = None
        sys.stdout, sys.stderr = self._streams
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable(2, all_threads=False)
        signal.signal(LAST_WORDS, signal.SIG_DFL)
        faulthandler.register(LAST_WORDS, 2, all_threads=False, chain=True)

    def run(self, counter: Any, settings: dict[str, Any] | None) -> None:
        try:
            if settings is None:
                sys.path[:0], pickled = self._receive()
                settings = pickle.loads(pickled)
            watchers = [resolve(hook)(*args) for hook, args in settings["watchers"]]
            session = Session(settings, counter)
            os.register_at_fork(after_in_child=lambda: setattr(session, "forked", True))
            self._send(("hello", session.hello()))
        except BaseException as error:
            self._send(fatal(error))
            return
        try:
            while (request := self._receive()) is not None:
                self._answer(session, *request)
        except BaseException as error:
            self._send(fatal(error))
        try:
            session.adapter.teardown()
            if watchers:
                self._send(("news", *(finish() for finish in watchers)))
        except BaseException as error:
            self._send(fatal(error))
        self._flush()

    def _answer(self, session: Session, ids: Any, payloads: Any, detailed: bool, repeating: bool) -> None:
        if detailed and not self._libc:
            # What a case printed must be in the pipe when it ends, or when it crashes.
            import ctypes

            self._libc = ctypes.CDLL(None)
            self._streams[0].reconfigure(line_buffering=True)
        session.answers.detailed = detailed
        context.repeating, adapter = repeating, session.adapter
        started = perf_counter()
        for answers, last in session.run(ids, payloads):
            self._send(("answers", answers, last, perf_counter() - started, adapter.repeatable, tuple(adapter.notes)))
            started = perf_counter()

    def _receive(self) -> Any:
        return pickle.load(self._reader) if self._reader.read(HEADER) else None

    def _send(self, message: Any) -> None:
        if os.getpid() != self._pid:
            os._exit(0)
        self._flush()
        self._writer.writelines(frame(message))
        self._writer.flush()

    def _flush(self) -> None:
        for stream in self._streams:
            try:
                stream.flush()
            except (OSError, ValueError):
                continue  # the side closed it
        if self._libc:
            self._libc.fflush(None)
