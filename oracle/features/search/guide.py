"""Learns from each input that was tried: whether to keep it, and whether it is a witness.

An input is kept when it takes a new branch on any side, is the first to take one and still give a value, goes round a
loop a new number of times, brings two compared numbers closer than ever, or gives a new combination of errors or of
outlines of values. So is one that does the same as another and is smaller. One whose children keep showing a cause
that was already found gets fewer turns.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from random import Random

from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.features.search.behaviour import behaviour
from oracle.features.search.population import Input, Kept, Population
from oracle.features.search.sides import Sides, branches_of, numbers, trace_of
from oracle.features.search.witnesses import Witness, Witnesses
from oracle.worker.search.recorder import Hint

_MOST_REMEMBERED = 400_000
_MOST_BEHAVIOURS = 1_000
_MOST_WORDS = 2_000
_MOST_HINTS = 400
_LONGEST_WORD = 32
_FEW_BRANCHES = 12 * 4  # in bytes; a side that takes fewer does its real work out of sight, as in C
# What a turn costs an input, for each child that only showed a cause found before, in units of a plain child.
_STALE, _CRASH, _HANG = 8, 100, 2_000


class Guide:
    """Decides from the outcomes of each input whether to keep it, report it, or learn words from it."""

    def __init__(self, sides: Sides, random: Random) -> None:
        self.population = Population(random)
        self.witnesses = Witnesses()
        self.news: list[Witness] = []
        """Witnesses of something new, until they are taken to be confirmed."""
        self._sides = sides
        self._random = random
        self._deepest = [0] * len(sides.pools)
        self._smallest: dict[int, int] = {}
        self._sweeps: Counter[int] = Counter()
        self._errors: set[Hashable] = set()
        self._behaviours: set[Hashable] = set()
        self.words: list[str | bytes] = []
        """What the sides have looked for in their inputs."""
        self._known_words: set[tuple[type, object]] = set()

    def learn(self, input: Input, row: Sequence[Outcome], *, given: bool = False) -> int:
        """Take in one input's outcomes. Returns what it should cost its parent."""
        payload, traces = input.payload, [trace_of(outcome) for outcome in row]
        symptoms = self._sides.symptoms(payload, row)
        self._deepest = [max(depth, len(trace[0])) for depth, trace in zip(self._deepest, traces, strict=True)]
        acts = tuple(
            behaviour(outcome, payload, fine=depth < _FEW_BRANCHES)
            for outcome, depth in zip(row, self._deepest, strict=True)
        )
        taken, repeats = b"".join([trace[0] for trace in traces]), b"".join([trace[1] for trace in traces])
        distances = [each for trace in traces for each in trace[2]]
        cost = self._cost(row) if symptoms else 1

        # Most inputs do exactly what a smaller one did.
        path = hash((taken, repeats, acts, symptoms))
        if self._smallest.get(path, len(payload) + 1) <= len(payload) and not (distances or given):
            return cost
        if len(self._smallest) >= _MOST_REMEMBERED:
            self._smallest.clear()
        self._smallest[path] = len(payload)

        branches = numbers(taken)
        others: list[Hashable] = [*numbers(repeats)]
        # Outlines can be endless, and must leave room for a new combination of errors.
        for known, combination in ((self._errors, tuple(act[:2] for act in acts)), (self._behaviours, acts)):
            if combination in known or len(known) < _MOST_BEHAVIOURS:
                known.add(combination)
                others.append(combination)
        deadly = any(outcome.kind in DEAD for outcome in row)
        # Where both sides refuse an input, a wrong step on the way there has had no chance to show.
        if symptoms or row[0].blob is not None:
            self.witnesses.count(branches, disagreed=bool(symptoms))
        for symptom in symptoms:
            manner = self._sides.manner(payload, row)
            witness = Witness(input, symptom, branches or frozenset(payload), row, frozenset(symptoms), manner)
            witness.probed = bool(branches)
            if self.witnesses.add(witness):
                self.news.append(witness)
        if not deadly:  # most of its children would die too, and each death costs a worker
            steps = sum(trace[4] for trace in traces)
            refused = all(outcome.kind is not Kind.RETURNED for outcome in row)
            self.population.offer(
                input, branches, others, distances, disagrees=bool(symptoms), refused=refused, given=given, steps=steps
            )
        return cost

    def is_short_for(self, witness: Witness, input: Input, row: Sequence[Outcome]) -> bool:
        """Whether an input that was cut from a witness goes wrong in just the same way."""
        path, sides = branches_of(row) or frozenset(input.payload), self._sides
        return (
            len(input.payload) < witness.size
            and witness.blame <= path
            and witness.symptom in sides.symptoms(input.payload, row)
            and witness.manner == sides.manner(input.payload, row)
            and not self.witnesses.suspects(path - witness.path)
        )

    @staticmethod
    def _cost(row: Sequence[Outcome]) -> int:
        kinds = {outcome.kind for outcome in row}
        return _HANG if Kind.TIMED_OUT in kinds else _CRASH if Kind.CRASHED in kinds else _STALE

    def hints_in(self, row: Sequence[Outcome], payload: bytes) -> list[Hint]:
        """What the sides compared on an inspected input. Operands that it did not supply become words for all.

        Where it supplied neither operand, no edit of it would change the comparison, and that is left out.
        """
        each = [list(trace_of(outcome)[3])[-_MOST_HINTS:] for outcome in row]
        ranked = sorted(
            (-(len(hints) - at) / len(hints), side, at) for side, hints in enumerate(each) for at in range(len(hints))
        )
        hints = [each[side][at] for _, side, at in ranked]
        for word in {(type(word), word) for hint in hints for word in hint} - self._known_words:
            if len(self.words) < _MOST_WORDS and _is_word(word[1], payload):
                self._known_words.add(word)
                self.words.append(word[1])
        return [hint for hint in hints if not all(_is_word(operand, payload) for operand in hint)]

    def to_sweep(self, kept: Kept, count: int) -> list[Hint]:
        """Take from an input's unswept hints those that were swept least often, on any input."""
        kept.unswept.sort(key=lambda hint: self._sweeps[hash(hint)], reverse=True)
        taken, kept.unswept = kept.unswept[: -count - 1 : -1], kept.unswept[:-count]
        if len(self._sweeps) >= _MOST_REMEMBERED:
            self._sweeps.clear()
        self._sweeps.update(map(hash, taken))
        return taken

    def some_words(self, count: int) -> list[str | bytes]:
        return self._random.sample(self.words, min(count, len(self.words)))


def _is_word(operand: object, payload: bytes) -> bool:
    if isinstance(operand, str):
        operand = operand.encode(errors="surrogatepass")
    return isinstance(operand, bytes) and 0 < len(operand) <= _LONGEST_WORD and operand.lower() not in payload.lower()
