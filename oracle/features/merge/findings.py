"""Joins the shards' findings. One cause may show in many shards, and a known finding is judged on them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve, frozen

from oracle.core.findings import Finding, FindingEvidence
from oracle.engine.shard_format import Doubt, Rank, Shard
from oracle.engine.summary import summed
from oracle.features.merge.shards import Part
from oracle.support.json_records import EMPTY
from oracle.triage.cover import ALIKE, WHEN
from oracle.triage.findings import DISAGREEMENT, FIXED, FLAKY, ORDER_DEPENDENT
from oracle.triage.likeness import sampled
from oracle.triage.titles import SEVERITIES

_MORE = 3


@frozen
class Piece:
    """A finding as one shard saw it."""

    finding: Finding
    rank: Rank | None = None

    @property
    def preference(self) -> tuple[bool, bool, tuple[int, int, str]]:
        """One that fails leads, and then one that has cases, with the smallest example."""
        finding = self.finding
        size = self.rank.size if self.rank else (len(finding.example.input) if finding.example else 0, 0, "")
        return finding.accepted is not None, not finding.cases, size

    @property
    def error(self) -> float:
        """The largest rounding error among its cases."""
        return self.rank.error if self.rank else 0


@frozen
class Joined:
    """The findings of the whole run."""

    findings: tuple[Finding, ...]
    known: tuple[Finding, ...]
    no_longer_known: int
    """Cases that their shards counted as known, and that fail the whole run."""


def joined_findings(parts: Sequence[Part]) -> Joined:
    """The findings that one run of all the shards' cases would have had."""
    shards = [part.shard for part in parts]
    inputs = f"{sum(shard.inputs for shard in shards):x}"
    failing = [Piece(each, part.shard.ranks.get(each.id)) for part in parts for each in part.entry.findings]
    known = [Piece(each) for part in parts for each in part.entry.known]
    for finding in _everywhere(shards, {piece.finding.id for piece in known}):
        (known if finding.accepted else failing).append(Piece(finding))

    # An entry whose condition holds in any shard is still needed, whatever has become of its example.
    needed = {piece.finding.id for piece in known if WHEN in _covered(piece.finding)}
    failing = [piece for piece in failing if not (piece.finding.kind == FIXED and piece.finding.id in needed)]

    counted = _cases(piece.finding for piece in failing if piece.finding.kind in (DISAGREEMENT, ORDER_DEPENDENT, FLAKY))
    spread = _spread(shards, inputs)
    failing += [Piece(doubt.finding) for doubt in spread]

    # A feature's finding is known only as a whole, so one new case in any shard fails it with all its cases.
    features = {piece.finding.id for piece in failing if piece.finding.kind not in (DISAGREEMENT, FIXED)}
    failing += [piece for piece in known if piece.finding.id in features]
    passing = [_join(pieces, inputs) for pieces in _by_cause(p for p in known if p.finding.id not in features)]
    passing = [_without_spread(finding, spread) for finding in passing]
    findings = _without_repeats([_join(pieces, inputs) for pieces in _by_cause(failing)])
    return Joined(_ordered(findings), _ordered(passing), len(_cases(doubt.finding for doubt in spread) - counted))


def _cases(findings: Iterable[Finding]) -> set[str]:
    return {case for finding in findings for case in finding.cases}


def _covered(finding: Finding) -> dict[str, int]:
    return (finding.accepted.covered or {}) if finding.accepted else {}


def _everywhere(shards: Sequence[Shard], still_known: set[str]) -> list[Finding]:
    offered = [{(each.id, each.kind): each for each in shard.if_everywhere} for shard in shards]
    return [
        finding
        for key, finding in offered[0].items()
        if all(key in others for others in offered) and not (finding.kind == FIXED and finding.id in still_known)
    ]


def _spread(shards: Sequence[Shard], inputs: str) -> list[Doubt]:
    """The doubts that hold: these are the inputs that the entry was accepted from, and it had fewer cases then."""
    doubts: dict[str, list[Doubt]] = defaultdict(list)
    for doubt in (doubt for shard in shards for doubt in shard.if_same_inputs if doubt.inputs == inputs):
        doubts[doubt.known].append(doubt)
    held = (alike for alike in doubts.values() if len(_cases(doubt.finding for doubt in alike)) > alike[0].allowed)
    return [doubt for alike in held for doubt in alike]


def _without_spread(known: Finding, spread: Sequence[Doubt]) -> Finding:
    lost = _cases(doubt.finding for doubt in spread if doubt.known == known.id)
    cases, accepted = tuple(case for case in known.cases if case not in lost), known.accepted
    if accepted and accepted.covered:
        accepted = evolve(accepted, covered=dict(Counter(accepted.covered) - Counter({ALIKE: len(lost)})))
    return evolve(known, cases=cases, count=len(cases), accepted=accepted)


def _causes(finding: Finding) -> tuple[str, ...]:
    return finding.evidence.causes or (finding.id,)


def _by_cause(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """An id is a digest of a cause. Where causes always show together, each shard names them after another one."""
    groups: dict[tuple[bool, str], list[Piece]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.preference):
        groups[piece.finding.kind == FIXED, piece.finding.id].append(piece)
    together: dict[tuple[bool, frozenset[str]], list[Piece]] = defaultdict(list)
    for (fixed, identity), group in groups.items():
        always = frozenset.intersection(*(frozenset(_causes(piece.finding)) for piece in group))
        together[fixed, always | {identity}] += group
    return list(together.values())


def _join(pieces: Sequence[Piece], inputs: str) -> Finding:
    parts = [piece.finding for piece in pieces]
    cases = tuple(sorted(_cases(parts), key=lambda case: (len(case), case) if case[-1:].isdigit() else (0, case)))
    finding = evolve(parts[0], cases=cases, count=len(cases))
    if (worst := max(pieces, key=lambda piece: piece.error)).error:
        finding = evolve(finding, hints=worst.finding.hints)  # its suggested tolerance allows every shard's cases
    if finding.more is not EMPTY:
        more = sorted(
            (example for part in parts for example in part.more), key=lambda each: (len(each.input), each.case)
        )
        finding = evolve(finding, more=tuple(more[:_MORE]))
    if finding.accepted and (covered := summed(map(_covered, parts))):
        finding = evolve(finding, accepted=evolve(finding.accepted, covered=covered))
    return evolve(finding, evidence=_evidence(finding, parts, inputs))


def _evidence(finding: Finding, parts: Sequence[Finding], inputs: str) -> FindingEvidence:
    """What `accept` would have recorded after one whole run."""
    evidence, all_of_it = finding.evidence, [part.evidence for part in parts]
    if evidence.traits:
        evidence = evolve(evidence, traits=sampled(traits for each in all_of_it for traits in each.traits))
    if not evidence.causes:
        return evidence if evidence.cases is None else evolve(evidence, cases=dict.fromkeys(finding.cases, "0"))
    if evidence.cases is not None:  # from shards of version 1
        evidence = evolve(evidence, cases=dict(pair for each in all_of_it for pair in (each.cases or {}).items()))
    return evolve(
        evidence,
        causes=tuple(dict.fromkeys(cause for part in parts for cause in _causes(part))),
        inputs=inputs,
        covers=tuple(sorted({witness for each in all_of_it for witness in each.covers})) or EMPTY,
    )


def _without_repeats(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A shard that met no case of a cause may still show a stored example of it."""
    met = {cause for finding in findings if finding.cases for cause in _causes(finding)}
    kept = [each for each in findings if each.cases or each.kind != DISAGREEMENT or not met & {*_causes(each)}]
    ids = {finding.id for finding in kept}
    for finding in kept:
        # Accepting a finding must not cover a cause that stands by itself in another shard.
        own = tuple(each for each in finding.evidence.causes if each == finding.id or each not in ids)
        yield evolve(finding, evidence=evolve(finding.evidence, causes=own)) if finding.evidence.causes else finding


def _ordered(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), -f.count, f.title, f.id)))
