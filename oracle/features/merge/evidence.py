"""What a shard's report carries under "shard", so that a merge can judge what no one shard can."""

import json
import pickle
import pickletools
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from attrs import asdict

from oracle import __version__
from oracle.core.hollow import Floors
from oracle.engine.extension import Extension
from oracle.features.coverage.extension import Coverage
from oracle.features.faults.extension import Faults
from oracle.features.merge.code import facts_of_code
from oracle.features.merge.deferred import if_everywhere, if_same_inputs, ranks
from oracle.features.merge.hollow import stored
from oracle.inputs.source import Offer, Source, Supply
from oracle.triage.symptoms import digest
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.values.payload import Foreign, unpack_builtin
from oracle.worker.loaded_code import file_digest

if TYPE_CHECKING:
    from oracle.engine.run import Run

VERSION = 1


class Census:
    """Stands in for a source, and notes the id and content of every case, the other shards' too."""

    def __init__(self, source: Source, *, keep: bool) -> None:
        self.digest: str | None = None
        """None until the last case has been offered."""
        self.content: str | None = None
        self.ids: set[str] = set()
        self._source, self._keep = source, keep

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def offers(self, supply: Supply) -> Iterator[Offer]:
        offers, count, checksum, content = self._source.offers(supply), 0, 0, 0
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
        return payload
    if not any(opcode.name in ("EMPTY_SET", "FROZENSET") for opcode, _, _ in pickletools.genops(payload)):
        return payload
    try:
        return fingerprint(Freezer(consume=False).whole(unpack_builtin(payload))).encode(errors="surrogatepass")
    except Foreign:
        # Only a worker may import its class. What it holds is still there to see, in some order.
        held = (repr(value) for opcode, value, _ in pickletools.genops(payload) if "GET" not in opcode.name)
        return " ".join(sorted(held)).encode()


class ShardEvidence(Extension):
    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self._goldens = [i for i, side in enumerate(run.comparison.sides) if side.golden]

    def source(self, source: Source) -> Source:
        self._census = Census(source, keep=bool(self._goldens))
        return cast(Source, self._census)

    def loaded(self) -> None:
        self._code = facts_of_code(self.run)

    def finish(self) -> None:
        run, options = self.run, self.run.options
        complete = not (run.cut_short or options.sample)
        code = [file_digest(hello.file) if hello.file and hello.file.endswith(".py") else None for hello in run.hellos]
        regions = next((each.regions for each in run.extensions if isinstance(each, Coverage)), {})
        unmade = next((each.reasons for each in run.extensions if isinstance(each, Faults)), {})
        for subject, tally in enumerate(run.tallies):
            known = json.dumps([asdict(entry) for entry in tally.collector.entries], sort_keys=True)
            tally.extra["shard"] = {
                "version": VERSION,
                "run": {
                    "oracle's version": __version__,
                    "the inputs": self._census.digest,
                    "the sides' source": code,
                    "the known findings": digest(known),
                    "the content of the inputs": self._census.content,
                    **self._code,
                },
                "complete": complete,
                "inputs": run.inputs_digest,
                "floors": asdict(run.comparison.criterion.floors(Floors(options.min_cases, options.min_values))),
                "seen": stored(tally.evidence),
                "ranks": ranks(run.triages[subject]),
                "if_same_inputs": if_same_inputs(run, subject),
                "if_everywhere": if_everywhere(run, subject, self._goldens, self._census.ids) if complete else [],
                "regions": regions[subject] if "coverage" in tally.extra else None,
                "unmade": unmade,
            }
