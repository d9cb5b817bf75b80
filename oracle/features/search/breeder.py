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
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from oracle.features.search.values import Mutator, places
from oracle.values.payload import pack, unpack
from oracle.worker.drawing.drawer import Drawer
from oracle.worker.search.recorder import Hint

if TYPE_CHECKING:
    from oracle.worker.drawing.language import Drawn

Child = tuple[bytes, bytes]
"""A genome and its payload."""
Aim = Literal["explore", "mend", "cut"]
"""To mend, every edit follows a hint. To cut, every edit takes something out."""

_SECONDS = 0.25
"""A request gives fewer inputs sooner than take longer than this."""
_ROOM = 600
"""How much larger than its parent an input may be. Growth past that must earn its keep, one step at a time."""
_HINTED = 0.3
_NEW_PATTERNS = 2
_ASCII = [chr(code) for code in range(128)]
_LONGEST_PATTERN = 1500


class Order(NamedTuple):
    """Asks for about `wanted` variants of an input."""

    seed: int
    wanted: int
    genome: bytes
    of_choices: bool
    """The genome is a strategy's choices."""
    aim: Aim
    hints: Sequence[Hint]
    unswept: Sequence[Hint] = ()
    """Hints to follow in every plain way, for more variants."""
    donors: Sequence[bytes] = ()
    words: Sequence[object] = ()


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

    def vary(self, order: Order) -> list[Child]:
        """Variants of one input."""
        chance, parent = random.Random(order.seed), unpack(order.genome)
        donors = [unpack(genome) for genome in order.donors]
        words = [*order.words, *chance.sample(self._literals, min(len(self._literals), 16))]
        unswept = self._concrete(order.unswept, words, chance)
        mutator = Mutator(chance, words, donors, self._concrete(order.hints, words, chance))
        parts, reshaping = places(parent), 0.0
        if order.of_choices:
            reshaping = 0 if order.aim == "mend" else self._space.reshaping if len(parts) > 2 else 0.02
            parts = [place for place in parts[1:] if type(place[0]) not in self._space.shaping]
        elif self._recipe.unpack:
            parts = parts[1:] or parts  # the arguments of a call must all stay
        children: list[Child | None] = []
        made, swept = {order.genome}, [*islice(mutator.swept(parts, unswept), 2 * order.wanted)]
        for _ in _timely(len(swept) + order.wanted):
            if swept:
                edited = swept.pop()
            elif not parts or chance.random() < reshaping:
                children.append(_attempt(self._space.mutate, parent, chance, chance.choice(donors or [parent])))
                continue
            elif order.aim == "cut":
                edited = mutator.cut(parts)
            else:
                edited = mutator.hinted(parts) if order.aim == "mend" or chance.random() < _HINTED else None
                edited = mutator.edited(parts) if edited is None else edited
            if (key := pack(edited)) not in made:
                made.add(key)
                children.append(_attempt(self._space.replay, edited, chance) if order.of_choices else (key, key))
        return _modest(filter(None, children), order.genome)

    def _redraw(self, series: Any, index: int) -> Drawn | None:
        """A genome stands in for a series, which lets `Drawer.candidate` shrink it."""
        return self._space.replay(pickle.loads(series), random.Random(0))

    def _concrete(self, hints: Sequence[Hint], words: list[object], chance: random.Random) -> list[Hint]:
        """The hints, with some of a regular expression's matches in its place. Those are added to `words` too."""
        concrete, unsampled = [], 0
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
        return concrete


def _attempt(draw: Callable[..., Drawn | None], *args: object) -> Child | None:
    try:
        drawn = draw(*args)
    except Exception:
        return None  # a strategy may raise on choices that chance never made, and the findings so far must survive it
    return drawn and (pack(list(drawn.choices)), pack(drawn.value))


def _modest(children: Iterable[Child], parent: bytes) -> list[Child]:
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
