"""The folder that holds recorded calls: `recording.json` says what it is, and `calls.jsonl` has a line for each."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from oracle.errors import OracleError

VERSION = 1
_ABOUT, _CALLS = "recording.json", "calls.jsonl"


class Recorded(msgspec.Struct, frozen=True, omit_defaults=True):
    """One call, or else what kept a call from being recorded."""

    place: str = msgspec.field(name="from")
    """The file and line of the code that made it."""
    call: str = ""
    needs: str = ""


class Recording(msgspec.Struct, frozen=True):
    packages: list[str]
    command: str
    status: int
    """The command's exit status."""
    last_words: str
    """The last line that it printed."""
    calls: list[Recorded] = []


def read_lines(lines: Iterable[bytes]) -> list[Recorded]:
    """The calls in lines of JSON, each once."""
    found: dict[str, Recorded] = {}
    for line in lines:
        each = msgspec.convert(json.loads(line), Recorded)
        found.setdefault(each.call or f"{each.place} {each.needs}", each)
    return list(found.values())


def write(recording: Recording, folder: Path) -> None:
    """The calls hold whatever the tests held, so the folder tells git to ignore it."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (folder / ".gitignore").write_text("*\n")
    (folder / _CALLS).write_text("".join(f"{json.dumps(msgspec.to_builtins(each))}\n" for each in recording.calls))
    about = {"oracle_calls": VERSION, **msgspec.structs.asdict(recording)}
    del about["calls"]
    (folder / _ABOUT).write_text(json.dumps(about, indent=2) + "\n")


def is_recording(folder: Path) -> bool:
    return (folder / _ABOUT).is_file()


def read(folder: Path) -> Recording:
    hint = "make one with: oracle record -o DIR -- COMMAND"
    try:
        about = json.loads((folder / _ABOUT).read_bytes())
        if (version := about["oracle_calls"]) != VERSION:
            message = f"the recording in {folder} has format {version}, and this oracle reads format {VERSION}"
            raise OracleError(message, hint="upgrade oracle, or record it again")
        calls = read_lines((folder / _CALLS).read_bytes().splitlines())
        return msgspec.structs.replace(msgspec.convert(about, Recording), calls=calls)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise OracleError(f"{folder} holds no recording that can be read: {error}", hint=hint) from None
