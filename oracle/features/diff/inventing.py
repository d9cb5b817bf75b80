"""Makes new calls: by changing a known one a little, or from a function's signature."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import TypeVar

from attrs import frozen

from oracle.environments.changes import Constant
from oracle.features.diff.arguments import Arguments, Value, kind_of, value
from oracle.features.diff.call import Call, literal, members, needed, parsed, parts_of, with_members
from oracle.worker.diff.survey import CLASS, FUNCTION, METHOD, PROPERTY, Member
from oracle.worker.diff.trace import RESULT

Kept = TypeVar("Kept")

_MOST_STEPS = 30
_MOST_USES = 100
_SWEPT_STEPS = 5
_SELF = "\0"
_PROTOCOLS = {
    "__getitem__": "{0}[{1}]", "__setitem__": "{0}[{1}] = {2}", "__delitem__": "del {0}[{1}]",
    "__contains__": "{1} in {0}", "__len__": "len({0})", "__iter__": "iter({0})", "__next__": "next({0})",
    "__str__": "str({0})", "__repr__": "repr({0})", "__bool__": "bool({0})", "__reversed__": "reversed({0})",
    "__eq__": "{0} == {1}", "__lt__": "{0} < {1}", "__add__": "{0} + {1}", "__radd__": "{1} + {0}",
    "__sub__": "{0} - {1}", "__rsub__": "{1} - {0}", "__mul__": "{0} * {1}", "__or__": "{0} | {1}",
    "__and__": "{0} & {1}", "__neg__": "-{0}",
}  # fmt: skip
_OF_BUILT_INS = {"list": ("__getitem__", "__delitem__"), "generator": ("__next__",), "function": ("__call__",)}


@frozen(eq=False)
class Parent:
    """A call that has run, with the class of each of its variables. Its result goes by the name `RESULT`."""

    text: str
    function: str
    classes: Mapping[str, str]
    raised: bool


class Inventor:
    def __init__(self, api: Mapping[str, Member], random: Random) -> None:
        """`api` is what both versions offer."""
        self._api, self._random = api, random
        self.arguments = Arguments(api, random)
        self._methods: dict[str, list[str]] = defaultdict(list)
        for name, member in api.items():
            owner, _, method = name.rpartition(".")
            if owner in api and member.kind in (METHOD, PROPERTY):
                self._methods[owner].append(method)
        self._uses: dict[str, list[Value]] = defaultdict(list)
        """By class: the recorded statements that use one object of it, with `_SELF` for that object."""
        self._swept: set[tuple[str, str, str]] = set()
        self.holders: dict[str, list[Parent]] = defaultdict(list)
        """By class: calls that have an object of it."""

    def learn(self, parent: Parent, *, recorded: bool) -> None:
        for cls in set(parent.classes.values()):
            self._keep(self.holders[cls], parent)
        if not recorded or not (call := parsed(parent.text)) or not call.steps:
            return
        self.arguments.learn(call)
        if len(used := call.uses(call.steps[-1])) == 1 and (name := used.pop()) in parent.classes:
            source = re.sub(rf"\b{name}\b", _SELF, call.lines[-1])
            self._keep(self._uses[parent.classes[name]], Value(source, tuple(needed(call.imports, source))))

    def _keep(self, kept: list[Kept], new: Kept) -> None:
        if new not in kept:
            at = len(kept) if len(kept) < _MOST_USES else self._random.randrange(_MOST_USES)
            kept[at : at + 1] = [new]

    def varied(self, parent: Parent) -> str:
        """The call after one change, or now and then a few."""
        text, classes = parent.text, dict(parent.classes)
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3, 5))):
            if not (call := parsed(text)) or not call.steps:
                break
            chance, has_objects = self._random.random(), len(call.steps) > 1 or RESULT in classes
            if has_objects and chance < 0.3:
                text = self._other_steps(call, classes)
                classes.pop(RESULT, None)  # the last statement may be another now
            elif call.calls and (chance > 0.8 or not call.values):
                text = self._other_parameters(call)
            elif call.values:
                text = self._other_value(call)
        return text

    def swept(self, parent: Parent, wanted: Callable[[str], bool], constants: Sequence[Constant]) -> Iterator[str]:
        """The call with each stock value for each wanted parameter, unless that has been done for its function."""
        if not (call := parsed(parent.text)):
            return
        for node in call.calls[-_SWEPT_STEPS:]:
            for name, argument in self.arguments.slots(call, node):
                slot = call.source(node.func).rpartition(".")[2], name, kind_of(call.resolved(argument))
                if wanted(name) and slot not in self._swept:
                    self._swept.add(slot)
                    yield from (call.replacing(argument, *each) for each in self.arguments.stock(slot[2], constants))

    def invented(self, name: str) -> str | None:
        """A call of this public name. A method gets the objects of a known call, or a new one."""
        owner, _, method = name.rpartition(".")
        if self._api[name].kind in (FUNCTION, CLASS):
            module = owner.rpartition(".")[0] if owner in self._api else owner
            arguments, imports = self._arguments(self._api[name])
            return "\n".join([*sorted({f"import {module}", *imports}), f"{name}({', '.join(arguments)})"])
        if holders := self.holders[owner]:
            holder = self._random.choice(holders)
            text, variable = holder.text, self._random.choice([v for v, cls in holder.classes.items() if cls == owner])
        else:
            text, variable = (owner in self._api and self.invented(owner)) or "", RESULT
        if not (call := parsed(text)) or not call.steps:
            return None
        lines, variable = _naming_result(call) if variable == RESULT else (call.lines, variable)
        use = self._use(owner, method)
        return call.with_lines([*lines, use.source.replace(_SELF, variable)], use.imports)

    def redirected(self, parent: Parent, name: str) -> str | None:
        """A call of this function with the arguments that another was given."""
        call = parsed(parent.text)
        if not (call and call.calls and self._api[name].kind in (FUNCTION, CLASS)):
            return None
        module = name.rpartition(".")[0]
        module = module.rpartition(".")[0] if module in self._api else module
        return call.replacing(call.calls[-1].func, name, [f"import {module}"])

    def after(self, earlier: Parent, parent: Parent) -> str | None:
        """One call after another, which shows what the first has left in global state."""
        first, second = parsed(earlier.text), parsed(parent.text)
        return second.with_lines([*first.lines, *second.lines], first.imports) if first and second else None

    def again(self, parent: Parent) -> str | None:
        """A call, after its caller has emptied what the same call gave before. That shows a result which is shared."""
        if not (call := parsed(parent.text)) or len(call.steps) != 1 or not call.calls:
            return None
        return call.with_lines([f"{call.lines[0]}.clear()", call.lines[0]])

    def _arguments(self, member: Member) -> tuple[list[str], list[str]]:
        sources, imports = [], list[str]()
        # A caller may name any argument, so one that has been renamed is a difference.
        by_position = self._random.random() < 0.8 or not all(each.keyword for each in member.parameters)
        for parameter in member.parameters:
            if not (parameter.required or (parameter.keyword and self._random.random() < 0.25)):
                by_position = False
                continue
            given = self.arguments.for_parameter(parameter)
            by_position = by_position and parameter.positional
            if by_position or parameter.keyword:
                sources.append(given.source if by_position else f"{parameter.name}={given.source}")
                imports += given.imports
        return sources, imports

    def _use(self, cls: str, method: str) -> Value:
        """A statement that calls a method of `_SELF`."""
        member = self._api.get(f"{cls}.{method}")
        if member and member.kind == PROPERTY:
            return Value(f"{_SELF}.{method}")
        if form := _PROTOCOLS.get(method):
            small = self.arguments.plain("int")
            key = (
                small if self._random.random() < 0.4 else self.arguments.seen(self._random.choice(("key", "a str", "")))
            )
            item = self.arguments.seen("")
            return Value(form.format(_SELF, key.source, item.source), (*key.imports, *item.imports))
        arguments, imports = self._arguments(member) if member else ([self.arguments.plain("int").source], [])
        return Value(f"{_SELF}{'' if method == '__call__' else f'.{method}'}({', '.join(arguments)})", tuple(imports))

    def _other_steps(self, call: Call, classes: Mapping[str, str]) -> str:
        """Add, drop, repeat or move a statement."""
        random, lines = self._random, list(call.lines)
        at, chance = random.randrange(len(lines)), random.random()
        if len(lines) > 1 and (chance < 0.25 or len(lines) > _MOST_STEPS):
            return call.with_lines(call.without(at) or lines)
        if len(lines) > 1 and chance < 0.4 and at not in call.variables.values():
            line = lines[at] if chance < 0.32 else lines.pop(at)
            first = max((call.variables[name] + 1 for name in call.uses(call.steps[at])), default=0)
            lines.insert(random.randint(min(first, len(lines)), len(lines)), line)
            return call.with_lines(lines)
        if not (names := [name for name in classes if name == RESULT or name in call.variables]):
            return call.text
        variable = random.choice(names[-random.choice((1, 2, len(names))) :])
        cls, first = classes[variable], call.variables.get(variable, len(lines) - 1) + 1
        if variable == RESULT:
            lines, variable = _naming_result(call)
        methods = self._methods[cls] or _OF_BUILT_INS.get(cls, ())
        if self._uses[cls] and (not methods or random.random() < 0.6):
            use = random.choice(self._uses[cls])
        elif methods:
            use = self._use(cls, random.choice(methods))
        else:
            return call.text
        lines.insert(
            random.choice((len(lines), random.randint(first, len(lines)))), use.source.replace(_SELF, variable)
        )
        return call.with_lines(lines, use.imports)

    def _other_parameters(self, call: Call) -> str:
        """Give a call an optional argument, or take one away, or swap two."""
        random = self._random
        node = random.choice(call.calls[-random.choice((1, len(call.calls))) :])
        items, given = members(call, node) or [], {name for name, _ in self.arguments.slots(call, node)}
        parameters = self.arguments.parameters(call, node)
        optional = [each for each in parameters if each.keyword and each.name not in given]
        has_room = not parameters or any(not each.keyword for each in parameters)  # as for *args
        keywords = [
            each for each in self.arguments.keywords[call.source(node.func).rpartition(".")[2]] if each not in given
        ]
        chance, new = random.random(), Value("")
        if named := [each for each in keywords if each in self.arguments.words]:
            keywords, chance = (named, 0.7) if random.random() < 0.5 else (keywords, chance)
        if optional and chance < 0.6:
            new = self.arguments.for_parameter(parameter := random.choice(optional))
            items.append(f"{parameter.name}={new.source}")
        elif keywords and chance < 0.75:
            keyword = random.choice(keywords)
            new = self.arguments.seen(keyword) if random.random() < 0.6 else self.arguments.plain()
            items.append(f"{keyword}={new.source}")
        elif len(node.args) > 1 and chance < 0.85:
            at, other = random.sample(range(len(node.args)), 2)
            items[at], items[other] = items[other], items[at]
        elif node.args and has_room and chance < 0.9:
            items.insert(len(node.args), items[len(node.args) - 1])
        elif len(items) > sum(each.required and each.keyword for each in parameters):
            del items[random.randrange(len(items))]
        elif call.values:
            return self._other_value(call)
        return call.replacing(node, with_members(call, node, items), new.imports)

    def _other_value(self, call: Call) -> str:
        random, arguments = self._random, self.arguments
        slots = [slot for node in call.calls for slot in arguments.slots(call, node)]
        chance = random.random()
        named = [slot for slot in slots if slot[0] in arguments.words]
        if slots and chance < (0.35 if named else 0.15):
            name, node = random.choice(named if named and random.random() < 0.7 else slots)
            new = (
                arguments.seen(name)
                if random.random() < 0.5
                else arguments.plain("callable" * (kind_of(node) == "a callable"))
            )
            return call.replacing(node, *new)
        node = random.choice(slots)[1] if slots and chance < 0.55 else random.choice(call.values)
        node = call.resolved(node) if call.resolved(node) in call.values else node
        chance, kind = random.random(), kind_of(node)
        if chance < 0.08:
            new = arguments.seen("") if chance < 0.04 else arguments.plain()
        elif kind == "a callable" and not call.uses(node):
            new = arguments.plain("callable") if chance < 0.6 else arguments.seen(kind)
        elif chance < 0.2:
            new = arguments.seen(kind)
        else:
            new = arguments.varied(literal(node)) or self._other_members(call, node)
        return call.replacing(node, *new)

    def _other_members(self, call: Call, node: ast.expr) -> Value:
        """A container with other items, or of another type."""
        random, source = self._random, call.source(node)
        items, parts = members(call, node), parts_of(node)
        if isinstance(node, ast.Call):
            return (
                Value(f"-{source}")
                if "timedelta" in source and random.random() < 0.5
                else self.arguments.seen(kind_of(node))
            )
        if items is None:
            return Value(random.choice(list(call.variables))) if call.variables else self.arguments.plain()
        new = self.arguments.seen(kind_of(random.choice(parts)) if parts and random.random() < 0.7 else "")
        at, is_dict = random.randrange(len(items) or 1), isinstance(node, ast.Dict)
        key = random.choice(("'a'", "'b'", "'c'", "1"))
        match random.randrange(7):
            case 0:
                del items[at : at + random.choice((1, 1, len(items)))]
            case 1:
                random.shuffle(items)
            case 2 if is_dict and items:
                items.append(f"{key}: {call.source(random.choice(parts[len(parts) // 2 :]))}")
            case 2:
                items[at:at] = items[at : at + 1]
            case 3:
                return Value(f"{{{key}: {source}}}" if is_dict else f"[{source}]")
            case 4 if is_dict:
                return value(f"collections.{random.choice(('OrderedDict', 'Counter'))}({source})")
            case 4:
                return Value(f"{random.choice(('tuple', 'list', 'iter'))}({source})")
            case _:
                items.insert(at, f"{key}: {new.source}" if is_dict else new.source)
        return Value(with_members(call, node, items), new.imports)


def _naming_result(call: Call) -> tuple[list[str], str]:
    """The statements, with the result of the last in a new variable, and that variable."""
    name = f"value{len(call.steps)}"
    return [*call.lines[:-1], f"{name} = {call.lines[-1]}"], name
