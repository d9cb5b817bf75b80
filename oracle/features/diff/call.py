"""A call is a short Python script. Its last statement is what is compared, and the others make what that needs."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from oracle.worker.diff.statements import items_to_read, reading

_IMPORT = re.compile(r"import [\w.]+")
_NAMING = re.compile(r"\A\w+ = ")


class Call:
    """A parsed call, which gives the texts of its variations."""

    def __init__(self, text: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.statements = ast.parse(text).body
        self.text, self._bytes = text, text.encode()
        self._starts = [0, 0, *accumulate(map(len, self._bytes.splitlines(keepends=True)))]
        self.imports = [self.source(each) for each in self.statements if isinstance(each, ast.Import)]
        self.steps = [each for each in self.statements if not isinstance(each, ast.Import)]
        self.lines = [self.source(step) for step in self.steps]

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        decorators = getattr(node, "decorator_list", None)
        start = self._starts[decorators[0].lineno] if decorators else self._starts[node.lineno] + node.col_offset
        return start, self._starts[node.end_lineno or 0] + (node.end_col_offset or 0)

    def source(self, node: ast.expr | ast.stmt) -> str:
        start, end = self._span(node)
        return self._bytes[start:end].decode()

    def replacing(self, node: ast.expr, source: str, imports: Iterable[str] = ()) -> str:
        start, end = self._span(node)
        text = f"{self._bytes[:start].decode()}{source}{self._bytes[end:].decode()}"
        return "\n".join([*(line for line in imports if line not in self.imports), text])

    def with_lines(self, lines: Iterable[str], imports: Iterable[str] = ()) -> str:
        """The text with other statements, and with the imports that those need."""
        *earlier, last = [*lines] or [""]
        body = "\n".join([*earlier, _NAMING.sub("", last)])  # the last result is compared, so it gets no variable
        text = "\n".join([*needed(sorted({*self.imports, *imports}), body), body])
        return reading(text, items_to_read(self.text))

    def beginnings(self) -> Iterator[str]:
        """The calls that end in each earlier statement, and so show what that gives."""
        return (self.with_lines(self.lines[:end]) for end in range(1, len(self.lines)))

    @cached_property
    def variables(self) -> dict[str, int]:
        """The position in `steps` of the statement that makes each variable, function and class."""
        found = {}
        for position, step in enumerate(self.steps):
            if isinstance(step, ast.Assign) and isinstance(step.targets[0], ast.Name):
                found[step.targets[0].id] = position
            elif isinstance(step, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found[step.name] = position
        return found

    @cached_property
    def values(self) -> list[ast.expr]:
        """The expressions that are arguments, operands or parts of those, outer ones first."""
        return [value for step in self.steps for value in values_in(step)]

    @cached_property
    def calls(self) -> list[ast.Call]:
        tops = (getattr(step, "value", None) for step in self.steps)
        return [top for top in tops if isinstance(top, ast.Call)]

    def uses(self, node: ast.AST) -> set[str]:
        return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and part.id in self.variables}

    def resolved(self, node: ast.expr) -> ast.expr:
        """The expression that a variable was given, or else the node itself."""
        if isinstance(node, ast.Name) and node.id in self.variables:
            return getattr(self.steps[self.variables[node.id]], "value", node)
        return node

    def without(self, position: int) -> list[str]:
        """The statements without one, and without those that need what it makes."""
        lost: set[str] = set()
        kept = []
        for index, (step, line) in enumerate(zip(self.steps, self.lines, strict=True)):
            if index == position or (lost and lost & self.uses(step)):
                lost |= {name for name, made in self.variables.items() if made == index}
            else:
                kept.append(line)
        return kept


@lru_cache(maxsize=4096)
def parsed(text: str) -> Call | None:
    """None for a text that is no call."""
    try:
        call = Call(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return call if call.statements else None


def needed(imports: Iterable[str], source: str) -> list[str]:
    """Those of the import statements whose module a source names."""
    return [line for line in imports if not _IMPORT.fullmatch(line) or re.search(rf"(?<![\w.]){line[7:]}\b", source)]


def parts_of(node: ast.AST) -> list[ast.expr]:
    """The values that an expression or a statement is directly made of."""
    match node:
        case ast.Call():
            return [*node.args, *(keyword.value for keyword in node.keywords)]
        case ast.List() | ast.Tuple() | ast.Set():
            return node.elts
        case ast.Dict():
            return [*filter(None, node.keys), *node.values]
        case ast.Subscript():
            return [node.slice]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Compare():
            return [node.left, *node.comparators]
    return []


def values_in(step: ast.stmt) -> Iterator[ast.expr]:
    waiting = [part for target in getattr(step, "targets", ()) for part in parts_of(target)]
    if isinstance(step, ast.Assign | ast.Expr):
        is_data = isinstance(step, ast.Assign) and not isinstance(step.value, ast.Call | ast.Attribute | ast.Subscript)
        waiting += [step.value] if is_data else parts_of(step.value)
    for value in waiting:
        yield value
        waiting += parts_of(value)


def literal(node: ast.expr) -> object:
    """The value of a constant or a negative number, and else `NotImplemented`."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        return -node.operand.value if isinstance(node.operand.value, int | float) else NotImplemented
    return node.value if isinstance(node, ast.Constant) else NotImplemented


def members(call: Call, node: ast.expr) -> list[str] | None:
    """The source of each item of a display, or of each argument of a call."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [f"{call.source(key)}: {call.source(item)}" if key else f"**{call.source(item)}" for key, item in pairs]
    if isinstance(node, ast.Call):
        named = [
            f"{each.arg}={call.source(each.value)}" if each.arg else f"**{call.source(each.value)}"
            for each in node.keywords
        ]
        return [*map(call.source, node.args), *named]
    return list(map(call.source, node.elts)) if isinstance(node, ast.List | ast.Tuple | ast.Set) else None


def with_members(call: Call, node: ast.expr, items: list[str]) -> str:
    """The source of a display or a call, with other items."""
    inside = ", ".join(items)
    if isinstance(node, ast.Call):
        called = call.source(node.func)
        return f"({called})({inside})" if isinstance(node.func, ast.Lambda) else f"{called}({inside})"
    if isinstance(node, ast.Tuple):
        return f"({inside}{',' * (len(items) == 1)})"
    return f"[{inside}]" if isinstance(node, ast.List) else f"{{{inside}}}"
