"""Side-by-side diffs of text and of bytes, with equal parts folded and a bound on what is shown."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from oracle.report.words import plural
from oracle.support.align import Aligner, shared_ends

# A piece of a line and its role: "" (the same on both sides), "changed", or "gap" (a word on what is left out).
Span = tuple[str, str]

_CONTEXT = 3
_FOLDED_ROWS = 40
_ROWS = 150
_CHARACTERS = 24_000
_EDGE = 80
_CHANGE = 600
_LINE = 3000
_HEX_WIDTH = 16
_HEX_BYTES = 1 << 16
_TOKEN = re.compile(r"\w+|[ \t]+|.", re.DOTALL)


class Cell(NamedTuple):
    """One side of a row: its line number or offset, and its text."""

    label: str
    spans: list[Span]


class Row(NamedTuple):
    changed: bool
    subject: Cell | None
    reference: Cell | None


class Part(NamedTuple):
    """A run of rows. One with a `fold` shows that text in their place, and may hold no rows at all."""

    rows: list[Row]
    fold: str = ""


def lines(subject: str, reference: str, aligner: Aligner, *, ends: bool = False) -> list[Part]:
    """A line diff with the changed words marked. With `ends`, a newline is a part of its line."""
    left, right = (re.findall(r"[^\n]*\n|[^\n]+", text) if ends else text.split("\n") for text in (subject, reference))
    pairs = _pairs(left, right, aligner)

    def row(index: int) -> Row:
        i, j = pairs[index]
        spans = _words("" if i is None else left[i], "" if j is None else right[j], aligner)
        cells = (None if at is None else Cell(str(at + 1), side) for at, side in zip((i, j), spans, strict=True))
        return Row(changed[index], *cells)

    changed = [i is None or j is None or left[i] != right[j] for i, j in pairs]
    return _fold(changed, row, "line")


def unmarked(subject: str, reference: str) -> list[Part]:
    """Two texts that a diff would say nothing about, such as a value and an error, as one row."""
    cells = []
    for text in (subject, reference):
        shown = "\n".join(text[:_LINE].split("\n")[:_FOLDED_ROWS])
        rest = [(plural(len(text) - len(shown), "more character"), "gap")] if shown != text else []
        cells.append(Cell("", [(shown, ""), *rest]))
    return [Part([Row(False, *cells)])]


def hexadecimal(subject: bytes, reference: bytes, aligner: Aligner) -> list[Part]:
    """A hex dump of each side, with gaps where the other has bytes inserted."""
    skipped = max(0, shared_ends(subject, reference)[0] // _HEX_WIDTH - _FOLDED_ROWS) * _HEX_WIDTH
    left, right = subject[skipped : skipped + _HEX_BYTES], reference[skipped : skipped + _HEX_BYTES]
    pairs = _pairs(left, right, aligner)
    differs = [i is None or j is None or left[i] != right[j] for i, j in pairs]

    def cell(data: bytes, places: list[int | None], marks: list[bool]) -> Cell | None:
        first = next((at for at in places if at is not None), None)
        if first is None:
            return None
        digits, letters = [], []
        for at, mark in zip_longest(places + [None] * (_HEX_WIDTH - len(places)), marks):
            role = "changed" if mark and at is not None else ""
            digits += [("  " if at is None else f"{data[at]:02x}", role), (" ", "")]
            letters.append((" " if at is None else chr(data[at]) if 32 < data[at] < 127 else ".", role))
        return Cell(f"{skipped + first:04x}", _merged([*digits, (" ", ""), *letters]))

    def row(index: int) -> Row:
        span = slice(index * _HEX_WIDTH, (index + 1) * _HEX_WIDTH)
        marks = differs[span]
        return Row(
            any(marks), cell(left, [i for i, _ in pairs[span]], marks), cell(right, [j for _, j in pairs[span]], marks)
        )

    parts = _fold([any(differs[at : at + _HEX_WIDTH]) for at in range(0, len(pairs), _HEX_WIDTH)], row, "row")
    if skipped:
        parts.insert(0, Part([], plural(skipped, "equal byte")))
    if max(len(subject), len(reference)) > skipped + _HEX_BYTES:
        parts.append(Part([], f"bytes from offset {skipped + _HEX_BYTES:x} on are not shown"))
    return parts


def _pairs(left: Sequence[object], right: Sequence[object], aligner: Aligner) -> list[tuple[int | None, int | None]]:
    """The indexes that stand side by side. None stands opposite an item that only one side has."""
    return [
        pair
        for ours, theirs in aligner.blocks(left, right, steps=300_000)
        for pair in zip_longest(range(len(left))[ours], range(len(right))[theirs])
    ]


def _fold(changed: list[bool], row: Callable[[int], Row], noun: str) -> list[Part]:
    """Build only the rows that will be seen, until there are enough."""
    parts: list[Part] = []
    rows = characters = 0
    for indexes, folded in _runs(changed):
        if folded:
            hidden = [row(index) for index in indexes] if len(indexes) <= _FOLDED_ROWS else []
            # What is folded away must not use up the room of a difference further down.
            room = sum(_size(each) for part in parts if part.fold for each in part.rows) + sum(map(_size, hidden))
            parts.append(Part(hidden if room < _CHARACTERS else [], plural(len(indexes), f"equal {noun}")))
            continue
        parts.append(Part([]))
        for index in indexes:
            if rows >= _ROWS or characters >= _CHARACTERS:
                rest = f"{plural(len(changed) - index, f'more {noun}')} not shown, {sum(changed[index:]):,} changed"
                return [*parts, Part([], rest)]
            parts[-1].rows.append(row(index))
            rows, characters = rows + 1, characters + _size(parts[-1].rows[-1])
    return parts


def _size(row: Row) -> int:
    return sum(len(text) + 10 for cell in (row.subject, row.reference) if cell for text, _ in cell.spans)


def _runs(changed: list[bool]) -> Iterator[tuple[range, bool]]:
    """Runs of rows, each with whether to fold it."""
    start = 0
    for differs, group in groupby(changed):
        run = range(start, start + len(list(group)))
        start = run.stop
        before = _CONTEXT if run.start or len(run) == len(changed) else 0
        after = _CONTEXT if run.stop < len(changed) else 0
        if differs or len(run) <= before + after + _CONTEXT:
            yield run, False
        else:
            cut = len(run) - after
            yield from (
                (part, folded)
                for part, folded in ((run[:before], False), (run[before:cut], True), (run[cut:], False))
                if part
            )


def _words(left: str, right: str, aligner: Aligner) -> tuple[list[Span], list[Span]]:
    # Long equal ends are set aside unsplit, so that a huge line costs no more than its changed part.
    start, end = (max(0, shared - _EDGE) for shared in shared_ends(left, right))
    middles = [text[start : len(text) - end] for text in (left, right)]
    tokens = [_TOKEN.findall(text[: 4 * _LINE]) for text in middles]
    sides: tuple[list[Span], list[Span]] = [(left[:start], "")], [(right[:start], "")]
    for ours, theirs in aligner.blocks(tokens[0], tokens[1], steps=20_000):
        texts = "".join(tokens[0][ours]), "".join(tokens[1][theirs])
        # Within one long word, such as a hash, the characters that differ are more use than the word.
        head, tail = shared_ends(*texts) if texts[0] == texts[1] or min(map(len, texts)) > 24 else (0, 0)
        for spans, text in zip(sides, texts, strict=True):
            cut = len(text) - tail
            spans += [(text[:head], ""), (text[head:cut], "changed"), (text[cut:], "")]
    for spans, text in zip(sides, (left, right), strict=True):
        whole = max(map(len, middles)) <= 4 * _LINE
        spans.append((text[len(text) - end :], "") if whole else (text[start + 4 * _LINE :], "gap"))
    return _shortened(_merged(sides[0])), _shortened(_merged(sides[1]))


def _merged(spans: list[Span]) -> list[Span]:
    groups = groupby((span for span in spans if span[0]), key=lambda span: span[1])
    return [("".join(text for text, _ in group), role) for role, group in groups]


def _shortened(spans: list[Span]) -> list[Span]:
    shown: list[Span] = []
    room = _LINE
    for index, (text, role) in enumerate(spans):
        if room < 0 or role == "gap":
            return [*shown, (plural(sum(len(text) for text, _ in spans[index:]), "more character"), "gap")]
        edge = _CHANGE // 2 if role else _EDGE
        if len(text) > 3 * edge:
            gap = plural(len(text) - 2 * edge, "character" if role else "equal character")
            shown += [(text[:edge], role), (gap, "gap"), (text[-edge:], role)]
        else:
            shown.append((text, role))
        room -= min(len(text), 3 * edge) + 10
    return shown
