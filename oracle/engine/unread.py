"""Makes a run hollow where no command read any of its cases."""

from oracle.core.hollow import Hollow
from oracle.engine.extension import Batch, Contribution, Ended, Extension
from oracle.values.payload import pack

_EMPTY = (pack(""), pack(b""))


class UnreadInput(Extension):
    """Checks that a command read some case. A single case is let off, since it may only serve to start the commands."""

    _cases = 0
    _read = False

    def on_batch(self, batch: Batch) -> None:
        live = [lot for lot, side in zip(batch.answers, self.comparison.sides, strict=True) if not side.golden]
        for payload, *row in zip(batch.payloads, *live, strict=True):
            if not self._read and payload not in _EMPTY:
                self._cases += 1
                self._read = any(isinstance(answer, bytes) or "unread" not in answer.remarks for answer in row)

    def finish(self, ended: Ended) -> Contribution:
        if self._cases <= 1 or self._read:
            return Contribution()
        hint = "a case goes to stdin; write {} for a file that holds it, or {key} for a part of a dict case"
        return Contribution(hollow=[Hollow("unread", "no command read any of the cases", hint)])
