"""The part of the standard library that only computes, and whether anything has changed how it behaves."""

import abc
import codecs
import copyreg
import encodings
import gc
import locale
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from oracle.adapter import observed
from oracle.worker.identity import is_standard

_WATCHED = frozenset({
    "abc", "array", "base64", "binascii", "bisect", "builtins", "cmath", "collections", "collections.abc", "copy",
    "dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools", "hashlib", "heapq", "ipaddress",
    "itertools", "json", "json.decoder", "json.encoder", "json.scanner", "math", "numbers", "operator", "re",
    "re._compiler", "re._parser", "statistics", "string", "struct", "textwrap", "unicodedata", "urllib.parse", "zlib",
    "contextlib", "io", "reprlib", "types", "oracle.adapter",
})  # fmt: skip
_UNWATCHED = ("typing", "urllib", "warnings")
"""Libraries patch `typing` for good, and pytest patches `warnings` for each test."""
_COMPUTING = frozenset(f"{mark}{name}" for name in (*_WATCHED, *_UNWATCHED) for mark in ("", "_"))
"""All of those, with their parts in C."""

LEADS_OUTSIDE = frozenset({
    "open", "input", "eval", "exec", "globals", "breakpoint", "help", "exit", "quit", "now", "utcnow", "today",
    "register", "get_type_hints", "__import__", "__annotations__", "__builtins__", "__globals__", "__subclasses__",
    "gi_frame", "tb_frame", "FileIO", "open_code", "chdir",
})  # fmt: skip
"""The names by which code gets from those modules to files, the clock, or objects that it does not hold."""

_PLUMBING = ("builtins", "oracle.adapter")
"""Their objects are functions, modules, and the `context` that each worker fills in."""
_WRAPPERS = (classmethod, staticmethod, property, partial, MethodType)
Store = dict[Any, Any] | MappingProxyType[Any, Any] | list[Any] | set[Any]


def only_computes(module: object) -> bool:
    """Whether the module with this name is one whose functions answer from their arguments alone."""
    return module in _COMPUTING and _is_standard(module)


class StandardState:
    """How those modules stand at one moment. A fork that is made then has a copy, with which it checks itself."""

    def __init__(self) -> None:
        self._settings = _settings()
        self._stores = list(_stores())
        self._copies = [store.copy() for store in self._stores]
        handlers = next((table for table in _codec_tables() if isinstance(table, dict)), {})
        self._foreign_handlers = [name.encode() for name, each in handlers.items() if not _is_their_own(each)]
        # Libraries add to these two as a matter of course. A description refuses a class that has a reducer.
        closed = (store for store in self._stores if store is not handlers and store is not copyreg.dispatch_table)
        members = chain.from_iterable(map(_members, closed))
        self._is_pristine = len(_codec_tables()) == 2 and all(map(_is_their_own, members))

    def covers(self, description: bytes) -> bool:
        """False where the side could reach a mock or other foreign code, whose own state nothing here watches."""
        return self._is_pristine and not any(name in description for name in self._foreign_handlers)

    def has_same_members(self) -> bool:
        """Whether nothing in the modules and their classes has been assigned or added since."""
        try:
            return self._stores == self._copies
        except Exception:  # a new member may refuse to be compared
            return False

    def is_current(self) -> bool:
        """Whether the members, and the settings of this process that they read, are as they were."""
        return self._settings == _settings() and self.has_same_members()


def _settings() -> tuple[object, ...]:
    return (
        list(map(sys.modules.get, _WATCHED)),
        abc.get_cache_token(),
        locale.setlocale(locale.LC_ALL),
        os.environ.get("TZ"),
        time.tzname,
        sys.get_int_max_str_digits(),
        list(warnings.filters),
    )


def _stores() -> Iterator[Store]:
    """The namespaces of the modules, their classes and their objects, and their public lists and tables.

    `observed` is left out, since each worker empties it.
    """
    yield from _codec_tables()
    owners: list[object] = list(filter(None, map(sys.modules.get, _WATCHED)))
    seen = set(map(id, owners))
    for owner in owners:
        yield (members := vars(owner))
        for name, member in list(members.items()):
            kind = type(member)
            if kind in (list, dict, set) and not name.startswith("_") and member is not observed:
                yield member
            elif id(member) not in seen and _has_namespace(member):
                seen.add(id(member))
                owners.append(member)


def _members(store: Store) -> Iterable[object]:
    """All but what an import hook, such as pytest's, adds to a module."""
    if isinstance(store, dict | MappingProxyType):
        return (member for name, member in store.items() if name not in ("__loader__", "@pytest_ar"))
    return store


def _has_namespace(member: object) -> bool:
    kind = type(member)
    if issubclass(kind, type):
        return vars(member).get("__module__") in _WATCHED
    return bool(kind.__dictoffset__) and kind.__module__ in _WATCHED and kind.__module__ not in _PLUMBING


@cache
def _codec_tables() -> list[Store]:
    """The search functions and the error handlers of `str.encode`. Python lists them nowhere."""
    search, strict = encodings.search_function, codecs.strict_errors
    return [
        table
        for table in gc.get_referrers(search, strict)
        if (type(table) is list and table[0] is search) or (type(table) is dict and table.get("strict") is strict)
    ]


def _is_their_own(member: object) -> bool:
    kind = type(member)
    if kind in _WRAPPERS:
        return all(map(_is_their_own, gc.get_referents(member)))
    if type(member) is FunctionType:
        return member.__code__.co_filename == "<string>" or _is_standard(member.__globals__.get("__name__"))
    if type(member) is ModuleType:
        return is_standard(member)
    return _is_standard(type.__getattribute__(member if issubclass(kind, type) else kind, "__module__"))


def _is_standard(name: object) -> bool:
    module = sys.modules.get(name) if isinstance(name, str) and name != "unittest.mock" else None
    return type(module) is ModuleType and (name == "oracle.adapter" or is_standard(module))
