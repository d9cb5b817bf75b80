"""Several sources as one."""

from collections.abc import Callable, Iterable, Iterator

from oracle.inputs.source import Offer, Source, Supply


class Chain(Source):
    """Several sources in turn. An id that is a position, or is taken, gets its source's number in front."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.leaves: list[Source] = []
        for source in sources:
            self.leaves += source.leaves if isinstance(source, Chain) else [source]
        self.generated = any(leaf.generated for leaf in self.leaves)
        self.wrap = tuple(dict.fromkeys(hook for leaf in self.leaves for hook in leaf.wrap))
        self._prefixed = {str(number): leaf for number, leaf in enumerate(self.leaves, 1)}
        self._owners: dict[str, Source] = {}
        self._renamed: dict[str, str] = {}

    def offers(self, supply: Supply) -> Iterator[Offer]:
        taken: set[str] = set()
        for number, leaf in self._prefixed.items():
            for case_id, payload in leaf.offers(supply):
                if leaf.numbered:
                    yield f"{number}:{case_id}", payload
                    continue
                prefix, colon, _ = case_id.partition(":")
                if case_id in taken or (colon and prefix in self._prefixed):
                    name, case_id = case_id, f"{number}:{case_id}"
                    while case_id in taken:
                        case_id = f"{number}:{case_id}"
                    self._renamed[case_id] = name
                taken.add(case_id)
                self._owners[case_id] = leaf
                yield case_id, payload

    def count(self, supply: Supply) -> int | None:
        counts = [leaf.count(supply) for leaf in self.leaves]
        return None if None in counts else sum(filter(None, counts))

    def describe(self) -> str:
        return " + ".join(leaf.describe() for leaf in self.leaves) or "nothing"

    def origin(self, case_id: str) -> Source:
        return self._owners.get(case_id) or self._prefixed.get(case_id.partition(":")[0], self)

    def own_name(self, case_id: str) -> str:
        leaf = self._owners.get(case_id)
        return leaf.own_name(self._renamed.get(case_id, case_id)) if leaf else case_id

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        leaf = self.origin(case_id)
        return None if leaf is self else leaf.shrink(case_id, payload, keeps, budget, supply)
