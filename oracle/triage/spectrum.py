"""Which parts of the code go with disagreeing. Triage, `--search` and `oracle diff` all lay blame by these counts."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Part = TypeVar("Part", bound=Hashable)

_SUSPECT = 0.7
_NEARLY_AS_SUSPECT = 0.05


class Spectrum(Generic[Part]):
    """For each part, such as a line, a branch or a change: how many cases ran it and agreed, and how many did not."""

    def __init__(self, doubt: float = 0.25) -> None:
        """Each part starts with `doubt` cases that agreed, so that one which few cases ran is less suspect."""
        self.agreed: Counter[Part] = Counter()
        self.disagreed: Counter[Part] = Counter()
        self._doubt = doubt

    def count(self, parts: Iterable[Part], *, disagreed: bool) -> None:
        """Note the distinct parts that one case ran."""
        (self.disagreed if disagreed else self.agreed).update(iter(parts))

    def suspicion(self, part: Part) -> float:
        """About how often a case that runs this part disagrees."""
        bad = self.disagreed.get(part, 0)
        return bad / (bad + self.agreed.get(part, 0) + self._doubt)

    def suspects(self, parts: Iterable[Part]) -> dict[Part, float]:
        """Those that mostly lead to a disagreement, with how often."""
        agreed, disagreed, doubt = self.agreed.get, self.disagreed.get, self._doubt  # a search asks for every input
        shares = ((each, (bad := disagreed(each, 0)) / (bad + agreed(each, 0) + doubt)) for each in parts)
        return {each: share for each, share in shares if share >= _SUSPECT}

    def blame(self, parts: Iterable[Part]) -> frozenset[Part]:
        """The most suspect of these parts, if any is suspect."""
        suspects = self.suspects(parts)
        least = max(suspects.values(), default=0) - _NEARLY_AS_SUSPECT
        return frozenset(each for each, share in suspects.items() if share >= least)


def look_at(places: Iterable[str]) -> list[str]:
    """The hint that names these places, each as `file:line`. There is none where there is no place."""
    return [f"look at {named}"] if (named := ", ".join(places)) else []
