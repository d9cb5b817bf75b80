"""Makes the strategy, from an expression, a name or type hints. The parent, which imports no side, cannot."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from oracle.errors import OracleError, nearest
from oracle.worker.drawing.literals import is_users, literals_of
from oracle.worker.loading import load_side, resolve
from oracle.worker.targets import parse_target

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from oracle.worker.drawing.language import Language

Side = tuple[object, Sequence[object], Mapping[str, object]]
"""A side's target, arguments and options."""

_REFERENCE = re.compile(r"([\w.]+|[^()]+\.py):[\w.]+")
_ALIASES = {
    "st": "hypothesis.strategies",
    "npst": "hypothesis.extra.numpy",
    "np": "numpy",
    "pdst": "hypothesis.extra.pandas",
    "pd": "pandas",
    "oracle": "oracle",
}
_EXAMPLE = "write an expression such as 'st.lists(st.integers())', or module:name"


class Made(NamedTuple):
    """A strategy, whether its values are the arguments of a call, and notes for the summary."""

    strategy: SearchStrategy[object] | Language
    unpack: bool
    notes: list[str]


class Call(NamedTuple):
    """A function of ours that makes a strategy, as module:name, and its arguments. Only a worker imports it."""

    function: str
    arguments: tuple[object, ...]


class Recipe(NamedTuple):
    """All that a worker needs to make the strategy."""

    given: SearchStrategy[object] | Language | Call | str | None
    """A strategy or a language, the text of a strategy, or None for the subject's type hints."""
    sides: Sequence[Side]
    """The subject comes first."""
    unpack: bool

    def make(self) -> Made:
        if self.given is None:
            return self._from_hints()
        if isinstance(self.given, Call):
            return Made(resolve(self.given.function)(*self.given.arguments), False, [])
        return Made(_evaluate(self.given) if isinstance(self.given, str) else self.given, False, [])

    def literals(self) -> list[int | float | str | bytes]:

        return literals_of(self._own_code())

    def _from_hints(self) -> Made:
        from oracle.worker.drawing.type_hints import arguments

        subject, *rest = self.sides
        others = []
        for side in rest:
            # A side that does not load says so in its own worker.
            with suppress(Exception, SystemExit):
                others.append(load_side(*side).run)
        return arguments(load_side(*subject).run, others, unpack=self.unpack)

    def _own_code(self) -> Iterator[object]:
        """The sides that are the user's own Python. A library is not worth importing for its literals."""

        for target, _, _ in self.sides:
            if not isinstance(target, str):
                yield target
            elif is_reference(target) and not parse_target(target).bundled:
                home = target.rpartition(":")[0]
                with suppress(Exception, SystemExit):
                    spec = None if home.endswith(".py") else importlib.util.find_spec(home.partition(".")[0])
                    if spec is None or spec.origin is None or (spec.has_location and is_users(spec.origin)):
                        yield resolve(target)


def is_reference(text: str) -> bool:
    """Whether `text` is of the form module:name or file.py:name."""
    return _REFERENCE.fullmatch(text) is not None


def _evaluate(text: str) -> SearchStrategy[object]:
    from hypothesis.strategies import SearchStrategy

    found = resolve(text) if is_reference(text) else _expression(text)
    if callable(found) and not isinstance(found, type):
        found = found()  # What @st.composite makes is a function.
    if not isinstance(found, SearchStrategy):
        raise OracleError(f"it gives {found!r:.60}, which is not a strategy", hint=_EXAMPLE)
    return found


def _expression(text: str) -> object:
    try:
        code = compile(text, "--generate", "eval")
    except SyntaxError as error:
        raise OracleError(f"it is not a Python expression: {error.msg}", hint=_EXAMPLE) from None
    names = {}
    for name in set(re.findall(r"(?<![\w.'\"])([A-Za-z]\w*)\.[A-Za-z]", text)):
        if name in _ALIASES or name in sys.stdlib_module_names:
            names[name] = _module(_ALIASES.get(name, name))
    try:
        return eval(code, names)
    except (NameError, AttributeError) as error:
        public = [name for name in dir(getattr(error, "obj", None)) if not name.startswith("_")]
        hint = (
            nearest(error.name, public)
            if error.name and public
            else f"{_EXAMPLE}; it may use st, npst, np, pdst, pd and oracle"
        )
        raise OracleError(str(error), hint=hint) from None


def _module(name: str) -> object:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise OracleError(f"it needs {error.name}, which is not installed", hint=f"pip install {error.name}") from None
