"""The small bugs that can be planted in one file. Each is an edit of its text, so the diff shown is the code run.

They change conditions, operators and constants, remove a call, `raise` or `del`, and return None. Docstrings,
annotations, asserts, match patterns and the insides of f-strings are left alone. A mutant meets only the cases that
reach it, unless its code runs on import or only once, to fill a cache. It hangs where one case takes --timeout, or more
processor time than 0.25 s plus 20 times the slowest case of the unchanged code.
"""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

from attrs import frozen

from oracle.worker.mutation.program import Edit, Site, site_of

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "-", ast.Sub: "+", ast.Mult: "/", ast.Div: "*", ast.FloorDiv: "/", ast.Mod: "//", ast.Pow: "*",
    ast.LShift: ">>", ast.RShift: "<<", ast.BitAnd: "|", ast.BitOr: "&", ast.BitXor: "&",
    ast.And: "or", ast.Or: "and",
    ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">",
    ast.Eq: "!=", ast.NotEq: "==", ast.Is: "is not", ast.IsNot: "is", ast.In: "not in", ast.NotIn: "in",
}  # fmt: skip
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_OTHER_FUNCTION = {"min": "max", "max": "min", "any": "all", "all": "any"}
_DROPPED_FUNCTIONS = ("abs", "float", "int", "reversed", "round", "sorted")
_DROPPED_METHODS = ("casefold", "copy", "lower", "lstrip", "rstrip", "strip", "title", "upper")
_NOT_CODE = ("annotation", "returns", "type_params", "pattern")
_DECLARATIONS = ("__all__", "__slots__", "__version__", "TYPE_CHECKING")
_NEVER_TRUE = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'")
_PRAGMA = re.compile(rb"#.*\bpragma: no mutate")
_FILLER = re.compile(rb"(?:[\s)\\]|#[^\n]*)*")
_OPERATOR = re.compile(rb"is[\s\\]+not\b|not[\s\\]+in\b|is|in|and|or|[<>=!]=|\*\*|//|<<|>>|[-+*/%&|^<>]")
_OPENING_QUOTE = re.compile(rb"[a-zA-Z]*(\"\"\"|'''|\"|')")


@frozen
class Mutant:
    path: str
    line: int
    site: Site
    """The expression or statement that must run for the bug to matter."""
    edit: Edit

    def diff(self, source: bytes) -> str:
        start, end, replacement = self.edit
        before, after = source[:start].rpartition(b"\n")[2], source[end:].partition(b"\n")[0]
        versions = {"-": source[start:end], "+": replacement}
        return "".join(
            f"{sign}{line}\n"
            for sign, text in versions.items()
            for line in (before + text + after).decode().split("\n")
        )


def mutants_of(path: str, source: bytes, *, messages: bool = False) -> list[Mutant]:
    """`source` is UTF-8 with plain newlines. With `messages`, the text of errors is changed too."""
    planter = _Planter(source, messages)
    found = {edit: site_of(node) for node, edit in planter.edits(ast.parse(source.decode(), path), in_error=False)}
    return [Mutant(path, source.count(b"\n", 0, edit[0]) + 1, site, edit) for edit, site in sorted(found.items())]


class _Planter:
    def __init__(self, source: bytes, messages: bool) -> None:
        lines = source.split(b"\n")
        self._source, self._messages = source, messages
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in lines)]
        self._exempt = {number for number, line in enumerate(lines, 1) if _PRAGMA.search(line)}

    def edits(self, node: ast.AST, *, in_error: bool) -> Iterator[tuple[ast.expr | ast.stmt, Edit]]:
        if self._left_alone(node):
            return
        if isinstance(node, ast.expr | ast.stmt):
            wording = in_error and isinstance(node, ast.Constant) and isinstance(node.value, str)
            if self._messages or not wording:
                yield from ((node, edit) for edit in self._own(node))
        yield from self._negations(node)
        # Before Python 3.12, the parts of an f-string do not know where they are.
        for field, value in ast.iter_fields(node) if not isinstance(node, ast.JoinedStr) else ():
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and field not in _NOT_CODE:
                    yield from self.edits(child, in_error=in_error or isinstance(node, ast.Raise))

    def _left_alone(self, node: ast.AST) -> bool:
        match node:
            case ast.Expr(ast.Constant()) | ast.Assert():
                return True
            case ast.Assign([ast.Name(name)]) if name in _DECLARATIONS:
                return True
            case ast.If(test, orelse=[]) if ast.unparse(test) in _NEVER_TRUE:
                return True
        return getattr(node, "lineno", 0) in self._exempt or type(node).__name__ == "TypeAlias"

    def _own(self, node: ast.expr | ast.stmt) -> Iterator[Edit]:
        start, end = self._span(node)
        match node:
            case ast.BinOp(left, operator) | ast.AugAssign(left, operator):
                yield from self._swapped(left, operator)
            case ast.BoolOp(joint, values):
                for value in values[:-1]:
                    yield from self._swapped(value, joint)
            case ast.Compare(first, comparisons, others):
                for operand, comparison in zip([first, *others], comparisons, strict=False):
                    yield from self._swapped(operand, comparison)
            case ast.UnaryOp(ast.Not()):
                yield start, start + 3 + (self._source[start + 3] == ord(" ")), b""
            case ast.UnaryOp(ast.USub() | ast.Invert()):
                yield start, start + 1, b""
            case ast.Constant(bool(truth)):
                yield start, end, str(not truth).encode()
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e300:
                yield start, end, repr(number + 1 if number + 1 != number else number * 2).encode()
            case ast.Constant(str() | bytes()) if quote := _OPENING_QUOTE.match(self._source, start):
                yield quote.end(), quote.end(), b"XX"
            case ast.Call(ast.Name(name) as function) if name in _OTHER_FUNCTION:
                yield *self._span(function), _OTHER_FUNCTION[name].encode()
            case ast.Call(ast.Name(name) as function, [_], []) if name in _DROPPED_FUNCTIONS:
                yield *self._span(function), b""
            case ast.Call(ast.Attribute(owner, method), [], []) if method in _DROPPED_METHODS:
                if self._source.count(b")", dot := self._after(owner), end) == 1:
                    yield dot, end, b""
            case ast.Expr(ast.Call() | ast.Await()) | ast.Raise() | ast.Delete():
                yield start, end, b"pass"
            case ast.Break():
                yield start, end, b"continue"
            case ast.Continue():
                yield start, end, b"break"
            case ast.Return(returned) if returned and ast.unparse(returned) not in ("None", "True", "False"):
                yield start, end, b"return None"

    def _negations(self, node: ast.AST) -> Iterator[tuple[ast.expr, Edit]]:
        match node:
            case ast.If(test) | ast.While(test) | ast.IfExp(test):
                tests = [test]
            case ast.comprehension(ifs=tests):
                pass
            case _:
                return
        for test in tests:
            # Another mutant turns these round already.
            flips = isinstance(test, ast.Compare) and len(test.ops) == 1 and not isinstance(test.ops[0], _ORDERINGS)
            if not (flips or isinstance(test, ast.Constant | ast.UnaryOp) or self._left_alone(test)):
                start, end = self._span(test)
                gap = b" " if self._source[start - 1 : start].isalpha() else b""
                yield test, (start, end, gap + b"not (" + self._source[start:end] + b")")

    def _swapped(self, left: ast.expr, operator: ast.AST) -> Iterator[Edit]:
        found = _OPERATOR.match(self._source, self._after(left))
        if found and type(operator) in _OPERATORS:
            yield found.start(), found.end(), _OPERATORS[type(operator)].encode()

    def _after(self, node: ast.expr) -> int:
        """Where the next token starts, past closing brackets and comments."""
        filler = _FILLER.match(self._source, self._span(node)[1])
        assert filler
        return filler.end()

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        line, column, last_line, last_column, _ = site_of(node)
        return self._starts[line] + column, self._starts[last_line] + last_column
