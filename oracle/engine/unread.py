"""Makes a run hollow where no command read any of its cases."""

from collections.abc import Sequence

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer
from oracle.engine.extension import Extension
from oracle.values.payload import pack
from oracle.worker.intake import UNREAD

_EMPTY = (pack(""), pack(b""))


class UnreadInput(Extension):
    """One case may only serve to start two commands. Several were surely meant to reach them."""

    _cases = 0
    _read = False

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        live = [lot for lot, side in zip(answers, self.run.comparison.sides, strict=True) if not side.golden]
        for payload, *row in zip(payloads, *live, strict=True):
            if not self._read and payload not in _EMPTY:
                self._cases += 1
                self._read = any(isinstance(answer, bytes) or UNREAD not in answer.remarks for answer in row)

    def after(self) -> None:
        if self._cases > 1 and not self._read:
            hint = "a case goes to stdin; write {} for a file that holds it, or {key} for a part of a dict case"
            for tally in self.run.tallies:
                tally.hollow.append(Hollow("unread", "no command read any of the cases", hint))
