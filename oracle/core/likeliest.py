"""Guesses which of the items that found no partner are one item that changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from oracle.core.numbers import number
from oracle.core.places import Place
from oracle.values.fingerprint import fingerprint
from oracle.values.node import ARRAY, IMAGE, Frozen, Node

_TRAITS = 300
_CANDIDATES = 20
_LEAST_SHARE = 0.2
_ENDS = 4


def likeliest_pairs(extra: Sequence[Frozen], missing: Sequence[Frozen], place: Place) -> dict[int, int]:
    """For positions in `extra`, a position in `missing`. Items pair by what they share, and rare traits weigh most."""
    ours, theirs = ([set(islice(_traits(item, place, ""), _TRAITS)) for item in side] for side in (extra, missing))
    holders: dict[str, list[int]] = defaultdict(list)
    for j, traits in enumerate(theirs):
        for trait in traits:
            holders[trait].append(j)
    rivals = Counter(trait for traits in ours for trait in traits)
    ranked = []
    for i, traits in enumerate(ours):
        for j in {j for trait in traits for j in holders[trait][:_CANDIDATES]}:
            shared = traits & theirs[j]
            if len(shared) >= _LEAST_SHARE * max(len(traits), len(theirs[j])):
                weights = sorted(1 / (len(holders[trait]) * rivals[trait]) for trait in shared)
                ranked.append((-sum(weights), i, j))
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, i, j in sorted(ranked):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _traits(value: Frozen, place: Place, path: str) -> Iterator[str]:
    """Each leaf with its path, exactly and roughly, so that leaves that are near each other share something too."""
    if place.ignore:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _traits(item, place.below(("key", key)), f"{path}[{fingerprint(key)}]")
    elif isinstance(value, list | tuple | set | frozenset):
        ordered = isinstance(value, list | tuple) and not (place.unordered or place.key)
        for index, item in enumerate(value):
            yield from _traits(item, place.item, f"{path}[{index if ordered else ''}]")
    elif type(value) is Node and number(value) is None and value.kind not in (ARRAY, IMAGE):
        if value.content is not None:
            yield from _traits(value.content, place, path)
        for name, item in value.attrs.items():
            if name != "_fields":
                yield from _traits(item, place.attribute(value, name), f"{path}.{name}")
    else:
        yield f"{path}={fingerprint(value)}"
        amount = number(value)
        if isinstance(value, str | bytes):
            yield from (f"{path}^{value[:_ENDS]!r}", f"{path}${value[-_ENDS:]!r}")
        elif amount is not None and -1e300 < amount < 1e300:
            yield from (f"{path}~{float(amount):.0e}", f"{path}~{float(amount):.2e}")
