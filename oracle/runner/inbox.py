"""Gathers another process's messages as they arrive."""

import os
import pickle
from typing import Generic, TypeVar

from oracle.worker.serve import HEADER

_SMALL = 64 << 10
Message = TypeVar("Message")


class Inbox(Generic[Message]):
    """It reads into one buffer that it keeps. For large outputs, fresh memory would cost more than all the rest."""

    def __init__(self) -> None:
        self._buffer = memoryview(bytearray(_SMALL))
        self._filled = 0

    def read_from(self, fd: int) -> list[Message] | None:
        """The whole messages that one read completes, or None once the channel has closed."""
        try:
            count = os.readv(fd, [self._buffer[self._filled :]])
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not count:
            return None
        self._filled += count
        messages, start = [], 0
        while (end := self._end_of(start)) <= self._filled:
            messages.append(pickle.loads(self._buffer[start + HEADER : end]))
            start = end
        if start or end > len(self._buffer):
            rest = self._buffer[start : self._filled]
            if end - start > len(self._buffer):
                self._buffer = memoryview(bytearray(end - start + _SMALL))
            self._buffer[: len(rest)], self._filled = rest, len(rest)
        return messages

    def _end_of(self, start: int) -> int:
        """Where the message that begins there ends, or its header if that is not whole yet."""
        body = start + HEADER
        return body + (int.from_bytes(self._buffer[start:body], "little") if body <= self._filled else 0)
