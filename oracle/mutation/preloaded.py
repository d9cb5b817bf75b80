"""A fork of the host that has loaded the unchanged side. Its children only swap the code of one function.

Where a bug lies in code that loading does not run, that gives the program which a new import would, without the import.
This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import gc
import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from oracle.mutation.child import DONE, LOADING, load, send
from oracle.mutation.program import substitute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

    from oracle.mutation.host import Ending, Host
    from oracle.worker.session import Session

_RUNNING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Preloader:
    """The host's end of it."""

    def __init__(self, host: Host, job: dict[str, Any]) -> None:
        (their_jobs, jobs), (endings, their_endings) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if not self._pid:
            os.close(jobs)
            os.close(endings)
            _serve(host, job, their_jobs, their_endings)
        os.close(their_jobs)
        os.close(their_endings)
        self._jobs, self._endings = jobs, open(endings, "rb")  # noqa: SIM115 - open for the life of the host

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)

    def run(self, job: dict[str, Any]) -> Ending | None:
        """None where the job needs a new import after all."""
        ending: Ending | None = None
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # the fork has given up, or was killed
            send(self._jobs, job)
            ending = pickle.load(self._endings)
        if ending is None:
            with suppress(FileNotFoundError):
                os.unlink(job["log"])
        return ending


def _serve(host: Host, first: dict[str, Any], jobs: int, endings: int) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, host.side["start_timeout"])
        loaded = Preloaded(host, (jobs, endings))
        signal.setitimer(signal.ITIMER_REAL, 0)
        # A fork must answer every case as a new import did. One that lacks a thread or a seed may not.
        every = range(len(host.stored(first["table"])[0]))
        rehearsal = {**first, "mutant": None, "cases": every, "limit": 1, "log": os.devnull}
        if loaded.usable and loaded.run(rehearsal) == (DONE, LOADING, ""):
            with open(jobs, "rb") as reader:
                while True:
                    send(endings, loaded.run(pickle.load(reader)))
    finally:
        os._exit(0)


class Preloaded:
    def __init__(self, host: Host, pipes: tuple[int, int]) -> None:
        self._host, self._programs, self._pipes = host, host.programs, pipes
        self._planted: dict[str, CodeType] = {}
        substitute(host.programs, lambda path: self._planted.get(path) or host.programs[path].code)
        self._session = load(host)
        self._functions: dict[int, list[FunctionType]] = {}
        # The pool adds up the memory of a host and all its forks, and this one doubles that of the side.
        small = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT < host.side["max_memory"] // 8
        self.usable = small and self._find_functions()
        gc.freeze()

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

    def run(self, job: dict[str, Any]) -> Ending | None:
        """None where the mutant is more than new code for functions that exist."""
        try:
            codes = self._host.codes_for(job)
            pairs = [pair for path, code in codes.items() for pair in _changed(self._programs[path].code, code)]
        except (SyntaxError, ValueError):
            return None
        swaps = [(function, new) for old, new in pairs for function in self._functions.get(id(old), ())]

        def planted() -> Session:
            for pipe in self._pipes:
                os.close(pipe)
            self._planted = codes  # for a file that only a case imports
            for function, code in swaps:
                function.__code__ = code
            return self._session

        return self._host.in_children(job, codes, planted)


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
