"""One side's cases, shared out over a cluster."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from attrs import evolve

from oracle.cluster.build import build_of
from oracle.cluster.link import Link
from oracle.cluster.remote import Answered, Order
from oracle.runner.feed import Span
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool

_BATCH_SECONDS = 0.25  # a task costs Dask some milliseconds, and a lost one costs no more than this to do again
_MAX_BATCH = 8192
_BLOCKS_PER_SLOT = 4


class DaskPool(Pool):
    """The side also loads once on this machine. That is the version that every Dask worker is held to."""

    local = False

    def __init__(self, runner: Runner, launch: Launch, by_name: Launch, link: Link) -> None:
        super().__init__(runner, launch, timeout=None, workers=None)
        self._by_name, self._link = by_name, link
        self._order: Order | None = None
        self._under_way = 0

    def ready(self) -> Hello:
        hello = super().ready()
        if self.local or self._order:
            return hello
        if hello.max_workers or not hello.repeatable or not hello.shrinkable:
            # Dask keeps no order, and runs a batch again when its worker is lost.
            self.local = True
            if hello.shrinkable:
                self.notes.add(f"{self.launch.name} keeps state or limits its workers, so it ran here and not on Dask")
            return hello
        super().leave()
        runner = self._runner
        build = build_of(runner, self._by_name, hello)
        self._order = Order(self._by_name, evolve(runner.limits, jobs=1), build, runner.scratch)
        self._link.ask("each", ("load", self._order))
        return hello

    def dispatch(self) -> None:
        self._link.poll()
        if self._order is None:
            super().dispatch()
            return
        self.capacity = _BLOCKS_PER_SLOT * max(self._link.slots, 1)
        while self._under_way < max(self._link.slots, 1) and self._wanted():
            span = self._next_batch()
            request = "run", self._order, span.ids, span.payloads, span.feed.detailed, span.feed.repeating
            self._link.ask("any", request, partial(self._on_answered, span))
            self._under_way += 1

    def _next_batch(self) -> Span:
        first, queue = self._queue[0], self._queue
        share = -(-sum(map(len, queue)) // max(self._link.slots - self._under_way, 1))
        # Cheap cases are not worth splitting, and dear ones must not all wait for one worker.
        size = self._batch if self._batch == _MAX_BATCH else min(self._batch, share)
        ids: list[str] = []
        payloads: list[bytes] = []
        while queue and len(ids) < size and queue[0].feed is first.feed and queue[0].start == first.start + len(ids):
            span, room = queue.popleft(), size - len(ids)
            ids += span.ids[:room]
            payloads += span.payloads[:room]
            if len(span) > room:
                queue.appendleft(span.part(room))
        return Span(first.feed, first.start, ids, payloads)

    def _on_answered(self, span: Span, replies: Sequence[Any]) -> None:
        """Called once for each batch, however often Dask ran it, so no case is counted twice."""
        answered: Answered = replies[0]
        self._under_way -= 1
        self.seconds += answered.seconds
        self.repeatable &= answered.repeatable
        self.notes.update(answered.notes)
        per_case = max(answered.elapsed / len(answered.answers), 1e-9)
        self._batch = max(1, min(8 * self._batch, _MAX_BATCH, int(_BATCH_SECONDS / per_case)))
        span.feed.deliver(span.start, answered.answers)
        self._requeue(span.part(len(answered.answers)))

    def leave(self) -> None:
        super().leave()
        if self._order and not self._link.closed:
            done: list[object] = []
            self._link.ask("all", ("leave", self._order), done.append)
            self._runner.run_until(lambda: bool(done))
