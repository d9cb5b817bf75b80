"""The base of a source that changes a part of what another source does."""

from collections.abc import Callable, Iterator

from oracle.inputs.source import Offer, Source, Supply


class Relay(Source):
    """Passes everything on to another source."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.generated, self.wrap, self.numbered = source.generated, source.wrap, source.numbered

    @property
    def unpack(self) -> bool:  # type: ignore[override]
        return self.source.unpack

    def offers(self, supply: Supply) -> Iterator[Offer]:
        return self.source.offers(supply)

    def count(self, supply: Supply) -> int | None:
        return self.source.count(supply)

    def describe(self) -> str:
        return self.source.describe()

    def origin(self, case_id: str) -> Source:
        return self.source.origin(case_id)

    def own_name(self, case_id: str) -> str:
        return self.source.own_name(case_id)

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        return self.source.shrink(case_id, payload, keeps, budget, supply)
