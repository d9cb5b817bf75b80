"""The run's inputs, together with those that the search adds."""

from collections.abc import Callable, Iterator

from oracle.features.search.loop import suffix_of
from oracle.features.search.population import Input
from oracle.inputs.source import Offer, Source, Supply
from oracle.triage.witness import payload_digest

Keeps = Callable[[bytes], bool]


class Searched(Source):
    generated = True

    def __init__(self, inner: Source) -> None:
        self.inner = inner
        self.wrap = inner.wrap
        self.found: dict[str, Input] = {}
        self.hold: Callable[[str, bytes, Keeps], Keeps] = lambda case, payload, keeps: keeps
        """Adds what else a smaller input must keep, beside its symptom."""

    @property
    def unpack(self) -> bool:  # type: ignore[override]
        return self.inner.unpack

    @staticmethod
    def name(input: Input, *more: str) -> str:
        return "-".join(("search", payload_digest(input.payload), *more)) + suffix_of(input.ancestor)

    def admit(self, input: Input) -> str | None:
        """A case id for the input, or None where it has one already."""
        case = self.name(input)
        if case in self.found:
            return None
        self.found[case] = input
        return case

    def offers(self, supply: Supply) -> Iterator[Offer]:
        return self.inner.offers(supply)

    def describe(self) -> str:
        return self.inner.describe()

    def size(self, supply: Supply) -> int | None:
        return self.inner.size(supply)

    def origin(self, case_id: str) -> Source:
        if input := self.found.get(case_id):
            return input.ground.source or self.inner.origin(input.ancestor)
        return self.inner.origin(case_id)

    def shrink(self, case_id: str, payload: bytes, keeps: Keeps, budget: int, supply: Supply) -> bytes | None:
        input = self.found.get(case_id)
        if input and input.ground.source:
            return input.ground.shrink(input.genome, payload, self.hold(case_id, payload, keeps), budget)
        return self.inner.shrink(input.ancestor if input else case_id, payload, keeps, budget, supply)
