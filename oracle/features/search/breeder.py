"""The worker that makes new inputs from kept ones, so that the work spreads over the cores.

An input is kept as a *genome*. For a strategy that is the choices that it was drawn with, and any edit of those draws
a value of the strategy or none. For a listed input it is the payload itself.
"""

from __future__ import annotations

import pickle
import random
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from oracle.features.search.values import Mutator, Place, places
from oracle.values.payload import pack, unpack
from oracle.worker.drawing.drawer import Drawer
from oracle.worker.search.recorder import Hint

if TYPE_CHECKING:
    from oracle.worker.drawing.language import Drawn

Child = tuple[bytes, bytes]
"""A genome and its payload."""

_SECONDS = 0.25
"""A request gives fewer inputs sooner than take longer than this."""
_ROOM = 600
"""How much larger than its parent an input may be. Growth past that must earn its keep, one step at a time."""
_NEW_PATTERNS = 2
_ASCII = [chr(code) for code in range(128)]
_LONGEST_PATTERN = 1500


class Breeder(Drawer):
    """Draws new inputs from a strategy, and makes variants of the inputs that the search has kept."""

    def setup(self) -> None:
        super().setup()
        self._samples: dict[tuple[str | bytes, int], list[str | bytes]] = {}
        self._literals = self._recipe.literals()

    def fresh(self, seed: int, count: int) -> list[Child]:
        """New draws. Those of seed 0 start with the simplest value."""
        chance = random.Random(seed)
        simplest = [] if seed else [_attempt(next, self._space.each())]
        return list(filter(None, simplest + [_attempt(self._space.draw, chance) for _ in _timely(count)]))

    def revive(self, genomes: Sequence[bytes]) -> list[Child | None]:
        """What these choices give now. The strategy may have changed since they were stored."""
        return [_attempt(self._redraw, genome, 0) for genome in genomes]

    def vary_choices(self, seed: int, count: int, genome: bytes, mending: bool, *context: Any) -> list[Child]:
        chance, choices = random.Random(seed), pickle.loads(genome)
        mutator, donors = self._mutator(chance, *context)
        parts = places(choices)[1:]
        leaves = [place for place in parts if type(place[0]) not in self._space.shaping]
        reshaping = 0 if mending else self._space.reshaping if len(parts) > 1 else 0.02
        children, made = [], {genome}
        for _ in _timely(count):
            if not leaves or chance.random() < reshaping:
                child = _attempt(self._space.mutate, choices, chance, chance.choice(donors or [choices]))
            else:
                edited = mutator.hinted(leaves) if mending or chance.random() < 0.4 else None
                edited = edited or mutator.edited(leaves)
                key = pack(edited)
                child = None if key in made else _attempt(self._space.replay, edited, chance)
                made.add(key)
            if child:
                children.append(child)
        return _modest(children, genome)

    def vary_value(self, seed: int, count: int, genome: bytes, mending: bool, *context: Any) -> list[Child]:
        chance = random.Random(seed)
        mutator, _ = self._mutator(chance, *context)
        parts: list[Place] = places(unpack(genome))
        if self._recipe.unpack:
            parts = parts[1:] or parts  # the arguments of a call must all stay
        children = []
        for _ in _timely(count):
            edited = mutator.hinted(parts) if mending or chance.random() < 0.3 else None
            payload = pack(mutator.edited(parts) if edited is None else edited)
            children.append((payload, payload))
        return _modest(children, genome)

    def _redraw(self, series: Any, index: int) -> Drawn | None:
        """A genome stands in for a series, which lets `Drawer.candidate` shrink it."""
        return self._space.replay(pickle.loads(series), random.Random(0))

    def _mutator(
        self, chance: random.Random, genomes: Sequence[bytes], words: Sequence[object], hints: Sequence[Hint]
    ) -> tuple[Mutator, list[Any]]:
        donors = [unpack(genome) for genome in genomes]
        words, concrete, unsampled = [*words, *chance.sample(self._literals, min(len(self._literals), 16))], [], 0
        for seen, wanted in hints:
            if type(wanted) is not tuple:
                concrete.append((seen, wanted))
                continue
            if wanted not in self._samples and (unsampled := unsampled + 1) <= _NEW_PATTERNS:
                self._samples[wanted] = _matching(*wanted)
            samples = self._samples.get(wanted, [])
            samples = chance.sample(samples, min(len(samples), 3))
            concrete += [(seen, sample) for sample in samples]
            words += samples
        return Mutator(chance, words, donors, concrete), donors


def _attempt(draw: Callable[..., Drawn | None], *args: object) -> Child | None:
    try:
        drawn = draw(*args)
    except Exception:
        return None  # a strategy may raise on choices that chance never made, and the findings so far must survive it
    return drawn and (pack(list(drawn.choices)), pack(drawn.value))


def _modest(children: list[Child], parent: bytes) -> list[Child]:
    return [child for child in children if len(child[0]) <= len(parent) + _ROOM and child[0] != parent]


def _timely(count: int) -> Iterator[int]:
    deadline = time.monotonic() + _SECONDS
    for index in range(count):
        yield index
        if time.monotonic() > deadline:
            return


def _matching(pattern: Any, flags: int) -> list[str | bytes]:
    """Some strings that a side's regular expression matches."""
    from hypothesis import strategies

    from oracle.worker.drawing.conjecture import Space

    if len(pattern) > _LONGEST_PATTERN:
        return []
    chance = random.Random(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            alphabet = strategies.sampled_from(_ASCII) if isinstance(pattern, str) else None
            space = Space(strategies.from_regex(re.compile(pattern, flags), fullmatch=True, alphabet=alphabet))
            return [drawn.value for _ in _timely(24) if (drawn := space.draw(chance)) and len(drawn.value) < 80]
    except Exception:
        return []  # Hypothesis cannot draw from every pattern, and this is only one more source of words
