"""Notes the id and content of every case of a sharded run, so that a merge can tell that all shards had the same."""

import pickle
import pickletools
import zlib
from collections.abc import Iterator

from oracle.inputs.relay import Relay
from oracle.inputs.source import Offer, Source, Supply
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.values.payload import Foreign, unpack_builtin
from oracle.values.stored_names import stable


class Census(Relay):
    """Offers another source's cases, and notes each of them, the other shards' too."""

    def __init__(self, source: Source, *, keep_ids: bool) -> None:
        super().__init__(source)
        self.digest: str | None = None
        """None until the last case has been offered."""
        self.content: str | None = None
        self.ids: set[str] = set()
        self._keep = keep_ids

    def offers(self, supply: Supply) -> Iterator[Offer]:
        offers, count, checksum, content = self.source.offers(supply), 0, 0, 0
        try:
            for offer in offers:
                count, checksum = count + 1, zlib.crc32(f"{offer[0]}\0".encode(errors="surrogatepass"), checksum)
                # A file is read here and again by its own shard, since a sample would otherwise hold all that it read.
                payload = offer[1]() if callable(offer[1]) else offer[1]
                content = zlib.crc32(_comparable(payload) if isinstance(payload, bytes) else b"", content)
                if self._keep:
                    self.ids.add(offer[0])
                yield offer
        finally:
            getattr(offers, "close", lambda: None)()
        self.digest = f"{count:,} cases ({checksum:08x})"
        self.content = f"{content:08x}"


def _comparable(payload: bytes) -> bytes:
    """Bytes that another process would have for the same input. A set's order and an object's address differ there."""
    if b"oracle.values.payload" in payload:
        return b""
    if pickle.EMPTY_SET not in payload and pickle.FROZENSET not in payload:
        return stable(payload)
    if not any(opcode.name in ("EMPTY_SET", "FROZENSET") for opcode, _, _ in pickletools.genops(payload)):
        return stable(payload)
    try:
        return fingerprint(Freezer(consume=False).whole(unpack_builtin(payload))).encode(errors="surrogatepass")
    except Foreign:
        # Only a worker may import its class. What it holds is still there to see, in some order.
        held = (repr(value) for opcode, value, _ in pickletools.genops(stable(payload)) if "GET" not in opcode.name)
        return " ".join(sorted(held)).encode()
