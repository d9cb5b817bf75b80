"""The useful inputs of one comparison's searches, kept under .oracle/search/ for the next."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from oracle.errors import OracleError
from oracle.features.search.makers import InputMaker
from oracle.features.search.population import Input
from oracle.state import last_run
from oracle.support.files import write_atomically
from oracle.values.payload import Foreign, pack, payload_of, unpack, unpack_builtin
from oracle.values.tagged import from_tagged, to_tagged
from oracle.worker.copies import InputFile
from oracle.worker.inputs import describe

VERSION = 1
_MOST_BYTES = 32 << 20


class Store:
    """The file that carries one comparison's useful inputs from a search to the next."""

    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self.path = root / last_run.FOLDER / "search" / f"{last_run.folder_name(name)}.json"
        self.searches, self._records = self._read()

    def inputs(self, makers: Sequence[InputMaker]) -> list[Input]:
        inputs = []
        for maker in makers:
            ours = [(genome, ancestor) for name, genome, ancestor in self._records if name == maker.name]
            if not maker.source:
                inputs += [Input(maker, genome, genome, ancestor) for genome, ancestor in ours]
                continue
            for start in range(0, len(ours), 256):
                children = maker.ask("revive", [genome for genome, _ in ours[start : start + 256]])
                inputs += [Input(maker, *child) for child in children if child]
        return inputs

    def save(self, inputs: Iterable[Input]) -> int:
        """Returns how many were stored. An object of the user's own class is not, unless a strategy drew it."""
        if not last_run.writable(self._root):
            return 0
        records, room = [], _MOST_BYTES
        for each in {(each.maker, each.genome): each for each in inputs}.values():
            if len(each.genome) <= room and (stored := _stored(each.genome)):
                room -= len(each.genome)
                records.append({"from": each.maker.name, "ancestor": each.ancestor, **stored})
        last_run.state_folder(self._root)
        write_atomically(self.path, json.dumps({"search": VERSION, "searches": self.searches + 1, "inputs": records}))
        return len(records)

    def _read(self) -> tuple[int, list[tuple[str, bytes, str]]]:
        try:
            data = json.loads(self.path.read_bytes())
            if data["search"] != VERSION:
                message = f"{self.path} is in format {data['search']!r}, and this oracle reads format {VERSION}"
                raise OracleError(message, hint="upgrade oracle, or delete the file to search from the start")
            records = [(each["from"], _genome(each), str(each["ancestor"])) for each in data["inputs"]]
            return int(data["searches"]), records
        except FileNotFoundError:
            return 0, []
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            message = f"cannot read the inputs of earlier searches in {self.path}: {type(error).__name__}: {error}"
            raise OracleError(message, hint="delete the file to search from the start") from None


def _stored(genome: bytes) -> dict[str, object] | None:
    try:
        frozen, storable = describe(lambda: unpack_builtin(genome))
    except Foreign as foreign:
        if foreign.args != (InputFile.__module__,):
            return None
        file = unpack(genome)
        return {"file": file.name, "value": to_tagged(file.content)}
    return {"value": to_tagged(frozen)} if storable else None


def _genome(record: dict[str, Any]) -> bytes:
    frozen = from_tagged(record["value"])
    return pack(InputFile(record["file"], frozen)) if "file" in record else payload_of(frozen)
