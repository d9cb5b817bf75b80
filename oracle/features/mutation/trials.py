"""Decides whether a comparison's cases catch a mutant.

A catch counts only where it happens twice, in fresh processes, and the unchanged code passes the very same cases in
the same way. Once anything has failed to repeat, every catch must happen many more times.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto

from attrs import Factory, define, frozen

from oracle.core.outcomes import Answer, Kind, Outcome, outcome_of
from oracle.features.mutation.hosts import BROKEN, Hosts, Reply, Task
from oracle.features.mutation.mutants import Mutant
from oracle.worker.mutation.jobs import (
    DIED,
    DONE,
    ENOUGH,
    HUNG,
    INVALID,
    LOADING,
    NEEDS_IMPORT,
    Answered,
    Job,
    Loaded,
    Reached,
)
from oracle.worker.mutation.program import Site
from oracle.worker.protocol import RawAnswer

_LEAST_PATIENCE = 0.25
_SLOWDOWN = 20
_MOST_DOUBTS = 3
_REPEATS_IF_SHAKY = 8


class Fate(Enum):
    """What became of a mutant."""

    CAUGHT = auto()
    UNNOTICED = auto()
    UNREACHED = auto()
    DOUBTED = auto()
    """It seemed caught, but that did not bear checking."""
    INVALID = auto()


class Unscorable(Exception):
    """The unchanged code does not behave in the way that a score needs."""


class _Unusable(Exception):
    def __init__(self, fate: Fate) -> None:
        self.fate = fate


@frozen
class Case:
    """A case on which the unchanged sides agreed."""

    id: str
    payload: bytes
    reference: Answer
    subject: Answer | None = None


@define
class Survey:
    """What one side does with the source when nothing is changed."""

    shared: set[int] = Factory(set)
    """The sites that run on loading, or only once, and so bear on every case."""
    reach: dict[int, list[int]] = Factory(lambda: defaultdict(list))
    imported: set[str] = Factory(set)
    libraries: list[str] = Factory(list)
    files: set[str] = Factory(set)
    job: Job = Factory(lambda: Job("", ()))
    """What all its later jobs have in common."""
    expected: dict[int, RawAnswer] = Factory(dict)
    inert: bool = False
    """Whether loading sets up nothing that a mutant could spoil for the next, so that one load can serve many."""

    def reaches(self, site: int) -> bool:
        return site in self.shared or site in self.reach


class Trials:
    """Tries mutants on the cases. `sides` is the subject, and then the reference where that may run the same files."""

    def __init__(
        self,
        hosts: Hosts,
        sides: Sequence[int],
        cases: Sequence[Case],
        mutants: Sequence[Mutant],
        disagree: Callable[[Outcome, Outcome], bool],
        outcome: Callable[[RawAnswer], Outcome],
    ) -> None:
        self._hosts, self._sides, self._cases, self._disagree, self._outcome = hosts, sides, cases, disagree, outcome
        self._all = range(len(cases))
        self._numbers = {place: n for n, place in enumerate(dict.fromkeys((m.path, m.site) for m in mutants))}
        self._controls: dict[tuple[bool, tuple[int, ...], tuple[int, ...]], bool] = {}
        self._shaky = False
        self.unsteady: set[int] = set()
        self.surveys: dict[int, Survey] = {}

    def prepare(self) -> None:
        """Learn what each case reaches and gives. Raises `Unscorable`."""
        found: dict[int, Survey] = {}
        self._hosts.each(map(self._survey, self._sides), lambda pair: found.update([pair]))
        self.surveys = {side: found[side] for side in self._sides if found[side].imported or side == self._sides[0]}
        try:
            self._rehearse(ahead=True)
        except Unscorable:
            # Some libraries do not work in a fork of the process that imported them.
            self._hosts.close()
            self._rehearse(ahead=False)

    def only_in_reference(self, mutant: Mutant) -> bool:
        subject, *others = (survey.reaches(self._site(mutant)) for survey in self.surveys.values())
        return not subject and any(others)

    def fates(
        self, mutants: Iterable[Mutant], progress: Callable[[int], None] = lambda done: None
    ) -> dict[Mutant, Fate]:
        fates: dict[Mutant, Fate] = {}

        def record(result: tuple[Mutant, Fate]) -> None:
            fates.update([result])
            progress(len(fates))

        self._hosts.each((self._trial(mutant, 1) for mutant in mutants), record)
        if self._shaky or self.unsteady:
            caught = [mutant for mutant, fate in fates.items() if fate is Fate.CAUGHT]
            self._hosts.each((self._trial(mutant, _REPEATS_IF_SHAKY) for mutant in caught), record)
        return fates

    def _trial(self, mutant: Mutant, repeats: int) -> Task[tuple[Mutant, Fate]]:
        try:
            return mutant, (yield from self._fate(mutant, repeats))
        except _Unusable as unusable:
            return mutant, unusable.fate

    def _fate(self, mutant: Mutant, repeats: int) -> Task[Fate]:
        site, surveys = self._site(mutant), self.surveys.values()
        cases: Sequence[int] = sorted({case for survey in surveys for case in survey.reach.get(site, ())})
        if shared := any(site in survey.shared for survey in surveys):
            cases = self._all
        if not cases:
            return Fate.UNREACHED
        sides = tuple(side for side, survey in self.surveys.items() if survey.reaches(site))
        doubted: set[int] = set()
        while len(doubted) < _MOST_DOUBTS and LOADING not in doubted:
            position = yield from self._first_catch(mutant, sides, cases, doubted, shared)
            if position is None:
                return Fate.DOUBTED if doubted else Fate.UNNOTICED
            leading = cases[: position + 1]
            if (yield from self._control(sides, leading, shared)):
                for _ in range(repeats):
                    if (yield from self._first_catch(mutant, sides, leading, doubted, shared)) != position:
                        break
                else:
                    return Fate.CAUGHT
            elif len(cases) < len(self._all):
                cases = self._all  # the side's answers depend on the cases that were left out
                continue
            self._shaky = True
            doubted.add(leading[-1] if leading else LOADING)
        return Fate.DOUBTED

    def _control(self, sides: tuple[int, ...], cases: Sequence[int], anew: bool) -> Task[bool]:
        key = anew, sides, tuple(cases)
        if key not in self._controls:
            self._controls[key] = (yield from self._first_catch(None, sides, cases, set(), anew)) is None
        return self._controls[key]

    def _first_catch(
        self, mutant: Mutant | None, sides: Sequence[int], cases: Sequence[int], doubted: set[int], anew: bool
    ) -> Task[int | None]:
        """The position of the first case that disagrees, or LOADING where the side no longer loads.

        Only the `sides` that reach the bug are run. With `anew`, each is always imported for this run alone.
        """
        limit, planted = 1, (mutant.path, mutant.edit) if mutant else None
        while True:
            changes: list[dict[int, Outcome]] = []
            known = len(cases)
            for side, survey in self.surveys.items():
                if side not in sides:
                    changes.append({})
                    continue
                job = survey.job._replace(mutant=planted, cases=cases[:known], limit=limit)
                reply = yield side, job._replace(preloaded=survey.inert and not anew)
                if reply.ending == NEEDS_IMPORT:
                    reply = yield side, job
                if reply.ending in (BROKEN, INVALID):
                    raise _Unusable(Fate.INVALID if reply.ending == INVALID else Fate.DOUBTED)
                changes.append(changed := self._changes(reply))
                if LOADING in changed:
                    return LOADING
                known = known if reply.ending == DONE else max(changed) + 1
            for position in sorted({position for changed in changes for position in changed if position < known}):
                case, outcomes = cases[position], [changed.get(position) for changed in changes]
                if case not in doubted and case not in self.unsteady and self._disagrees(case, outcomes):
                    return position
            if known == len(cases):
                return None
            if limit > len(cases):
                raise _Unusable(Fate.DOUBTED)  # it dies on a case that proves nothing
            # The rules excused what differed. The cases start over, since a side may depend on their order.
            limit *= 16

    def _changes(self, reply: Reply) -> dict[int, Outcome]:
        changed = {position: self._outcome(answer) for position, answer, _ in reply.logged(Answered)}
        if reply.ending in (HUNG, DIED):
            kind = Kind.TIMED_OUT if reply.ending == HUNG else Kind.CRASHED
            changed[reply.position] = Outcome(kind, message=reply.problem)
        return changed

    def _disagrees(self, case: int, changed: Sequence[Outcome | None]) -> bool:
        outcomes = [
            outcome or self._outcome(survey.expected[case])
            for outcome, survey in zip(changed, self.surveys.values(), strict=True)
        ]
        return self._disagree(outcomes[0], outcomes[1] if outcomes[1:] else outcome_of(self._cases[case].reference))

    def _site(self, mutant: Mutant) -> int:
        return self._numbers[mutant.path, mutant.site]

    def _table(self, expected: Mapping[int, RawAnswer]) -> str:
        return self._hosts.store(([case.id for case in self._cases], [case.payload for case in self._cases], expected))

    def _unchanged(self, side: int, job: Job) -> Task[Reply]:
        reply = yield side, job
        if reply.ending not in (DONE, ENOUGH):
            doing = "loading" if reply.position == LOADING else f"on case {self._cases[reply.position].id}"
            raise Unscorable(f"run again with no change, the side failed {doing}: {reply.problem}")
        return reply

    def _survey(self, side: int) -> Task[tuple[int, Survey]]:
        sites: dict[str, dict[Site, int]] = defaultdict(dict)
        for (path, site), number in self._numbers.items():
            sites[path][site] = number
        survey = Survey()
        reply = yield from self._unchanged(side, Job(self._table({}), self._all, sites=dict(sites)))
        for shared, seen, imported, survey.libraries, files in reply.logged(Reached):
            survey.shared |= shared
            survey.imported.update(imported)
            survey.files.update(files)
            for case, reached in seen:
                for number in reached:
                    survey.reach[number].append(case)
        return side, survey

    def _rehearse(self, *, ahead: bool) -> None:
        """Run the unchanged code exactly as mutants will be run."""
        self._hosts.each((self._rehearsal(*each, ahead) for each in self.surveys.items()), lambda _: None)
        changed = {
            number
            for survey, role in zip(self.surveys.values(), ("subject", "reference"), strict=False)
            for number, case in enumerate(self._cases)
            if survey.expected[number] != getattr(case, role)
        }
        self.unsteady = {case for case in changed if self._disagrees(case, [None] * len(self.surveys))}
        if len(self.unsteady) == len(self._cases):
            raise Unscorable("run again with no change, the sides disagreed on every case")

    def _rehearsal(self, side: int, survey: Survey, ahead: bool) -> Task[None]:
        prepared = self._hosts.store((sorted(survey.imported), survey.libraries if ahead else []))
        reply = yield from self._unchanged(side, Job(self._table({}), self._all, ahead=prepared, watch=ahead))
        answers, loads = reply.logged(Answered), reply.logged(Loaded)
        survey.expected = {case: answer for case, answer, _ in answers}
        survey.job = Job(
            self._table(survey.expected),
            self._all,
            ahead=prepared,
            load_limit=_LEAST_PATIENCE + _SLOWDOWN * max(load.seconds for load in loads),
            case_limit=_LEAST_PATIENCE + _SLOWDOWN * max(answer.seconds for answer in answers),
        )
        survey.inert = bool(survey.reach) and all(inert for _, inert in loads)
        if survey.inert:
            # A fork must answer every case as a new import did. One that lacks a thread or a seed may not.
            reply = yield side, survey.job._replace(preloaded=True, limit=1)
            survey.inert = reply.ending == DONE
