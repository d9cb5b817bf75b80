"""Rewrites the code that calls a package, so that each call and operator passes by the recorder.

The package itself is left alone, so it runs at full speed and its functions keep their identity. `f(x)` becomes
`done(call(site, f, x)())`, where `call` gives back a `functools.partial`. That adds no frame above `f`,
so `super()`, `locals()` and a warning's `stacklevel` work as before.
"""

from __future__ import annotations

import ast
import copy

from oracle.worker.diff.names import is_private

RECORDER = "__oracle_recorder__"
"""The built-in name under which rewritten code finds the recorder."""

OPERATORS = {
    "Add": ("add", "{} + {}"), "Sub": ("sub", "{} - {}"), "Mult": ("mul", "{} * {}"), "Div": ("truediv", "{} / {}"),
    "FloorDiv": ("floordiv", "{} // {}"), "Mod": ("mod", "{} % {}"), "Pow": ("pow", "{} ** {}"),
    "MatMult": ("matmul", "{} @ {}"), "BitOr": ("or_", "{} | {}"), "BitAnd": ("and_", "{} & {}"),
    "BitXor": ("xor", "{} ^ {}"), "LShift": ("lshift", "{} << {}"), "RShift": ("rshift", "{} >> {}"),
    "USub": ("neg", "-{}"), "UAdd": ("pos", "+{}"), "Invert": ("invert", "~{}"),
    "Eq": ("eq", "{} == {}"), "NotEq": ("ne", "{} != {}"), "Lt": ("lt", "{} < {}"), "LtE": ("le", "{} <= {}"),
    "Gt": ("gt", "{} > {}"), "GtE": ("ge", "{} >= {}"),
    "Load": ("getitem", "{}[{}]"), "Store": ("setitem", "{}[{}] = {}"), "Del": ("delitem", "del {}[{}]"),
}  # fmt: skip
"""By the name of its class in `ast`: an operator's function in `operator`, and how it is written."""

_ASSERTED = {
    "assertEqual": "Eq",
    "assertNotEqual": "NotEq",
    "assertLess": "Lt",
    "assertGreater": "Gt",
    "assertIn": "In",
}
_CALLS_ITS_SECOND = ("assertRaises", "assertWarns", "raises", "warns")
_UNTOUCHED_FIELDS = ("annotation", "returns", "pattern", "type_params")
_OWN = ("self", "cls")


class Site:
    """A place in the calling code."""

    __slots__ = ("column", "due_at", "file", "hits", "line", "loops", "of_package", "source", "template")

    def __init__(self, file: str, source: str | bytes, node: ast.expr | ast.stmt, loops: tuple[Site, ...]) -> None:
        self.file, self.source, self.line, self.column = file, source, node.lineno, node.col_offset
        self.loops = loops
        """The loops around it."""
        self.of_package = False
        """Whether it has called the package, or is a loop around a place that has."""
        self.hits = self.due_at = 0
        self.template: str | None = None

    def due(self, spacing: int) -> bool:
        """Count a visit. True for the first `spacing` visits, and then for ever fewer."""
        self.hits += 1
        if self.hits < self.due_at:
            return False
        self.due_at = self.hits + 1 + self.hits // spacing
        return True


def free_names(node: ast.AST) -> list[str]:
    """The names that a definition reads and does not bind itself."""
    read: dict[str, None] = {}
    bound = {getattr(node, "name", "")}
    methods = set(node.body) if isinstance(node, ast.ClassDef) else set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            if isinstance(part.ctx, ast.Load):
                read[part.id] = None
            else:
                bound.add(part.id)
        elif isinstance(part, ast.arg):
            bound.add(part.arg)
        elif isinstance(part, ast.alias):
            bound.add((part.asname or part.name).partition(".")[0])
        elif isinstance(part, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)):
            bound.add("" if part in methods else part.name or "")
    return [name for name in read if name not in bound and name != "super"]


def instrument(source: str | bytes, file: str, mode: str, sites: list[Site]) -> ast.AST:
    """The rewritten tree of a source. Its sites are added to `sites`, and it names them by position."""
    tree: ast.AST = _Rewriter(source, file, sites).visit(ast.parse(source, file, mode))
    return ast.fix_missing_locations(tree)


def _is_own(node: ast.expr) -> bool:
    """What a method does to `self` happens again when the method is replayed, so it is not recorded."""
    return isinstance(node, ast.Name) and node.id in _OWN


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: str | bytes, file: str, sites: list[Site]) -> None:
        self._source, self._file, self._sites = source, file, sites
        self._loops: tuple[Site, ...] = ()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        held = {field: vars(node).pop(field) for field in _UNTOUCHED_FIELDS if field in vars(node)}
        super().generic_visit(node)
        vars(node).update(held)
        return node

    def _ask(self, method: str, node: ast.expr | ast.stmt, *args: ast.expr) -> ast.Call:
        """A call of the recorder's method, with a new site for the node as its first argument."""
        self._sites.append(Site(self._file, self._source, node, self._loops))
        return _recorder(method, node, ast.Constant(len(self._sites) - 1), *args)

    @staticmethod
    def _run(prepared: ast.Call) -> ast.Call:
        return _recorder("done", prepared, ast.copy_location(ast.Call(prepared, [], []), prepared))

    def _operator(self, node: ast.expr | ast.stmt, operator: ast.AST, *operands: ast.expr) -> ast.Call:
        return self._run(self._ask("operator", node, ast.Constant(type(operator).__name__), *operands))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        if isinstance(function, ast.Attribute) and not (is_private(name) or _is_own(function.value)):
            function = _recorder("method", function, self.visit(function.value), ast.Constant(name))
        else:
            function = self.visit(function)
        on_self = node.args and _is_own(node.args[0])
        node.func, node.args = function, [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if name in _ASSERTED or name in _CALLS_ITS_SECOND:
            prepared = self._ask("assertion", node, ast.Constant(_ASSERTED.get(name)), function, *node.args)
        else:
            prepared = self._ask("unrecorded" if on_self else "call", node, function, *node.args)
        prepared.keywords = node.keywords
        return self._run(prepared)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or node.attr.startswith("_") or _is_own(node.value):
            return node
        return self._run(self._ask("attribute", node, node.value, ast.Constant(node.attr)))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or _is_own(node.value):
            return node
        return self._operator(node, node.ctx, node.value, node.slice)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return self._operator(node, node.op, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant):
            return node
        return self._operator(node, node.op, node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        operator, *chained = node.ops
        if chained or isinstance(operator, (ast.Is, ast.IsNot)):
            return node
        test = self._operator(
            node, ast.In() if isinstance(operator, ast.NotIn) else operator, node.left, *node.comparators
        )
        return ast.copy_location(ast.UnaryOp(ast.Not(), test), node) if isinstance(operator, ast.NotIn) else test

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        target, *others = node.targets
        if others or not isinstance(target, (ast.Subscript, ast.Attribute)) or _is_own(target.value):
            return node
        # The value comes first, as Python evaluates it first.
        if isinstance(target, ast.Subscript):
            prepared = self._ask("set_item", node, node.value, target.value, target.slice)
        elif target.attr.startswith("_"):
            return node
        else:
            prepared = self._ask("set_attribute", node, node.value, target.value, ast.Constant(target.attr))
        return ast.copy_location(ast.Expr(self._run(prepared)), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        operands = ast.Constant(type(node.op).__name__), ast.Name(node.target.id, ast.Load()), node.value
        return ast.copy_location(ast.Assign([node.target], self._run(self._ask("in_place", node, *operands))), node)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        self.generic_visit(node)
        target, *others = node.targets
        if others or not isinstance(target, ast.Subscript) or _is_own(target.value):
            return node
        return ast.copy_location(ast.Expr(self._operator(node, target.ctx, target.value, target.slice)), node)

    def visit_Await(self, node: ast.Await) -> ast.AST:
        node.value = self._ask("awaiting", node, self.visit(node.value))
        return _recorder("done", node, node)

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        node.context_expr = self._ask("entering", node.context_expr, self.visit(node.context_expr))
        return node

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        """After its first rounds, a loop mostly runs as it was written, which keeps a long one fast."""
        plain, due, outer = copy.deepcopy(node.body), self._ask("due", node), self._loops
        self._loops += (self._sites[-1],)
        self.generic_visit(node)
        self._loops = outer
        node.body = [ast.copy_location(ast.If(due, node.body, plain), node)]
        if isinstance(node, ast.For):
            node.iter = self._ask("items", node, node.iter)
        return node

    visit_While = visit_For

    def _definer(self, node: ast.expr | ast.stmt) -> ast.Call:
        """A decorator that tells the recorder of a definition. The lambda shows it what the free names stand for."""
        names: list[ast.expr] = [ast.Name(name, ast.Load()) for name in free_names(node)]
        scope = ast.Lambda(ast.arguments([], [], None, [], [], None, []), ast.Tuple(names, ast.Load()))
        return self._ask("definer", node, scope)

    def visit_Lambda(self, node: ast.Lambda | ast.GeneratorExp) -> ast.AST:
        return ast.copy_location(ast.Call(self._definer(node), [self.generic_visit(node)], []), node)  # type: ignore[list-item]

    visit_GeneratorExp = visit_Lambda

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> ast.AST:
        if node.name.startswith(("test", "Test", "__")):
            return self.generic_visit(node)
        definer = self._definer(node)
        self.generic_visit(node)
        node.decorator_list.insert(
            0, ast.copy_location(definer, node.decorator_list[0] if node.decorator_list else node)
        )
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef


def _recorder(method: str, at: ast.AST, *args: ast.expr) -> ast.Call:
    return ast.copy_location(
        ast.Call(ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load()), [*args], []), at
    )
