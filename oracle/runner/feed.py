"""Cases on their way through one side's workers. They finish in any order and come out in the order they went in."""

from collections.abc import Sequence

from attrs import evolve, frozen

from oracle.core.outcomes import Answer

_MAX_HELD = 16 << 20


class Feed:
    def __init__(
        self, *, detailed: bool = False, repeating: bool = False, reproducing: bool = False, followed: bool = False
    ) -> None:
        self.followed = followed
        """Have a worker remark on the route that each case takes through the side's Python code."""
        self.repeating = repeating
        self.reproducing = reproducing
        """Run no case, and only ask the side for the shell line that would."""
        self.detailed = detailed
        """Run one case at a time, and give each its captured output and traceback."""
        self.ready: list[Answer] = []
        self.submitted = 0
        self.closed = False
        self._next = 0
        self._early: dict[int, list[Answer]] = {}
        self._held = 0

    def deliver(self, start: int, answers: list[Answer]) -> None:
        if answers:
            self._early[start] = answers
            self._held += weight_of(answers)
        while self._next in self._early:
            lot = self._early.pop(self._next)
            self.ready += lot
            self._next += len(lot)

    def take(self, count: int) -> list[Answer]:
        taken = self.ready[:count]
        del self.ready[:count]
        self._held -= weight_of(taken)
        return taken

    def wants(self, start: int) -> bool:
        """False where this side is so far ahead of its reader that its answers would fill memory."""
        return self._held < _MAX_HELD or (start == self._next and not self.ready)


def weight_of(answers: list[Answer]) -> int:
    """The bytes of the answers' values."""
    try:
        return sum(map(len, answers))  # type: ignore[arg-type]
    except TypeError:
        return sum(len(answer if isinstance(answer, bytes) else answer.blob or b"") for answer in answers)


@frozen
class Span:
    """Consecutive cases of a feed."""

    feed: Feed
    start: int
    ids: Sequence[str]
    payloads: Sequence[bytes]
    limit: int | None = None
    """The most that may go in one batch, after a batch has gone wrong."""
    mishaps: int = 0
    """How often a worker died with these cases while it was in none of them."""

    def __len__(self) -> int:
        return len(self.ids)

    def part(self, begin: int, end: int | None = None) -> "Span":
        return evolve(self, start=self.start + begin, ids=self.ids[begin:end], payloads=self.payloads[begin:end])
