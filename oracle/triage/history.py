"""Remembers some of the cases that a run has been through."""

from collections import deque
from collections.abc import Sequence

_HISTORY_CASES = 5_000
_HISTORY_BYTES = 16 << 20


class History:
    """The first and the latest cases of the run, among which to look for what an order-dependent case needs."""

    def __init__(self) -> None:
        self._first: list[tuple[Sequence[str], Sequence[bytes]]] = []
        self._latest: deque[tuple[Sequence[str], Sequence[bytes]]] = deque()
        self._room = [_HISTORY_CASES, _HISTORY_BYTES]
        self._held = [0, 0]

    def add(self, ids: Sequence[str], payloads: Sequence[bytes]) -> None:
        size = sum(map(len, payloads))
        if min(self._room) > 0:
            self._first.append((ids, payloads))
            self._room = [self._room[0] - len(ids), self._room[1] - size]
            return
        while self._latest and (self._held[0] > _HISTORY_CASES or self._held[1] > _HISTORY_BYTES):
            _, dropped = self._latest.popleft()
            self._held = [self._held[0] - len(dropped), self._held[1] - sum(map(len, dropped))]
        self._latest.append((ids, payloads))
        self._held = [self._held[0] + len(ids), self._held[1] + size]

    def snapshot(self) -> list[tuple[Sequence[str], Sequence[bytes]]]:
        return [*self._first, *self._latest]
