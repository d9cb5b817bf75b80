"""Stops the clock of the running case, for work that has a time limit of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from oracle.worker.written.turns import WAITING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle.worker.protocol import Counter

running: list[Counter] = []
"""The worker's counter, while it runs a batch."""


@contextmanager
def untimed() -> Iterator[None]:
    counter = running[-1] if running else [0]
    position, counter[0] = counter[0], WAITING
    try:
        yield
    finally:
        counter[0] = position
