"""Runs a side in this process, for a debugger. Nothing is isolated, captured or timed out."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from oracle.adapter import context
from oracle.runner.feed import Feed
from oracle.runner.launch import Hello, worker_settings
from oracle.runner.layout import source_folders
from oracle.runner.pool import Pool, answers_from, refusal
from oracle.worker.serve import fatal
from oracle.worker.session import Session


class InProcessPool(Pool):
    """A pool without workers, for `--in-process`."""

    _session: Session | None = None

    def start(self) -> None:
        if self._session:
            return
        launch, limits = self.launch, self._runner.limits
        if launch.environment or launch.env or launch.cwd or launch.fresh:
            raise refusal(launch, "load", "it needs a process of its own", "drop --in-process")
        if str(limits.root) not in sys.path:
            sys.path.insert(0, str(limits.root))
        sys.path += [folder for folder in source_folders(limits.root) if folder not in sys.path]
        self._settings = worker_settings(launch, limits, Path(tempfile.mkdtemp(dir=self._runner.scratch)))
        try:
            self._session = Session(self._settings, [0])
            self.hello = Hello(**self._session.hello())
        except (Exception, SystemExit) as error:
            raise refusal(launch, "load", **fatal(error)) from None

    def submit(self, feed: Feed, ids: Sequence[str], payloads: Sequence[bytes]) -> None:
        self.start()
        assert self._session
        vars(context).update(self._settings["context"])
        self._session.answers.detailed = feed.detailed
        context.repeating, done = feed.repeating, 0
        while done < len(ids):
            for raw, _ in self._session.run(ids[done:], payloads[done:], reproducing=feed.reproducing):
                if any(type(answer) is dict and answer.get("error") == "KeyboardInterrupt" for answer in raw):
                    raise KeyboardInterrupt
                feed.deliver(feed.submitted + done, answers_from(raw, self._runner, self.launch))
                done += len(raw)
        feed.submitted += done
        self.notes.update(self._session.adapter.notes)
        self.repeatable &= self._session.adapter.repeatable

    def leave(self) -> None:
        session, self._session = self._session, None
        try:
            if session:
                vars(context).update(self._settings["context"])
                session.adapter.teardown()
        finally:
            vars(context).clear()  # this process goes on, and the run's scratch folder does not

    def abort(self) -> None:
        self._session = None
        vars(context).clear()
