"""A side that cannot work in a fork, loaded in this process. It keeps its time limit and its own plain state."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oracle.adapter import context
from oracle.core.outcomes import Answer, Kind, Outcome
from oracle.runner.exits import exits_refused
from oracle.runner.feed import Span
from oracle.runner.launch import Hello, Launch, worker_settings
from oracle.runner.library_state import LibraryState
from oracle.runner.own_state import OwnState
from oracle.runner.pool import answers_from, refusal
from oracle.runner.watchdog import Watchdog
from oracle.worker.serve import fatal
from oracle.worker.session import BETWEEN_CASES, Session

if TYPE_CHECKING:
    from oracle.runner.loop import Runner


class Resident:
    """A side that runs in this process. `others` are the run's other sides, and `reason` says why it is here."""

    def __init__(self, runner: "Runner", launch: Launch, others: Sequence[Launch], reason: str) -> None:
        self.launch = launch
        self.note = f"{launch.name} ran in the test's own process, without crash isolation, because {reason}"
        self._runner = runner
        self._state = OwnState(launch, others)
        self.libraries = LibraryState(launch, others)
        self._settings = worker_settings(launch, runner.limits, Path(tempfile.mkdtemp(dir=runner.scratch)))
        self._counter = [0]
        try:
            with self._running(), Watchdog(self._counter, runner.limits.start_timeout, launch.name) as watchdog:
                self.session = Session(self._settings, self._counter)
                self.hello = Hello(**self.session.hello())
        except (Exception, SystemExit) as error:
            raise refusal(launch, "load", **fatal(error)) from None
        if watchdog.late:
            raise refusal(launch, "load", f"no answer after {runner.limits.start_timeout:g} s")

    def run(self, span: Span, timeout: float) -> list[Answer]:
        """The answers to the first cases of the span: as many as a worker would hand in at once."""
        self.session.answers.detailed, self._counter[0] = span.feed.detailed, BETWEEN_CASES
        raw = []
        with self._running(), Watchdog(self._counter, timeout, self.launch.name) as watchdog:
            context.repeating = span.feed.repeating
            for lot, _ in self.session.run(span.ids, span.payloads, reproducing=span.feed.reproducing):
                raw += lot
        if any(type(answer) is dict and answer.get("error") == "KeyboardInterrupt" for answer in raw):
            raise KeyboardInterrupt
        answers = answers_from(raw, self._runner, self.launch)
        for position in sorted(watchdog.late):
            if position <= len(answers):
                answers[position : position + 1] = [Outcome(Kind.TIMED_OUT, message=f"no answer after {timeout:g} s")]
        return answers

    def close(self) -> None:
        try:
            with self._running():
                self.session.adapter.teardown()
        except Exception as error:
            raise refusal(self.launch, "tear down", **fatal(error)) from None
        finally:
            if loop := self.session.answers._loop:  # a worker's ends with its process
                loop.close()

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(exits_refused(self.launch.name))
            stack.enter_context(self.libraries.watched())
            stack.enter_context(self._state.in_place())
            stack.callback(vars(context).clear)
            vars(context).update(self._settings["context"])
            if asyncio := sys.modules.get("asyncio"):
                # The loop of an async test is blocked in this call, and would keep an async side from running its own.
                stack.callback(asyncio._set_running_loop, asyncio._get_running_loop())
                asyncio._set_running_loop(None)
            yield
