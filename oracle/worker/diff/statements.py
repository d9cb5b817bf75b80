"""Compiles a call statement by statement. Calls share most of their statements, so each is compiled once."""

from __future__ import annotations

import ast
import re
import warnings
from functools import lru_cache

from oracle.worker.diff.instrument import OPERATORS

FILE = "<call>"
_NEXT_STATEMENT = re.compile(r"\n(?=\S)")
_READING = re.compile(r"\A# read (\d+) items\n")


class Statement:
    """One statement of a call, ready to run."""

    def __init__(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Expr):
            self.code = compile(ast.Expression(node.value), FILE, "eval", dont_inherit=True)
        else:
            self.code = compile(ast.Module([node], []), FILE, "exec", dont_inherit=True)
        self.modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        self.makes = [target.id for target in getattr(node, "targets", ()) if isinstance(target, ast.Name)]
        self.makes += [node.name] if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)) else []
        value = getattr(node, "value", node)
        self.called = _dotted(value.func if isinstance(value, ast.Call) else value)
        """The parts of the dotted name that it calls or reads, if it has that form."""
        self.operator = _operator(node.targets[0] if _is_store(node) else value)  # type: ignore[attr-defined]
        """The operator that it applies last, if any, as "add" stands for `__add__`."""
        parts = list(ast.walk(node))
        self.reads = list(dict.fromkeys(part.id for part in parts if isinstance(part, ast.Name)))
        self.mentions = [*self.modules, *(".".join(_dotted(part)) for part in parts if isinstance(part, ast.Attribute))]


def reading(call: str, items: int | None) -> str:
    """The call with a first line that says how far to read its iterators, or without that line for None."""
    return f"# read {items} items\n" * bool(items) + _READING.sub("", call)


def items_to_read(call: str) -> int | None:
    """What `reading` has set. It is part of the text, so that a stored call shows its difference again."""
    return int(found[1]) if (found := _READING.match(call)) else None


def statements_of(call: str) -> list[Statement]:
    try:
        return [statement for text in _NEXT_STATEMENT.split(call) for statement in _compiled(text)]
    except SyntaxError:  # a statement goes on at the margin, as one with a decorator does
        return _compiled(call)


@lru_cache(maxsize=20_000)
def _compiled(text: str) -> list[Statement]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [Statement(node) for node in ast.parse(text).body]


def _is_store(node: ast.stmt) -> bool:
    return isinstance(node, (ast.Assign, ast.Delete)) and isinstance(node.targets[0], ast.Subscript)


def _operator(node: ast.AST) -> str:
    if isinstance(node, ast.Compare):
        sign: object = node.ops[0]
    else:
        sign = node.ctx if isinstance(node, ast.Subscript) else getattr(node, "op", None)
    return "contains" if isinstance(sign, ast.In) else OPERATORS.get(type(sign).__name__, [""])[0].rstrip("_")


def _dotted(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*owner, node.attr] if (owner := _dotted(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []
