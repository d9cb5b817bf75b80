"""How an input source that is no Hypothesis strategy draws, varies and shrinks its own values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Union

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from random import Random

Choice = Union[bool, int, float, str, bytes]


class Drawn(NamedTuple):
    """A value, and the choices that give it."""

    value: Any
    choices: Sequence[Choice]
    marks: int = 0
    """A bit for each part of its language that the value uses, where the language keeps count of that."""


class Language(ABC):
    """A set of values, each of which a sequence of choices gives. Any choices give one of its values, or None.

    `Generated` takes one in place of a strategy. Shrinking and --search then only ever change choices, and so never
    leave the language.
    """

    shaping: tuple[type, ...] = (bool,)
    """The types of the choices that decide a value's shape. A search edits the others, and leaves these to `mutate`."""
    reshaping = 0.35
    """The share of a search's edits that go to `mutate`."""

    @abstractmethod
    def draw(self, random: Random) -> Drawn | None:
        """A value by chance."""

    @abstractmethod
    def replay(self, choices: Sequence[Choice | None], random: Random) -> Drawn | None:
        """Draw with these choices. Chance fills in for any that is None, missing or does not fit."""

    @abstractmethod
    def mutate(self, choices: Sequence[Choice], random: Random, donor: Sequence[Choice] = ()) -> Drawn | None:
        """A value much like that of `choices`, perhaps with a part of `donor`."""

    @abstractmethod
    def each(self) -> Iterator[Drawn | None]:
        """Every value, from the simplest on."""

    @abstractmethod
    def shrink(self, start: Drawn, keeps: Callable[[object], bool | None]) -> None:
        """Offer `keeps` ever simpler values until there are no more, or it answers None.

        What it last accepted is the simplest: values that would be no gain are never offered.
        """

    @abstractmethod
    def favour(self, literals: Sequence[Choice]) -> None:
        """Now and then draw one of these constants from the sides' code, where it fits."""
