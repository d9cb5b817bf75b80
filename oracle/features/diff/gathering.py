"""Gets the recorded calls for a run: from folders, from an earlier run, or by running each version's tests."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

from msgspec.structs import replace

from oracle import __version__
from oracle.environments.environment import Environment
from oracle.environments.git import git
from oracle.environments.resolve import Placed
from oracle.errors import OracleError
from oracle.features.diff import recordings
from oracle.features.diff.options import Asked
from oracle.features.diff.recording import DOCTESTS, record
from oracle.features.diff.recordings import Recording
from oracle.runner.launch import Launch
from oracle.state import last_run
from oracle.support import shell

_PYTEST = ("pytest", "-q", "--continue-on-collection-errors", "-p", "no:cacheprovider")
_NO_TESTS = 5  # pytest's exit status
_KEPT = 8
_NOT_SOURCES = ("__pycache__", "node_modules", "build", "dist")


class Gatherer:
    def __init__(
        self, asked: Asked, packages: Sequence[str], root: Path, say: Callable[[str], None], *, cache: bool
    ) -> None:
        self._asked, self._packages, self._root, self._say, self._cache = asked, packages, root, say, cache
        self._store = root / last_run.FOLDER / "calls"

    def recordings(self, launches: Sequence[Launch], code: Collection[str]) -> Iterator[Recording]:
        """`launches` are the new version's and the old one's, and `code` is the paths of both their packages' files."""
        yield from map(recordings.read, self._asked.folders)
        new, old = (each.place if isinstance(each, Placed) else Environment(self._root) for each in launches)
        for command in self._commands():
            yield (first := self._recording(command, new, launches[0].name))
            # The old version's tests add something where they are others, or where today's fail to get far.
            if first.status not in (0, _NO_TESTS) or command[:3] == DOCTESTS or self._tests_differ(new, old, code):
                yield self._recording(command, old, launches[1].name)

    def _commands(self) -> list[tuple[str, ...]]:
        if not (self._asked.commands or self._asked.folders):
            return [_PYTEST, (*DOCTESTS, *sorted(file.name for file in self._root.glob("README*") if file.is_file()))]
        try:
            return [tuple(shlex.split(command)) or _PYTEST for command in self._asked.commands]
        except ValueError as error:
            raise OracleError(f"cannot read the command of --from: {error}", hint="check its quotes") from None

    def _tests_differ(self, new: Environment, old: Environment, code: Collection[str]) -> bool:
        if not (revision := old.revision or new.revision):
            return False
        commits = [each.revision.commit for each in (old, new) if each.revision]
        changed = git(revision.work_tree, "diff", "--name-only", "--no-renames", "-z", *commits, "--").split("\0")
        folders = [each.revision.folder if each.revision else revision.work_tree for each in (old, new)]
        return any(name and not any(str(folder / name) in code for folder in folders) for name in changed)

    def _recording(self, command: Sequence[str], place: Environment, name: str) -> Recording:
        python = place.python or sys.executable
        sources = place.revision.commit if place.revision else sorted(_stamps(self._root))
        key = repr((__version__, self._packages, command, python, place.label, sources))
        folder = self._store / blake2b(key.encode(errors="surrogatepass"), digest_size=8).hexdigest()
        if self._cache and recordings.is_recording(folder):
            return recordings.read(folder)
        self._say(
            f"recording the calls of {'the doctests' if command[:3] == DOCTESTS else shlex.join(command)} in {name}"
        )
        variables = place.variables({})
        variables["PYTHONPATH"] = os.pathsep.join([variables["PYTHONPATH"], *_own_path(place)])
        made = record(command, self._packages, place.moved(self._root), python=python, variables=variables)
        if revision := place.revision:  # a path in a call must mean the same to both versions
            paths = str(revision.folder), str(revision.work_tree)
            made = replace(made, calls=[replace(each, call=each.call.replace(*paths)) for each in made.calls])
        if self._cache and any(each.call for each in made.calls):
            self._keep(made, folder)
        return made

    def _keep(self, recording: Recording, folder: Path) -> None:
        try:
            recordings.write(recording, folder)
            for stale in sorted(self._store.iterdir(), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
                shutil.rmtree(stale)
        except OSError:
            return  # the project is read-only, and the next run records again


def tests_failed(recording: Recording) -> bool:
    """Whether this is the default run of pytest, and it found tests that failed or could not be run."""
    return recording.command == shell.command(_PYTEST) and recording.status not in (0, _NO_TESTS)


def _own_path(place: Environment) -> list[str]:
    """The project's folders, so that its tests find the package even where it is not installed."""
    inside = place.moved(place.root)
    return [entry for entry in place.path() if Path(entry).is_relative_to(inside) and "-packages" not in entry]


def _stamps(folder: Path) -> Iterator[tuple[str, int, int]]:
    """The size and time of each file that a test run may read."""
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in _NOT_SOURCES:
            continue
        if entry.is_file():
            yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
        elif entry.is_dir(follow_symlinks=False) and not os.path.exists(os.path.join(entry, "pyvenv.cfg")):
            yield from _stamps(Path(entry))
