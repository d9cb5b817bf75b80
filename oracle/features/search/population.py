"""The inputs worth mutating, and whose turn it is."""

import heapq
from collections.abc import Hashable, Iterable
from itertools import count
from random import Random

from attrs import Factory, define

from oracle.features.search.makers import InputMaker
from oracle.worker.search.recorder import Hint

_MOST_KEPT = 20_000
_MOST_FOR_OTHERS = 0.35


@define(eq=False)
class Input:
    """An input that the search can try and vary. Its genome is what gets edited; see `breeder.py`."""

    maker: InputMaker
    genome: bytes
    payload: bytes
    ancestor: str = ""
    """The listed case that it comes from. A side may read a file's type from that id."""


@define(eq=False)
class Kept:
    """An input that is kept to make others from, with what it is best at and how much time it has had."""

    input: Input
    rank: tuple[bool, int]
    """The lower the better: an input that shows a cause hides what lies behind it, and a small one is quick."""
    depth: int
    """How many branches it takes."""
    owns: set[Hashable] = Factory(set)
    """The features that no better input has."""
    branches: int = 0
    """How many of them are branches, and not only counts, distances or outcomes."""
    given: bool = False
    """The user's own inputs are often the richest, so they stay whatever they own."""
    refused: bool = False
    """No side gave a value. Its children are further from a disagreement than those of a valid input."""
    lead: bool = False
    """It was the first to take a branch or to come so close in a comparison, and is followed up at once."""
    spent: float = 0.0
    hints: list[Hint] | None = None
    unswept: list[Hint] = Factory(list)
    """Those of its hints that have not yet been followed in every plain way."""
    path: int = 0
    steps: int = 0
    """How often it takes any branch, which stands for its time."""
    relative: Input | None = None
    """Another input with the same path."""

    @property
    def alive(self) -> bool:
        return self.given or bool(self.owns)


class _Queue:
    """Whoever has had least goes first, and among equals the newest, which follows a lead to its end."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Kept]] = []
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._heap)

    def put(self, kept: Kept) -> None:
        heapq.heappush(self._heap, (kept.spent, -next(self._numbers), kept))

    def take(self) -> Kept | None:
        while self._heap:
            kept = heapq.heappop(self._heap)[-1]
            if kept.alive:
                return kept
        return None


class Population:
    """The kept inputs, and the order in which they get their turns."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._owners: dict[Hashable, Kept] = {}
        self._distances: dict[int, float] = {}
        self._leads, self._others = _Queue(), _Queue()
        self._members: dict[InputMaker, list[Kept]] = {}
        self.branches: set[int] = set()
        self._reached: set[int] = set()

    def living(self) -> list[Kept]:
        return [kept for members in self._members.values() for kept in members if kept.alive]

    def offer(
        self,
        input: Input,
        branches: frozenset[int],
        others: Iterable[Hashable],
        distances: Iterable[tuple[int, float]],
        *,
        disagrees: bool,
        refused: bool,
        given: bool = False,
        steps: int = 0,
    ) -> None:
        """Keep the input if it is the first or the best at something."""
        owners, rank = self._owners, (disagrees, len(input.genome))
        # A wrong step shows only if the sides go on to give values, so to take a branch and succeed is a feature too.
        reached = branches if refused or disagrees else branches | {~branch for branch in branches}
        won = [each for each in (*reached, *others) if each not in owners or rank < owners[each].rank]
        lead = not reached <= self._reached
        for site, distance in distances:
            if distance < self._distances.get(site, float("inf")):
                self._distances[site] = distance
                won.append(("closest", site))
                lead = True
        if not (won or given) or (len(self._others) >= _MOST_KEPT and reached <= self._reached):
            return
        kept = Kept(input, rank, len(branches), set(won), len(reached.intersection(won)), given, refused, lead)
        kept.steps = steps
        self.branches |= branches
        self._reached |= reached
        if not (lead or given):
            # One that is only smaller carries on where its forerunners were, or shrinking would get all the turns.
            kept.spent = min((owners[each].spent for each in won if each in owners), default=0.0)
        for each in won:
            if loser := owners.get(each):
                loser.owns.discard(each)
                loser.branches -= each in reached
            owners[each] = kept
        self._members.setdefault(input.maker, []).append(kept)
        self.put_back(kept)

    def take(self) -> Kept | None:
        """The input whose turn it is. It waits for no other until it is put back."""
        # Counts and outcomes come in far more varieties than branches do, and must not drown them out.
        share = min(len(self._others) / (3 * len(self._leads) + len(self._others) + 1), _MOST_FOR_OTHERS)
        first, second = (self._others, self._leads) if self._random.random() < share else (self._leads, self._others)
        return first.take() or second.take()

    def put_back(self, kept: Kept, cost: float = 0.0) -> None:
        kept.spent += cost * (3 if kept.refused else 1)
        (self._leads if kept.branches or kept.given or (kept.lead and not cost) else self._others).put(kept)

    def donors(self, maker: InputMaker, wanted: int) -> list[bytes]:
        members, chosen = self._members[maker], list[bytes]()
        while members and len(chosen) < wanted:
            at = self._random.randrange(len(members))
            if members[at].alive:
                chosen.append(members[at].input.genome)
            else:
                members[at] = members[-1]
                members.pop()
        return chosen
