"""The workers of one side: shares out its cases, and pins each death on the case that caused it."""

import sys
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from attrs import define, evolve

from oracle.core.outcomes import Answer, Kind, Outcome, outcome_of
from oracle.errors import Missing, OracleError
from oracle.runner.aliases import respelled
from oracle.runner.capture import steady
from oracle.runner.feed import Feed, Span, weight_of
from oracle.runner.launch import Hello, Launch
from oracle.runner.process import Process, needing_room
from oracle.runner.relays import Relay, relays_for, uses_fixture
from oracle.values import payload
from oracle.worker.protocol import Batch, Lot, Settings
from oracle.worker.session import BETWEEN_CASES, SLICE
from oracle.worker.untimed import case_in
from oracle.worker.written.turns import WAITING

if TYPE_CHECKING:
    from oracle.runner.loop import Runner

_MAX_BATCH = 2048
_MAX_BATCH_BYTES = 4 << 20
_GROWTH = 32
_SECONDS_TO_READ_A_BYTE = 2e-9
_MAX_MISHAPS = 3
_TEARDOWN_SECONDS = 30.0
_WARM_SECONDS = 0.005
"""A new worker's first cases are many times slower than the rest, so less time than this says nothing of the rest."""


@define(eq=False)
class Worker:
    """One process of a pool, and the cases that it has been given."""

    process: Process
    born: float
    relays: Sequence[Relay] = ()
    ready: bool = False
    leaving: bool = False
    span: Span | None = None
    answered: int = 0
    position: int = BETWEEN_CASES
    waited: float = 0.0
    """Seconds in its current case, or in starting or leaving."""


class Pool:
    """Runs one side's cases on as many workers as pay, and replaces those that die or hang."""

    local = True

    def __init__(self, runner: "Runner", launch: Launch, *, timeout: float | None, workers: int | None) -> None:
        self.launch = launch
        self.timeout = timeout or runner.limits.timeout
        self.hello: Hello | None = None
        self.repeatable = True
        self.notes: set[str] = set()
        self.seconds = 0.0
        """Time spent in the side's cases, over all its workers."""
        self.workers: list[Worker] = []
        self._runner = runner
        self.capacity = workers or runner.limits.jobs
        self._queue: deque[Span] = deque()
        self._batch = 1
        self._per_case = 0.0
        self._bytes_per_case = 0
        self._start_up = 0.0
        self._failed_starts = 0
        self._reached: list[object] = []

    @property
    def has_work_here(self) -> bool:
        """Whether cases are waiting to run in this process, so that the runner must not sleep."""
        return False

    def start(self) -> None:
        """Begin to load the side, without waiting for it."""
        if not self.workers:
            self._add_worker()

    def ready(self) -> Hello:
        """Wait until the side has loaded, or raise why it cannot."""
        if self.hello is None:
            self.start()
            self._runner.run_until(lambda: self.hello is not None)
        assert self.hello
        return self.hello

    def submit(self, feed: Feed, ids: Sequence[str], payloads: Sequence[bytes]) -> None:
        self._queue.append(Span(feed, feed.submitted, ids, payloads))
        feed.submitted += len(ids)
        self.dispatch()

    def run(self, ids: Sequence[str], payloads: Sequence[bytes], *, detailed: bool = False) -> list[Outcome]:
        feed, outcomes = Feed(detailed=detailed), list[Outcome]()
        self.submit(feed, ids, payloads)
        while len(outcomes) < len(ids):
            self._runner.run_until(lambda: bool(feed.ready))
            outcomes += map(outcome_of, feed.take(len(feed.ready)))
        return outcomes

    def call(self, value: object) -> Outcome:
        return self.run([""], [payload.pack(value)])[0]

    def cancel(self, feed: Feed) -> None:
        """Drop what is left of a feed. A worker that is stuck in it is ended."""
        feed.closed = True
        self._queue = deque(span for span in self._queue if span.feed is not feed)
        for worker in [worker for worker in self.workers if worker.span is not None and worker.span.feed is feed]:
            if worker.waited > 4 * SLICE:
                self._remove(worker)

    def leave(self) -> None:
        """Ask every worker to tear down and exit. Later cases get fresh workers."""
        self._queue.clear()
        for worker in list(self.workers):
            self._dismiss(worker)

    def close(self) -> None:
        self.leave()
        self._runner.run_until(lambda: not self.workers)

    def abort(self) -> None:
        self._queue.clear()
        for worker in list(self.workers):
            self._remove(worker)

    def dispatch(self) -> None:
        if not self._queue:
            return
        for worker in list(self.workers):
            if worker.ready and not worker.span and not worker.leaving and self._wanted() and not self._is_saturated():
                if self._is_outdated(worker):
                    self._dismiss(worker)
                else:
                    self._assign(worker)
        if self._wanted() and self._short_handed():
            self._add_worker()

    def _is_outdated(self, worker: Worker) -> bool:
        """Whether it was forked too early for the next cases, which hold what only a fork can carry."""
        return self.launch.forked and worker.process.heirlooms < len(payload.heirlooms)

    def _wanted(self) -> bool:
        return bool(self._queue) and self._queue[0].feed.wants(self._queue[0].start)

    def _is_saturated(self) -> bool:
        """Whether large answers are under way as fast as this process can take them in. More would only fill memory."""
        if self._bytes_per_case < _MAX_BATCH_BYTES:
            return False
        busy = sum(worker.span is not None for worker in self.workers)
        return busy > 0 and self._per_case < (busy + 1) * self._bytes_per_case * _SECONDS_TO_READ_A_BYTE

    def _short_handed(self) -> bool:
        staying = [worker for worker in self.workers if not worker.leaving]
        if not staying:
            return True
        if self.hello is None or len(staying) >= min(self.capacity, self.hello.max_workers or self.capacity):
            return False
        if self._is_saturated():
            return False
        # Another worker pays only where there is more to do than it takes to start one.
        per_case = self._per_case if self.seconds > _WARM_SECONDS else 0.0
        backlog = sum(map(len, self._queue)) * per_case + max(w.waited if w.span else 0 for w in staying)
        start_up = max(self._start_up, SLICE)  # a fork is soon ready, but slows this process for longer
        return self.launch.fresh or backlog > start_up * (1 + sum(not worker.ready for worker in staying))

    def _assign(self, worker: Worker) -> None:
        span = self._queue.popleft()
        alone = span.feed.detailed or self.launch.fresh
        size = 1 if alone else min(self._batch, span.limit or _MAX_BATCH)
        if len(span) > size:
            self._queue.appendleft(span.part(size))
            span = span.part(0, size)
        if span.feed.detailed:
            self._printed(worker)
        worker.span, worker.answered, worker.waited, worker.position = span, 0, 0.0, BETWEEN_CASES
        feed = span.feed
        worker.process.send(
            Batch(
                ids=span.ids,
                payloads=span.payloads,
                detailed=feed.detailed,
                repeating=feed.repeating,
                reproducing=feed.reproducing,
                followed=feed.followed,
            )
        )

    def _requeue(self, *spans: Span) -> None:
        wanted = [span for span in spans if len(span) and not span.feed.closed]
        if wanted:
            feed = wanted[0].feed
            ahead = [span for span in self._queue if span.feed is feed]
            others = [span for span in self._queue if span.feed is not feed]
            self._queue = deque([*sorted([*wanted, *ahead], key=lambda span: span.start), *others])

    def _add_worker(self) -> None:
        relays = relays_for(self.launch, self._reached) if self._runner.plain else []
        with needing_room():
            process = self._process_for(self._runner.settings_for(self.launch, [relay.start for relay in relays]))
        worker = Worker(process, time.monotonic(), relays)
        self.workers.append(worker)
        self._runner.listen(self, worker)

    def _process_for(self, settings: Settings) -> Process:
        return Process(self.launch, self._runner.limits, settings, self._runner.reaper)

    def _dismiss(self, worker: Worker) -> None:
        if not worker.leaving:
            worker.leaving, worker.waited = True, 0.0
            worker.process.dismiss()

    def _remove(self, worker: Worker, *, grace: float = 0.0) -> tuple[str, dict[str, str]]:
        ending = worker.process.kill(grace=grace)
        printed = self._part_with(worker)
        worker.process.close()
        return ending, printed

    def _on_waiting(self, worker: Worker) -> None:
        """Only a worker that was started with a keeper waits."""
        self._remove(worker)

    def _part_with(self, worker: Worker) -> dict[str, str]:
        """Stop tending a worker that has ended or is waiting. Returns the last that it printed."""
        self.workers.remove(worker)
        self._runner.unlisten(worker)
        printed = self._printed(worker)
        worker.process.leave_run()
        if self._runner.plain and worker.leaving and uses_fixture("capsys", "capsysbinary"):
            sys.stdout.write(printed["stdout"])
            sys.stderr.write(printed["stderr"])
        return printed

    def _printed(self, worker: Worker) -> dict[str, str]:
        scratch = self._runner.scratch
        printed = {"stdout": worker.process.stdout.take(scratch), "stderr": worker.process.stderr.take(scratch)}
        mask = self.launch.mask
        return {stream: mask.secrets.hide(text) for stream, text in printed.items()} if mask else printed

    def on_readable(self, worker: Worker) -> None:
        messages = worker.process.receive()
        if messages is None:
            self._lose(worker, Kind.CRASHED, None)
        for message in messages or ():
            if message[0] == "answers":
                self._on_answers(worker, message[1])
            elif message[0] == "news":
                for relay, news in zip(worker.relays, message[1], strict=True):
                    relay.deliver(news)
            elif message[0] == "waiting":
                self._on_waiting(worker)
            elif message[0] == "hello":
                self.hello = self.hello or Hello(**message[1])
                self.repeatable &= self.hello.repeatable
                self._start_up, self._failed_starts = time.monotonic() - worker.born, 0
                worker.ready, worker.waited = True, 0.0
            else:
                stage = "tear down" if worker.leaving and not worker.span else "run" if worker.ready else "load"
                raise refusal(self.launch, stage, **message[1])

    def _on_answers(self, worker: Worker, lot: Lot) -> None:
        span, raw, seconds = worker.span, lot["answers"], lot["seconds"]
        assert span is not None
        self.seconds += seconds
        self.repeatable &= lot["repeatable"]
        self.notes.update(lot["notes"])
        if alias := self.launch.alias:
            raw = [respelled(answer, *alias) for answer in raw]
        answers = answers_from(raw, self._runner, self.launch)
        if span.feed.detailed and answers:
            answers = [evolve(outcome_of(answers[0]), **self._printed(worker))]  # type: ignore[arg-type]
        span.feed.deliver(span.start + worker.answered, answers)
        worker.answered += len(answers)
        worker.waited = 0.0
        if answers:
            self._per_case = seconds / len(answers)
            self._bytes_per_case = weight_of(answers) // len(answers)
        if lot["last"]:
            worker.span = None
            self._requeue(span.part(worker.answered))
            self._resize()
            if self.launch.fresh:
                self._dismiss(worker)

    def _resize(self) -> None:
        # A side with its own batching has a cost per batch to spread, but its whole batch may share one time limit.
        seconds = min(1.0, self.timeout / 10) if self.hello and self.hello.batched else SLICE / 2
        fitting = min(int(seconds / max(self._per_case, 1e-9)), _MAX_BATCH_BYTES // (self._bytes_per_case + 1))
        self._batch = max(1, min(_GROWTH * self._batch, _MAX_BATCH, fitting))

    def on_tick(self, elapsed: float, *, weigh: bool) -> None:
        limits = self._runner.limits
        for worker in list(self.workers):
            process = worker.process
            if process.ended():
                self._last_words(worker)
                continue
            position = process.position
            busy = worker.span is not None or worker.leaving or not worker.ready
            worker.waited = worker.waited + elapsed if busy and WAITING != position == worker.position else 0.0
            worker.position = position
            allowed = self.timeout if worker.span else _TEARDOWN_SECONDS if worker.ready else limits.start_timeout
            if worker.waited > allowed:
                process.abandon()
                self._lose(worker, Kind.TIMED_OUT, f"no answer after {allowed:g} s")
            elif weigh and busy and process.memory(with_children=worker.waited > SLICE) > limits.max_memory:
                self._lose(worker, Kind.CRASHED, f"used more than {limits.max_memory >> 20:,} MB; see --max-memory")

    def _last_words(self, worker: Worker) -> None:
        for _ in range(8):  # more than a socket can hold
            if worker in self.workers:
                self.on_readable(worker)
        if worker in self.workers:
            self._lose(worker, Kind.CRASHED, None)

    def _lose(self, worker: Worker, kind: Kind, why: str | None) -> None:
        position = case_in(worker.position if why else worker.process.position)
        ending, printed = self._remove(worker, grace=0.0 if why else 1.0)
        span, outcome = worker.span, Outcome(kind, message=why or ending, **printed)  # type: ignore[arg-type]
        if not worker.ready and not worker.leaving:
            self._failed_starts += 1
            if self.hello is None or self._failed_starts >= _MAX_MISHAPS:
                said = "\n".join((outcome.stdout + outcome.stderr).splitlines()[-10:])
                raise refusal(self.launch, "load", f"{outcome.message}\n{said}".rstrip())
        if span is None or span.feed.closed:
            return
        rest, position = span.part(worker.answered), position - worker.answered
        if position < 0 and span.mishaps < _MAX_MISHAPS:
            self._requeue(evolve(rest, mishaps=span.mishaps + 1, limit=1 if span.mishaps else span.limit))
        elif self._unclear_whose(len(rest)):
            # Any case of a side's own batch may be to blame. Halving finds a crash, but each hang costs a time limit.
            self._requeue(evolve(rest, limit=1 if kind is Kind.TIMED_OUT else len(rest) // 2))
        else:
            position = max(position, 0)
            if len(span) > 1:
                outcome = evolve(outcome, stdout="", stderr="")  # other cases printed some of it
            span.feed.deliver(rest.start + position, [outcome])
            self._requeue(rest.part(0, position), rest.part(position + 1))

    def _unclear_whose(self, unanswered: int) -> bool:
        return bool(self.hello and self.hello.batched and not self.hello.in_turn and self.repeatable and unanswered > 1)


def answers_from(raw: list[Any], runner: "Runner", launch: Launch) -> list[Answer]:
    """What a worker sent as answers, without scratch paths and secrets."""
    if dict in set(map(type, raw)):
        for fields in raw:
            if type(fields) is dict and "message" in fields:
                fields["message"] = steady(fields["message"], runner.scratch)
        raw = [Outcome(**fields) if type(fields) is dict else fields for fields in raw]
    return list(map(launch.mask.answer, raw)) if launch.mask else raw


def refusal(launch: Launch, stage: str, message: str, hint: str | None = None, missing: bool = False) -> OracleError:
    """The error for a side that cannot do `stage`, such as "load"."""
    return (Missing if missing else OracleError)(f"cannot {stage} {launch.name}: {message}", hint=hint)
