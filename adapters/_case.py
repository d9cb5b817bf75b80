"""The keys of a dict case that mean something to every command: `stdin`, `files` and `exit`."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from oracle.values.tagged import from_tagged

KEYS = ("stdin", "files", "exit")
ARGUMENTS = "args"
"""The placeholder that a case may fill by being a list."""
_BINARY_TAGS = ({"$bytes"}, {"$utf8"})
_LONGEST_NAME = 255


class Given(NamedTuple):
    """What a case gives a command, beside its arguments."""

    stdin: object
    files: dict[str, object]
    exit: int | None
    """The status that the command is expected to end with."""


def is_record(case: object) -> bool:
    """Whether a command without placeholders takes this case apart. It gets any other dict as JSON."""
    if not isinstance(case, dict) or not all(key in KEYS or str(key).startswith("_") for key in case):
        return False
    return "stdin" in case or isinstance(case.get("files"), Mapping)


def as_record(case: object, placeholders: Sequence[str]) -> object:
    """The case, or for a list that fills a command's only placeholder, `{args}`, the dict that says so."""
    return {ARGUMENTS: case} if isinstance(case, list | tuple) and set(placeholders) == {ARGUMENTS} else case


def given_by(record: Mapping[object, object], placeholders: Collection[str]) -> Given:
    """Raises ValueError where a key is malformed. A `files` or an `exit` that fills a placeholder does only that."""
    files, status = (None if key in placeholders else record.get(key) for key in ("files", "exit"))
    if status is not None and (type(status) is not int or not 0 <= status <= 255):
        raise ValueError(f"its exit is {status!r:.40}, which is no status from 0 to 255")
    # A list of names may be meant for another side's {files}.
    named = files if isinstance(files, Mapping) else {}
    for name in named:
        _check_name(name, named)
    contents = {name: _untagged(content, f"its file {name!r}") for name, content in named.items()}
    return Given(_untagged(record.get("stdin", b""), "its stdin"), contents, status)


def _check_name(name: object, names: Collection[object]) -> None:
    parts = name.split("/") if isinstance(name, str) else [""]
    if {"", ".", ".."} & set(parts) or "\0" in str(name):
        raise ValueError(f"its file {name!r:.80} has no plain relative path, such as 'src/a.txt'")
    if any(len(part.encode(errors="surrogatepass")) > _LONGEST_NAME for part in parts):
        raise ValueError(f"its file {name!r:.80} has a name of over {_LONGEST_NAME} bytes")
    if folder := next((str(each) for each in PurePosixPath(*parts).parents if str(each) in names), None):
        raise ValueError(f"its file {folder!r} is also the folder of {name!r}")


def _untagged(content: object, what: str) -> object:
    if not (isinstance(content, dict) and content.keys() in _BINARY_TAGS):
        return content
    try:
        return from_tagged(content)
    except ValueError as error:
        raise ValueError(f"{what} is not valid {next(iter(content))}: {error}") from None
