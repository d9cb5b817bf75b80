"""Strategies for sequences of calls."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Hashable, Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Annotated, Any

from hypothesis import strategies as st

from oracle.errors import OracleError
from oracle.worker.scenarios.members import PROPERTIES, class_of, members
from oracle.worker.scenarios.side import CONSTRUCT

Strategy = st.SearchStrategy[object]

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
# State shows only where calls meet, as when a key is read after it was written, so most arguments come from a few.
_FEW: dict[object, Strategy] = {
    int: st.integers(0, 3),
    str: st.sampled_from("abcd"),
    bytes: st.sampled_from([b"a", b"b", b"c", b"d"]),
    float: st.sampled_from([0.0, 1.0, 2.5, -1.0]),
}
_SIZES = st.integers(1, 4)
_NAME_IT = "annotate it, or give its arguments: oracle.steps(Class, method=(strategy, ...))"


def steps(source: object = None, /, *, max_steps: int = 50, **methods: object) -> Strategy:
    """A strategy for scenarios.

    `source` is a class, whose public methods and properties become steps by their type hints, or a strategy for one
    step of a service. Each keyword gives a method's arguments, as a strategy or a tuple of them, or None to leave the
    method out. `__init__` gives the constructor's.
    """
    if type(max_steps) is not int or max_steps < 1:
        raise OracleError(f"max_steps cannot be {max_steps!r}", hint="give a whole number of 1 or more")
    calls = {name: _given(name, arguments) for name, arguments in methods.items() if arguments is not None}
    if isinstance(source, st.SearchStrategy):
        calls[""] = source
    elif source is not None:
        calls = dict(_from_hints(source, methods.keys())) | calls
    start = calls.pop(CONSTRUCT, None)
    if not calls:
        raise OracleError("there are no steps to take", hint="give a class with public methods, or method=strategy")
    # Lists are about five long, which is too short to fill anything up. A list of lists shrinks just as well.
    runs = st.lists(st.lists(st.one_of(*calls.values()), min_size=1), min_size=1, max_size=max_steps)
    body = runs.map(lambda parts: list(chain.from_iterable(parts))[:max_steps])
    return body if start is None else st.builds(lambda first, rest: [first, *rest], start, body)


def hint_for(maker: Any) -> Any:
    """A type hint from which Hypothesis makes this class's scenarios. A reference needs none, so it is built late."""

    def build() -> Strategy:
        if maker is None:
            raise OracleError("a service has no type hints", hint="name its steps: oracle.steps(strategy)")
        return steps(maker)

    return Annotated[list, st.deferred(build)]


def _given(name: str, arguments: object) -> Strategy:
    arguments = arguments if isinstance(arguments, (tuple, list)) else (arguments,)
    if not all(isinstance(argument, st.SearchStrategy) for argument in arguments):
        raise OracleError(f"the arguments of {name} are not all strategies", hint="for a constant, use st.just(value)")
    return st.tuples(st.just(name), *arguments)


def _from_hints(maker: Any, given: Any) -> Iterator[tuple[str, Strategy]]:
    if not (cls := class_of(maker)):
        raise OracleError(f"{maker!r:.60} is not a class, so its methods are unknown", hint="use oracle.steps(Class)")
    for name in set(given) - set(dir(cls)):
        raise OracleError(f"{cls.__name__} has no method {name!r}", hint="check the keywords of steps(...)")
    if CONSTRUCT not in given and (needed := _parameters(maker, optional=False)):
        hints = [_hint(cls.__init__, parameter, cls.__name__) for parameter in needed]  # type: ignore[misc]
        yield CONSTRUCT, _given(CONSTRUCT, [_SIZES if hint is int else _values(hint) for hint in hints])
    for name, member in members(cls).items():
        if name in given:
            continue
        if isinstance(member, PROPERTIES):
            yield name, _given(name, ())
        else:
            parameters = _parameters(functools.partial(member, None), optional=True)
            arguments = [_values(_hint(member, each, f"{cls.__name__}.{name}")) for each in parameters]
            least = sum(each.default is each.empty for each in parameters)
            yield name, st.one_of([_given(name, arguments[:count]) for count in range(least, len(arguments) + 1)])


def _parameters(function: Any, *, optional: bool) -> list[inspect.Parameter]:
    """Those that a step gives, by position: the required ones and, with `optional`, annotated ones after them."""
    try:
        parameters = [each for each in inspect.signature(function).parameters.values() if each.kind not in _VARIADIC]
    except ValueError:
        return []
    chosen = []
    for each in parameters:
        required = each.default is each.empty
        if required and each.kind is each.KEYWORD_ONLY:
            name = getattr(getattr(function, "func", function), "__qualname__", "it")
            raise OracleError(f"{name} needs {each.name} by keyword, and steps go by position", hint=_NAME_IT)
        if not required and (not optional or each.kind is each.KEYWORD_ONLY or each.annotation is each.empty):
            break
        chosen.append(each)
    return chosen


def _hint(function: Any, parameter: inspect.Parameter, owner: str) -> Any:
    if parameter.annotation is parameter.empty:
        raise OracleError(f"parameter {parameter.name!r} of {owner} has no type hint", hint=_NAME_IT)
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return typing.get_type_hints(holder, names, include_extras=True)["hint"]


def _values(hint: Any) -> Strategy:
    if hint in (Any, object, Hashable, typing.Hashable) or (isinstance(hint, typing.TypeVar) and _unbounded(hint)):
        return _FEW[int] | _FEW[str]
    anything = st.from_type(hint)
    few = _FEW.get(hint) if isinstance(hint, type) else None
    if few is None:
        few = st.one_of([st.shared(anything, key=(repr(hint), slot)) for slot in range(3)])
    # one_of counts a strategy once however often it is given, so these are copies.
    return st.one_of(*(few.map(lambda value: value) for _ in range(5)), anything)


def _unbounded(variable: Any) -> bool:
    return not variable.__constraints__ and variable.__bound__ in (None, Hashable, typing.Hashable)
