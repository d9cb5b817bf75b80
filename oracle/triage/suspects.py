"""Of many cases that look like a known finding, the few that are likeliest to have another cause."""

from collections.abc import Collection
from typing import Generic, TypeVar

T = TypeVar("T")
Kinds = frozenset[str]

_BAREST = 64


class Suspects(Generic[T]):
    """If any input lacks what a known cause needs, so does one of the barest: those that hold no other's kinds."""

    def __init__(self) -> None:
        self._barest: dict[Kinds, T] = {}
        self._plainest: dict[str, tuple[int, T]] = {}
        """For each kind, the case that holds it with the fewest others."""

    def see(self, kinds: Kinds, case: T) -> None:
        for kind in kinds:
            if kind not in self._plainest or len(kinds) < self._plainest[kind][0]:
                self._plainest[kind] = len(kinds), case
        if not any(other <= kinds for other in self._barest):
            barest = [(other, each) for other, each in self._barest.items() if not kinds < other] + [(kinds, case)]
            self._barest = dict(sorted(barest, key=lambda pair: len(pair[0]))[:_BAREST])

    def unexplained(self, needs: Collection[Kinds]) -> list[T]:
        """`needs` is what each known cause needs. One that needs nothing tells nothing about an input."""
        cases = [case for kinds, case in self._barest.items() if not any(need and need <= kinds for need in needs)]
        return cases if all(needs) else cases + [self._plainest[kind][1] for kind in sorted(self._plainest)]
