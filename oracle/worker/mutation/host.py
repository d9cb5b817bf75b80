"""A worker that never loads the side itself. For each job it forks a child, which loads the side afresh and runs cases.

So a mutant costs a fork instead of an interpreter, may change what runs on import, and leaves nothing to the next.
A job that allows it goes to a fork that has the side loaded already.
This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import gc
import mmap
import os
import pickle
import resource
import select
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from time import monotonic

from oracle.adapter import Adapter, context
from oracle.worker.mutation.child import ENDED, POLL, Child
from oracle.worker.mutation.jobs import DIED, DONE, HUNG, INVALID, LOADING, Ending, Job, MutatedSide
from oracle.worker.mutation.preloaded import Preloader
from oracle.worker.mutation.program import Program, forget, packages_of, substitute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any, NoReturn


def _read(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


class _Untouchable(BaseException):
    """A library imports the code under test, so it cannot be loaded ahead."""


class Host(Adapter):
    """An adapter whose cases are jobs. It runs each in a fork, with the job's mutant in place of its source file."""

    def __init__(self, side: MutatedSide, sources: dict[str, bytes]) -> None:
        self.side = side
        self.programs = {path: Program(path, source) for path, source in sources.items()}
        self.position = memoryview(mmap.mmap(-1, 8)).cast("q")
        self.pid = memoryview(mmap.mmap(-1, 8)).cast("q")
        """Of the process that runs the job. Like `position`, all forks share it."""
        self._mutated = lru_cache(1)(lambda path, edit: self.programs[path].mutated(edit))
        self.stored = lru_cache(2)(_read)
        self._warm = lru_cache(1)(self._warm_up)
        self._preloader: Preloader | None = None

    def identity(self) -> str:
        return "a host of mutants"

    def setup(self) -> None:
        """Set the limits and the output files, which every child inherits."""
        forget(packages_of(self.programs))
        self.scratch = os.path.join(context.scratch or "", "child")
        os.mkdir(self.scratch)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)  # this ends even a loop in C, and a busy machine cannot trip it
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (self.side.max_memory,) * 2)
        for fd in (1, 2):
            sink = f"{self.scratch}.{fd}" if self.side.detailed else os.devnull
            os.dup2(os.open(sink, os.O_RDWR | os.O_CREAT | os.O_APPEND), fd)

    def teardown(self) -> None:
        if self._preloader:
            self._preloader.close()

    def run(self, job: Job, /) -> Ending:
        if job.ahead:
            self._warm(job.ahead)
        try:
            codes = self.codes_for(job)
        except SyntaxError as error:
            return INVALID, LOADING, str(error)
        if job.preloaded and not self.side.fresh:
            self._preloader = self._preloader or Preloader(self, job)
            if quick := self._preloader.run(job, codes):
                return quick
        every = range(len(job.cases))
        for positions in [every[n : n + 1] for n in every] if self.side.fresh and every else [every]:
            ending = self._forked(Child(self, job, codes, positions))
            if ending[0] != DONE:
                break
        return ending

    def codes_for(self, job: Job) -> dict[str, CodeType]:
        """The code of the file that the job changes, by its path."""
        return {job.mutant[0]: self._mutated(*job.mutant)} if job.mutant else {}

    def _warm_up(self, ahead: str) -> None:
        """Do once what every child would: compile the source, and import the libraries that it uses."""
        paths, modules = self.stored(ahead)
        for path in paths:
            self.programs[path].code  # noqa: B018 - it is kept

        def refuse(_: str) -> NoReturn:
            raise _Untouchable

        substitute(self.programs, refuse)
        failed: set[str] = set()
        for name in modules:
            if (package := name.partition(".")[0]) not in failed:
                new = package not in sys.modules
                try:
                    import_module(name)
                except _Untouchable:
                    failed.add(package)
                    forget([package] if new else [])
                except Exception:
                    continue  # an alias that only its package's own code can set up
        gc.freeze()  # or a collection in a child would copy every page

    def _forked(self, child: Child) -> Ending:
        self.position[0], pause = LOADING, 0.00005
        alive, held = os.pipe()
        pid = os.fork()
        if not pid:
            child.live()
        self.pid[0] = pid
        os.close(held)

        def status() -> int | None:
            nonlocal pause
            # The side may close the pipe early, or a child of its own may hold it open.
            closed = select.select([alive], [], [], POLL)[0]
            ended, how = os.waitpid(pid, os.WNOHANG)
            if closed and not ended:
                select.select([], [], [], pause)
                pause = min(2 * pause, POLL)
            return os.waitstatus_to_exitcode(how) if ended else None

        try:
            return self.supervise(status)
        finally:
            os.close(alive)

    def supervise(self, exit_status: Callable[[], int | None]) -> Ending:
        """Kill the job's process if it stays too long in one case. `exit_status` waits a moment for it to end."""
        position, since, killed = LOADING, monotonic(), False
        try:
            while (status := exit_status()) is None:
                if position != self.position[0]:
                    position, since = self.position[0], monotonic()
                if monotonic() - since > (self.side.start_timeout if position == LOADING else context.timeout):
                    with suppress(ProcessLookupError):
                        os.kill(self.pid[0], signal.SIGKILL)
                    since, killed = float("inf"), True
        finally:
            self._tidy()
        position = self.position[0]
        if position in ENDED:
            return ENDED[position], LOADING, ""
        if killed or status == -signal.SIGPROF:
            return HUNG, position, "no answer in time"
        return DIED, position, f"exited with status {status}" if status >= 0 else f"killed by signal {-status}"

    def _tidy(self) -> None:
        if not os.path.isdir(self.scratch) or os.listdir(self.scratch):
            import shutil  # each library that is loaded makes every fork slower

            shutil.rmtree(self.scratch, ignore_errors=True)
            os.makedirs(self.scratch, exist_ok=True)
