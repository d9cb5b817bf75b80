"""How far apart two numbers, or two times, may be at one place in a value."""

import math
import sys

from attrs import frozen

from oracle.core.numbers import Number, close
from oracle.core.times import SECOND, moment
from oracle.values.node import Frozen

BARE = -1


@frozen
class Allowance:
    """One tolerance, as one flag gave it."""

    rule: str = ""
    amount: float = 0.0
    rank: int = BARE
    """That of its path. A path always beats `BARE`."""

    def or_narrower(self, other: "Allowance") -> "Allowance":
        return max(self, other, key=lambda each: (each.rank, -each.amount))

    @property
    def covers_ints(self) -> bool:
        return self.rank != BARE and self.amount > 0


NOTHING = Allowance()


@frozen(cache_hash=True)
class Tolerance:
    relative: Allowance = NOTHING
    absolute: Allowance = NOTHING
    seconds: Allowance = NOTHING

    def __bool__(self) -> bool:
        return bool(self.relative.amount or self.absolute.amount or self.seconds.amount)

    @property
    def covers_ints(self) -> bool:
        return self.relative.covers_ints or self.absolute.covers_ints

    def allows_numbers(self, a: Number, b: Number) -> str | None:
        """The rule by which two numbers are close, if there is one. Two ints need a rule with a path."""
        ints = isinstance(a, int) and isinstance(b, int)
        if ints and bool in (type(a), type(b)):
            return None
        relative, absolute = self.relative, self.absolute
        if (relative.covers_ints if ints else relative.amount) and close(a, b, rel_tol=relative.amount):
            return relative.rule
        if (absolute.covers_ints if ints else absolute.amount) and close(a, b, abs_tol=absolute.amount):
            return absolute.rule
        return None

    def allows_times(self, a: Frozen, b: Frozen) -> str | None:
        """The rule by which two values are close times, or close durations, if there is one."""
        if not self.seconds.amount or not (x := moment(a)) or not (y := moment(b)) or x.form != y.form:
            return None
        return self.seconds.rule if abs(x.nanoseconds - y.nanoseconds) <= round(self.seconds.amount * SECOND) else None


def reach(value: float, relative: float, absolute: float) -> float:
    """A distance within which lie all numbers that are close to this one, with room for the rounding of floats."""
    if relative >= 0.999:
        return math.inf
    size = abs(value)
    return max(absolute, size * relative / (1 - relative)) * (1 + 1e-9) + size * 1e-15 + sys.float_info.min
