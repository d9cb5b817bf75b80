"""Tells a rule whose path is mistyped from one that had no difference to excuse."""

import re
from collections.abc import Iterator

from oracle.core.equality import as_compared
from oracle.core.members import members
from oracle.core.outcomes import Outcome
from oracle.core.places import Place, keeps_books
from oracle.core.rules import Rules
from oracle.core.tables.view import Table, frame_of
from oracle.values.node import OPAQUE, Frozen, Node, headroom
from oracle.values.wire import load_frozen

_MOST_STEPS = 50_000
_STEPS_A_CASE = 25
_BYTES_A_STEP = 2_000
_NESTED = re.compile("(?i)object|struct|list|array|map")


class PathSearch:
    """Looks for the rules' paths in a run's first outcomes, until it has found them all or used up its steps."""

    def __init__(self, rules: Rules) -> None:
        self.missing = {rule.name for rule in rules.by_path}
        self._by_position = {
            rule.name for rule in rules.by_path for each in rule.pattern.selectors if int in map(type, each.names)
        }
        self.cases = 0
        """How many cases were looked through to the end. A path that may lie where nothing looks counts as found."""
        self._rules, self._steps = rules, _MOST_STEPS

    @property
    def done(self) -> bool:
        return not self.missing or self._steps <= 0

    def see(self, *outcomes: Outcome) -> None:
        self._steps -= _STEPS_A_CASE
        with headroom():
            for outcome in outcomes:
                self._through(outcome)
        self.cases += self._steps > 0

    def _through(self, outcome: Outcome) -> None:
        blobs = {"root": outcome.blob, "argument": outcome.argument, **dict(outcome.observed)}
        self._steps -= sum(len(blob or b"") for blob in blobs.values()) // _BYTES_A_STEP
        if self.done:
            return
        values = {start: load_frozen(blob) for start, blob in blobs.items() if blob}
        values |= {"message": outcome.message} if outcome.message else {}
        parts = [(value, self._rules.at(start, outcome.main_part)) for start, value in values.items()]
        for value, (_, place) in zip(as_compared(parts, self._rules), parts, strict=True):
            self._look(value, place)

    def _look(self, value: Frozen, place: Place) -> None:
        self._steps -= 1
        self.missing -= place.rules_ending_here
        if self.done or self.missing.isdisjoint(place.rules_under_way):
            return
        if type(value) is Node and (keeps_books(value) or value.kind == OPAQUE):
            self.missing -= place.rules_under_way if not place.recurs else set()  # its parts are not gone through
        inside = self._in_table(table, place) if (table := frame_of(value)) else members(value, place)
        for *_, item, inner in inside:
            self._look(item, inner)
            if self.done:
                return

    def _in_table(self, table: Table, place: Place) -> Iterator[tuple[Frozen, Place]]:
        """The cells that a path may lead into. Rows are many, so the columns answer for the rest."""
        self.missing -= (place.rules_under_way & self._by_position) | place.header.rules_ending_here
        columns = [(column, column.place(place)) for column in (*table.labels, *table.columns.values())]
        for at in (place.item, *(at for _, at in columns)):
            self.missing -= at.rules_ending_here
        for column, at in columns:
            if (at.parse or _NESTED.search(column.dtype)) and not self.missing.isdisjoint(at.rules_under_way):
                if table.length > self._steps:
                    self.missing -= at.rules_under_way
                else:
                    yield from ((cell, at) for cell in column.cells)
