"""What the cases of one finding have in common, so that a case of another bug is not taken for one of them.

Two bugs often share a symptom, such as a wrong number, and then an input of one can shrink to an input of the other.
They seldom go wrong in the same manner: one is off by 1 and the other returns 0.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from operator import sub, truediv
from typing import Any

from attrs import frozen

from oracle.core.differences import LAST_DIGITS, VALUE, Difference
from oracle.core.findings import Traits
from oracle.core.numbers import number
from oracle.triage.criterion import Trial
from oracle.triage.edits import differing_parts
from oracle.triage.input_shapes import as_str, outline
from oracle.triage.symptoms import Symptom, digest
from oracle.values.node import Frozen

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_ANY_NUMBER = "any number"
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {"is": lambda ours, _: ours, "plus": sub, "times": truediv}
_LONGEST = 100_000
_EXPLAINED = 0.8
"""The share of wrong numbers that must follow a pattern, for the finding to have one."""
_MOST_PATTERNS = 8
_SAMPLE = 100


def kind_of(trial: Trial, symptom: Symptom) -> str:
    """The kinds of both outcomes, and the part that differs if it is not the value, as in "returned/returned files"."""
    return f"{trial.subject.kind}/{trial.reference.kind}" + ("" if symptom.part == "root" else f" {symptom.part}")


def traits_of(trial: Trial, symptom: Symptom) -> Traits:
    """What a case's input holds, and in what manner it shows this symptom."""
    kinds = outline(trial.payload, _LONGEST)
    holds = None if kinds is None else tuple(sorted(kinds))
    differences = () if symptom.loose == LAST_DIGITS else symptom.differences
    changes = {tuple(change) for each in differences for change in _changes(each.subject, each.reference)}
    return Traits(digest(symptom.loose), kind_of(trial, symptom), holds, tuple(sorted(changes)))


def _changes(ours: Frozen, theirs: Frozen) -> Iterator[list[str]]:
    texts = [each for each in (ours, theirs) if isinstance(each, (str, bytes))]
    if texts and type(ours) is type(theirs) and sum(map(len, texts)) <= _LONGEST:
        a, b = (text if isinstance(text, str) else text.decode(errors="surrogateescape") for text in texts)
        if _NUMBER.sub("0", a) == _NUMBER.sub("0", b):
            pairs = zip(_NUMBER.findall(a), _NUMBER.findall(b), strict=True)
            yield from (_of_numbers(float(x), float(y)) for x, y in pairs if x != y)
        else:
            for verb, characters in (("loses", Counter(b) - Counter(a)), ("gains", Counter(a) - Counter(b))):
                yield from ([f"{verb} {kind}", f"{verb} anything"] for kind in set(map(_kind, characters)))
    elif (x := number(ours)) is not None and (y := number(theirs)) is not None:
        yield _of_numbers(x, y)


def keeps_its_manner(symptom: Symptom, smaller: Symptom) -> bool:
    """Whether a smaller input's wrong text gains and loses only marks that were where the larger one's differed.

    All wrong texts have one symptom, so this is what stops one bug of a command from shrinking into another.
    """
    before, after = (_as_texts(each.differences) for each in (symptom, smaller))
    if not before or all(_NUMBER.sub("0", a) == _NUMBER.sub("0", b) for a, b in (*before, *after)):
        return True
    marks = {character for a, b in before for part in differing_parts(a, b) for character in part}
    changed = {each for a, b in after for each in {*a, *b} - marks if a.count(each) != b.count(each)}
    return {*map(_kind, changed)} <= {*map(_kind, marks), _kind("a"), _kind(" ")}


def _as_texts(differences: Sequence[Difference]) -> list[tuple[str, str]]:
    pairs = ((each.subject, each.reference) for each in differences if each.change == VALUE)
    texts = [(a, b) for a, b in pairs if type(a) is type(b) and type(a) in (str, bytes)]
    return [(as_str(a), as_str(b)) for a, b in texts] if sum(len(a + b) for a, b in texts) <= _LONGEST else []


def _kind(character: str) -> str:
    if not character.isascii():
        return "non-ASCII"
    return "letters or digits" if character.isalnum() else repr(character) if character.isprintable() else "controls"


def _of_numbers(ours: Any, theirs: Any) -> list[str]:
    manners = []
    for words, amount in _RELATIONS.items():
        with suppress(ArithmeticError, TypeError, ValueError):
            # Large numbers that are close have a ratio of 1, which says nothing.
            if (manner := f"{words} {float(amount(ours, theirs)) + 0.0:.4g}") != "times 1":
                manners.append(manner)
    return [*manners, _ANY_NUMBER]


@frozen
class Likeness:
    """What the accepted cases of a known finding have in common."""

    symptoms: list[str]
    needs: list[str]
    """The kinds of character and value that every accepted input holds."""
    manners: list[str]
    """How the accepted cases go wrong, such as "plus 1" or "loses '%'"."""

    def fits(self, traits: Traits, manners: Collection[str]) -> bool:
        return (
            traits.symptom in self.symptoms
            and (traits.holds is None or set(self.needs) <= set(traits.holds))
            and all(any(manner in manners for manner in change) for change in traits.changes)
        )

    def joined(self, other: "Likeness") -> "Likeness":
        needs = sorted(set(self.needs) & set(other.needs))
        return Likeness(sorted({*self.symptoms, *other.symptoms}), needs, sorted({*self.manners, *other.manners}))


def sampled(traits: Iterable[Traits]) -> tuple[Traits, ...]:
    """Some distinct traits. They are chosen by digest, so that shards' samples add up."""
    distinct = {digest(each.changes, each.holds, each.kind, each.symptom): each for each in traits}
    return tuple(distinct[key] for key in sorted(distinct)[:_SAMPLE])


def likeness_of(cases: Sequence[Traits]) -> Likeness:
    """The first case is the finding's example. Others will shrink to it, so it must fit even if it is unusual."""
    cases = [cases[0], *(case for case in cases[1:] if case != cases[0])]
    held = [set(case.holds) for case in cases if case.holds is not None]
    by_sort: dict[str, list[tuple[str, ...]]] = {}
    for change in (change for case in cases for change in case.changes):
        by_sort.setdefault(change[-1], []).append(change[:-1])
    manners = {manner for general, changes in by_sort.items() for manner in _patterns(general, changes)}
    manners.update(*[change[:-1] for change in cases[0].changes if not manners & set(change)])
    needs = set.intersection(*held) if held else set()
    return Likeness(sorted({case.symptom for case in cases}), sorted(needs), sorted(manners))


def _patterns(general: str, changes: list[tuple[str, ...]]) -> Iterable[str]:
    """The few manners that describe these changes, or the general one where they follow no pattern."""
    patterns: list[str] = []
    left, least = changes, 2 if general == _ANY_NUMBER and len(changes) > 2 else 1
    while len(patterns) < _MOST_PATTERNS and (counts := Counter(manner for change in left for manner in change)):
        if (most := max(counts.values())) < least:
            break
        best = [manner for manner, count in counts.items() if count == most]
        patterns += best[: _MOST_PATTERNS - len(patterns)]
        left = [change for change in left if not set(change) & set(patterns)]
    allowed = (1 - _EXPLAINED) * len(changes) if general == _ANY_NUMBER else 0
    return patterns if len(left) <= allowed else [general]
