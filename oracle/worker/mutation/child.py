"""Runs one job in a fork of the host, and logs what it sees."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from contextlib import nullcontext, suppress
from time import monotonic

from oracle.adapter import Adapter, context
from oracle.worker.answers import fields_of
from oracle.worker.effects import Effects
from oracle.worker.identity import is_library
from oracle.worker.mutation.jobs import DONE, ENDED, ENOUGH, Answered, Broke, Entry, Job, Loaded, Reached
from oracle.worker.mutation.program import packages_of, record_reach, substitute
from oracle.worker.serve import fatal
from oracle.worker.wrappers import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import NoReturn

    from oracle.worker.mutation.host import Host
    from oracle.worker.protocol import RawAnswer
    from oracle.worker.session import Session


class Child:
    """The process that runs one job's cases at these `positions`."""

    def __init__(self, host: Host, job: Job, codes: dict[str, CodeType], positions: range) -> None:
        self._host, self._job, self._codes, self._positions = host, job, codes, positions
        self._ids, self._payloads, self._expected = host.stored(job.table)
        self._imported: list[str] = []
        self._reached: set[int] = set()

    def live(self) -> NoReturn:
        try:
            self._log = os.open(self._job.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            try:
                self._work(self._load())
            except BaseException as error:
                self._write(Broke(fatal(error)["message"]))
        finally:
            os._exit(70)

    def _load(self) -> Session:
        substitute(self._host.programs, self._code_for)
        record_reach(self._reached)
        effects, started = Effects() if self._job.watch else None, monotonic()
        signal.setitimer(signal.ITIMER_PROF, self._job.load_limit)
        with effects or nullcontext():
            session = self._host.load()
        session.answers.detailed, context.repeating = self._host.side.detailed, True
        if not self._job.load_limit:  # the limits are still to be worked out from this
            seconds, alone = monotonic() - started, self._host.side.fresh or self._host.own_packages
            self._write(Loaded(seconds, bool(effects and not alone and _is_inert(effects, session.adapter))))
        return session

    def _work(self, session: Session) -> None:
        os.register_at_fork(after_in_child=lambda: setattr(session, "forked", True))
        ending = self._survey(session) if self._job.sites is not None else self._compare(session)
        self._host.position[0] = next(code for code, name in ENDED.items() if name == ending)
        session.adapter.teardown()

    def _code_for(self, path: str) -> CodeType:
        self._imported.append(path)
        program, sites = self._host.programs[path], self._job.sites
        return self._codes.get(path) or (program.code if sites is None else program.probed(sites.get(path, {})))

    def _answer(self, session: Session, position: int) -> RawAnswer:
        case = self._job.cases[position]
        self._host.position[0] = position
        signal.setitimer(signal.ITIMER_PROF, self._job.case_limit)
        detailed = session.answers.detailed
        if detailed:
            _printed()
        [answer] = [each for lot, _ in session.run([self._ids[case]], [self._payloads[case]]) for each in lot]
        if detailed:
            stdout, stderr = _printed()
            return {**fields_of(answer), "stdout": stdout, "stderr": stderr}
        return answer

    def _compare(self, session: Session) -> str:
        """Log the answers that differ from the unchanged code's, up to the job's limit. Only the parent can judge."""
        cases, room, expected = self._job.cases, self._job.limit, self._expected
        for position in self._positions:
            started = monotonic()
            answer = self._answer(session, position)
            if answer != expected.get(cases[position]):
                self._write(Answered(position, answer, monotonic() - started))
                room -= 1
                if not room:
                    return ENOUGH
        return DONE

    def _survey(self, session: Session) -> str:
        """Log which sites each case reaches."""
        shared, seen = set(self._reached), []
        for position in self._positions:
            self._reached.clear()
            self._answer(session, position)
            seen.append((position, tuple(self._reached)))
        # What a case reaches only the first time fills a cache, through which a bug may show in any later case.
        for position, first in seen if self._imported else ():
            self._reached.clear()
            self._answer(session, position)
            shared.update(self._reached.symmetric_difference(first))
        own = packages_of(self._host.programs) | {"oracle"}
        modules = {name: module for name, module in list(sys.modules.items()) if type(module) is type(sys)}
        libraries = [name for name in modules if name.partition(".")[0] not in own and is_library(modules[name])]
        files = [vars(modules[name]).get("__file__") for name in modules.keys() - libraries]
        self._write(Reached(shared, seen, self._imported, libraries, list(filter(None, files))))
        return DONE

    def _write(self, entry: Entry) -> None:
        data = memoryview(pickle.dumps(entry, 5))  # no buffer, which a fork of the side would copy
        while data:
            data = data[os.write(self._log, data) :]


def _is_inert(effects: Effects, adapter: Adapter) -> bool:
    """Whether one load can serve many mutants: it has set up nothing that one could spoil for the next."""
    if effects.written or not effects.allow_forks():
        return False
    # A set-up of its own may reset a database through C, which no audit event shows.
    plain = {Adapter.setup, Adapter.teardown, Wrapper.setup, Wrapper.teardown}
    while {getattr(adapter.setup, "__func__", None), getattr(adapter.teardown, "__func__", None)} <= plain:
        if not isinstance(adapter, Wrapper):
            return True
        adapter = adapter.inner
    return False


def _printed() -> list[str]:
    """What was printed to stdout and to stderr since the last call."""
    printed = []
    for fd, name in ((1, "stdout"), (2, "stderr")):
        with suppress(OSError, ValueError):
            getattr(sys, name).flush()
        printed.append(os.pread(fd, 1 << 14, 0).decode(errors="backslashreplace"))
        os.ftruncate(fd, 0)
    return printed
