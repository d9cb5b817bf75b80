"""The findings of the whole run. One cause may show in many shards, and a known finding is judged on them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import frozen

from oracle.core.results import Traits
from oracle.report.words import Json
from oracle.support.json_records import as_json, from_json
from oracle.triage.cover import ALIKE, WHEN
from oracle.triage.findings import DISAGREEMENT, FIXED, FLAKY, ORDER_DEPENDENT
from oracle.triage.likeness import sampled
from oracle.triage.titles import SEVERITIES

_MORE = 3


@frozen
class Piece:
    """A finding as one shard saw it."""

    finding: Json
    size: Sequence[Any] = ()
    error: float = 0.0

    @property
    def preference(self) -> tuple[Any, ...]:
        """One that fails leads, and then one that has cases, with the smallest example."""
        shown = len(self.finding.get("example", {}).get("input", ""))
        return "accepted" in self.finding, not self.finding["cases"], list(self.size) or [shown, 0, ""]


@frozen
class Joined:
    findings: list[Json]
    known: list[Json]
    no_longer_known: int
    """Cases that their shards counted as known, and that fail the whole run."""


def joined_findings(shards: Sequence[Json]) -> Joined:
    inputs = f"{sum(shard['shard']['inputs'] for shard in shards):x}"
    failing = [
        Piece(each, **shard["shard"]["ranks"].get(each["id"], {})) for shard in shards for each in shard["findings"]
    ]
    known = [Piece(each) for shard in shards for each in shard["known"]]
    for finding in _everywhere(shards, {piece.finding["id"] for piece in known}):
        (known if "accepted" in finding else failing).append(Piece(finding))

    # An entry whose condition holds in any shard is still needed, whatever has become of its example.
    needed = {piece.finding["id"] for piece in known if WHEN in piece.finding["accepted"].get("covered", ())}
    failing = [piece for piece in failing if not (piece.finding["kind"] == FIXED and piece.finding["id"] in needed)]

    counted = _cases(
        piece.finding for piece in failing if piece.finding["kind"] in (DISAGREEMENT, ORDER_DEPENDENT, FLAKY)
    )
    spread = _spread(shards, inputs)
    failing += [Piece(doubt["finding"]) for doubt in spread]

    # A feature's finding is known only as a whole, so one new case in any shard fails it with all its cases.
    features = {piece.finding["id"] for piece in failing if piece.finding["kind"] not in (DISAGREEMENT, FIXED)}
    failing += [piece for piece in known if piece.finding["id"] in features]
    passing = [_join(pieces, inputs) for pieces in _by_cause(p for p in known if p.finding["id"] not in features)]
    for finding in passing:
        lost = _cases(doubt["finding"] for doubt in spread if doubt["known"] == finding["id"])
        finding["cases"] = [case for case in finding["cases"] if case not in lost]
        finding["count"] = len(finding["cases"])
        if covered := finding["accepted"].get("covered"):
            finding["accepted"]["covered"] = dict(Counter(covered) - Counter({ALIKE: len(lost)}))
    findings = _without_repeats([_join(pieces, inputs) for pieces in _by_cause(failing)])
    return Joined(_ordered(findings), _ordered(passing), len(_cases(doubt["finding"] for doubt in spread) - counted))


def _cases(findings: Iterable[Json]) -> set[str]:
    return {case for finding in findings for case in finding["cases"]}


def _everywhere(shards: Sequence[Json], still_known: set[str]) -> list[Json]:
    offered = [{(each["id"], each["kind"]): each for each in shard["shard"]["if_everywhere"]} for shard in shards]
    return [
        finding
        for key, finding in offered[0].items()
        if all(key in others for others in offered) and not (key[1] == FIXED and key[0] in still_known)
    ]


def _spread(shards: Sequence[Json], inputs: str) -> list[Json]:
    """The doubts that hold: these are the inputs that the entry was accepted from, and it had fewer cases then."""
    doubts: dict[str, list[Json]] = defaultdict(list)
    for doubt in (doubt for shard in shards for doubt in shard["shard"]["if_same_inputs"] if doubt["inputs"] == inputs):
        doubts[doubt["known"]].append(doubt)
    return [
        doubt
        for alike in doubts.values()
        if len(_cases(doubt["finding"] for doubt in alike)) > alike[0]["allowed"]
        for doubt in alike
    ]


def _causes(finding: Json) -> list[str]:
    return finding.get("evidence", {}).get("causes") or [finding["id"]]


def _by_cause(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """An id is a digest of a cause. Where causes always show together, each shard names them after another one."""
    groups: dict[tuple[bool, str], list[Piece]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.preference):
        groups[piece.finding["kind"] == FIXED, piece.finding["id"]].append(piece)
    together: dict[tuple[bool, frozenset[str]], list[Piece]] = defaultdict(list)
    for (fixed, _), group in groups.items():
        always = frozenset.intersection(*(frozenset(_causes(piece.finding)) for piece in group))
        together[fixed, always | {group[0].finding["id"]}] += group
    return list(together.values())


def _join(pieces: Sequence[Piece], inputs: str) -> dict[str, Any]:
    parts = [piece.finding for piece in pieces]
    cases = sorted(_cases(parts), key=lambda case: (len(case), case) if case[-1:].isdigit() else (0, case))
    finding = {**parts[0], "cases": cases, "count": len(cases)}
    if (worst := max(pieces, key=lambda piece: piece.error)).error:
        finding["hints"] = worst.finding["hints"]  # the tolerance that it suggests must allow every shard's cases
    if "more" in finding:
        more = [example for part in parts for example in part.get("more", ())]
        finding["more"] = sorted(more, key=lambda example: (len(example["input"]), example["case"]))[:_MORE]
    if "accepted" in finding and (
        covered := sum((Counter(part.get("accepted", {}).get("covered", {})) for part in parts), Counter[str]())
    ):
        finding["accepted"] = {**finding["accepted"], "covered": dict(covered)}
    if "evidence" in finding:
        finding["evidence"] = _evidence(finding, parts, inputs)
    return finding


def _evidence(finding: Json, parts: Sequence[Json], inputs: str) -> Json:
    """What `accept` would have recorded after one whole run."""
    evidence, all_of_it = dict(finding["evidence"]), [part.get("evidence", {}) for part in parts]
    if "traits" in evidence:
        evidence["traits"] = as_json(
            sampled(from_json(Traits, one) for each in all_of_it for one in each.get("traits", ()))
        )
    if "causes" not in evidence:
        return evidence | ({"cases": dict.fromkeys(finding["cases"], "0")} if "cases" in evidence else {})
    if "cases" in evidence:  # from shards that an older oracle wrote
        evidence["cases"] = {case: shown for each in all_of_it for case, shown in each.get("cases", {}).items()}
    return evidence | {
        "causes": list(dict.fromkeys(cause for part in parts for cause in _causes(part))),
        "inputs": inputs,
        "covers": sorted({witness for each in all_of_it for witness in each.get("covers", ())}),
    }


def _without_repeats(findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A shard that met no case of a cause may still show a stored example of it."""
    met = {cause for finding in findings if finding["cases"] for cause in _causes(finding)}
    kept = [each for each in findings if each["cases"] or each["kind"] != DISAGREEMENT or not met & {*_causes(each)}]
    ids = {finding["id"] for finding in kept}
    for finding in (finding for finding in kept if "causes" in finding.get("evidence", ())):
        # Accepting a finding must not cover a cause that stands by itself in another shard.
        finding["evidence"]["causes"] = [each for each in _causes(finding) if each == finding["id"] or each not in ids]
    return kept


def _ordered(findings: Iterable[Json]) -> list[Json]:
    return sorted(findings, key=lambda f: (SEVERITIES.index(f["severity"]), -f["count"], f["title"], f["id"]))
