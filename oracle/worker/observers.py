"""Lets what measures a side follow it into a fork of its worker, as --cov and --search follow a web app."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Observer:
    """Each process has its own copy. For every task, `orders` go to the fork and `news` come back."""

    def prepare(self) -> None:
        """In the worker, just before it forks."""

    def orders(self) -> object:
        """In the worker, before a task."""
        return None

    def follow(self, orders: Any) -> None:
        """In the fork, before a task."""

    def news(self, *, last: bool) -> object:
        """In the fork, after a task. After the `last` one, the fork is killed."""
        return None

    def add(self, news: Any) -> None:
        """In the worker, after a task."""


observers: list[Observer] = []
"""Those of this worker."""
