"""Adds up the summaries of a comparison's shards."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from oracle.core.hollow import Evidence, Variety
from oracle.engine.extension import Measure
from oracle.engine.shard_format import summary_in
from oracle.engine.summary import Summary, summed
from oracle.engine.tally import NAMED_UNSUPPORTED
from oracle.features.merge.findings import joined_findings
from oracle.plan.options.record import Options
from oracle.report.words import Json
from oracle.triage.agreed import Agreed
from oracle.triage.symptoms import masked


def total(entries: Sequence[Json], options: Options) -> Summary:
    """The summary of the whole run, from each shard's entry."""
    shards, joined = [summary_in(entry, options) for entry in entries], joined_findings(entries)
    moved = {"known": -joined.no_longer_known, "disagreed": joined.no_longer_known}
    measures: dict[str, list[Measure]] = defaultdict(list)
    for name, parts in (pair for shard in shards for pair in shard.measures.items()):
        measures[name] += parts
    return Summary(
        counts=summed([*(shard.counts for shard in shards), moved]),
        findings=joined.findings,
        known=joined.known,
        notes=_notes(shards),
        rules=_rules(shards),
        unsupported=_unsupported(shards),
        error_pairs=summed(shard.error_pairs for shard in shards),
        agreed_inputs=Agreed(*(shard.agreed_inputs or "" for shard in shards)).stored() if joined.findings else None,
        hollow=[reason for shard in shards for reason in shard.hollow],
        evidence=_evidence([shard.evidence for shard in shards], options),
        floors=shards[0].floors,
        measures=measures,
        complete=all(shard.complete for shard in shards),
    )


def _evidence(parts: Sequence[Evidence], options: Options) -> Evidence:
    whole = Evidence(options.rules)
    for part in parts:
        whole.cases += part.cases
        whole.values += part.values
        whole.rejections += part.rejections
        whole.unsupported += part.unsupported
        whole.errors.update(part.errors)
        whole.any_output |= part.any_output
        whole.any_emptied |= part.any_emptied
        whole.any_left |= part.any_left
        _add_variety(whole.outputs, part.outputs)
        _add_variety(whole.generated, part.generated)
    return whole


def _add_variety(whole: Variety, part: Variety) -> None:
    count = whole.count + part.count
    if part.varied:
        whole.first, whole.varied = whole.first or part.first, True
    elif part.first:
        whole.see(part.first)
    whole.varied_before_rules |= part.varied_before_rules
    whole.count = count


def _notes(shards: Sequence[Summary]) -> list[str]:
    """A note that not every shard has may be true of its own cases only."""
    said = Counter(note for shard in shards for note in shard.notes)
    notes = (
        note if said[note] == len(shards) else f"shard {number}: {note}"
        for number, shard in enumerate(shards, 1)
        for note in shard.notes
    )
    return list(dict.fromkeys(notes))


def _rules(shards: Sequence[Summary]) -> list[Json]:
    rules: dict[str, list[Json]] = defaultdict(list)
    for rule in (rule for shard in shards for rule in shard.rules):
        rules[rule["rule"]].append(rule)
    return [
        {"rule": name, "cases": sum(each["cases"] for each in parts), "matched": any(each["matched"] for each in parts)}
        for name, parts in rules.items()
    ]


def _unsupported(shards: Sequence[Summary]) -> list[Json]:
    reasons: dict[str, list[Json]] = defaultdict(list)
    for each in (each for shard in shards for each in shard.unsupported):
        reasons[masked(each["reason"])].append(each)
    return [
        {
            "reason": parts[0]["reason"],
            "count": sum(each["count"] for each in parts),
            "cases": [case for each in parts for case in each["cases"]][:NAMED_UNSUPPORTED],
        }
        for _, parts in sorted(reasons.items())
    ]
