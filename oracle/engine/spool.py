"""Keeps cases on disk, for a feature that runs them again at the end of a run of any size."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle.triage.collect import Case


class Spool:
    """A list of cases in a file below `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._path = Path(tempfile.mkdtemp(dir=scratch), "cases")
        self._path.touch()

    def add(self, cases: Sequence[Case]) -> None:
        with self._path.open("ab") as file:
            pickle.dump(cases, file)

    def __iter__(self) -> Iterator[Case]:
        with self._path.open("rb") as file:
            while file.peek(1):
                yield from pickle.load(file)
