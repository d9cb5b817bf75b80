"""Runs one call, and gives what its caller could see as the fields of an outcome."""

from __future__ import annotations

import io
import os
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from traceback import walk_stack, walk_tb
from types import ModuleType

from oracle.values.node import OBJECT, Frozen, Node
from oracle.values.wire import dump_frozen
from oracle.worker.diff.fence import REFUSED, Fence, was_refused
from oracle.worker.diff.names import Names, public_class
from oracle.worker.diff.spelling import is_data
from oracle.worker.diff.statements import FILE, Statement, items_to_read, statements_of
from oracle.worker.diff.trace import AFTER, ANSWER, RESULT, Trace
from oracle.worker.diff.tracing import Tracer
from oracle.worker.diff.view import CALL_MODULE, Viewer
from oracle.worker.errors import Sorter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Fields = dict[str, "Any"]

_MOST_BYTES = 32 << 20
"""For a call that is read further than at first. The items of an endless iterator may grow and grow."""
_MISSING = re.compile(r"(?:has no attribute|No module named|cannot import name|unexpected keyword argument) '([\w.]+)'")
_WRONG_ARGUMENTS = re.compile(r"\(\) (?:takes|missing|got) ")


def set_aside(reason: str) -> Fields:
    return {"kind": "unsupported", "message": reason}


class _Printed(io.TextIOWrapper):
    """Stands for a standard stream, which takes bytes through its `buffer` too."""

    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        super().__init__(self._bytes, "utf-8", "surrogateescape", newline="", write_through=True)

    def close(self) -> None:
        """What was printed must outlast a call that closes the stream."""

    def take(self) -> str:
        written = self._bytes.getvalue()
        self._bytes.seek(self._bytes.truncate(0))
        return written.decode("utf-8", "surrogateescape")


class Replayer:
    """Runs calls in this process, which it fences in for good."""

    def __init__(
        self,
        names: Names,
        tracer: Tracer,
        scratch: str,
        places: Mapping[str, str],
        *,
        messages: bool,
        give_up: Callable[[Fields], object],
    ) -> None:
        """`give_up` answers for the running call and ends the process, so that the call cannot catch it and go on."""
        self._give_up = give_up
        self._names, self._tracer, self._scratch, self._messages = names, tracer, scratch, messages
        self._places = {scratch: "<scratch>", **places}
        self._sorter = Sorter(None, None)
        self._fence = Fence(scratch)
        self._clear_scratch()
        self.may_have_set_state = False
        """True once a function has returned nothing, so that its work may lie in a global variable."""

    def printed_by(self, script: str) -> str:
        """What a script prints, and the class of the error that it ends with."""
        printed = _Printed()
        with redirect_stdout(printed):
            try:
                exec(script, {"__name__": CALL_MODULE})
            except BaseException as error:
                print(type(error).__name__)
        return Viewer(self._names, self._places, messages=True).text(printed.take())

    def imports_harmlessly(self, module: str) -> bool:
        """False where the package's own top-level code tries to do harm. What its dependencies do is not its doing."""
        importing: list[object] = []

        def note(attempt: str) -> None:
            frames = (frame for frame, _ in walk_stack(sys._getframe()) if frame.f_code.co_name == "<module>")
            importing.append(next(frames).f_globals.get("__name__"))

        os.chdir(self._scratch)
        with self._fence.telling(note), suppress(BaseException):
            import_module(module)
        return not any(map(self._names.covers, importing))

    def run(self, call: str) -> Fields:
        """Only the last statement is compared, unless an earlier one raises."""
        self._tracer.clear()
        statements, scope = statements_of(call), {"__name__": CALL_MODULE}
        viewer = Viewer(
            self._names, self._places, messages=self._messages, run=self._tracer.run, items=items_to_read(call)
        )
        out, err = _Printed(), _Printed()
        done: list[Statement] = []
        result, error = None, None

        def stop(attempt: str) -> None:
            made = {name: each for each in done for name in each.makes}
            called = self._function(statement, scope, made, self._tracer.first or "")
            trace = Trace(called, None, None, attempt, *self._tracer.seen(), {})
            self._give_up({**set_aside(f"{called} tried to {attempt}"), "remarks": {"call": trace}})

        fenced = self._fence.telling(stop)
        with warnings.catch_warnings(record=True) as warned, redirect_stdout(out), redirect_stderr(err), fenced:
            warnings.simplefilter("always")
            for statement in statements:
                out.take()
                err.take()
                warned.clear()
                self._tracer.first = None
                try:
                    for module in statement.modules:
                        self._import(module)
                    result = self._tracer.run(eval, statement.code, scope)
                except MemoryError:
                    raise
                except BaseException as raised:
                    result, error = None, raised
                    break
                done.append(statement)
            if was_refused(error):
                stop(REFUSED)
            makers = {name: each for each in done for name in each.makes}
            function = self._function(statement, scope, makers, self._tracer.first or "")
            fields = self._raised(error, viewer) if error else {"kind": "returned", "blob": self._seen(result, viewer)}
            observed: dict[str, Frozen] = {"error": viewer.error(error)} if error else {}
            unread = ANSWER if viewer.left_unread else None
            observed["after"] = {name: viewer.whole(scope[name]) for name in statement.reads if name in makers}
            unread = unread or (AFTER if viewer.left_unread else None)
        observed["warnings"] = dict(
            self._warning(each, viewer) for each in warned if each.category is not ResourceWarning
        )
        printed = {"stdout": out.take(), "stderr": err.take()}
        observed["printed"] = {name: viewer.text(each) for name, each in printed.items() if each}
        observed["files"] = self._take_files()
        fields["observed"] = tuple((name, dump_frozen(part)) for name, part in sorted(observed.items()) if part)
        if not viewer.faithful:
            fields = set_aside("a part of its result cannot be read")
        elif items_to_read(call) and _size(fields) > _MOST_BYTES:
            fields = set_aside("its result is too large")
        self.may_have_set_state |= result is None and not (error or observed["after"])
        held = {name: scope[name] for name in makers} | ({} if is_data(result) else {RESULT: result})
        classes = {name: self._class_name(type(each)) or type(each).__name__ for name, each in held.items()}
        unfinished = len(done) if len(done) < len(statements) - 1 else None
        trace = Trace(
            function,
            unfinished,
            _missing(error),
            None,
            *self._tracer.seen(),
            classes,
            self._tracer.used_release,
            unread,
        )
        return {**fields, "remarks": {"call": trace}}

    def _seen(self, result: Any, viewer: Viewer) -> bytes:
        if not hasattr(type(result), "__await__"):
            return dump_frozen(viewer.whole(result))
        import asyncio

        try:
            awaited = self._tracer.run(asyncio.new_event_loop().run_until_complete, result)
        except Exception as error:
            return dump_frozen(Node(OBJECT, "awaitable", None, viewer.ending(error)))
        return dump_frozen(Node(OBJECT, "awaitable", viewer.whole(awaited)))

    def _import(self, name: str) -> None:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            is_inner = self._names.covers(error.name) and error.name not in self._names.packages
            if not (is_inner and f"{name}.".startswith(f"{error.name}.")):
                raise
            self._stand_in(str(error.name))
            self._import(name)

    def _stand_in(self, name: str) -> None:
        """A module that has moved is no difference, so one that is gone finds its names wherever they are now."""
        with self._fence.telling(None):  # the call did not ask for these imports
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

    def _function(
        self, statement: Statement, scope: Mapping[str, object], makers: Mapping[str, Statement], entered: str = ""
    ) -> str:
        """The public name of what a statement calls. A closure or an iterator goes by the function that made it.

        `entered` is the first function of the package that ran, which tells the method behind `len(x)` or `1 + x`.
        """
        head, *attributes = statement.called or [""]
        if head not in makers and self._names.covers(dotted := ".".join(statement.called)):
            return dotted
        if statement.operator and entered != f"__r{statement.operator}__":
            entered = f"__{statement.operator}__"
        variables = [name for name in (head, *statement.reads) if name in makers]
        for name in variables:
            value = scope[name]
            if owner := self._class_name(value if isinstance(value, type) else type(value)):
                method = attributes[0] if name == head and attributes else entered * (entered[:2] == "__")
                return f"{owner}.{method}" if method else owner
        earlier = {name: each for name, each in makers.items() if name not in variables}
        named = [*(self._function(makers[name], scope, earlier) for name in variables), *statement.mentions]
        return max(filter(self._names.covers, named), key=lambda name: "." in name, default=self._names.packages[0])

    def _take_files(self) -> dict[str, bytes]:
        """What the call has left in its scratch folder, which is empty afterwards."""
        files = {}
        if os.listdir(self._scratch):
            for folder, _, names in os.walk(self._scratch):
                for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
                    with suppress(OSError), open(path, "rb") as file:
                        files[os.path.relpath(path, self._scratch)] = file.read()
            self._clear_scratch()
        return files

    def _clear_scratch(self) -> None:
        os.chdir(self._scratch)
        for entry in list(os.scandir(self._scratch)):
            with suppress(OSError):
                shutil.rmtree(entry.path) if entry.is_dir(follow_symlinks=False) else os.remove(entry.path)


def _size(fields: Fields) -> int:
    return len(fields.get("blob", b"")) + sum(len(part) for _, part in fields["observed"])


def _missing(error: BaseException | None) -> str | None:
    """The name or parameter that a call asked for and this version lacks."""
    if not isinstance(error, (AttributeError, ImportError, TypeError)):
        return None
    files = [frame.f_code.co_filename for frame, _ in walk_tb(error.__traceback__)]
    if [file for file in files if "importlib" not in file][-1] not in (FILE, __file__):
        return None
    found = _MISSING.search(str(error))
    return found[1] if found else "arguments" if _WRONG_ARGUMENTS.search(str(error)) else None
