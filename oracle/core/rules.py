"""The named loosenings of equality."""

from typing import Literal

from attrs import field, frozen

from oracle.core.paths import Pattern, Step

Errors = Literal["auto", "kind", "type", "message"]

LOOSE_TYPES = "--loose-types"


@frozen
class PathRule:
    action: Literal["ignore", "unordered"]
    text: str
    pattern: Pattern = field(init=False)

    @pattern.default
    def _parse(self) -> Pattern:
        return Pattern.parse(self.text)

    @property
    def name(self) -> str:
        return f"--{self.action} {self.text}"


Live = tuple[tuple[PathRule, int], ...]
"""The path rules that can still apply at or below a place, each with how many of its steps have matched."""


def advance(live: Live, *steps: Step) -> Live:
    """The rules that survive one step down. Several `steps` are names for that one step."""
    return tuple(
        (rule, matched + 1)
        for rule, matched in live
        if matched < len(rule.pattern.steps) and any(rule.pattern.matches(matched, step) for step in steps)
    )


def applying(live: Live, action: str) -> str | None:
    """The name of a rule with this action for this very place."""
    for rule, matched in live:
        if rule.action == action and matched == len(rule.pattern.steps):
            return rule.name
    return None


@frozen
class Rules:
    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    rel_tol: float = 0.0
    abs_tol: float = 0.0
    pixel_tol: int = 0
    loose_types: bool = False
    errors: Errors = "auto"
    one_implementation: bool = False
    """The sides are two versions of one implementation, which can be expected to keep its error classes."""
    live: Live = field(init=False, eq=False, repr=False)

    @live.default
    def _start(self) -> Live:
        rules = [PathRule("ignore", text) for text in self.ignore]
        rules += [PathRule("unordered", text) for text in self.unordered]
        return tuple((rule, 0) for rule in rules)

    def tolerance_name(self, tolerance: Literal["rel_tol", "abs_tol", "pixel_tol"]) -> str:
        return f"--{tolerance.replace('_', '-')} {getattr(self, tolerance):g}"

    @property
    def names(self) -> list[str]:
        """Each rule for values, as its flag."""
        names = [rule.name for rule, _ in self.live]
        names += [self.tolerance_name(name) for name in ("rel_tol", "abs_tol", "pixel_tol") if getattr(self, name)]
        return [*names, LOOSE_TYPES] if self.loose_types else names


STRICT = Rules()
