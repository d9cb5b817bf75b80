"""The worker that draws and shrinks generated inputs.

Every request can be answered from the seed alone, so it does not matter which worker gets it, or how many there are.
"""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import islice
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.values import payload
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.values.messages import message_of
from oracle.values.wire import Dumper
from oracle.worker.answers import Recorded
from oracle.worker.drawing.language import Language

if TYPE_CHECKING:
    from oracle.worker.drawing.language import Drawn
    from oracle.worker.drawing.strategy_source import Recipe

BLOCK = 16
"""Draws to a request, which share one random generator."""
RANDOM, COUNTED = "gen", "enum"
"""The two series of draws. Each is the start of its cases' ids."""


class Drawer(Adapter):
    """Answers requests for draws. A request is the name of one of its methods, followed by the arguments."""

    def __init__(self, recipe: Recipe, storage: str, libraries: list[str]) -> None:
        self._recipe = recipe
        self._storage = storage
        self._libraries = libraries
        self._counted: tuple[int, Iterator[Drawn | None]] | None = None
        self._shrinking: _Shrinking | None = None
        self._plain = Dumper(sys.maxsize).dumps

    def identity(self) -> str:
        return "drawer"

    def setup(self) -> None:
        # Last, so that another environment's own packages come first and ours only supply Hypothesis.
        sys.path += [folder for folder in (context.root, *self._libraries) if folder not in sys.path]
        self.open(context.seed)

    def open(self, seed: int) -> None:
        """Make the strategy. This is all the set-up that drawing needs in the process that has Hypothesis already."""
        from oracle.worker.drawing import conjecture

        self._seed = seed
        self._restore_storage = conjecture.store_caches_in(self._storage)
        try:
            self._made = self._recipe.make()
            made = self._made.strategy
            self._space = made if isinstance(made, Language) else conjecture.Space(made)
            self.literals = self._recipe.literals()
            self._space.favour(self.literals)
        except Exception as error:
            self._restore_storage()
            raise _blamed(error) from None

    def teardown(self) -> None:
        if self._shrinking:
            self._shrinking.stop()
        self._restore_storage()

    def run(self, request: tuple[Any, ...], /) -> Recorded:
        # As a record, the reply is neither frozen nor held to the limits that are meant for a side's output.
        return Recorded({"kind": "returned", "blob": pickle.dumps(self.reply(request), 5)})

    def reply(self, request: tuple[Any, ...]) -> tuple[object, dict[int, tuple[str, str | None]]]:
        """The reply, and the `label` of each object in it that could not be pickled, by its address."""
        name, *args = request
        known = len(payload.heirlooms)
        # Some strategies use the global generator. Outside a worker others use it too, so it is put back.
        state = random.getstate()
        try:
            reply = getattr(self, name)(*args)
        except Exception as error:
            raise _blamed(error) from None
        finally:
            random.setstate(state)
        return reply, {key: label(value) for key, value in islice(payload.heirlooms.items(), known, None)}

    def facts(self) -> tuple[bool, list[str]]:
        return self._made.unpack, self._made.notes

    def block(self, series: str, number: int) -> list[tuple[bytes, bytes, int] | None]:
        """Each draw's digest, payload and marks, or None where it was filtered out. A series ends in a short block."""
        return [drawn and (*self._packed(drawn.value), drawn.marks) for drawn in self._draws(series, number)]

    def original(self, series: str, index: int) -> bytes | None:
        drawn = self._redraw(series, index)
        return drawn and payload.pack(drawn.value)

    def candidate(self, series: str, index: int, verdicts: bytes) -> bytes | None:
        """The next input to try, given whether each one so far was kept. None when there are no more."""
        going = self._shrinking
        if going is None or going.case != (series, index) or not verdicts.startswith(going.verdicts):
            if going:
                going.stop()
            drawn = self._redraw(series, index)
            if drawn is None:
                return None
            going = self._shrinking = _Shrinking((series, index), lambda keeps: self._space.shrink(drawn, keeps))
        return going.after(verdicts)

    def _draws(self, series: str, number: int) -> Iterator[Drawn | None]:
        random.seed(f"global {self._seed} {number}")
        if series == COUNTED:
            start = number * BLOCK
            place, each = self._counted if self._counted and self._counted[0] <= start else (0, self._space.each())
            drawn = list(islice(each, start - place, start - place + BLOCK))
            self._counted = start + BLOCK, each
            yield from drawn
            return
        chance = random.Random(f"{self._seed} {number}")
        for index in range(number * BLOCK, (number + 1) * BLOCK):
            # The simplest value, such as 0 or [], is too important to leave to chance.
            yield self._space.draw(chance) if index else next(self._space.each())

    def _redraw(self, series: str, index: int) -> Drawn | None:
        return next(islice(self._draws(series, index // BLOCK), index % BLOCK, None), None)

    def _packed(self, value: object) -> tuple[bytes, bytes]:
        packed = payload.pack(value)
        if b"oracle.worker.drawing.conjecture" in packed:
            raise OracleError(
                "it gives a value that goes on drawing, as st.data() and st.randoms() do, and cannot be copied",
                hint="draw everything first with @st.composite, or pass each side a seed",
            )
        # Equal values can pickle differently, by which of their parts are one object and by the order of a set.
        key = self._plain(value)
        if key is None or _may_hold_a_set(key):
            freezer = Freezer(consume=False, homes=True)
            frozen = freezer.whole(value)
            key = fingerprint(frozen).encode(errors="surrogatepass") if freezer.faithful else packed
        return blake2b(key, digest_size=10).digest(), packed


def _may_hold_a_set(pickled: bytes) -> bool:
    return pickle.EMPTY_SET + pickle.MARK in pickled or pickle.FROZENSET in pickled


def label(value: object) -> tuple[str, str | None]:
    """The names by which the parent confirms that the object at an address is this one."""
    return type(value).__name__, getattr(value, "__qualname__", None)


def _blamed(error: Exception) -> OracleError:
    if isinstance(error, OracleError):
        return error
    hint = "correct the strategy; in Python, strategy.example() shows the whole traceback"
    return OracleError(f"{type(error).__name__}: {message_of(error)}", hint=hint)


class _Shrinking:
    """Hypothesis's shrinker calls its test, but our test is in the parent. A thread turns the calls into replies."""

    def __init__(self, case: tuple[str, int], shrink: Callable[[Callable[[object], bool | None]], None]) -> None:
        self.case = case
        self.verdicts = b""
        self._answers: SimpleQueue[bool | None] = SimpleQueue()
        self._offers: SimpleQueue[bytes | BaseException | None] = SimpleQueue()
        self._judged: dict[bytes, bool | None] = {}
        self._thread = Thread(target=self._work, args=(shrink,), daemon=True)
        self._thread.start()
        self._offer = self._offers.get()

    def after(self, verdicts: bytes) -> bytes | None:
        for verdict in verdicts[len(self.verdicts) :]:
            if isinstance(self._offer, bytes):
                self._answers.put(bool(verdict))
                self._offer = self._offers.get()
        self.verdicts = verdicts
        # A strategy may raise on choices that chance never made. What was shrunk so far still stands.
        return self._offer if isinstance(self._offer, bytes) else None

    def stop(self) -> None:
        self._answers.put(None)
        self._thread.join()

    def _work(self, shrink: Callable[[Callable[[object], bool | None]], None]) -> None:
        try:
            shrink(self._keeps)
            self._offers.put(None)
        except BaseException as error:
            self._offers.put(error)

    def _keeps(self, value: object) -> bool | None:
        offer = payload.pack(value)
        if offer not in self._judged:
            self._offers.put(offer)
            self._judged[offer] = self._answers.get()
        return self._judged[offer]
