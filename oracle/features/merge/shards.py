"""Checks that reports are all the shards of one run, each once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from oracle.engine.shard_format import VERSIONS, upgraded
from oracle.errors import OracleError
from oracle.plan.options.record import Options
from oracle.report.words import Json, some

Named = tuple[str, Json]
"""A file's name, with the report in it or one of its comparisons."""


def by_comparison(reports: Sequence[Named]) -> list[list[Json]]:
    """Each comparison's entries, in the order of their shards."""
    found: dict[str, list[Named]] = defaultdict(list)
    for file, report in reports:
        if report.get("interrupted"):
            raise OracleError(f"{file} is from a run that was interrupted", hint="run that shard again")
        if report.get("unfinished"):
            raise OracleError(f"the last run that was to write {file} did not finish", hint="run that shard again")
        if not report["comparisons"]:
            raise OracleError(f"{file} holds no comparison", hint="run that shard again")
        for entry in report["comparisons"]:
            _check_alone(file, entry)
            found[entry["name"]].append((file, upgraded(entry, options_of(entry)) if "shard" in entry else entry))
    for entries in found.values():
        entries.sort(key=lambda named: _place(named[1]))
        _check_together(entries)
    return [[entry for _, entry in entries] for entries in found.values()]


def options_of(entry: Json) -> Options:
    """The options that a shard ran with."""
    given = entry["recipe"]["options"]
    settings: dict[str, Any] = {name: tuple(item) if isinstance(item, list) else item for name, item in given.items()}
    return Options(**settings)


def _place(entry: Json) -> tuple[int, int]:
    index, total = entry["recipe"]["options"]["shard"]
    return int(index), int(total)


def _check_alone(file: str, entry: Json) -> None:
    name = entry["name"]
    if not entry.get("recipe", {}).get("options", {}).get("shard"):
        raise OracleError(f"{file} is not a shard: {name} ran without --shard", hint="leave that file out")
    if entry["status"] == "error":
        raise OracleError(f"{file} is from a run that could not be done: {entry.get('error')}")
    if "mutation" in entry:
        raise OracleError(f"{file} holds a mutation score, and those do not add up", hint="run mutate without --shard")
    if entry["status"] != "skipped" and entry["shard"]["version"] not in VERSIONS:
        raise OracleError(f"{file} was written by another version of oracle", hint="merge with the version that ran it")


def _check_together(entries: Sequence[Named]) -> None:
    facts: dict[str, tuple[str, Any]] = {}
    for file, entry in entries:
        for what, value in _facts(entry):
            other, expected = facts.setdefault(what, (file, value))
            if value != expected:
                shown = f": {expected} and {value}" if len(f"{expected}{value}") < 120 else ""
                message = f"{other} and {file} are not of one run of {entry['name']}; they differ in {what}{shown}"
                raise OracleError(message, hint="run every shard from one commit, with one command and one --seed")
    name, total = entries[0][1]["name"], _place(entries[0][1])[1]
    files: dict[int, str] = {}
    for file, entry in entries:
        if (index := _place(entry)[0]) in files:
            message = f"shard {index}/{total} of {name} is repeated: it is in {files[index]} and in {file}"
            raise OracleError(message, hint="give each shard's report once")
        files[index] = file
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in files]:
        message = f"{name} is missing shard {some(missing, len(missing), 10)}"
        raise OracleError(message, hint="give the report of every shard; one whose job died must run again")


def _facts(entry: Json) -> Iterator[tuple[str, Any]]:
    """What all shards of one run have in common."""
    recipe = entry["recipe"]
    options = {name: value for name, value in recipe["options"].items() if name != "shard"}
    yield "the number of shards", _place(entry)[1]
    yield "the seed", entry["seed"]
    yield "the options", options
    yield "the sides", [recipe["sides"], recipe.get("check"), recipe.get("laws")]
    yield "whether it was skipped", entry["status"] == "skipped"
    if entry["status"] != "skipped":
        for role in ("subject", "reference"):
            yield f"the {role}'s version", entry[role].get("version")
            yield f"the {role}'s Python", (entry[role].get("python") or "").rpartition(".")[0]
        yield "the known findings", entry["shard"]["known"]
        # A shard that --max-time cut short has not seen all the inputs.
        yield from ((what, value) for what, value in entry["shard"]["measures"]["shard"].items() if value is not None)
