"""Finds which functions and data of a package changed, and keeps track of which of their lines have run."""

import ast
import copy
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from oracle.worker.diff.tracing import OPENED

Line = tuple[str, int]
Constant = str | bytes | int | float

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_NO_BEHAVIOUR = re.compile(r"(?i)__\w+__|version(_info|_tuple)?|TYPE_CHECKING")
"""Names in a module. In a class, one such as `__hash__` does have behaviour."""
_MOST_CONSTANTS = 300
_NOT_DATA = (".py", ".pyi", ".typed", ".md", ".rst")
_PATTERN_SYNTAX = re.compile(r"\(\?(?:[a-zA-Z]+\)|P<\w+>|<?[:=!])|\\[a-zA-Z\d]|\[[^]]*]|\{[\d,]+}|.\?|[()^$*+\\]")


@frozen
class _Statement:
    """A simple statement, or the head of a compound one."""

    text: str
    lines: range
    node: ast.AST


@define(eq=False)
class Change:
    """A function whose statements differ between the versions, or a name that is bound to other data."""

    name: str
    file: str
    """In the new version, unless that lacks it."""
    span: range
    lines: dict[int, set[Line]]
    """Each changed line of the new version, with the lines of which one must run for it to count as run."""
    old_lines: set[Line]
    constants: list[Constant]
    """Those that only one version has, with texts that they match as patterns, and then the others."""
    words: frozenset[str]
    """The names that the changed statements read."""
    is_new: bool
    is_data: bool
    ran: set[int] = Factory(set)

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]


@frozen
class _Unit:
    """The statements of one function, or those that give one name its value."""

    module: str
    name: str
    is_data: bool
    file: str = ""
    statements: list[_Statement] = Factory(list)

    @property
    def is_import(self) -> bool:
        return isinstance(self.statements[0].node, ast.alias)

    @property
    def is_class(self) -> bool:
        return isinstance(self.statements[0].node, ast.ClassDef)


class Changes:
    """Compares by syntax, so comments, docstrings, type hints, layout and a move to another file change nothing."""

    def __init__(self, new: Mapping[str, str], old: Mapping[str, str]) -> None:
        """Each version's files are given by a name that is the same in both."""
        names = [name for name in sorted({*new, *old}) if _read(new.get(name)) != _read(old.get(name))]
        names = [name for name in names if not name.endswith("/_version.py")]  # build tools write it
        ours, theirs = (
            [unit for name in names if name.endswith(".py") and name in side for unit in _units(name, side[name])]
            for side in (new, old)
        )
        self._sources = [file for file in new.values() if file.endswith(".py")]
        classes = [{unit.name for unit in side if unit.is_class} for side in (ours, theirs)]
        self._lasting_classes = classes[0] & classes[1]
        self.all = [change for pair in _paired(ours, theirs) if (change := self._change(*pair))]
        self.all += [_data_file(name, new.get(name), old.get(name)) for name in names if not name.endswith(_NOT_DATA)]
        self._by_line: dict[Line, list[tuple[Change, int | None]]] = defaultdict(list)
        self._data: dict[str, list[Change]] = defaultdict(list)
        for change in self.all:
            if change.is_data and change.span:
                self._data[change.last_name].append(change)
            for line, triggers in change.lines.items():
                for trigger in triggers:
                    self._by_line[trigger].append((change, line))
            for trigger in change.old_lines:
                self._by_line[trigger].append((change, None))

    def watched(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for file, line in self._by_line:
            found[file].append(line)
        return found

    def reached(self, function: str, lines: Iterable[Line]) -> dict[Change, set[int]]:
        """The changes that a call ran, each with its lines. A call that reads changed data by its name counts too."""
        found: dict[Change, set[int]] = {}
        for trigger in lines:
            for change, line in self._by_line.get(trigger, ()):
                found.setdefault(change, set()).update(filter(None, [line]))
        if not found:
            name = function.rpartition(".")[2]
            found = {each: set(each.lines) for each in self._data.get(name, ())}
        return found

    def serving_only(self, served: Collection[Change]) -> set[Change]:
        """Those changes, and the new functions that nothing else names."""
        found = set(served)
        readers = {each: self._readers(each.last_name, set()) for each in self.all if found and each.is_new}
        while True:
            inside = {(each.file, line) for each in found for line in each.span}
            if not (more := {each for each, lines in readers.items() if lines and lines <= inside} - found):
                return found
            found |= more

    def _change(self, new: _Unit | None, old: _Unit | None) -> Change | None:
        unit = new or old
        assert unit
        ours, theirs = new.statements if new else [], old.statements if old else []
        added: list[_Statement] = []
        removed: list[_Statement] = []
        matcher = SequenceMatcher(None, [each.text for each in theirs], [each.text for each in ours], autojunk=False)
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            if tag != "equal":
                removed += theirs[old_start:old_end]
                added += ours[start:end] or ours[max(start - 1, 0) : start]  # a deletion is marked on the line before
        # Whatever reads a new name, or read a lost one, has changed itself. A class's name may hide an inherited one.
        owner, _, name = unit.name.rpartition(".")
        may_override = owner in self._lasting_classes
        if not (added or removed) or (unit.is_data and not (new and old) and not may_override):
            return None
        if not new and may_override and (name[0] != "_" or name.endswith("__") or self._readers(name, set())):
            added = theirs  # nothing stands for them in the new version, so the old lines must run
        readers = self._readers(name, set()) if unit.is_data else None
        if readers is not None and (unit.is_class or name.startswith("__")):
            readers |= _methods(unit.file, unit.name if unit.is_class else owner)
        kept = {line.strip() for line in _read(old.file).splitlines()} if old and new else set()
        text = _read(unit.file).splitlines()
        lines = {
            line: {(unit.file, each) for each in statement.lines} if readers is None else readers
            for statement in added
            for line in [each for each in statement.lines if text[each - 1].strip() not in kept] or statement.lines[:1]
        }
        old_lines = {(old.file, line) for each in removed for line in each.lines} if old and not unit.is_data else set()
        words = frozenset(name for each in (*added, *removed) for name in _names_read(each.node))
        span = range(unit.statements[0].lines[0], unit.statements[-1].lines[-1] + 1)
        return Change(
            unit.name, unit.file, span, lines, old_lines, _constants(added, removed), words, not old, unit.is_data
        )

    def _readers(self, name: str, seen: set[str]) -> set[Line]:
        """The lines of functions that read a name, or other data that is made from it."""
        seen.add(name)
        found: set[Line] = set()
        for file in self._sources:
            for unit in _units("", file) if name.encode() in _read(file) else ():
                for statement in unit.statements:
                    if name not in _names_read(statement.node):
                        continue
                    if not unit.is_data:
                        found |= {(file, line) for line in statement.lines}
                    elif (made := unit.name.rpartition(".")[2]) not in seen:
                        found |= self._readers(made, seen)
        return found


def _methods(file: str, cls: str) -> set[Line]:
    """The first line of each method of a class."""
    methods = (unit for unit in _units("", file) if unit.name.startswith(f"{cls}.") and not unit.is_data)
    return {(file, unit.statements[0].lines[0]) for unit in methods}


def _data_file(name: str, new: str | None, old: str | None) -> Change:
    """A file that is not Python source. Its first changed line stands for it, and has run once it is opened."""
    ours, theirs = (_read(file).decode(errors="replace").split("\n") for file in (new, old))
    unshared = set(ours) ^ set(theirs)
    changed = [line for line in (*ours, *theirs) if line in unshared][:_MOST_CONSTANTS]
    changed.append(" ".join(Path(name).with_suffix("").parts[1:]))  # an argument may choose the file, as a locale does
    words = dict.fromkeys(
        word for line in changed if "\0" not in line for word in re.findall(r"[\w.-]+", line)[:_MOST_CONSTANTS]
    )
    constants = [int(word) if re.fullmatch(r"-?[0-9]{1,18}", word) else word for word in words][:_MOST_CONSTANTS]
    line = next((number for number, text in enumerate(ours, 1) if text in unshared), 1)
    opened = {(file, OPENED) for file in (new, old) if file}
    return Change(name, new or old or "", range(0), {line: opened}, set(), constants, frozenset(), not old, True)


@cache
def _read(file: str | None) -> bytes:
    try:
        return Path(file).read_bytes() if file else b""
    except OSError:
        return b""


def _paired(new: list[_Unit], old: list[_Unit]) -> Iterator[tuple[_Unit | None, _Unit | None]]:
    """Pair units by module and name, those that are left by name alone, and then by their statements.

    What has moved is paired with itself, and not with the import that has taken its place.
    """
    keys: tuple[Callable[[_Unit], object], ...] = (
        lambda unit: (unit.module, unit.name, unit.is_import),
        lambda unit: (unit.name, unit.is_import),
        lambda unit: tuple(each.text for each in unit.statements),
        lambda unit: unit.name,
    )
    for key in keys:
        waiting, left = defaultdict(list), []
        for unit in old:
            waiting[key(unit)].append(unit)
        for unit in new:
            if matches := waiting[key(unit)]:
                yield unit, matches.pop(0)
            else:
                left.append(unit)
        new, old = left, [unit for units in waiting.values() for unit in units]
    yield from ((unit, None) for unit in new)
    yield from ((None, unit) for unit in old)


@cache
def _units(module: str, file: str) -> list[_Unit]:
    try:
        tree = ast.parse(_read(file))
    except (SyntaxError, ValueError):
        return []  # such a file cannot be imported either
    units: dict[str, _Unit] = {}
    for name, is_data, statements in _definitions(tree.body, "", module.partition("/")[0]):
        units.setdefault(name, _Unit(module, name, is_data, file)).statements.extend(statements)
    return list(units.values())


def _definitions(body: list[ast.stmt], prefix: str, package: str) -> Iterator[tuple[str, bool, list[_Statement]]]:
    """What the statements of a module or a class define."""
    for node in body:
        if isinstance(node, _FUNCTIONS):
            if not any("overload" in _names_read(decorator) for decorator in node.decorator_list):
                yield prefix + node.name, False, list(_flattened(node))
        elif isinstance(node, ast.ClassDef):
            bases = [base for base in node.bases if ast.unparse(base) != "object"]
            yield prefix + node.name, True, [_head(node, bases=bases), *_fields(node)]
            yield from _definitions(node.body, f"{prefix}{node.name}.", package)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            library = (
                (node.module or "").partition(".")[0] if isinstance(node, ast.ImportFrom) and not node.level else ""
            )
            for alias in node.names:
                text = alias.name if library in ("", package) else f"{library}.{alias.name}"
                lines = range(alias.lineno, alias.lineno + 1)
                yield prefix + (alias.asname or alias.name), True, [_Statement(text, lines, alias)]
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            inside = [inner for block in _BLOCKS for inner in getattr(node, block, ())]
            condition = ast.dump(node.test) if isinstance(node, ast.If) else ""
            for name, is_data, (first, *rest) in _definitions(inside, prefix, package):
                yield name, is_data, [evolve(first, text=condition + first.text), *rest]
        elif statements := list(_flattened(node)):
            targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
            for name in sorted({each.id for part in targets for each in ast.walk(part) if isinstance(each, ast.Name)}):
                if name != "__doc__" if prefix else not _NO_BEHAVIOUR.fullmatch(name):
                    yield prefix + name, True, statements


def _fields(cls: ast.ClassDef) -> Iterator[_Statement]:
    """The annotated names from which a decorator or a base class may make `__init__`, as for a dataclass."""
    if (cls.decorator_list or cls.bases) and all(getattr(each, "name", "") != "__init__" for each in cls.body):
        for each in cls.body:
            if isinstance(each, ast.AnnAssign):
                yield _head(each, value=None)


def _flattened(node: ast.AST) -> Iterator[_Statement]:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or (isinstance(node, ast.AnnAssign) and node.value is None):
        return
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.copy_location(ast.Assign([node.target], node.value), node)
    if isinstance(node, _FUNCTIONS):
        arguments = copy.deepcopy(node.args)
        for part in ast.walk(arguments):
            if isinstance(part, ast.arg):
                part.annotation = None
        yield _head(node, args=arguments, returns=None)
    else:
        yield _head(node)
    for block in _BLOCKS:
        for inner in getattr(node, block, ()):
            yield from _flattened(inner)


def _head(node: ast.AST, **replaced: object) -> _Statement:
    """A statement without the blocks inside it."""
    head = copy.copy(node)
    vars(head).update({block: [] for block in _BLOCKS if hasattr(node, block)}, **replaced)
    placed = [part for part in ast.walk(head) if hasattr(part, "lineno")]
    inner = [part for part in placed if part is not head or not any(hasattr(node, block) for block in _BLOCKS)]
    first = min(vars(part)["lineno"] for part in placed)
    last = max([vars(part)["end_lineno"] for part in inner] + [vars(head).get("lineno", first)])
    return _Statement(ast.dump(head), range(first, last + 1), head)


def _names_read(node: ast.AST) -> set[str]:
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    return names | {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)}


def _constants(added: list[_Statement], removed: list[_Statement]) -> list[Constant]:
    def held(statements: list[_Statement]) -> Counter[Constant]:
        values = (part.value for each in statements for part in ast.walk(each.node) if isinstance(part, ast.Constant))
        return Counter(value for value in values if isinstance(value, Constant) and not isinstance(value, bool))

    ours, theirs = held(added), held(removed)
    new, old = (
        [each for each in only if isinstance(each, str) and len(each) < 500][:20]
        for only in (ours - theirs, theirs - ours)
    )
    edits = [edit for text in new for was in get_close_matches(text, old, 1) for edit in _edits(text, was)]
    plain = [part for text in (*new, *old) for part in _PATTERN_SYNTAX.sub("", text).split("|") if part]
    found = [*edits, *plain, *(ours - theirs), *(theirs - ours), *list(ours | theirs)[:20]]
    return list(dict.fromkeys(found))[:_MOST_CONSTANTS]


def _edits(new: str, old: str) -> Iterator[str]:
    """The characters that one text has more of than the other, such as one that a pattern now allows."""
    ours, theirs = Counter(new), Counter(old)
    return iter((ours - theirs) + (theirs - ours))
