"""The run's inputs, together with those that the search adds."""

from collections.abc import Callable, Sequence

from oracle.features.search.loop import suffix_of
from oracle.features.search.population import Input
from oracle.inputs.relay import Relay
from oracle.inputs.source import Source, Supply
from oracle.triage.witness import payload_digest

Keeps = Callable[[bytes], bool]


class Searched(Relay):
    """Offers the run's own inputs, and knows where each input that the search found came from."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.generated = True
        self.found: dict[str, Input] = {}
        self.hold: Callable[[str, bytes, Keeps], Keeps] = lambda case, payload, keeps: keeps
        """Adds what else a smaller input must keep, beside its symptom."""
        self.within_bounds: Callable[[Sequence[bytes]], list[bytes]] = lambda payloads: []
        """Gives those of some payloads that the search could have made."""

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

    def size(self, supply: Supply) -> int | None:
        return self.source.size(supply)

    def origin(self, case_id: str) -> Source:
        if input := self.found.get(case_id):
            return input.maker.source or self.source.origin(input.ancestor)
        return self.source.origin(case_id)

    def admitted(self, case_id: str, payloads: Sequence[bytes]) -> list[bytes]:
        return self.source.admitted(case_id, payloads) or self.within_bounds(payloads)

    def shrink(self, case_id: str, payload: bytes, keeps: Keeps, budget: int, supply: Supply) -> bytes | None:
        input = self.found.get(case_id)
        if input and input.maker.source:
            return input.maker.shrink(input.genome, payload, self.hold(case_id, payload, keeps), budget)
        return self.source.shrink(input.ancestor if input else case_id, payload, keeps, budget, supply)
