"""What one subject's cases have shown, before it is judged. A run makes a summary, and those of shards add up."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from attrs import frozen

from oracle.core.hollow import Evidence, Floors, Hollow
from oracle.core.results import ComparisonResult, ErrorPair
from oracle.support.json_records import EMPTY

_Key = TypeVar("_Key", bound=Hashable)


@frozen(kw_only=True)
class Summary:
    """All that `conclude` needs to give a subject its status."""

    entry: ComparisonResult
    """The counts, findings and notes. Its status and hollow reasons are yet to be decided."""
    hollow: Sequence[Hollow]
    """Reasons that no further cases could remove, such as two sides being one."""
    evidence: Evidence
    floors: Floors | None
    """None for a replay or an interrupted run, which are not asked to have compared enough."""
    measures: Mapping[str, Sequence[object]]
    """By feature: what it measured, once for each shard."""
    whole: bool
    """False where cases were sampled, the run was cut short, or this is one shard of it."""


def summed(tables: Iterable[Mapping[_Key, int]]) -> dict[_Key, int]:
    """The sum of each key's counts. A key whose sum is zero stays."""
    total: Counter[_Key] = Counter()
    for table in tables:
        total.update(table)
    return dict(total)


def error_pairs(counts: Mapping[tuple[str, str], int]) -> tuple[ErrorPair, ...]:
    """The pairs of error classes, the commonest first."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return tuple(ErrorPair(*classes, count) for classes, count in ranked) or EMPTY
