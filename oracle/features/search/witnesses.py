"""Chooses which disagreeing inputs to run on the real sides: those most likely to have different causes."""

from collections.abc import Hashable, Iterator, Sequence

from attrs import define

from oracle.core.outcomes import DEAD, Outcome
from oracle.features.search.manners import Manner, alike
from oracle.features.search.population import Input
from oracle.triage.spectrum import Spectrum

_A_SYMPTOM = 16
_MOST_SYMPTOMS = 400


@define(eq=False)
class Witness:
    """An input on which the sides disagree, with one of its symptoms and the branches that it took."""

    input: Input
    symptom: Hashable
    path: frozenset[int]
    """The branches that it took or, where the sides show none, the bytes that it holds."""
    row: Sequence[Outcome]
    shows: frozenset[Hashable] = frozenset()
    """All of its input's symptoms."""
    manner: Manner = frozenset()
    """How its outputs differ, which tells bugs apart where no branch is to blame."""
    blame: frozenset[int] = frozenset()
    """The branches of its path that go most with disagreeing, if any do."""

    @property
    def size(self) -> int:
        return len(self.input.payload)

    @property
    def deadly(self) -> bool:
        return any(outcome.kind in DEAD for outcome in self.row)

    def explains(self, other: "Witness") -> bool:
        if self.blame and other.blame:
            return self.blame <= other.path and other.blame <= self.path
        return self.path <= other.path and other.blame <= self.path and alike(self.manner, other.manner)


class Witnesses(Spectrum[int]):
    """Two bugs can have one symptom, but seldom one path too. A symptom keeps one input for each explanation."""

    def __init__(self) -> None:
        super().__init__()
        self._by_symptom: dict[Hashable, list[Witness]] = {}

    def add(self, witness: Witness) -> bool:
        """True where it is the first with its symptom."""
        first = witness.symptom not in self._by_symptom
        if first and len(self._by_symptom) >= _MOST_SYMPTOMS:
            return False
        kept = self._by_symptom.setdefault(witness.symptom, [])
        witness.blame = self.blame(witness.path.difference(*self._blamed_for_others(witness)))
        if any(other.size <= witness.size and other.explains(witness) for other in kept):
            return False
        kept[:] = [other for other in kept if not (witness.size <= other.size and witness.explains(other))]
        kept.append(witness)
        kept.sort(key=lambda each: each.size)
        smallest = {each.manner: each for each in reversed(kept)}
        kept.sort(key=lambda each: (not each.blame, smallest[each.manner] is not each))
        del kept[1 if witness.deadly else _A_SYMPTOM :]
        return first

    def _blamed_for_others(self, witness: Witness) -> Iterator[frozenset[int]]:
        """An input may show a second bug too. That one's branches would make it look like a new cause of the first."""
        for symptom in witness.shows - {witness.symptom}:
            yield from (each.blame for each in self._by_symptom.get(symptom, ()) if witness.symptom not in each.shows)

    def reviewed(self) -> list[Witness]:
        """All of them, chosen again by what is known of the branches now."""
        earlier = sorted((each for kept in self._by_symptom.values() for each in kept), key=lambda each: each.size)
        self._by_symptom.clear()
        for witness in earlier:
            self.add(witness)
        return [each for kept in self._by_symptom.values() for each in kept]

    def forget(self, symptom: Hashable) -> None:
        """Its witness did not stand, so the next one with this symptom is news again."""
        self._by_symptom.pop(symptom, None)
