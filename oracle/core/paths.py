"""Places inside a value, and the paths by which rules name them.

A path is JSONPath, as in $.items[*].price, or is spelled as DeepDiff spells it, as in root['items'][*].price.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, Literal

from attrs import frozen

from oracle.errors import OracleError
from oracle.values.node import SUBCLASS, Frozen, Node
from oracle.values.render import render

StepKind = Literal["start", "key", "index", "attr", "from end"]
Step = tuple[StepKind, Any]
"""One move down into a value. A key is a user's value. "from end" is a second name for an index: -1 for the last."""
Path = tuple[Step, ...]
STARTS = ("root", "argument", "error", "files", "response", "order", "steps", "after", "warnings", "printed")


class _Wildcard(Enum):
    ANY = "*"

    def __repr__(self) -> str:
        return "*"

    __str__ = __repr__


ANY = _Wildcard.ANY

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_BRACKETS = rf"""\[(?P<inside>(?:{_STRING}|[^\]'"])+)\]"""
_DEEPDIFF_STEP = rf"\.(?P<name>\w+(?:\(\))?|\*)|{_BRACKETS}"  # an object seen from outside has parts such as .len()
# The grammar is that of RFC 9535, sections 2.3 and 2.5, without slices and filters.
_BLANK = r"[ \t\n\r]*"
_SHORT_NAME = r"(?:[A-Za-z_]|[^\x00-\x7f])(?:\w|[^\x00-\x7f])*"
_JSON_STEP = rf"{_BLANK}(?:(?P<dots>\.\.?)(?P<name>{_SHORT_NAME}|\*)|(?P<deep>\.\.)?{_BRACKETS})"
_JSON_SELECTOR = rf"{_BLANK}({_STRING}|\*|0|-?[1-9][0-9]*){_BLANK}(?:,(?!$)|$)"


class ItemKey(str):
    """Stands in a path for the index of an item that was matched by its key, as in root[id=7]."""

    __slots__ = ()


def show(path: Iterable[Step]) -> str:
    """A path as DeepDiff spells it."""
    forms = {"start": "{}", "attr": ".{}", "key": "[{}]", "index": "[{}]"}
    return "".join(forms[kind].format(render(bare(key), 200) if kind == "key" else key) for kind, key in path)


def json_step(step: Step) -> str | None:
    """One step as JSONPath spells it, or None for a key that it cannot name."""
    name: object = bare(step[1])
    if name is ANY or (type(name) is int and name >= 0):
        return f"[{name}]"
    if type(name) is not str:
        return None
    if name.isascii() and name.isidentifier():
        return f".{name}"
    return "['" + json.dumps(name, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'") + "']"


def without_indexes(path: Path) -> Path:
    return tuple(("index", ANY) if step[0] == "index" else step for step in path)


def bare(key: Frozen) -> Frozen:
    """A key of a subclass, such as a StrEnum, is named as its built-in value."""
    return key.content if type(key) is Node and key.kind == SUBCLASS else key


@frozen
class Selector:
    """One step of a rule's path."""

    kinds: tuple[StepKind, ...]
    names: tuple[object, ...]
    """The keys, attributes or indexes that it selects. `ANY` selects all."""
    deep: bool = False
    """Whether it selects at any depth, as after `..`."""

    def matches(self, step: Step) -> bool:
        key = bare(step[1])
        return step[0] in self.kinds and any(
            name is ANY or (type(key) is type(name) and key == name) for name in self.names
        )


def key_selector(key: object) -> Selector:
    return Selector(("key", "index"), (key,))


@frozen
class Pattern:
    """A path as a rule names it."""

    start: str
    """The part of an outcome that it lies in: one of `STARTS`."""
    selectors: tuple[Selector, ...]
    json: bool = False
    """Whether it was written as JSONPath."""

    @property
    def rank(self) -> int:
        """How many names and indexes it has. Where two paths give one place different settings, the higher counts."""
        return sum(ANY not in selector.names for selector in self.selectors)

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        if text.startswith("$"):
            return cls("root", tuple(_json_selectors(text, 1)), json=True)
        start = next((start for start in STARTS if text.startswith(start)), None)
        if start is None:
            raise _malformed(text, "it must start with root or $")
        return cls(start, tuple(_deepdiff_selectors(text, len(start))))


def _deepdiff_selectors(text: str, position: int) -> Iterator[Selector]:
    while found := re.compile(_DEEPDIFF_STEP).match(text, position):
        if name := found["name"]:
            yield Selector(("attr",), (ANY if name == "*" else name,))
        else:
            yield key_selector(_python_literal(found["inside"], text))
        position = found.end()
    # `$` is the returned value, so this is how the other parts of an outcome are searched at any depth.
    if text.startswith("..", position):
        yield from _json_selectors(text, position)
    elif position < len(text):
        raise _malformed(text, f"cannot read {text[position:]!r}")


def _python_literal(source: str, text: str) -> object:
    if source.strip() == "*":
        return ANY
    try:
        return ast.literal_eval(source.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise _malformed(text, f"{source} is not a quoted key, a number or *") from None


def _json_selectors(text: str, position: int) -> Iterator[Selector]:
    while position < len(text):
        found = re.compile(_JSON_STEP).match(text, position)
        if found is None:
            raise _malformed(text, f"cannot read {text[position:]!r}")
        name = found["name"]
        names = (ANY if name == "*" else name,) if name else tuple(_json_names(found["inside"], text))
        yield Selector(("key", "attr", "index", "from end"), names, deep=".." in (found["dots"], found["deep"]))
        position = found.end()


def _json_names(inside: str, text: str) -> Iterator[object]:
    position = 0
    while position < len(inside):
        found = re.compile(_JSON_SELECTOR).match(inside, position)
        if found is None:
            raise _malformed(text, f"[{inside}] may hold quoted names, indexes and *, but no slice or filter")
        source, position = found[1], found.end()
        if source.startswith("'"):
            swapped = {"\\'": "'", '"': '\\"'}
            source = '"' + re.sub(r'\\.|"', lambda part: swapped.get(part[0], part[0]), source[1:-1]) + '"'  # noqa: B023
        try:
            yield ANY if source == "*" else json.loads(source)
        except ValueError:
            raise _malformed(text, f"{found[1]} holds a character or an escape that JSONPath does not allow") from None


def _malformed(text: str, why: str) -> OracleError:
    hint = "paths look like '$.items[*].price', '$..id' or \"root['items'][*].price\"; in a shell, keep those quotes"
    return OracleError(f"bad path {text!r}: {why}", hint=hint)
