"""Refuses files that are no list of cases, such as a YAML document. Both sides would answer their lines alike."""

import json
import re
from pathlib import PurePath

from oracle.errors import OracleError

HEAD = 1 << 16
"""How many bytes of a case file are looked at."""

_POINTERS = {
    re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:"): ("Git LFS", "lfs pull"),
    re.compile(rb"/annex/objects/[A-Z0-9_]+-\S+\s*\Z"): ("git-annex", "annex get"),
}
_LARGEST_POINTER = 1024
_BY_SUFFIX = {
    suffix: kind
    for kind, suffixes in {
        "a file of HTTP requests": ".http .rest",
        "an HTML page": ".html .htm .xhtml",
        "an XML document": ".xml .svg",
        "a YAML document": ".yaml .yml",
        "a document of settings": ".toml .ini .cfg",
        "a JSON document": ".json5 .jsonc .geojson .ipynb",
        "a spreadsheet": ".xlsx .xls .ods",
        "a binary table": ".parquet .feather .arrow .npy .npz .pkl .pickle .db .sqlite .sqlite3 .duckdb",
        "a compressed file or an archive": ".gz .bz2 .xz .zst .zip .tar .tgz .jar",
        "a document": ".pdf .docx .rtf .md .rst",
        "source code": ".py .js .ts .java .go .rs .c .graphql .gql",
    }.items()
    for suffix in suffixes.split()
}
# Each needs a first line that is not whole, so that a list with one small document on each line passes.
_BY_START = {
    re.compile(r"(?:<!doctype html[^>\n]*>|<html[^>\n]*>)(?![^\n]*</html>)", re.IGNORECASE): "an HTML page",
    re.compile(r"<\?xml [^>\n]*\?>\s*\n"): "an XML document",
    re.compile(r"<([\w:.-]+)[^>\n]*>\s*\n[ \t]+<.*\n</\1>\s*\Z", re.DOTALL): "an XML document",
    re.compile(r"%YAML |---\s*\n(?:- |[\w-]+:\s)|[\w-]+:\s*\n +(?:- |[\w-]+:\s)"): "a YAML document",
    re.compile(r"- [\w-]+:.*\n +[\w-]+:\s"): "a YAML document",
}
_NAMES_OF_LISTS = {"cases", "tests", "inputs", "examples", "requests", "queries", "data", "items", "records", "rows"}
_CONVERT = "write one case on each line of a .jsonl file; to make the whole file one case, use --corpus"


def refuse_pointer(name: str, content: bytes) -> None:
    """Raise if the file only stands for one that Git has not downloaded."""
    if len(content) < _LARGEST_POINTER and content.startswith((b"version ", b"/annex/")):
        for pattern, (tool, command) in _POINTERS.items():
            if pattern.match(content):
                hint = f"run `git {command}`; in CI, have the checkout download such files"
                raise OracleError(f"{name} is a {tool} pointer, not the file that it stands for", hint=hint)


def refuse_other_formats(path: str, head: bytes, *, plain: bool) -> None:
    """Raise if a case file that starts with `head` is no list of cases. `plain` is True where lines are the cases."""
    refuse_pointer(f"the case file {path}", head)
    kind = _BY_SUFFIX.get(PurePath(path).suffix.lower())
    text = head.decode("utf-8-sig", "replace").lstrip()
    # Text that is not UTF-8 gets its own message when it is read.
    if not kind and "\0" in text and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        kind = "binary data"
    kind = kind or next((kind for pattern, kind in _BY_START.items() if pattern.match(text)), None)
    if kind:
        raise OracleError(f"the case file {path} is {kind}, not a list of cases", hint=_CONVERT)
    if plain and _is_spread_json(text, whole=len(head) < HEAD):
        hint = "name it .json if it is an array of cases; to make the whole file one case, use --corpus"
        raise OracleError(f"the case file {path} is JSON spread over lines, so a line of it is no case", hint=hint)


def _is_spread_json(text: str, *, whole: bool) -> bool:
    text = text.rstrip() if whole else text.rpartition("\n")[0].rstrip()
    if not text.startswith(("{", "[")) or "\n" not in text:
        return False
    try:
        return "\n" in text[: json.JSONDecoder().raw_decode(text)[1]]
    except json.JSONDecodeError as error:
        return not whole and error.pos >= len(text) - 1
    except (ValueError, RecursionError):
        return False


def is_archive(document: object) -> bool:
    """Whether a JSON document is an HTTP archive, whatever its file is called."""
    log = document.get("log") if isinstance(document, dict) else None
    return isinstance(log, dict) and isinstance(log.get("entries"), list)


def refuse_other_json(path: str, document: dict[str, object]) -> None:
    """Raise if the members of a JSON object are plainly not ids and their inputs."""
    if isinstance(document.get("info"), dict) and document.keys() & {"item", "openapi", "swagger"}:
        hint = _CONVERT if "item" in document else "to generate requests from it, use --openapi"
        raise OracleError(f"the case file {path} is a description of an API, not a list of cases", hint=hint)
    lists = [key for key, value in document.items() if isinstance(value, list)]
    if len(lists) == 1 and lists[0] in _NAMES_OF_LISTS:
        raise OracleError(
            f"the case file {path} holds a list under {lists[0]!r}, which would be run as one case",
            hint="make that array the whole file; if it is one case, give it another id",
        )
