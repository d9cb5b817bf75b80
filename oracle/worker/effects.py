"""Watches a side load, to tell whether a fork of this process is as good as another load.

It is not where loading sets up something that forks would share or lack, such as a thread or an open file, or where
it could come out differently next time, as with a random seed. Nor is it once a file that was read has changed.
"""

from __future__ import annotations

import builtins
import gc
import os
import signal
import stat
import sys
import time
from contextlib import suppress

from oracle.adapter import Context, context
from oracle.worker.identity import is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, ModuleType
    from typing import Any

CURRENT_TEST = "PYTEST_CURRENT_TEST"
"""The variable that pytest changes for every test. A side that does not read it while loading can serve them all."""

_OUTSIDE_EVENTS = (
    "_thread.start", "fcntl.", "mmap.", "shutil.", "socket.", "sqlite3.", "subprocess.", "tempfile.",
    "os.fork", "os.link", "os.posix_spawn", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.system",
    "os.truncate",
)  # fmt: skip
_RANDOM = {"urandom", "getrandom", "getrandbits", "random", "seed", "setstate", "generate_time_safe"}
_MOMENTARY = {
    "time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns", "process_time", "clock_gettime",
    "now", "utcnow", "today", "localtime", "gmtime", "ctime", "asctime", "strftime",
    "getpid", "getppid", "get_ident", "get_native_id", "id", "register_at_fork", "stat", "lstat", "access",
}  # fmt: skip
_PRINTING = {"write", "print"}
_WATCHED_CALLS = frozenset(_RANDOM | _MOMENTARY | _PRINTING)
_STANDARD_FOLDER = os.path.dirname(os.__file__)
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_GENERATOR_FILES = {f"{_STANDARD_FOLDER}/random.py": "random", "/numpy/random/__init__.py": "numpy.random"}
"""The modules with a global generator. It seeds itself on import, and each fork seeds it anew."""


class Effects:
    """A context manager around the loading of a side. `package` counts as the user's code even if it is installed."""

    def __init__(self, package: str = "") -> None:
        self.written: set[str] = set()
        """The files and folders that loading made or wrote to."""
        self._package = package
        self._unique = False
        self._momentary: set[tuple[str, int]] = set()
        self._read: set[str] = {sys.executable}
        self._appended: set[str] = set()
        self._listed: set[str] = set()
        self._imported: set[str] = set()
        self._generators = {name: _state_of(name) for name in _GENERATOR_FILES.values()}

    def __enter__(self) -> Effects:
        self._began, self._handles = time.time_ns(), _handles()
        self._encode_key, self._profile = os.environ.encodekey, sys.getprofile()
        self._watching = True
        self._import: Callable[..., ModuleType] = builtins.__import__
        self._replace_import(self._import, self._on_import)
        os.environ.encodekey = self._on_variable
        context.__class__ = type("Context", (Context,), {"__getattribute__": self._on_context})
        sys.addaudithook(self._on_event)
        sys.setprofile(self._on_call)
        return self

    def __exit__(self, *_: object) -> None:
        if sys.getprofile() == self._on_call:
            sys.setprofile(self._profile)
        else:
            self._unique = True  # the side has a profiler of its own, so some calls went unseen
        self._watching = False
        self._replace_import(self._on_import, self._import)
        context.__class__, os.environ.encodekey = Context, self._encode_key

    def allow_forks(self) -> bool:
        """Whether a fork would now be like a new load. Native threads show only after a fork: see `has_threads`."""
        if self._unique or self._momentary or _handles() != self._handles or signal.getitimer(signal.ITIMER_REAL)[0]:
            return False
        if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
            return False
        # A generator that a library has made for itself would give every fork the same numbers.
        if (kind := getattr(sys.modules.get("random"), "Random", None)) and _instances(kind) > 1:
            return False
        return all(_state_of(name) == state for name, state in self._generators.items())

    def remember_files(self) -> bool:
        """Note the state of all that loading looked at. False where some of it changed during the load."""
        modules = [vars(module) for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
        self._read.update(file for module in modules if isinstance(file := module.get("__file__"), str))
        self._imported.update(name.rpartition(".")[2] for name in sys.modules)
        self._searched = [*sys.path, *sys.path_importer_cache]
        self._files = self._look()
        stamps = [stamp for path, stamp in self._files[0].items() if path not in self.written]
        return all(stamp[-1] < self._began for stamp in stamps if stamp)

    def files_changed(self) -> bool:
        """Whether a new load could find anything else on disk than `remember_files` did."""
        return self._look() != self._files

    def _look(self) -> tuple[dict[str, tuple[int, ...]], list[set[str]]]:
        stamps = {path: _stamp(path) for path in self._read | (self.written - self._appended)}
        listings = [_names_in(folder) for folder in self._listed]
        # A new file on the import path may hide a module, or supply one that was missing.
        for names in map(_names_in, self._searched):
            listings.append(
                {name for name in names if name.partition(".")[0] in self._imported or name.endswith(".pth")}
            )
        return stamps, listings

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._watching:
            return
        if event == "import":
            self._imported.add(args[0].rpartition(".")[2])
        elif event == "exec" and hasattr(args[0], "co_filename"):
            self._on_module(args[0])
        elif event in ("open", "os.mkdir", "os.listdir", "os.scandir", "os.rename"):
            if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
                self._on_path(event, args)
        elif event.startswith(_OUTSIDE_EVENTS):
            self._unique = True

    def _on_import(self, *args: object, **keywords: object) -> ModuleType:
        """Leave calls unwatched in what an installed library imports, since watching makes them much slower."""
        caller = sys._getframe(1)
        if not self._watching or caller.f_code.co_name != "<module>" or self._is_users(caller):
            return self._import(*args, **keywords)
        profile = sys.getprofile()
        sys.setprofile(None)
        self._replace_import(self._on_import, self._import)
        try:
            return self._import(*args, **keywords)
        finally:
            self._replace_import(self._import, self._on_import)
            sys.setprofile(profile)

    @staticmethod
    def _replace_import(old: Callable[..., ModuleType], new: Callable[..., ModuleType]) -> None:
        if builtins.__import__ == old:  # the side may have put its own there
            builtins.__import__ = new

    def _on_module(self, code: CodeType) -> None:
        file, profile = code.co_filename, sys.getprofile()
        generator = next((name for ending, name in _GENERATOR_FILES.items() if file.endswith(ending)), None)

        def until_seeded(frame: FrameType, event: str, _: object) -> None:
            if generator and frame.f_code is code and event == "return":
                self._generators[generator] = _state_of(generator)
                sys.setprofile(profile)

        if generator:
            sys.setprofile(until_seeded)
        elif profile is None and not (file.startswith(("<", _STANDARD_FOLDER, _OUR_FOLDER)) or "-packages" in file):
            sys.setprofile(self._on_call)  # a library imports the user's code

    def _on_path(self, event: str, args: tuple[Any, ...]) -> None:
        if isinstance(args[0], int):
            return
        path = os.path.abspath(os.fsdecode(args[0] or "."))
        if event == "os.rename" or path in ("/dev/urandom", "/dev/random"):
            self._unique = True
        elif event in ("os.listdir", "os.scandir"):
            self._listed.add(path)
        elif event == "os.mkdir" or args[2] & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
            if event == "open" and args[2] & os.O_APPEND:
                self._appended.add(path)  # a log, which the other side may add to
        elif not path.startswith(("/proc/", "/sys/", "/dev/")):
            self._read.add(path)

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call" or (name := function.__name__) not in _WATCHED_CALLS:
            return
        line = frame.f_code.co_filename, frame.f_lineno
        if name in _RANDOM:
            self._on_randomness(frame)
        elif name in _PRINTING:
            self._momentary.discard(line)  # the time or the process id only went into a log
        elif self._is_users(frame):
            self._momentary.add(line)
        elif name == "stat" and str(frame.f_globals.get("__name__")).startswith(("genericpath", "pathlib")):
            # No audit event tells of os.path.exists and its like. The path is their first argument.
            with suppress(TypeError, LookupError):
                self._read.add(os.path.abspath(os.fsdecode(frame.f_locals[frame.f_code.co_varnames[0]])))

    def _on_randomness(self, frame: FrameType) -> None:
        """It counts where the user's code asks for it, even through a library."""
        if not str(frame.f_globals.get("__name__")).startswith("oracle."):
            while frame.f_code.co_name != "<module>" and frame.f_back:
                frame = frame.f_back
            self._unique |= self._is_users(frame)

    def _on_variable(self, name: str) -> str:
        self._unique |= name == CURRENT_TEST
        return self._encode_key(name)

    def _on_context(self, name: str) -> object:
        self._unique |= name != "root" and self._is_users(sys._getframe(1))
        return object.__getattribute__(context, name)

    def _is_users(self, frame: FrameType) -> bool:
        name = str(frame.f_globals.get("__name__"))
        package = name.partition(".")[0]
        if package == "oracle" or _is_standard(frame.f_code.co_filename):
            return False
        return package == self._package or not is_library(sys.modules.get(name))


def has_threads() -> bool:
    """Whether this process has other threads. Ask just after a fork, which ends those of BLAS. Only Linux says."""
    return len(_names_in("/proc/self/task")) > 1


def reseed_numpy() -> None:
    """Give this fork's global generator a seed of its own, as Python does for that of `random`."""
    if generator := sys.modules.get("numpy.random.mtrand"):
        generator.seed()


def _state_of(generator: str) -> object:
    module = sys.modules.get(generator)
    read = getattr(module, "getstate", None) or getattr(module, "get_state", None)
    return read and [bytes(part) if hasattr(part, "shape") else part for part in read()]


def _instances(kind: type) -> int:
    return sum(type(each) is kind for each in gc.get_referrers(kind))


def _is_standard(file: str) -> bool:
    return file.startswith("<frozen") or (file.startswith(_STANDARD_FOLDER) and "-packages" not in file)


def _handles() -> tuple[set[str], list[str]]:
    """The open files and the shared memory of this process."""
    shared = []
    with suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        shared = [line for line in maps if " rw-s " in line]
    return _names_in("/dev/fd"), shared


def _names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except (OSError, ValueError):
        return set()


def _stamp(path: str) -> tuple[int, ...]:
    """Empty where nothing is there. For a file, the last number is the time of its last change."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return (found.st_ino, found.st_size, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else (0,)
