"""Compares rows whose order a side leaves partly open, as SQL does for rows that tie under an ORDER BY.

Such a side reports the part "order". Its "stated" says of each result whether it has an order at all. Where rows tie,
"ties" says which, and "settled" is the value with each run of them sorted.
"""

from oracle.core.equality import Comparing, compare_values
from oracle.core.outcomes import Outcome
from oracle.core.rules import Rules
from oracle.values.wire import load_frozen

ORDER = "order"


def allowing_for_ties(values: Comparing, subject: Outcome, reference: Outcome, rules: Rules) -> Comparing:
    """Correct `values`, the comparison of the two values as they are, by what the sides say of their order."""
    ours, theirs = dict(subject.observed).get(ORDER), dict(reference.observed).get(ORDER)
    if ours is None or theirs is None:
        return values
    a, b = load_frozen(ours), load_frozen(theirs)
    if values.differences:
        # Where the sides' ties differ, one of them promises an order that the other does not keep.
        if "ties" in a and a["ties"] == b.get("ties"):
            settled = compare_values(a["settled"], b["settled"], rules)
            return values if settled.differences else settled
    elif not (rules.unordered or rules.key or subject.raw):
        # Rows without an order arrive sorted, so they can match ordered ones by chance.
        stated = compare_values({"stated": a["stated"]}, {"stated": b["stated"]}, rules, start=ORDER)
        if stated.differences and any({x, y} == {True, False} for x, y in zip(a["stated"], b["stated"], strict=False)):
            return stated
    return values
