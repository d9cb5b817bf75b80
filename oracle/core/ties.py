"""Compares rows whose order a side leaves partly open, as SQL does for rows that tie under an ORDER BY.

Such a side reports the part "order". Its "stated" says of each result whether it has an order at all. Where rows tie,
"ties" says which, and "settled" is the value with each run of them sorted.
"""

from oracle.core.any_order import match_items
from oracle.core.equality import Comparing, as_compared, compare_values
from oracle.core.outcomes import Outcome
from oracle.core.paths import Step
from oracle.core.places import Place
from oracle.core.rules import Rules
from oracle.core.walk import Walk
from oracle.values.node import Frozen, headroom
from oracle.values.wire import load_frozen

ORDER = "order"

Run = tuple[int, int | None]
"""The slice of a result's rows that may come in any order."""


def allowing_for_ties(values: Comparing, subject: Outcome, reference: Outcome, rules: Rules) -> Comparing:
    """Correct `values`, the comparison of the two values as they are, by what the sides say of their order."""
    ours, theirs = dict(subject.observed).get(ORDER), dict(reference.observed).get(ORDER)
    if ours is None or theirs is None or (ours == theirs and not values.differences):
        return values
    a, b = load_frozen(ours), load_frozen(theirs)
    if values.differences:
        # Where the sides' ties differ, one of them promises an order that the other does not keep.
        if a.get("ties") != b.get("ties"):
            return values
        if "ties" in a and not (settled := compare_values(a["settled"], b["settled"], rules)).differences:
            return settled
        if rules.names and a["stated"] == b["stated"] and not subject.raw:
            # The sides sort rows by exact values, but values that a rule lets differ may sort differently.
            ties = a.get("ties") or [[]] * len(a["stated"])
            runs: list[list[Run]] = [
                own if stated else [(0, None)] for stated, own in zip(a["stated"], ties, strict=True)
            ]
            with headroom():
                rearranged = _rearranged(subject, reference, runs, rules)
            matched = compare_values(subject.value, rearranged, rules)
            return values if matched.differences else matched
    elif not (rules.unordered or rules.key or subject.raw):
        # Rows without an order arrive sorted, so they can match ordered ones by chance.
        stated = compare_values({"stated": a["stated"]}, {"stated": b["stated"]}, rules, start=ORDER)
        if stated.differences and any({x, y} == {True, False} for x, y in zip(a["stated"], b["stated"], strict=False)):
            return stated
    return values


def _rearranged(subject: Outcome, reference: Outcome, runs: list[list[Run]], rules: Rules) -> Frozen:
    """The reference's value, with the rows of each run moved to where the subject has their partners."""
    top = rules.at()
    value: Frozen = reference.value
    ours, theirs = (as_compared([(side.value, top)], rules)[0] for side in (subject, reference))
    for index, spans in enumerate(runs):
        steps: list[Step] = [("index", index)] if len(runs) > 1 else []
        (a, place), (b, _), (rows, _) = (_rows(side, top, steps) for side in (ours, theirs, value))
        for start, stop in spans:
            pairs, extra, missing = match_items(Walk(), a[start:stop], b[start:stop], place.item)
            if not (extra or missing):
                rows[start:stop] = [rows[start + j] for _, j in sorted(pairs)]
    return value


def _rows(value: Frozen, place: Place, steps: list[Step]) -> tuple[list[Frozen], Place]:
    """The rows of the result that lies these steps down, and their place. They may lie beside the columns' names."""
    for step in steps:
        value, place = value[step[1]] if type(value) is list and step[1] < len(value) else [], place.below(step)
    if type(value) is dict:
        value, place = value.get("rows"), place.below(("key", "rows"))
    return value if type(value) is list else [], place
