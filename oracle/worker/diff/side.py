"""The side `calls:PACKAGE`, whose inputs are calls to that package, written as Python."""

from __future__ import annotations

import functools
import gc
import json
import os
import pickle
import random
import resource
import signal
import sys
import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.worker.answers import Recorded
from oracle.worker.diff import landlock
from oracle.worker.diff.names import Names, is_test
from oracle.worker.diff.replay import Fields, Replayer, set_aside
from oracle.worker.diff.spelling import temporary_folder
from oracle.worker.diff.statements import statements_of
from oracle.worker.diff.survey import survey
from oracle.worker.diff.tracing import Tracer, note_opened_files
from oracle.worker.diff.varying import common_fields
from oracle.worker.environments.imports import CHECKOUT, WORK_TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TOO_SLOW = "it takes too long, or too much memory"
CRASHED = "it ended its process"
PATIENCE = 2.0
"""The seconds of processor time that a call may take when it runs by itself."""

_WAITING = 5  # how many times its processor time a call may take by the clock
_MEMORY = 1 << 30
_RUNS, _RANDOM_RUNS = 2, 12


class Request(NamedTuple):
    """An input that asks for a method of the side, and whose answer is an encoded pickle of what that gives."""

    method: str
    args: tuple[object, ...] = ()


class Calls(Adapter):
    """This process only imports the packages. Every call runs in a fenced fork, so none can leave anything behind."""

    side_kind = "calls"

    def __init__(self, packages: str, *, messages: bool = False, watched: str | None = None) -> None:
        """`watched` is a JSON file that will give the lines to watch, by file, before the first call."""
        self._names = Names(packages.split(","))
        self._messages, self._watched = messages, watched
        self._tried = set(self._names.packages)

    def setup(self) -> None:
        temporary_folder()
        note_opened_files()
        self._folders: dict[str, str] = {}
        self._version: str | None = None
        for package in self._names.packages:
            try:
                module = import_module(package)
            except ModuleNotFoundError as error:
                if f"{package}.".startswith(f"{error.name}."):
                    continue  # the change may have added or deleted it
                raise
            self._folders |= dict.fromkeys(getattr(module, "__path__", None) or [str(module.__file__)], package)
            self._version = self._version or getattr(module, "__version__", None)
        if not self._folders:
            raise OracleError(f"there is no package {self._names.packages[0]}", hint="give the name that is imported")
        self._imported = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
        self.notes = list(filter(None, [landlock.shortfall()]))

    def version(self) -> str | None:
        return self._version

    def run(self, input: str | Request, /) -> object:
        if isinstance(input, Request):
            # Encoded, since in a revision's answers the path of its checkout is replaced by that of the work tree.
            return b64encode(pickle.dumps(getattr(self, input.method)(*input.args)))
        return Recorded(self.carefully([input])[0])  # type: ignore[arg-type]

    def files(self) -> dict[str, str]:
        """The path of each file of the packages, by a name that is the same in every version."""
        found = {}
        for folder, package in self._folders.items():
            if os.path.isfile(folder):
                found[package.replace(".", "/") + os.path.splitext(folder)[1]] = folder
            for inner, folders, files in os.walk(folder):
                folders[:] = [name for name in folders if name != "__pycache__"]
                for path in (os.path.join(inner, name) for name in files):
                    # What the package imports is its code, whatever its name.
                    if path in self._imported or not is_test(path[len(folder) :].replace(os.sep, ".")):
                        found[package.replace(".", "/") + path[len(folder) :]] = path
        return found

    def members(self) -> object:
        for members in self._in_fork(lambda _: [survey(self._names)]):
            return members
        raise OracleError("importing the package's public modules ended the process")

    def printed_by(self, script: str) -> object:
        return next(self._in_fork(lambda replayer: (_timed(replayer.printed_by, script, PATIENCE) for _ in "x")), None)

    def quickly(self, calls: Sequence[str], seconds: float) -> list[Fields]:
        """Run each call once, many in one process. A difference that shows here is only a suspicion."""
        self._prepare(calls)

        def work(replayer: Replayer) -> Iterator[Fields]:
            for call in calls[len(answers) :]:
                random.seed(0)
                yield _timed(replayer.run, call, seconds)
                if replayer.may_have_set_state:
                    return

        answers: list[Fields] = []
        while len(answers) < len(calls):
            answers += list(self._in_fork(work, died=_died))
        return answers

    def carefully(self, calls: Sequence[str]) -> list[Fields]:
        """Run each call several times, each in a new process, and mark what is not the same every time."""
        self._prepare(calls)
        return [functools.reduce(common_fields, self._repeats(call)) for call in calls]

    def _repeats(self, call: str) -> Iterator[Fields]:
        def work(replayer: Replayer) -> Iterator[Fields]:
            random.seed(run)
            state, shift = (
                random.getstate(),
                [[object(), {}] for _ in range(37 * run)],
            )  # moves later objects' addresses
            fields = _timed(replayer.run, call, PATIENCE)
            yield {**fields, "random": random.getstate() != state, "shift": len(shift)}

        run, runs = 0, _RUNS
        while run < runs:
            fields = next(self._in_fork(work, died=_died))
            fields.pop("shift", None)
            runs = _RANDOM_RUNS if fields.pop("random", False) else runs
            yield fields
            run = runs if fields["kind"] == "unsupported" else run + 1

    def _prepare(self, calls: Sequence[str]) -> None:
        """Compile the calls and import their modules here, so that not every fork has to."""
        for call in calls:
            with suppress(Exception):
                for module in [
                    name for each in statements_of(call) for name in each.modules if name not in self._tried
                ]:
                    self._tried.add(module)
                    if module in sys.modules or not self._names.covers(module) or self._imports_harmlessly(module):
                        import_module(module)
        self._names.of(None)

    def _imports_harmlessly(self, module: str) -> bool:
        """This process is not fenced, and the module may be one that no test imports, such as a script."""
        return bool(next(self._in_fork(lambda replayer: [replayer.imports_harmlessly(module)]), False))

    @functools.cached_property
    def _files(self) -> list[str]:
        return list(self.files().values())

    def _in_fork(self, work: Callable[[Replayer], Any], died: Callable[[int], Any] | None = None) -> Iterator[Any]:
        """What `work` yields in a fenced fork. If the fork dies, `died` makes a last item of its status."""
        files, scratch = self._files, os.path.realpath(os.path.join(context.scratch or "", "call"))
        os.makedirs(scratch, exist_ok=True)
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                with open(writing, "wb") as pipe:
                    gc.freeze()  # a collection would copy every page of the worker
                    _isolate(scratch, keep=writing)
                    places = {folder: f"<{package}>" for folder, package in self._folders.items()}
                    if CHECKOUT in os.environ:
                        # An argument may name the work tree's package, which the other side knows as its own.
                        checkout, work_tree = os.environ[CHECKOUT], os.environ[WORK_TREE]
                        places |= {folder.replace(checkout, work_tree): name for folder, name in places.items()}
                        places[checkout] = work_tree
                    tracer = Tracer(files, self._watched_lines())

                    def send(item: object) -> None:
                        pipe.write(pickle.dumps(item))
                        pipe.flush()

                    def give_up(item: object) -> None:
                        send(item)
                        os._exit(_FINISHED)

                    replayer = Replayer(self._names, tracer, scratch, places, messages=self._messages, give_up=give_up)
                    for item in work(replayer):
                        send(item)
                os._exit(_FINISHED)
            finally:
                os._exit(1)
        os.close(writing)
        items = []
        with open(reading, "rb") as answers, suppress(EOFError, pickle.UnpicklingError):
            while True:
                items.append(pickle.load(answers))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return iter([*items, died(status)] if died and status != _FINISHED else items)

    def _watched_lines(self) -> dict[str, list[int]]:
        with suppress(FileNotFoundError), open(self._watched or "", encoding="utf-8") as file:
            return dict(json.load(file))
        return {}


_FINISHED = 77  # not 0, which a call may exit with


def _isolate(scratch: str, keep: int) -> None:
    """Cut the fork off from the worker's files and channels, and limit its memory."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in {*map(int, os.listdir("/dev/fd"))} - {keep, null}:
        with suppress(OSError):
            os.dup2(null, descriptor)
    os.environ["TMPDIR"] = tempfile.tempdir = scratch
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(alarm, signal.SIG_DFL)
    with suppress(OSError, ValueError), open("/proc/self/statm", encoding="ascii") as sizes:
        limit = int(sizes.read().split()[5]) * resource.getpagesize() + _MEMORY
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def _timed(run: Callable[[str], Any], text: str, seconds: float) -> Any:
    """When the time is up, the kernel ends this process, which works even in the middle of C code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, max(_WAITING * seconds, 1))
    try:
        return run(text)
    except MemoryError:
        signal.raise_signal(signal.SIGPROF)
    except (SyntaxError, RecursionError, ValueError):
        return set_aside("the call or its result cannot be read")
    finally:  # or else the time could run out after the answer has been sent, and the next call would get the blame
        for timer in (signal.ITIMER_PROF, signal.ITIMER_REAL):
            signal.setitimer(timer, 0)


def _died(status: int) -> Fields:
    return set_aside(TOO_SLOW if -status in (signal.SIGPROF, signal.SIGALRM) else CRASHED)
