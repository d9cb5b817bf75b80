"""Of the many inputs that disagree, the few that are worth a real run: those most likely to have different causes."""

from collections.abc import Hashable, Iterator

from attrs import frozen

from oracle.search.population import Input

_A_SYMPTOM = 6
_MOST_SYMPTOMS = 400


@frozen
class Witness:
    input: Input
    symptom: Hashable
    path: frozenset[int]
    """The branches that it took or, where the sides show none, the bytes that it holds."""
    deadly: bool

    @property
    def size(self) -> int:
        return len(self.input.payload)


class Witnesses:
    """Two bugs can have one symptom, but seldom one path too.

    So a symptom keeps its smallest inputs whose paths do not contain each other. And a branch that no agreeing input
    has taken is *suspect*: it keeps the smallest input that took it, however many others show that symptom.
    """

    def __init__(self) -> None:
        self._by_symptom: dict[Hashable, list[Witness]] = {}
        self._suspects: dict[int, Witness] = {}
        self._cleared: set[int] = set()

    def clear(self, branches: frozenset[int]) -> None:
        """An input agreed after taking these."""
        for branch in branches - self._cleared:
            self._cleared.add(branch)
            self._suspects.pop(branch, None)

    def add(self, witness: Witness, branches: frozenset[int]) -> bool:
        """True where it shows something that none before it did."""
        new = witness.symptom not in self._by_symptom
        if new and len(self._by_symptom) >= _MOST_SYMPTOMS:
            new, kept = False, []
        else:
            kept = self._by_symptom.setdefault(witness.symptom, [])
        if not any(other.size <= witness.size and other.path <= witness.path for other in kept):
            kept[:] = [other for other in kept if not (witness.size <= other.size and witness.path <= other.path)]
            kept.append(witness)
            kept.sort(key=lambda each: each.size)
            del kept[1 if witness.deadly else _A_SYMPTOM :]
        for branch in branches - self._cleared:
            other = self._suspects.get(branch)
            new |= other is None
            if other is None or witness.size < other.size:
                self._suspects[branch] = witness
        return new

    def forget(self, symptom: Hashable) -> None:
        """Its witness did not stand, so the next one with this symptom is news again."""
        self._by_symptom.pop(symptom, None)

    def suspects_in(self, branches: frozenset[int]) -> frozenset[int]:
        return branches - self._cleared

    def __iter__(self) -> Iterator[Witness]:
        yield from self._suspects.values()
        for kept in self._by_symptom.values():
            yield from kept
