"""One case per file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from attrs import evolve

from oracle.errors import Missing, OracleError, nearest
from oracle.inputs.archives import is_archive, members, members_of_many
from oracle.inputs.jvm import classes_in_jars, named_corpus
from oracle.inputs.listing import Entry, expand, file_entry, is_glob, matcher, walk
from oracle.inputs.recognize import refuse_pointer
from oracle.inputs.source import OWN_COPY, Offer, Payload, Source, Supply, Unusable, too_large, unique
from oracle.values.payload import pack
from oracle.worker.copies import InputFile
from oracle.worker.table_files import LIBRARIES, SUFFIXES, TableFile

READS = ("bytes", "text", "json", "path", *LIBRARIES)


def corpus(*paths: str | os.PathLike[str], include: str | Iterable[str] | None = None, read: str = "bytes") -> Corpus:
    """One case per file of each folder, glob, file or archive. A case's id is the file's path inside it.

    `include` keeps only the files that match a glob, or one of several. `read` is what a side gets for a file:
    its "bytes", its "text" (strict UTF-8, with any BOM and CRLF kept), the value of its "json", or a "path".
    A CSV or Parquet file can be read as a pandas "table", or as one of "polars" or "arrow".
    """
    if read not in READS:
        raise OracleError(f"a corpus cannot be read as {read!r}", hint=nearest(str(read), READS))
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise OracleError(f"corpus() needs one or more paths, not {paths!r:.80}", hint='try corpus("tests/data")')
    patterns = (include,) if isinstance(include, str) else tuple(include or ())
    return Corpus(tuple(os.fspath(path) for path in paths), patterns, read)


class Corpus(Source):
    """The files of some folders, globs and archives, each as one case."""

    def __init__(self, paths: tuple[str, ...], include: tuple[str, ...], read: str) -> None:
        self.paths = paths
        self.include = include
        self.read = read
        self.wrap = OWN_COPY if read == "path" else ()
        self._listed: tuple[Supply, list[Entry]] | None = None
        self._renamed: dict[str, str] = {}

    def listing(self, supply: Supply) -> list[Entry]:
        """The files that are cases, under their case ids. They are listed once in a run."""
        if self._listed is None or self._listed[0] is not supply:
            entries = self._list(supply, matcher(self.include) if self.include else None)
            if not entries:
                matching = f" that match {' or '.join(self.include)}" if self.include else ""
                supply.note(f"there are no files{matching} in {', '.join(self.paths)}")
            self._listed = supply, entries
        return self._listed[1]

    def all_files(self, supply: Supply) -> list[Entry]:
        """The listing without `include`, for finding the files that lie beside a case."""
        return self._list(supply, None)

    def payload(self, entry: Entry, supply: Supply) -> Payload:
        """What the sides get for a file, which need not be one of the listing."""
        if entry.size > supply.max_input:
            return too_large(entry.size, supply)
        data = entry.read()
        refuse_pointer(f"the corpus file {entry.id}", data)
        try:
            if self.read == "text":
                return pack(data.decode())
            if self.read == "json":
                return pack(json.loads(data))
        except UnicodeDecodeError as error:
            return Unusable(f"the file is not {error.encoding.upper()} text: {error.reason} at byte {error.start}")
        except (ValueError, RecursionError) as error:
            return Unusable(f"the file cannot be read as JSON: {error}")
        if self.read in LIBRARIES:
            if (suffix := Path(entry.id).suffix.lower()) not in SUFFIXES:
                return Unusable(f"only files that end in {', '.join(SUFFIXES)} can be read as tables")
            return pack(TableFile(self.read, suffix, data))
        if self.read == "path":
            return pack(InputFile(entry.id, data))
        return pack(data)

    def offers(self, supply: Supply) -> Iterator[Offer]:
        for entry in self.listing(supply):
            yield entry.id, partial(self.payload, entry, supply)

    def count(self, supply: Supply) -> int:
        return len(self.listing(supply))

    def describe(self) -> str:
        only = f" ({', '.join(self.include)})" if self.include else ""
        return f"corpus {', '.join(self.paths)}{only} as {self.read}"

    def own_name(self, case_id: str) -> str:
        return self._renamed.get(case_id, case_id)

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        # What is left of a class file once bytes are cut out is nothing that a person or a tool can read.
        return payload if case_id.endswith(".class") else None

    def _list(self, supply: Supply, wanted: Callable[[str], bool] | None) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for spec in dict.fromkeys(self.paths):
            earlier = set(entries)
            for entry in _entries(spec, supply, wanted):
                case_id = entry.id
                if case_id in earlier:
                    case_id = _qualified(spec, entry)
                case_id = unique(case_id, entries)
                if case_id != entry.id:
                    self._renamed[case_id] = entry.id
                    entry = evolve(entry, id=case_id)
                entries[case_id] = entry
        return list(entries.values())


def _qualified(spec: str, entry: Entry) -> str:
    """An id that tells a file from its namesake in an earlier corpus, and holds no path of this machine."""
    if entry.path is None:
        return f"{Path(spec).name}/{entry.id}"
    return f"{entry.path.parents[entry.id.count('/')].name}/{entry.id}"


def _entries(spec: str, supply: Supply, wanted: Callable[[str], bool] | None) -> Iterator[Entry]:
    keep = wanted or (lambda case_id: True)
    path = supply.root / os.path.expanduser(spec)
    if os.path.isdir(path):
        files = list(walk(path))
        classes = classes_in_jars(spec, files, supply, wanted)
        yield from (
            (file_entry(case_id, file) for case_id, file in files if keep(case_id)) if classes is None else classes
        )
    elif os.path.isfile(path) and is_archive(path):
        yield from (entry for entry in members(path, supply.max_archive) if keep(entry.id))
    elif os.path.isfile(path):
        yield from [file_entry(path.name, path)] if keep(path.name) else []
    elif os.path.exists(path):
        raise OracleError(f"the corpus {spec} is a pipe or a device", hint="save its content to a file and name that")
    elif (named := named_corpus(spec, supply, keep)) is not None:
        yield from named
    elif is_glob(spec):
        files = expand(os.path.expanduser(spec), supply.root)
        if not files:
            raise Missing(f"the corpus {spec} matches no file", hint=f"relative paths start from {supply.root}")
        members_of = members_of_many(supply.max_archive)
        for case_id, file in files:
            if keep(case_id):
                yield file_entry(case_id, file)
            elif is_archive(file):
                # `libs/*.jar` with `*.class` can only mean the classes in those jars.
                inside = (entry for entry in members_of(file) if keep(entry.id))
                yield from (evolve(entry, id=f"{case_id}/{entry.id}") for entry in inside)
    else:
        raise Missing(f"the corpus {spec} does not exist", hint=f"relative paths start from {supply.root}")
