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
HITS, TOOK = "__oracle_hits__", "__oracle_took__"
FIRST, SECOND, BESIDE = "__oracle_first__", "__oracle_second__", "__oracle_beside__"
"""These see operands that may be numbers. The last sees one together with the constant that it is compared with."""
HAYSTACK, NEEDLE = "__oracle_haystack__", "__oracle_needle__"
"""These see other operands, which matter only while a case is inspected."""
GAVE = "__oracle_gave__"
"""This sees the result of a method that takes its branches in C, as a regular expression does."""
PATTERN, BOUND = 1, 2
"""Flags in a site's number: its first operand is a pattern's source, or it asks which of two is greater."""
COUNT_BITS = 4
"""The low bits of a branch's number are zero, to take how often it was reached."""

_BLOCKS = ("FunctionDef", "AsyncFunctionDef", "If", "For", "AsyncFor", "While", "Try", "ExceptHandler", "match_case")
_LOOKUPS = {
    "startswith", "endswith", "removeprefix", "removesuffix", "find", "rfind", "index", "rindex", "count", "split",
    "rsplit", "partition", "rpartition", "replace", "get", "match", "fullmatch", "search", "findall", "finditer",
    "strip", "lstrip", "rstrip", "sub",
}  # fmt: skip
_DIVIDING = {"match", "fullmatch", "search", "findall", "split", "rsplit", "splitlines"}
_TRIMMING = {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "replace"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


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
        operands = [node.left, *node.comparators]
        constants = [each.value for each in operands if isinstance(each, ast.Constant)]
        if isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            return node
        if isinstance(node.ops[0], (ast.In, ast.NotIn)) or any(type(each) not in (int, float) for each in constants):
            node.left, *node.comparators = self._operands(*operands)
            return node
        for at, operator in enumerate(node.ops):
            site = self._site() | BOUND * isinstance(operator, _ORDERINGS)
            if isinstance(right := operands[at + 1], ast.Constant):
                operands[at] = _through(BESIDE, site, operands[at], right)
            else:
                operands[at : at + 2] = _through(FIRST, site, operands[at]), _through(SECOND, site, right)
        node.left, *node.comparators = operands
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        method, args = node.func, node.args
        if not isinstance(method, ast.Attribute) or any(isinstance(each, ast.Starred) for each in args[:3]):
            return node
        text = 1 if method.attr == "sub" else 0
        if method.attr in _LOOKUPS and len(args) > text:
            if isinstance(method.value, ast.Name) and method.value.id == "re" and len(args) > text + 1:
                args[0], args[text + 1] = self._operands(args[0], args[text + 1], flags=PATTERN)
            else:
                method.value, args[text] = self._operands(method.value, args[text])
        if method.attr not in _DIVIDING | _TRIMMING:
            return node
        site = self._site()
        if method.attr in _TRIMMING:
            method.value = _through(FIRST, site, method.value)
        return _through(GAVE, site, node)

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

    def _operands(self, first: ast.expr, *others: ast.expr, flags: int = 0) -> list[ast.expr]:
        site = self._site() | flags
        return [_through(HAYSTACK, site, first), *(_through(NEEDLE, site, other) for other in others)]


def _through(probe: str, site: int, value: ast.expr, *more: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(probe, ast.Load()), [ast.Constant(site), value, *more], []), value)
