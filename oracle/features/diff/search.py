"""Chooses which calls to vary: those that reach the changed code, or come nearest to it."""

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping
from random import Random

from oracle.core.outcomes import Kind
from oracle.environments.changes import Change, Changes, Constant
from oracle.features.diff.call import literal, parsed
from oracle.features.diff.criterion import error_of, function_of, trace_of
from oracle.features.diff.inventing import Inventor, Parent
from oracle.triage.criterion import Trial
from oracle.worker.diff.survey import CLASS, FUNCTION, METHOD, PROPERTY, Member

_MOST_PARENTS = 60
_WRONG_TYPE = ("TypeError", "AttributeError", "NameError")
_LONGEST = 4_000
_TRIES_A_CALL = 5
_PATIENCE = 300
"""After so many calls aimed at a change that none has reached, it gets a smaller share."""


class Search:
    def __init__(self, api: Mapping[str, Member], changes: Changes, seed: int) -> None:
        """`api` is what both versions offer, with the places of the new one."""
        self._random = Random(seed)
        self._inventor = Inventor(api, self._random)
        self._callable = [name for name, each in api.items() if each.kind in (FUNCTION, CLASS, METHOD, PROPERTY)]
        self._changes = [change for change in changes.all if change.lines]
        self._data_files = sum(not each.span for each in self._changes)
        by_file = defaultdict(list)
        for name in self._callable:
            if place := api[name].place:
                by_file[place[0]].append((name, place[1]))
        self._own = {
            each: [name for name, line in by_file[each.file] if line in each.span]
            or [name for name in self._callable if name.endswith(f".{each.name}")]
            for each in self._changes
        }
        """The public names of each changed function or class."""
        self._near = {each: [name for name, _ in by_file[each.file]] or self._callable for each in self._changes}
        self._callers = {
            each: [other for other in self._changes if each.last_name in other.words] for each in self._changes
        }
        self._by_line: dict[Change, dict[int, list[Parent]]] = defaultdict(dict)
        self._by_function: dict[str, list[Parent]] = {}
        self._setters: list[Parent] = []
        """Recorded calls that have no object and return nothing, so that their work may lie in global state."""
        self._containers: list[Parent] = []
        """Recorded calls that reach a change and return a list, a dict or a set, and have not been tried again."""
        self._beginnings: list[str] = []
        """The first statements of invented calls that took a new path. Only a call's last result is compared."""
        self._sweeps: deque[str] = deque()
        self._features: set[tuple[str, int]] = set()
        self._tried: set[int] = set()
        self._aimed: dict[Change | None, int] = defaultdict(int)

    def see(self, trial: Trial, reached: Mapping[Change, set[int]], *, recorded: bool) -> None:
        """Keep a call that was compared, if it was recorded or did something new."""
        self._tried.add(hash(trial.case))
        new, old = trace_of(trial.subject), trace_of(trial.reference)
        function = function_of(trial.subject, trial.reference)
        features = {(function, feature) for feature in (*new.features, *old.features)}
        is_novel = not features <= self._features
        failed = trial.reference.kind is Kind.FAILED or old.unfinished is not None
        if is_novel and reached and not (recorded or failed) and (call := parsed(trial.case)):
            self._beginnings += [text for text in call.beginnings() if hash(text) not in self._tried]
        if not (recorded or (is_novel and not failed)) or len(trial.case) > _LONGEST:
            return
        self._features |= features
        parent = Parent(trial.case, function, old.classes, raised=trial.reference.kind is not Kind.RETURNED)
        self._inventor.learn(parent, recorded=recorded)
        if recorded and not parent.raised:
            result = trial.reference.value
            self._setters += [parent] * (result is None and not old.classes)
            self._containers += [parent] * (is_novel and bool(reached) and type(result) in (list, dict, set))
        for change in reached if not parent.raised else ():
            self._sweeps += self._inventor.swept(parent, self._bears_on(change, function), change.constants)
        by_line = (self._by_line[change].setdefault(line, []) for change, lines in reached.items() for line in lines)
        for kept in (self._by_function.setdefault(function, []), *by_line):
            if is_novel or len(kept) < _MOST_PARENTS:
                kept.append(parent)
            elif self._random.random() < 0.2:
                kept[self._random.randrange(len(kept))] = parent

    def _bears_on(self, change: Change, function: str) -> Callable[[str], bool]:
        """Says of a function's parameter whether the changed code probably reads it."""
        return lambda parameter: parameter in change.words or function in self._own.get(change, ())

    def is_misuse(self, trial: Trial) -> bool:
        """Whether an invented input was never valid, so that no caller relies on how the old version fails on it."""
        if not (error := error_of(trial.reference)):
            return False
        return bool(error_of(trial.subject)) or (error in _WRONG_TYPE and not self.is_usual(trial))

    def is_usual(self, trial: Trial, *, floats_too: bool = False) -> bool:
        """Whether a call's arguments are of the kinds that the tests give, or that the type hints name."""
        call = parsed(trial.case)
        return call is not None and self._inventor.arguments.is_usual(call, floats_too=floats_too)

    def calls(self, count: int, blamed: Collection[Change]) -> list[str]:
        """About so many calls that have not been tried. Changes that have a finding already get few."""
        aims: list[Change | None] = [*self._changes, None]
        weights = [*(self._weight(change, blamed) for change in self._changes), 0.05 if self._changes else 1]
        found, arguments = [], self._inventor.arguments
        for aim in self._random.choices(aims, weights, k=count):
            self._aimed[aim] += 1
            arguments.constants, arguments.words = self._clues(aim) if aim else ((), frozenset())
            for _ in range(_TRIES_A_CALL):
                text = self._call(aim)
                if text and hash(text) not in self._tried and len(text) <= _LONGEST and _is_steady(text):
                    self._tried.add(hash(text))
                    found.append(text)
                    break
        return found

    def _weight(self, change: Change, blamed: Collection[Change]) -> float:
        if not change.span:  # data files tend to change by the dozen, so they have one share between them
            return 1 / self._data_files / (1 + 9 * (change in blamed))
        if change in blamed:
            return 0.1
        if not self._by_line[change]:
            return (
                1.0
                if self._aimed[change] < _PATIENCE * (1 + 4 * bool(self._own[change] or self._callers[change]))
                else 0.05
            )
        return 1.0 if change.ran >= change.lines.keys() else 2.0

    def _clues(self, aim: Change) -> tuple[list[Constant], frozenset[str]]:
        """The constants and names of a change. On the way to one that has not run, those of its callers count too."""
        callers = [] if self._by_line[aim] else self._callers[aim]
        return aim.constants, aim.words.union(*(each.words for each in callers))

    def _call(self, aim: Change | None) -> str | None:
        random, chance = self._random, self._random.random()
        own, near = (self._own[aim], self._near[aim]) if aim else ([], self._callable)
        if self._beginnings:
            return self._beginnings.pop()
        if self._sweeps and random.random() < 0.3:
            return self._sweeps.popleft()
        if self._containers:
            return self._inventor.again(self._containers.pop())
        if self._setters and random.random() < 0.05:
            later = self._by_function[random.choice(list(self._by_function))]
            return self._inventor.after(random.choice(self._setters), self._pick(later))
        ways = [] if aim is None else [aim] if self._by_line[aim] else self._callers[aim]
        if (reaching := [parents for way in ways for parents in self._by_line[way].values()]) and chance < 0.85:
            # A line that few calls run gets as many tries as any other, and so does the changed function's own name.
            parents = random.choice(reaching)
            direct = [each for each in parents if each.function in own] if chance < 0.4 else []
            return self._inventor.varied(self._pick(direct or parents))
        if not near:
            return None
        name = random.choice(own if own and random.random() < 0.8 else near)
        if name in self._by_function and random.random() < 0.6:
            return self._inventor.varied(self._pick(self._by_function[name]))
        if (known := [each for each in near[:200] if each in self._by_function]) and random.random() < 0.2:
            return self._inventor.redirected(self._pick(self._by_function[random.choice(known)]), name)
        return self._inventor.invented(name)

    def _pick(self, parents: list[Parent]) -> Parent:
        """Short calls run fast, and a change to one is more likely to matter."""
        return min(
            self._random.choices(parents, k=self._random.choice((1, 2, 3))),
            key=lambda parent: (parent.raised, len(parent.text)),
        )


def _is_steady(text: str) -> bool:
    """Whether it is a call, and holds no set of objects. Their order would follow their addresses."""
    if not (call := parsed(text)):
        return False
    sets = (node for step in call.steps for node in ast.walk(step) if isinstance(node, ast.Set)) if "{" in text else ()
    return all(literal(member) is not NotImplemented for node in sets for member in node.elts)
