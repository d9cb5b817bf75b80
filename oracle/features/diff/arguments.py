"""The values that invented calls are made of: those of the recorded calls, the change's constants, and variations."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import cache, lru_cache
from itertools import islice
from random import Random
from typing import NamedTuple

from oracle.environments.changes import Constant
from oracle.features.diff.call import Call, literal, needed, parts_of, values_in
from oracle.worker.diff.survey import Member, Parameter

_LONGEST = 300
_MOST_A_SLOT, _MOST_STOCK = 200, 12
_BY_HINT = {
    "bool": ("True", "False"),
    "int": ("0", "1", "2", "3", "-1", "5", "10", "100", "1000"),
    "float": ("0.0", "0.5", "1.0", "1.5", "-2.5", "1e-09", "1234.5678", "float('inf')", "float('nan')"),
    "str": ("''", "'a'", "'abc'", "'Hello, World'", "' a b '", "'1'", "'é'", "'a\\nb'", "'a/b.c'"),
    "bytes": ("b''", "b'a'", "b'\\x00\\xff'"),
    "none|optional": ("None",),
    "list|sequence|iterable|collection": ("[]", "[1]", "[1, 2, 3]", "[3, 1, 2, 1]", "['a', 'b']", "[[1, 2], [3]]"),
    "iterator": ("iter([])", "iter([1, 2, 3])"),
    "tuple": ("()", "(1, 2)", "('a', 1)"),
    "set": ("set()", "{1, 2}"),
    "dict|mapping": ("{}", "{'a': 1}", "{'a': 1, 'b': 2}", "{'a': {'b': 1}}", "{1: 'a'}"),
    "timedelta": ("datetime.timedelta(0)", "datetime.timedelta(seconds=90)", "datetime.timedelta(days=-400)"),
    "datetime": ("datetime.datetime(2020, 2, 29, 23, 59, 59, 999999)", "datetime.datetime(2001, 1, 1)"),
    "date": ("datetime.date(2020, 1, 31)", "datetime.date(1999, 12, 1)"),
    "decimal": ("decimal.Decimal('1.5')", "decimal.Decimal(0)"),
    "callable|type": (
        "dict", "list", "int", "str", "set", "tuple", "float", "bool", "len", "sum", "max", "abs", "lambda *args: 0",
        "lambda x: x", "collections.Counter", "collections.OrderedDict", "collections.deque", "operator.add",
    ),
}  # fmt: skip
_IMPORTS = ("import collections", "import datetime", "import decimal", "import fractions", "import operator")
_CHARACTERS = " \n\t\\/.,:;-+_*?!^$#%&=@~|'\"()[]{}<>019aZxé\u0301\u4e2d\U0001f600\0\r\xa0ßİ½\ufb01\u0663\U0001d41a"


class Value(NamedTuple):
    source: str
    imports: tuple[str, ...] = ()


@lru_cache(maxsize=1024)
def value(source: str) -> Value:
    return Value(source, tuple(needed(_IMPORTS, source)) if "." in source else ())


@cache
def _fitting(hint: str) -> list[tuple[str, ...]]:
    return [values for words, values in _BY_HINT.items() if re.search(rf"(?i)\b(?:mutable)?({words})\b", hint)]


class Arguments:
    def __init__(self, members: Mapping[str, Member], random: Random) -> None:
        self._random = random
        self._by_last_name = {name.rpartition(".")[2]: member for name, member in members.items()}
        self._members = members
        self._seen: dict[str, list[Value]] = defaultdict(list)
        """By parameter name, by the kind of expression, and all under ""."""
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._learned: set[str] = set()
        self.keywords: dict[str, list[str]] = defaultdict(list)
        """By a function's last name: the keywords that it was called with."""
        self.constants: Sequence[Constant] = ()
        self.words: Set[str] = frozenset()
        """The constants and the names in the change that is aimed at."""

    def parameters(self, call: Call, node: ast.Call) -> Sequence[Parameter]:
        name = call.source(node.func)
        member = self._members.get(name) or self._by_last_name.get(name.rpartition(".")[2])
        return member.parameters if member else ()

    def slots(self, call: Call, node: ast.Call) -> list[tuple[str, ast.expr]]:
        """Each argument of a call, with the name of its parameter."""
        names = [each.name for each in self.parameters(call, node) if each.positional] or [call.source(node.func)]
        given = [(names[min(at, len(names) - 1)], argument) for at, argument in enumerate(node.args)]
        return [*given, *((keyword.arg or "", keyword.value) for keyword in node.keywords)]

    def learn(self, call: Call) -> None:
        """Take in the values of a recorded call."""
        new = [step for step, line in zip(call.steps, call.lines, strict=True) if line not in self._learned]
        self._learned.update(call.lines)
        for node in (top for step in new if isinstance(top := getattr(step, "value", None), ast.Call)):
            known = self.keywords[call.source(node.func).rpartition(".")[2]]
            known += [each.arg for each in node.keywords if each.arg and each.arg not in known]
            for name, argument in self.slots(call, node):
                self._add(call, argument, name)
                self._kinds[name].add(kind_of(call.resolved(argument)))
        for name, operand in (slot for step in new for slot in _operands(step)):
            self._kinds[name].add(kind_of(call.resolved(operand)))
        for part in (part for step in new for part in islice(values_in(step), 20)):
            self._add(call, part, kind_of(part), "")

    def is_usual(self, call: Call, *, floats_too: bool = False) -> bool:
        """Whether each argument is of a kind that a recorded call gave for its parameter, or that its hint names.

        With `floats_too`, a float may stand where those were integers.
        """
        for node in call.calls:
            hints = {each.name: each.hint.lower() for each in self.parameters(call, node)}
            for name, argument in self.slots(call, node):
                kind = kind_of(call.resolved(argument))
                if floats_too and kind == "a float" and "a int" in self._kinds[name]:
                    continue
                hinted = re.findall(r"\w+", hints.get(name, ""))
                if kind not in self._kinds[name] and kind.split()[-1].lower() not in hinted:
                    return False
        operands = (slot for step in call.steps for slot in _operands(step))
        return all(kind_of(call.resolved(operand)) in self._kinds[name] for name, operand in operands)

    def _add(self, call: Call, node: ast.expr, *slots: str) -> None:
        node = call.resolved(node)
        if len(source := call.source(node)) > _LONGEST or call.uses(node) or isinstance(node, ast.Starred):
            return
        found = Value(source, tuple(needed(call.imports, source)) if "." in source else ())
        for seen in (self._seen[slot] for slot in slots):
            if found not in seen:
                at = len(seen) if len(seen) < _MOST_A_SLOT else self._random.randrange(_MOST_A_SLOT)
                seen[at : at + 1] = [found]

    def seen(self, slot: str) -> Value:
        """A value that was given for a parameter of this name, or that is of this kind. Any, if there is none."""
        if (seen := self._seen[slot]) or (self._random.random() < 0.5 and (seen := self._seen[""])):
            return self._random.choice(seen)
        return self.plain()

    def plain(self, hint: str = "") -> Value:
        """A value that fits a type hint, or else one of any type."""
        fitting = _fitting(hint)
        if not fitting and self._random.random() < 0.5:
            fitting = _fitting(" ".join(sorted(self.words)))  # as in isinstance(x, float), or callable(x)
        if not fitting and self.constants and self._random.random() < 0.2:
            return Value(repr(self._random.choice(self.constants)))
        return value(self._random.choice(self._random.choice(fitting or list(_BY_HINT.values()))))

    def stock(self, kind: str, constants: Sequence[Constant]) -> list[Value]:
        """The values of one kind that are always worth a try: the change's constants, their neighbours, and ours."""
        own = [each for each in constants if kind == f"a {type(each).__name__}"][:_MOST_STOCK]
        near = [each + step for each in own if isinstance(each, int) for step in (-1, 1)]
        ours = [each for values in _fitting(kind.replace("a int", "int float")) for each in values]
        return [*(Value(repr(each)) for each in (*own, *near)), *map(value, ours)]

    def for_parameter(self, parameter: Parameter) -> Value:
        chance = self._random.random()
        if self._seen[parameter.name] and chance < 0.6:
            return self.seen(parameter.name)
        if parameter.default in ("True", "False"):
            return self.plain("bool")
        if parameter.default not in (None, "None") and chance < 0.9:
            return self.varied(literal(ast.parse(parameter.default or "", mode="eval").body)) or self.plain(
                parameter.hint
            )
        classes = [kind for name in re.findall(r"\w+", parameter.hint) if self._seen[kind := f"a call of {name}"]]
        if classes and chance < 0.9:
            return self.seen(self._random.choice(classes))
        return self.plain(parameter.hint) if parameter.hint or chance < 0.8 else self.seen("")

    def varied(self, given: object) -> Value | None:
        """A number or a text that is a little other. None for any other value."""
        if isinstance(given, bool):
            return Value(repr(not given))
        if isinstance(given, int | float):
            return value(self._number(given))
        if isinstance(given, bytes):
            return Value(repr(self._text(given.decode("latin-1")).encode("latin-1", "replace")))
        return Value(repr(self._text(given))) if isinstance(given, str) else None

    def _number(self, given: float) -> str:
        pick = self._random.choice
        numbers = [each for each in self.constants if isinstance(each, int | float)]
        if numbers and self._random.random() < 0.25:
            given = pick(numbers) + pick((0, 0, 1, -1))
            if self._random.random() < 0.7:
                return repr(given)
        if not abs(given) < 1e30:
            return pick(("0", "1.0", "-1"))
        others = (-given, given + 1, given - 1, given * 2, given // 2, given * 10, given / 10, given + 0.5, 0, 1, -1, 2)
        types = (float(given), int(given), str(given), float(given) + 1e-7, -float(given))
        rare = (
            f"decimal.Decimal('{given}')",
            f"fractions.Fraction('{given}')",
            "True",
            "10 ** 20",
            "float('inf')",
            "-0.0",
        )
        return pick(rare) if self._random.random() < 0.08 else repr(pick(pick((others, others, types))))

    def _text(self, given: str) -> str:
        random, pick = self._random, self._random.choice
        start = random.randint(0, len(given))
        end = min(start + pick((0, 1, 1, 1, 2, 4, 16)), len(given))
        match random.randrange(12):
            case 0:
                return given[:start] + given[end + 1 :]
            case 1:
                return given[:end] + given[start:]
            case 2:
                return given.replace(pick(given), "") if given else "a"
            case 3:
                return pick(
                    (given.upper(), given.lower(), given[:start], given[start:], given * 2, "".join(given.split()))
                )
            case 4:
                return given + self._piece()
            case 5:
                return self._piece() + pick((given, ""))
            case 6 if digits := list(re.finditer(r"\d+", given)):
                found = pick(digits)
                other = pick(("0", "1", "9" * len(found[0]), f"{found[0]}.5", f"-{found[0]}", found[0] + "9999999"))
                return given[: found.start()] + other + given[found.end() :]
            case 7 if marks := [at for at, character in enumerate(given) if not character.isalnum()]:
                at = pick(marks)
                return given[: at + pick((0, 1))] + self._piece() + given[at + 1 :]
            case 8 if self.constants and isinstance(whole := self._constant(), str):
                words = list(re.finditer(r"\w+", given))
                word = pick(words) if words and random.random() < 0.6 else None
                return given[: word.start()] + whole + given[word.end() :] if word else whole
        return given[:start] + self._piece() + given[end:]

    def _constant(self) -> Constant:
        return self._random.choice(self.constants[: self._random.choice((4, 16, len(self.constants)))])

    def _piece(self) -> str:
        """A constant of the change or a part of one, a part of a recorded text, or an awkward character."""
        random, chance = self._random, self._random.random()
        source: object = None
        if self.constants and chance < 0.5:
            source = self._constant()
        elif self._seen["a str"] and chance < 0.7:
            source = ast.literal_eval(self.seen("a str").source)
        if isinstance(source, int):
            point = source + random.choice((0, 0, 1, -1))
            return chr(point) if 0x20 <= point <= 0x10FFFF and random.random() < 0.7 else str(source)
        if not (isinstance(source, str) and source):
            return random.choice(_CHARACTERS)
        start = random.randrange(len(source))
        return (
            source if len(source) < 12 and random.random() < 0.7 else source[start : start + random.choice((1, 2, 5))]
        )


def _operands(step: ast.stmt) -> list[tuple[str, ast.expr]]:
    """The operands of a statement's operator, each with a name for its place that no parameter can have."""
    top = getattr(step, "value", None)
    if not isinstance(top, ast.BinOp | ast.Compare | ast.Subscript):
        return []
    sign = type(getattr(top, "op", top)).__name__
    return [(f"{sign} {at}", operand) for at, operand in enumerate(parts_of(top))]


def kind_of(node: ast.expr) -> str:
    """A word for what an expression gives, under which expressions that could take its place are kept."""
    if (given := literal(node)) is not NotImplemented:
        return f"a {type(given).__name__}"
    if isinstance(node, ast.Call):
        return f"a call of {getattr(node.func, 'attr', None) or getattr(node.func, 'id', '')}"
    return "a callable" if isinstance(node, ast.Name | ast.Attribute | ast.Lambda) else f"a {type(node).__name__}"
