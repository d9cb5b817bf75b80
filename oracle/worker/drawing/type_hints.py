"""A strategy for a function's arguments, from its type hints."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any

from hypothesis import strategies as st

from oracle.errors import OracleError
from oracle.worker.drawing.strategy_source import Made

_NAME_INPUTS = "or name the inputs: --generate, --corpus or --cases (inputs= in Python)"
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def arguments(subject: Callable[..., object], others: Sequence[Callable[..., object]], *, unpack: bool) -> Made:
    """Inputs for `subject`. They go by position where they can, since the other sides may use other names."""
    name = getattr(subject, "__qualname__", None) or type(subject).__name__
    parameters = _parameters(subject)
    if not parameters:
        raise OracleError(f"no inputs were named, and {name} shows no parameters", hint=f"annotate one, {_NAME_INPUTS}")
    required = [parameter for parameter in parameters if parameter.default is Parameter.empty]
    chosen = _choose(parameters, [_parameters(other) for other in others])
    strategies = {parameter.name: _strategy(subject, name, parameter) for parameter in chosen}
    left = [parameter.name for parameter in parameters if parameter not in chosen and parameter not in required]
    notes = [f"these parameters of {name} kept their defaults: {', '.join(left)}"] if left else []
    if chosen[-1].kind is Parameter.KEYWORD_ONLY:
        if chosen[0].kind is Parameter.POSITIONAL_ONLY:
            message = f"{name} needs arguments both by position and by keyword"
            raise OracleError(message, hint=f"wrap it in a function that takes them one way, {_NAME_INPUTS}")
        return Made(st.fixed_dictionaries(strategies), True, notes)
    if len(chosen) > 1 or unpack:
        return Made(st.tuples(*strategies.values()), True, notes)
    return Made(strategies[chosen[0].name], False, notes)


def _parameters(function: Callable[..., object]) -> list[Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    bound = function.keywords if isinstance(function, functools.partial) else {}
    return [each for each in parameters if each.kind not in _VARIADIC and each.name not in bound]


def _choose(parameters: list[Parameter], others: list[list[Parameter]]) -> list[Parameter]:
    """The required parameters, and each annotated optional one that every side takes."""
    positional = [each for each in parameters if each.kind is not Parameter.KEYWORD_ONLY]
    room = min((sum(each.kind is not Parameter.KEYWORD_ONLY for each in other) for other in others), default=1 << 30)
    chosen = []
    for place, each in enumerate(positional):
        if place and each.default is not Parameter.empty and (place >= room or each.annotation is Parameter.empty):
            break
        chosen.append(each)
    by_name = [
        {each.name for each in side if each.kind is not Parameter.POSITIONAL_ONLY} for side in [parameters, *others]
    ]
    shared = set.intersection(*by_name)
    for each in parameters[len(positional) :]:
        # One keyword means that all go by keyword.
        possible = each.annotation is not Parameter.empty and {each.name, *(one.name for one in chosen)} <= shared
        if possible or each.default is Parameter.empty or not chosen:
            chosen.append(each)
    return chosen


def _strategy(function: Callable[..., object], name: str, parameter: Parameter) -> st.SearchStrategy[object]:
    where = f"parameter {parameter.name!r} of {name}"
    if parameter.annotation in (Parameter.empty, Any, "Any"):
        raise OracleError(f"no inputs were named, and {where} has no type hint", hint=f"annotate it, {_NAME_INPUTS}")
    try:
        # One hint at a time: the return type may name something that is imported only for type checkers.
        holder = type("Holder", (), {"__annotations__": {"hint": parameter.annotation}})
        hint = typing.get_type_hints(holder, _namespace(function), {}, include_extras=True)["hint"]
        strategy = st.from_type(hint)
        strategy.validate()
    except OracleError:
        raise
    except Exception as error:
        message = f"cannot generate values for {where}: {type(error).__name__}: {error}"
        raise OracleError(message, hint=f"register a strategy with st.register_type_strategy, {_NAME_INPUTS}") from None
    return strategy


def _namespace(function: Callable[..., object]) -> dict[str, object]:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    module = inspect.getmodule(function)
    return getattr(function, "__globals__", None) or (vars(module) if module else {})
