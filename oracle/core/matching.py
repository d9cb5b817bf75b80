"""Pairs up the members of two collections whose order does not count."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from oracle.core.numbers import exact, number
from oracle.core.paths import ANY
from oracle.core.rules import Live, Rules, advance, applying
from oracle.values.fingerprint import fingerprint
from oracle.values.node import ARRAY, ORDERED, SUBCLASS, Node, elements

_MAX_TRIALS = 250_000

Pairing = tuple[list[tuple[int, int]], list[int], list[int]]
"""Positions: of the pairs, of the rest on the left, and of the rest on the right."""


def as_base(value: Any) -> Any:
    """What `--loose-types` sees: a subclass or numpy scalar as its built-in base."""
    while type(value) is Node and value.kind in (SUBCLASS, ORDERED):
        value = value.content
    return value


def pair_by_key(left: Sequence[Any], right: Sequence[Any], key: Callable[[Any], Any]) -> Pairing:
    waiting: dict[Any, list[int]] = defaultdict(list)
    for position in reversed(range(len(right))):
        waiting[key(right[position])].append(position)
    pairs, unpaired = [], []
    for position, item in enumerate(left):
        if partners := waiting.get(key(item)):
            pairs.append((position, partners.pop()))
        else:
            unpaired.append(position)
    return pairs, unpaired, sorted(position for positions in waiting.values() for position in positions)


def pair_by_size(
    a: Sequence[Any], b: Sequence[Any], rules: Rules, live: Live, agrees: Callable[[Any, Any, Live], bool]
) -> Pairing:
    """Pairs within a tolerance: in order of size among items of one shape, and then by trial."""
    inner = advance(live, ("index", ANY))

    def ranked(items: Sequence[Any]) -> list[tuple[str, list[Any], int]]:
        amounts: list[list[Any]] = [[] for _ in items]
        return sorted((key_under(rules, inner, x, amounts[i]), amounts[i], i) for i, x in enumerate(items))

    left, right = ranked(a), ranked(b)
    proposed, lone_left, lone_right = pair_by_key(left, right, lambda entry: entry[0])
    pairs, extra, missing = [], [left[i][2] for i in lone_left], [right[j][2] for j in lone_right]
    for i, j in ((left[i][2], right[j][2]) for i, j in proposed):
        if agrees(a[i], b[j], inner):
            pairs.append((i, j))
        else:
            extra.append(i)
            missing.append(j)
    for i in list(extra) if len(extra) * len(missing) <= _MAX_TRIALS else ():
        if (match := next((j for j in missing if agrees(a[i], b[j], inner)), None)) is not None:
            pairs.append((i, match))
            extra.remove(i)
            missing.remove(match)
    return pairs, extra, missing


def key_under(rules: Rules, live: Live, value: Any, floats: list[Any] | None = None) -> str:
    """A key that is the same for values that these rules make equal, tolerances aside.

    With `floats`, the numbers that a tolerance could touch go there instead. Keys only propose pairs; each pair is
    then compared in full, so a key that merges too much can never cause a false agreement.
    """
    if not live and not rules.loose_types and floats is None:
        return fingerprint(value)
    if rules.loose_types:
        value = as_base(value)
    if (amount := number(value)) is not None:
        if floats is not None and amount == amount and (rules.loose_types or not isinstance(amount, int)):
            floats.append(amount)
            return "~"
        if rules.loose_types:
            ratio = exact(amount)
            return f"{float(amount)}" if ratio is None else f"{ratio.numerator:#x}/{ratio.denominator:#x}"
    kind = type(value)
    if kind is Node:
        content = key_under(rules, live, elements(value) if value.kind == ARRAY else value.content, floats)
        attrs = {} if value.kind == ARRAY else value.attrs
        return f"{value.type}({content},{_members(rules, live, 'attr', attrs, floats)})"
    if kind is dict:
        return f"{{{_members(rules, live, 'key', value, floats)}}}"
    if kind in (set, frozenset) or (kind in (list, tuple) and applying(live, "unordered")):
        inner = advance(live, ("index", ANY))
        return f"{{{','.join(sorted([key_under(rules, inner, item, floats) for item in value]))}}}"
    if kind in (list, tuple):
        places = [(advance(live, ("index", index)), item) for index, item in enumerate(value)]
        keys = [key_under(rules, inner, item, floats) for inner, item in places if not applying(inner, "ignore")]
        return f"{'' if rules.loose_types else kind.__name__}[{','.join(keys)}]"
    return fingerprint(value)


def _members(rules: Rules, live: Live, step: Any, members: dict[Any, Any], floats: list[Any] | None) -> str:
    named = [(key_under(rules, (), key), advance(live, (step, key)), item) for key, item in members.items()]
    named.sort(key=lambda member: member[0])
    return ",".join(
        [
            f"{name}:{key_under(rules, inner, item, floats)}"
            for name, inner, item in named
            if not applying(inner, "ignore")
        ]
    )
