"""Uses what a side compared to get past that comparison: where the input holds one operand, put the other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

_NUMBER = re.compile(r"-?\d{1,40}", re.ASCII)
_DIGITS = re.compile(r"\d{1,40}", re.ASCII)
_GAP = re.compile(r"(?<!\w)(?!\w)")  # where an empty field may be
_LONGEST_RUN = 4096
_PLACES = 8
"""The most places in one text at which an operand is replaced."""


def as_text(value: str | bytes, *, binary: bool) -> str:
    """A value as text to edit. With `binary`, each character stands for one byte."""
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value.encode(errors="surrogatepass").decode("latin-1") if binary else value


def follow(leaf: Any, seen: Any, wanted: Any, random: Random) -> Any:
    """`leaf` changed so that the side may see `wanted` where it saw `seen`. None where this hint has no bearing."""
    numbers = [isinstance(value, int | float) for value in (seen, wanted)]
    if type(leaf) in (int, float):
        return _number(leaf, seen, wanted, random) if all(numbers) else None
    if type(leaf) not in (str, bytes):
        return None
    binary = type(leaf) is bytes
    text = as_text(leaf, binary=binary)
    if not any(numbers):
        changed: str | None = _word(text, as_text(seen, binary=binary), as_text(wanted, binary=binary), random)
    elif all(numbers) and abs(seen) < 1e40 and abs(wanted) < 1e40:
        changed = _numeral(text, seen, wanted + random.choice((0, 0, 0, 1, -1)), random, binary)
    else:
        return None
    return changed.encode("latin-1") if binary and changed is not None else changed


def substitutions(leaf: Any, seen: Any, wanted: Any, random: Random) -> Iterator[Any]:
    """`leaf` with `wanted` in each place that plainly holds `seen`. A number's neighbours are put there too."""
    numbers = [type(value) in (int, float) for value in (seen, wanted)]
    if type(leaf) in (int, float) and all(numbers) and leaf == seen:
        with suppress(OverflowError, ValueError):
            yield from [type(leaf)(wanted + step) for step in (0, 1, -1)]
    if type(leaf) not in (str, bytes):
        return
    binary = type(leaf) is bytes
    text = as_text(leaf, binary=binary)
    if not any(numbers):
        edits = _word_edits(text, as_text(seen, binary=binary), as_text(wanted, binary=binary))
    elif type(seen) is type(wanted) is int and 0 <= min(seen, wanted) <= max(seen, wanted) < 1 << 64:
        edits = _number_edits(text, seen, wanted, binary)
    else:
        return
    for start, stop, news in random.sample(edits, min(len(edits), _PLACES)):
        for new in news:
            changed = text[:start] + new + text[stop:]
            yield changed.encode("latin-1") if binary else changed


Edit = tuple[int, int, list[str]]
"""A stretch of text, and what to put there."""


def _places_of(old: str, text: str) -> Iterator[int]:
    at = -1
    for _ in range(8 * _PLACES):
        if (at := text.find(old, at + 1)) < 0:
            return
        yield at


def _word_edits(text: str, seen: str, wanted: str) -> list[Edit]:
    if not seen:
        return [(gap.start(), gap.start(), [wanted]) for gap in _GAP.finditer(text, 0, _LONGEST_RUN)]
    # A mark is as often looked for inside a text, or at one end of it, as compared with the whole.
    news = [wanted] if wanted.isalnum() or not wanted else [wanted, wanted + seen, seen + wanted, seen + wanted + seen]
    return [(at, at + len(seen), news) for at in _places_of(seen, text if seen in text else text.lower())]


def _number_edits(text: str, seen: int, wanted: int, binary: bool) -> list[Edit]:
    near = [number for number in (wanted, wanted + 1, wanted - 1) if number >= 0]
    edits = [
        (*match.span(), [str(number).zfill(len(match[0]) * (match[0][0] == "0")) for number in near])
        for match in _DIGITS.finditer(text, 0, _LONGEST_RUN)
        if int(match[0]) == seen
    ]
    spellings: dict[str, list[str]] = {}
    for old, new in [pair for number in near for pair in _packed(seen, number, binary)] if binary else ():
        if len(old) <= len(next(iter(spellings), old)):  # the narrowest field is a part of any wider one
            spellings.setdefault(old, []).append(new)
    return edits + [(at, at + len(old), news) for old, news in spellings.items() for at in _places_of(old, text)]


def _number(leaf: float, seen: float, wanted: float, random: Random) -> float | None:
    wanted += random.choice((0, 0, 0, 1, -1))
    with suppress(OverflowError, ValueError, ZeroDivisionError):
        if leaf == seen:
            return type(leaf)(wanted)
        # The side may have added to it, subtracted it or scaled it.
        gap = wanted - seen
        return type(leaf)(random.choice((leaf + gap, leaf + gap, leaf - gap, leaf * wanted / (seen or 1), wanted)))
    return None


def _swap(text: str, old: str, new: str, random: Random) -> str | None:
    """Replace one occurrence, in either case, since the side may have folded it."""
    haystack = text if old in text else text.lower()
    old = old if old in text else old.lower()
    at = haystack.find(old, random.choice((0, random.randint(0, len(text)))))
    at = haystack.rfind(old) if at < 0 else at
    return None if at < 0 else text[:at] + new + text[at + len(old) :]


def _word(text: str, seen: str, wanted: str, random: Random) -> str:
    if not seen:
        gaps = [gap.start() for gap in _GAP.finditer(text, 0, _LONGEST_RUN)] or [0]
        at = random.choice((len(text), random.choice(gaps), random.choice(gaps), random.randint(0, len(text))))
        field = random.choice(("", "", "", "a", "1"))  # a separator needs something on each side
        return text[:at] + field + wanted + field + text[at:]
    # It may have been a test of equality, of a prefix, of a suffix or of what either contains.
    inside = random.randint(0, len(seen))
    forms = (wanted + seen, wanted + seen[len(wanted) :], seen + wanted, seen[:inside] + wanted + seen[inside:])
    new = (
        wanted if random.random() < 0.5 else random.choice((*forms, seen + wanted + seen, random.choice(wanted or " ")))
    )
    swapped = _swap(text, seen, new, random)
    return text + wanted if swapped is None else swapped


def _numeral(text: str, seen: float, wanted: float, random: Random, binary: bool) -> str | None:
    """A number that came from text was written in it, was a character's code, or was the length of a part."""
    gap, roll = int(wanted - seen), random.random()
    if roll < 0.45:
        spellings = [(str(seen), str(wanted)), (str(int(seen)), str(wanted))]
        if type(seen) is type(wanted) is int and min(seen, wanted) >= 0:
            spellings += [(f"{seen:x}", f"{wanted:x}"), *_packed(seen, wanted, binary)]
        fitting = [pair for pair in spellings if pair[0] in text.lower() or pair[0] in text]
        return _swap(text, *random.choice(fitting), random) if fitting else None
    if roll < 0.6:
        match = random.choice(list(_NUMBER.finditer(text, 0, _LONGEST_RUN)) or [None])
        moved = match and int(match[0]) + random.choice((gap, gap, -gap))
        return match and f"{text[: match.start()]}{moved}{text[match.end() :]}"
    at = random.choice((len(text), random.randint(0, len(text))))
    if roll < 0.7 and at < len(text):
        code = ord(text[at]) + gap
        return text[:at] + chr(code) + text[at + 1 :] if 0 <= code < (256 if binary else 0xD800) else None
    if gap < 0:
        return text[: max(at + gap, 0)] + text[at:]
    part = text[max(at - random.choice((1, 1, 2, 3)), 0) : at] or "0"
    if binary and random.random() < 0.5:
        part = "\0"
    return text[:at] + part * gap + text[at:] if gap <= _LONGEST_RUN else None


def _packed(seen: int, wanted: int, binary: bool) -> list[tuple[str, str]]:
    if not binary:
        return [(chr(seen), chr(wanted))] if max(seen, wanted) < 0xD800 else []
    return [
        (seen.to_bytes(width, order).decode("latin-1"), wanted.to_bytes(width, order).decode("latin-1"))
        for width in (1, 2, 4, 8)
        for order in ("big", "little")
        if max(seen, wanted) < 1 << 8 * width
    ]
