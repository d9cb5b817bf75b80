"""What a worker prints."""

import os
import re
from pathlib import Path

from oracle.values.messages import without_addresses

_OUR_FRAME = re.compile(r'^  File "[^"]*[/\\]oracle[/\\]worker[/\\].*', re.MULTILINE | re.DOTALL)
_THREAD = re.compile(r"(?<=hread )0x[0-9a-f]+")


class Capture:
    """Drains one pipe, keeping the start and the end of a flood."""

    def __init__(self, fd: int, limit: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.received = 0
        """How many bytes have come so far."""
        self._half = max(limit // 2, 1)
        self._kept = b""
        self._dropped = 0

    def drain(self) -> bool:
        """Read what is there now. False once every writer has gone."""
        for _ in range(32):  # a flood must not keep the parent from its other work
            try:
                chunk = os.read(self.fd, 1 << 16)
            except BlockingIOError:
                break
            if not chunk:
                return False
            self._kept += chunk
            self.received += len(chunk)
            if (excess := len(self._kept) - 2 * self._half) > 0:
                self._kept = self._kept[: self._half] + self._kept[-self._half :]
                self._dropped += excess
        return True

    def take(self, scratch: Path) -> str:
        """All since the last time, without what would differ from run to run."""
        self.drain()
        kept, dropped = self._kept, self._dropped
        self._kept, self._dropped = b"", 0
        if not kept:
            return ""
        if dropped:
            kept = b"%s\n[%d bytes left out]\n%s" % (kept[: self._half], dropped, kept[self._half :])
        text = kept.decode(errors="backslashreplace")
        if "most recent call first" in text:
            # Below the side's own frames, faulthandler lists ours and, in a forked worker, the parent's.
            text = _OUR_FRAME.sub("", _THREAD.sub("0x…", text))
        return steady(text, scratch)


def steady(text: str, scratch: Path) -> str:
    """Text without addresses and the names of this run's scratch folders."""
    if str(scratch) in text:
        text = re.sub(re.escape(str(scratch)) + r"(/w\d+)?", "<scratch>", text)
    return without_addresses(text)
