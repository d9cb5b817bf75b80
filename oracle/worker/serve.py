"""A worker's life: load one side, answer batches until the channel closes, tear down.

Each message is a pickle with its length before it. `oracle.worker.protocol` has their types.
"""

from __future__ import annotations

import faulthandler
import io
import mmap
import os
import pickle
import resource
import select
import signal
import sys
import warnings
from time import perf_counter

from oracle.adapter import Unavailable, context
from oracle.errors import Missing, OracleError
from oracle.values.messages import message_of
from oracle.worker.errors import their_traceback
from oracle.worker.loading import find_side, resolve
from oracle.worker.overflow import Overflow
from oracle.worker.session import Session, prepare, run_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from ctypes import CDLL
    from typing import Any, NoReturn

    from oracle.worker.protocol import Batch, Failure, Lot, Report, Settings, Start
    from oracle.worker.written.watch import Watch

HEADER = 8
_WAITING_SECONDS = 2.0
"""How long a worker waits for another side. All that time it holds on to memory that the parent may have freed."""
LAST_WORDS = signal.SIGUSR2
"""It must end the worker too: a signal cuts short a sleep in C, and the worker would go on to other cases."""


class _Pieces(list):  # type: ignore[type-arg]
    write = list.append


def frame(message: object) -> list[bytes]:
    """A message in pieces, since pickle then hands over large bytes as they are, and not as a copy."""
    pieces = _Pieces()
    pickle.Pickler(pieces, 5).dump(message)
    pieces[0] = sum(map(len, pieces)).to_bytes(HEADER, "little") + pieces[0]
    return pieces


def framed(message: object) -> bytes:
    """A message as one run of bytes."""
    return b"".join(frame(message))


def fatal(error: BaseException) -> Failure:
    """What to tell the user of an error that ends the run."""
    if isinstance(error, OracleError):
        return {"message": error.message, "hint": error.hint, "missing": isinstance(error, Missing)}
    if isinstance(error, Unavailable):
        return {"message": message_of(error), "hint": None, "missing": True}
    message = f"{type(error).__name__}: {message_of(error)}\n{their_traceback(error)}".rstrip()
    return {"message": message, "hint": None, "missing": False}


def serve(
    channel: int,
    counter: int,
    settings: Settings | None = None,
    control: int | None = None,
    take: Callable[[Any], Settings | None] | None = None,
) -> NoReturn:
    """Be a worker, whose stdout and stderr are the parent's pipes already.

    A fork of the parent inherits its `settings`. A new interpreter with a `control` socket tries to leave a host.
    With `take`, a worker that is told to leave waits for another side. `take` gives its settings, or None to end.
    """
    try:
        _Server(channel, counter).run_each(settings, control, take)
        os._exit(0)
    finally:
        os._exit(70)  # a forked worker must never return into its parent's code


def counter_file(settings: Settings) -> str:
    """The path of the file that begins with a worker's counter."""
    return f"{settings['context']['scratch']}.counter"


def _let_go_of_files(but: tuple[int, ...]) -> None:
    """A port, pipe or lock that the parent closes must not stay open here. The numbers stay taken, for their owners."""
    inherited = set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, *but}
    for fd in inherited:
        os.dup2(0, fd)


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class _Server:
    def __init__(self, channel: int, counter: int) -> None:
        self._connect(channel, counter)
        self._streams = [
            io.TextIOWrapper(open(fd, "wb", closefd=False), "utf-8", "backslashreplace", line_buffering=fd == 2)  # noqa: SIM115
            for fd in (1, 2)
        ]
        self._libc: CDLL | None = None
        self._session: Session | None = None
        os.register_at_fork(after_in_child=self._mark_fork)
        sys.stdout, sys.stderr = self._streams
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable(2, all_threads=False)
        signal.signal(LAST_WORDS, signal.SIG_DFL)
        faulthandler.register(LAST_WORDS, 2, all_threads=False, chain=True)

    def _mark_fork(self) -> None:
        if self._session:
            self._session.forked = True

    def _connect(self, channel: int, counter: int) -> None:
        os.set_inheritable(channel, False)
        self._reader = open(channel, "rb", closefd=False)  # noqa: SIM115 - open for the life of the process
        self._writer = open(channel, "wb", closefd=False)  # noqa: SIM115
        self._counter = memoryview(mmap.mmap(counter, 8)).cast("q")
        self._descriptors = channel, counter
        self._pid = os.getpid()

    def _start(self, control: int | None) -> tuple[Settings, Watch | None]:
        """Act on the first message. Where that leaves a host, this returns again in each worker that it forks."""
        start, watch = self._receive_start(), None
        if control is not None:  # before the path changes, since the user's files could hide what these import
            from oracle.worker.effects import Effects
            from oracle.worker.host import leave_host
        sys.path[:0] = start["path"]
        if (preparation := start["preparation"]) and control is not None:
            os.set_inheritable(control, False)
            side = str(preparation["target"])
            watch = prepare({**preparation, "before": ()}, self._counter)
            with Effects(package=side.partition(":")[0].partition(".")[0]) as effects:
                run_hooks(preparation["before"])
                find_side(side)
            self._flush()
            if shared := effects.allow_forks() and effects.remember_files():
                watch = None  # it would take the host for a child of the side
            if descriptors := leave_host(control, effects if shared else None, self._descriptors):
                self._connect(*descriptors)
                _set_variables(dict.fromkeys(start["variables"]))
                start = self._receive_start()
            preparation = start["preparation"] or preparation
            watch = watch or prepare({**preparation, "before": ()}, self._counter)
        elif preparation:
            watch = prepare(preparation, self._counter)
            find_side(str(preparation["target"]))
        return pickle.loads(start["settings"]), watch

    def _receive_start(self) -> Start:
        start: Start = self._receive()
        _set_variables(start["variables"])
        return start

    def run_each(
        self, first: Settings | None, control: int | None, take: Callable[[Any], Settings | None] | None
    ) -> None:
        """Run one side and, with `take`, others for as long as they come soon and it accepts them."""
        settings = first
        while True:
            with warnings.catch_warnings():  # undoes the side's filters, and forgets which warnings were shown
                if not (self.run(settings, control) and take):
                    return
            channel, counter = self._descriptors
            if settings is first:
                _let_go_of_files(but=self._descriptors)
            self._send(("waiting", None))
            poll = select.poll()
            poll.register(channel, select.POLLIN)
            offer = self._receive() if poll.poll(_WAITING_SECONDS * 1000) else None
            if not (settings := offer and take(offer)):
                return
            os.close(counter)
            self._connect(channel, os.open(counter_file(settings), os.O_RDWR))

    def run(self, settings: Settings | None, control: int | None) -> bool:
        """Run one side until the parent has no more cases for it. Returns whether all went well."""
        went_well = True
        try:
            settings, watch = (settings, None) if settings else self._start(control)
            watchers = [resolve(hook)(*args) for hook, args in settings["watchers"]]
            session = self._session = Session(settings, self._counter, watch)
            self._overflow = Overflow(self._descriptors[1], counter_file(settings))
            session.answers.send_through(self._overflow)
            self._send(("hello", session.hello()))
        except BaseException as error:
            self._send(("fatal", fatal(error)))
            return False
        try:
            while (batch := self._receive()) is not None:
                self._answer(session, batch)
        except BaseException as error:
            self._send(("fatal", fatal(error)))
            went_well = False
        try:
            session.adapter.teardown()
            if watchers:
                self._send(("news", [finish() for finish in watchers]))
        except BaseException as error:
            self._send(("fatal", fatal(error)))
            went_well = False
        self._flush()
        return went_well

    def _answer(self, session: Session, batch: Batch) -> None:
        if batch["detailed"] and not self._libc:
            # What a case printed must be in the pipe when it ends, or when it crashes.
            import ctypes

            self._libc = ctypes.CDLL(None)
            self._streams[0].reconfigure(line_buffering=True)
        self._overflow.rewind()
        session.answers.detailed = batch["detailed"]
        context.repeating, adapter = batch["repeating"], session.adapter
        started = perf_counter()
        lots = session.run(
            batch["ids"], batch["payloads"], reproducing=batch["reproducing"], followed=batch["followed"]
        )
        for answers, last in lots:
            lot: Lot = {
                "answers": answers,
                "last": last,
                "seconds": perf_counter() - started,
                "repeatable": adapter.repeatable,
                "notes": tuple(adapter.notes),
            }
            self._send(("answers", lot))
            started = perf_counter()

    def _receive(self) -> Any:
        return pickle.load(self._reader) if self._reader.read(HEADER) else None

    def _send(self, message: Report) -> None:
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
