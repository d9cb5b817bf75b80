"""Small edits of a smallest input, and what became of its symptom after each. They show what in it the bug needs."""

import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from oracle.core.verdict import Standing
from oracle.support.align import shared_ends
from oracle.triage.criterion import Trial
from oracle.triage.input_shapes import as_str
from oracle.triage.symptoms import Symptom
from oracle.values.node import Frozen
from oracle.values.payload import Foreign, unpack_builtin
from oracle.values.render import render

Result = tuple[Trial, list[Symptom]]
Edit = tuple[str, str]
"""What was taken out of a text, and what was put in."""

LONGEST = 200
"""Of a longer input, most edits say nothing of the bug."""
_TOKENS = re.compile(r"\w+|.", re.DOTALL)
_KEY = re.compile(r"'(\w+)': ")
_DEEPEST = 4


def differing_parts(a: str, b: str) -> Edit:
    """What is left of two texts without the start and the end that they share."""
    start, end = shared_ends(a, b)
    return a[start : len(a) - end], b[start : len(b) - end]


def is_part(part: str, text: str) -> bool:
    """Whether a text, which is not empty, is another with some whole words and marks left out."""
    rest = iter(_TOKENS.findall(text))
    return bool(part) and all(token in rest for token in _TOKENS.findall(part))


def text_of(payload: bytes) -> str | None:
    """A small input as text: itself where it is text, and otherwise as it is written. None for any other."""
    if len(payload) > 4 * LONGEST:
        return None
    try:
        value = unpack_builtin(payload)
    except Foreign:
        return None
    text = as_str(value) if isinstance(value, str | bytes) else render(value, LONGEST + 1)
    return text if len(text) <= LONGEST else None


def neighbours(value: Frozen, depth: int = 0) -> Iterator[Frozen]:
    """The input with one character, word or number changed. Shrinking tries only the changes that make it simpler."""
    if type(value) is str or type(value) is bytes:
        texts = _edited(text) if len(text := as_str(value)) <= LONGEST else ()
        yield from (each if type(value) is str else each.encode(errors="surrogateescape") for each in texts)
    elif type(value) is int:
        yield from (value + 1, value - 1)
    elif depth < _DEEPEST and type(value) is dict:
        yield from ({**value, key: new} for key, item in value.items() for new in neighbours(item, depth + 1))
    elif depth < _DEEPEST and (type(value) is list or type(value) is tuple):
        for at, item in enumerate(value):
            yield from (type(value)([*value[:at], new, *value[at + 1 :]]) for new in neighbours(item, depth + 1))


def _edited(text: str) -> Iterator[str]:
    yield from (text.replace(mark, "") for mark in _marks_in(text))
    for token in _TOKENS.finditer(text):
        start, end = token.span()
        yield from (text[:start] + new + text[end:] for new in ("", "0", "1") if new != token[0])
        yield from (text[:start], text[end:])
        if len(token[0]) > 1 and not (token[0].isascii() and token[0].isalpha()):
            for at in range(start, end):
                yield from (text[:at] + new + text[at + 1 :] for new in ("", "2" if text[at] == "1" else "1"))


def _marks_in(text: str) -> list[str]:
    return [each for each in dict.fromkeys(text) if each != " " and not (each.isascii() and each.isalnum())]


@frozen
class Needs:
    """What the edits of a smallest input have shown."""

    cures: frozenset[Edit]
    """After each of these, at some place, the sides return values that agree."""
    harmless: frozenset[Edit]
    """After each of the others among these, the symptom stays."""
    culprits: frozenset[str]
    """The marks and words whose removal alone is a cure. Letters and digits that only fill a place are not."""

    def covers(self, other: "Needs") -> bool:
        """Whether this input needs all that the other does, as far as is known."""
        return other.culprits <= self.culprits and self.harmless.isdisjoint(other.cures)


def needs_of(text: str, symptom: Symptom, near: Sequence[Result]) -> Needs:
    cures, harmless, culprits = set[Edit](), set[Edit](), set[str]()
    words = {word for word in _TOKENS.findall(text) if len(set(word)) > 2 and word.isascii() and word.isalpha()}
    parts = (words - set(_KEY.findall(text))).union(_marks_in(text))
    without = {text.replace(mark, ""): mark for mark in _marks_in(text)}
    for trial, symptoms in near:
        if (other := text_of(trial.payload)) is None or other == text:
            continue
        old, _ = edit = differing_parts(text, other)
        if trial.verdict.standing is Standing.AGREED and trial.subject.value is not False:
            cures.add(edit)
            culprits |= {old, without.get(other, "")} & parts
        elif any(each.tight == symptom.tight for each in symptoms):
            harmless.add(edit)
    return Needs(frozenset(cures), frozenset(harmless - cures), frozenset(culprits))
