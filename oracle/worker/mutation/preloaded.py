"""A fork of the host that has loaded the unchanged side. Its children only swap the code of one function.

Where a bug lies in code that loading does not run, that gives the program which a new import would, without the import.
This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import gc
import marshal
import os
import pickle
import resource
import select
import sys
from contextlib import suppress
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from oracle.worker.mutation.child import POLL, Child, load, send
from oracle.worker.mutation.jobs import DONE, LOADING, Ending, Job
from oracle.worker.mutation.program import substitute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oracle.worker.mutation.host import Host

_RUNNING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_IS_FUNCTION = 0x1  # CO_OPTIMIZED in inspect, which is slow to import
_SAME = DONE, LOADING, ""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Preloader:
    """Starts the fork and sends it jobs. The work is done here, since each page that the fork touches costs a fault."""

    def __init__(self, host: Host, job: Job) -> None:
        self._host = host
        (their_jobs, self._jobs), (self._statuses, their_statuses) = os.pipe(), os.pipe()
        every = range(len(host.stored(job.table)[0]))  # read now, so that the fork inherits the cases
        self._pid = os.fork()
        if not self._pid:
            try:
                os.close(self._jobs)
                os.close(self._statuses)
                _Preloaded(host).serve(their_jobs, their_statuses)
            finally:
                os._exit(0)
        os.close(their_jobs)
        os.close(their_statuses)
        # A fork must answer every case as a new import did. One that lacks a thread or a seed may not.
        self._usable = True
        self._usable = self.run(job._replace(mutant=None, cases=every, limit=1, log=os.devnull), {}) == _SAME

    def close(self) -> None:
        with suppress(BrokenPipeError):
            send(self._jobs, None)
        os.waitpid(self._pid, 0)

    def run(self, job: Job, codes: dict[str, CodeType]) -> Ending | None:
        """Run the job in a child of the fork. Returns None where it needs a new import after all."""
        host = self._host
        if not self._usable:
            return None
        try:
            pairs = [pair for path, code in codes.items() for pair in _changed(host.programs[path].code, code)]
        except ValueError:
            return None
        # The unchanged code was compiled before the fork, so it has the same address there.
        swaps = marshal.dumps([(id(old), new) for old, new in pairs if old.co_flags & _IS_FUNCTION])
        host.position[0], host.pid[0] = LOADING, self._pid
        try:
            send(self._jobs, (job, swaps))
            return host.supervise(self._status)
        except (BrokenPipeError, EOFError):  # the fork has given up, or was killed
            self._usable = False
            if os.path.isfile(job.log):
                os.unlink(job.log)
            return None

    def _status(self) -> int | None:
        if not select.select([self._statuses], [], [], POLL)[0]:
            return None
        if not (status := os.read(self._statuses, 4)):
            raise EOFError
        return os.waitstatus_to_exitcode(int.from_bytes(status, "little"))


class _Preloaded:
    def __init__(self, host: Host) -> None:
        self._host, self._programs = host, host.programs
        self._job = Job("", ())
        # A file that only a case imports gets its bug then.
        substitute(host.programs, lambda path: host.codes_for(self._job).get(path) or host.programs[path].code)
        self._session = load(host)
        self._functions: dict[int, list[FunctionType]] = {}

    def serve(self, jobs: int, statuses: int) -> None:
        """Keep one child waiting for a job, until one ends without having had any."""
        host = self._host
        # The pool adds up the memory of a host and all its forks, and this one doubles that of the side.
        small = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT < host.side.max_memory // 8
        if not (small and self._find_functions()):
            return
        gc.freeze()
        with open(jobs, "rb") as reader:
            while pid := os.fork():
                status = os.waitpid(pid, 0)[1]
                if host.pid[0] != pid:
                    return
                os.write(statuses, status.to_bytes(4, "little"))
            os.close(statuses)
            if (message := pickle.load(reader)) is None:
                return
        self._job, swaps = message
        for old, new in marshal.loads(swaps):
            for function in self._functions.get(old, ()):
                function.__code__ = new
        host.pid[0] = os.getpid()
        Child(host, self._job, {}, range(len(self._job.cases))).live(self._session)

    def _find_functions(self) -> bool:
        """False where some of the source's code is held in a way that a swap would miss."""
        gc.unfreeze()
        known: dict[str, set[int]] = {}
        for thing in gc.get_objects():
            kind = type(thing)
            if kind in _RUNNING and getattr(thing, _RUNNING[kind]).co_filename in self._programs:
                return False
            if kind is FunctionType and (path := thing.__code__.co_filename) in self._programs:
                if path not in known:
                    known[path] = set(map(id, _all(self._programs[path].code)))
                if id(thing.__code__) not in known[path]:
                    return False
                self._functions.setdefault(id(thing.__code__), []).append(thing)
        return True


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def _all(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in _inner(code):
        yield from _all(inner)


def _changed(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """Raises ValueError where a function came or went, or now has other closures or is of another kind."""
    if old is new:
        return
    before, after = _inner(old), _inner(new)
    if (old.co_name, old.co_flags, old.co_freevars, len(before)) != (
        new.co_name,
        new.co_flags,
        new.co_freevars,
        len(after),
    ):
        raise ValueError
    yield old, new
    for pair in zip(before, after):
        yield from _changed(*pair)
