"""What is left of an input once it is as small as it gets: the kinds of thing that the bug needs.

Cases with one symptom may have several causes. Shrinking strips each to its cause, though not always to the very same
input, so causes are told apart by which kinds of character and value remain.
"""

import math
import re
import unicodedata
from typing import Any

from oracle.core.values.node import ATOM, Node, children

_WORD = re.compile(r"[A-Za-z]{3,}")
_ESCAPE = re.compile(r"\\[A-Za-z]")
_CODE = re.compile(r"\\[uUx][0-9A-Fa-f]+")
_KINDS = {"(": "()", ")": "()", "[": "[]", "]": "[]", "{": "{}", "}": "{}", "'": '"', "+": "-", "\t": " ", "\n": "\n"}


def shape(value: Any) -> frozenset[str]:
    found: set[str] = set()
    pending = [value]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind is str:
            found |= _of_text(item)
        elif kind in (bytes, bytearray):
            found |= _of_text(item.decode(errors="surrogateescape"))
        elif kind in (int, float):
            found |= _of_number(item)
        elif item is None:
            found.add("None")
        elif kind is Node and item.kind == ATOM:
            found.add(item.type)
        else:
            pending += children(item)
    return frozenset(found)


def _of_number(value: float) -> set[str]:
    if type(value) is float and not math.isfinite(value):
        return {"nan" if math.isnan(value) else "inf"}
    return {name for name, holds in (("negative", value < 0), ("huge", abs(value) >= 2**31 - 1)) if holds}


def _of_text(text: str) -> set[str]:
    found = {word.lower() for word in _WORD.findall(_CODE.sub(" ", text)) if len(set(word)) > 1} | set(
        _ESCAPE.findall(text)
    )
    for character in set(text):
        if character.isascii() and character.isalnum():
            continue
        if character in _KINDS or (character.isascii() and character.isprintable()):
            found.add(_KINDS.get(character, character))
        else:
            category = unicodedata.category(character)
            found.add(category if category in ("Cc", "Cs", "Nd", "Zs") else "non-ASCII")
    return found
