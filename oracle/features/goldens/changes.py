"""Changing a folder of goldens, and saying what changed."""

import difflib
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from oracle.errors import OracleError
from oracle.support import current_test
from oracle.support.files import shortened, write_atomically
from oracle.worker.golden.folder import Folder, file_name, picture_name
from oracle.worker.golden.format import Golden, encode, with_owner

_CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION")
_VERBS = ("changed", "removed", "added", "taken over")
_DIFFS = 20
_DIFF_LINES = 40
_NAMES = 100
_COMPARED_LINES = 500
_WIDTH = 200

unannounced: list[str] = []
"""What the running test has changed. A test that passes prints nothing, so pytest's summary says it."""


def flag(name: str) -> str:
    """An option as the user would type it: for pytest in a test, and else for oracle."""
    return f"--oracle-{name}" if current_test.running() else f"--{name}"


def refuse_under_ci(update: str, force: str) -> None:
    """Raise if this is a CI job. `update` and `force` are the flags to name in the error."""
    for name in _CI_VARIABLES:
        if os.environ.get(name, "").lower() not in ("", "0", "false"):
            hint = f"update on your own machine and commit the result, or add {force}"
            raise OracleError(f"{update} is refused under CI ({name} is set): it would pass any output", hint=hint)


class Changes:
    """Collects the changes to a folder of goldens, and makes them all at once.

    New files wait in `staging` until `apply`, so a run that ends early changes nothing. Without one, in memory.
    """

    def __init__(self, folder: Folder, staging: Path | None = None) -> None:
        self.folder = folder
        self._staging = staging
        self._writes: dict[str, Path | bytes] = {}
        self._removals: list[str] = []
        self._names: dict[str, list[str]] = {verb: [] for verb in _VERBS}
        self._diffs: dict[str, list[str]] = {}

    def __bool__(self) -> bool:
        return any(self._names.values())

    def record(self, golden: Golden) -> None:
        name, folder = file_name(golden["case"]), self.folder
        old, (text, pictures) = folder.text(name), encode(golden)
        redrawn = []
        for number, png in enumerate(pictures, 1):
            picture = picture_name(name, number)
            before = folder.text(picture)
            # An optimizer may have stripped our mark from a picture that the old golden refers to.
            if before is not None and not folder.is_ours(picture) and b'"$png": %d' % number not in (old or b""):
                raise OracleError(f"{folder.path / picture} is not a golden's picture", hint="move it away")
            if before != png:
                self._stage(picture, png)
                redrawn.append(f"picture {picture} is {'new' if before is None else 'redrawn'}")
        self._stage(name, text)
        self._removals += folder.pictures(name, start=len(pictures) + 1)
        self._log("added" if old is None else "changed", name, old or b"", text, redrawn)

    def remove(self, case: str) -> None:
        name = file_name(case)
        self._removals += [name, *self.folder.pictures(name)]
        self._log("removed", name, self.folder.text(name) or b"", b"", [])

    def take_over(self, case: str, owner: str) -> None:
        """Name a new owner in a golden that otherwise stays as it is."""
        name = file_name(case)
        if self.folder.recorder(name) != owner:
            self._stage(name, with_owner(self.folder.text(name) or b"", owner))
            self._names["taken over"].append(name)

    def apply(self, owner: str | None = None) -> None:
        """With an `owner`, nothing changes if any of the files at stake was recorded by another."""
        if not self:
            return
        with ExitStack() as stack:
            # Of two first updates at once, the later must see the other's files. Some network disks have no locks.
            with suppress(OSError):
                self.folder.path.mkdir(parents=True, exist_ok=True)
                stack.callback(os.close, lock := os.open(self.folder.path, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX)
            if owner is not None:
                self._refuse_others(owner)
            self._write()

    def _refuse_others(self, owner: str) -> None:
        recorders = {name: self.folder.recorder(name) for names in self._names.values() for name in names}
        if foreign := [name for name, recorder in recorders.items() if recorder not in (None, owner)]:
            other, more = recorders[foreign[0]], f" and {len(foreign) - 1:,} more" * (len(foreign) > 1)
            raise OracleError(
                f"{shortened(self.folder.path)} was left as it was: {owner!r} would change or remove "
                f"{foreign[0]}{more}, recorded by {repr(other) if other else 'an unknown comparison'}",
                hint="give each comparison its own folder; "
                f"if this one replaces the other, update it alone with {flag('take-over')}",
            )

    def _write(self) -> None:
        for name, content in self._writes.items():
            write_atomically(self.folder.path / name, content if isinstance(content, bytes) else content.read_bytes())
        for name in self._removals:
            try:
                (self.folder.path / name).unlink(missing_ok=True)
            except OSError as error:
                raise OracleError(f"cannot remove {self.folder.path / name}: {error.strerror}") from None

    def describe(self) -> str:
        counts = ", ".join(f"{len(names):,} {verb}" for verb, names in self._names.items() if names)
        lines = [f"updated {shortened(self.folder.path)}: {counts or 'nothing changed'}"]
        for verb, names in self._names.items():
            for name in names[:_NAMES]:
                lines += [f"  {verb} {name}", *(f"    {line}" for line in self._diffs.get(name, ()))]
            if len(names) > _NAMES:
                lines.append(f"  {verb} {len(names) - _NAMES:,} more")
        return "\n".join(lines)

    def _stage(self, name: str, content: bytes) -> None:
        self._writes[name] = content
        if self._staging:
            self._writes[name] = self._staging / name
            write_atomically(self._staging / name, content)

    def _log(self, verb: str, name: str, old: bytes, new: bytes, more: list[str]) -> None:
        self._names[verb].append(name)
        if len(self._names[verb]) <= (_DIFFS if verb == "changed" else _DIFFS // 4):
            self._diffs[name] = [*diff(old, new), *more]


def diff(old: bytes, new: bytes) -> Iterator[str]:
    """The first lines of a unified diff."""

    a, b = (text.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1] for text in (old, new))
    # difflib takes quadratic time, so it sees only a stretch from the first change on.
    start = max(0, next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))) - 2)
    end = start + _COMPARED_LINES
    lines = list(islice(difflib.unified_diff(a[start:end], b[start:end], n=2, lineterm=""), 3, None))
    for line in lines[:_DIFF_LINES]:
        yield "..." if line.startswith("@@") else line if len(line) <= _WIDTH else line[:_WIDTH] + "..."
    if len(lines) > _DIFF_LINES or a[end:] != b[end:]:
        yield "... and more"
