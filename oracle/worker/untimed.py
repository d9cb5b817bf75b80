"""Stops the clock of the running case, for work that has a time limit of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from oracle.worker.written.turns import WAITING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle.worker.protocol import Counter

RESTART = 1 << 32
"""Added to the counter. The parent sees it change, and so takes the worker to be making progress."""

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


def start_the_clock_again() -> None:
    """Give the running case its whole time limit anew, as for the next request of a sequence."""
    if running and running[-1][0] >= 0:
        running[-1][0] += RESTART


def case_in(counted: int) -> int:
    """The position of the case that a counter's value stands for, however often its clock was started again."""
    return counted % RESTART if counted >= 0 else counted
