"""Where two texts part. Bugs in making one text share a symptom, and often a path, but seldom those characters."""

import os
import string
from collections.abc import Iterable

from oracle.triage.criterion import Trial
from oracle.triage.input_shapes import as_str

Manner = frozenset[tuple[int, str]]
"""Each side, with its first character that the other lacks. It is empty where what differs is no text."""


def manner_of(trials: Iterable[Trial]) -> Manner:
    found = set()
    for difference in (each for trial in trials for each in trial.verdict.differences[:1]):
        texts = [as_str(each) for each in (difference.subject, difference.reference) if isinstance(each, str | bytes)]
        at = len(os.path.commonprefix(texts))  # noqa: RUF071 (these are no paths)
        found |= {(side, _sort_of(text[at : at + 1])) for side, text in enumerate(texts)}
    return frozenset(found)


def alike(one: Manner, other: Manner) -> bool:
    """One side's character is enough, since the other's is often only what happens to follow."""
    return one == other or not one.isdisjoint(other)


def _sort_of(character: str) -> str:
    return character if character in string.punctuation + string.whitespace else "a"
