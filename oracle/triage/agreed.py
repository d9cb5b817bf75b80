"""Which inputs agreed in a run. A finding that is accepted from that run never covers one of them.

The file of known findings remembers up to 10,000 of them, as checksums.
"""

import base64
import struct
import zlib
from collections.abc import Iterable, Sequence

from oracle.values.stored_names import all_stable

MOST = 10_000


def checksums_of(payloads: Sequence[bytes]) -> list[int]:
    """A checksum for each input, which is the same in every version of oracle."""
    return list(map(zlib.crc32, all_stable(payloads)))


class Agreed:
    """Checksums of inputs. Past `MOST` it keeps the lowest, so that shards add up to what one run would keep."""

    def __init__(self, *stored: str) -> None:
        self._bound = 1 << 32
        self._checksums = {each for text in stored for (each,) in struct.iter_unpack(">I", _decoded(text))}

    def __contains__(self, payload: bytes) -> bool:
        return checksums_of([payload])[0] in self._checksums

    def add(self, checksums: Iterable[int]) -> None:
        self._checksums.update(filter(self._bound.__gt__, checksums))
        if len(self._checksums) > 2 * MOST:
            lowest = self._lowest()
            self._checksums, self._bound = set(lowest), lowest[-1]

    def stored(self) -> str:
        lowest = self._lowest()
        return base64.b64encode(struct.pack(f">{len(lowest)}I", *lowest)).decode()

    def _lowest(self) -> list[int]:
        return sorted(self._checksums)[:MOST]


def _decoded(text: str) -> bytes:
    data = base64.b64decode(text, validate=True)
    if len(data) % 4:
        raise ValueError("the checksums of inputs that agreed are cut short")
    return data
