"""Shrinks text and sequences. A shrinker is a generator: it yields a candidate and is told whether that still fails.

That shape lets the candidates of many shrinkers travel to the workers in one batch.
"""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

T = TypeVar("T")
Whole = TypeVar("Whole")
Shrinker = Generator[Whole, bool, T]
"""Yields whole inputs to try, and returns the smallest form of the part that it shrinks."""

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_TOKENS = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FINE = 400  # passes that try each position start only once the text is this short
_PAIRS = 20


def without_chunks(items: Sequence[T], build: Callable[[list[T]], Whole]) -> Shrinker[Whole, list[T]]:
    """Delete halves, then quarters, and so on down to single items."""
    kept, size = list(items), len(items)
    while size:
        size = (size + 1) // 2 if size > 1 else 0
        start = 0
        while start < len(kept) and (size or len(items) == 1):
            candidate = kept[:start] + kept[start + (size or 1) :]
            if (yield build(candidate)):
                kept = candidate
            else:
                start += size or 1
    return kept


def shrink_text(text: str, build: Callable[[str], Whole]) -> Shrinker[Whole, str]:
    """Drop lines, tokens and characters, and simplify the rest, until nothing more helps."""
    if text and (yield build("")):
        return ""
    while True:
        before = text
        for split in (_LINES.findall, _TOKENS.findall):
            text = "".join((yield from without_chunks(split(text), lambda parts: build("".join(parts)))))
        text = yield from _greedily(text, _unwrapped, build)
        if len(text) <= _FINE:
            for edits in (_without_runs, _simpler_tokens):
                text = yield from _greedily(text, edits, build)
        text = "".join((yield from without_chunks(text, lambda parts: build("".join(parts)))))
        if text == before and len(text) <= _FINE:
            for edits in (_without_pairs, _simpler_characters):
                text = yield from _greedily(text, edits, build)
        if text == before:
            return text


def _greedily(
    text: str, edits: Callable[[str], Iterator[tuple[int, str]]], build: Callable[[str], Whole]
) -> Shrinker[Whole, str]:
    """Keep each edit that still fails, going on from where it was made."""
    reached = 0
    while True:
        for position, candidate in edits(text):
            if position >= reached and _simplicity(candidate) < _simplicity(text) and (yield build(candidate)):
                text, reached = candidate, position
                break
        else:
            return text


# The simplest characters trade places with the first code points, so that plain comparison puts them first.
_SIMPLEST = "a01A "
_RANK = str.maketrans(_SIMPLEST + "\0\1\2\3\4", "\0\1\2\3\4" + _SIMPLEST)


def _simplicity(text: str) -> tuple[int, int, str]:
    return len(text), sum(map(str.isupper, text[:_FINE])), text.translate(_RANK).replace("é", "\x80")


def _unwrapped(text: str) -> Iterator[tuple[int, str]]:
    """A bracketed part alone, its inside alone, and the text with it emptied, unwrapped or replaced."""
    opened: list[int] = []
    spans = []
    for position, character in enumerate(text[: 20 * _FINE]):
        if character in _CLOSERS:
            opened.append(position)
        elif opened and character == _CLOSERS[text[opened[-1]]]:
            spans.append((opened.pop(), position))
    for start, end in sorted(spans):
        before, inside, after = text[:start], text[start + 1 : end], text[end + 1 :]
        for candidate in (inside, text[start : end + 1], before + after, before + "0" + after, before + inside + after):
            yield start, candidate
        yield start, text[: start + 1] + text[end:]


def _without_runs(text: str) -> Iterator[tuple[int, str]]:
    tokens = _TOKENS.findall(text)
    for start in range(len(tokens)):
        for length in (6, 5, 4, 3, 2):
            if start + length <= len(tokens):
                yield start, "".join(tokens[:start] + tokens[start + length :])


def _simpler_tokens(text: str) -> Iterator[tuple[int, str]]:
    parts = list(re.finditer(r"""\w+|"[^"\n]*"|'[^'\n]*'""", text))
    for found in parts:
        word = found[0]
        for simple in ("a", "0", "1"):
            if text.count(word) > 1 and len(word) > 1:
                yield found.start(), text.replace(word, simple)  # a name that must match its other uses
            yield found.start(), text[: found.start()] + simple + text[found.end() :]
    for found in re.finditer(r"\d[\w:.+-]{2,}", text):
        yield found.start(), text[: found.start()] + "0" + text[found.end() :]


def _without_pairs(text: str) -> Iterator[tuple[int, str]]:
    """Quotes and brackets go only together."""
    for first, second in combinations(range(len(text) if len(text) <= _PAIRS else 0), 2):
        yield first, text[:first] + text[first + 1 : second] + text[second + 1 :]


def _stand_ins(character: str) -> str:
    if character in "0123456789":
        return "01"
    if character.isspace():
        return "a0 "
    return (f"a0A{character.lower()[0]}" if character.isupper() else "a0" if character.isalpha() else "a01") + (
        "" if character.isascii() else "é"
    )


def _simpler_characters(text: str) -> Iterator[tuple[int, str]]:
    for position, character in enumerate(text):
        for simple in _stand_ins(character):
            if text.count(character) > 1:
                yield position, text.replace(character, simple)
            yield position, text[:position] + simple + text[position + 1 :]
