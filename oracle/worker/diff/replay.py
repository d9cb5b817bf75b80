"""Runs one call, and gives what its caller could see as the fields of an outcome."""

from __future__ import annotations

import ast
import io
import os
import re
import shutil
import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from types import ModuleType

from oracle.values.node import OBJECT, Frozen, Node
from oracle.values.wire import dump_frozen
from oracle.worker.diff.fence import Fence
from oracle.worker.diff.names import Names, public_class
from oracle.worker.diff.spelling import is_data
from oracle.worker.diff.trace import RESULT, Trace
from oracle.worker.diff.tracing import Tracer
from oracle.worker.diff.view import CALL_MODULE, Viewer
from oracle.worker.errors import Sorter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Fields = dict[str, "Any"]

_FILE = "<call>"
_MOST_PRINTED = 100_000
_MISSING = re.compile(r"(?:has no attribute|No module named|cannot import name|unexpected keyword argument) '([\w.]+)'")
_WRONG_ARGUMENTS = re.compile(r"\(\) (?:takes|missing|got) ")


def set_aside(reason: str) -> Fields:
    return {"kind": "unsupported", "message": reason}


class Replayer:
    """Runs calls in this process, which it fences in for good."""

    def __init__(
        self, names: Names, tracer: Tracer, scratch: str, places: Mapping[str, str], *, messages: bool
    ) -> None:
        self._names, self._tracer, self._scratch, self._messages = names, tracer, scratch, messages
        self._places = {scratch: "<scratch>", **places}
        self._sorter = Sorter(None, None)
        self._fence = Fence(scratch)
        self.may_have_set_state = False
        """True once a function has returned nothing, so that its work may lie in a global variable."""

    def printed_by(self, script: str) -> str:
        """What a script prints, and the class of the error that it ends with."""
        printed = io.StringIO()
        os.chdir(self._scratch)
        with redirect_stdout(printed):
            try:
                exec(script, {"__name__": CALL_MODULE})
            except BaseException as error:
                print(type(error).__name__)
        return Viewer(self._names, self._places, messages=True).text(printed.getvalue())

    def run(self, text: str) -> Fields:
        """Only the last statement is compared, unless an earlier one raises."""
        self._clear_scratch()
        self._fence.attempts.clear()
        statements = ast.parse(text).body
        scope: dict[str, Any] = {"__name__": CALL_MODULE}
        makers: dict[str, str] = {}
        viewer = Viewer(self._names, self._places, messages=self._messages)
        out, err = io.StringIO(), io.StringIO()
        result: object = None
        error: BaseException | None = None
        self._tracer.start()
        with warnings.catch_warnings(record=True) as warned, redirect_stdout(out), redirect_stderr(err):
            warnings.simplefilter("always")
            for step, statement in enumerate(statements):  # noqa: B007
                for stream in (out, err):
                    stream.seek(stream.truncate(0))
                warned.clear()
                self._tracer.first = None
                try:
                    result = self._execute(statement, scope)
                except BaseException as raised:
                    error = raised
                function = self._function(statement, scope, makers)
                if error:
                    break
                makers |= {name.id: function for name in getattr(statement, "targets", ()) if type(name) is ast.Name}
            if isinstance(error, MemoryError):
                raise error
            fields = self._raised(error, viewer) if error else {"kind": "returned", "blob": _dump(viewer, result)}
            observed: dict[str, Frozen] = {"error": viewer.error(error)} if error else {}
            observed["after"] = {name: viewer.whole(scope[name]) for name in _variables(statement) if name in makers}
        lines, features = self._tracer.stop()
        observed["warnings"] = dict(
            self._warning(each, viewer) for each in warned if each.category is not ResourceWarning
        )
        printed = {"stdout": out.getvalue(), "stderr": err.getvalue()}
        observed["printed"] = {name: viewer.text(each[:_MOST_PRINTED]) for name, each in printed.items() if each}
        observed["files"] = self._written()
        fields["observed"] = tuple((name, dump_frozen(part)) for name, part in sorted(observed.items()) if part)
        if not viewer.faithful:
            fields = set_aside("a part of its result cannot be read")
        if self._fence.attempts:
            fields = set_aside(f"{function} tried to {self._fence.attempts[0]}")
        self.may_have_set_state |= result is None and not error and not observed["after"]
        classes = {name: self._class_name(type(scope[name])) or type(scope[name]).__name__ for name in makers}
        if result is not None and not is_data(result):
            classes[RESULT] = self._class_name(type(result)) or type(result).__name__
        unfinished = step if step < len(statements) - 1 else None
        stopped = self._fence.attempts[0] if self._fence.attempts else None
        trace = Trace(function, unfinished, _missing(error), stopped, lines, features, classes)
        return {**fields, "remarks": {"call": trace}}

    def _execute(self, statement: ast.stmt, scope: dict[str, Any]) -> object:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                self._import(alias.name)
                scope[alias.name.partition(".")[0]] = sys.modules[alias.name.partition(".")[0]]
            return None
        if not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), _FILE, "exec", dont_inherit=True), scope)
            return None
        return eval(compile(ast.Expression(statement.value), _FILE, "eval", dont_inherit=True), scope)

    def _import(self, name: str) -> None:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            if not (self._names.covers(error.name) and f"{name}.".startswith(f"{error.name}.")):
                raise
            self._stand_in(str(error.name))
            self._import(name)

    def _stand_in(self, name: str) -> None:
        """A module that has moved is no difference, so one that is gone finds its names wherever they are now."""
        self._names.import_all()

        def find(key: str) -> object:
            for exported, value in self._names.exported():
                if exported.endswith(f".{key}"):
                    return value
            raise AttributeError(f"module {name!r} has no attribute {key!r}")

        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__getattr__=find, __path__=[])
        parent, _, last = name.rpartition(".")
        setattr(sys.modules[parent], last, module)

    def _raised(self, error: BaseException, viewer: Viewer) -> Fields:
        fields = self._sorter.describe(error, detailed=False)
        kind = "rejected" if fields["kind"] == "rejected" or self._names.owns(type(error)) else "failed"
        return {"kind": kind, "error": public_class(type(error)).__name__, "message": viewer.text(fields["message"])}

    def _warning(self, warning: warnings.WarningMessage, viewer: Viewer) -> tuple[str, str | bool]:
        return public_class(warning.category).__name__, viewer.text(str(warning.message)) if self._messages else True

    def _class_name(self, cls: type) -> str | None:
        return next(filter(None, map(self._names.of, cls.__mro__)), None)

    def _function(self, statement: ast.stmt, scope: Mapping[str, object], makers: Mapping[str, str]) -> str:
        """The public name of what a statement calls. A returned closure or iterator goes by the function that made it."""
        node = getattr(statement, "value", statement)
        called = node.func if isinstance(node, ast.Call) else node
        parts: list[str] = []
        while isinstance(called, ast.Attribute):
            parts.insert(0, called.attr)
            called = called.value
        head = called.id if isinstance(called, ast.Name) else ""
        if head not in makers and self._names.covers(dotted := ".".join([head, *parts])):
            return dotted
        method = parts[0] if head in makers and parts else self._tracer.first or ""
        variables = [name for name in (head, *_variables(statement)) if name in makers]
        for name in variables:
            if owner := self._class_name(type(scope[name])):
                return f"{owner}.{method}" if method and ((name == head and parts) or method[:2] == "__") else owner
        inner = [each for each in ast.walk(statement) if isinstance(each, (ast.Attribute, ast.alias))]
        named = [*(makers[name] for name in variables), *(ast.unparse(each).partition("(")[0] for each in inner)]
        return next(filter(self._names.covers, named), self._names.packages[0])

    def _written(self) -> dict[str, bytes]:
        files = {}
        for folder, _, names in os.walk(self._scratch):
            for path in (os.path.join(folder, name) for name in names):
                if os.path.isfile(path):
                    with suppress(OSError), open(path, "rb") as file:
                        files[os.path.relpath(path, self._scratch)] = file.read(_MOST_PRINTED)
        return files

    def _clear_scratch(self) -> None:
        os.chdir(self._scratch)
        for entry in list(os.scandir(self._scratch)):
            with suppress(OSError):
                shutil.rmtree(entry.path) if entry.is_dir(follow_symlinks=False) else os.remove(entry.path)


def _dump(viewer: Viewer, result: Any) -> bytes:
    if hasattr(type(result), "__await__"):
        import asyncio

        try:
            seen = Node(OBJECT, "awaitable", viewer.whole(asyncio.new_event_loop().run_until_complete(result)))
        except Exception as error:
            seen = Node(OBJECT, "awaitable", None, {"raises": public_class(type(error)).__name__})
        return dump_frozen(seen)
    return dump_frozen(viewer.whole(result))


def _variables(statement: ast.stmt) -> list[str]:
    return list(dict.fromkeys(node.id for node in ast.walk(statement) if isinstance(node, ast.Name)))


def _missing(error: BaseException | None) -> str | None:
    """The name or parameter that a call asked for and this version lacks."""
    if not isinstance(error, (AttributeError, ImportError, TypeError)):
        return None
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last and last.tb_frame.f_code.co_filename not in (_FILE, __file__):
        return None
    found = _MISSING.search(str(error))
    return found[1] if found else "arguments" if _WRONG_ARGUMENTS.search(str(error)) else None
