"""Finds the code that a side names, and gives it the shape of an adapter."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from contextlib import suppress

from oracle.adapter import Adapter, context
from oracle.errors import OracleError, nearest
from oracle.worker.targets import BUNDLED, FORMS, parse_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from importlib.metadata import EntryPoint
    from types import ModuleType
    from typing import Any

ENTRY_POINTS = "oracle.adapters"
_CO_COROUTINE = 0x80  # as in inspect, which is slow to import


class Function(Adapter):
    """Any callable as an adapter."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.run = function  # type: ignore[method-assign]
        if isinstance(function, type):
            self.notes = [f"{function.__name__} was called as a constructor; its methods were not exercised"]


def load_side(target: object, args: Sequence[object] = (), options: Mapping[str, object] | None = None) -> Adapter:
    """The adapter for a side string, callable, adapter or adapter class. It is not yet set up."""
    if isinstance(target, str):
        target, argument = find_side(target)
        args = (*argument, *args)
    if isinstance(target, type) and issubclass(target, Adapter):
        target, args, options = target(*args, **(options or {})), (), None
    if isinstance(target, Adapter):
        if options:
            raise OracleError("options are for an adapter class, and this side is an instance already")
        if all(getattr(type(target), name) is getattr(Adapter, name) for name in ("run", "run_batch")) and (
            "run" not in vars(target)
        ):
            raise OracleError(f"{type(target).__name__} does not define run()", hint="add def run(self, input)")
        for name in ("setup", "teardown"):
            if getattr(getattr(getattr(target, name), "__code__", None), "co_flags", 0) & _CO_COROUTINE:
                hint = "make it a plain def; run may be async, and can open what it needs on its first call"
                raise OracleError(f"{type(target).__name__}.{name} is async, so it would never run", hint=hint)
        return target
    if not callable(target):
        raise OracleError(f"it is a {type(target).__name__}, not a callable or an Adapter")
    if args or options:
        target = functools.partial(target, *args, **(options or {}))
    return Function(target)


def resolve(name: object) -> Any:
    """The object that "module:name" or "path/to/file.py:name" stands for. Anything but a string stands for itself."""
    if not isinstance(name, str):
        return name
    home, _, attributes = name.rpartition(":")
    found: Any = resolve_module(name)
    for attribute in attributes.split("."):
        try:
            found = getattr(found, attribute)
        except AttributeError:
            public = [member for member in dir(found) if not member.startswith("_")]
            raise OracleError(f"{home} has no {attribute!r}", hint=nearest(attribute, public)) from None
    return found


def resolve_module(name: str) -> ModuleType:
    """The module of "module:name" or "path/to/file.py:name"."""
    home, _, attributes = name.rpartition(":")
    if not home or not attributes:
        raise OracleError(f"{name!r} is not of the form module:name or file.py:name")
    return _import_file(home) if home.endswith(".py") else _import(home)


def find_side(text: str) -> tuple[Any, tuple[str, ...]]:
    """Import what a side string names. Returns that, and the argument that the string holds for it."""
    scheme, colon, rest = text.partition(":")
    target = parse_target(text)
    if target.bundled:
        adapter = resolve(BUNDLED[target.kind])
        if target.code:
            adapter.import_app(target.code)
        if hasattr(adapter, "import_libraries"):  # now, so that a host has them and its workers need not import them
            with suppress(Exception):  # the adapter's set-up will say what is wrong
                adapter.import_libraries(target.argument)
        return adapter, (target.argument,) if colon else ()
    try:
        return resolve(text), ()
    except OracleError as error:
        if colon and not isinstance(error, _NoModule) and all(map(str.isidentifier, rest.split("."))):
            raise
        # Listing entry points is slow, so it comes last.
        installed = _entry_points()
        if scheme in installed:
            return installed[scheme].load(), (rest,) if colon else ()
        if scheme in FORMS:
            raise OracleError(error.message, hint=f"write {FORMS[scheme][1]}") from None
        if colon:
            raise
    if "." in text and not text.endswith(".py"):
        raise OracleError("no adapter has this name", hint=f"did you mean {':'.join(text.rsplit('.', 1))!r}?")
    hint = f"write module:function, file.py:function or cmd:COMMAND; {nearest(text, [*BUNDLED, *installed])}"
    raise OracleError("no adapter has this name", hint=hint)


def _entry_points() -> dict[str, EntryPoint]:
    from importlib.metadata import distributions

    return {point.name: point for dist in distributions() for point in dist.entry_points if point.group == ENTRY_POINTS}


class _NoModule(OracleError):
    pass


def _import(module: str) -> ModuleType:
    if not all(module.split(".")):
        raise _NoModule(f"{module!r} is not a module's name")
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name and f"{module}.".startswith(f"{error.name}."):
            raise _NoModule(
                f"no module named {error.name!r}", hint="install it, or name its file: path.py:name"
            ) from None
        raise


def import_name(path: str) -> tuple[str, list[str]]:
    """The folder above a source file's outermost package, and the parts of the file's dotted name from there."""
    folder, parts = os.path.dirname(path), [os.path.basename(path)[:-3]]
    while os.path.isfile(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    return folder, parts


def _import_file(name: str) -> ModuleType:
    """Import a file under the name that it would have on the path, so that its package and neighbours work."""
    path = os.path.abspath(os.path.join(context.root, name))
    if not os.path.isfile(path):
        raise OracleError(f"there is no file {name}", hint=f"relative paths start from {context.root}")
    folder, parts = import_name(path)
    if parts[-1] == "__init__":
        parts.pop()
    if folder not in sys.path:
        sys.path.insert(0, folder)
    from importlib import util

    module = ".".join(parts)
    try:
        spec = util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.origin and os.path.realpath(spec.origin) == os.path.realpath(path):
        return importlib.import_module(module)
    # The name is taken, as by json.py or a second impl.py. Importing it would load the other file.
    module = f"{parts[-1].replace('.', '_')}_{abs(hash(path)):x}"
    if module not in sys.modules:
        spec = util.spec_from_file_location(module, path)
        assert spec
        assert spec.loader
        sys.modules[module] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[module])
    return sys.modules[module]
