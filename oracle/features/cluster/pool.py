"""One side's cases, shared out over a cluster.

Dask gives a batch up after `allowed-failures` (3) lost workers, which is an error. A frozen worker is waited for until
Dask drops it, after `worker-ttl` (5 minutes). A run queues only one batch a thread for each side.
"""

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from oracle.environments.side_variables import switches
from oracle.environments.side_version import build_of
from oracle.features.cluster.link import Link
from oracle.features.cluster.messages import Answered, Leave, Load, Order, Run
from oracle.features.cluster.placing import why_here
from oracle.runner.feed import Feed, Span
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
        self._spreading = False
        self._under_way: dict[tuple[Feed, int], int] = {}
        """By feed and first position: the number of each batch's request."""

    def ready(self) -> Hello:
        hello = super().ready()
        if self.local or self._order:
            return hello
        if reason := why_here(self.launch, hello):
            self.local = True
            self._stay_here(f"{reason}, so it")
            return hello
        super().leave()
        runner = self._runner
        build = build_of(runner, self._by_name, hello)
        self._order = Order(self._by_name, evolve(runner.limits, jobs=1), build, runner.scratch, switches())
        self._spreading = True
        self._link.ask("each", Load(self._order))
        return hello

    def _stay_here(self, why: str) -> None:
        self._spreading, self.capacity = False, self._runner.limits.jobs
        self.notes.add(f"{self.launch.name} {why} ran here and not on Dask")

    def dispatch(self) -> None:
        self._link.poll()
        if not (self._spreading and self._order):
            super().dispatch()
            return
        self.capacity = _BLOCKS_PER_SLOT * max(self._link.slots, 1)
        while len(self._under_way) < max(self._link.slots, 1) and self._wanted():
            span = self._next_batch()
            request = Run(self._order, span.ids, span.payloads, span.feed.detailed, span.feed.repeating)
            self._under_way[span.feed, span.start] = self._link.ask("any", request, partial(self._on_answered, span))

    def cancel(self, feed: Feed) -> None:
        super().cancel(feed)
        for batch in [batch for batch in self._under_way if batch[0] is feed]:
            self._link.drop(self._under_way.pop(batch))

    def _next_batch(self) -> Span:
        first, queue = self._queue[0], self._queue
        share = -(-sum(map(len, queue)) // max(self._link.slots - len(self._under_way), 1))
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

    def _on_answered(self, span: Span, replies: Sequence[Answered]) -> None:
        """Called once for each batch, however often Dask ran it, so no case is counted twice."""
        [answered] = replies
        del self._under_way[span.feed, span.start]
        self.seconds += answered.seconds
        self.repeatable &= answered.repeatable
        self.notes.update(answered.notes)
        if not self.repeatable:
            self._stay_here("met a case that must not run twice, so the rest")
        per_case = max(answered.elapsed / len(answered.answers), 1e-9)
        self._batch = max(1, min(8 * self._batch, _MAX_BATCH, int(_BATCH_SECONDS / per_case)))
        span.feed.deliver(span.start, answered.answers)
        self._requeue(span.part(len(answered.answers)))

    def leave(self) -> None:
        super().leave()
        self._leave_cluster()

    def come_home(self) -> None:
        """Tear down on the cluster. Any later case runs here."""
        self._leave_cluster()
        self.local, self._spreading, self.capacity = True, False, self._runner.limits.jobs

    def _leave_cluster(self) -> None:
        if self._order and not self._link.closed:
            done: list[object] = []
            self._link.ask("all", Leave(self._order), done.append)
            self._runner.run_until(lambda: bool(done))
