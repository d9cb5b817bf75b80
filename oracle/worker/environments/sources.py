"""Makes a Python process import the project's source in place of an installed copy of it.

Like `imports`, this runs under any Python from 3.9, in processes that know nothing of oracle.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import TypedDict

    class Replacement(TypedDict):
        installed: str
        source: str | None
        built: list[str]
        """The modules that only the installed copy has, and that may be taken from it."""
        uncompiled: str | None
        """A source file that is newer than the compiled modules."""
        stale: bool


REPLACEMENTS = "ORACLE_REPLACEMENTS"
"""A JSON object with a `Replacement` for the name of each package."""


class SourceFinder:
    def __init__(self, replacements: dict[str, Replacement]) -> None:
        self._replacements = replacements
        self._replaced: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._replacements:
            return self._package(name, path)
        package = next((each for each in self._replaced if name.startswith(f"{each}.")), None)
        if package is None or PathFinder.find_spec(name, path):
            return None
        replacement = self._replacements[package]
        folder = os.path.join(replacement["installed"], *name[len(package) + 1 :].split(".")[:-1])
        spec = PathFinder.find_spec(name, [folder])
        return spec if spec and spec.origin in replacement["built"] else None

    def _package(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
        replacement = self._replacements[name]
        # A command may start another Python on purpose, and that one keeps the copy that it has.
        if spec is None or not _is_installed(spec.origin, replacement):
            return None
        source = replacement["source"]
        if source is None or replacement["uncompiled"]:
            raise RuntimeError(_stale(name, replacement))  # an ImportError would be caught by a fallback to Python
        self._replaced.add(name)
        return spec_from_file_location(name, os.path.join(source, "__init__.py") if os.path.isdir(source) else source)


def _is_installed(file: str | None, replacement: Replacement) -> bool:
    return f"{os.path.realpath(file or os.sep)}{os.sep}".startswith(os.path.realpath(replacement["installed"]) + os.sep)


def _stale(name: str, replacement: Replacement) -> str:
    changed = replacement["uncompiled"] or replacement["source"]
    return (
        f"{name} comes from the installed copy in {replacement['installed']}, which is out of date with {changed}; "
        "install the project again, best with pip install -e ."
    )


def install() -> None:
    replacements = json.loads(os.environ[REPLACEMENTS])
    for name, replacement in replacements.items():
        if replacement["stale"] and _is_installed(getattr(sys.modules.get(name), "__file__", None), replacement):
            raise RuntimeError(_stale(name, replacement))
    sys.meta_path.insert(0, SourceFinder(replacements))
