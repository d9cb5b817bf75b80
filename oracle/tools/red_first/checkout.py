"""Scratch copies of a git checkout, with its source or its tests from another time.

Submodules and Git LFS files are taken at the revision too. One that cannot be had is an error, since a test that failed
for want of it would count as red.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from oracle.environments.git import commit_named, git, submodules, work_tree_of, write_files
from oracle.errors import OracleError

_TEST_FOLDERS = {"test", "tests", "spec", "__tests__", "__snapshots__", "testdata"}
_TEST_FILES = (
    "test_*", "test.*", "tests.*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.*", "conftest.py",
    "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml", "noxfile.py",
    "oracle.toml", "oracle-known.json",
)  # fmt: skip
_INSTALLED = ("node_modules", ".venv", "venv")
_LARGEST_IGNORED = 256 << 20
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"


class Checkout:
    """The git work tree around `start`. `sources` and `tests` override which files count as tests."""

    def __init__(self, start: Path, *, sources: Sequence[str] = (), tests: Sequence[str] = ()) -> None:
        self.root = work_tree_of(start, "red-first")
        self._sources, self._tests = ([self._inside(start, name) for name in names] for names in (sources, tests))
        self._entries = list(_listed(self.root))
        self.files = [name for name in self._entries if (self.root / name).is_symlink() or (self.root / name).is_file()]
        repositories = ["", *(f"{name}/" for name in self._entries if _is_repository(self.root / name))]
        self._ignored = [
            prefix + name
            for prefix in repositories
            for name in _ls_files(self.root / prefix, "--others", "--ignored", "--directory")
        ]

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
        """The files at a revision. None may be missing: a test that failed for want of one would count as red."""
        commit = commit_named(self.root, rev)
        for path, own in submodules(self.root, commit):
            if not (own or path in self._entries or self.is_test(f"{path}/file")):
                hint = "take only the fixed code from the revision, with --source PATH"
                raise OracleError(f"{rev} has the submodule {path}, which this checkout no longer has", hint=hint)
        target.mkdir(parents=True)
        write_files(self.root, commit, target)
        for name in files_in(target):
            copy = target / name
            if copy.is_symlink():
                leads_to = Path(os.path.normpath((self.root / name).parent / copy.readlink()))
                copy.unlink()
                self._link(copy, leads_to, target)
            elif (
                _is_pointer(copy)
                and not self.is_test(name)
                and (self.root / name).is_file()
                and not _is_pointer(self.root / name)
            ):
                hint = f"run git lfs install and git lfs fetch origin {rev}, and unset GIT_LFS_SKIP_SMUDGE"
                raise OracleError(f"at {rev}, {name} is only a Git LFS pointer", hint=hint)

    def _link(self, link: Path, leads_to: Path, target: Path) -> None:
        """A link must lead to the copy's own file, or else to the same place outside."""
        link.symlink_to(target / leads_to.relative_to(self.root) if leads_to.is_relative_to(self.root) else leads_to)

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
                self._link(copy, origin.resolve(), target)
            else:
                shutil.copy(origin, copy)
        except OSError as error:
            raise OracleError(f"cannot copy {name}: {error.strerror}", hint="have git ignore it") from None

    def _inside(self, start: Path, name: str) -> PurePosixPath:
        path = (start / name).resolve()
        if not (path.exists() and path.is_relative_to(self.root)):
            raise OracleError(f"there is no {name} in {self.root}", hint="give a file or folder of the checkout")
        return PurePosixPath(path.relative_to(self.root))


def _ls_files(repository: Path, *kinds: str) -> list[str]:
    listing = git(
        repository, "ls-files", "-z", "--exclude-standard", *kinds, problem=f"cannot list the files of {repository}"
    )
    return sorted({name.rstrip("/") for name in listing.split("\0") if name})


def _listed(repository: Path) -> Iterator[str]:
    """All that git does not ignore, in submodules and other nested repositories too."""
    for name in _ls_files(repository, "--cached", "--others"):
        yield name
        if _is_repository(repository / name):
            yield from (f"{name}/{inner}" for inner in _listed(repository / name))


def _is_repository(path: Path) -> bool:
    return os.path.exists(path / ".git") and not path.is_symlink()


def _is_pointer(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < 1024 and path.read_bytes().startswith(_LFS_POINTER)


def files_in(folder: Path) -> list[str]:
    """The relative path of each file and link below `folder`."""
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
