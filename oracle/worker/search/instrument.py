"""Recompiles a source file with probes in it. It runs in workers, so it needs only the standard library of Python 3.9.

Rewriting the syntax tree works the same on every Python, unlike bytecode, and sees the operands of a comparison, which
a trace function cannot. Each operation stays where it was, so the code raises what it raised, from the same function.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any
from zlib import crc32

# The probes are built-ins, which leaves every module's own names as they were.
HITS, TOOK, FIRST, SECOND = "__oracle_hits__", "__oracle_took__", "__oracle_first__", "__oracle_second__"
COUNT_BITS = 4
"""The low bits of a site's number are zero, to take how often it was reached."""

_BLOCKS = ("FunctionDef", "AsyncFunctionDef", "If", "For", "AsyncFor", "While", "Try", "ExceptHandler", "match_case")
_LOOKUPS = {
    "startswith", "endswith", "removeprefix", "removesuffix", "find", "rfind", "index", "rindex", "count", "split",
    "rsplit", "partition", "rpartition", "replace", "get", "match", "fullmatch", "search", "findall", "finditer",
}  # fmt: skip


def probed(source: str, file: str, salt: int) -> dict[CodeType, CodeType]:
    """For each function that `source` compiles to, the same with probes.

    Code objects compare by value. So a function that is not what its file says, such as a mutant, is not a key.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source, file)
        plain = compile(tree, file, "exec", dont_inherit=True)
        tree = ast.fix_missing_locations(_Probes(crc32(source.encode(errors="replace"), salt)).visit(tree))
        return dict(_pairs(plain, compile(tree, file, "exec", dont_inherit=True)))


def _pairs(plain: CodeType, changed: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    def places(code: CodeType) -> dict[tuple[str, int], list[CodeType]]:
        found: dict[tuple[str, int], list[CodeType]] = {}
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                found.setdefault((inner.co_name, inner.co_firstlineno), []).append(inner)
        return found

    theirs = places(changed)
    for place, ours in places(plain).items():
        for old, new in zip(ours, theirs[place]) if len(ours) == len(theirs.get(place, ())) else ():
            if old.co_freevars == new.co_freevars:
                yield old, new
            yield from _pairs(old, new)


class _Probes(ast.NodeTransformer):
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._sites = 0

    def visit(self, node: Any) -> Any:
        node = super().visit(node)
        if type(node).__name__ in _BLOCKS:
            node.body.insert(0, self._hit(node.body[0]))
            if hasattr(node, "orelse") and (node.orelse or not isinstance(node, ast.Try)):
                node.orelse.insert(0, self._hit(node))
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        node.values[1:] = map(self._took, node.values[1:])
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.body, node.orelse = self._took(node.body), self._took(node.orelse)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.ifs.append(self._took(ast.copy_location(ast.Constant(True), node.iter)))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            node.left, *node.comparators = self._operands(node.left, *node.comparators)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        method, args = node.func, node.args
        if isinstance(method, ast.Attribute) and method.attr in _LOOKUPS and args:
            if any(isinstance(argument, ast.Starred) for argument in args[:2]):
                return node
            if isinstance(method.value, ast.Name) and method.value.id == "re" and len(args) > 1:
                args[:2] = self._operands(*args[:2], pattern=True)
            else:
                method.value, args[0] = self._operands(method.value, args[0])
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        table = isinstance(node.value, ast.Name) and node.value.id.isupper()
        if table and isinstance(node.ctx, ast.Load) and type(node.slice) not in (ast.Slice, ast.Tuple, ast.Starred):
            node.value, node.slice = self._operands(node.value, node.slice)
        return node

    def visit_Match(self, node: ast.Match) -> ast.AST:
        patterns = [part for case in node.cases for part in ast.walk(case.pattern)]
        literals: Any = tuple(part.value for part in patterns if isinstance(part, ast.Constant))
        self.generic_visit(node)
        both = self._operands(ast.copy_location(ast.Constant(literals), node), node.subject)
        node.subject = ast.Subscript(ast.Tuple(both, ast.Load()), ast.Constant(1), ast.Load())
        return node

    def _site(self) -> int:
        # Numbers come from the source alone, so that every worker of a side gives a branch the same one.
        self._sites += 1
        return (self._seed + self._sites << COUNT_BITS) & 0xFFFFFFFF

    def _hit(self, place: ast.AST) -> ast.stmt:
        count = ast.Subscript(ast.Name(HITS, ast.Load()), ast.Constant(self._site()), ast.Store())
        return ast.copy_location(ast.AugAssign(count, ast.Add(), ast.Constant(1)), place)

    def _took(self, value: ast.expr) -> ast.expr:
        return _through(TOOK, self._site(), value)

    def _operands(self, first: ast.expr, *others: ast.expr, pattern: bool = False) -> list[ast.expr]:
        site = self._site() | pattern
        return [_through(FIRST, site, first), *(_through(SECOND, site, other) for other in others)]


def _through(probe: str, site: int, value: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(probe, ast.Load()), [ast.Constant(site), value], []), value)
