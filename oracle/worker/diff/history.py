"""How each object came to be: the statements that made it, and those that may have changed it since."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

_MOST_STEPS = 40
_VARIABLE = re.compile("\0([a-z_]+)([0-9]+)\0")
_clock = itertools.count()


class Step:
    """One Python statement, with the variables and modules that it needs."""

    __slots__ = ("imports", "of_package", "text", "time", "uses")

    def __init__(self, text: str, uses: Iterable[Variable], imports: Iterable[str], *, of_package: bool) -> None:
        self.text, self.uses, self.imports = text, tuple(uses), tuple(imports)
        self.of_package: bool = of_package or any(variable.of_package for variable in self.uses)
        self.time = next(_clock)

    def with_text(self, text: str) -> Step:
        return Step(text, self.uses, self.imports, of_package=self.of_package)

    def add_to_histories(self) -> None:
        """Note that this step ran. It may have changed what it used, and whatever that was taken from."""
        for variable in self.uses:
            for each in (variable, *variable.sources):
                if each.mutable and len(each.history) <= _MOST_STEPS:
                    each.history.append(self)


class Variable:
    """An object that the recorded code holds."""

    __slots__ = ("history", "is_helper", "maker", "mutable", "name", "of_package", "sources")

    def __init__(self, maker: Step, cls: type, name: str | None = None) -> None:
        """`maker` holds the expression that gives the object or, where `name` is given, the statement defining it."""
        stem = re.sub("[^a-z]", "", cls.__name__.lower()) or "value"
        self.name = name or f"\0{stem}{next(_clock)}\0"
        self.maker = maker if name else maker.with_text(f"{self.name} = {maker.text}")
        self.of_package = maker.of_package
        self.mutable = cls is not object and getattr(cls, "__hash__", None) in (None, object.__hash__)
        self.is_helper = False
        """True for a function of the test's own. What it does is recorded there, and not as a call of it."""
        self.history: list[Step] = []
        self.sources: tuple[Variable, ...] = (maker.uses[0], *maker.uses[0].sources[:4]) if maker.uses else ()


def call_text(last: Step) -> str | None:
    """The statements that lead up to a step, as a script. Where there are too many, only the first of each history."""
    for kept in (_MOST_STEPS, 8, 0):
        if steps := _needed(last, kept):
            break
    else:
        return None
    imports = sorted({f"import {module}" for step in steps for module in step.imports})
    names: dict[str, str] = {}

    def renamed(found: re.Match[str]) -> str:
        return names.setdefault(found[0], f"{found[1]}{len(names) + 1}")

    return _VARIABLE.sub(renamed, "\n".join([*imports, *(step.text for step in steps)]))


def _needed(last: Step, kept: int) -> list[Step] | None:
    steps, waiting = {last}, [last]
    while waiting:
        for variable in waiting.pop().uses:
            new = {variable.maker, *variable.history[:kept]} - steps
            steps |= new
            waiting += new
        if len(steps) > _MOST_STEPS:
            return None
    return [*sorted(steps - {last}, key=lambda step: step.time), last]
