"""Checks that reports are all the shards of one run, each once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import frozen

from oracle.core.results import ComparisonResult, Report
from oracle.engine.shard_format import VERSIONS, Shard, shard_in
from oracle.errors import OracleError
from oracle.plan.options.record import Options
from oracle.report.words import some
from oracle.support.json_records import from_json


@frozen
class Part:
    """One shard of one comparison, with the file that it came from."""

    file: str
    entry: ComparisonResult

    @property
    def options(self) -> Options:
        """The options that it ran with."""
        return from_json(Options, self.entry.recipe.options)

    @cached_property
    def shard(self) -> Shard:
        """What it carries for the merge, unless it was skipped."""
        return shard_in(self.entry, self.options)

    @property
    def place(self) -> tuple[int, int]:
        """Its number, and how many shards there are."""
        return from_json(tuple[int, int], self.entry.recipe.options["shard"])


def by_comparison(reports: Sequence[tuple[str, Report]]) -> list[list[Part]]:
    """Each comparison's shards in order, from files' names and their reports."""
    found: dict[str, list[Part]] = defaultdict(list)
    for file, report in reports:
        if report.interrupted:
            raise OracleError(f"{file} is from a run that was interrupted", hint="run that shard again")
        if report.unfinished:
            raise OracleError(f"the last run that was to write {file} did not finish", hint="run that shard again")
        if not report.comparisons:
            raise OracleError(f"{file} holds no comparison", hint="run that shard again")
        for entry in report.comparisons:
            _check_alone(file, entry)
            found[entry.name].append(Part(file, entry))
    for name, parts in found.items():
        parts.sort(key=lambda part: part.place)
        _check_together(name, parts)
    return list(found.values())


def _check_alone(file: str, entry: ComparisonResult) -> None:
    if not entry.recipe.options.get("shard"):
        raise OracleError(f"{file} is not a shard: {entry.name} ran without --shard", hint="leave that file out")
    if entry.status == "error":
        raise OracleError(f"{file} is from a run that could not be done: {entry.error}")
    if entry.mutation:
        raise OracleError(f"{file} holds a mutation score, and those do not add up", hint="run mutate without --shard")
    if entry.shard and entry.shard["version"] not in VERSIONS:
        raise OracleError(f"{file} was written by another version of oracle", hint="merge with the version that ran it")


def _check_together(name: str, parts: Sequence[Part]) -> None:
    facts: dict[str, tuple[str, object]] = {}
    for part in parts:
        for what, value in _facts(part):
            other, expected = facts.setdefault(what, (part.file, value))
            if value != expected:
                shown = f": {expected} and {value}" if len(f"{expected}{value}") < 120 else ""
                message = f"{other} and {part.file} are not of one run of {name}; they differ in {what}{shown}"
                raise OracleError(message, hint="run every shard from one commit, with one command and one --seed")
    total = parts[0].place[1]
    files: dict[int, str] = {}
    for part in parts:
        if (index := part.place[0]) in files:
            message = f"shard {index}/{total} of {name} is repeated: it is in {files[index]} and in {part.file}"
            raise OracleError(message, hint="give each shard's report once")
        files[index] = part.file
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in files]:
        message = f"{name} is missing shard {some(missing, len(missing), 10)}"
        raise OracleError(message, hint="give the report of every shard; one whose job died must run again")


def _facts(part: Part) -> Iterator[tuple[str, object]]:
    """What all shards of one run have in common."""
    entry, recipe = part.entry, part.entry.recipe
    yield "the number of shards", part.place[1]
    yield "the seed", entry.seed
    yield "the options", {name: value for name, value in recipe.options.items() if name != "shard"}
    yield "the sides", [recipe.sides, recipe.check, recipe.laws]
    yield "whether it was skipped", entry.status == "skipped"
    if entry.status != "skipped":
        for role, side in ("subject", entry.subject), ("reference", entry.reference):
            yield f"the {role}'s version", side and side.version
            yield f"the {role}'s Python", side and (side.python or "").rpartition(".")[0]
        yield "the format of their reports", part.shard.version
        yield "the known findings", part.shard.known
        # A shard that --max-time cut short has not seen all the inputs.
        measured = from_json(dict[str, object], part.shard.measures["shard"])
        yield from ((what, value) for what, value in measured.items() if value is not None)
