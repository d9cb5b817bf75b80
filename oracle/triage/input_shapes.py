"""What is left of an input once it is as small as it gets: the kinds of thing that the bug needs.

Cases with one symptom may have several causes. Shrinking strips each to its cause, though not always to the very same
input, so causes are told apart by which kinds of character and value remain.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from oracle.values.node import ATOM, Frozen, Node, children
from oracle.values.payload import Foreign, unpack_builtin

_WORD = re.compile(r"[A-Za-z]{3,}")
_ESCAPE = re.compile(r"\\[A-Za-z]")
_CAPITAL = re.compile("[A-Z]")
_CODE = re.compile(r"\\[uUx][0-9A-Fa-f]+")
_DOUBLED = re.compile(r"([^\w\s\"'()[\]{}])\1+")
_KINDS = {"(": "()", ")": "()", "[": "[]", "]": "[]", "{": "{}", "}": "{}", "'": '"', "+": "-", "\t": " ", "\n": "\n"}
_SUSPECTS = 12
_SHORT_BINARY = 24
_MOST_KINDS = 12

Repair = Callable[[Frozen], Frozen]


def shape(value: Frozen, *, words: bool = True) -> frozenset[str]:
    """The kinds of character and value that an input holds.

    Without `words`, it suits an input that has not been shrunk, most of whose words mean nothing.
    """
    found: set[str] = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, (str, bytes, bytearray)):
            text = as_str(item)
            found.update(map(_kind, set(text)), _ESCAPE.findall(text), (2 * mark for mark in _DOUBLED.findall(text)))
            if _CAPITAL.search(_CODE.sub("", text)):
                found.add("capital")
            if words:
                found |= {f"word {word.lower()}" for word in _WORD.findall(_CODE.sub(" ", text)) if len(set(word)) > 1}
        elif type(item) is int or type(item) is float:
            found |= _of_number(item)
        elif item is None:
            found.add("None")
        elif type(item) is Node and item.kind == ATOM:
            found.add(item.type)
        else:
            pending += children(item)
    return frozenset(found - {""})


def outline(payload: bytes, limit: int) -> frozenset[str] | None:
    """The shape of an input that has not been shrunk. None where it is over `limit` bytes, or cannot be read here."""
    try:
        return shape(unpack_builtin(payload), words=False) if len(payload) <= limit else None
    except Foreign:
        return None


def essence(value: Frozen) -> frozenset[str] | None:
    """A shrunk input's shape, or None where most of what is left must be there for the format and not for the bug."""
    kinds = shape(value)
    binary = isinstance(value, (bytes, bytearray)) and len(value) > _SHORT_BINARY and {"Cc", "Cs"} <= kinds
    return None if binary or len(kinds) > _MOST_KINDS else kinds


def without_words(kinds: frozenset[str]) -> frozenset[str]:
    return frozenset(kind for kind in kinds if not kind.startswith("word "))


def repairs(value: Frozen) -> list[Repair]:
    """Edits that each rid a text of one kind of thing, the rarest kind first. One may be what the bug needs."""
    if not isinstance(value, (str, bytes)):
        return []
    kinds = Counter(filter(None, map(_kind, as_str(value))))
    edits: list[Callable[[str], str]] = [partial(_DOUBLED.sub, r"\1"), str.lower]
    for stand_in in ("", "0"):
        edits += [partial(_replaced, kind, stand_in) for kind in sorted(kinds, key=lambda k: (kinds[k], k))[:_SUSPECTS]]
    return [repair for repair in (partial(_edited, edit) for edit in edits) if repair(value) != value]


def _replaced(kind: str, stand_in: str, text: str) -> str:
    return "".join(stand_in if _kind(character) == kind else character for character in text)


def _edited(edit: Callable[[str], str], value: Frozen) -> Frozen:
    assert isinstance(value, (str, bytes))
    text = edit(as_str(value))
    return text if type(value) is str else text.encode(errors="surrogateescape")


def text_input(payload: bytes) -> str | bytes | None:
    """The input, where it is a plain str or bytes."""
    try:
        value = unpack_builtin(payload)
    except Foreign:
        return None
    return value if type(value) in (str, bytes) else None


def as_str(value: str | bytes | bytearray) -> str:
    """Text as it is, and bytes as text from which they can be made again."""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def _of_number(value: float) -> set[str]:
    if type(value) is float and not math.isfinite(value):
        return {"nan" if math.isnan(value) else "inf"}
    return {name for name, holds in (("negative", value < 0), ("huge", abs(value) >= 2**31 - 1)) if holds}


@cache
def _kind(character: str) -> str:
    """Empty for the letters and digits of ASCII, which are in every input."""
    if character in _KINDS or (character.isascii() and character.isprintable()):
        return "" if character.isalnum() else _KINDS.get(character, character)
    category = unicodedata.category(character)
    return category if category in ("Cc", "Cs", "Nd", "No", "Mn", "Zs") else "non-ASCII"
