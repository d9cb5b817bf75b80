"""A worker that never loads the side itself. For each job it forks a child, which loads the side afresh and runs cases.

So a mutant costs a fork instead of an interpreter, may change what runs on import, and leaves nothing to the next.
The child moves this worker's counter, so the runner times each of its cases and ends one that hangs.
This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import gc
import mmap
import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from importlib import import_module

from oracle.adapter import Adapter, context
from oracle.worker.mutation.child import Child
from oracle.worker.mutation.jobs import DIED, DONE, HUNG, INVALID, LOADING, Ending, Job, MutatedSide, ending_at
from oracle.worker.mutation.program import Program, forget, packages_of, substitute
from oracle.worker.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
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
        with open(f"{context.scratch}.counter", "r+b") as counter:
            self.position = memoryview(mmap.mmap(counter.fileno(), 8)).cast("q")
        self.scratch = os.path.join(context.scratch or "", "child")
        self.own_packages: set[str] = set()
        """The packages of the source that the worker had loaded for its own use."""
        self._mutated = lru_cache(1)(lambda path, edit: self.programs[path].mutated(edit))
        self.stored = lru_cache(2)(_read)
        self._warm = lru_cache(1)(self._warm_up)

    def identity(self) -> str:
        return "a host of mutants"

    def setup(self) -> None:
        """Set the limits and the output files, which every child inherits."""
        self._clear_source()
        os.mkdir(self.scratch)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)  # this ends even a loop in C, and a busy machine cannot trip it
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (self.side.max_memory,) * 2)
        for fd in (1, 2):
            sink = f"{self.scratch}.{fd}" if self.side.detailed else os.devnull
            os.dup2(os.open(sink, os.O_RDWR | os.O_CREAT | os.O_APPEND), fd)

    def _clear_source(self) -> None:
        self.own_packages = packages_of(self.programs)
        forget(self.own_packages)

    def run(self, job: Job, /) -> Ending:
        self.position[0] = LOADING
        if job.ahead:
            self._warm(job.ahead)
        try:
            codes = {job.mutant[0]: self._mutated(*job.mutant)} if job.mutant else {}
        except SyntaxError as error:
            return INVALID, LOADING, str(error)
        return self._run(job, codes)

    def _run(self, job: Job, codes: dict[str, CodeType]) -> Ending:
        """`codes` has the code of the file that the job changes, by its path."""
        every = range(len(job.cases))
        for positions in [every[n : n + 1] for n in every] if self.side.fresh and every else [every]:
            ending = self._forked(Child(self, job, codes, positions))
            if ending[0] != DONE:
                break
        return ending

    def load(self) -> Session:
        """Load the side in this process."""
        settings = self.side.settings
        return Session({**settings, "context": {**settings["context"], "scratch": self.scratch}}, [0])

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
        self.position[0] = LOADING
        if not (pid := os.fork()):
            child.live()
        status, position = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), self.position[0]
        self._tidy()
        why = f"exited with status {status}" if status >= 0 else f"killed by signal {-status}"
        return ending_at(position, HUNG if status == -signal.SIGPROF else DIED, why)

    def _tidy(self) -> None:
        if not os.path.isdir(self.scratch) or os.listdir(self.scratch):
            import shutil  # each library that is loaded makes every fork slower

            shutil.rmtree(self.scratch, ignore_errors=True)
            os.makedirs(self.scratch, exist_ok=True)
