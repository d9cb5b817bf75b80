"""A condition that a user states over `input`, `subject` and `reference`, to say which differences are known."""

import ast
import builtins
import datetime
import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

from attrs import frozen

from oracle.errors import OracleError

NAMES = ("input", "subject", "reference")

_FUNCTIONS = (
    "abs all any bin bool bytearray bytes chr complex dict divmod enumerate filter float frozenset hasattr hex int "
    "isinstance len list map max min ord pow range repr reversed round set sorted str sum tuple type zip"
)
_SCOPE: dict[str, object] = {
    **{name: getattr(builtins, name) for name in _FUNCTIONS.split()},
    **{name: each for name, each in vars(builtins).items() if isinstance(each, type) and issubclass(each, Exception)},
    **{each.__name__: each for each in (Decimal, Fraction, datetime.date, datetime.datetime, datetime.timedelta)},
    "math": math,
    "re": SimpleNamespace(**{name: getattr(re, name) for name in re.__all__}),
}
# These lead to the interpreter's insides, or write an array to a file or to memory.
_CLOSED = re.compile(r"(?!__name__$)(_|gi_|cr_|ag_).*|tofile|dump|ctypes")


@frozen
class Condition:
    """A condition as its user wrote it, and as a function."""

    text: str
    function: Callable[..., object]
    reads: tuple[str, ...] = NAMES
    """The names that `function` takes, in order."""
    from_python: bool = False
    """A function of the user's, which gets the input itself and not a stand-in."""

    def holds(self, values: Mapping[str, Callable[[], object]]) -> bool:
        answer = self.function(*(values[name]() for name in self.reads))
        if callable(answer) or isinstance(answer, Iterator) or inspect.isawaitable(answer):
            raise TypeError(f"it gave a {type(answer).__name__}, not True or False")
        return bool(answer)


def parse_condition(text: str) -> Condition:
    """Raises ValueError. The text comes from a file that is reviewed as data, so it may only compute."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
        code = compile(tree, "<condition>", "eval")
    except SyntaxError as error:
        raise ValueError(f"the condition {text!r} is not a Python expression: {error.msg}") from None
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    if unknown := [node.id for node in names if node.id not in {*NAMES, *_SCOPE, *own} or node.id.startswith("__")]:
        raise ValueError(f"the condition {text!r} uses {unknown[0]!r}, which is not input, subject or reference")
    for node in nodes:
        if isinstance(node, ast.Attribute) and (_CLOSED.fullmatch(node.attr) or isinstance(node.ctx, ast.Store)):
            raise ValueError(f"the condition {text!r} uses the attribute {node.attr!r}, which conditions may not")
    reads = tuple(name for name in NAMES if any(node.id == name for node in names))
    if not reads and text.strip() != "True":
        raise ValueError(f"the condition {text!r} says nothing about input, subject or reference")
    # Methods such as strftime import a module of their own through the caller's builtins.
    scope = {"__builtins__": _SCOPE | {"__import__": __import__}}
    return Condition(text, lambda *values: eval(code, scope | dict(zip(reads, values, strict=True))), reads)


def stated_conditions(known: object) -> tuple[tuple[Condition, str], ...]:
    """What `known=` was given, as conditions with their reasons."""
    hint = 'write known={"input < 0": "why this may stay"}; a condition may also be a function'
    if isinstance(known, Mapping):
        known = list(known.items())
    elif isinstance(known, tuple) and len(known) == 2 and isinstance(known[1], str):
        known = [known]
    if not isinstance(known, list | tuple) or not all(isinstance(x, list | tuple) and len(x) == 2 for x in known):
        raise OracleError(f"known cannot be {known!r:.200}: each condition needs a reason", hint=hint)
    stated = []
    for condition, reason in known:
        if not isinstance(reason, str) or not any(map(str.isalnum, reason)):
            raise OracleError(f"known cannot have the reason {reason!r:.200}", hint=hint)
        try:
            stated.append((parse_condition(condition) if isinstance(condition, str) else _of(condition), reason))
        except (ValueError, TypeError) as error:
            raise OracleError(f"known cannot be used: {error}", hint=hint) from None
    return tuple(stated)


def _of(function: Callable[..., object]) -> Condition:
    """A function takes any of the three values by their names, or else all three in order."""
    signature, text = inspect.signature(function), getattr(function, "__name__", type(function).__name__)
    reads = tuple(name for name in NAMES if name in signature.parameters)
    try:
        signature.bind(**dict.fromkeys(reads))
        by_name = bool(reads)
    except TypeError:
        by_name = False
    if by_name:
        return Condition(text, lambda *values: function(**dict(zip(reads, values, strict=True))), reads, True)
    try:
        signature.bind(*NAMES)
    except TypeError:
        raise ValueError(f"{text}{signature} must take input, subject and reference, or some of those") from None
    return Condition(text, function, NAMES, True)
