"""The named loosenings of equality."""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from oracle.core.masks import Mask, read_mask
from oracle.core.path_rules import Action, PathRule, read_rule
from oracle.core.paths import ANY, Path, Selector, key_selector
from oracle.core.places import Everywhere, Place
from oracle.core.tolerance import Allowance, Tolerance

Errors = Literal["auto", "kind", "type", "message"]

LOOSE_TYPES = "--loose-types"


@frozen
class Rules:
    """Each rule is held as the text of its flag."""

    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    rel_tol: float = 0.0
    abs_tol: float = 0.0
    pixel_tol: int = 0
    loose_types: bool = False
    errors: Errors = "auto"
    one_implementation: bool = False
    """The sides are two versions of one implementation, which can be expected to keep its error classes."""
    key: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    rel_tol_at: tuple[str, ...] = ()
    """This and the next two are the forms with a path: PATH=X, and PATH=FORMAT."""
    abs_tol_at: tuple[str, ...] = ()
    parse_at: tuple[str, ...] = ()
    csv: bool = False
    """The whole output has been parsed as CSV."""
    tables: bool = True
    """False compares each column of a frame by itself, which is what known findings of version 1 record."""
    by_path: tuple[PathRule, ...] = field(init=False, eq=False, repr=False)
    masks: tuple[Mask, ...] = field(init=False, eq=False, repr=False)
    _tops: dict[tuple[str, str | None], Place] = field(init=False, eq=False, repr=False, factory=dict)

    @by_path.default
    def _read_rules(self) -> tuple[PathRule, ...]:
        texts: dict[Action, tuple[str, ...]] = {
            "ignore": self.ignore,
            "unordered": self.unordered,
            "key": self.key,
            "parse": self.parse_at,
            "rel-tol": self.rel_tol_at,
            "abs-tol": self.abs_tol_at,
        }
        return tuple(read_rule(action, text) for action, given in texts.items() for text in given)

    @masks.default
    def _read_masks(self) -> tuple[Mask, ...]:
        return tuple(map(read_mask, self.mask))

    def at(self, start: str = "root", main_part: str | None = None) -> Place:
        """The rules at the top of one part of an outcome.

        Where the value holds a body or a stdout beside a status, `main_part` is its key, and `$` means that part.
        """
        main_part = main_part if start == "root" else None
        if (start, main_part) not in self._tops:
            rules = [rule for rule in self.by_path if rule.pattern.start == start]
            if self.csv and start == "root":
                rules.append(evolve(read_rule("parse", "$=csv"), action="parsed"))
            if main_part:
                rules = [moved for rule in rules for moved in _within(main_part, rule)]
            relative = Allowance(self.tolerance_name("rel_tol"), self.rel_tol)
            absolute = Allowance(self.tolerance_name("abs_tol"), self.abs_tol)
            everywhere = Everywhere(Tolerance(relative, absolute), self.loose_types, self.pixel_tol, self.tables)
            self._tops[start, main_part] = Place.top(rules, everywhere)
        return self._tops[start, main_part]

    def tolerance_name(self, tolerance: Literal["rel_tol", "abs_tol", "pixel_tol"]) -> str:
        return f"--{tolerance.replace('_', '-')} {getattr(self, tolerance):g}"

    @property
    def rewrites(self) -> bool:
        """Whether texts are parsed or masked before they are compared."""
        return bool(self.mask or self.parse_at)

    @property
    def names(self) -> list[str]:
        """Each rule for values, as its flag."""
        names = [rule.name for rule in self.by_path] + [mask.name for mask in self.masks]
        names += [self.tolerance_name(name) for name in ("rel_tol", "abs_tol", "pixel_tol") if getattr(self, name)]
        return [*names, LOOSE_TYPES] if self.loose_types else names


def _selectors_of(main_part: str) -> list[Selector]:
    return [key_selector(ANY if name == "*" else name) for name in main_part.split(".")]


def within_main_part(path: Path, main_part: str | None) -> Path:
    """The path as `$` sees it, which is the same whatever the status and whatever the step of a sequence."""
    selectors = _selectors_of(main_part) if main_part else []
    inside = path[0] == ("start", "root") and 0 < len(selectors) < len(path)
    return (
        (path[0], *path[1 + len(selectors) :]) if inside and all(map(Selector.matches, selectors, path[1:])) else path
    )


def _within(main_part: str, rule: PathRule) -> Iterator[PathRule]:
    """Move a JSONPath rule into the main part. `$.files` and `$..` still reach the files that a command wrote."""
    pattern = rule.pattern
    if not pattern.json:
        yield rule
        return
    yield evolve(rule, pattern=evolve(pattern, selectors=(*_selectors_of(main_part), *pattern.selectors)))
    if main_part == "stdout" and pattern.selectors:
        first = pattern.selectors[0]
        if first.deep or "files" in first.names:
            below = pattern.selectors[not first.deep :]
            yield evolve(rule, pattern=evolve(pattern, selectors=(key_selector("files"), *below)))


STRICT = Rules()
