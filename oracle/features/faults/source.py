"""Each good input, and then the broken ones made from it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing

from oracle.features.faults.good import Good
from oracle.features.faults.kinds import ALL, GROUPS, Kind
from oracle.inputs.relay import Relay
from oracle.inputs.source import Offer, Source, Supply, Unusable, stream
from oracle.worker.faults.archive import Inapplicable

INTACT = "intact"


class Faulted(Relay):
    """Offers each good input and its broken copies. A copy's id is `LABEL:ID`, which keeps a file's extension last."""

    def __init__(self, good: Source, asked: Mapping[str, Sequence[Kind]]) -> None:
        super().__init__(good)
        self.intact = self.broken = 0
        """How many cases of each sort were offered."""
        self.reasons: dict[str, str] = {}
        """By kind: why the first input that it could not be made from was no use."""
        self._words = list(asked)
        self._kinds = {kind.name: kind for kinds in asked.values() for kind in kinds}
        self._named = {kind.name for word, kinds in asked.items() if word != ALL for kind in kinds}
        names = "|".join(map(re.escape, sorted([*self._kinds, INTACT], key=len, reverse=True)))
        self._label = re.compile(rf"({names})(?:-[\w.%]+)?:")

    def split(self, case_id: str) -> tuple[str, str]:
        """A case's kind of fault, and the id of the good input."""
        label = self._label.match(case_id)
        return (label[1], case_id[label.end() :]) if label else (INTACT, case_id)

    def offers(self, supply: Supply) -> Iterator[Offer]:
        # Which faults an input allows depends on its content. The broken payloads wait until they are chosen.
        with closing(stream(self.source, supply, whole=True)) as cases:
            position = 0
            for case, payload in cases:
                self.intact += 1
                yield f"{INTACT}:{case}" if self._label.match(case) else case, payload
                if isinstance(payload, bytes):
                    good = Good(case, payload, position, supply, unpack=supply.unpack or self.unpack)
                    position += 1
                    for label, broken in self._broken(good):
                        self.broken += 1
                        yield f"{label}:{case}", broken

    def _broken(self, good: Good) -> Iterator[Offer]:
        for name, kind in self._kinds.items():
            try:
                for suffix, payload in kind.make(good):
                    yield name + suffix, payload
            except Inapplicable as why:
                self.reasons.setdefault(name, str(why))
                # "all" means all that suit the input.
                if name in self._named:
                    yield name, Unusable(f"{name} cannot be made: {why}")

    def count(self, supply: Supply) -> None:
        self.source.count(supply)  # a generated source starts to draw here

    def describe(self) -> str:
        return f"{self.source.describe()}, with faults {', '.join(self._words)}"

    def origin(self, case_id: str) -> Source:
        return self.source.origin(self.split(case_id)[1])

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        kind, case = self.split(case_id)
        if kind == INTACT:
            return self.source.shrink(case, payload, keeps, budget, supply)
        # A fault of structure is the example. Cutting bytes out of it would only make another fault.
        return None if kind in GROUPS["bytes"] else payload
