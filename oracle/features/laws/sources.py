"""The inputs of a check, as each law needs them."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from oracle.adapter import Adapter, Unsupported, context
from oracle.errors import OracleError
from oracle.inputs.chained import Chain
from oracle.inputs.corpus import Corpus
from oracle.inputs.listing import Entry
from oracle.inputs.relay import Relay
from oracle.inputs.source import Offer, Source, Supply, Values
from oracle.worker.laws.wrappers import as_text


class Only(Relay):
    """The cases whose ids pass a test."""

    def __init__(self, source: Source, wanted: Callable[[str], bool]) -> None:
        super().__init__(source)
        self._test = wanted

    def _wanted(self, case_id: str) -> bool:
        return self._test(case_id) or self._test(self.own_name(case_id))

    def offers(self, supply: Supply) -> Iterator[Offer]:
        yield from (offer for offer in self.source.offers(supply) if self._wanted(offer[0]))

    def count(self, supply: Supply) -> int | None:
        if isinstance(self.source, Corpus):
            return sum(self._wanted(entry.id) for entry in self.source.listing(supply))
        self.source.count(supply)  # a strategy starts to draw here
        return None


def rereadable(source: Source) -> Source:
    """The same cases for each law, even from an iterator."""
    leaves = [_Spooled(leaf) if type(leaf) is Values else leaf for leaf in Chain([source]).leaves]
    return Chain(leaves) if isinstance(source, Chain) else leaves[0]


class _Spooled(Relay):
    """Keeps on disk what an iterator has given, since it may be far larger than memory, or endless."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._rest: Iterator[Offer] | None = None
        self._kept = 0

    def offers(self, supply: Supply) -> Iterator[Offer]:
        if self.source.count(supply) is not None:
            yield from self.source.offers(supply)
            return
        if self._rest is None:
            self._rest, self._file = self.source.offers(supply), tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(0)
        for _ in range(self._kept):
            yield pickle.load(self._file)
        for offer in self._rest:
            pickle.dump(offer, self._file)
            self._kept += 1
            yield offer


class AnswerFiles(Adapter):
    """The reference of --expected. The answer to a.toml is in a.toml.SUFFIX, or else in a.SUFFIX."""

    shrinkable = False
    reads_local_files = True
    """--dask leaves it on this machine."""

    def __init__(self, source: Source, suffix: str, supply: Supply, *, as_bytes: bool) -> None:
        self._corpora = [leaf for leaf in Chain([source]).leaves if isinstance(leaf, Corpus)]
        self._suffix, self._supply, self._as_bytes = suffix, supply, as_bytes
        if len(self._corpora) != 1:
            hint = "name the files with --corpus, or pass one corpus(...) with all their folders"
            raise OracleError("--expected needs a corpus, to find the file beside each input", hint=hint)

    def identity(self) -> str:
        return "answer files"

    def setup(self) -> None:
        self._files: dict[str, Entry] = {each.id: each for each in self._corpora[0].all_files(self._supply)}
        self._cases = {each.id: each for each in self._corpora[0].listing(self._supply)}

    def run(self, input: object, /) -> object:
        content = self._read(context.case_id or "")
        return content.removeprefix(b"\xef\xbb\xbf") if self._as_bytes else as_text(content)

    def _read(self, case: str) -> bytes:
        entry = self._cases.get(case) or self._files.get(case)
        # On disk, the answer is found even where a glob named only the inputs.
        for name in self._beside(str(entry.path)) if entry and entry.path else ():
            if Path(name).is_file():
                return Path(name).read_bytes()
        for name in self._beside(case) if not (entry and entry.path) else ():
            if name in self._files:
                return self._files[name].read()
        raise Unsupported(f"there is no {self._suffix} file beside it")

    def _beside(self, name: str) -> list[str]:
        return [name + self._suffix, name.removesuffix(Path(name).suffix) + self._suffix]
