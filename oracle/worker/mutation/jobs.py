"""The records that pass between the parent and the workers that try mutants."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Union

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from oracle.worker.mutation.program import Edit, Site
    from oracle.worker.protocol import RawAnswer, Settings

LOADING = -1
"""The position of a child that has not begun its cases."""
DONE, ENOUGH, HUNG, DIED, INVALID = "done", "enough", "hung", "died", "invalid"
NEEDS_IMPORT = "needs import"
"""The job's bug cannot be planted in a side that is loaded already."""
ENDED = {-10: DONE, -11: ENOUGH}
"""The positions of a child that has finished its cases. The runner gives these numbers no meaning."""

Ending = tuple[str, int, str]
"""How a child ended, at which of the job's cases, and by what."""


def ending_at(position: int, how: str, why: str) -> Ending:
    """The ending of a child that stopped at this position. Once its cases are finished, how it stopped is no matter."""
    return (ENDED[position], LOADING, "") if position in ENDED else (how, position, why)


class MutatedSide(NamedTuple):
    """The side that mutants are planted in, and the limits of a child that runs it."""

    settings: Settings
    fresh: bool
    detailed: bool
    max_memory: int


class Job(NamedTuple):
    """One run of some cases, with a mutant or without."""

    table: str
    """The file that holds the ids, the payloads and the unchanged code's answers."""
    cases: Sequence[int]
    log: str = os.devnull
    """The file where the child writes its entries."""
    mutant: tuple[str, Edit] | None = None
    limit: int = -1
    """The child stops after this many answers that differ from the unchanged code's."""
    sites: Mapping[str, Mapping[Site, int]] | None = None
    """Given where the job is to learn which of these sites each case reaches."""
    ahead: str | None = None
    """The file that lists the sources to compile and the libraries to import before any fork."""
    preloaded: bool = False
    """Whether the job goes to a worker that has the side loaded already."""
    watch: bool = False
    """Whether to find out if loading is inert."""
    load_limit: float = 0.0
    case_limit: float = 0.0
    """Seconds of CPU time, or 0 for no limit."""


class Loaded(NamedTuple):
    """The side has loaded. It is `inert` where one load can serve many mutants."""

    seconds: float
    inert: bool


class Answered(NamedTuple):
    """An answer that differs from the unchanged code's."""

    position: int
    answer: RawAnswer
    seconds: float


class Reached(NamedTuple):
    """What the unchanged side ran and imported."""

    shared: set[int]
    by_case: list[tuple[int, tuple[int, ...]]]
    imported: list[str]
    libraries: list[str]
    files: list[str]


class Broke(NamedTuple):
    """An error has ended the job."""

    message: str


Entry = Union[Loaded, Answered, Reached, Broke]


def entries_in(log: str) -> Iterator[Entry]:
    """What a child has logged. One that is killed may leave half an entry, or no file."""
    with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), open(log, "rb") as file:
        while True:
            yield pickle.load(file)
