"""The inputs worth mutating, and whose turn it is."""

import heapq
from collections.abc import Hashable, Iterable
from itertools import count
from random import Random

from attrs import Factory, define

from oracle.search.grounds import Ground
from oracle.search.recorder import Hint

_MOST_KEPT = 20_000
_WAIT = 3_000


@define(eq=False)
class Input:
    ground: Ground
    genome: bytes
    payload: bytes
    ancestor: str = ""
    """The listed case that it comes from. A side may read a file's type from that id."""


@define(eq=False)
class Kept:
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
    spent: float = 0.0
    hints: list[Hint] | None = None
    path: int = 0
    relative: Input | None = None
    """Another input with the same path."""

    @property
    def alive(self) -> bool:
        return self.given or bool(self.owns)


class Population:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._owners: dict[Hashable, Kept] = {}
        self._distances: dict[int, float] = {}
        self._queue: list[tuple[float, int, Kept]] = []
        self._clock = 0.0
        self._numbers = count()
        self._members: dict[Ground, list[Kept]] = {}
        self.branches: set[int] = set()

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
    ) -> None:
        """Keep the input if it is the first or the best at something."""
        owners, rank = self._owners, (disagrees, len(input.genome))
        won = [each for each in (*branches, *others) if each not in owners or rank < owners[each].rank]
        lead = not branches <= self.branches or (not branches and any(each not in owners for each in won))
        for site, distance in distances:
            if distance < self._distances.get(site, float("inf")):
                self._distances[site] = distance
                won.append(("closest", site))
                lead = True
        if not (won or given) or (len(self._queue) >= _MOST_KEPT and branches <= self.branches):
            return
        kept = Kept(input, rank, len(branches), set(won), len(branches.intersection(won)), given, refused)
        self.branches |= branches
        # A new branch is followed up at once. Lesser gains wait their turn, or they would get all the turns.
        if not (lead or given):
            earlier = [owners[each].spent for each in won if each in owners and each in branches]
            kept.spent = min(earlier, default=self._clock + self._random.random() * _WAIT)
        for each in won:
            if loser := owners.get(each):
                loser.owns.discard(each)
                loser.branches -= each in branches
            owners[each] = kept
        self._members.setdefault(input.ground, []).append(kept)
        self.put_back(kept)

    def take(self) -> Kept | None:
        """The input that has had least. It is out of the queue until it is put back."""
        while self._queue:
            kept = heapq.heappop(self._queue)[-1]
            if kept.alive:
                self._clock = max(self._clock, kept.spent)
                return kept
        return None

    def put_back(self, kept: Kept, cost: float = 0.0) -> None:
        kept.spent += cost * (1 if kept.branches or kept.given else 3) * (3 if kept.refused else 1)
        # The newest goes first among equals, which follows a lead to its end.
        heapq.heappush(self._queue, (kept.spent, -next(self._numbers), kept))

    def donors(self, ground: Ground, wanted: int) -> list[bytes]:
        members, chosen = self._members[ground], list[bytes]()
        while members and len(chosen) < wanted:
            at = self._random.randrange(len(members))
            if members[at].alive:
                chosen.append(members[at].input.genome)
            else:
                members[at] = members[-1]
                members.pop()
        return chosen
