"""Reads JSON output for `--parse json` without losing what tells two outputs apart."""

from __future__ import annotations

import json
import math
from decimal import Decimal


def _float(text: str) -> float | Decimal:
    value = float(text)
    # Seventeen digits is a double written out in full. More, or a size that no double has, is another number.
    exact = Decimal(text) if len(text) > 17 or not math.isfinite(value) or not value else None
    if exact is None or exact == value or (value and math.isfinite(value) and len(_digits(exact)) <= 17):
        return value
    return exact


def _digits(number: Decimal) -> str:
    return "".join(map(str, number.as_tuple().digits)).rstrip("0")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object] | tuple[tuple[str, object], ...]:
    members = dict(pairs)
    return members if len(members) == len(pairs) else tuple(pairs)


_DECODER = json.JSONDecoder(parse_float=_float, object_pairs_hook=_object)


def parse_json(text: str) -> object:
    """One document as its value; none or several, as jq or a JSON Lines tool prints them, as a tuple."""
    documents, position = [], 0
    while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        document, position = _DECODER.raw_decode(text, position)
        documents.append(document)
    return documents[0] if len(documents) == 1 else tuple(documents)
