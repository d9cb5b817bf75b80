"""Side-by-side diffs of text and of bytes, with equal parts folded and a bound on what is shown."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import AnyStr, NamedTuple

from oracle.report.words import plural
from oracle.support.align import Aligner, Block, shared_ends
from oracle.support.stretches import stretches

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
_LONG_WORD = 24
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
    pairs = _Pairs(_item_blocks(left, right, aligner, 300_000))

    def row(index: int) -> Row:
        i, j = pairs[index]
        spans = _words("" if i is None else left[i], "" if j is None else right[j], aligner)
        cells = (None if at is None else Cell(str(at + 1), side) for at, side in zip((i, j), spans, strict=True))
        return Row(changed[index], *cells)

    changed = [i is None or j is None or left[i] != right[j] for i, j in map(pairs.__getitem__, range(len(pairs)))]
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
    pairs = _Pairs(_blocks(subject, reference, aligner, 300_000))

    def differs(i: int | None, j: int | None) -> bool:
        return i is None or j is None or subject[i] != reference[j]

    def row(index: int) -> Row:
        shown = [pairs[at] for at in range(len(pairs))[index * _HEX_WIDTH : (index + 1) * _HEX_WIDTH]]
        marks = [differs(*pair) for pair in shown]
        ours, theirs = zip(*shown, strict=True)
        return Row(any(marks), _hex_cell(subject, ours, marks), _hex_cell(reference, theirs, marks))

    changed = [False] * -(-len(pairs) // _HEX_WIDTH)
    for start, (ours, theirs) in pairs.blocks:
        left, right = subject[ours], reference[theirs]
        stop = start + max(len(left), len(right)) if left != right else start
        for index in range(start // _HEX_WIDTH, -(-stop // _HEX_WIDTH)):
            part = slice(max(0, index * _HEX_WIDTH - start), (index + 1) * _HEX_WIDTH - start)
            changed[index] |= left[part] != right[part]
    return _fold(changed, row, "row")


def _hex_cell(data: bytes, places: Sequence[int | None], marks: list[bool]) -> Cell | None:
    first = next((at for at in places if at is not None), None)
    if first is None:
        return None
    digits, letters = [], []
    for at, mark in zip_longest([*places, *[None] * (_HEX_WIDTH - len(places))], marks):
        role = "changed" if mark and at is not None else ""
        digits += [("  " if at is None else f"{data[at]:02x}", role), (" ", "")]
        letters.append((" " if at is None else chr(data[at]) if 32 < data[at] < 127 else ".", role))
    return Cell(f"{first:04x}", _merged([*digits, (" ", ""), *letters]))


class _Pairs:
    """The indexes that stand side by side. None stands opposite an item that only one side has."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks: list[tuple[int, Block]] = []
        """Each with the number of its first pair."""
        self._length = 0
        for block in blocks:
            if size := max(side.stop - side.start for side in block):
                self.blocks.append((self._length, block))
                self._length += size

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> tuple[int | None, int | None]:
        start, block = self.blocks[bisect_right(self.blocks, index, key=itemgetter(0)) - 1]
        i, j = (at if (at := side.start + index - start) < side.stop else None for side in block)
        return i, j


def _blocks(left: AnyStr, right: AnyStr, aligner: Aligner, steps: int) -> Iterator[Block]:
    """Slices that cover both texts. difflib sees only the stretches that differ, since it is too slow for more."""
    i = j = 0
    for ours, theirs in stretches(left, right):
        yield slice(i, ours.start), slice(j, theirs.start)
        for a, b in aligner.blocks(left[ours], right[theirs], steps):
            yield slice(ours.start + a.start, ours.start + a.stop), slice(theirs.start + b.start, theirs.start + b.stop)
        i, j = ours.stop, theirs.stop
    yield slice(i, len(left)), slice(j, len(right))


def _item_blocks(left: list[str], right: list[str], aligner: Aligner, steps: int) -> Iterator[Block]:
    """As `_blocks`, for lines or words. Each different one stands for a character, and no report holds too many."""
    letters = {item: chr(number) for number, item in enumerate(dict.fromkeys([*left, *right]))}
    return _blocks("".join(map(letters.__getitem__, left)), "".join(map(letters.__getitem__, right)), aligner, steps)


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
    tokens = [_TOKEN.findall(text[start : len(text) - end]) for text in (left, right)]
    sides: tuple[list[Span], list[Span]] = [(left[:start], "")], [(right[:start], "")]
    for ours, theirs in _item_blocks(tokens[0], tokens[1], aligner, 20_000):
        texts = "".join(tokens[0][ours]), "".join(tokens[1][theirs])
        for spans, text, marked in zip(sides, texts, _changed_parts(*texts), strict=True):
            done = 0
            for part in marked:
                spans += [(text[done : part.start], ""), (text[part], "changed")]
                done = part.stop
            spans.append((text[done:], ""))
    for spans, text in zip(sides, (left, right), strict=True):
        spans.append((text[len(text) - end :], ""))
    return _shortened(_merged(sides[0])), _shortened(_merged(sides[1]))


def _changed_parts(left: str, right: str) -> tuple[list[slice], list[slice]]:
    if left != right and min(len(left), len(right)) <= _LONG_WORD:
        return [slice(0, len(left))], [slice(0, len(right))]
    # Within one long word, such as a hash, the characters that differ are more use than the word.
    found = list(stretches(left, right))
    return [ours for ours, _ in found], [theirs for _, theirs in found]


def _merged(spans: list[Span]) -> list[Span]:
    groups = groupby((span for span in spans if span[0]), key=lambda span: span[1])
    return [("".join(text for text, _ in group), role) for role, group in groups]


def _shortened(spans: list[Span]) -> list[Span]:
    shown: list[Span] = []
    room = _LINE
    for index, (text, role) in enumerate(spans):
        if room < 0:
            rest = plural(sum(len(text) for text, _ in spans[index:]), "more character")
            changes = sum(role == "changed" for _, role in spans[index:])
            return [*shown, (f"{rest}, with {plural(changes, 'change')}" if changes else rest, "gap")]
        edge = _CHANGE // 2 if role else _EDGE
        if len(text) > 3 * edge:
            gap = plural(len(text) - 2 * edge, "character" if role else "equal character")
            shown += [(text[:edge], role), (gap, "gap"), (text[-edge:], role)]
        else:
            shown.append((text, role))
        room -= min(len(text), 3 * edge) + 10
    return shown
