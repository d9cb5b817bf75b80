"""Watches the installed libraries that a side in this process shares with another side.

A library's state cannot be copied as the user's own is, since its threads and imports rely on it. So a cached function
is cleared once a side has filled it, and any other store that a side adds to is reported.
"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import _lru_cache_wrapper
from types import FunctionType, ModuleType

from oracle.runner.launch import Launch
from oracle.runner.reach import reachable
from oracle.worker.identity import is_library

_MOST_OBJECTS = 50_000
Store = dict[object, object] | list[object] | set[object] | deque[object]


class LibraryState:
    """The stores in the libraries that both `launch` and one of the `others` use."""

    def __init__(self, launch: Launch, others: Sequence[Launch]) -> None:
        self.filled: str | None = None
        """The name of a store that this side has added data to."""
        ours = [value for value, _ in reachable(launch, _MOST_OBJECTS)]
        theirs = {id(value): value for other in others for value, _ in reachable(other, _MOST_OBJECTS)}
        packages = set(map(_package_of, ours)) & set(map(_package_of, theirs.values()))
        packages = {name for name in packages - sys.stdlib_module_names if is_library(sys.modules.get(name))} - {
            "oracle"
        }
        modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]
        self._stores: list[tuple[str, Store]] = []
        self._caches: list[_lru_cache_wrapper[object]] = []
        for name, value in _attributes([*(each for each in ours if id(each) in theirs), *modules], packages):
            if type(value) is _lru_cache_wrapper:
                self._caches.append(value)
            elif issubclass(type(value), dict | list | set | deque) and isinstance(value, dict | list | set | deque):
                self._stores.append((name, value))

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Run the side inside this."""
        sizes = [len(store) for _, store in self._stores]
        misses = [cache.cache_info().misses for cache in self._caches]
        yield
        for cache, before in zip(self._caches, misses, strict=True):
            if cache.cache_info().misses != before:
                cache.cache_clear()
        for (name, store), before in zip(self._stores, sizes, strict=True):
            if len(store) > before and _holds_data(store):
                self.filled = name


def _holds_data(store: Store) -> bool:
    """False for a registry of classes or functions, which libraries fill as they are first used."""
    entries = list(store.items()) if isinstance(store, dict) else [(item, item) for item in list(store)]
    return not all(isinstance(key, type) or callable(value) for key, value in entries)


def _attributes(roots: Iterable[object], packages: set[str]) -> Iterator[tuple[str, object]]:
    """The attributes of these packages' modules, classes and objects that the roots lead to, with their names."""
    queue, seen = deque(roots), set[int]()
    while queue and len(seen) < _MOST_OBJECTS:
        owner = queue.popleft()
        if id(owner) not in seen and (package := _package_of(owner)) in packages:
            seen.add(id(owner))
            with suppress(AttributeError):
                members = vars(owner) if issubclass(type(owner), type) else object.__getattribute__(owner, "__dict__")
                for name, value in list(members.items()):
                    if not str(name).startswith("__"):
                        yield f"{name} in {package}", value
                        queue.append(value)


def _package_of(value: object) -> str:
    if type(value) is ModuleType:
        name = vars(value).get("__name__")
    elif issubclass(type(value), FunctionType | type | _lru_cache_wrapper):
        name = getattr(value, "__module__", None)
    else:
        name = type(value).__module__
    return str(name).partition(".")[0]
