"""Which names of a package are public, and which name each of its objects goes by."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType

from oracle.worker.identity import is_standard

_NOT_CODE = frozenset({"test", "tests", "conftest", "benchmarks"})


def is_test(module: str) -> bool:
    """Whether a dotted name, or a path with dots for its slashes, is that of test code."""
    return any(part in _NOT_CODE or part.startswith("test_") or part.endswith("_test") for part in module.split("."))


def is_private(name: str) -> bool:
    return name.startswith("_") and not (name.startswith("__") and name.endswith("__"))


def public_class(cls: type) -> type:
    """The nearest class whose name a caller may rely on."""
    return next(base for base in cls.__mro__ if not base.__name__.startswith("_"))


class Names:
    """The public names of some packages, as far as their modules have been imported."""

    def __init__(self, packages: Sequence[str]) -> None:
        self.packages = tuple(packages)
        self._prefixes = tuple(f"{package}." for package in packages)
        self._by_id: dict[int, tuple[str, object]] = {}
        self._covered: dict[str, bool] = {}
        self._modules_seen = 0

    def covers(self, module: object) -> bool:
        """Whether this is the name of a module of the packages, other than their tests."""
        if not isinstance(module, str):
            return False
        if module not in self._covered:
            self._covered[module] = f"{module}.".startswith(self._prefixes) and not is_test(self._inner(module))
        return self._covered[module]

    def is_public(self, module: str) -> bool:
        return self.covers(module) and "._" not in f".{self._inner(module)}"

    def _inner(self, module: str) -> str:
        return next(module[len(prefix) :] for prefix in self._prefixes if f"{module}.".startswith(prefix))

    def owns(self, cls: type) -> bool:
        """Whether a class is of the packages, or derives from one that is."""
        return any(self.covers(base.__module__) for base in cls.__mro__[:-1])

    def of(self, value: object) -> str | None:
        """The shortest public name of a function, class or other object. It outlasts a move to another module."""
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            self._index()
        found = self._by_id.get(id(value))
        return found and found[0]

    def _index(self) -> None:
        def rank(entry: tuple[str, object]) -> tuple[int, bool, str]:
            name, value = entry
            own = value.__name__ if isinstance(value, (type, type(rank))) else ""
            return name.count("."), not name.endswith(f".{own}"), name

        exported = [entry for entry in self.exported() if self.owns(type(entry[1])) or _is_own_code(entry[1])]
        self._by_id = {id(entry[1]): entry for entry in sorted(exported, key=rank, reverse=True)}

    def import_all(self) -> None:
        """Import every public module that can be imported."""
        from importlib import import_module
        from pkgutil import iter_modules

        waiting = list(self.packages)
        for name in waiting:
            with suppress(BaseException):
                inner = iter_modules(getattr(import_module(name), "__path__", []), f"{name}.")
                waiting += [module.name for module in inner if self.is_public(module.name)]

    def exported(self) -> Iterator[tuple[str, object]]:
        """Each public name of each public module, with its value."""
        for name, module in list(sys.modules.items()):
            if self.is_public(name) and isinstance(module, ModuleType) and _is_reachable(name, module):
                listed = vars(module).get("__all__")
                for key, value in list(vars(module).items()):
                    if key.startswith("_") or isinstance(value, ModuleType):
                        continue
                    if key in listed if isinstance(listed, (list, tuple)) else self._is_meant(module, key, value):
                        yield f"{name}.{key}", value

    def _is_meant(self, module: ModuleType, key: str, value: object) -> bool:
        """Without `__all__`, a module exports what it defines, and a package also what it takes from its modules."""
        home = getattr(value, "__module__", None) if callable(value) else type(value).__module__
        if not callable(value) and not self.covers(home):
            return key.isupper()
        return home == module.__name__ or ("__path__" in vars(module) and self.covers(home))


def _is_own_code(value: object) -> bool:
    """False for data, and for a function of the standard library that a package passes on."""
    home = getattr(value, "__module__", None) if callable(value) else "builtins"
    module = sys.modules.get(home) if isinstance(home, str) else None
    return home != "builtins" and not (module and is_standard(module))


def _is_reachable(name: str, module: ModuleType) -> bool:
    """False where a function has taken the module's name in its package."""
    parent, _, last = name.rpartition(".")
    return not parent or getattr(sys.modules.get(parent), "__dict__", {}).get(last, module) is module
