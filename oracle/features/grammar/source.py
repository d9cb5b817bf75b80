"""The input source for --grammar."""

from collections.abc import Sequence
from contextlib import closing

from oracle.errors import OracleError
from oracle.features.grammar.reading import read_grammar
from oracle.features.grammar.sentences import WHOLE, Sentences
from oracle.inputs.drawing import Drawing
from oracle.inputs.generated import Generated
from oracle.inputs.source import Source, Supply, Unusable, chain, stream
from oracle.plan.grammars import GrammarName
from oracle.values.payload import unpack
from oracle.worker.copies import InputFile

_MOST_RECORDS = 10_000


def with_grammars(given: Sequence[str], listed: Sequence[Source]) -> list[Source]:
    """The sources for --grammar and the `listed` cases. Grammars that fill keys make one case with a listed one."""
    names = list(map(GrammarName.parse, given))
    filling = [name for name in names if name.key]
    whole = [FromGrammars([name]) for name in names if not name.key]
    if len({name.key for name in filling}) < len(filling):
        raise OracleError("--grammar fills the same key twice", hint="join the two in one grammar, with %import")
    if not filling:
        return [*listed, *whole]
    return [FromGrammars(filling, chain(*listed) if listed else None), *whole]


class FromGrammars(Generated):
    """Texts of one grammar, or dicts in which each grammar fills its key and one of the `listed` cases the rest."""

    def __init__(self, names: Sequence[GrammarName], listed: Source | None = None) -> None:
        super().__init__("")  # The grammars are read once the run's folder is known.
        self._names, self._listed = names, listed
        self.rules: list[tuple[str, list[str]]] = []
        """Each grammar with its rules, in the order of a case's marks."""
        self.records: list[str] = []
        """The ids of the listed cases, whose marks come last."""

    def describe(self) -> str:
        grammars = " + ".join(f"grammar {name}" for name in self._names)
        return f"{grammars} with {self._listed.describe()}" if self._listed else grammars

    def _workers(self, supply: Supply) -> Drawing:
        if not self.rules:
            grammars = {name.key or WHOLE: read_grammar(name, supply.root) for name in self._names}
            # Shrinking prefers an earlier record.
            records = sorted(self._records(supply).items(), key=lambda item: len(repr(item[1])))
            self.given = Sentences(grammars, [record for _, record in records])
            self.records = [case for case, _ in records]
            self.rules = [(str(name), grammars[name.key or WHOLE].names) for name in self._names]
        return super()._workers(supply)

    def _records(self, supply: Supply) -> dict[str, dict[str, object]]:
        records: dict[str, dict[str, object]] = {}
        if not self._listed:
            return records
        with closing(stream(self._listed, supply, whole=True)) as cases:
            for case, payload in cases:
                if isinstance(payload, Unusable):
                    raise OracleError(f"case {case} cannot go with --grammar: {payload.reason}", hint="take it out")
                records[case] = self._record(case, unpack(payload))
                if len(records) > _MOST_RECORDS:
                    raise OracleError(f"--grammar KEY=FILE goes with at most {_MOST_RECORDS:,} given cases")
        if not records:
            raise OracleError(f"{self._listed.describe()} has no case to go with --grammar", hint="add one, or drop it")
        return records

    def _record(self, case: str, value: object) -> dict[str, object]:
        """A dict gives the other keys, and anything else is a command's stdin."""
        if not isinstance(value, dict):
            value = {"stdin": value.content if isinstance(value, InputFile) else value}
        for name in self._names:
            if name.key in value:
                hint = "take it out of the case, or run the given cases without --grammar"
                raise OracleError(f"case {case} gives {name.key!r}, which --grammar {name} fills", hint=hint)
        return value
