"""Finds the installed copies of the project's packages, and tells whether each still matches its source."""

import csv
import filecmp
import json
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.machinery import PathFinder
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from attrs import frozen

from oracle.runner.layout import declared_name, source_folders

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NATIVE_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".cu")
_NOT_SOURCE = ("__pycache__", "build", "dist", "target", "node_modules", "site-packages")
_COARSEST_TICK_NS = 2_000_000_000


@frozen
class Copy:
    """A package or module of the project, as it is installed."""

    name: str
    installed: Path
    source: Path | None
    """None where the project has no Python source for it, as for a compiled module."""
    project: Path

    def is_stale(self) -> bool:
        """Whether a file was changed, added or deleted in the source since the copy was made."""
        if self.source is None:
            return False
        ours, theirs = _files(self.source), _files(self.installed)
        return (
            any(name.endswith(".py") for name in ours.keys() - theirs.keys())
            or not all(filecmp.cmp(ours[name], theirs[name], shallow=False) for name in ours.keys() & theirs.keys())
            or not {str(theirs[name]) for name in theirs.keys() - ours.keys()} <= set(self.built_files())
        )

    def gives_way(self) -> bool:
        """Whether the source runs in its place. A current copy stays where it was compiled or has generated data."""
        return self.source is not None and (self.is_stale() or all(file.endswith(".py") for file in self.built_files()))

    def built_files(self) -> list[str]:
        """The files that the install compiled or generated. The source lacks them, and git never tracked them."""
        ours, theirs = _files(self.source) if self.source else {}, _files(self.installed)
        extra = theirs.keys() - ours.keys()
        built = {name for name in extra if theirs[name].suffix == ".so"}
        if self.source and extra - built and work_tree_above(self.source):
            from oracle.environments.git import git

            history = git(self.source, "log", "-z", "--format=", "--name-only", "--relative", "--", ".", problem=None)
            built |= extra - set(history.split("\0")) if history else set()
        return sorted(str(theirs[name]) for name in built)

    def uncompiled_change(self) -> str | None:
        """A C, Cython or Rust file of the project that was changed after the copy's compiled modules were installed."""
        # An installer may keep a file's own time of modification, but not its time of change.
        times = [file.stat().st_ctime_ns for file in _files(self.installed).values() if file.suffix == ".so"]
        for file in project_files(self.project) if times else ():
            if file.suffix in _NATIVE_SOURCES and file.lstat().st_mtime_ns > min(times):
                return str(file)
        return None


def installed_copies(root: Path, path: Sequence[str]) -> list[Copy]:
    """The copies that an interpreter with this import path would load in place of the project around `root`."""
    root = root.resolve()
    work_tree = work_tree_above(root)
    above = [folder for folder in (root, *root.parents) if not work_tree or folder.is_relative_to(work_tree)]
    project = next((folder for folder in above if any((folder / name).is_file() for name in _PROJECT_FILES)), root)
    found: dict[str, Copy] = {}
    for packages, origin in _distributions(path, project, work_tree or project):
        for name, installed in packages.items():
            found.setdefault(name, Copy(name, installed, _source_of(installed, origin), origin))
    # Whatever made a copy, and whether or not it left a record, its name gives it away.
    for source in (entry for folder in source_folders(project) for entry in sorted(Path(folder).iterdir())):
        name = source.name.removesuffix(".py")
        is_module = source.suffix == ".py" or (source / "__init__.py").is_file()
        if is_module and name.isidentifier() and name not in found and name not in sys.stdlib_module_names:
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin:
                installed = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
                if installed.resolve() != source.resolve() and installed.resolve().parent != root:
                    found[name] = Copy(name, installed, source, project)
    return list(found.values())


def work_tree_above(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def project_files(folder: Path) -> Iterator[Path]:
    """The files below a folder, but for hidden ones, environments and build output."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if _may_be_source(Path(parent, name)))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def canonical(name: str) -> str:
    """A distribution's name, spelled as it is compared."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _may_be_source(folder: Path) -> bool:
    if folder.name in _NOT_SOURCE:
        return os.path.exists(folder / "__init__.py")
    environment = any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or environment)


def _files(package: Path) -> dict[str, Path]:
    if not package.is_dir():
        return {"__init__.py": package}
    return {str(file.relative_to(package)): file for file in project_files(package) if file.is_file()}


def _distributions(path: Sequence[str], project: Path, top: Path) -> Iterator[tuple[dict[str, Path], Path]]:
    """The packages of each install that has the project's name or came from below `top`, and where their source is."""
    name = canonical(declared_name(project) or "")
    for install in chain.from_iterable(map(_installs_in, dict.fromkeys(path))):
        origin, has_our_name = install.origin and install.origin.resolve(), install.name == name
        if origin and install.editable:
            if has_our_name and origin != project:  # another checkout, such as a second git worktree
                packages = (package for at in (*source_folders(origin), str(origin)) for package in _packages_in(at))
                yield {package.name: package for package in packages}, project
        elif origin and origin.is_relative_to(top):
            yield _top_level(Path(install.record)), origin
        elif has_our_name:
            yield _top_level(Path(install.record)), project


class _Install(NamedTuple):
    """What a .dist-info folder, the `record`, says. `origin` is the folder that it was installed from, if any."""

    record: str
    name: str
    origin: Path | None
    editable: bool


def _installs_in(folder: str) -> list[_Install]:
    """Every comparison asks, so they are read again only once an installer has changed the folder."""
    try:
        changed = os.stat(folder).st_ctime_ns
        # A folder that has only just changed could change again and keep its time.
        return _read_installs(folder, changed if time.time_ns() - changed > _COARSEST_TICK_NS else object())
    except OSError:
        return []


@lru_cache(maxsize=64)
def _read_installs(folder: str, _changed: object) -> list[_Install]:
    installs = []
    for record in (name for name in os.listdir(folder) if name.endswith(".dist-info")):
        try:
            with open(f"{folder}/{record}/direct_url.json", "rb") as file:
                direct = json.load(file)
        except (OSError, ValueError):
            direct = {}
        origin = Path(unquote(direct["url"].removeprefix("file://"))) if "dir_info" in direct else None
        editable = bool(origin and direct["dir_info"].get("editable"))
        installs.append(_Install(f"{folder}/{record}", canonical(record.partition("-")[0]), origin, editable))
    return installs


def _packages_in(folder: str) -> Iterator[Path]:
    return (file.parent for file in Path(folder).glob("*/__init__.py"))


def _top_level(record: Path) -> dict[str, Path]:
    """The packages and modules of an install, by their names. Those in a namespace package have dotted names."""
    try:
        rows = csv.reader((record / "RECORD").read_text("utf-8").splitlines())
    except OSError:
        return {}
    found = {}
    for file in (Path(row[0]) for row in rows if row and row[0].endswith((".py", ".so"))):
        packages = (each for each in reversed(file.parents[:-1]) if (record.parent / each / "__init__.py").is_file())
        top = next(packages, file)
        names = [*top.parts[:-1], top.name.partition(".")[0]]
        if all(map(str.isidentifier, names)) and (record.parent / top).exists():
            found[".".join(names)] = record.parent / top
    return found


def _source_of(installed: Path, project: Path) -> Path | None:
    """Where the project has this package or module. A setup.py may keep it anywhere, and under another name."""
    for folder in (*map(Path, source_folders(project)), project):
        if (source := folder / installed.name).is_file() or (source / "__init__.py").is_file():
            return source if installed.suffix != ".so" else None
    if not installed.is_dir():
        files = (file for file in project_files(project) if file.name == installed.name and file.suffix == ".py")
        return min(files, key=lambda file: len(file.parts), default=None)
    names = set(_files(installed))

    def likeness(source: Path) -> tuple[bool, int]:
        return source.name == installed.name, len(names.intersection(_files(source)) - {"__init__.py"})

    packages = [file.parent for file in project_files(project) if file.name == "__init__.py"]
    return max((package for package in packages if any(likeness(package))), key=likeness, default=None)
