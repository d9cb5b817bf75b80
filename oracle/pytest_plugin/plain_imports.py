"""Keeps pytest from rewriting the assertions in oracle's own modules, as it does for every package with a plugin.

That gains nothing here, and makes each import slower. Where pytest cannot use its cache, as in a new CI job, it
parses some 170 modules in every run.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # Without this word, a later pytest run in the same process would warn that the module was not rewritten.
        module.__doc__ = f"{module.__doc__}\nPYTEST_DONT_REWRITE"


class _Finder:
    """Finds the source files that pytest's finder would, before that one is asked."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("oracle.") else None
        if not (spec and spec.origin and type(spec.loader) is SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> None:
    """Have all later imports of oracle's modules pass pytest by."""
    sys.meta_path[:] = [_Finder(), *(each for each in sys.meta_path if not isinstance(each, _Finder))]
