"""Where an example's two outcomes differ, as the rows that every report draws. Nothing here is escaped yet."""

from collections.abc import Iterator
from typing import NamedTuple

from oracle.core.findings import ChangedPixels, Example, Excerpt, ShownDifference, Stretch
from oracle.report.words import plural


class Quote(NamedTuple):
    """What one side has at a place. `changed` is empty where it is not known which part differs."""

    before: str
    changed: str = ""
    after: str = ""


class Place(NamedTuple):
    """One row. A side that lacks the place has None."""

    where: str
    change: str
    subject: Quote | None
    reference: Quote | None


def places(example: Example, limit: int) -> tuple[list[Place], str]:
    """The first places, and words that count those left out, if any are."""
    differences = () if _repeats_the_outcomes(example) else example.differences
    # One text with many changes must leave room for the other differences.
    each = max(1, limit - len(differences) + 1)
    found = [place for difference in differences for place in list(_places(difference))[:each]][:limit]
    total = sum(len(difference.stretches) + difference.more_stretches or 1 for difference in differences)
    rest = total + example.more_differences - len(found)
    at_least = "at least " if example.more_differences else ""
    return found, f"and {at_least}{plural(rest, 'more change')}" if rest else ""


def _repeats_the_outcomes(example: Example) -> bool:
    if [each.path for each in example.differences] != ["root"]:
        return False
    [only], ours, theirs = example.differences, example.subject.summary, example.reference.summary
    if example.pixels:
        return True
    if only.stretches:
        return not (ours.endswith("…") or theirs.endswith("…"))
    ours, theirs = ours.removesuffix("…"), theirs.removesuffix("…")
    return ours != theirs and (only.subject or "").startswith(ours) and (only.reference or "").startswith(theirs)


def _places(difference: ShownDifference) -> Iterator[Place]:
    path = difference.path
    if difference.reference_path:
        path += f" ({difference.reference_path} in the reference)"
    if not difference.stretches:
        quotes = (None if text is None else Quote(text) for text in (difference.subject, difference.reference))
        yield Place(path, difference.change, *quotes)
    for stretch in difference.stretches:
        ours, theirs = _position(stretch.subject), _position(stretch.reference)
        where = f"{path}{' as the rules left it' * difference.rewritten}, {ours}"
        sides = (Quote(side.before, side.text, side.after) for side in (stretch.subject, stretch.reference))
        yield Place(where if ours == theirs else f"{where} ({theirs} in the reference)", _change(stretch), *sides)


def _position(excerpt: Excerpt) -> str:
    if excerpt.line is None:
        return f"offset {excerpt.offset:,}"
    return f"line {excerpt.line:,}, column {excerpt.column:,}"


def _change(stretch: Stretch) -> str:
    ours, theirs = stretch.subject.length, stretch.reference.length
    if ours and theirs:
        return f"{ours:,} changed" if ours == theirs else f"{ours:,} in place of {theirs:,}"
    return f"{ours:,} extra" if ours else f"{theirs:,} missing"


def pixels(changed: ChangedPixels) -> str:
    """As in "1 of 307,200 differs, at (320, 240), by 3"."""
    left, top, right, bottom = changed.box
    frame = "" if changed.frame is None else f" in frame {changed.frame}"
    text = f"{changed.count:,} of {changed.total:,}{frame}"
    if changed.count == 1:
        return f"{text} differs, at {changed.at}" + (f", by {changed.largest:,.10g}" if changed.largest else "")
    largest = f"; the largest difference is {changed.largest:,.10g}, at {changed.at}" if changed.largest else ""
    return f"{text} differ, in the box from {left, top} to {right, bottom}{largest}"
