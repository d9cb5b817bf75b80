"""Reads the goldens of the tests that run next. One loop does that in a third of the time that each test would take."""

from collections.abc import Sequence

from oracle.errors import OracleError
from oracle.values.wire import Dumper, TooLarge
from oracle.worker.golden.folder import Folder, Stamp, file_name

_WINDOW = 64
_SMALL = 1 << 14
"""The bytes of the largest file that is read ahead."""


class ReadAhead:
    """Knows the first golden of each of a file's `tests`, which are named in the order in which they run."""

    def __init__(self, folder: Folder, tests: Sequence[str]) -> None:
        self.folder, self._tests = folder, tests
        self._unread = {test: place for place, test in enumerate(tests)}
        self._read: dict[str, tuple[str, Stamp, bytes]] = {}
        self._dumper = Dumper(_SMALL)

    def file_holding(self, case: str, value: object) -> str | None:
        """The case's file name, where the value is plain data and the file holds just that. None says nothing."""
        if (place := self._unread.get(case)) is not None:
            self._read_from(place)
        if case not in self._read:
            return None
        name, stamp, recorded = self._read.pop(case)
        return name if self._plain_bytes(value) == recorded and self.folder.stamp(name) == stamp else None

    def _read_from(self, place: int) -> None:
        for case in self._tests[place : place + _WINDOW]:
            if self._unread.pop(case, None) is None:
                continue
            stamp = self.folder.stamp(name := file_name(case))
            try:
                golden = self.folder.read(case) if stamp and stamp[0] <= _SMALL else None
            except OracleError:
                continue  # it is its own test that must fail
            if golden and golden["outcome"] == "returned" and (recorded := self._plain_bytes(golden["value"])):
                self._read[case] = name, stamp, recorded

    def _plain_bytes(self, value: object) -> bytes | None:
        try:
            return self._dumper.dumps(value)
        except TooLarge:
            self._dumper = Dumper(_SMALL)  # it was stopped half-way
            return None
