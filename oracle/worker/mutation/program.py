"""A source file's code as it is, with a bug, or with probes; and how an import gets that code instead of the file's.

This runs in workers, so it needs only the standard library of Python 3.9.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import linecache
import os
import sys
import warnings
from functools import cached_property
from importlib.machinery import SourceFileLoader
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping
    from typing import Any

Site = tuple[int, int, int, int, bool]
"""A node's first line and column, its last line and column, and whether it is a statement."""
Edit = tuple[int, int, bytes]
"""The bytes from one offset to another, and what takes their place."""

_REACH = "__oracle_reach__"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_get_code = SourceFileLoader.get_code


def site_of(node: ast.expr | ast.stmt) -> Site:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0, isinstance(node, ast.stmt)


def edited(source: bytes, edit: Edit) -> bytes:
    return source[: edit[0]] + edit[2] + source[edit[1] :]


class Program:
    def __init__(self, path: str, source: bytes) -> None:
        self.path, self.source = path, source

    @cached_property
    def code(self) -> CodeType:
        return self._compiled(self._tree)

    def mutated(self, edit: Edit) -> CodeType:
        """Raises SyntaxError where the edit leaves no valid program."""
        return self._spliced(edit) or self._compiled(edited(self.source, edit).decode())

    def probed(self, sites: Mapping[Site, int]) -> CodeType:
        """Code that adds each site's number to the set given to `record_reach`, just before the site runs."""
        tree = _Probes(sites).visit(self._parsed())
        return self._compiled(ast.fix_missing_locations(tree))

    @cached_property
    def _tree(self) -> ast.Module:
        return self._parsed()

    def _parsed(self) -> ast.Module:
        tree: ast.Module = self._compiled(self.source.decode(), ast.PyCF_ONLY_AST)  # type: ignore[assignment]
        return tree

    def _compiled(self, source: str | ast.Module, flags: int = 0) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code: CodeType = compile(source, self.path, "exec", flags, dont_inherit=True)
        return code

    def _spliced(self, edit: Edit) -> CodeType | None:
        """Compile only the function whose body holds the edit. The whole file would cost more than most trials."""
        line = self.source.count(b"\n", 0, edit[0]) + 1
        owner, node = None, _around(self._tree.body, line)
        if isinstance(node, ast.ClassDef):
            owner, node = node.name, _around(node.body, line)
        if not isinstance(node, _FUNCTIONS) or line < node.body[0].lineno:
            return None
        first = min(each.lineno for each in (node, *node.decorator_list))
        lines = edited(self.source, edit).split(b"\n")
        last = (node.end_lineno or 0) + len(lines) - 1 - self.source.count(b"\n")
        if lines[node.body[0].lineno - 1][: node.body[0].col_offset].strip():
            return None  # the body starts on the line of the signature, whose defaults belong to the code around it
        header = "\n" * (first - 2) + f"class {owner}:\n" if owner else "\n" * (first - 1)
        flags = self.code.co_flags & __future__.annotations.compiler_flag
        try:
            part = self._compiled(header + b"\n".join(lines[first - 1 : last]).decode(), flags)
        except SyntaxError:
            return None
        old, new = (_function(code, node.name, first) for code in (self.code, part))
        return _replaced(self.code, old, new) if old and new and old.co_freevars == new.co_freevars else None


def _around(body: list[ast.stmt], line: int) -> ast.stmt | None:
    return next((node for node in body if node.lineno <= line <= (node.end_lineno or 0)), None)


def _function(code: CodeType, name: str, line: int) -> CodeType | None:
    if (code.co_name, code.co_firstlineno) == (name, line):
        return code
    inner = (_function(each, name, line) for each in code.co_consts if isinstance(each, CodeType))
    return next(filter(None, inner), None)


def _replaced(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    if code is old:
        return new
    if code.co_firstlineno > old.co_firstlineno:
        return code
    constants = (_replaced(each, old, new) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_consts=tuple(constants))


class _Probes(ast.NodeTransformer):
    def __init__(self, sites: Mapping[Site, int]) -> None:
        self._sites = sites

    def visit(self, node: ast.AST) -> Any:
        inner: Any = node if isinstance(node, ast.JoinedStr) else self.generic_visit(node)
        if not isinstance(node, (ast.expr, ast.stmt)) or site_of(node) not in self._sites:
            return inner
        probe = ast.Call(ast.Name(_REACH, ast.Load()), [ast.Constant(self._sites[site_of(node)])], [])
        if isinstance(node, ast.stmt):
            return [ast.copy_location(ast.Expr(probe), node), inner]
        return ast.copy_location(ast.BoolOp(ast.Or(), [probe, inner]), node)


def record_reach(reached: set[int]) -> None:
    setattr(builtins, _REACH, reached.add)


def substitute(paths: Container[str], code_for: Callable[[str], CodeType]) -> None:
    """From now on, importing one of these files runs the code that `code_for` gives. No file is read or written."""

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path = os.path.realpath(loader.path)
        return code_for(path) if path in paths else _get_code(loader, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def packages_of(paths: Container[str]) -> set[str]:
    """The top-level names under which any of these files is imported by now."""
    files = ((name, getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items()))
    return {name.partition(".")[0] for name, file in files if isinstance(file, str) and os.path.realpath(file) in paths}


def forget(packages: Container[str]) -> None:
    """Have these packages imported anew. A worker may have loaded the code under test for its own use."""
    for name in list(sys.modules):
        if (package := name.partition(".")[0]) in packages and package != "oracle":
            del sys.modules[name]


def plant(path: str, source: bytes) -> None:
    """Make `source` the file's content, for imports and for whatever reads a function's text."""
    forget(packages_of({path}))
    linecache.cache[path] = (len(source), None, [f"{line}\n" for line in source.decode().split("\n")], path)
    substitute({path}, lambda _: Program(path, source).code)
