"""The one description of work that the command line, the config file and Python all build."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import Factory, frozen

from oracle.core.results import Recipe
from oracle.errors import OracleError
from oracle.inputs.pinned import Pinned
from oracle.inputs.source import Source, chain
from oracle.plan import registry
from oracle.plan.options.record import Options
from oracle.plan.secrecy import secrets_of
from oracle.plan.sides import Side
from oracle.triage.criterion import Criterion
from oracle.worker.table_files import LIBRARIES

if TYPE_CHECKING:
    from oracle.support.secrets import Secrets
    from oracle.triage.conditions import Condition


@frozen(kw_only=True)
class Comparison:
    sides: tuple[Side, ...]
    """The subjects and then the reference. Under --vote they are all subjects."""
    options: Options = Factory(Options)
    inputs: Source | None = None
    """Inputs given in Python. Those that the options name come after them."""
    root: Path = Factory(Path.cwd)
    """Where relative paths start."""
    criterion: Criterion = Factory(Criterion)
    rerun: str | None = None
    """The command that runs it again, where that is not plain `oracle compare` with its sides and options."""
    origin: Recipe = Factory(Recipe)
    """What else `replay` needs to build it again, such as the test that it belongs to."""
    variant: str = ""
    """Sets it apart from others with the same sides, as a test's parameters do."""
    known: tuple[tuple[Condition, str], ...] = ()
    """What `known=` gave: conditions under which a difference passes, each with its reason."""
    features: Mapping[str, Mapping[str, object]] = Factory(dict)
    """The registered features that join the run beside those that the options ask for, each with its settings."""
    law: str | None = None
    """The name of the law that it checks, which stands where the reference's would."""

    def __attrs_post_init__(self) -> None:
        if len(self.sides) < (3 if self.options.vote else 2):
            need = "--vote needs three or more sides" if self.options.vote else "give a subject and a reference"
            raise OracleError(f"{need}, not {len(self.sides)}", hint="as in: oracle compare orjson:loads json:loads")

    @property
    def replaying(self) -> bool:
        return isinstance(self.inputs, Pinned)

    @property
    def secrets(self) -> Secrets | None:
        return secrets_of(self.sides, self.options.build, *self.options.openapi)

    @property
    def labels(self) -> list[str]:
        """The sides' names, made to differ."""
        names = [side.label for side in self.sides]
        return [name + (f" ({n + 1})" if (n := names[:i].count(name)) else "") for i, name in enumerate(names)]

    @property
    def subjects(self) -> range:
        return range(len(self.sides) - (not self.options.vote))

    @property
    def reference_label(self) -> str:
        return self.law or ("the majority" if self.options.vote else self.labels[-1])

    @property
    def name(self) -> str:
        if self.law:
            return f"{self.options.name or self.labels[0] + self.variant}: {self.law}"
        return self.options.name or " vs ".join(self.labels) + self.variant

    def name_of(self, subject: int) -> str:
        if len(self.subjects) == 1:
            return self.name
        if self.options.name:
            return f"{self.options.name}: {self.labels[subject]}"
        return f"{self.labels[subject]} vs {self.reference_label}{self.variant}"

    @property
    def baseline(self) -> Path:
        return self.root / (self.options.baseline or "oracle-known.json")

    def source(self) -> Source:
        options, sources = self.options, [] if self.inputs is None else [self.inputs]
        if options.corpus:
            from oracle.inputs.corpus import corpus

            sources.append(corpus(*options.corpus, include=options.include or None, read=options.read))
        elif options.include or (options.read != "bytes" and not (options.cases and options.read in LIBRARIES)):
            flag = "--include" if options.include else "--read"
            raise OracleError(f"{flag} goes with --corpus", hint="in Python, pass it to corpus(...)")
        if options.cases:
            from oracle.inputs.case_files import cases
            from oracle.inputs.corpus import corpus

            whole = options.read in LIBRARIES
            sources += [corpus(path, read=options.read) if whole else cases(path) for path in options.cases]
        if options.grammar and not self.replaying:
            sources = registry.load("grammar source")(options.grammar, sources)
        if options.openapi:
            from oracle.inputs.openapi import OpenApi

            sources += map(OpenApi, options.openapi)
        if options.generate or not sources:
            from oracle.inputs.generated import from_expression, from_hints

            sources += map(from_expression, options.generate) if options.generate else [from_hints()]
        return chain(*sources)
