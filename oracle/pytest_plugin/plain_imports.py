"""Keeps pytest from rewriting the assertions in oracle's own modules, as it does for every package with a plugin.

That gains nothing here, and makes each import slower. Where pytest cannot use its cache, as in a new CI job, it
parses some 170 modules in every run.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

_REWRITER = "AssertionRewritingHook"


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # Without this word, a later pytest run in the same process would warn that the module was not rewritten.
        module.__doc__ = f"{module.__doc__}\nPYTEST_DONT_REWRITE"


class _Finder:
    """Finds oracle's modules through every finder after it but pytest's."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("oracle."):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        others = (each for each in later if hasattr(each, "find_spec") and type(each).__name__ != _REWRITER)
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> None:
    """Have all later imports of oracle's modules pass pytest by."""
    sys.meta_path[:] = [_Finder(), *(each for each in sys.meta_path if not isinstance(each, _Finder))]
