"""Draws, varies and shrinks a strategy's values through Hypothesis's private API.

Only this module, `primitives` and `purity` use that API. They are tested on the oldest and newest release allowed.

A strategy turns a sequence of *choices* (booleans, numbers, strings and bytes) into a value. Any sequence gives a
value of the strategy or none at all, so editing choices is how to vary or shrink a value and stay inside.
"""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, NoReturn

from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.control import BuildContext, current_build_context
from hypothesis.errors import ChoiceTooLarge, StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture.choice import (
    ChoiceNode,
    choice_from_index,
)
from hypothesis.internal.conjecture.data import MAX_DEPTH, ConjectureData, ConjectureResult, Status
from hypothesis.internal.conjecture.datatree import compute_max_children
from hypothesis.internal.conjecture.engine import BUFFER_SIZE, ConjectureRunner, RunIsComplete
from hypothesis.internal.conjecture.shrinker import sort_key
from hypothesis.internal.escalation import InterestingOrigin
from hypothesis.strategies import SearchStrategy, text
from hypothesis.strategies._internal.lazy import unwrap_strategies

from oracle.worker.drawing.language import Choice, Drawn, Language
from oracle.worker.drawing.primitives import KINDS, Constants, Provider, permitted

# Equal parts, as in f(x, x) or a list with duplicates, find many bugs and hardly ever come about by chance.
_CASES_WITH_ECHOES = 0.25
_PARTS_ECHOED = 0.5
# Nor do 0, 1 and -1: of a thousand lists from st.lists(st.integers()), about one would hold a zero.
_SHARES_OF_SMALL_NUMBERS = (0.02, 0.02, 0.2, 0.8)


def store_caches_in(folder: str) -> Callable[[], None]:
    """Keep Hypothesis from writing .hypothesis/ in the working directory. Returns the way to undo that."""
    before = storage_directory(intent_to_write=False).home_directory
    set_hypothesis_home_dir(folder)
    return lambda: set_hypothesis_home_dir(before)


def load_unicode_tables(folder: str) -> None:
    """Have Hypothesis read what any strategy for text needs, which takes longer than a hundred draws."""
    restore = store_caches_in(folder)
    try:
        text().validate()
    finally:
        restore()


@contextmanager
def filters_raising() -> Iterator[None]:
    """Inside a draw: a filter that finds no value raises `UnsatisfiedAssumption`, so that the rest can go on."""

    def refuse(why: str | None = None, **_: object) -> NoReturn:
        raise UnsatisfiedAssumption(why)

    data = current_build_context().data
    vars(data)["mark_invalid"] = refuse
    try:
        yield
    finally:
        del vars(data)["mark_invalid"]


class Space(Language):
    """The values of one strategy. Drawing gives None where the strategy's filters turn the attempt down."""

    def __init__(self, strategy: SearchStrategy[object], constants: Iterable[Choice] = ()) -> None:
        strategy.validate()
        self._strategy = strategy
        self.favour(list(constants))

    def favour(self, literals: Sequence[Choice]) -> None:
        self._constants = Constants(literals)

    def draw(self, random: Random) -> Drawn | None:
        echoes, small = random.random() < _CASES_WITH_ECHOES, random.choice(_SHARES_OF_SMALL_NUMBERS)
        return self._run(_Data(self._constants, random, echoes=echoes, small=small))

    def replay(self, choices: Sequence[Choice | None], random: Random) -> Drawn | None:
        return self._run(_Data(self._constants, random, script=choices))

    def mutate(self, choices: Sequence[Choice], random: Random, donor: Sequence[Choice] = ()) -> Drawn | None:
        edited: list[Choice | None] = list(choices)
        start = random.randrange(len(edited) or 1)
        stop = start + random.choice((1, 1, 2, 4))
        edit = random.randrange(6)
        if edit == 0:
            del edited[start:stop]
        elif edit == 1:
            edited[start:start] = edited[start:stop]
        elif edit == 2:
            edited[start:] = donor[random.randrange(len(donor) or 1) :]
        elif edit == 3 or not choices:
            edited[start : start + 1] = [None]
        else:
            edited[start] = self._nudge(choices[start], random)
        return self.replay(edited, random)

    def each(self) -> Iterator[Drawn | None]:
        """Every value, from the simplest on, by counting through the choices as an odometer does."""
        digits: list[int] = []
        while True:
            data = _CountingData(self._constants, digits)
            yield self._run(data)
            del digits[len(data.radixes) :]
            while digits and digits[-1] + 1 >= data.radixes[len(digits) - 1]:
                digits.pop()
            if not digits:
                return
            digits[-1] += 1

    def shrink(self, start: Drawn, keeps: Callable[[object], bool | None]) -> None:
        best: tuple[ChoiceNode, ...] | None = None

        def test(data: ConjectureData) -> None:
            nonlocal best
            data.provider = Provider(data, self._constants)
            try:
                value = self._value(data)
            except Exception:  # a strategy may also raise on choices that chance never made
                data.mark_invalid()
            nodes = tuple(data.nodes)
            if best is not None and _less_simple(nodes, best):
                return
            verdict = best is None or keeps(value)
            if verdict is None:
                raise RunIsComplete
            if verdict:
                best = nodes
                data.mark_interesting(InterestingOrigin(AssertionError, None, None, (), ()))

        # Naming every setting that matters here keeps out the profile that CI or the user's conftest has loaded.
        fixed = settings(
            backend="hypothesis",
            database=None,
            max_examples=1 << 30,
            phases=[Phase.shrink],
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        runner = _Runner(test, settings=fixed, random=Random(0), ignore_limits=True)
        with suppress(RunIsComplete):
            first = runner.cached_test_function(tuple(start.choices))
            if isinstance(first, ConjectureResult) and first.status == Status.INTERESTING:
                runner.shrink(first, lambda data: data.status == Status.INTERESTING)

    def _value(self, data: ConjectureData) -> object:
        with BuildContext(data, wrapped_test=self._value):
            return data.draw(self._strategy)

    def _run(self, data: _Data) -> Drawn | None:
        try:
            return Drawn(self._value(data), data.made)
        except (StopTest, UnsatisfiedAssumption, ChoiceTooLarge):
            return None

    def _nudge(self, choice: Choice, random: Random) -> Choice:
        if isinstance(choice, bool):
            return not choice
        if isinstance(choice, int | float):
            return random.choice((choice + 1, choice - 1, -choice, choice * 2, choice + random.randint(-64, 64)))
        words = [word for word in self._constants.own if type(word) is type(choice)]
        letter = chr(random.randrange(128)) if isinstance(choice, str) else random.randbytes(1)
        piece: Any = random.choice((letter, letter, choice[:0], random.choice(words or [letter])))
        at = random.randint(0, len(choice))
        edited: Choice = choice[:at] + piece + choice[at + random.randrange(2) :]
        return edited


def _less_simple(nodes: Sequence[ChoiceNode], than: Sequence[ChoiceNode]) -> bool:
    """In the shrinker's order. Ranking a choice is slow, so only the first that differs is ranked."""
    if len(nodes) != len(than):
        return len(nodes) > len(than)
    ranks = ((sort_key([ours]), sort_key([theirs])) for ours, theirs in zip(nodes, than, strict=True) if ours != theirs)
    return next((ours > theirs for ours, theirs in ranks if ours != theirs), False)


class _Runner(ConjectureRunner):
    def new_conjecture_data(self, *args: Any, **kwargs: Any) -> ConjectureData:
        data = super().new_conjecture_data(*args, **kwargs)
        data.max_length = sys.maxsize  # we draw values of more bytes than Hypothesis allows itself
        data._pooled_constraints = _unpooled  # type: ignore[method-assign]
        return data


def _unpooled(choice_type: Any, constraints: Any) -> Any:
    """Hypothesis shares equal constraints to save memory, at a tenth of the cost of a draw."""
    return constraints


def _copied_on_first_use(container: Any) -> cached_property[Any]:
    return cached_property(lambda _: container.copy())


def _blank_data() -> type[ConjectureData]:
    """A class whose objects begin as a new `ConjectureData` does. Its constructor takes a third as long as a draw."""
    state = vars(ConjectureData(random=Random(0)))
    containers = {name: value for name, value in state.items() if isinstance(value, dict | list | set)}
    fresh = {name: _copied_on_first_use(container) for name, container in containers.items()}
    return type("BlankData", (ConjectureData,), {**state, **fresh})


if TYPE_CHECKING:
    _BlankData = ConjectureData
else:
    _BlankData = _blank_data()


class _Data(_BlankData):
    """Records the choices and nothing else. Most of the cost of a draw is in records that only a shrinker reads."""

    def __init__(
        self,
        constants: Constants,
        random: Random,
        *,
        script: Sequence[Choice | None] = (),
        echoes: bool = False,
        small: float = 0.0,
    ) -> None:
        self._random = random
        self.provider = Provider(self, constants)
        self.made: list[Choice] = []
        self._chance = random
        self._small = small
        self._script = list(reversed(script))
        self._parts: dict[int, list[slice]] | None = {} if echoes else None

    def start_span(self, label: int) -> None:
        self.depth += 1

    def stop_span(self, *, discard: bool = False) -> None:
        self.depth -= 1

    def track_arg_label(self, label: str) -> Any:
        return nullcontext({})

    def draw(self, strategy: SearchStrategy[object], *_: Any, **__: Any) -> Any:
        strategy.validate()
        if strategy.is_empty or self.depth >= MAX_DEPTH:
            self.mark_invalid()
        inner = unwrap_strategies(strategy)  # type: ignore[no-untyped-call]
        self.depth += 1
        try:
            return inner.do_draw(self) if self._parts is None else self._draw_or_echo(inner, self._parts)
        finally:
            self.depth -= 1

    def _draw_or_echo(self, strategy: SearchStrategy[object], parts: dict[int, list[slice]]) -> object:
        earlier = parts.setdefault(strategy.label, [])
        echoing = earlier and not self._script and self._chance.random() < _PARTS_ECHOED
        if echoing:
            self._script += reversed(self.made[self._chance.choice(earlier)])
            if self._script and type(self._script[0]) is int:
                self._script[0] += self._chance.choice((0, 0, 0, 0, 1, -1))
        start = len(self.made)
        value = strategy.do_draw(self)
        earlier.append(slice(start, len(self.made)))
        if echoing:
            self._script.clear()
        return value

    def draw_boolean(self, p: float = 0.5, *, forced: bool | None = None, observe: bool = True) -> bool:
        if not observe and forced is None:
            return self._chance.random() < p
        return bool(self._draw("boolean", {"p": p}, observe=observe, forced=forced))

    _pooled_constraints = staticmethod(_unpooled)

    def _draw(self, choice_type: Any, constraints: Any, *, observe: bool, forced: Any) -> Any:
        if not observe:
            return self._fresh(choice_type, constraints) if forced is None else forced
        if len(self.made) >= BUFFER_SIZE:
            self.mark_overrun()
        choice = self._script.pop() if self._script else None
        if forced is not None:
            choice = forced
        elif choice is None or KINDS[type(choice)] != choice_type or not permitted(choice, constraints):
            choice = self._fresh(choice_type, constraints)
        if choice != choice:  # a set holds one NaN object only once, so Hypothesis makes each anew
            choice = struct.unpack("d", struct.pack("d", choice))[0]
        self.made.append(choice)
        return choice

    def _fresh(self, kind: Any, constraints: Any) -> Any:
        if kind in ("integer", "float") and self._chance.random() < self._small:
            # A narrow range is covered anyway, and is often a choice between the branches of a strategy.
            low, high = constraints["min_value"], constraints["max_value"]
            if low is None or high is None or high - low > 127:
                return choice_from_index(self._chance.randrange(self._chance.choice((3, 20))), kind, constraints)
        return getattr(self.provider, f"draw_{kind}")(**constraints)


class _CountingData(_Data):
    """Makes the nth simplest choice for each digit n, and adds zeros to `digits` as it needs more."""

    def __init__(self, constants: Constants, digits: list[int]) -> None:
        super().__init__(constants, Random(0))
        self._digits = digits
        self.radixes: list[int] = []

    def stop_span(self, *, discard: bool = False) -> None:
        super().stop_span()
        # What a filter's second try would give, some first try gives too.
        if discard and not self.frozen:
            self.mark_invalid()

    def _fresh(self, kind: Any, constraints: Any) -> Any:
        place = len(self.radixes)
        if place == len(self._digits):
            self._digits.append(0)
        self.radixes.append(compute_max_children(kind, constraints))
        return choice_from_index(self._digits[place], kind, constraints)
