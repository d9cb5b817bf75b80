"""Compares two lists whose items are matched by the fields that `--key` names."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from oracle.core.differences import ABSENT, DUPLICATE_KEY, NO_KEY, Trail
from oracle.core.paths import ANY, ItemKey, Step, bare
from oracle.core.places import Place
from oracle.core.sequences import disagreeing
from oracle.core.sketches import as_base, exact_key, field_names
from oracle.values.node import Frozen, Node
from oracle.values.render import render

if TYPE_CHECKING:
    from oracle.core.walk import Walk

_SHOWN = 40


def field_of(item: Frozen, name: str) -> Frozen:
    """What an item holds under a key, as an attribute or, for a name such as "0", at an index. Or else `ABSENT`."""
    found: Frozen = ABSENT
    if type(item) is Node:
        names = field_names(item)
        found = field_of(item.content, str(names.index(name)) if name in names else name)
        found = item.attrs.get(name, ABSENT) if found is ABSENT else found
    elif isinstance(item, dict):
        found = item.get(name, ABSENT)
        if found is ABSENT:
            found = next((value for key, value in item.items() if str(bare(key)) == name), ABSENT)
    elif isinstance(item, list | tuple) and name.isdecimal() and int(name) < len(item):
        found = item[int(name)]
    return found


def key_step(fields: Sequence[str], values: Iterable[Frozen]) -> Step:
    """The step to an item or a row by its key, which a path shows as [id=7]."""
    named = [f"{name}={render(value, _SHOWN)}" for name, value in zip(fields, values, strict=True)]
    return "index", ItemKey(", ".join(named))


def key_of(item: Frozen, fields: Sequence[str], place: Place) -> tuple[Hashable, ...] | None:
    """Equal for items whose key fields are equal, which no tolerance loosens. None where a field is lacking."""
    key: list[Hashable] = []
    for name in fields:
        value = field_of(item, name)
        if value is ABSENT:
            return None
        if place.loose_types:
            value = as_base(value)
        plain = type(value) is str or (type(value) is int and not place.loose_types)
        key.append(value if plain else (exact_key(value, place.exact),))
    return tuple(key)


def compare_by_key(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place) -> None:
    assert place.key
    if walk.ignores(a, b, place.item):
        return
    if place.csv and len(a) == len(b) == 1 and type(a[0]) is type(b[0]) is list:
        walk.values(a[0], b[0], (trail, ("index", 0)), place.item)  # two headers, with no rows to match
        return
    fields = place.key.fields
    ours, theirs = _grouped(a, fields, place), _grouped(b, fields, place)

    def step(item: Frozen) -> Step:
        return key_step(fields, [field_of(item, name) for name in fields])

    if list(ours) != list(theirs) or None in ours or len(ours) + len(theirs) < len(a) + len(b):
        walk.used.add(place.key.name)
    for x, y in zip_longest(ours.pop(None, ()), theirs.pop(None, ()), fillvalue=ABSENT):
        walk.report((trail, ("index", ANY)), NO_KEY, x, y)
    left, right, extra, missing = [], [], [], []
    for key in {**ours, **theirs}:
        xs, ys = ours.get(key, []), theirs.get(key, [])
        if len(xs) > 1 or len(ys) > 1:
            walk.report((trail, step((xs or ys)[0])), DUPLICATE_KEY, xs, ys)
        elif xs and ys:
            left += xs
            right += ys
        elif xs:
            extra.append((step(xs[0]), xs[0], ABSENT))
        else:
            missing.append((step(ys[0]), ABSENT, ys[0]))
    for named, x, y in filter(None, chain.from_iterable(zip_longest(extra, missing))):
        walk.member(x, y, trail, place, named)
    for position in disagreeing(walk, left, right, place.item):
        walk.give_up_if_trying()
        walk.values(left[position], right[position], (trail, step(left[position])), place.item)


def _grouped(items: Sequence[Frozen], fields: Sequence[str], place: Place) -> dict[Hashable, list[Frozen]]:
    groups: dict[Hashable, list[Frozen]] = defaultdict(list)
    for item in items:
        groups[key_of(item, fields, place)].append(item)
    return groups
