"""Wrappers that watch what a side does besides answering. Standard library of Python 3.9 only."""

from __future__ import annotations

import logging
import os
import shutil
import sys
import tempfile
import warnings

from oracle.adapter import Parts, Rejected, context
from oracle.errors import OracleError
from oracle.worker.answers import remark
from oracle.worker.intake import STDERR_NOTE
from oracle.worker.laws.wrappers import Trying, breach
from oracle.worker.wrappers import innermost
from oracle.worker.written.events import CHANGING, changed_paths
from oracle.worker.written.watch import is_keeping_its_journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WRITES_OUTSIDE = "writes outside its scratch folder"

_MOST_REMARKS = 20
_FENCES = 4


class _ReadingStderr(Trying):
    """The wrapper of a law that judges stderr too."""

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return [note for note in self.inner.notes if note != STDERR_NOTE]


class Listening(_ReadingStderr):
    """Notes warnings and log records, which a filter or a handler may keep off stderr on this machine alone."""

    def run(self, input: object, /) -> object:
        make_record = logging.getLogRecordFactory()
        records: list[logging.LogRecord] = []

        def recording(*args: Any, **kwargs: Any) -> logging.LogRecord:
            record = make_record(*args, **kwargs)
            if record.levelno >= logging.WARNING and len(records) < _MOST_REMARKS:
                records.append(record)
            return record

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            logging.setLogRecordFactory(recording)
            try:
                return self.output(input)
            finally:
                logging.setLogRecordFactory(make_record)
                for warning in caught[:_MOST_REMARKS]:
                    remark("warned", warning.category.__name__, str(warning.message))
                for record in records:
                    remark("logged", record.levelname, _text_of(record))


def _text_of(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except Exception:
        return str(record.msg)


class Exiting(Trying):
    """Gives a Python `main` the outcomes of a command: it may return its status, or call sys.exit."""

    def run(self, input: object, /) -> object:
        try:
            status = self.output(input)
        except SystemExit as stop:
            status = stop.code if stop.code is None or isinstance(stop.code, int) else 1
        if type(status) in (bytes, Parts) and innermost(self.inner).side_kind == "cmd":
            return status
        if not (status is None or isinstance(status, int)):
            hint = "--exit-codes is for cmd: sides, and for functions that return a status or call sys.exit"
            raise OracleError(f"it gave a {type(status).__name__}, which is no exit status", hint=hint)
        if status:
            raise Rejected(kind=f"exit {status % 256}")
        return status


class Fenced(_ReadingStderr):
    """Notices files that land outside the scratch folder.

    The folder lies inside several empty ones, where anything that climbs out with `..` shows, whoever wrote it.
    Python code is also watched through audit events, wherever it writes, and stopped before it does harm.
    """

    _watching = False

    def setup(self) -> None:
        outermost = os.path.realpath(os.path.join(context.scratch or tempfile.mkdtemp(), "in"))
        self._fences = [os.path.join(outermost, *["in"] * depth) for depth in range(_FENCES)]
        self._scratch = context.scratch = os.path.join(self._fences[-1], "in")
        self._temporary = os.path.join(self._scratch, "tmp")
        os.makedirs(self._temporary)
        self._before = tempfile.tempdir
        tempfile.tempdir = self._temporary
        super().setup()
        self._is_command = innermost(self.inner).side_kind == "cmd"
        self._own = set(os.listdir(self._scratch))
        sys.addaudithook(self._audit)

    def teardown(self) -> None:
        super().teardown()
        tempfile.tempdir = self._before

    def run(self, input: object, /) -> object:
        self._watching = not self._is_command
        try:
            return self.output(input)
        finally:
            self._watching = False
            self._sweep()

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._watching or event not in CHANGING or is_keeping_its_journal():
            return
        for path in changed_paths(event, args):
            if not self._allowed(path) and not (event == "os.mkdir" and os.path.isdir(path)):
                raise PermissionError(f"{_stray(path)} is outside the scratch folder")

    def _allowed(self, path: str) -> bool:
        real = os.path.realpath(path)
        if real.startswith(self._scratch + os.sep):
            # Out of one temporary folder and into its parent is an escape too.
            return ".." not in path.split(os.sep) or real[len(self._scratch) :].count(os.sep) > 2
        bytecode = "__pycache__" in real.split(os.sep) or real.startswith(sys.pycache_prefix or "\0")
        return bytecode or (os.path.abspath(path).startswith("/dev/") and not real.startswith("/dev/shm/"))

    def _sweep(self) -> None:
        strays = [(fence, name) for fence in self._fences for name in os.listdir(fence) if name != "in"]
        if self._is_command:
            # The command's own folder is one of these, and so is the one that holds a corpus file's copy.
            names = set(os.listdir(self._scratch)) - self._own
            strays += [(self._scratch, name) for name in sorted(names) if not self._ours(name)]
        for folder, name in strays:
            path = os.path.join(folder, name)
            _stray(f"{'../' * (self._scratch.count(os.sep) - folder.count(os.sep) + 1)}{name}")
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path, ignore_errors=True)
            else:
                os.unlink(path)

    def _ours(self, name: str) -> bool:
        path = os.path.join(self._scratch, name)
        # As tempfile makes them: a folder that only its owner may enter.
        return name.startswith(("oracle-", "tmp")) and os.lstat(path).st_mode & 0o170777 == 0o40700


def _stray(path: str) -> str:
    """Record the breach, and give the path as the report shows it."""
    # The names of temporary folders differ from run to run.
    inside = path.startswith(context.scratch or "\0") and f"{os.sep}..{os.sep}" in path
    path = path[path.index(f"..{os.sep}") :] if inside else path
    breach(WRITES_OUTSIDE, path)
    return path
