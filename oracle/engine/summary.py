"""What one subject's cases have shown, before it is judged. A run makes a summary, and those of shards add up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from attrs import frozen

from oracle.core.hollow import Evidence, Floors, Hollow
from oracle.engine.extension import Measure
from oracle.report.words import Json

_Key = TypeVar("_Key")


@frozen(kw_only=True)
class Summary:
    """All that `conclude` needs to give a subject its status."""

    counts: Mapping[str, int]
    findings: Sequence[Json]
    known: Sequence[Json]
    notes: Sequence[str]
    rules: Sequence[Json]
    unsupported: Sequence[Json]
    error_pairs: Mapping[tuple[str, str], int]
    agreed_inputs: str | None
    hollow: Sequence[Hollow]
    """Reasons that no further cases could remove, such as two sides being one."""
    evidence: Evidence
    floors: Floors | None
    """None for a replay or an interrupted run, which are not asked to have compared enough."""
    measures: Mapping[str, Sequence[Measure]]
    """By feature: what it measured, once for each shard."""
    complete: bool
    """False where cases were sampled, the run was cut short, or this is one shard of it."""


def summed(tables: Iterable[Mapping[_Key, int]]) -> dict[_Key, int]:
    """The sum of each key's counts. A key whose sum is zero stays."""
    total: Counter[_Key] = Counter()
    for table in tables:
        total.update(table)
    return dict(total)
