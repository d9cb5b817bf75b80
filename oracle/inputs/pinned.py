"""One input that once showed a finding."""

from collections.abc import Iterator

from oracle.inputs.source import OWN_COPY, Offer, Source, Supply
from oracle.values.payload import pack, payload_of
from oracle.values.tagged import from_tagged


class Pinned(Source):
    """The one case of a regression test. No known finding excuses it, and it may be rejected by both sides."""

    def __init__(self, case: str, payload: bytes, *, file: bool) -> None:
        self._offer = case, payload
        if file:
            self.wrap = OWN_COPY

    def offers(self, supply: Supply) -> Iterator[Offer]:
        yield self._offer

    def describe(self) -> str:
        return "a pinned input"


def pinned(case: str, value: object = None, *, tagged: object = None, file: bool = False) -> Source:
    """The inputs of a regression test: one case, given as its value or as the `stored` of a report's example."""
    return Pinned(case, pack(value) if tagged is None else payload_of(from_tagged(tagged)), file=file)
