"""Says which rules apply at a place in a value, as a walk moves down through it."""

from collections.abc import Iterable
from functools import cached_property

from attrs import evolve, frozen

from oracle.core.path_rules import Action, PathRule
from oracle.core.paths import ANY, Step
from oracle.core.tolerance import Allowance, Tolerance
from oracle.values.node import ARRAY, ATOM, IMAGE, Node

Progress = tuple[PathRule, int]
"""A rule, with how many selectors of its path have matched on the way here."""


@frozen
class Everywhere:
    """The rules that have no path."""

    tolerance: Tolerance
    loose_types: bool
    pixel_tol: int
    tables: bool


def keeps_books(node: Node) -> bool:
    """Whether a node's attributes only describe its value, as an array's shape does, and are no data of their own."""
    return node.kind in (ARRAY, ATOM, IMAGE) or node.type in ("timedelta", "Timedelta")


class Place:
    """The rules at one place. Places with the same rules are one object, so each move is worked out once."""

    def __init__(
        self,
        progress: tuple[Progress, ...],
        tolerance: Tolerance,
        everywhere: Everywhere,
        known: dict[tuple[tuple[Progress, ...], Tolerance], "Place"],
    ) -> None:
        self._progress, self._everywhere, self._known = progress, everywhere, known
        self._here = [rule for rule, matched in progress if matched == len(rule.pattern.selectors)]
        self._pending = [(rule, matched) for rule, matched in progress if matched < len(rule.pattern.selectors)]
        selectors = [rule.pattern.selectors[matched] for rule, matched in self._pending]
        self._names = {name for selector in selectors for name in selector.names if type(name) in (str, int)}
        self._moves: dict[Step, Place] = {}

        self.loose_types, self.pixel_tol = everywhere.loose_types, everywhere.pixel_tol
        self.tables = everywhere.tables
        self.tolerance = _narrowed(tolerance, self._here)
        """It holds for all that lies below too, unless a narrower path gives another."""
        self.ignore = self._rule("ignore")
        self.unordered = self._rule("unordered")
        self.key = self._rule("key")
        self.parse = self._rule("parse")
        self.csv = any(rule.format == "csv" for rule in self._here)
        """Whether a list of dicts here is a table that was parsed from CSV."""
        self.ruled = bool(self._pending or self.ignore or self.unordered or self.key or self.csv)
        """Whether a rule's path ends here or may end below."""
        self.checks_keys = any(rule.action == "key" for rule, _ in progress)
        """Whether `--key` may apply here or below. Equal values then need a look too, for duplicate keys."""
        self.parses = any(rule.action == "parse" for rule, _ in progress)
        self.tolerant = bool(self.tolerance) or any(rule.allowance.amount for rule, _ in self._pending)
        """Whether a tolerance applies here or may apply below."""
        self.uniform = not (self.unordered or self.key) and all(map(_for_all_items, self._pending))
        """Whether the items of a list here are compared in order, and all under the same rules."""
        self.names_members = any(name is not ANY for selector in selectors for name in selector.names)
        """Whether some key, attribute or item here may have other rules than the rest."""
        self.json_only = all(rule.pattern.json for rule, _ in self._pending)
        """Whether all paths that may end below are JSONPath."""
        self.plain = self.uniform and self.json_only
        """Whether a list here is compared as it is without rules, but for the place of its items.

        A `root` path compares lists by position alone, and the ids of its stored findings rest on that.
        """
        self.recurs = any(selector.deep for selector in selectors)
        """Whether some rule applies at any depth."""
        self.counts_from_end = any(type(name) is int and name < 0 for name in self._names)

    @classmethod
    def top(cls, rules: Iterable[PathRule], everywhere: Everywhere) -> "Place":
        return cls(tuple((rule, 0) for rule in rules), everywhere.tolerance, everywhere, {})

    def below(self, step: Step, *aliases: Step) -> "Place":
        """The place one step down. `aliases` are other names for that step, such as a named tuple's index."""
        if not self._progress:
            return self
        kind, name = step
        if aliases or not (type(name) in (str, int) or name is ANY):
            return self._moved(step, *aliases)
        move = step if name in self._names else (kind, None)
        if (place := self._moves.get(move)) is None:
            place = self._moves[move] = self._moved(step)
        return place

    @cached_property
    def rules_ending_here(self) -> frozenset[str]:
        return frozenset(rule.name for rule in self._here)

    @cached_property
    def rules_under_way(self) -> frozenset[str]:
        """The names of the rules whose paths may end below."""
        return frozenset(rule.name for rule, _ in self._pending)

    @cached_property
    def item(self) -> "Place":
        """The place of an item or a row whose position does not count."""
        return self.below(("index", ANY))

    def cell(self, column: Step, *row: Step, numbered: bool = False) -> "Place":
        """The place of a cell of a table here, which `$.price`, `$.price[*]` and `$[*].price` all name.

        In a table with `numbered` columns, `$[1]` is a column and no row.
        """
        whole, whole_row = self.below(column), self._for_rows.item if numbered else self._for_rows.below(*row)
        in_column, in_row = whole.below(*row), whole_row.below(column)
        for_each_cell = [each for each in whole._progress if _reaches_cells(*each)]
        ignored_row = [(rule, matched) for rule, matched in whole_row._progress if rule is whole_row.ignore]
        progress = dict.fromkeys((*for_each_cell, *ignored_row, *in_column._progress, *in_row._progress))
        pairs = zip(_allowances(in_column.tolerance), _allowances(in_row.tolerance), strict=True)
        return self._with(progress, Tolerance(*(one.or_narrower(other) for one, other in pairs)))

    def attribute(self, node: Node, name: str) -> "Place":
        """The place of a node's attribute. A wildcard or a part's tolerance does not reach what only keeps books."""
        if name == "_fields" or keeps_books(node):
            return self._by_name_only.below(("attr", name))
        return self.below(("attr", name))

    @cached_property
    def _for_rows(self) -> "Place":
        """A `root` path goes first to a frame's column, so `root[1]` is never its row. Parsed CSV is a list of rows."""
        return (
            self if self.csv else self._with([each for each in self._pending if each[0].pattern.json], self.tolerance)
        )

    @cached_property
    def header(self) -> "Place":
        """The place of the list of a table's column names, which a wildcard does not reach either."""
        return self._by_name_only.below(("attr", "columns"))

    def content(self, node: Node) -> "Place":
        """The place of what a node holds. A named tuple is no list that `$..*` could put in any order."""
        if self.unordered and self.unordered.pattern.json and "_fields" in node.attrs:
            return self.in_order
        return self

    @cached_property
    def in_order(self) -> "Place":
        """This place without the rules that let its own items come in any order."""
        reordering = [rule for rule in self._here if rule.action in ("unordered", "key")]
        kept = [each for each in self._progress if each in self._pending or each[0] not in reordering]
        return self._with(kept, self.tolerance)

    @cached_property
    def without_paths(self) -> "Place":
        """This place under only the rules that have no path."""
        return self._with((), self._everywhere.tolerance)

    @cached_property
    def exact(self) -> "Place":
        """The place of a dict's key, or of an item's key field, which no path and no tolerance reaches."""
        return self._with((), Tolerance())

    @cached_property
    def _by_name_only(self) -> "Place":
        kept = [(rule, matched) for rule, matched in self._pending if _names_outright(rule, matched)]
        return self._with(kept, self._everywhere.tolerance)

    def _rule(self, action: Action) -> PathRule | None:
        rules = [rule for rule in self._here if rule.action == action]
        return max(rules, key=lambda rule: rule.pattern.rank, default=None)

    def _moved(self, *steps: Step) -> "Place":
        progress: dict[Progress, None] = {}
        for rule, matched in self._pending:
            selector = rule.pattern.selectors[matched]
            if selector.deep:
                progress[rule, matched] = None
            if any(map(selector.matches, steps)):
                progress[rule, matched + 1] = None
        return self._with(progress, self.tolerance)

    def _with(self, progress: Iterable[Progress], tolerance: Tolerance) -> "Place":
        state = tuple(progress), tolerance
        if state not in self._known:
            self._known[state] = Place(*state, self._everywhere, self._known)
        return self._known[state]


def _allowances(tolerance: Tolerance) -> tuple[Allowance, ...]:
    return tolerance.relative, tolerance.absolute, tolerance.seconds


def _narrowed(tolerance: Tolerance, rules: Iterable[PathRule]) -> Tolerance:
    for rule in rules:
        if rule.action in ("rel-tol", "abs-tol"):
            which = "seconds" if rule.for_times else "relative" if rule.action == "rel-tol" else "absolute"
            tolerance = evolve(tolerance, **{which: getattr(tolerance, which).or_narrower(rule.allowance)})
    return tolerance


def _reaches_cells(rule: PathRule, matched: int) -> bool:
    """Whether a rule that has got as far as a column goes on to each of its cells."""
    selectors = rule.pattern.selectors
    if matched < len(selectors):
        return rule.pattern.json and all(type(name) is str for name in selectors[matched].names)
    return rule.action not in ("unordered", "key") or (rule.pattern.json and ANY not in selectors[-1].names)


def _for_all_items(progress: Progress) -> bool:
    rule, matched = progress
    return not any(type(name) is int for name in rule.pattern.selectors[matched].names)


def _names_outright(rule: PathRule, matched: int) -> bool:
    selector = rule.pattern.selectors[matched]
    return not selector.deep and not (rule.pattern.json and ANY in selector.names)
