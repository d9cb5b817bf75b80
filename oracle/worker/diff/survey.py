"""Lists what a version of a package offers: its public names, and the parameters of what can be called."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from oracle.values.wire import is_plain
from oracle.worker.diff.history import call_text
from oracle.worker.diff.names import Names, is_private
from oracle.worker.diff.spelling import Objects, Speller, Unspellable, is_data

FUNCTION, CLASS, METHOD, PROPERTY, CONSTANT, OTHER = "function", "class", "method", "property", "constant", "other"

_VERSION = re.compile(r"(?i)(^|_)version(_(info|tuple|string))?$|^TYPE_CHECKING$")
_OPERATOR = re.compile(
    r"__(call|len|iter|next|reversed|contains|[gs]etitem|delitem|str|repr|format|bool|int|float|eq|lt|le|gt|ge|neg|abs|"
    r"enter|exit|copy|[ri]?(add|sub|mul|truediv|floordiv|mod|pow|or|and|xor))__"
)


class Parameter(NamedTuple):
    name: str
    positional: bool
    keyword: bool
    required: bool
    default: str | None
    """As source that needs no import, where it can be written so."""
    hint: str


class Member(NamedTuple):
    kind: str
    parameters: tuple[Parameter, ...] = ()
    place: tuple[str, int] | None = None
    """The file and first line of its code."""
    inherited: bool = False
    incidental: bool = False
    """True for data in lower case that no `__all__` lists. It may be a leftover, so it is free to go."""


def survey(names: Names) -> dict[str, Member]:
    """By dotted name. Of an object with several names it gives the shortest, and any that a package's top has."""
    names.import_all()
    members: dict[str, Member] = {}
    for name, value in names.exported():
        is_best = names.of(value) in (name, None)
        if not (is_best or name.rpartition(".")[0] in names.packages) or _VERSION.search(name.rpartition(".")[2]):
            continue
        if isinstance(value, type):
            members[name] = _callable(CLASS, value, getattr(value, "__init__", None))
            members.update(_of_class(name, value, names) if is_best else ())
        else:
            members[name] = _callable(FUNCTION, value, value) if callable(value) else Member(_kind_of_data(value))
    for package in sys.modules.keys() & names.packages:
        top = vars(sys.modules[package])
        for key, value in top.items() if "__all__" not in top else ():
            if not (key.startswith("_") or _VERSION.search(key)) and _kind_of_data(value) == CONSTANT:
                members.setdefault(f"{package}.{key}", Member(CONSTANT, incidental=True))
    return members


def _kind_of_data(value: object) -> str:
    return CONSTANT if is_plain(value) or (is_data(value) and not isinstance(value, re.Pattern)) else OTHER


def _of_class(owner: str, cls: type, names: Names) -> Iterator[tuple[str, Member]]:
    homes = {key: base for base in cls.__mro__[::-1] for key in vars(base)}
    for key, home in homes.items():
        if is_private(key) or home is object or (key.startswith("_") and not _OPERATOR.fullmatch(key)):
            continue
        stored, value = vars(home)[key], getattr(cls, key, None)
        if isinstance(stored, (staticmethod, classmethod)):
            member = _callable(FUNCTION, value, value)
        elif inspect.isroutine(value) and callable(value):
            member = _callable(METHOD, value, value)
            member = member._replace(parameters=member.parameters[1:])
        elif hasattr(stored, "__get__"):
            member = Member(PROPERTY, place=_place(getattr(stored, "fget", None) or getattr(stored, "func", None)))
        else:
            member = Member(_kind_of_data(value))
        inherited = home is not cls and (names.of(home) is not None or not names.covers(home.__module__))
        yield f"{owner}.{key}", member._replace(inherited=inherited)


def _callable(kind: str, value: object, code_holder: object) -> Member:
    try:
        declared = list(inspect.signature(value).parameters.values())  # type: ignore[arg-type]
    except Exception:
        declared = []
    parameters = tuple(
        Parameter(
            each.name,
            positional=each.kind is not each.KEYWORD_ONLY,
            keyword=each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD),
            required=each.default is each.empty,
            default=None if each.default is each.empty else _literal(each.default),
            hint="" if each.annotation is each.empty else str(each.annotation),
        )
        for each in declared
        if each.kind is not each.VAR_KEYWORD and not each.name.startswith("_")
    )
    return Member(kind, parameters, _place(code_holder))


def _place(function: object) -> tuple[str, int] | None:
    try:
        code = inspect.unwrap(function).__code__  # type: ignore[arg-type]
    except Exception:
        return None
    return code.co_filename, code.co_firstlineno


def _literal(value: object) -> str | None:
    speller = Speller(Names(()), Objects())
    try:
        text = call_text(speller.step(speller.spell(value)))
    except (Unspellable, TypeError):
        return None
    return text if text and "\n" not in text else None
