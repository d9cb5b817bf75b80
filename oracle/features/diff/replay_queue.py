"""The order in which recorded calls run, so that those which are likely to reach the change come first."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

_CALLED = re.compile(r"[A-Za-z_.]+")
_CALLS_A_PLACE = 3


class ReplayQueue:
    """Every line of a test has one of its calls run. It has more run, and sooner, the likelier they reach a change."""

    def __init__(self, places: Mapping[str, str]) -> None:
        """`places` gives the file and line that made each call."""
        self._places = places
        self._functions = {call: _function(call) for call in places}
        self._turns = _turns(places)
        self._probes = {call for call, turn in _turns(self._functions).items() if not turn}
        self._waiting = sorted(places, key=self._turns.__getitem__)
        self._reaching_places: set[str] = set()
        self._reaching_functions: set[str] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def reached(self, calls: Iterable[str]) -> None:
        """Note the calls that have run changed code."""
        for call in calls:
            self._reaching_places.add(self._places[call])
            self._reaching_functions.add(self._functions[call])

    def take_promising(self, count: int) -> list[str]:
        """Calls that run however long they take."""
        ranks = {call: rank for call in self._waiting if (rank := self._rank(call)) is not None}
        return self._take(sorted(ranks, key=ranks.__getitem__)[:count])

    def take_others(self, count: int) -> list[str]:
        """Calls that a run with a finding may leave out."""
        order = sorted(self._waiting, key=lambda call: self._functions[call] not in self._reaching_functions)
        return self._take(order[:count])

    def _rank(self, call: str) -> int | None:
        if call in self._probes:
            return 0
        turn, is_likely = self._turns[call], self._functions[call] in self._reaching_functions
        if is_likely and turn < _CALLS_A_PLACE:
            return 1
        return 2 if not turn else 3 if self._places[call] in self._reaching_places else None

    def _take(self, calls: list[str]) -> list[str]:
        taken = set(calls)
        self._waiting = [call for call in self._waiting if call not in taken]
        return calls


def _function(call: str) -> str:
    """What a call's last statement begins with, less the number of a variable. That stands for its function."""
    return "".join(_CALLED.findall(call.rpartition("\n")[2].partition("(")[0].partition("[")[0]))


def _turns(groups: Mapping[str, str]) -> dict[str, int]:
    """For each call, how many of its group came before it."""
    seen: Counter[str] = Counter()
    turns = {}
    for call, group in groups.items():
        turns[call] = seen[group]
        seen[group] += 1
    return turns
