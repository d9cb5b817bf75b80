"""Draws from one strategy: in workers, or in this process where that is both safe and quicker."""

from __future__ import annotations

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve
from platformdirs import user_cache_path

from oracle.core.outcomes import Kind, Outcome, outcome_of
from oracle.errors import OracleError
from oracle.inputs.source import Supply
from oracle.runner.feed import Feed
from oracle.runner.launch import Launch
from oracle.runner.pool import Pool, refusal
from oracle.values import payload
from oracle.worker.drawing.drawer import Drawer, label
from oracle.worker.drawing.language import Language
from oracle.worker.drawing.strategy_source import Call, Recipe, is_reference
from oracle.worker.serve import fatal

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from oracle.worker.drawing.purity import Makeup

    Given = SearchStrategy[object] | Language | Call | str | None

_MOST_UNDER_WAY = 1024
_LEAST_TIMEOUT = 20.0  # --timeout is for the sides, and may be far too short for a block of draws
_MOST_DRAWN_HERE = 500
"""For more cases, workers on every core make up for what it costs to start them."""
_MOST_REMEMBERED = 32
"""Strategies, and blocks of each."""
_MOST_BYTES_OF_A_BLOCK = 16 << 10
_forked_drawers = count()


def drawing_here(given: Given, describe: Callable[[], str], supply: Supply) -> DrawingHere | None:
    """None where workers are quicker, or the strategy calls other code than Hypothesis's, which could crash or hang."""
    if isinstance(given, str | Language | Call | None) or supply.max_examples > _MOST_DRAWN_HERE:
        return None
    from oracle.worker.drawing.purity import makeup_of

    makeup = makeup_of(given)
    return DrawingHere(given, makeup, describe, supply) if makeup else None


class DrawingHere:
    """Gives the draws that `Drawing.stream` would give, without a worker."""

    def __init__(self, given: Given, makeup: Makeup, describe: Callable[[], str], supply: Supply) -> None:
        self._given, self._makeup, self._describe, self._supply = given, makeup, describe, supply

    def stream(self, requests: Iterator[Any], _: Callable[[], int]) -> Iterator[Any]:
        drawer, stage = Drawer(_recipe(self._given, self._supply, forked=True), _storage(), []), "load"
        try:
            drawer.open(self._supply.seed)
            stage = "run"
            # Tests often share a strategy and the default seed. The repr tells 10 from 10.0.
            earlier = _replies_so_far(self._makeup, self._supply.seed, repr(drawer.literals))
            try:
                for request in requests:
                    yield earlier.get(request) or _reply(drawer, request, earlier)
            finally:
                drawer.teardown()
        except OracleError as error:
            raise refusal(Launch(target="", name=f"the strategy {self._describe()}"), stage, **fatal(error)) from None


@lru_cache(maxsize=_MOST_REMEMBERED)
def _replies_so_far(_makeup: Makeup, _seed: int, _literals: str) -> dict[object, Any]:
    return {}


def _reply(drawer: Drawer, request: tuple[Any, ...], replies: dict[object, Any]) -> Any:
    """The block that is asked for. A small one is added to `replies`."""
    block: Any
    block, local = drawer.reply(request)
    if local:
        raise _cannot_copy("it", *local.popitem()[1])
    if len(replies) < _MOST_REMEMBERED and sum(len(drawn[1]) for drawn in block if drawn) < _MOST_BYTES_OF_A_BLOCK:
        replies[request] = block
    return block


class Drawing:
    """The pool of workers that draw from `given`: a strategy, its text, a language, or None for type hints."""

    def __init__(self, given: Given, describe: Callable[[], str], supply: Supply) -> None:
        assert supply.runner
        self.supply, self._runner = supply, supply.runner
        self._name = f"the strategy {describe()}" if given is not None else f"a strategy from {describe()}"
        first, *fallback = _launches(given, self._name, supply)
        self._pool = self._start(first)
        if fallback:
            try:
                self._pool.ready()
            except OracleError as error:
                self._pool.abort()
                self._pool = self._start(fallback[0])
                try:
                    self._pool.ready()
                except OracleError:
                    raise error from None

    def ask(self, *request: Any) -> Any:
        return self._reply(self._pool.call(request))

    def stream(self, requests: Iterator[Any], to_come: Callable[[], int]) -> Iterator[Any]:
        """The replies in order. As many requests as `to_come` expects are kept under way, for the workers to share."""
        feed, taken = Feed(), 0
        try:
            while True:
                room = min(max(to_come(), 1), _MOST_UNDER_WAY) - (feed.submitted - taken)
                if room > 0:
                    packed = [payload.pack(request) for request in islice(requests, room)]
                    self._pool.submit(feed, [""] * len(packed), packed)
                self._runner.run_until(lambda: bool(feed.ready))
                for answer in feed.take(len(feed.ready)):
                    taken += 1
                    yield self._reply(outcome_of(answer))
        finally:
            self._pool.cancel(feed)

    def shrunk(self, case: tuple[object, int], payload: bytes, keeps: Callable[[bytes], bool], budget: int) -> bytes:
        """The last of the shrinker's candidates that `keeps` accepts. `case` is where `payload` came from."""
        verdicts = b""
        while len(verdicts) < budget and (candidate := self.ask("candidate", *case, verdicts)) is not None:
            kept = candidate == payload or keeps(candidate)
            verdicts += bytes([kept])
            payload = candidate if kept else payload
        return payload

    def _start(self, launch: Launch) -> Pool:
        pool = self._runner.pool(launch, timeout=max(self._runner.limits.timeout, _LEAST_TIMEOUT))
        pool.start()
        return pool

    def _reply(self, outcome: Outcome) -> Any:
        if outcome.kind is not Kind.RETURNED or outcome.blob is None:
            hint = "it must draw a value without crashing, hanging or exiting"
            raise OracleError(f"{self._name} {outcome.kind}: {outcome.summary}", hint=hint)
        reply, local = pickle.loads(outcome.blob)
        if local:
            self._adopt({key: name for key, name in local.items() if key not in payload.heirlooms})
        return reply

    def _adopt(self, local: dict[int, tuple[str, str | None]]) -> None:
        """Payloads name a local class or lambda by its address, which a forked drawer shares with this process."""
        if local and self._pool.launch.forked:
            for value in gc.get_objects():
                if id(value) in local and label(value) == local[id(value)]:
                    payload.heirlooms[id(value)] = value
        for key, named in local.items():
            if key not in payload.heirlooms:
                raise _cannot_copy(self._name, *named)


def _cannot_copy(strategy: str, kind: str, name: str | None) -> OracleError:
    return OracleError(
        f"{strategy} gives a value that cannot be copied to the sides: {name or kind}",
        hint="generate plain data or objects that pickle, and let each side build the rest",
    )


def _launches(given: Given, name: str, supply: Supply) -> list[Launch]:
    """Where to draw, and where else if the strategy does not load there."""
    subject = supply.subject
    if subject is None and given is None:
        raise OracleError("no inputs were named", hint="use --generate, --corpus or --cases (inputs= in Python)")
    here = _launch(given, name, supply, subject if subject and not subject.python else Launch(target=""))
    needs_code = given is None or (isinstance(given, str) and is_reference(given))
    if subject is None or not subject.python or not needs_code:
        return [here]
    there = _launch(given, name, supply, subject)
    return [there, here] if given is None else [here, there]


def _launch(given: Given, name: str, supply: Supply, like: Launch) -> Launch:
    """A drawer with the interpreter, import path and environment of `like`."""
    # An object lives only in this process, and a fresh interpreter has only what a string names.
    forked = not isinstance(given, str | None) or (like.forked and not like.python)
    spec = find_spec("hypothesis") if like.python else None
    libraries = [str(Path(spec.origin).parent.parent)] if spec and spec.origin else []
    args = _recipe(given, supply, forked=forked), _storage(), libraries
    if forked:
        if "hypothesis" in sys.modules:
            _prepare_forks()
        return Launch(target=Drawer, args=args, name=name)
    plain = Launch(target=f"{Drawer.__module__}:Drawer", args=args, name=name)
    # A strategy of the project comes from its source too, and not from a stale install.
    plain = evolve(plain, before=() if like.environment else like.before)
    return evolve(plain, python=like.python, path=like.path, root=like.root, env=like.env, cwd=like.cwd)


def _prepare_forks() -> None:
    """Do once here what every forked drawer would do again."""
    from oracle.worker.drawing import conjecture

    if next(_forked_drawers) == 1:  # a process with one comparison would gain nothing
        conjecture.load_unicode_tables(_storage())


def _recipe(given: Given, supply: Supply, *, forked: bool) -> Recipe:
    """`forked` says whether the drawer has this process's objects."""
    launches = [supply.subject, *supply.others] if supply.subject else []
    reachable = [side for side in launches if forked or not side.forked]
    return Recipe(given, [(side.target, side.args, dict(side.options)) for side in reachable], supply.unpack)


def _storage() -> str:
    """Hypothesis keeps its Unicode tables on disk, by default in the user's project. They take a second to rebuild."""
    return str(user_cache_path("oracle") / "hypothesis")
