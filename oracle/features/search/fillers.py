"""Merges causes whose examples differ only in a word that the bug does not need.

A shrunk input keeps whatever its format demands, such as some scheme in a link, and triage takes `http://#` and
`gopher://#` for two causes. It cannot know better, since `[true]` and `[null]` may well be two. A search knows which
words the sides look for, so it can try them all in that place: where none makes the sides agree, the word is filler.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from oracle.core.outcomes import DEAD
from oracle.features.search.makers import InputMaker
from oracle.features.search.sides import Sides, branches_of
from oracle.triage.causes import Cause
from oracle.triage.input_shapes import as_str, text_input
from oracle.values.payload import pack

_TOKENS = re.compile(r"\w+|.", re.DOTALL)
_PLAIN_WORDS = ("", "0", "1", "2", "a", "b")
_LONGEST = 400

Slot = tuple[str, type, str, str]
"""A symptom, the input's type, and its text before and after one word."""


class Fillers:
    """Tries other words in the one place where two examples differ, to tell whether they show one bug."""

    def __init__(self, sides: Sides, makers: Sequence[InputMaker], words: Sequence[str | bytes], budget: int) -> None:
        self._sides, self._makers = sides, makers
        self._words = list(dict.fromkeys([*_PLAIN_WORDS, *map(as_str, words)]))
        self._budget = budget
        """How many inputs may still be tried."""

    def merged(self, subject: int, causes: list[Cause], apart: Callable[[Cause], object]) -> list[Cause]:
        """`causes` come smallest first. Those that `apart` picks stay as they are."""
        kept, holders = [], dict[Slot, Cause]()
        for cause in causes:
            trial = cause.example.trial
            deadly = trial.subject.kind in DEAD or trial.reference.kind in DEAD  # each word would cost a worker
            slots = [] if deadly or apart(cause) else list(_slots(cause))
            slot = next((slot for slot in slots if slot in holders), None)
            if slot and self._is_filler(subject, slot, holders[slot], cause):
                holders[slot].absorb(cause)
            else:
                kept.append(cause)
                holders = dict.fromkeys(slots, cause) | holders
        return kept

    def _is_filler(self, subject: int, slot: Slot, *pair: Cause) -> bool:
        # Any word that went untried could be the one that agrees.
        if len(self._words) > self._budget:
            return False
        self._budget -= len(self._words)
        _, kind, before, after = slot
        values: list[str | bytes] = []
        for text in (before + word + after for word in self._words):
            with suppress(UnicodeEncodeError):
                values.append(text if kind is str else text.encode(errors="surrogateescape"))
        trial, own = pair[0].example.trial, [cause.example.trial.payload for cause in pair]
        others = [payload for payload in within_bounds(self._makers, [*map(pack, values)]) if payload not in own]
        first, second, *rows = self._sides.rows(trial.case, [*own, *others])
        shared, alike = branches_of(first) & branches_of(second), False
        for payload, row in zip(others, rows, strict=True):
            shown = [loose for side, loose in self._sides.symptoms(payload, row) if side == subject]
            alike = alike or pair[0].example.symptom.loose in shown
            # A word that makes it another sort of input altogether says nothing of this place.
            near = 2 * len(shared & branches_of(row)) >= len(shared)
            if near and row[subject].blob is not None and pair[0].example.symptom.loose not in shown:
                return False
        return alike


def within_bounds(makers: Sequence[InputMaker], payloads: Sequence[bytes]) -> list[bytes]:
    """Those of some payloads that the run's inputs could hold. Of a strategy's, it knows only what one choice draws."""
    if not all(maker.source for maker in makers):
        return list(payloads)
    genomes = [pack([text]) for text in map(text_input, payloads) if text is not None]
    drawn = {child[1] for maker in makers for child in maker.ask("revive", genomes) if child}
    return [payload for payload in payloads if payload in drawn]


def _slots(cause: Cause) -> Iterator[Slot]:
    value = text_input(cause.example.trial.payload)
    if value and len(value) <= _LONGEST:
        text = as_str(value)
        for token in _TOKENS.finditer(text):
            yield cause.example.symptom.tight, type(value), text[: token.start()], text[token.end() :]
