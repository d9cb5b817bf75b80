"""An ordinary worker of the side, which forks for each job. Its children only swap the code of one function.

Where a bug lies in code that loading does not run, that gives the program which a new import would, without the import.
This needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import gc
import os
import resource
import sys
from functools import cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from oracle.worker.mutation.host import Host
from oracle.worker.mutation.jobs import LOADING, NEEDS_IMPORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oracle.adapter import Adapter
    from oracle.worker.mutation.jobs import Ending, Job, MutatedSide
    from oracle.worker.session import Session

_RUNNING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class PreloadedHost(Host):
    """A host that takes the place of a side which its worker has imported already."""

    def __init__(self, _: Adapter, side: MutatedSide, sources: dict[str, bytes]) -> None:
        super().__init__(side._replace(settings={**side.settings, "before": ()}), sources)  # the worker has run them
        self._functions: dict[int, list[FunctionType]] = {}
        self._swaps: list[tuple[CodeType, CodeType]] = []

    def _clear_source(self) -> None:
        """Keep the source loaded, and find its functions."""
        self._session = super().load()
        # The pool adds up the memory of a host and its fork, and each holds that of the side.
        small = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT < self.side.max_memory // 8
        self._usable = small and self._find_functions()
        gc.freeze()

    def _run(self, job: Job, codes: dict[str, CodeType]) -> Ending:
        try:
            self._swaps = [pair for path, code in codes.items() for pair in _changed(self.programs[path].code, code)]
        except ValueError:
            return NEEDS_IMPORT, LOADING, ""
        return super()._run(job, codes) if self._usable else (NEEDS_IMPORT, LOADING, "")

    def load(self) -> Session:
        """Plant the job's bug in the side that is loaded."""
        for old, new in self._swaps:
            for function in self._functions.get(id(old), ()):
                function.__code__ = new
        return self._session

    def _find_functions(self) -> bool:
        """False where some of the source's code is held in a way that a swap would miss."""
        gc.unfreeze()
        real_path, compiled = cache(os.path.realpath), cache(lambda path: list(_all(self.programs[path].code)))
        for thing in gc.get_objects():
            kind = type(thing)
            if kind in _RUNNING and real_path(getattr(thing, _RUNNING[kind]).co_filename) in self.programs:
                return False
            if kind is FunctionType and (path := real_path(thing.__code__.co_filename)) in self.programs:
                if len(same := [code for code in compiled(path) if code == thing.__code__]) != 1:
                    return False
                self._functions.setdefault(id(same[0]), []).append(thing)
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
