"""What a Python subject's code did on the cases that disagree, and not on those that agree.

Each finding's example is followed through the subject's lines and branches, as are the agreeing inputs most like it and
some of the run's own. What only disagreeing cases run tells causes apart, joins them, and is the place to look at.
"""

import linecache
import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from oracle.core.outcomes import DEAD, Kind
from oracle.core.verdict import Standing
from oracle.triage.collect import Case, Member
from oracle.triage.criterion import Trial
from oracle.triage.edits import Result
from oracle.triage.rerun import Rerunner
from oracle.triage.spectrum import Spectrum

Place = tuple[str, int, int]
Line = tuple[str, int]
Route = dict[Place, int]
"""As in `Remarks.route`."""

_NEAREST = {Standing.AGREED: 8, Standing.BOTH_RAISED: 6}
_MOST_OTHERS = 160
_LOT = 8
_STEPS = 1_000_000
"""What following the run's own cases may cost, for those that agree and again for those that do not."""
_STEPS_IF_UNKNOWN = 100_000
_UNCHANGED, _ALSO_IN_THE_REFERENCE = 0.5, 0.25
_LIKELY, _RARE, _MOST = 0.4, 0.15, 0.75
_FEW_LINES = 8


class Blame:
    """The routes of one subject's cases. All are empty for a side that is not Python source."""

    def __init__(self, rerunner: Rerunner, deadline: float) -> None:
        self._rerunner, self._deadline = rerunner, deadline
        self._routes: dict[bytes, Route] = {}
        self._theirs: dict[bytes, Route] = {}
        self._all: Spectrum[Place] = Spectrum()
        self._of_values: Spectrum[Place] = Spectrum()
        """A case on which both sides raise may have worked out a wrong value first, so it clears no line of that."""
        self._returned: set[bytes] = set()
        self._counted: set[bytes] = set()
        linecache.checkcache()  # an earlier comparison in this process may have read a file that has changed since
        self._pairs = cache(_pairs_of_lines)
        self._is_python = [bool(pool.hello and pool.hello.python) for pool in rerunner.pools]

    def learn(self, examples: Sequence[Member], near: Iterable[Sequence[Result]]) -> None:
        """Follow smallest examples, and for each the last agreeing inputs among those tried `near` it."""
        self._count(_alive(each.trial for each in examples), disagreed=True)
        chosen = [each for member, results in zip(examples, near, strict=True) for each in self._like(member, results)]
        self._count(chosen, disagreed=False)
        # Where the sides are versions of one program, what only the subject's has is the first to suspect.
        cases = _alive(each.trial for each in examples if self.route(each.trial))
        self._theirs |= self._new_routes(len(self._is_python) - 1, cases, self._theirs)

    def _like(self, example: Member, results: Sequence[Result]) -> list[Case]:
        size = len(example.trial.payload)
        trials = {trial.payload: trial for trial, _ in results if self.route(example.trial)}
        ranked = sorted(trials.values(), key=lambda trial: abs(len(trial.payload) - size))
        return [
            (example.trial.case, trial.payload)
            for standing, most in _NEAREST.items()
            for trial in [trial for trial in ranked if trial.verdict.standing is standing][:most]
        ]

    def learn_from_the_run(self, agreeing: Callable[[], Sequence[Case]], disagreeing: Sequence[Member]) -> None:
        """Follow as many of the run's own cases as are cheap. Those that disagree come in the order of their worth."""
        if not any(self._routes.values()):
            return
        every = agreeing()
        spread = sorted(every[:: math.ceil(len(every) / _MOST_OTHERS) or 1], key=lambda case: len(case[1]))
        for cases, disagreed in ((spread, False), (_alive(each.trial for each in disagreeing)[:_MOST_OTHERS], True)):
            steps = 0
            while cases and steps < _STEPS:
                lot, cases = cases[:_LOT], cases[_LOT:]
                # A case that is not shrunk runs much that its bug does not need, so it is followed but not counted.
                self._follow(lot) if disagreed else self._count(lot, disagreed=False)
                steps += sum(max(self._routes[payload].values(), default=_STEPS_IF_UNKNOWN) for _, payload in lot)

    def _count(self, cases: Sequence[Case], *, disagreed: bool) -> None:
        self._follow(cases)
        for payload in {payload for _, payload in cases} - self._counted:
            self._counted.add(payload)
            for spectrum in (self._all, self._of_values) if payload in self._returned else (self._all,):
                spectrum.count(self._routes[payload], disagreed=disagreed)

    def _spectrum(self, trial: Trial) -> Spectrum[Place]:
        return self._of_values if trial.subject.kind is Kind.RETURNED else self._all

    def _follow(self, cases: Sequence[Case]) -> None:
        self._routes |= self._new_routes(self._rerunner.subject, cases, self._routes)

    def _new_routes(self, side: int, cases: Sequence[Case], known: Collection[bytes]) -> dict[bytes, Route]:
        new = {payload: (case, payload) for case, payload in cases if payload not in known}
        outcomes = self._rerunner.followed(side, list(new.values()), self._deadline) if self._is_python[side] else []
        answered = dict(zip(new, outcomes, strict=False))
        if side == self._rerunner.subject:
            self._returned.update(payload for payload, outcome in answered.items() if outcome.kind is Kind.RETURNED)
        return {each: answered[each].remarks.get("route", {}) if each in answered else {} for each in new}

    def route(self, trial: Trial) -> Route:
        """Empty where the trial has not been followed."""
        return self._routes.get(trial.payload, {})

    def avoids(self, trial: Trial, places: Collection[Place]) -> bool:
        """Whether a trial, which is followed now, is seen to run none of these places."""
        self._follow(_alive([trial]))
        return bool(route := self.route(trial)) and route.keys().isdisjoint(places)

    def suspects(self, trial: Trial) -> frozenset[Place]:
        """The places on a trial's route that hardly any agreeing case runs."""
        route, spectrum = self.route(trial), self._spectrum(trial)
        unknown = route.keys() - spectrum.agreed.keys()
        return frozenset({*spectrum.suspects(route), *unknown} if spectrum.agreed else ())

    @staticmethod
    def name_of(places: Collection[Place]) -> str:
        """Names some places by their source, which stays the same when lines above them come and go."""
        return min(_text(*place[:2]) for place in places)

    def _changed_lines(self, trial: Trial) -> set[Line] | None:
        """The lines of its route that the reference's files lack beside either neighbour. None for other programs."""
        pairs = [self._pairs(file) for file in {place[0] for place in self._theirs.get(trial.payload, ())}]
        lines = {place[:2] for place in self.route(trial)}

        def is_kept(file: str, line: int) -> bool:
            before, text, after = (_text(file, line + offset) for offset in (-1, 0, 1))
            return any((before, text) in each or (text, after) in each for each in pairs)

        changed = {line for line in lines if not is_kept(*line)}
        return changed if 2 * len(changed) <= len(lines) else None

    def only_change(self, trial: Trial) -> Line | None:
        """The one changed line that a trial runs, apart from those that most agreeing cases run as well."""
        changed = self._changed_lines(trial) or ()
        most = max(self._all.agreed.values(), default=0)
        rare = [line for line in changed if self._all.agreed[(*line, 0)] < _MOST * most]
        return rare[0] if len(rare) == 1 else None

    def likeliest_line(self, example: Member, others: Sequence[Member]) -> list[str]:
        """As `file:line`, if any line stands out. `others` are further cases of the example's cause."""
        route = self.route(example.trial)
        if len({place[:2] for place in route}) < 2:
            return []
        routes = [route, *filter(None, (self.route(each.trial) for each in others))]
        ran = Counter(place for each in routes for place in each if place in route)
        weights = _weights(route, self._theirs.get(example.trial.payload, {}), self._changed_lines(example.trial))
        # Ochiai's measure: 1 for a place that all of the cause's cases run, and no case that agrees.
        agreed = self._spectrum(example.trial).agreed
        fit = {each: ran[each] / math.sqrt(len(routes) * (ran[each] + agreed[each])) for each in route}
        # A failure comes right after its cause. Anything else begins where the route first leaves the usual ones.
        order = (
            sorted(route, key=route.__getitem__, reverse=True) if example.trial.subject.kind is Kind.FAILED else route
        )
        place = max(order, key=lambda each: fit[each] * weights[each] * _share_of_bugs(each[0]))
        stands_out = fit[place] >= _LIKELY and agreed[place] < _RARE * max(agreed.values(), default=0)
        one_of_few_changes = weights[place] >= 1 / _FEW_LINES > min(weights.values())
        return [f"{self._shown(place[0])}:{place[1]}"] if stands_out or one_of_few_changes else []

    def _shown(self, file: str) -> str:
        """A file by a short name that leads to it: from the run's root, or from the folder that it is imported from."""
        launch, root = self._rerunner.launches[self._rerunner.subject], self._rerunner.runner.limits.root
        path = Path(file.replace(*launch.alias) if launch.alias else file)
        for folder in ("site-packages", "dist-packages"):
            if folder in path.parts:
                return "/".join(path.parts[path.parts.index(folder) + 1 :])
        return os.path.relpath(path, root) if path.is_relative_to(root) else str(path)


def _weights(ours: Route, theirs: Route, changed: set[Line] | None) -> dict[Place, float]:
    """How likely each place is to hold the bug before any case is counted, given the reference's route."""
    lines, files = {place[:2]: _text(*place[:2]) for place in ours}, {place[0] for place in theirs}
    if changed is None:
        return dict.fromkeys(ours, _ALSO_IN_THE_REFERENCE / len(lines))
    ran = {_text(*place[:2]) for place in theirs}

    def weight(place: Place) -> float:
        if place[:2] in changed:
            return 1 / len(changed)
        shared = place in theirs if place[0] in files else lines[place[:2]] in ran
        return (_ALSO_IN_THE_REFERENCE if shared else _UNCHANGED) / len(lines)

    return {place: weight(place) for place in ours}


def _pairs_of_lines(file: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *map(str.strip, linecache.getlines(file)), ""]))


def _alive(trials: Iterable[Trial]) -> list[Case]:
    """Following a case that crashes or hangs would cost a worker, and give no route."""
    return [(each.case, each.payload) for each in trials if not {each.subject.kind, each.reference.kind} & DEAD]


def _text(file: str, line: int) -> str:
    return linecache.getline(file, line).strip()


@cache
def _share_of_bugs(file: str) -> float:
    """A bug is likelier in the project's own code than in an installed package, and least so in Python's library."""
    return 0.9 if "-packages" in file else 0.5 if file.startswith(os.path.dirname(os.__file__)) else 1.0
