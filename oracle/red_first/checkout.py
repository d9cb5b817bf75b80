"""Scratch copies of a git checkout, with its source or its tests from another time."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from oracle.errors import OracleError

_TEST_FOLDERS = {"test", "tests", "spec", "__tests__", "__snapshots__", "testdata"}
_TEST_FILES = (
    "test_*", "test.*", "tests.*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.*", "conftest.py",
    "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml", "noxfile.py",
    "oracle.toml", "oracle-known.json",
)  # fmt: skip
_INSTALLED = ("node_modules", ".venv", "venv")
_LARGEST_IGNORED = 256 << 20


def git(folder: Path, *args: str, doing: str, hint: str | None = None, **env: str) -> str:
    try:
        done = subprocess.run(["git", *args], cwd=folder, env={**os.environ, **env}, capture_output=True, check=False)
    except FileNotFoundError:
        raise OracleError("red-first needs git", hint="install it") from None
    if done.returncode:
        raise OracleError(f"cannot {doing}: {os.fsdecode(done.stderr).strip() or 'git does not know it'}", hint=hint)
    return os.fsdecode(done.stdout)


class Checkout:
    def __init__(self, start: Path, *, sources: Sequence[str] = (), tests: Sequence[str] = ()) -> None:
        top = git(start, "rev-parse", "--show-toplevel", doing="find the checkout", hint="run this in a git checkout")
        self.root = Path(top.removesuffix("\n")).resolve()
        self._sources, self._tests = ([self._inside(start, name) for name in names] for names in (sources, tests))
        self.files = list(self._expanded(self._listed("--cached", "--others")))
        self._ignored = self._listed("--others", "--ignored", "--directory")

    def is_test(self, name: str) -> bool:
        """Whether a file stays as it is today."""
        path = PurePosixPath(name)
        if any(map(path.is_relative_to, self._tests)):
            return True
        if self._sources and not any(map(path.is_relative_to, self._sources)):
            return True
        # Within a folder that is named as source, only what lies below it can mark a file as a test.
        inner = min((path.relative_to(each) for each in self._sources if path.is_relative_to(each)), default=path)
        return bool(_TEST_FOLDERS & set(inner.parts[:-1])) or any(fnmatchcase(inner.name, g) for g in _TEST_FILES)

    def copy(self, target: Path, chosen: Callable[[str], bool] = bool) -> None:
        """Today's files, committed or not, and what git ignores but tests may need."""
        target.mkdir(parents=True, exist_ok=True)
        for name in filter(chosen, self.files):
            self._copy(name, target)
        for name in self._ignored:
            path = self.root / name
            if os.path.lexists(target / name) or not (target / name).parent.is_dir():
                continue
            if path.name in _INSTALLED:
                (target / name).symlink_to(path)
            elif path.is_file() and path.suffix != ".pyc" and path.stat().st_size <= _LARGEST_IGNORED:
                self._copy(name, target)

    def export(self, rev: str, target: Path) -> None:
        """The files at a revision. An index of our own leaves the user's alone."""
        doing, index = f"read the revision {rev}", str(target.parent / "index")
        hint = "name a commit, such as HEAD or main; a shallow clone may need git fetch --unshallow"
        tree = git(
            self.root, "rev-parse", "-q", "--verify", "--end-of-options", f"{rev}^{{tree}}", doing=doing, hint=hint
        )
        target.mkdir(parents=True)
        git(self.root, "read-tree", tree.strip(), doing=doing, GIT_INDEX_FILE=index)
        git(self.root, "checkout-index", "--all", f"--prefix={target}/", doing=doing, GIT_INDEX_FILE=index)

    def _copy(self, name: str, target: Path) -> None:
        origin, copy = self.root / name, target / name
        try:
            for folder in (target / parent for parent in reversed(Path(name).parents)):
                # What is a folder today may once have been a link, and nothing may be written through that.
                if folder.is_symlink() or folder.is_file():
                    folder.unlink()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            if origin.is_symlink():
                # A link must lead to the copy's own file, or else to the same place outside.
                real = origin.resolve()
                copy.symlink_to(target / real.relative_to(self.root) if real.is_relative_to(self.root) else real)
            else:
                shutil.copy(origin, copy)
        except OSError as error:
            raise OracleError(f"cannot copy {name}: {error.strerror}", hint="have git ignore it") from None

    def _listed(self, *kinds: str) -> list[str]:
        listing = git(self.root, "ls-files", "-z", "--exclude-standard", *kinds, doing="list the files")
        return sorted({name.rstrip("/") for name in listing.split("\0") if name})

    def _expanded(self, names: Iterable[str]) -> Iterable[str]:
        for name in names:
            path = self.root / name
            if path.is_symlink() or path.is_file():
                yield name
            elif path.is_dir():  # a submodule
                yield from (f"{name}/{each}" for each in files_in(path) if ".git" not in each.split("/"))

    def _inside(self, start: Path, name: str) -> PurePosixPath:
        path = (start / name).resolve()
        if not (path.exists() and path.is_relative_to(self.root)):
            raise OracleError(f"there is no {name} in {self.root}", hint="give a file or folder of the checkout")
        return PurePosixPath(path.relative_to(self.root))


def files_in(folder: Path) -> list[str]:
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
