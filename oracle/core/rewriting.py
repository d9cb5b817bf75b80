"""Rewrites values before they are compared: `--parse` with a path reads texts, and `--mask` hides parts of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from oracle.core.masking import Masking
from oracle.core.masks import Mask
from oracle.core.members import mapped
from oracle.core.places import Place
from oracle.values.formats import parse
from oracle.values.freeze import Freezer
from oracle.values.node import OBJECT, Frozen, Node

Part = tuple[Frozen, Place]
"""One part of a side's outcome, such as its value or its files, with the rules at its top."""


class Rewritten(NamedTuple):
    values: list[Frozen]
    taken_out: dict[str, list[str]]
    """By rule, the texts that it replaced. A rule has excused something where those of two sides differ."""


def rewrite(parts: Sequence[Part], masks: Sequence[Mask]) -> Rewritten:
    """Call it under `headroom`, with all parts of one outcome: an id has one number in all of them."""
    taken_out: dict[str, list[str]] = defaultdict(list)
    if any(place.parses for _, place in parts):
        parts = [(_parsed(value, place, taken_out), place) for value, place in parts]
    if not masks:
        return Rewritten([value for value, _ in parts], taken_out)
    masking = Masking(parts, masks)
    for hidden, times in masking.seen.items():
        taken_out[hidden.mask.name] += [hidden.text] * times
    return Rewritten(masking.values, taken_out)


def _parsed(value: Frozen, place: Place, taken_out: dict[str, list[str]]) -> Frozen:
    if not place.parses or place.ignore:
        return value
    if place.parse and isinstance(value, str | bytes | bytearray):
        try:
            text = value if isinstance(value, str) else value.decode()
            read = parse(text, place.parse.format)
        except (ValueError, RecursionError):
            return value  # it is compared as the text that it is
        taken_out[place.parse.name].append(text)
        # In a node of its own, so that a text which holds a value never passes for that value.
        inside = mapped(Freezer().whole(read), place, lambda item, inner: _parsed(item, inner, taken_out))
        return Node(OBJECT, f"{place.parse.format} text", inside)
    return mapped(value, place, lambda item, inner: _parsed(item, inner, taken_out))
