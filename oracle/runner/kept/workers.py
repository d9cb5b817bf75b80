"""The workers that wait between comparisons, and what they do while they wait."""

import atexit
import decimal
import io
import marshal
import os
import pickle
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import CodeType
from typing import NamedTuple, cast

import cloudpickle

from oracle.runner.kept.description import describe
from oracle.runner.kept.standard import StandardState
from oracle.runner.launch import UNPACKED, Launch
from oracle.runner.process import Process
from oracle.worker.identity import identity_of, is_constant, stateful
from oracle.worker.protocol import Settings

_MOST_KEPT = 4
_ADDRESS = re.compile(r"#\d{6,}")


class Offer(NamedTuple):
    """A side for a kept worker, which takes it only if its own copy has this description."""

    shipped: bytes
    """The settings, and the classes and functions that the inputs name."""
    description: bytes
    recursion_limit: int
    depth: int
    """How much of that limit the parent has used. A fork goes on from there."""
    decimal_context: decimal.Context
    folder: str


class Keeper:
    """Goes with one worker that may be kept. The worker has a copy, from when it was forked."""

    def __init__(self, state: StandardState, depth: int) -> None:
        self.state, self._depth = state, depth

    def take(self, offer: Offer) -> Settings | None:
        """In the worker: the settings to run, or None where a new fork could answer differently."""
        if not self.state.has_same_members():
            return None
        try:
            os.chdir(offer.folder)
            with _without_imports():
                settings, named = pickle.loads(offer.shipped)
        except Exception:  # it names what was defined after the fork
            return None
        if _describe(settings, named) != offer.description:
            return None
        # Addresses tell whether two sides are the same object, and those of a copy do not.
        if _ADDRESS.search(identity_of(settings["target"])):
            return None
        sys.setrecursionlimit(offer.recursion_limit + self._depth - offer.depth)
        decimal.setcontext(offer.decimal_context)
        return cast("Settings", settings)


class Kept:
    """The waiting workers of this process."""

    def __init__(self) -> None:
        self._waiting: list[Process] = []
        self._state: StandardState | None = None

    def keeper(self, offer: Offer) -> Keeper | None:
        """For a worker that is about to run this side. None while the standard library is patched."""
        if not (self._state and self._state.is_current()):
            self.close()
            self._state = StandardState()
        return Keeper(self._state, offer.depth) if self._state.covers(offer.description) else None

    def add(self, process: Process) -> None:
        self._waiting.append(process)
        while len(self._waiting) > _MOST_KEPT:
            _end(self._waiting.pop(0))

    def take(self, keeper: Keeper) -> Process | None:
        """A worker that was forked while the standard library stood as it does for `keeper`."""
        with suppress(IndexError):
            while True:
                process = self._waiting.pop()
                if process.keeper and process.keeper.state is keeper.state and not process.ended():
                    return process
                _end(process)
        return None

    def close(self) -> None:
        """End every waiting worker."""
        while self._waiting:
            _end(self._waiting.pop())

    def disown(self) -> None:
        """Let go of the workers without waiting for them. Each ends once no process holds its channel."""
        while self._waiting:
            self._waiting.pop().close()


def is_candidate(launch: Launch) -> bool:
    """Whether a launch needs nothing of its worker but to call a Python object."""
    if launch.env or launch.cwd or launch.fresh or launch.before or launch.parse or sys.gettrace():
        return False
    named = [code for code in (launch.target, launch.labels, *launch.normalize) if isinstance(code, str)]
    if named or launch.wrap not in ((), (UNPACKED,)):
        return False
    # A callable with state must get all its cases in one worker, and an input of a new class would need another.
    return not stateful(launch.target) or is_constant(launch.target)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        if type(value) is CodeType:  # cloudpickle would drop the name of its file
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def offer_of(settings: Settings, named: Sequence[object]) -> Offer | None:
    """None where the side, or what its inputs name, is not self-contained."""
    if (description := _describe(settings, named)) is None:
        return None
    shipped = io.BytesIO()
    try:
        _Pickler(shipped, 5).dump((settings, named))
        folder = os.getcwd()
    except Exception:
        return None
    return Offer(shipped.getvalue(), description, sys.getrecursionlimit(), _depth(), decimal.getcontext(), folder)


def _end(process: Process) -> None:
    process.kill()
    process.close()


def _describe(settings: Settings, named: Sequence[object]) -> bytes | None:
    side = settings["target"], settings["args"], settings["options"], settings["labels"], settings["normalize"]
    return describe([*side, *named])


def _depth() -> int:
    """Native calls count too, and Python gives the sum only where it refuses a limit."""
    try:
        sys.setrecursionlimit(1)
    except RecursionError as error:
        return int(re.findall(r"\d+", str(error))[-1])
    raise AssertionError("a function always runs deeper than that")


@contextmanager
def _without_imports() -> Iterator[None]:
    """A module that the parent has imported already must not run again."""
    finders, sys.meta_path[:] = sys.meta_path[:], []
    try:
        yield
    finally:
        sys.meta_path[:] = finders


kept = Kept()
atexit.register(kept.disown)
os.register_at_fork(after_in_child=kept.disown)
