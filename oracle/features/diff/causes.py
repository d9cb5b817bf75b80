"""Confirms the calls that differ, and sorts them by the change that is to blame."""

import time
from collections.abc import Callable, Iterator, Sequence

from attrs import Factory, define, frozen

from oracle.core.outcomes import Kind, Outcome
from oracle.core.verdict import Verdict
from oracle.environments.changes import Change, Changes
from oracle.features.diff.criterion import error_of, function_of, is_in_text, script_for, trace_of
from oracle.features.diff.search import Search
from oracle.features.diff.shrinking import shrink
from oracle.features.diff.versions import Versions
from oracle.triage.criterion import Trial
from oracle.triage.spectrum import Spectrum
from oracle.worker.diff.view import RAISES

_MOST_REFUTED = 20
_CONFIRMING_SHARE = 0.15
_SHRINKING_SECONDS = 0.1
_PLAIN, _DOUBTFUL, _UNUSUAL, _ACCEPTED, _NONE = range(5)
"""How odd a call is as an example, from the best to the lack of any.

It is doubtful if the old version chokes on it, or if it has a float where the tests had integers. One that a known
finding covers comes last, so that it cannot hide the others that the search finds.
"""


@frozen
class Sort:
    """What the calls that probably differ for one reason have in common."""

    changes: frozenset[Change]
    name: str
    """What is gone. Where no changed code tells the cause, the attribute that differs or else the function."""
    manner: tuple[str, str]
    """How each side ends."""
    in_text: bool


@define
class Sighting:
    trials: list[Trial] = Factory(list)
    confirmed: int = _NONE
    """The oddness of its least odd call that was confirmed."""
    refuted: int = 0
    best: Trial | None = None
    oddness: int = _NONE
    """That of the best call. The search goes on for a more convincing one."""
    example: Trial | None = None
    """Its smallest call, where that has been looked for."""
    shown: bool = False
    """True where the example's script was seen to print the difference."""

    def add(self, trial: Trial, oddness: int) -> None:
        self.trials.append(trial)
        if oddness < self.oddness:
            self.example = None
        if not self.best or (oddness, len(trial.case)) < (self.oddness, len(self.best.case)):
            self.best, self.oddness = trial, oddness


class Causes:
    """A trial's `case` is the text of its call here."""

    def __init__(
        self,
        versions: Versions,
        changes: Changes,
        search: Search,
        announce: Callable[[Trial], None],
        *,
        shrinks: bool,
    ) -> None:
        self._versions, self._changes, self._announce, self._shrinks = versions, changes, announce, shrinks
        self._is_misuse, self._is_usual = search.is_misuse, search.is_usual
        self._sightings: dict[Sort, Sighting] = {}
        self._started, self._confirming = time.monotonic(), 0.0
        self._announced: set[str] = set()
        self._spectra = {in_text: Spectrum[Change](doubt=2) for in_text in (False, True)}
        """A change that alters how an object prints is not to blame for its values, nor the reverse."""

    def reached(self, new: Outcome, old: Outcome) -> dict[Change, set[int]]:
        return self._changes.reached(function_of(new, old), [*trace_of(new).lines, *trace_of(old).lines])

    def see_agreement(self, reached: dict[Change, set[int]]) -> None:
        for spectrum in self._spectra.values():
            spectrum.count(reached, disagreed=False)

    def see(self, suspect: Trial, *, invented: bool) -> Trial | None:
        """Check a call that differed in a quick run. If it does not differ after all, give its true trial."""
        sort = self._sort(suspect.subject, suspect.reference, suspect.verdict)
        sighting = self._sightings.setdefault(sort, Sighting())
        oddness = self._oddness(suspect, invented=invented)
        is_known = oddness >= min(sighting.confirmed, sighting.oddness) or sighting.refuted >= _MOST_REFUTED
        if invented and (is_known or self._can_wait(sort, oddness)):
            if sighting.trials:
                self._tally(sort)
            return None
        trial = suspect
        # After one recorded call was confirmed and none refuted, the rest are believed.
        if invented or not sighting.trials or sighting.refuted:
            began = time.monotonic()
            trial = self._versions.carefully(suspect.case)
            self._confirming += time.monotonic() - began
            if not trial.verdict.disagreed or (invented and self._is_misuse(trial)):
                sighting.refuted += _MOST_REFUTED // 4 if suspect.subject.kind is Kind.UNSUPPORTED else 1
                return None if trial.verdict.disagreed else trial
            # Its sort may be another now, as when it fills a cache that an earlier call had filled before.
            oddness = self._oddness(trial, invented=invented)  # what varies is left out only now
            sighting.confirmed = min(sighting.confirmed, oddness)
            sort = self._sort(trial.subject, trial.reference, trial.verdict)
        self._sightings.setdefault(sort, Sighting()).add(trial, oddness)
        self._tally(sort)
        return None

    def _oddness(self, trial: Trial, *, invented: bool) -> int:
        if self._versions.is_accepted(trial):
            return _ACCEPTED
        if not invented:
            return _PLAIN
        if not self._is_usual(trial, floats_too=True):
            return _UNUSUAL
        return _PLAIN if trial.reference.kind is not Kind.FAILED and self._is_usual(trial) else _DOUBTFUL

    def _can_wait(self, sort: Sort, oddness: int) -> bool:
        """More calls for a cause that has a finding get only a share of the time, which leaves the rest for others."""
        busy = self._confirming > _CONFIRMING_SHARE * (time.monotonic() - self._started)
        as_good = (each for each, sighting in self._confirmed() if sighting.oddness <= oddness)
        return busy and self._cause(sort) in map(self._cause, as_good)

    def _tally(self, sort: Sort) -> None:
        for in_text, spectrum in self._spectra.items():
            spectrum.count(sort.changes, disagreed=in_text == sort.in_text)

    def find_examples(self, most: int = 1_000) -> None:
        """Give each cause a small example. That may run less of the changed code, and so point to another cause."""
        for _ in range(most):
            found = {cause: each.oddness if each.shown else _NONE for cause, each in self._best().items()}
            lacking = [
                (each.oddness, len(sort.changes), each.best.case.count("\n"), each, each.best)
                for sort, each in self._confirmed()
                if each.best and not each.example and each.oddness < found.get(self._cause(sort), _NONE)
            ]
            if not lacking:
                return
            *_, sighting, trial = min(lacking, key=lambda row: row[:3])
            example, sighting.shown = self._example(trial)
            sighting.example = example
            cause = self.cause_of(example.subject, example.reference, example.verdict)
            if cause not in self._announced and sighting.oddness != _ACCEPTED:
                self._announced.add(cause)
                self._announce(example)

    def examples(self) -> dict[str, Trial]:
        """The best example of each cause that has one."""
        return {cause: each.example for cause, each in self._best().items() if each.example}

    def has_finding(self) -> bool:
        """Whether a difference is confirmed that no known finding covers, so that the run will be red."""
        return any(each.oddness < _ACCEPTED for _, each in self._confirmed())

    def _best(self) -> dict[str, Sighting]:
        ranked = [
            (not each.shown, each.oddness, len(each.example.case), self._cause(sort), each)
            for sort, each in self._confirmed()
            if each.example
        ]
        return {cause: each for *_, cause, each in sorted(ranked, key=lambda row: row[:3], reverse=True)}

    def trials(self) -> Iterator[Trial]:
        return (trial for _, sighting in self._confirmed() for trial in sighting.trials)

    def blamed(self) -> set[Change]:
        """The changes that have a convincing example."""
        plain = (sort for sort, each in self._confirmed() if each.oddness == _PLAIN)
        return {change for sort in plain if (change := self._blame(sort))}

    def cause_of(self, new: Outcome, old: Outcome, verdict: Verdict) -> str:
        return self._cause(self._sort(new, old, verdict))

    def lines_to_look_at(self, trial: Trial) -> tuple[Change, set[int]] | None:
        change = self._blame(self._sort(trial.subject, trial.reference, trial.verdict))
        return (
            (change, self.reached(trial.subject, trial.reference).get(change) or set(change.lines)) if change else None
        )

    def _confirmed(self) -> list[tuple[Sort, Sighting]]:
        return [(sort, sighting) for sort, sighting in self._sightings.items() if sighting.trials]

    def _sort(self, new: Outcome, old: Outcome, verdict: Verdict) -> Sort:
        manner = error_of(new) or new.kind, error_of(old) or old.kind
        if missing := trace_of(new).missing:
            return Sort(
                frozenset(),
                f"{function_of(new, old)} lacks {missing}" if new.error == "TypeError" else f"gone {missing}",
                ("", ""),
                False,
            )
        changes = frozenset(self.reached(new, old))
        in_text = bool(verdict.differences) and all(map(is_in_text, verdict.differences))
        in_text |= function_of(new, old).endswith((".__repr__", ".__str__"))
        # An attribute that differs does so under every method of its object.
        attributes = [key for each in verdict.differences[:1] for kind, key in each.path if kind == "attr"]
        name = next((f".{key}" for key in attributes if key.isidentifier() and key != RAISES), function_of(new, old))
        return Sort(changes, "" if changes else name, manner, in_text)

    def _cause(self, sort: Sort) -> str:
        change = self._blame(sort)
        return change.name if change else sort.name

    def _blame(self, sort: Sort) -> Change | None:
        """Of the changes that such a call cannot do without, the one whose calls most often differ."""
        if (sighting := self._sightings.get(sort)) and (example := sighting.example):
            changes = self._sort(example.subject, example.reference, example.verdict).changes or sort.changes
        else:
            changes = sort.changes

        def suspicion(change: Change) -> tuple[bool, float, str]:
            return bool(change.lines), self._spectra[sort.in_text].suspicion(change), change.name

        return max(changes, key=suspicion, default=None)

    def _example(self, original: Trial) -> tuple[Trial, bool]:
        """The smallest call that differs in the same manner, and whether its script prints a difference."""
        candidates = [original]
        if self._shrinks and original.subject.kind is not Kind.UNSUPPORTED:
            text = shrink(original.case, lambda calls: self._first_like(original, calls))
            if text != original.case and self._is_like(original, small := self._versions.carefully(text)):
                candidates.insert(0, small)
        for trial in candidates:
            new, old = self._versions.ask("printed_by", script_for(trial))
            if new != old:
                return trial, True
        return candidates[0], False

    def _first_like(self, original: Trial, calls: Sequence[str]) -> str | None:
        trials = self._versions.start(calls, _SHRINKING_SECONDS)()
        return next((trial.case for trial in trials if self._is_like(original, trial)), None)

    def _is_like(self, original: Trial, trial: Trial) -> bool:
        if not trial.verdict.disagreed or (self._is_usual(original) and not self._is_usual(trial)):
            return False
        ours, theirs = (self._sort(each.subject, each.reference, each.verdict) for each in (trial, original))
        # Where a side stopped early, the statement at which it did shows the difference in its own manner.
        stopped_early = any(trace_of(side).unfinished is not None for side in (original.subject, original.reference))
        same_manner = ours.manner == theirs.manner or (stopped_early and not self._is_misuse(trial))
        same_code = ours.changes <= theirs.changes and (bool(ours.changes) or ours.name == theirs.name)
        return same_manner and same_code and ours.in_text == theirs.in_text
