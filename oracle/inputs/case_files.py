"""One case per record of a file."""

from __future__ import annotations

import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from oracle.errors import Missing, OracleError
from oracle.inputs.corpus import corpus
from oracle.inputs.listing import unreadable
from oracle.inputs.recognize import HEAD, is_archive, refuse_other_formats, refuse_other_json
from oracle.inputs.source import Offer, Source, Supply, Unusable, unique
from oracle.values.payload import pack

_FORMATS = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".har": "har", ".csv": "csv", ".tsv": "csv", ".sql": "sql",
}  # fmt: skip


def cases(path: str | os.PathLike[str]) -> Source:
    """One case per record of a `.jsonl`, `.json`, `.csv` or `.tsv` file, statement of a `.sql`, or plain line.

    A `.parquet` file is one case, a pandas frame. A `.har` file is recorded traffic to replay on HTTP sides, and
    `FILE.har#HOST` says whose.
    """
    if not isinstance(path, str | os.PathLike):
        raise OracleError(f"cases() needs a path, not {path!r:.60}", hint="a list or a mapping can be inputs as it is")
    if Path(path).suffix.lower() == ".parquet":
        return corpus(path, read="table")
    return CaseFile(os.fspath(path))


class CaseFile(Source):
    """The records of one file, whose extension says how to read it."""

    def __init__(self, path: str) -> None:
        self._described = path
        archive = re.fullmatch(r"(.*\.har)#([^/]+)", path, re.IGNORECASE)
        self.path: str = archive[1] if archive else path
        self._host: str | None = archive[2] if archive else None
        self._name = Path(self.path).name
        self._format = _FORMATS.get(Path(self.path).suffix.lower(), "lines")
        self.numbered = self._format not in ("json", "har")

    def describe(self) -> str:
        return f"cases {self._described}"

    def count(self, supply: Supply) -> int | None:
        path = self._locate(supply)
        # A pipe can be read only once.
        if self._format in ("json", "har", "sql") or not path.is_file():
            return None
        try:
            with path.open("rb") as file:
                head = file.read(1 << 20)
            lines = head.count(b"\n") + (not head.endswith(b"\n")) - (self._format == "csv")
            return lines * path.stat().st_size // len(head) if head else 0
        except OSError as error:
            raise unreadable(path, error) from None

    def offers(self, supply: Supply) -> Iterator[Offer]:
        path = self._locate(supply)
        readers = {"jsonl": self._json_lines, "json": self._json, "csv": self._table, "sql": self._statements}
        readers["har"] = self._json
        try:
            with (
                io.BufferedReader(io.FileIO(path), HEAD) as raw,
                io.TextIOWrapper(raw, encoding="utf-8-sig", newline="" if self._format == "csv" else None) as file,
            ):
                refuse_other_formats(self.path, raw.peek(), plain=self._format == "lines")
                yield from readers.get(self._format, self._text)(file, supply)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 10]
            raise OracleError(
                f"the case file {self.path} is not UTF-8 text: {error.reason} in {near!r}",
                hint='save it as UTF-8 ("CSV UTF-8" in a spreadsheet); for raw bytes, use a corpus',
            ) from None
        except OSError as error:
            raise unreadable(path, error) from None

    def _locate(self, supply: Supply) -> Path:
        path = supply.root / os.path.expanduser(self.path)
        if os.path.isdir(path):
            raise OracleError(f"the case file {self.path} is a folder", hint="for a case per file, use --corpus")
        if not os.path.exists(path):
            raise Missing(f"the case file {self.path} does not exist", hint=f"relative paths start from {supply.root}")
        return path

    def _lines(self, file: TextIO, supply: Supply) -> Iterator[tuple[int, str]]:
        """Numbered lines. One that is past the limit comes cut short, so that it is never held whole."""
        return enumerate(iter(partial(file.readline, supply.max_input + 1), ""), 1)

    def _text(self, file: TextIO, supply: Supply) -> Iterator[Offer]:
        for number, line in self._lines(file, supply):
            if len(line) > supply.max_input:
                yield f"{self._name}:{number}", _skip_line(line, file, supply)
            elif line.strip(" \t\n"):
                if number == 1 and line.startswith('{"') and not Path(self.path).suffix:
                    supply.note(f"each line of {self.path} is given as text; for its JSON value, name the file .jsonl")
                yield f"{self._name}:{number}", pack(line.removesuffix("\n"))
            elif line != "\n":
                supply.note(f"lines of {self.path} that hold only spaces are not cases; JSON Lines can hold such text")

    def _json_lines(self, file: TextIO, supply: Supply) -> Iterator[Offer]:
        decode, name, limit = json.JSONDecoder().raw_decode, self._name, supply.max_input
        for number, line in self._lines(file, supply):
            if len(line) > limit:
                yield f"{name}:{number}", _skip_line(line, file, supply)
                continue
            # Files joined with `cat` have a BOM in the middle.
            text = line.strip(" \t\n\ufeff")
            if not text:
                continue
            try:
                # json.loads() takes twice as long on a small record.
                value, end = decode(text)
                if end < len(text):
                    raise json.JSONDecodeError("Extra data", text, end)
                yield f"{name}:{number}", pack(value)
            except RecursionError:
                yield f"{name}:{number}", Unusable("the record is nested too deeply to read")
            except ValueError as error:
                hint = "each line must be one JSON value; name the file .json for one document, or .txt for plain lines"
                raise self._malformed(error, number, hint) from None

    def _whole(self, file: TextIO, supply: Supply) -> str:
        text = file.read(supply.max_input + 1)
        if len(text) > supply.max_input:
            raise OracleError(
                f"the case file {self.path} is past the limit of {supply.max_input:,} bytes",
                hint=f"a .{self._format} file is read whole: use JSON Lines, or raise --max-input",
            )
        return text

    def _statements(self, file: TextIO, supply: Supply) -> Iterator[Offer]:
        from oracle.inputs.statements import statements

        taken: set[str] = set()
        for line, text in statements(self._whole(file, supply), supply.database):
            taken.add(case_id := unique(f"{self._name}:{line}", taken))
            yield case_id, pack(text)

    def _json(self, file: TextIO, supply: Supply) -> Iterator[Offer]:
        text = self._whole(file, supply)
        outermost: list[tuple[str, object]] = []

        def remember(pairs: list[tuple[str, object]]) -> dict[str, object]:
            nonlocal outermost
            outermost = pairs
            return dict(pairs)

        shape = "it must be one array of inputs, or one object of id to input; for a value per line, name it .jsonl"
        if self._format == "har":
            shape = "save the recording again as HAR"
        try:
            document = json.loads(text, object_pairs_hook=remember)
        except (ValueError, RecursionError) as error:
            raise self._malformed(error, getattr(error, "lineno", 1), shape) from None
        if self._format == "har" or is_archive(document):
            from oracle.inputs.har import recorded_cases

            yield from recorded_cases(document, self._name, self._host, supply)
            return
        if isinstance(document, list):
            document = {f"{self._name}[{index}]": value for index, value in enumerate(document)}
        elif not isinstance(document, dict):
            raise OracleError(f"the case file {self.path} holds the single value {document!r:.40}", hint=shape)
        elif len(document) < len(outermost):
            [(repeated, _)] = Counter(key for key, _ in outermost).most_common(1)
            raise OracleError(f"the case file {self.path} has the id {repeated!r} twice", hint="rename one of them")
        else:
            refuse_other_json(self.path, document)
        for case_id, value in document.items():
            yield case_id, pack(value)

    def _table(self, file: TextIO, supply: Supply) -> Iterator[Offer]:
        from oracle.inputs.csv_rows import records

        for number, record in records(file, self.path, supply.max_input, supply.note):
            yield f"{self._name}:{number}", pack(record)

    def _malformed(self, error: Exception, line: int, hint: str) -> OracleError:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            cause = f"{error.msg} near {error.doc[max(error.pos - 20, 0) : error.pos + 20]!r}"
        return OracleError(f"the case file {self.path} is not valid JSON at line {line}: {cause}", hint=hint)


def _skip_line(start: str, file: TextIO, supply: Supply) -> Unusable:
    while start and not start.endswith("\n"):
        start = file.readline(1 << 20)
    return Unusable(f"the line is past the limit of {supply.max_input:,} bytes; raise --max-input")
