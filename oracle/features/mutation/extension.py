"""Mutation as the last part of a run: it keeps the cases that agreed, and then tries them on each mutant."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from random import Random
from typing import Any

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.outcomes import outcome_of
from oracle.core.results import MutationScore, Survivor
from oracle.core.verdict import Standing
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.errors import OracleError
from oracle.features.mutation.mutants import Mutant
from oracle.features.mutation.options import Mutating
from oracle.features.mutation.sides import hosts_for, is_python, judges_of, trials_for
from oracle.features.mutation.sources import Sources, read_sources, shown
from oracle.features.mutation.trials import Case, Fate, Trials, Unscorable
from oracle.plan.comparison import Comparison
from oracle.report.words import percent, plural, some

_MOST_BYTES = 512 << 20
_MUTANTS_PER_HOST = 12
_AGREEING = (Standing.AGREED, Standing.BOTH_RAISED)


class Mutation(Extension):
    """Scores a comparison by the planted bugs that it catches."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path, *, asked: Mutating, search: float | None) -> None:
        super().__init__(comparison, scratch)
        self._asked, self._search = asked, search
        self._cases: list[list[Case]] = [[] for _ in self.comparison.subjects]
        self._room = _MOST_BYTES
        if self.options.in_process or self.options.update:
            flag = "--update" if self.options.update else "--in-process"
            raise OracleError(f"oracle mutate does not go with {flag}", hint="drop it")

    def on_start(self, run: Running) -> None:
        self._run = run
        self._sources = [self._sources_of(subject) for subject in self.comparison.subjects]

    def _sources_of(self, subject: int) -> Sources:
        run, file = self._run, self._run.hellos[subject].file
        label = self.comparison.labels[subject]
        if not is_python(run.launches[subject]):
            hint = "name the subject as module:function or file.py:function, or choose other comparisons with -k"
            raise OracleError(f"cannot mutate {label}: bugs are planted in Python that a worker imports", hint=hint)
        if not (self._asked.source or (file and file.endswith(".py"))):
            raise OracleError(f"{label} has no Python file of its own", hint="name its code with --source PATH")
        names, messages = self._asked.source or [str(file)], self.options.rules.errors == "message"
        return read_sources(names, Path.cwd(), messages=messages, sparing=judges_of(run.launches[subject]))

    def on_batch(self, batch: Batch) -> None:
        run = self._run
        for case, payload, row in batch.rows():
            if self._room < 0:
                return
            self._room -= len(payload) + sum(len(outcome_of(each).blob or b"") for each in row)
            for subject, kept in enumerate(self._cases):
                ours, reference = row[subject], row[run.pairing.against(subject, row)]
                same = type(ours) is bytes and ours == reference and self.comparison.criterion.equal_bytes_agree
                if same or run.trial(subject, case, payload, row).verdict.standing in _AGREEING:
                    kept.append(Case(case, payload, reference, ours))

    def finish(self, ended: Ended) -> Contribution:
        if (failed := ended.has_findings()) or ended.hollow:
            state = "has findings" if failed else "is hollow"
            return Contribution(notes=[f"no mutation score: the comparison {state} before any bug is planted"])
        try:
            return self._score(ended)
        except Unscorable as reason:
            return Contribution(hollow=[Hollow("mutation", f"no mutation score: {reason.args[0]}", *reason.args[1:])])

    def _score(self, ended: Ended) -> Contribution:
        subject = ended.subject
        run, sources, cases = self._run, self._sources[subject], self._cases[subject]
        if not sources.mutants:
            raise Unscorable("the source has nothing to mutate", "name the code that does the work with --source PATH")
        if not cases:
            raise Unscorable("no case agreed, known findings aside")
        if not run.pools[subject].repeatable:
            raise Unscorable("the subject's cases change state, and each mutant would run them again")
        run.set_phase("finding what the cases reach")
        with closing(hosts_for(run, sources, 1 + len(sources.mutants) // _MUTANTS_PER_HOST)) as hosts:
            trials = trials_for(run, subject, hosts, cases, sources.mutants)
            if not trials.surveys[subject].imported:
                hint = f"it was loaded from {run.hellos[subject].file}; name the code that it runs with --source PATH"
                raise Unscorable("the subject imports none of the source", hint)
            mutants = [mutant for mutant in sources.mutants if not trials.only_in_reference(mutant)]
            count = min(self._asked.max_mutants or len(mutants), len(mutants))

            def progress(done: int) -> None:
                run.set_phase(f"mutant {done:,} of {count:,}")

            fates = trials.fates(self._chosen(mutants, count), progress)
            run.runner.leave()
        parts = [*sources.parts, *self._other_files(subject, trials)]
        if len(fates) < len(mutants):
            parts.append(f"a sample of {len(fates):,} of its {len(mutants):,} mutants")
        caveats = list(self._caveats(ended, trials, fates, len(sources.mutants) - len(mutants)))
        valid = {mutant: fates[mutant] for mutant in mutants if fates.get(mutant, Fate.INVALID) is not Fate.INVALID}
        added = self._report(subject, valid, parts, list(trials.surveys))
        return evolve(added, notes=[*caveats, *added.notes])

    def _chosen(self, mutants: list[Mutant], count: int) -> Iterator[Mutant]:
        """In a seeded order, so that any first few are a fair sample."""
        options = self.options
        shuffled = Random(options.seed).sample(mutants, count)
        deadline = time.monotonic() + (options.max_time or float("inf"))
        return takewhile(lambda mutant: mutant is shuffled[0] or time.monotonic() < deadline, shuffled)

    def _other_files(self, subject: int, trials: Trials) -> Iterator[str]:
        """The subject's own files that it loads, and that are not in the source."""
        sources, ours = self._sources[subject], Path(__file__).resolve().parents[2]
        loaded = {os.path.realpath(file) for file in trials.surveys[subject].files if file.endswith(".py")}
        others = [file for file in sorted(loaded - sources.texts.keys()) if not Path(file).is_relative_to(ours)]
        if others := [shown(file) for file in others if os.path.isfile(file) and os.path.getsize(file)]:
            yield f"not {some(others, len(others))}"

    def _caveats(self, ended: Ended, trials: Trials, fates: dict[Mutant, Fate], foreign: int) -> Iterator[str]:
        if self._room < 0:
            kept = len(self._cases[ended.subject])
            yield f"mutants met only the first {kept:,} cases, which fill {_MOST_BYTES >> 20} MB"
        if known := ended.disagreed:
            yield f"{plural(known, 'case')} with a known finding took no part in mutation"
        if trials.unsteady:
            yield f"{plural(len(trials.unsteady), 'case')} disagreed when run again, and took no part in mutation"
        if doubted := sum(fate is Fate.DOUBTED for fate in fates.values()):
            yield f"the survivors include {plural(doubted, 'mutant')} whose catch could not be confirmed"
        if foreign:
            yield f"left out: {plural(foreign, 'mutant')} of code that only the reference runs"

    def _report(self, subject: int, fates: dict[Mutant, Fate], parts: list[str], planted_in: list[int]) -> Contribution:
        texts, floor = self._sources[subject].texts, self._asked.min_score
        if not fates:
            raise Unscorable("the source has nothing of the subject's to mutate", "name its code with --source PATH")
        survivors: dict[Mutant, dict[str, Any]] = {
            mutant: {
                "path": shown(mutant.path),
                "line": mutant.line,
                "diff": mutant.diff(texts[mutant.path]),
                "reached": fate is not Fate.UNREACHED,
            }
            for mutant, fate in fates.items()
            if fate is not Fate.CAUGHT
        }
        total, caught = len(fates), len(fates) - len(survivors)
        hollow, notes = [], []
        if floor is not None and 100 * caught < floor * total:
            message = (
                f"the comparison caught {percent(100 * caught / total)} of the mutants, under --min-score {floor:g}"
            )
            hollow.append(Hollow("min-score", message, "add cases that catch the survivors; --search finds some"))
        if self._search and survivors:
            from oracle.features.mutation.hunt import Hunt

            hunt = Hunt(self._run, subject, self._sources[subject], planted_in)
            hunt.offer(survivors, self._search)
            notes = hunt.notes
        left = tuple(Survivor(**entry) for entry in survivors.values())
        score = MutationScore(total=total, caught=caught, partial="; ".join(parts) or None, survivors=left)
        return Contribution(fields={"mutation": score}, hollow=hollow, notes=notes)
