"""Decides whether a comparison agrees, disagrees or is hollow. A plain run and `oracle merge` both end here."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from attrs import asdict, evolve

from oracle.core.hollow import Evidence, Floors, Hollow
from oracle.engine.extension import Contribution, Measure, extension_class
from oracle.engine.summary import Summary
from oracle.plan.options.record import Options


def conclude(heading: Mapping[str, Any], summary: Summary, options: Options) -> dict[str, Any]:
    """A subject's entry in the report. `heading` names the comparison and its sides."""
    added = added_up(summary.measures, options, whole=summary.complete)
    hollow = [] if summary.findings else hollow_reasons(summary.hollow, added, summary.evidence, summary.floors)
    entry = {
        **heading,
        "status": "disagree" if summary.findings else "hollow" if hollow else "agree",
        "counts": dict(summary.counts),
        "findings": list(summary.findings),
        "known": list(summary.known),
        "hollow": list(map(asdict, hollow)),
        "notes": list(dict.fromkeys([*summary.notes, *(note for each in added for note in each.notes)])),
        "rules": list(summary.rules),
        "unsupported": list(summary.unsupported),
        **{key: value for each in added for key, value in each.fields.items()},
    }
    if pairs := sorted(summary.error_pairs.items(), key=lambda item: (-item[1], item[0])):
        entry["error_pairs"] = [{"subject": ours, "reference": theirs, "count": n} for (ours, theirs), n in pairs]
    if summary.agreed_inputs is not None:
        entry["agreed_inputs"] = summary.agreed_inputs
    return entry


def added_up(measures: Mapping[str, Sequence[Measure]], options: Options, *, whole: bool) -> list[Contribution]:
    """What each feature makes of its measures."""
    return [extension_class(name).add_up(parts, options, whole=whole) for name, parts in measures.items()]


def hollow_reasons(
    given: Sequence[Hollow], added: Sequence[Contribution], evidence: Evidence, floors: Floors | None
) -> list[Hollow]:
    """Why a run without findings would be hollow: the reasons `given`, those of the features, and unmet floors."""
    reasons = list(given)
    if floors:
        reasons += [reason for each in added for reason in each.hollow]
        reasons += evidence.reasons(evolve(floors, sound_share=prod(each.sound_share for each in added)))
    return list(dict.fromkeys(reasons))
