"""Carries a test's own functions, lambdas and classes into a recorded call, as their source."""

from __future__ import annotations

import ast
import copy
import functools
import re
from types import FunctionType

from oracle.worker.diff.history import Variable
from oracle.worker.diff.instrument import Site, free_names
from oracle.worker.diff.names import is_private
from oracle.worker.diff.spelling import Speller, Unspellable

_NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FREE_NAME = re.compile("\1(\\w+)\1")
_INTERNALS = frozenset({"__dict__", "__module__", "__code__", "__closure__", "__globals__", "__slots__", "__file__"})


def defined(site: Site, scope: FunctionType, cls: type, speller: Speller) -> Variable:
    """The variable for what was defined at a site. `scope` is a function that reads the definition's free names."""
    node = _definitions(site.source)[site.line, site.column]
    site.template = site.template or _template(node)
    cells = dict(zip(scope.__code__.co_freevars, scope.__closure__ or ()))
    spelled: dict[str, str] = {}
    for name in dict.fromkeys(_FREE_NAME.findall(site.template)):
        if name in cells or name in scope.__globals__:
            value = cells[name].cell_contents if name in cells else scope.__globals__[name]
            spelled[name] = speller.argument(value) if type(value) in (list, dict, set) else speller.operand(value)
    step = speller.step(_FREE_NAME.sub(lambda found: spelled.get(found[1], found[1]), site.template))
    variable = Variable(step, cls, node.name if isinstance(node, _NAMED) else None)
    variable.is_helper = cls is FunctionType and not (step.of_package and getattr(node, "decorator_list", None))
    variable.mutable = not (variable.is_helper or issubclass(cls, type))
    return variable


@functools.lru_cache(maxsize=16)
def _definitions(source: str | bytes) -> dict[tuple[int, int], ast.AST]:
    kinds = (*_NAMED, ast.Lambda, ast.GeneratorExp)
    return {(node.lineno, node.col_offset): node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)}


def _template(original: ast.AST) -> str:
    """The definition's source without annotations and docstrings, and with each free name marked."""
    node = copy.deepcopy(original)
    parts = list(ast.walk(node))
    own = {part.attr for part in parts if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)}
    for part in parts:
        if isinstance(part, (ast.Global, ast.Nonlocal)):
            raise Unspellable("a function that sets a variable of its test")
        if _reaches_inside(part, own) or (part is not node and isinstance(part, _NAMED) and is_private(part.name)):
            raise Unspellable("a function or class that uses private names")
        if isinstance(part, ast.arg):
            part.annotation = None
        elif isinstance(part, (ast.FunctionDef, ast.AsyncFunctionDef)):
            part.returns = None
        if isinstance(part, _NAMED) and ast.get_docstring(part) is not None:
            part.body = part.body[1:] or [ast.Pass()]
    free = free_names(node)
    for part in parts:
        if isinstance(part, ast.Name) and part.id in free:
            part.id = f"\1{part.id}\1"
    return re.sub("\n+", "\n", ast.unparse(node).strip())


def _reaches_inside(part: ast.AST, own: set[str]) -> bool:
    if isinstance(part, ast.ImportFrom):
        return bool(part.level) or "._" in f"{part.module}" or any(is_private(each.name) for each in part.names)
    if isinstance(part, ast.Name):
        return part.id in ("vars", "pickle", "inspect")
    return isinstance(part, ast.Attribute) and (
        part.attr in _INTERNALS or (is_private(part.attr) and part.attr not in own)
    )
