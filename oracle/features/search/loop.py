"""Keeps every worker busy with turns. In a turn, one kept input is inspected, bred from, and its children tried."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from operator import attrgetter
from pathlib import PurePosixPath
from random import Random
from typing import Any, NamedTuple

from oracle.core.outcomes import Outcome, outcome_of
from oracle.features.search.guide import Guide
from oracle.features.search.makers import InputMaker
from oracle.features.search.population import Input, Kept
from oracle.features.search.sides import Sides, trace_of
from oracle.inputs.intake import arguments_in
from oracle.runner.loop import Runner
from oracle.worker.search.probe import INSPECT
from oracle.worker.search.recorder import Hint

Turn = Generator[Callable[[], bool], None, Any]
"""Yields what it is waiting for."""

_MOST_CHILDREN = 128
_TURN_SECONDS = 0.1
_FRESH_SHARE = 0.05
_DONORS = 4
_WORDS = 64
_MOST_TRIED = 1_000_000
_SAMPLE = 1_000
_SETTLED = 300
"""What an input has spent by the time that single edits have had their chance."""
_WANDERING = 0.6
_WANDER_ROOM = 48
_REPAIRS = 12
_REPAIR_STEPS = 3
_LAST_HINTS = 4
_OVERHEAD = 300
"""Making, sending and judging an input takes about as long as this many steps of the sides."""
_SLOW = 4
_DEPTH = attrgetter("depth")


class Result(NamedTuple):
    """An input that was tried, with the path that it took."""

    input: Input
    depth: int
    """How many branches it took."""
    path: int
    """A hash of which they were."""
    steps: int
    """How often it took any branch, which stands for its time."""


class Loop:
    """Runs several turns of the search at once, each as a generator that yields what it waits for."""

    def __init__(self, runner: Runner, sides: Sides, makers: Sequence[InputMaker], random: Random) -> None:
        self.guide = Guide(sides, random)
        self.tried = 0
        self.opened = False
        """Whether every given and stored input has been tried."""
        self.sample: list[Input] = []
        """Drawn from those whose values agreed."""
        self._runner, self._sides, self._random = runner, sides, random
        self._strategies = [maker for maker in makers if maker.source]
        self._turns: dict[Turn, Callable[[], bool]] = {}
        self._digests: set[int] = set()
        self._arrivals: Counter[int] = Counter()
        self._arguments: set[object] = set()
        self._children = 16
        self._mendable = 0.5
        """How often a repair has worked of late."""
        self._usual_steps = 0.0

    def begin(self, given: Sequence[Input], stored: Sequence[Input]) -> None:
        self._arguments = {arguments_in(each.payload, each.maker.supply.argument_keys) for each in given}
        self._advance(self._opening(given, list(filter(self._allowed, stored))))

    def step(self) -> bool:
        """Do what can be done, or wait a moment. False where there is nothing to search from."""
        while len(self._turns) < 2 * self._runner.limits.jobs + 1 and (turn := self._next_turn()):
            self._advance(turn)
        due = [turn for turn, ready in self._turns.items() if ready()]
        for turn in due:
            self._advance(turn)
        self._runner.step(wait=not due)
        return bool(self._turns or due)

    def stop(self) -> None:
        for turn in self._turns:
            turn.close()
        self._turns.clear()

    def _advance(self, turn: Turn) -> None:
        try:
            self._turns[turn] = next(turn)
        except StopIteration:
            self._turns.pop(turn, None)

    def _next_turn(self) -> Turn | None:
        fresh = self._strategies and self._random.random() < _FRESH_SHARE
        if not fresh and (kept := self.guide.population.take()):
            return self._breed(kept)
        return self._draw(self._random.choice(self._strategies), self._seed()) if self._strategies else None

    def _seed(self) -> int:
        return self._random.getrandbits(48) + 1

    def _opening(self, given: Sequence[Input], stored: Sequence[Input]) -> Turn:
        # Probes go into a file only after an input has run it, so the first few run twice.
        yield from self._rows([*given[:4], *stored[:4]], lambda *_: None)
        for maker in self._strategies:
            yield from self._draw(maker, 0)
        yield from self._try(given, given=True)
        yield from self._try(stored)
        self.opened = True

    def _draw(self, maker: InputMaker, seed: int) -> Turn:
        children = yield from self._order(maker, "fresh", seed, self._children)
        yield from self._try([Input(maker, *child) for child in children])

    def _breed(self, kept: Kept) -> Turn:
        random = self._random
        if kept.hints is None:
            kept.hints, own = yield from self._inspect(kept.input)
            kept.path, kept.steps = own.path, own.steps
        input, hints = kept.input, kept.hints
        wanted = max(int(self._children / self._slowness(kept.steps)), 2)
        # The smallest input has nothing in the fields that its path leaves free, so a relative wanders along that path.
        if kept.relative and random.random() < _WANDERING:
            input = kept.relative
            hints, _ = yield from self._inspect(input)
        cost, results = yield from self._vary(input, hints, wanted)
        self._arrivals.update(result.path for result in results if result.path != kept.path)
        # An input waits longer if its children are repeats or known causes, if it is large, or if others lead to it.
        cost = (cost + 2 * (wanted - len(results))) * (1 + len(input.genome) / 1000)
        self.guide.population.put_back(kept, cost * (1 + self._arrivals[kept.path]) ** 0.25)
        if kept.spent < _SETTLED:
            return
        results = [result for result in results if self._slowness(result.steps) == 1]
        fallen = [result for result in results if result.depth < kept.depth]
        mended = []
        for _ in range(1 + int(_REPAIRS * self._mendable) if fallen else 0):
            repaired = yield from self._repair(max(random.choices(fallen, k=4), key=_DEPTH), kept.depth)
            self._mendable += (any(each.depth >= kept.depth for each in repaired) - self._mendable) / 50
            mended += repaired
        for choice in (results, mended):
            if alike := [each.input for each in choice if each.path == kept.path]:
                relative = random.choice(alike)
                kept.relative = relative if len(relative.genome) < len(kept.input.genome) + _WANDER_ROOM else None

    def _slowness(self, steps: int) -> float:
        """How many usual inputs could be tried in the time of one with these steps. 1 unless it is far slower."""
        times = (steps + _OVERHEAD) / (self._usual_steps + _OVERHEAD)
        return times if times > _SLOW else 1

    def _repair(self, broken: Result, depth: int) -> Turn:
        """An edit often breaks a length or a checksum, and gets nowhere. The failed comparison says how to mend it."""
        for _ in range(_REPAIR_STEPS):
            hints, _ = yield from self._inspect(broken.input)
            _, results = yield from self._vary(broken.input, hints[-_LAST_HINTS:], self._children // 8, mending=True)
            best = max(results, key=_DEPTH, default=broken)
            if not broken.depth < best.depth < depth or self._slowness(best.steps) > 1:
                break
            broken = best
        return results

    def _inspect(self, input: Input) -> Turn:
        rows: list[Sequence[Outcome]] = []
        yield from self._rows([input], lambda _, row: rows.append(row), INSPECT)
        self.guide.learn(input, rows[0])
        return self.guide.hints_in(rows[0], input.payload), _result(input, rows[0])

    def _vary(self, input: Input, hints: Sequence[Hint], wanted: int, *, mending: bool = False) -> Turn:
        guide, maker = self.guide, input.maker
        material = ([], []) if mending else (guide.population.donors(maker, _DONORS), guide.some_words(_WORDS))
        method = "vary_choices" if maker.source else "vary_value"
        children = yield from self._order(maker, method, self._seed(), wanted, input.genome, mending, *material, hints)
        return (yield from self._try([Input(maker, genome, payload, input.ancestor) for genome, payload in children]))

    def _order(self, maker: InputMaker, *request: object) -> Turn:
        feed = maker.order(*request)
        try:
            yield lambda: bool(feed.ready)
        finally:
            maker.cancel(feed)
        return maker.reply(feed.ready[0])

    def _try(self, inputs: Sequence[Input], *, given: bool = False) -> Turn:
        """Run those that are new. Returns their cost and their results."""
        if len(self._digests) > _MOST_TRIED:
            self._digests.clear()
            self._arrivals.clear()
        inputs = [each for each in inputs if self._allowed(each)]
        new = list({key: each for each in inputs if (key := hash(each.payload)) not in self._digests or given}.items())
        self._digests.update(key for key, _ in new)
        cost, results = 0.0, list[Result]()

        def learn(input: Input, row: Sequence[Outcome]) -> None:
            nonlocal cost
            price, result = self.guide.learn(input, row, given=given), _result(input, row)
            cost += price + self._slowness(result.steps) - 1
            self.tried += 1
            results.append(result)
            # One slow input barely moves it, but it follows where most become slow.
            steps = min(result.steps, _SLOW * (self._usual_steps + _OVERHEAD))
            self._usual_steps += (steps - self._usual_steps) / min(self.tried, 1_000)
            if price > 1 or row[0].blob is None:
                return
            if len(self.sample) < _SAMPLE:
                self.sample.append(input)
            elif (at := int(self._random.random() * self.tried)) < _SAMPLE:
                self.sample[at] = input

        yield from self._rows([each for _, each in new], learn)
        busy = max(pool.seconds for pool in self._sides.pools)
        self._children = max(4, min(_MOST_CHILDREN, int(_TURN_SECONDS * self.tried / (busy or 1e-9))))
        return cost, results

    def _allowed(self, input: Input) -> bool:
        """A command gets only arguments that the user listed, or that a strategy gives."""
        keys = input.maker.supply.argument_keys
        return not keys or bool(input.maker.source) or arguments_in(input.payload, keys) in self._arguments

    def _rows(
        self, inputs: Sequence[Input], use: Callable[[Input, Sequence[Outcome]], None], name: str = "try"
    ) -> Turn:
        if not inputs:
            return
        ids = {ancestor: name + suffix_of(ancestor) for ancestor in {each.ancestor for each in inputs}}
        feeds = self._sides.submit([ids[each.ancestor] for each in inputs], [each.payload for each in inputs])
        done = 0
        try:
            while done < len(inputs):
                yield lambda: all(feed.ready for feed in feeds)
                count = min(len(feed.ready) for feed in feeds)
                for row in zip(*[map(outcome_of, feed.take(count)) for feed in feeds], strict=True):
                    use(inputs[done], row)
                    done += 1
        finally:
            self._sides.cancel(feeds)


def _result(input: Input, row: Sequence[Outcome]) -> Result:
    traces = [trace_of(outcome) for outcome in row]
    taken = b"".join([trace[0] for trace in traces])
    return Result(input, len(taken) // 4, hash((taken, row[0].kind)), sum([trace[4] for trace in traces]))


def suffix_of(case: str) -> str:
    """The file suffix in a case's id, which inputs made from that case keep."""
    suffix = PurePosixPath(case).suffix
    return suffix if suffix[1:].isalnum() else ""
