"""`oracle diff` as part of a run: it replays the recorded calls, searches for more, and says how much it has seen."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.core.verdict import Standing
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.environments.changes import Changes
from oracle.errors import OracleError
from oracle.features.diff.call import parsed
from oracle.features.diff.causes import Causes
from oracle.features.diff.criterion import NEW_NAME, UNREAD, CallCriterion, function_of, trace_of
from oracle.features.diff.gathering import Gatherer, tests_failed
from oracle.features.diff.options import Asked
from oracle.features.diff.reach import Reach, unused_releases
from oracle.features.diff.reading import is_unread, read_further
from oracle.features.diff.recordings import Recorded
from oracle.features.diff.replay_queue import ReplayQueue
from oracle.features.diff.search import Search
from oracle.features.diff.versions import Versions
from oracle.inputs.source import Offer, Source, Supply
from oracle.plan.comparison import Comparison
from oracle.report.escape import one_line
from oracle.report.words import plural, some
from oracle.runner.launch import Launch
from oracle.state import last_run
from oracle.triage.causes import Cause
from oracle.triage.collect import Member as Shown
from oracle.triage.criterion import Trial
from oracle.triage.symptoms import digest, symptoms_of
from oracle.worker.diff.recorder import SAMPLED
from oracle.worker.diff.statements import reading
from oracle.worker.diff.survey import CONSTANT, Member

_ROUND = 100
_RECORDED_SECONDS, _INVENTED_SECONDS = 0.5, 0.05
"""The processor time for one call. Most invented calls that take longer would never end."""
_CHANGED_ITEMS, _RECORDED_ITEMS, _INCIDENTAL_ITEMS = 1_000_000, 100_000, 10_000
"""How far to read an iterator: a recorded call's result that runs changed code, that of another, and any other."""
_READING_SHARE = 0.25
"""The most of the search's time that goes to reading invented calls' iterators further."""
_SPARE_SECONDS = 3.0
"""For recorded calls that are unlikely to reach a change, once the run has a finding."""
_REPLAY_SECONDS = 20.0
"""What recording and replaying take beyond this comes out of the search's time, up to half of that."""


class Calls(Source):
    """The inputs of `oracle diff`. The extension runs them itself, since it must confirm what differs."""

    def offers(self, supply: Supply) -> Iterator[Offer]:
        yield from ()

    def describe(self) -> str:
        return "recorded and invented calls"


class Diff(Extension):
    """Without `asked` it only sets the sides up, for calls that are given as inputs."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path, asked: Asked | None = None) -> None:
        super().__init__(comparison, scratch)
        self._asked, self._watched = asked, scratch / "watched.json"
        self._packages = comparison.sides[0].argument.split(",")
        self._ids: dict[str, str] = {}
        """The case id of each recorded call."""
        self._notes: list[str] = []
        self._hollow: list[Hollow] = []
        self._functions: Counter[str] = Counter()
        self._misused: Counter[str] = Counter()
        self._partly_read: Counter[str] = Counter()
        self._plainest_misuse: Trial | None = None
        self._stopped: set[str] = set()
        self._invented = self._of_new_names = 0
        self._used_release = False
        self._reading_seconds = _READING_SHARE * asked.search if asked else 0.0

    def launch(self, side: int, launch: Launch) -> Launch:
        return evolve(launch, options={"messages": launch.messages, "watched": str(self._watched)})

    def on_start(self, run: Running) -> None:
        if not self._asked:
            return
        self._run, self._versions = run, Versions(run)
        self._files: list[dict[str, str]] = self._versions.ask("files")
        for package in self._packages:
            starts = tuple(package.replace(".", "/") + end for end in "/.")
            if not any(name.startswith(starts) for files in self._files for name in files):
                raise OracleError(f"there is no package {package}", hint="give the name that is imported")
        self._changes = Changes(*self._files)
        self._watched.write_text(json.dumps(self._changes.watched()))
        new_api, old_api = self._versions.ask("members")
        self._reach = Reach(self._changes, self._files, (new_api, old_api), self.comparison.root)
        self._name_checks = list(_name_checks(new_api, old_api))
        shared = {name: _shared(each, old_api[name]) for name, each in new_api.items() if name in old_api}
        self._search = Search(shared, self._changes, self.options.seed)
        self._causes = Causes(self._versions, self._changes, self._search, self._announce, shrinks=self._asked.shrinks)
        criterion = self.comparison.criterion
        assert isinstance(criterion, CallCriterion)
        criterion.cause_of, criterion.places = self._causes.cause_of, self._places

    def after_inputs(self) -> None:
        if not self._asked:
            return
        began = time.monotonic()
        recorded = self._gather(self._asked)
        try:
            self._run.set_phase("replaying")
            self._replay([*self._name_checks, *recorded], in_full=not self._asked.search)
            overrun = max(time.monotonic() - began - _REPLAY_SECONDS, 0)
            self._run.set_phase("searching")
            self._see(self._versions.start(self._last_examples(), _RECORDED_SECONDS)(), invented=True)
            self._invent(max(self._asked.search - overrun, self._asked.search / 2))
        finally:
            # Only now is it settled which change each of these is blamed on.
            self._count(list(self._causes.trials()))
        self._causes.find_examples()

    def _last_examples(self) -> list[str]:
        """The calls of the last run's findings, so that a search with less luck cannot lose one."""
        last = last_run.previous(Path.cwd() / last_run.FOLDER)
        entries = [each for each in (last.comparisons if last else ()) if each.name == self.comparison.name]
        stored = [each.example.stored for entry in entries for each in entry.findings if each.example]
        return [call for call in stored if isinstance(call, str) and reading(call, None) not in self._ids]

    def _gather(self, asked: Asked) -> list[Recorded]:
        gatherer = Gatherer(asked, self._packages, self.comparison.root, _say, cache=not self.options.no_cache)
        found: list[Recorded] = []
        made = list(gatherer.recordings(self._run.launches, {*self._files[0].values(), *self._files[1].values()}))
        for each in made:
            found += each.calls
            if each.status and each.last_words and "no tests ran" not in each.last_words:
                count = plural(sum(bool(one.call) for one in each.calls), "call")
                self._notes.append(f"`{each.command}` failed, and gave {count}: {each.last_words}")
        fruitful = {each.command for each in made if any(one.call for one in each.calls)}
        named = bool(asked.commands or asked.folders)
        # A project may lack tests, but a run that lost those which it has knows too little.
        counted_on = {each.command: each.last_words for each in made if named or tests_failed(each)}
        for command, last_words in counted_on.items():
            if command not in fruitful:
                message = f"`{command}` made no call that could be recorded" + f": {last_words}" * bool(last_words)
                hint = None if named else "install what the tests need, or name another command with --from"
                self._hollow.append(Hollow("min-cases", message, hint))
        if not (named or fruitful):
            self._notes.append("pytest and the doctests made no call; name a command that does with --from")
        if sampled := list(dict.fromkeys(each.place for each in found if each.needs == SAMPLED)):
            self._notes.append(f"only a sample of the many calls at {some(sampled, len(sampled))} was recorded")
        lacks = {(each.place, each.needs) for each in found if each.needs != SAMPLED}
        if lost := Counter(needs for _, needs in lacks if needs):
            reasons = [
                f"{needs} ({count})" for needs, count in sorted(lost.items(), key=lambda item: (-item[1], item[0]))
            ]
            self._notes.append(
                f"calls on {plural(lost.total(), 'line')} were not recorded, for {some(reasons, len(reasons))}"
            )
        return [each for each in found if each.call]

    def _replay(self, recorded: Iterable[Recorded], *, in_full: bool) -> None:
        """Run the recorded calls, and first those that are like one which has reached a change."""
        places: dict[str, str] = {}
        for each in recorded:
            if each.call not in self._ids:
                self._ids[each.call] = f"{each.place} #{digest(each.call)[:6]}"
                places[each.call] = each.place
        queue = ReplayQueue(places)
        self._compare_recorded(queue, lambda: queue.take_promising(_ROUND))
        began = time.monotonic()

        def spare_lot() -> Sequence[str]:
            # That these cannot differ is a guess, so only a run that is red already may leave some out.
            needed = in_full or not self._changes.all or not self._causes.has_finding()
            has_time = needed or time.monotonic() < began + _SPARE_SECONDS
            return queue.take_promising(_ROUND) or queue.take_others(_ROUND * has_time)

        self._compare_recorded(queue, spare_lot)
        if queue:
            left = plural(len(queue), "recorded call")
            self._notes.append(f"left out {left} after the first finding; --search 0 replays them all")
        self._causes.find_examples()

    def _compare_recorded(self, queue: ReplayQueue, next_lot: Callable[[], Sequence[str]]) -> None:
        for trials in self._rounds(next_lot, _RECORDED_SECONDS):
            queue.reached(self._see(trials, invented=False))
            if not self._causes.examples():
                self._causes.find_examples(most=1)

    def _invent(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds

        def next_lot() -> Sequence[str]:
            return self._search.calls(_ROUND, self._causes.blamed()) if time.monotonic() < deadline else ()

        for trials in self._rounds(next_lot, _INVENTED_SECONDS):
            self._see(trials, invented=True)
            self._causes.find_examples()

    def _rounds(self, next_lot: Callable[[], Sequence[str]], seconds: float) -> Iterator[list[Trial]]:
        """The trials of one lot after another. The sides work on the next while this process looks at the last."""
        running = self._versions.start(lot, seconds) if (lot := next_lot()) else None
        while running:
            following = self._versions.start(lot, seconds) if (lot := next_lot()) else None
            yield running()
            # What the last lot has shown may lead to more calls, where there seemed to be none left.
            running = following or (self._versions.start(lot, seconds) if (lot := next_lot()) else None)

    def _see(self, trials: Iterable[Trial], *, invented: bool) -> list[str]:
        """Count the calls that agree, and hand on those that differ. Gives those that reached a change."""
        counted, reaching = [], []
        for first in trials:
            trial = self._read_further(first, invented=invented)
            if trial.verdict.disagreed and invented and self._search.is_misuse(trial):
                self._misused[function_of(trial.subject, trial.reference)] += 1
                self._plainest_misuse = min(self._plainest_misuse or trial, trial, key=self._oddness)
                continue
            if trial.verdict.disagreed and (true := self._causes.see(trial, invented=invented)):
                trial = true
            if trial.verdict.cause == NEW_NAME:  # the tests of a large addition must not make the run hollow
                self._of_new_names += not invented
                continue
            reached = self._causes.reached(trial.subject, trial.reference)
            if trial.verdict.standing is not Standing.UNSUPPORTED or is_unread(trial):
                reaching += [first.case] * bool(reached)
                self._search.see(trial if trial.case == first.case else first, reached, recorded=not invented)
                if is_unread(trial) and not invented:
                    self._partly_read[function_of(trial.subject, trial.reference)] += 1
            if trial.verdict.standing is Standing.UNSUPPORTED:
                if not invented or (trace_of(trial.reference).stopped and trial.verdict.cause not in self._stopped):
                    self._stopped.add(trial.verdict.cause)
                    counted.append(trial)
                continue
            # A line that chokes on an invented argument in both versions has shown nothing of what it does.
            refused = invented and trial.verdict.standing is Standing.BOTH_RAISED
            is_first = not (refused and trial.reference.kind is Kind.FAILED) and self._reach.add(reached)
            if not trial.verdict.disagreed:
                self._causes.see_agreement(reached)
                counted += [trial] * (is_first or not refused)
        self._count(counted)
        return reaching

    def _read_further(self, trial: Trial, *, invented: bool) -> Trial:
        def most(so_far: Trial) -> int:
            if invented or so_far.verdict.cause != UNREAD:
                return _INCIDENTAL_ITEMS
            return _CHANGED_ITEMS if self._causes.reached(so_far.subject, so_far.reference) else _RECORDED_ITEMS

        if not invented:
            return read_further(trial, self._versions, _RECORDED_SECONDS, most)
        if self._reading_seconds > 0 and is_unread(trial):
            began = time.monotonic()
            trial = read_further(trial, self._versions, _INVENTED_SECONDS, most)
            self._reading_seconds -= time.monotonic() - began
        return trial

    def _oddness(self, trial: Trial) -> tuple[bool, int]:
        return not self._search.is_usual(trial), len(trial.case)

    def _count(self, trials: Sequence[Trial]) -> None:
        def set_aside(trial: Trial) -> Outcome | None:
            unsupported = trial.verdict.standing is Standing.UNSUPPORTED
            return Outcome(Kind.UNSUPPORTED, message=trial.verdict.cause) if unsupported else None

        compared = [trial for trial in trials if trial.verdict.standing is not Standing.UNSUPPORTED]
        self._functions.update(function_of(trial.subject, trial.reference) for trial in compared)
        self._used_release |= any(
            trace_of(side).used_release for trial in compared for side in (trial.subject, trial.reference)
        )
        self._invented += sum(reading(trial.case, None) not in self._ids for trial in compared)
        answers = [
            [set_aside(each) or side for each, side in zip(trials, sides, strict=True)]
            for sides in ([each.subject for each in trials], [each.reference for each in trials])
        ]
        self._run.count(Batch([self._id(each.case) for each in trials], [each.payload for each in trials], answers))

    def _id(self, call: str) -> str:
        return self._ids.get(reading(call, None)) or f"invented #{digest(call)}"

    def regroup(self, subject: int, causes: list[Cause], apart: Callable[[Cause], object]) -> list[Cause]:
        examples = self._causes.examples() if self._asked else {}
        for cause in causes:
            # Where a known finding covers the cause's other calls, the example must be one of those that are left.
            if (example := examples.get(cause.key[0])) and not apart(cause):
                cause.example = Shown(evolve(example, case=cause.lead.trial.case), symptoms_of(example)[0])
        return causes

    def _announce(self, trial: Trial) -> None:
        _say(f"found: {function_of(trial.subject, trial.reference)} {self.comparison.criterion.title(trial, '')}")

    def _places(self, trial: Trial) -> list[str]:
        found = self._causes.lines_to_look_at(trial)
        return self._reach.spans(found[0].file, found[1])[:3] if found else []

    def finish(self, ended: Ended) -> Contribution:
        if not self._asked:
            return Contribution()
        notes = list(dict.fromkeys(self._notes))
        if self._of_new_names:
            notes.append(f"left out {plural(self._of_new_names, 'call')} with a name or a parameter that is new")
        if self._partly_read:
            count, names = plural(self._partly_read.total(), "call"), list(self._partly_read)
            notes.append(
                f"only the first items were compared in {count} to {some(names, len(names))}: "
                "an iterator is endless, or a value is too large to read"
            )
        if trial := self._plainest_misuse:
            count, names = (
                plural(self._misused.total(), "invented call"),
                [name for name, _ in self._misused.most_common()],
            )
            call = "; ".join(line for line in trial.case.split("\n") if not line.startswith("import "))
            notes.append(
                f"the old version fails on {count} to {some(names, len(names))}, and the new one ends in another way: "
                f"{one_line(call, 120)} {self.comparison.criterion.title(trial, '')}"
            )
        lines, hollow = self._reach.account()
        calls = plural(self._functions.total(), "call") + f" ({self._invented:,} invented)" * bool(self._invented)
        notes.append(f"compared {calls} to {plural(len(self._functions), 'function')}; {lines}")
        read = {each.place for each in self._name_checks}
        if self._functions and self._functions.keys() <= read and not (hollow or self._changes.all):
            hint = "name a command that calls the package's public functions, with --from"
            hollow = [Hollow("changed-lines", "only constants were compared, and no function was called", hint)]
        if self.options.min_values and not (hollow or self._changes.all or self._used_release):
            hollow = unused_releases(self._run.launches)
        return Contribution(notes=notes, hollow=[*self._hollow, *hollow])


def _say(line: str) -> None:
    print(one_line(line, 400), file=sys.stderr, flush=True)


def _shared(new: Member, old: Member) -> Member:
    """The member with the parameters that the old version has, since no caller can rely on others."""
    return old._replace(place=new.place)


def _name_checks(new: Mapping[str, Member], old: Mapping[str, Member]) -> Iterator[Recorded]:
    """Calls that only read a name: each constant, and each name that the new version does not seem to have."""
    for name, member in old.items():
        owner = name.rpartition(".")[0]
        if member.incidental and name not in new:
            continue
        # What a class inherits is checked where it is defined, unless the class has its own now.
        inherited = member.inherited and (name not in new or new[name].inherited)
        if not inherited and (member.kind == CONSTANT or name not in new) and parsed(name):
            module = owner.rpartition(".")[0] if owner in old else owner
            yield Recorded(
                name, f"import {module}\n{name}" if member.kind == CONSTANT else f"import {module}\n{name} is None"
            )
