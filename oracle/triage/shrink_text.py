"""Shrinks text and sequences. A shrinker is a generator: it yields a candidate and is told whether that still fails.

That shape lets the candidates of many shrinkers travel to the workers in one batch.
"""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import TypeVar

T = TypeVar("T")
Whole = TypeVar("Whole")
Shrinker = Generator[Whole, bool, T]
"""Yields whole inputs to try, and returns the smallest form of the part that it shrinks."""

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_TOKENS = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_PARTS = re.compile(r"[^,]+"), re.compile(r"""(?:"[^"]*"|[^\s,:=])+""")
_NAME_AT_END = re.compile(r"\w+\Z")
_IN_A_WORD = re.compile(r"\w\w")
_MOST_PARTS = 4
_FEW_TOKENS = 24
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
        text = yield from _without_pieces(_LINES.findall(text), build)
        if len(text) <= _FINE:  # in an expression, dropping a token nearly always breaks it
            text = yield from _greedily(text, _hoisted, build)
        text = yield from _without_pieces(_TOKENS.findall(text), build)
        text = yield from _greedily(text, _unwrapped, build)
        if len(text) <= _FINE:
            for edits in (_without_runs, _simpler_tokens):
                text = yield from _greedily(text, edits, build)
        text = yield from _without_pieces(text, build)
        if text == before and len(text) <= _FINE:
            for edits in (_simpler_characters, _without_pairs, _simpler_runs):
                text = yield from _greedily(text, edits, build)
        if text == before:
            return text


def _without_pieces(pieces: Sequence[str], build: Callable[[str], Whole]) -> Shrinker[Whole, str]:
    return "".join((yield from without_chunks(pieces, lambda kept: build("".join(kept)))))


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


def _bracketed(text: str) -> list[tuple[int, int]]:
    """Where each pair of brackets opens and closes, the outer pairs first."""
    opened: list[int] = []
    spans = []
    for position, character in enumerate(text[: 20 * _FINE]):
        if character in _CLOSERS:
            opened.append(position)
        elif opened and character == _CLOSERS[text[opened[-1]]]:
            spans.append((opened.pop(), position))
    return sorted(spans)


def _unwrapped(text: str) -> Iterator[tuple[int, str]]:
    """A bracketed part alone, its inside alone, and the text with it emptied, unwrapped or replaced."""
    for start, end in _bracketed(text):
        before, inside, after = text[:start], text[start + 1 : end], text[end + 1 :]
        for candidate in (inside, text[start : end + 1], before + after, before + "0" + after, before + inside + after):
            yield start, candidate
        yield start, text[: start + 1] + text[end:]


def _hoisted(text: str) -> Iterator[tuple[int, str]]:
    """A bracketed part, with the name that calls it, replaced by a simplest token or by one of its own parts."""
    spans = _bracketed(text)
    for opening, end in spans:
        start = len(_NAME_AT_END.sub("", text[:opening]))
        inner = [(first, last) for first, last in spans if opening < first < end]
        calls = [text[len(_NAME_AT_END.sub("", text[:first])) : last + 1] for first, last in inner]
        # With what is nested blanked out, every separator that is left is this part's own.
        level = "".join("_" if any(a <= at <= b for a, b in inner) else text[at] for at in range(opening + 1, end))
        parts = [text[opening + 1 :][slice(*part.span())] for pattern in _PARTS for part in pattern.finditer(level)]
        for part in dict.fromkeys(["0", "1", *sorted(parts, key=len)[-_MOST_PARTS:], *calls[:_MOST_PARTS]]):
            yield start, _spliced(text[:start], part, text[end + 1 :])
            if start < opening:  # the word before it may be a keyword that has to stay
                yield start, _spliced(text[:opening], part, text[end + 1 :])


def _spliced(*parts: str) -> str:
    """The parts in a row, with a space where two words would run together."""
    return reduce(lambda text, part: text + " " * bool(_IN_A_WORD.fullmatch(text[-1:] + part[:1])) + part, parts)


def _simpler_runs(text: str) -> Iterator[tuple[int, str]]:
    """Several tokens replaced by one, for a part such as `case ... end` that has no brackets."""
    tokens = [token for token in _TOKENS.finditer(text) if not token[0].isspace()]
    ends = [token for token in tokens if token[0].isalpha() and len(token[0]) > 1] if len(tokens) <= _FEW_TOKENS else []
    for first, last in combinations(ends, 2):
        for simple in "01":
            yield first.start(), _spliced(text[: first.start()], simple, text[last.end() :])
    for mark in (token for token in tokens if token[0] in "+-"):
        yield mark.start(), text[: mark.start()] + " " + text[mark.end() :]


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
