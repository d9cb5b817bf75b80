"""Writes down the calls that rewritten code makes to a package, each as a script that ends in that call."""

from __future__ import annotations

import copy
import json
import operator
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from time import perf_counter
from types import FunctionType, MethodType, ModuleType

from oracle.worker.diff.definitions import defined
from oracle.worker.diff.history import Step, Variable, call_text
from oracle.worker.diff.instrument import OPERATORS, Site
from oracle.worker.diff.names import Names
from oracle.worker.diff.spelling import Helper, Objects, Speller, Unspellable, is_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Value = TypeVar("Value")
    Write = Callable[[Speller], str]

SAMPLED = "a line that runs too often to record every call"
"""What a recording says of a line of which it holds only a sample."""

_CALLS_A_SITE = 200
_ROUNDS_A_LOOP = 50
_MOST_VISITS, _SPARE_VISITS = 1_000, 10_000
"""A place that calls the package is recorded in full up to the first count, while the process has visits to spare."""
_MEMBERS = 20
_TIME_SHARE, _TIME_GRACE = 0.25, 1.5

# What these give for an object is its public behaviour. `vars`, `hash`, `pickle.dumps` and the like are not.
_PROTOCOLS = frozenset(map(id, (
    len, iter, next, list, tuple, set, frozenset, dict, sorted, reversed, str, repr, format, bool, int, float, bytes,
    abs, round, divmod, sum, min, max, any, all, copy.copy, copy.deepcopy,
)))  # fmt: skip
_NOT_BEHAVIOUR = frozenset({"__hash__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__sizeof__"})
_NOT_DATA_MAKERS = ("_pytest", "pytest", "tempfile", "subprocess", "socket", "multiprocessing", "concurrent", "weakref")
_READS = frozenset({"Eq", "NotEq", "Lt", "LtE", "Gt", "GtE", "In"})
_OPERATORS = {name: (getattr(operator, function), form) for name, (function, form) in OPERATORS.items()}
_OPERATORS["In"] = (lambda item, container: item in container), "{} in {}"
_getframe, _write = sys._getframe, os.write  # a test may patch the originals


class _Method:
    """A method on its way to being called, with the object that it was looked up on."""

    __slots__ = ("function", "name", "owner")

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name, self.function = owner, name, getattr(owner, name)


class Recorder:
    """`instrument` names the public methods. Each takes a site's number, and most give back what is then to be run."""

    method = _Method

    def __init__(self, names: Names, descriptor: int) -> None:
        self.sites: list[Site] = []
        self._names, self._descriptor = names, descriptor
        self._objects = Objects()
        self._known = self._objects.by_id
        self._running: dict[int, tuple[Step, bool]] = {}
        """By frame: the step that is under way there, and whether it may change what it uses."""
        self._written: set[int] = set()
        self._spare_visits = _SPARE_VISITS
        self._root = os.path.join(os.getcwd(), "")
        self._started, self._spent = perf_counter(), 0.0

    def call(self, site: int, function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], object]:
        only_reads = id(function) in _PROTOCOLS and not any(hasattr(type(each), "__next__") for each in args)
        self._note(site, self._call(function, args, kwargs), changes=not only_reads)
        return partial(function.function if type(function) is _Method else function, *args, **kwargs)

    def unrecorded(self, site: int, function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], object]:
        self._note(site, None)
        return partial(function.function if type(function) is _Method else function, *args, **kwargs)

    def assertion(
        self, site: int, test: str | None, function: Any, /, *args: Any, **kwargs: Any
    ) -> Callable[[], object]:
        """`assertEqual(a, b)` runs an operator, and `assertRaises(Error, f, x)` a call, out of our sight."""
        if len(args) > 1:
            self._note(site, self._operator(test, args[:2]) if test else self._call(args[1], args[2:], kwargs))
        self._note(site, None)
        return partial(function.function if type(function) is _Method else function, *args, **kwargs)

    def operator(self, site: int, name: str, *operands: object) -> Callable[[], object]:
        self._note(site, self._operator(name, operands), changes=name not in _READS)
        return partial(_OPERATORS[name][0], *operands)

    def in_place(self, site: int, name: str, left: object, right: object) -> Callable[[], object]:
        function = getattr(operator, f"i{OPERATORS[name][0].rstrip('_')}")
        self._note(site, _calling(function, (left, right), {}) if self._holds(left) else None)
        return partial(function, left, right)

    def set_item(self, site: int, value: object, owner: Any, key: object) -> Callable[[], object]:
        self._note(site, self._operator("Store", (owner, key, value)) if self._holds(owner) else None)
        return partial(operator.setitem, owner, key, value)

    def attribute(self, site: int, owner: object, name: str) -> Callable[[], object]:
        self._note(site, (lambda s: s.member(owner, name)) if self._holds(owner) else None, changes=False)
        return partial(getattr, owner, name)

    def set_attribute(self, site: int, value: object, owner: object, name: str) -> Callable[[], object]:
        held = id(owner) in self._known
        self._note(site, (lambda s: f"{s.member(owner, name)} = {s.spell(value)}") if held else None)
        return partial(setattr, owner, name, value)

    def awaiting(self, site: int, value: Value) -> Value:
        held = self._holds(value)
        self._note(site, (lambda s: f"{s.imported('asyncio.run')}({s.spell(value)})") if held else None)
        return value

    def entering(self, site: int, manager: Value) -> Value:
        if self._holds(manager):
            self._note(site, lambda s: f"{s.member(manager, '__enter__')}()")
        return manager

    def due(self, site: int) -> bool:
        return self._is_due(site, _ROUNDS_A_LOOP)

    def items(self, site: int, iterable: Any) -> object:
        """What a `for` loop goes through. The first items of a package's object get a history of their own."""
        return self._items(site, iterable) if self._holds(iterable) else iterable

    def _items(self, site: int, iterable: Any) -> Iterator[object]:
        iterator: Any = self.done(self.call(site, iter, iterable)())
        for _ in range(_MEMBERS):
            try:
                yield self.done(self.call(site, next, iterator)())
            except StopIteration:
                return
        for item in iterator:  # noqa: UP028, since `yield from` would close the iterator when the loop is left
            yield item

    def definer(self, site: int, scope: FunctionType) -> Callable[[Value], Value]:
        def define(value: Value) -> Value:
            cls = type(value)

            def variable() -> Variable:
                return defined(self.sites[site], scope, cls, Speller(self._names, self._objects))

            self._known.pop(id(value), None)
            if not scope.__closure__:
                self._objects.add(value, variable)
            else:  # waiting until it is needed would keep the test's variables alive
                self._attempt(site, lambda: self._objects.add(value, variable()), report=False)
            return value

        return define

    def done(self, result: Value) -> Value:
        """The step that the calling frame began has given this result."""
        if running := self._running.pop(id(_getframe(1)), None):
            step, changes = running
            try:
                self._objects.forget_unless_among(result, step.uses)
                if self._is_new(result):
                    step = self._name(result, step).maker
                    changes = changes and bool(step.uses)
                if changes:
                    step.add_to_histories()
            except Exception:
                return result
        return result

    def _is_new(self, result: Any) -> bool:
        """Whether a result needs a variable: it has none, and cannot be written out as data."""
        if type(result) in (list, tuple, dict):
            return any(self._names.owns(type(member)) and self._is_new(member) for _, member in _members(result))
        return not (
            is_data(result) or type(result) is MethodType or self._names.of(result) or self._objects.get(result)
        )

    def _name(self, result: Any, step: Step) -> Variable:
        variable = Variable(step, type(result))
        if type(result) not in (list, tuple, dict):
            self._objects.add(result, variable)
            return variable
        for key, member in _members(result):
            if self._is_new(member):
                self._name(member, Step(f"{variable.name}[{key!r}]", [variable], (), of_package=False))
        return variable

    def _holds(self, value: object) -> bool:
        """Whether a value is the package's, or one whose history is kept. Nearly every operation asks this."""
        return id(value) in self._known or (type(value) not in _PLAIN and self._names.of(value) is not None)

    def _operator(self, name: str, operands: tuple[object, ...]) -> Write | None:
        if not any(map(self._holds, operands)):
            return None
        form = _OPERATORS[name][1]
        return lambda s: form.format(s.operand(operands[0]), *map(s.spell if "[" in form else s.operand, operands[1:]))

    def _call(self, function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> Write | None:
        if type(function) is _Method:
            method, function = function, function.function
            if self._holds(method.owner):
                return None if method.name in _NOT_BEHAVIOUR else _calling(method, args, kwargs)
        if id(function) in _PROTOCOLS:
            wanted = function is iter or any(map(self._holds, args))
        elif type(function) is MethodType:
            wanted = self._holds(function.__self__)
        elif isinstance(function, type):
            wanted = self._holds(function) or self._makes_arguments(function)
        else:
            wanted = self._holds(function)
        return _calling(function, args, kwargs) if wanted else None

    def _makes_arguments(self, cls: type) -> bool:
        """Whether another library's class is one whose objects can be made again, to be passed to the package."""
        home = str(cls.__module__)
        if home == "builtins":
            return cls in (map, filter, zip, enumerate, object) or issubclass(cls, BaseException)
        return not (home.startswith(_NOT_DATA_MAKERS) or home.startswith(_BY_VALUE) or self._names.covers(home))

    def _note(self, site: int, write: Write | None, *, changes: bool = True) -> None:
        """Begin a step in the frame that called our caller, and keep its call if it is the package's."""
        frame = id(_getframe(2))
        self._running.pop(frame, None)
        if write is None:
            return

        def begin() -> None:
            speller = Speller(self._names, self._objects)
            try:
                step = speller.step(write(speller))
            except Unspellable:
                if speller.step("").of_package:
                    raise
                return  # it would only have made an argument, and a call that needs that says so
            self._running[frame] = step, changes
            if step.of_package:
                for place in (self.sites[site], *self.sites[site].loops):
                    place.of_package = True
                if self._is_due(site, _CALLS_A_SITE) and (text := call_text(step)):
                    self._keep(site, "call", text)

        self._attempt(site, begin, report=True)

    def _is_due(self, site: int, spacing: int) -> bool:
        """Whether to record this visit. Where a call to the package is lost, the recording says so."""
        place = self.sites[site]
        if (due := place.due(spacing)) or not place.of_package:
            return due
        if place.hits <= _MOST_VISITS and self._spare_visits:
            self._spare_visits -= 1
            return True
        self._keep(site, "needs", SAMPLED)
        return False

    def _attempt(self, site: int, work: Callable[[], None], *, report: bool) -> None:
        """Do the costly part of recording. It never raises, and it gives way when it has had its share of the time."""
        began = perf_counter()
        if self._spent > _TIME_GRACE + _TIME_SHARE * (began - self._started) and not self.sites[site].due(3):
            if self.sites[site].of_package:
                self._keep(site, "needs", SAMPLED)
            return
        try:
            work()
        except Exception as error:
            if report and not isinstance(error, Helper):
                self._keep(
                    site, "needs", str(error) if isinstance(error, Unspellable) else "a value that cannot be read"
                )
        self._spent += perf_counter() - began

    def _keep(self, site: int, key: str, text: str) -> None:
        place = self.sites[site]
        identity = hash(text if key == "call" else (text, site))
        if identity not in self._written:
            self._written.add(identity)
            line = json.dumps({key: text, "from": f"{place.file.removeprefix(self._root)}:{place.line}"})
            _write(self._descriptor, f"{line}\n".encode())


_PLAIN = frozenset({str, int, float, bool, bytes, list, tuple, dict, set, type(None), ModuleType})
_BY_VALUE = ("datetime", "decimal", "fractions", "uuid", "pathlib", "_io")


def _members(container: Any) -> Iterator[tuple[object, object]]:
    pairs = container.items() if type(container) is dict else enumerate(container)
    return ((key, member) for key, member in islice(pairs, _MEMBERS) if type(key) in (int, str))


def _calling(function: object, args: tuple[object, ...], kwargs: dict[str, object]) -> Write:
    def write(s: Speller) -> str:
        s.refuse_helper(function)
        called = s.member(function.owner, function.name) if type(function) is _Method else s.operand(function)
        given = [*map(s.argument, args)]
        given += [f"{k}={s.argument(v)}" if k.isidentifier() else f"**{s.spell({k: v})}" for k, v in kwargs.items()]
        return f"{called}({', '.join(given)})"

    return write
