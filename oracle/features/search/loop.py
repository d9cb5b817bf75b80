"""Keeps every worker busy with turns. In a turn, one kept input is inspected, bred from, and its children tried."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from operator import attrgetter
from pathlib import PurePosixPath
from random import Random
from typing import Any, NamedTuple

from oracle.core.outcomes import Outcome, outcome_of
from oracle.features.search.breeder import Aim, Order
from oracle.features.search.guide import Guide
from oracle.features.search.makers import InputMaker
from oracle.features.search.population import Input, Kept
from oracle.features.search.sides import Sides, trace_of
from oracle.features.search.witnesses import Witness
from oracle.inputs.intake import arguments_in
from oracle.runner.loop import Runner
from oracle.worker.search.probe import INSPECT, SURVEY
from oracle.worker.search.recorder import Hint

Turn = Generator[Callable[[], bool], None, Any]
"""Yields what it is waiting for."""

_MOST_CHILDREN = 128
_TURN_SECONDS = 0.1
_FRESH_SHARE = 0.05
_CUTTING_SHARE = 0.4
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
    row: Sequence[Outcome]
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
        if self._random.random() < _CUTTING_SHARE and (witness := self.guide.witnesses.to_cut()):
            return self._cut(witness)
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
        [children] = yield from self._ask(maker, [("fresh", seed, self._children)])
        yield from self._try([Input(maker, *child) for child in children])

    def _breed(self, kept: Kept) -> Turn:
        random, guide = self._random, self.guide
        if (slowness := self._slowness(kept.steps)) > max(kept.spent, self._children):
            guide.population.put_back(kept, slowness)  # it waits until the others have had as much time as it needs
            return
        if kept.hints is None:
            [(kept.hints, own)] = yield from self._inspect([kept.input], SURVEY if slowness == 1 else INSPECT)
            kept.unswept, kept.path = [*kept.hints], own.path
        input, hints, unswept = kept.input, kept.hints, []
        wanted = max(int(self._children / slowness), 2)
        # The smallest input has nothing in the fields that its path leaves free, so a relative wanders along that path.
        if kept.relative and random.random() < _WANDERING:
            input = kept.relative
            [(hints, _)] = yield from self._inspect([input])
        elif unswept := guide.to_sweep(kept, 1 + wanted // 4):
            wanted = (wanted + 1) // 2
        donors, words = guide.population.donors(input.maker, _DONORS), guide.some_words(_WORDS)
        order = self._order(input, wanted, "explore", hints)._replace(unswept=unswept, donors=donors, words=words)
        cost, [results] = yield from self._vary({input: order})
        self._arrivals.update(result.path for result in results if result.path != kept.path)
        # An input waits longer if its children are repeats or known causes, if it is large, or if others lead to it.
        cost = (cost + 2 * max(wanted - len(results), 0)) * (1 + len(input.genome) / 1000)
        self.guide.population.put_back(kept, cost * (1 + self._arrivals[kept.path]) ** 0.25)
        if kept.spent < _SETTLED:
            return
        results = [result for result in results if self._slowness(result.steps) == 1]
        fallen = [result for result in results if result.depth < kept.depth]
        repairs = 1 + int(_REPAIRS * self._mendable) if fallen else 0
        broken = [max(random.choices(fallen, k=4), key=_DEPTH) for _ in range(repairs)]
        mended = yield from self._repair([*{each.input: each for each in broken}.values()], kept.depth)
        for choice in (results, mended):
            if alike := [each.input for each in choice if each.path == kept.path]:
                relative = random.choice(alike)
                kept.relative = relative if len(relative.genome) < len(kept.input.genome) + _WANDER_ROOM else None

    def _cut(self, witness: Witness) -> Turn:
        """Try parts of a witness. Those that disagree become witnesses in the usual way, and may take its place."""
        wanted = int(self._children / 4 / self._slowness(_result(witness.input, witness.row).steps))
        _, [results] = yield from self._vary({witness.input: self._order(witness.input, wanted, "cut")})
        if any(self.guide.is_short_for(witness, each.input, each.row) for each in results):
            self.guide.witnesses.drop(witness)

    def _slowness(self, steps: int) -> float:
        """How many usual inputs could be tried in the time of one with these steps. 1 unless it is far slower."""
        times = (steps + _OVERHEAD) / (self._usual_steps + _OVERHEAD)
        return times if times > _SLOW else 1

    def _repair(self, broken: Sequence[Result], depth: int) -> Turn:
        """An edit often breaks a length or a checksum, and gets nowhere. The failed comparison says how to mend it."""
        mended: list[Result] = []
        for step in range(1, _REPAIR_STEPS + 1):
            if not broken:
                break
            inspected = yield from self._inspect([each.input for each in broken])
            wanted = self._children // 8
            orders = {
                own.input: self._order(own.input, wanted, "mend", hints[-_LAST_HINTS:]) for hints, own in inspected
            }
            _, tried = yield from self._vary(orders)
            attempts, broken = zip(broken, tried, strict=True), []
            for before, results in attempts:
                best = max(results, key=_DEPTH, default=before)
                if before.depth < best.depth < depth and self._slowness(best.steps) == 1 and step < _REPAIR_STEPS:
                    broken.append(best)
                else:
                    self._mendable += ((best.depth >= depth) - self._mendable) / 50
                    mended += results
        return mended

    def _inspect(self, inputs: Sequence[Input], name: str = INSPECT) -> Turn:
        """Each input's hints, and its result."""
        found = []

        def learn(input: Input, row: Sequence[Outcome]) -> None:
            self.guide.learn(input, row)
            found.append((self.guide.hints_in(row, input.payload), _result(input, row)))

        yield from self._rows(inputs, learn, name)
        return found

    def _order(self, input: Input, wanted: int, aim: Aim, hints: Sequence[Hint] = ()) -> Order:
        return Order(self._seed(), wanted, input.genome, bool(input.maker.source), aim, hints)

    def _vary(self, orders: dict[Input, Order]) -> Turn:
        """Try variants of some inputs of one maker. Returns their cost, and the results for each of those inputs."""
        broods = yield from self._ask(next(iter(orders)).maker, [("vary", order) for order in orders.values()])
        parents = {
            Input(parent.maker, genome, payload, parent.ancestor): parent
            for parent, brood in zip(orders, broods, strict=True)
            for genome, payload in brood
        }
        cost, results = yield from self._try([*parents])
        by_parent: dict[Input, list[Result]] = {parent: [] for parent in orders}
        for result in results:
            by_parent[parents[result.input]].append(result)
        return cost, [*by_parent.values()]

    def _ask(self, maker: InputMaker, requests: Sequence[tuple[object, ...]]) -> Turn:
        feed = maker.order(requests)
        try:
            yield lambda: len(feed.ready) == len(requests)
        finally:
            maker.cancel(feed)
        return [*map(maker.reply, feed.ready)]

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
    return Result(input, row, len(taken) // 4, hash((taken, row[0].kind)), sum([trace[4] for trace in traces]))


def suffix_of(case: str) -> str:
    """The file suffix in a case's id, which inputs made from that case keep."""
    suffix = PurePosixPath(case).suffix
    return suffix if suffix[1:].isalnum() else ""
