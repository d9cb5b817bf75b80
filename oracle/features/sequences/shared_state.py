"""Finds HTTP sides that keep their state in one place, where each would be credited with the other's writes."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.engine.extension import Batch, Cases, Contribution, Ended, Extension, Running
from oracle.inputs.source import Payload
from oracle.values.payload import Foreign, pack, unpack_builtin
from oracle.worker.sequences.steps import SAFE_METHODS, is_sequence, method_of, references_in, request_of

View = list[Outcome]
"""What one side answers to the reads that watch a write."""

_MOST_WRITES = 20
_MOST_SECONDS = 5.0
_READS_A_WRITE = 2
_MOST_READS = 5_000
_TICK = 1.05
"""Seconds after which a clock in an answer has changed."""
_HINT = "give each side a database or a file of its own; if they are meant to share one, add --min-values 0"


class SharedState(Extension):
    """Sends the first writes to one side at a time, and sees whether another side's answers change meanwhile.

    It watches with GET requests that the cases hold anyway, and stops once a write has shown on each side alone.
    """

    _reason: str | None = None

    def on_start(self, run: Running) -> None:
        self._run = run
        self._reads: dict[bytes, str] = {}
        """The path of each, by its payload."""
        self._watching: list[bytes] = []
        self._restless: set[int] = set()
        """The places in a view of the answers that change by themselves."""
        checks = [hello.case_check for hello in run.hellos]
        # A scenario's reset would wipe out what a read is meant to see.
        self._as_steps = checks == [("steps", "request")] * len(checks) and not any(
            "reset" in side.options for side in self.comparison.sides
        )
        takes_requests = self._as_steps or checks == [("request",)] * len(checks)
        two_servers = takes_requests and len(run.pools) > 1 and not self.comparison.criterion.same_sides
        self._writes_left = _MOST_WRITES if two_servers and self.options.min_values else 0
        self._seconds_left = _MOST_SECONDS

    def stretches(self, cases: Cases) -> Iterator[Cases]:
        ahead = _MOST_READS if self._run.source.exhaustive and not self.options.max_time else 100
        while self._writes_left and (window := list(islice(cases, ahead))):
            written, done = [self._written_by(payload) for _, payload in window], 0
            for index, ((case, payload), paths) in enumerate(zip(window, written, strict=True)):
                if paths and self._reads and self._writes_left and isinstance(payload, bytes):
                    yield iter(window[done:index])
                    self._watch(case, payload, paths)
                    done = index + 1
            yield iter(window[done:])
        yield cases

    def _written_by(self, payload: Payload) -> list[str]:
        """The paths that a case writes to. Its reads are kept."""
        try:
            case = unpack_builtin(payload) if isinstance(payload, bytes) else None
        except Foreign:
            return []
        usual, paths = self.comparison.sides[0].options.get("method"), []
        steps: object = case if isinstance(case, list | tuple) else [case]
        for step in steps if is_sequence(steps) else ():
            method, path = method_of({"method": usual, **step}), str(step.get("path") or "/")
            if method not in SAFE_METHODS:
                paths.append(path)
            elif method == "GET" and len(self._reads) < _MOST_READS and not any(references_in(step)):
                read = {**request_of(step), "method": method}
                self._reads.setdefault(pack([read] if self._as_steps else read), path)
        return paths

    def _watch(self, case: str, payload: bytes, paths: Sequence[str]) -> None:
        """Run and count a case. Each side is read twice before its turn and twice after, in case a read counts too."""

        def nearness(read: bytes) -> tuple[int, int]:
            segments = set(self._reads[read].split("/"))
            return max(len(segments.intersection(path.split("/"))) for path in paths), -len(read)

        began, pools = time.monotonic(), self._run.pools
        self._watching = sorted(self._reads, key=nearness, reverse=True)[:_READS_A_WRITE]
        sides = range(len(pools))
        at_first = [self._view(side) for side in sides]
        before = self._view(0)
        self._restless = self._changed(at_first[0], before)
        answers, afterwards, each_shows_its_own = [], [], True
        for side, pool in enumerate(pools):
            before = self._checked(side, at_first[side], case) if side else before
            answers.append(pool.run([case], [payload]))
            afterwards.append(self._view(side))
            each_shows_its_own &= bool(self._changed(before, afterwards[side]) - self._restless)
        for side in sides[:-1]:
            self._checked(side, afterwards[side], case)
        self._view(sides[-1])
        self._run.count(Batch([case], [payload], answers))
        for index in self._restless:
            del self._reads[self._watching[index]]
        self._seconds_left -= time.monotonic() - began
        self._writes_left -= 1
        if self._reason or each_shows_its_own or self._seconds_left < 0:
            self._writes_left = 0

    def _checked(self, side: int, earlier: View, case: str) -> View:
        """A side's view, which should still be the earlier one, though other sides have been sent the case since."""
        view = self._view(side)
        if not self._reason and (changed := self._changed(earlier, view) - self._restless):
            time.sleep(_TICK)
            self._restless |= self._changed(view, self._view(side))
            if changed := changed - self._restless:
                self._reason = (
                    f"the sides share their state: what {self.comparison.labels[side]} answers to"
                    f" GET {self._reads[self._watching[min(changed)]]} changed when only another was sent case {case}"
                )
        return view

    def _view(self, side: int) -> View:
        return self._run.pools[side].run([""] * len(self._watching), self._watching)

    def _changed(self, before: View, after: View) -> set[int]:
        judge, rules = self.comparison.criterion.judge, self.options.rules
        return {
            index
            for index, pair in enumerate(zip(before, after, strict=True))
            if not {each.kind for each in pair} & {Kind.CRASHED, Kind.TIMED_OUT} and judge(*pair, rules).disagreed
        }

    def finish(self, ended: Ended) -> Contribution:
        if not self._reason:
            return Contribution()
        if ended.has_findings():
            return Contribution(notes=[self._reason])
        return Contribution(hollow=[Hollow("same-sides", self._reason, _HINT)])
