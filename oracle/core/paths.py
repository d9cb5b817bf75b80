"""Places inside a value, written as DeepDiff writes them: root['a'][0].name, with [*] for any key or index."""

import ast
import re
from collections.abc import Iterable
from typing import Any, Literal

from attrs import frozen

from oracle.errors import OracleError
from oracle.values.node import SUBCLASS, Node
from oracle.values.render import render

Step = tuple[Literal["start", "key", "index", "attr"], Any]
Path = tuple[Step, ...]
STARTS = ("root", "argument", "error", "files", "response", "order", "steps")

ANY: Any = type("Any", (), {"__repr__": lambda self: "*"})()

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STEP = re.compile(rf"""\.(?P<attr>\w+|\*)|\[(?P<key>(?:{_STRING}|[^\]'"])+)\]""")


def show(path: Iterable[Step]) -> str:
    forms = {"start": "{}", "attr": ".{}", "key": "[{}]", "index": "[{}]"}
    return "".join(forms[kind].format(render(_bare(key), 200) if kind == "key" else key) for kind, key in path)


def without_indexes(path: Path) -> Path:
    return tuple(("index", ANY) if step[0] == "index" else step for step in path)


@frozen
class Pattern:
    """A path as a rule names it."""

    steps: Path

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        start = next((start for start in STARTS if text.startswith(start)), None)
        if start is None:
            raise _malformed(text, "it must start with root")
        steps: list[Step] = [("start", start)]
        position = len(start)
        while position < len(text):
            found = _STEP.match(text, position)
            if found is None:
                raise _malformed(text, f"cannot read {text[position:]!r}")
            name = found["attr"]
            steps.append(("attr", ANY if name == "*" else name) if name else ("key", _literal(found["key"], text)))
            position = found.end()
        return cls(tuple(steps))

    def matches(self, position: int, step: Step) -> bool:
        kind, wanted = self.steps[position]
        if kind != ("key" if step[0] == "index" else step[0]):
            return False
        key = _bare(step[1])
        return wanted is ANY or (type(key) is type(wanted) and key == wanted)


def _bare(key: Any) -> Any:
    """A key of a subclass, such as a StrEnum, is named as its built-in value."""
    return key.content if type(key) is Node and key.kind == SUBCLASS else key


def _literal(source: str, text: str) -> Any:
    if source.strip() == "*":
        return ANY
    try:
        key = ast.literal_eval(source.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise _malformed(text, f"{source} is not a quoted key, a number or *") from None
    return key


def _malformed(text: str, why: str) -> OracleError:
    hint = "paths look like root['items'][*].price; in a shell, put them in double quotes"
    return OracleError(f"bad path {text!r}: {why}", hint=hint)
