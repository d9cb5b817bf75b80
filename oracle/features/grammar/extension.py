"""--grammar's part in a run, beside its source: which rules were used, and the tables of the SQL grammar."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.errors import OracleError
from oracle.features.grammar.schema import has_rows
from oracle.features.grammar.source import FromGrammars
from oracle.inputs.listing import read_text
from oracle.plan.comparison import Comparison
from oracle.plan.grammars import GrammarName
from oracle.plan.options.record import Options
from oracle.report.words import plural, some
from oracle.runner.launch import Launch
from oracle.support.json_records import from_json

_IN_MEMORY = re.compile(r"(?:sqlite|duckdb)(?:\+\w+)?://(?:/(?::memory:)?)?")
_NAMED = 30


@frozen
class Usage:
    """Which of a grammar's rules, or of the given cases beside it, a run or a shard has used."""

    owner: str
    noun: str
    names: tuple[str, ...]
    used: tuple[str, ...]
    answered: tuple[str, ...]
    """Those that were in a case for which some side returned a value."""


@frozen
class Measure:
    usages: tuple[Usage, ...]
    cases: int
    refused: int
    """The cases for which no side returned a value."""


class GrammarUse(Extension):
    """Counts the rules that the compared cases use, and gives an empty database the schema that the queries are for."""

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        names = list(map(GrammarName.parse, self.options.grammar))
        self._schemas = [name for name in names if name.shipped == "sql" and name.path]
        self._keys = [name.key for name in names if name.key not in ("", "stdin")]
        self._used: dict[FromGrammars, int] = {}
        self._answered: dict[FromGrammars, int] = {}
        self._cases = self._refused = 0

    def launch(self, side: int, launch: Launch) -> Launch:
        given, root = self.comparison.sides[side], self.comparison.root
        if (
            not self._schemas
            or given.kind != "sql"
            or "init" in given.options
            or not _IN_MEMORY.fullmatch(given.argument)
        ):
            return launch
        schema, *others = self._schemas
        if others:
            raise OracleError(f"{launch.name} can start from only one schema", hint="put all the tables in one file")
        if not has_rows(read_text(root, schema.path, "schema")):
            hint = "add INSERT statements to it, with some NULLs and repeated values"
            raise OracleError(f"the schema {schema.path} has no rows, so queries would have none to compare", hint=hint)
        init = os.path.relpath(root / os.path.expanduser(schema.path), launch.root or root)
        return evolve(launch, options={**launch.options, "init": init})

    def on_start(self, run: Running) -> None:
        self._source = run.source
        live = [hello for hello, side in zip(run.hellos, self.comparison.sides, strict=True) if not side.golden]
        checks = {tuple(hello.case_check[:1]) for hello in live if hello.case_check is not None}
        if self._keys and checks == {("stdin",)}:
            raise OracleError(
                f"--grammar fills {{{self._keys[0]}}}, and no command has that placeholder",
                hint=f"write {{{self._keys[0]}}} without quotes; to send the text on stdin, drop {self._keys[0]}=",
            )

    def on_batch(self, batch: Batch) -> None:
        for case, _, row in batch.rows():
            origin = self._source.origin(case)
            if isinstance(origin, FromGrammars) and (marks := origin.marks.pop(case.rpartition(":")[2], 0)):
                self._used[origin] = self._used.get(origin, 0) | marks
                self._cases += 1
                if any(
                    isinstance(each, bytes) or (each.kind is Kind.RETURNED and "placeholder" not in each.remarks)
                    for each in row
                ):
                    self._answered[origin] = self._answered.get(origin, 0) | marks
                else:
                    self._refused += not self.comparison.law  # a law says for itself whether it needs values

    def finish(self, ended: Ended) -> Contribution:
        usages = tuple(usage for source in self._used for usage in self._usages(source))
        is_said = ended.census is None and any(reason.check == "min-values" for reason in ended.hollow)
        return Contribution(measure=Measure(usages, self._cases, 0 if is_said else self._refused))

    def _usages(self, source: FromGrammars) -> Iterator[Usage]:
        used, answered = self._used[source], self._answered.get(source, 0)
        lists = [(f"of the grammar {name}", "rule", rules) for name, rules in source.rules]
        for owner, noun, names in [*lists, ("beside the grammar", "given case", source.records)]:
            marked = (tuple(name for at, name in enumerate(names) if marks >> at & 1) for marks in (used, answered))
            yield Usage(owner, noun, tuple(names), *marked)
            used, answered = used >> len(names), answered >> len(names)

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        shards = from_json(list[Measure], measures)
        usages = [usage for shard in shards for usage in shard.usages if usage.names]
        notes = []
        for owner, first in {usage.owner: usage for usage in usages}.items():
            used = {name for usage in usages if usage.owner == owner for name in usage.used}
            answered = {name for usage in usages if usage.owner == owner for name in usage.answered}
            note = f"the cases used {len(used):,} of {plural(len(first.names), first.noun)} {owner}"
            for words, names in {
                "never used": [name for name in first.names if name not in used],
                "used only where no side returned a value": [name for name in first.names if name in used - answered],
            }.items():
                note += f"; {words}: {some(names, len(names), _NAMED)}" * bool(names)
            notes.append(note)
        # A refusal that quotes its input counts as an output elsewhere, but a grammar's text is meant to be valid.
        cases, refused = sum(shard.cases for shard in shards), sum(shard.refused for shard in shards)
        if (cases - refused) * 100 >= options.min_values * cases:
            return Contribution(notes=notes)
        message = f"every side refused {refused:,} of the {plural(cases, 'case')} from a grammar"
        hint = "fit the grammar to what the sides accept, or lower --min-values if refusing is the point"
        reason = Hollow("min-values", f"{message}, and --min-values is {options.min_values:g}%", hint)
        return Contribution(notes=notes, hollow=[reason])
