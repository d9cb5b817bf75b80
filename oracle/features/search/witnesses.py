"""Chooses which disagreeing inputs to run on the real sides: those most likely to have different causes."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from attrs import define

from oracle.core.outcomes import DEAD, Outcome
from oracle.features.search.manners import Manner, alike
from oracle.features.search.population import Input
from oracle.triage.spectrum import Spectrum

_A_SYMPTOM, _SHARED = 16, 40
"""The witnesses of one symptom, or a share of the second number. All bugs in making a text have the same symptom."""
_MOST_SYMPTOMS = 400
_CUTS = 2
_TELLING = 3
"""To run another's blamed branches, or no new branch, counts as much as to share a manner with so many others."""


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

    probed: bool = False
    """Its path is one of branches."""
    cuts: int = 0
    """How often the search has tried to cut parts out of it."""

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

    def replaces(self, other: "Witness") -> bool:
        surely = bool(self.blame) or not other.probed or other.path <= self.path
        return surely and self.size <= other.size and self.explains(other)


class Witnesses(Spectrum[int]):
    """Two bugs can have one symptom, but seldom one path too. A symptom keeps one input for each explanation."""

    def __init__(self) -> None:
        super().__init__()
        self._by_symptom: dict[Hashable, list[Witness]] = {}

    def add(self, witness: Witness, *, final: bool = False) -> bool:
        """True where it is the first with its symptom. With `final`, there will be no more cutting."""
        first = witness.symptom not in self._by_symptom
        if first and len(self._by_symptom) >= _MOST_SYMPTOMS:
            return False
        kept = self._by_symptom.setdefault(witness.symptom, [])
        witness.blame = self.blame(witness.path.difference(*self._blamed_for_others(witness)))
        smaller = [other for other in kept if other.size <= witness.size]
        # With no branch to blame, an easy bug seems to explain any longer path. Only cutting tells whether it does.
        on_trial = witness.probed and (witness.cuts >= _CUTS or not final)
        on_trial = on_trial and bool(witness.path.difference(*[other.path for other in smaller]))
        if any(other.explains(witness) and (other.blame or not on_trial) for other in smaller):
            return False
        kept[:] = [other for other in kept if not witness.replaces(other)]
        kept.append(witness)
        kept[:] = _by_promise(kept)
        del kept[1 if witness.deadly else max(_A_SYMPTOM, _SHARED // len(self._by_symptom)) :]
        return first

    def _blamed_for_others(self, witness: Witness) -> Iterator[frozenset[int]]:
        """An input may show a second bug too. That one's branches would make it look like a new cause of the first."""
        for symptom in witness.shows - {witness.symptom}:
            yield from (each.blame for each in self._by_symptom.get(symptom, ()) if witness.symptom not in each.shows)

    def reviewed(self, *, final: bool = True) -> list[Witness]:
        """All of them, chosen again by what is known of the branches now."""
        earlier = sorted((each for kept in self._by_symptom.values() for each in kept), key=lambda each: each.size)
        self._by_symptom.clear()
        for witness in earlier:
            self.add(witness, final=final)
        return [each for kept in self._by_symptom.values() for each in kept]

    def to_cut(self) -> Witness | None:
        """One that shares its symptom. Cut down, it turns out to be another's bug, or shows its own bug alone."""
        rivals = (each for kept in self._by_symptom.values() if len(kept) > 1 for each in kept if each.cuts < _CUTS)
        if witness := min(rivals, key=lambda each: (each.cuts, each.size), default=None):
            witness.cuts += 1
        return witness

    def drop(self, witness: Witness) -> None:
        """A part of it shows as much, and has been added."""
        if witness in (kept := self._by_symptom.get(witness.symptom, [])) and len(kept) > 1:
            kept.remove(witness)

    def forget(self, symptom: Hashable) -> None:
        """Its witness did not stand, so the next one with this symptom is news again."""
        self._by_symptom.pop(symptom, None)


def _by_promise(witnesses: Sequence[Witness]) -> list[Witness]:
    """Those least like the smaller ones come first, so that an easy bug's many forms cannot crowd out a rare bug."""
    likeness: dict[Witness, int] = {}
    branches, manners = set[int](), Counter[tuple[int, str]]()
    for each in sorted(witnesses, key=lambda each: each.size):
        mixed = any(other.blame and other.blame <= each.path for other in likeness)
        score = max([manners[mark] for mark in each.manner], default=0) + _TELLING * (mixed + (each.path <= branches))
        likeness[each] = score if mixed or each.blame <= branches else 0
        branches |= each.path
        manners.update(each.manner)
    return sorted(likeness, key=likeness.__getitem__)
