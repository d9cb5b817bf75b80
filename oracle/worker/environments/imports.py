"""Holds a Python process to its environment, and records what it loads from there.

The import path alone cannot do that. An editable install, a script's own folder or a later `sys.path.insert` would
supply today's files, and the two sides would agree. This runs under any Python from 3.9, in processes that know
nothing of oracle, so it imports almost nothing and takes its settings from environment variables.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

WORK_TREE = "ORACLE_WORK_TREE"
CHECKOUT = "ORACLE_CHECKOUT"
PACKAGES = "ORACLE_PACKAGES"
INSTALLED = "ORACLE_INSTALLED"
"""The top-level names of installed copies of the project, whose files are recorded as well."""
LOADED = "ORACLE_LOADED"
"""A folder that gets a link to each file loaded from the environment, and to the prefix of each Python started."""
READ_TODAY = "today "
"""What the name of a link in that folder starts with, if its file is one of the work tree that was opened."""

_TOOL_FOLDERS = {"site-packages", "dist-packages", "node_modules"}


def within(path: str, folder: str) -> bool:
    return bool(folder) and f"{path}{os.sep}".startswith(os.path.join(folder, ""))


def counterpart(path: str, work_tree: str, checkout: str) -> str | None:
    """Where a path of the project lies in the checkout. None for any other, such as one in the project's .venv."""
    real = os.path.realpath(path)
    if not within(real, work_tree) or within(real, checkout):
        return None
    parts = os.path.relpath(real, work_tree).split(os.sep)
    folders = [os.path.join(work_tree, *parts[:end]) for end in range(1, len(parts) + 1)]
    installed = _TOOL_FOLDERS.intersection(parts) or any(
        os.path.exists(os.path.join(folder, sign)) for folder in folders for sign in ("pyvenv.cfg", "conda-meta")
    )
    return None if installed else os.path.normpath(os.path.join(checkout, *parts))


class Finder:
    """Stands first on `sys.meta_path`, and corrects what the finders after it would give."""

    def __init__(self) -> None:
        self._work_tree, self._checkout, self._packages = (
            os.environ.get(name, "") for name in (WORK_TREE, CHECKOUT, PACKAGES)
        )
        self._installed = os.environ.get(INSTALLED, "").split()
        # A worker's own code must stay today's, even where the project is oracle.
        self._spared = "oracle." if "oracle" in sys.modules else " "

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith(self._spared):
            return None
        # A finder that was put in front of this one has had its turn, and may be the one that is asking.
        others = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location:
            return spec
        spec = self._released(spec, path) or self._at_revision(spec, path)
        origin = str(spec.origin)
        if within(origin, self._packages) or within(origin, self._checkout) or name.split(".")[0] in self._installed:
            _record(name, origin)
        return spec

    def _released(self, spec: ModuleSpec, path: Sequence[str] | None) -> ModuleSpec | None:
        """The module as the release has it, or None where it is no part of the release."""
        package = self._packages and PathFinder.find_spec(spec.name.partition(".")[0], [self._packages])
        if not package or not package.has_location:
            return None
        found = package if path is None else PathFinder.find_spec(spec.name, path)
        if found is None:
            raise _absent(spec, "in the release that @pip= names")
        return found

    def _at_revision(self, spec: ModuleSpec, path: Sequence[str] | None) -> ModuleSpec:
        moved = self._moved(str(spec.origin))
        if moved is None:
            return spec
        if os.path.isfile(moved):
            from importlib.util import spec_from_file_location

            found = spec_from_file_location(spec.name, moved)
        else:
            # It may have been a package then and be a single file now, or have been compiled.
            search = [self._moved(entry) or entry for entry in (sys.path if path is None else path)]
            found = PathFinder.find_spec(spec.name, search)
        if found is None or (found.has_location and self._moved(str(found.origin))):
            raise _absent(spec, "at the revision that @git= names (if it is generated, see --build)")
        return found

    def _moved(self, path: str) -> str | None:
        return counterpart(path, self._work_tree, self._checkout) if self._checkout else None


def _absent(spec: ModuleSpec, where: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"No module named {spec.name!r} {where}; {spec.origin} is not used", name=spec.name)


def _record(name: str, path: str) -> None:
    # Links, because thousands of processes may record the same file, and then all but the first do nothing.
    if folder := os.environ.get(LOADED):
        try:
            os.symlink(path, os.path.join(folder, name))
        except OSError:
            return


def install() -> None:
    _record(f"python-{os.stat(sys.prefix).st_ino}", sys.prefix)
    if os.environ.get(CHECKOUT) or os.environ.get(PACKAGES):
        sys.meta_path.insert(0, Finder())
    if os.environ.get(CHECKOUT) and os.environ.get(LOADED):
        _record_reads(os.path.join(os.environ[WORK_TREE], ""))


def _record_reads(work_tree: str) -> None:
    """A path that is written in the code, or in a settings file, still leads to the work tree."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            # Imports are the finder's business, and a normalizer's file is meant to be today's.
            if path.startswith(work_tree) and not path.endswith((".py", ".pyc")) and not arguments[2] & os.O_WRONLY:
                _record(f"{READ_TODAY}{hash(path):x}", path)

    sys.addaudithook(hook)


def export(variables: dict[str, str]) -> None:
    """Set variables for what a worker starts, which must not bear on how the worker itself starts."""
    os.environ.update(variables)


def load_helper(alias: str, file: str, package: str) -> None:
    """Import today's copy of a file under a name of its own. What it imports comes from the environment."""
    from importlib.machinery import SourceFileLoader

    module = sys.modules[alias] = type(sys)(alias)
    module.__file__, module.__package__ = file, package
    SourceFileLoader(alias, file).exec_module(module)
