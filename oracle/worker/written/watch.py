"""Finds the files that each case writes, and adds them to its answer. There are three ways to learn of one.

- Python announces a write with an audit event before it happens.
- The paths on a child process's command line, and a database that SQLite opens, are looked at before and after.
- Native code and `worker:` sides announce nothing. A path in the case or the output that has just changed is theirs.

Only a case that had the disk to itself is believed. One that turns out to have written while others ran is run again.
"""

from __future__ import annotations

import os
import stat
import sys
from _thread import RLock
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from time import time_ns

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.worker.stamps import MOST_FILES, changes, stamps_under
from oracle.worker.targets import bundled_kind
from oracle.worker.written.events import CHANGING, changed_paths, paths_in, words_of
from oracle.worker.written.journal import Journal, describe, describe_all, status_of
from oracle.worker.written.names import Names, is_below, parents_of
from oracle.worker.written.turns import Turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


NOTICEABLE = 20e-6
"""Seconds. A quicker case had no time to write a file, and is not searched for paths."""

WROTE = "wrote"
"""A file in the run's own folder, made once any case has written."""

_UNANNOUNCED = "unannounced"
"""Another such file, made once a case has written without Python announcing it."""

_CLOCK_TICK_NS = 20_000_000  # a file's time lags the clock by less than this
_GLANCE = 200
_MOST_MEMBERS, _GLANCE_AT_MEMBERS = 256, 16
_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
_STARTS_A_CHILD = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_EVENTS = frozenset({*CHANGING, *_TEMPORARY, *_STARTS_A_CHILD, "sqlite3.connect"})
_FOLLOW_LINKS = ("open", "os.truncate", "os.chmod")

_listening: list[Watch] = []
"""The watch whose side is running. One process has several under --in-process."""


def _hook(event: str, args: tuple[object, ...]) -> None:
    if event in _EVENTS and _listening:
        _listening[0].hear(event, args)


def watching() -> bool:
    """Whether the files that the running case writes are compared."""
    return bool(_listening)


def is_keeping_its_journal() -> bool:
    """Whether what is written just now is the watch's own copy of a file, and no work of the side."""
    return any(watch._busy for watch in _listening)


class Watch:
    _hooked = False

    def __init__(self, settings: Mapping[str, Any] | None, counter: Any) -> None:
        """It is made before the side is loaded. Without `settings` it does nothing."""
        self.stirred = False
        """The running case has done something that `settle` must look into."""
        self.alone = False
        """Every case must start with `begin_alone`, since the side writes without announcing it."""
        self._on = settings is not None
        if settings is None:
            return
        began, names = settings["began"], settings["names"]
        self._names = Names(**names)
        self._turns = Turns(self._names.folder, counter)
        self._journal = Journal(self._names)
        self._pid, self._mutex, self._busy = os.getpid(), RLock(), False
        self._places: list[str] = []
        self._glimpsed: dict[str, dict[str, tuple[int, int, int]]] = {}
        self._temporary: list[str] = []
        self._from_temporary: set[str] = set()
        self._surprises: set[str] = set()
        self._on_its_line: list[str] = []
        self._searched, self._loading = True, True
        self._has_children = False
        self._probed = self._native = self._tried = self._on_trial = False
        self._repeatable = True
        self._write_calls: int | None = 0
        self._inputs: set[str] = set()
        self._since = self._looked = 0
        self._run_began = began
        if not Watch._hooked:
            Watch._hooked = True
            sys.addaudithook(_hook)
        _listening[:] = [self]

    def loaded(self, adapter: Adapter) -> None:
        _listening.clear()
        self._loading = False
        kind = bundled_kind(adapter)
        if kind == "scenario" and bundled_kind(vars(adapter).get("inner")) == "http":
            kind = "http"
        if not self._on or kind in (None, "scenario"):
            return
        if kind in ("java", "node"):
            self._has_children = True
            self._inputs = set(words_of(vars(adapter)["_argv"]))  # starting it again after a crash writes nothing
        elif kind == "worker":
            import shlex

            self._has_children = True
            self._on_its_line = list(words_of(shlex.split(vars(adapter)["command"])))
        elif kind == "cmd":
            self._searched = False  # its cases reach it only through its command line
            self._inputs = set(vars(adapter)["_template"].files)  # it sees to it that these do not change
        else:
            self._on = False  # what the other bundled adapters write is their own business

    def begin_batch(self, *, repeatable: bool) -> None:
        if self._on:
            # The first case runs alone, to show whether the others need that, where no case may run again or another
            # worker has written without announcing it.
            self._on_trial = not (self._tried or self.alone) and (not repeatable or self._marked(_UNANNOUNCED))
            if self._on_trial:
                self.alone, self._native = True, self._searched
            # A first batch is searched even if it writes nothing, since it may have met the other side's first file.
            self._write_calls = _write_calls() if self._searched and self._tried else None
            self._repeatable, self._tried = repeatable, True
            self._pid = os.getpid()  # a mutant runs in a fork of the process that loaded the side
            self._turns.share()
            self._since = max(time_ns() - _CLOCK_TICK_NS, self._run_began + 1)
            self._looked = 0
            _listening[:] = [self]

    def end_batch(self) -> None:
        if self._on:
            _listening.clear()
            try:
                if self.stirred:
                    self.discard()
            finally:
                self._turns.leave()

    def begin_alone(self, argument: object) -> None:
        self._quietly(self._begin_alone, argument)

    def _begin_alone(self, argument: object) -> None:
        self._turns.take_alone()
        self.stirred = True
        if self._native:
            self._since = self._turns.next_tick()
            self._expect(dict.fromkeys([*self._on_its_line, *paths_in(argument, _MOST_MEMBERS)], False), os.getcwd())

    def hear(self, event: str, args: tuple[object, ...]) -> None:
        if os.getpid() == self._pid:
            with self._mutex:
                if not self._busy:
                    # An argument that is no path at all is for the function itself to refuse.
                    with suppress(OSError, TypeError, ValueError):
                        self._quietly(self._hear, event, args)

    def _quietly(self, work: Callable[..., Any], *args: object) -> Any:
        """Do work whose own audit events are not the side's."""
        with self._mutex:
            self._busy = True
            try:
                return work(*args)
            finally:
                self._busy = False

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _STARTS_A_CHILD:
            self._has_children = True
        if self._loading or event == "os.fork":
            if event in _TEMPORARY:
                self._names.temporary.add(os.path.realpath(os.fsdecode(args[0])))
        elif event in CHANGING:
            paths = changed_paths(event, args)
            if paths and not all(map(self._names.is_private, paths)):
                self._announced(event, args, paths)
            elif event == "open" and self._journal.made and not isinstance(args[0], int):
                self._lend(os.path.realpath(os.fsdecode(args[0])))
        elif event in _TEMPORARY:
            path = os.path.realpath(os.fsdecode(args[0]))
            self._lend(os.path.dirname(path))
            if self._names.is_watched(path):
                self._temporary.append(path)
                self._names.temporary.add(path)
                self.stirred = True
        elif event == "sqlite3.connect":
            name, _, options = os.fsdecode(args[0]).removeprefix("file:").partition("?")
            if name not in ("", ":memory:") and "mode=ro" not in options and "mode=memory" not in options:
                self._expect({name: False}, os.getcwd(), likely=True)
        elif event == "os.system":
            self._expect(words_of(["sh", "-c", args[0]]), os.getcwd())
        elif self._searched or any(os.sep in word and word not in self._inputs for word in args[1][1:]):
            folder = args[2] if event == "subprocess.Popen" else None
            self._expect(words_of(args[1]), os.path.abspath(os.fsdecode(folder or ".")))

    def _announced(self, event: str, args: tuple[Any, ...], spelt: list[str]) -> None:
        paths = [os.path.realpath(path) if event in _FOLLOW_LINKS else _without_following(path) for path in spelt]
        if event == "os.rename" and paths[-1] in self._names.temporary:
            self._from_temporary.add(paths[0])
        elif event == "os.chmod":
            self._from_temporary.discard(paths[0])
        for path in filter(self._names.is_watched, paths):
            if event in ("open", "os.mkdir") and os.path.exists(path) and not os.path.isfile(path):
                continue  # the folder is there already, or it is a pipe
            if caller := _housekeeper():
                if caller == "logging":
                    self._names.logs.add(path)
                continue
            self._turns.take_alone()
            self.stirred = True
            self._journal.lend(os.path.dirname(path))
            if event == "open":
                self._journal.remember(path, written=bool(args[2] & os.O_TRUNC), appended=bool(args[2] & os.O_APPEND))
            elif event in ("os.rename", "shutil.rmtree"):
                self._journal.remember_all(path)
            else:
                self._journal.remember(path)

    def _lend(self, path: str) -> None:
        if path in self._journal.made and not os.path.lexists(path):
            self._turns.take_alone()
            self.stirred = True
            self._journal.lend(path)

    def _expect(self, words: Mapping[str, bool], folder: str, *, likely: bool = False) -> None:
        """Something that announces nothing may be about to write at these paths."""
        in_private = self._names.is_private(folder)
        for word, appends in words.items():
            if (in_private and not os.path.isabs(word)) or word in self._inputs:
                continue
            place = self._place(os.path.join(folder, word))
            if place is None or place in self._places or place in self._glimpsed:
                continue
            self.stirred = True
            # The first case with a likely output has the disk to itself, which shows whether the others need that.
            if not self._probed and (likely or os.path.isdir(place) or (os.sep in word and not os.path.exists(place))):
                self._probed = True
                self._turns.take_alone()
            if self._turns.alone:
                self._journal.lend(os.path.dirname(place))
                self._journal.remember(place, appended=appends)
                self._journal.remember_all(place)
                self._places.append(place)
            else:
                self._glimpsed[place] = stamps_under(place)

    def _place(self, path: str) -> str | None:
        """What to watch for a path that may be written: itself, or the first of its folders that is not there yet."""
        place = os.path.realpath(path)
        for parent in parents_of(place):
            if os.path.lexists(parent):
                break
            place = parent
        if os.path.dirname(place) == os.sep or not self._names.is_watched(place) or self._names.is_crowded(place):
            return None
        return place

    def may_have_written(self) -> bool:
        """Whether the batch's cases that announced nothing need `settle` too. Searching values for paths is slow."""
        if not (self._on and self._searched):
            return False
        return self._has_children or self._write_calls is None or self._write_calls != _write_calls()

    def settle(self, argument: object, output: object, *, in_batch: bool = False) -> bool:
        """Add the case's files to its answer and undo them. False where it must be run again, alone."""
        if not self._on:
            return True
        most = _GLANCE_AT_MEMBERS if in_batch else _MOST_MEMBERS
        named = [*paths_in(argument, most), *paths_in(output, most)] if self._searched else []
        if self._on_its_line and (self.alone or time_ns() - self._looked > _CLOCK_TICK_NS or not in_batch):
            named += self._on_its_line
            self._looked = time_ns()
        if not (named or self.stirred):
            return True
        return bool(self._quietly(self._settle, named, in_batch))

    def _settle(self, named: list[str], in_batch: bool) -> bool:
        fresh = self._fresh(named)
        if not (fresh or self.stirred):
            return True
        unannounced = [path for path in fresh if not self._journal.knows(path) and not self._in_places(path)]
        self._surprises = {path for path in map(os.path.realpath, named) if path in unannounced and self._is_new(path)}
        if not self.alone:
            glimpsed = bool(self._glimpsed) and (bool(self._glimpsed_changes()) or self._marked(_UNANNOUNCED))
            # A batch may do the work of all its cases before it gives the first output.
            if glimpsed or unannounced or (in_batch and self._turns.alone and self._repeatable):
                if not self._repeatable:
                    hint = "put a case that writes first, or leave files out with --ignore files"
                    message = f"case {context.case_id} wrote a file while others ran, and may not be run again"
                    raise OracleError(message, hint=hint)
                self._mark(_UNANNOUNCED)
                self.alone, self._native = True, bool(unannounced)
                if not in_batch:
                    self._discard()
                return False
        if self._on_trial:
            self.alone = self._native = self._on_trial = False
            self._probed = self._probed or bool(self._places)
        if fresh and self._searched:
            self._native = self._native or bool(unannounced) or any(map(self._in_places, fresh))
            self.alone = self.alone or self._native
        for path in self._surprises:
            self._journal.remember_absent(path)
        files = self._left_in_temporary(named)
        for path in unannounced:
            if (status := status_of(path)) and (described := describe(path, status)) is not None:
                files[self._names.name(path)] = described
        undone = self._close()
        if undone or unannounced:
            self._mark(WROTE)
        if files or undone:
            context.observe("files", dict(sorted({**files, **undone}.items())))
        return True

    def _is_new(self, path: str) -> bool:
        """A new file changes its folder too, and one that is written over does not."""
        return os.stat(os.path.dirname(path)).st_mtime_ns >= self._since

    def _in_places(self, path: str) -> bool:
        return any(is_below(path, place) for place in (*self._places, *self._glimpsed))

    def discard(self) -> None:
        """Undo what was written by cases that are to run again."""
        self._quietly(self._discard)

    def _discard(self) -> None:
        new = [path for path, is_new in self._glimpsed_changes().items() if is_new]
        new += self._surprises
        if new:
            self._turns.take_alone()
        for path in new:
            self._journal.remember_absent(path)
        self._close()

    def _close(self) -> dict[str, Any]:
        files = {}
        if self._turns.alone:
            files = self._journal.close(self._places)
            for name in map(self._names.name, self._from_temporary):
                # Its mode is the one that `tempfile` gave it, which the side did not choose.
                if isinstance(file := files.get(name), dict) and file.get("mode") == "600":
                    files[name] = file["content"]
                elif files.get(name + os.sep) == {"kind": "folder", "mode": "700"}:
                    del files[name + os.sep]
            if files and self._places:
                self._mark(_UNANNOUNCED)
                self.alone = True
            self._turns.share()
        self._names.temporary.difference_update([path for path in self._temporary if not os.path.lexists(path)])
        self._places, self._glimpsed, self._temporary, self._from_temporary = [], {}, [], set()
        self.stirred, self._surprises = False, set()
        return files

    def _glimpsed_changes(self) -> dict[str, bool]:
        """What has changed in the places that were watched while others ran, each with whether it is new."""
        return {
            path: path not in before
            for place, before in self._glimpsed.items()
            for path in changes(before, stamps_under(place))
            if self._names.is_watched(path) and not (path in before and os.path.isdir(path))
        }

    def _fresh(self, named: Iterable[str]) -> list[str]:
        """The files at or below these paths that were written since the case, or its batch, began."""
        fresh = []
        for name in named:
            if not os.access(name, os.F_OK) or (status := status_of(name)) is None:
                continue
            if stat.S_ISDIR(status.st_mode):
                if (place := self._place(name)) is None:
                    continue
                paths: Sequence[str] = list(stamps_under(place, most=MOST_FILES if self.alone else _GLANCE))
            else:
                paths = [os.path.realpath(name)] if status.st_ctime_ns >= self._since else []
            for path in paths:
                found = status_of(path)
                # What is restored keeps its old time of modification.
                if found and stat.S_ISREG(found.st_mode) and self._since <= min(found.st_mtime_ns, found.st_ctime_ns):
                    fresh.append(path)
        return list(filter(self._names.is_watched, fresh))

    def _left_in_temporary(self, named: list[str]) -> dict[str, Any]:
        """Files with random names count where the side hands them over, or leaves them among the user's."""
        handed_over = list(map(os.path.realpath, named)) if self._temporary else []
        left = [
            path
            for path in self._temporary
            if os.path.lexists(path)
            and (not self._names.in_system_temporary(path) or any(is_below(each, path) for each in handed_over))
        ]
        files = {}
        for number, place in enumerate(left, 1):
            for path, described in describe_all(place).items():
                files[f"<temporary {number}>{path[len(place) :]}"] = described
        return files

    def _mark(self, name: str) -> None:
        os.close(os.open(f"{self._names.folder}/{name}", os.O_WRONLY | os.O_CREAT))

    def _marked(self, name: str) -> bool:
        return os.access(f"{self._names.folder}/{name}", os.F_OK)


def _write_calls() -> int | None:
    """How often this process and its finished children have written to anything. None where the system does not say."""
    try:
        file = os.open("/proc/self/io", os.O_RDONLY)
    except OSError:
        return None
    try:
        words = os.read(file, 512).split()
    finally:
        os.close(file)
    return (int(words[words.index(b"syscw:") + 1]) or None) if b"syscw:" in words else None


def _without_following(path: str) -> str:
    folder, name = os.path.split(path.rstrip(os.sep))
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _housekeeper() -> str | None:
    """Says "logging" or "importlib" where the running write is a log's, or is made while a module is imported."""
    frame: Any = sys._getframe()
    while frame and (module := str(frame.f_globals.get("__name__"))) != "oracle.worker.session":
        if module in ("logging", "logging.handlers", "importlib._bootstrap", "_frozen_importlib"):
            return "logging" if module.startswith("logging") else "importlib"
        frame = frame.f_back
    return None
