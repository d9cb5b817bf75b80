"""Groups cases by cause: shrink some of each symptom's cases, and see what is left."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import Factory, define

from oracle.triage.bench import Bench
from oracle.triage.collect import Collector, Group, Member
from oracle.triage.shapes import shape
from oracle.triage.shrink import Shrinking
from oracle.triage.symptoms import digest, symptoms_of

_TOTAL_CALLS = 120_000
_WAVES = (1, 3, 12, 48)
_GENERATED_WAVES = 3
_MAX_SHRUNK = 400
_SHRUNK_WELL = 120  # bytes of payload; past this, what is left of an input is mostly not its cause


@define(eq=False)
class Cause:
    key: tuple[str, ...]
    lead: Member
    """The case with the smallest example."""
    example: Member
    groups: list[Group] = Factory(list)
    cases: dict[str, list[Group]] = Factory(dict)
    members: list[Member] = Factory(list)
    ids: list[str] = Factory(list)
    """Its own id first, and then those of the causes that were merged into it."""
    symptoms: set[str] = Factory(set)
    """The symptoms of those causes."""

    def take(self, group: Group, cases: Iterable[str], members: Iterable[Member] = ()) -> None:
        if group not in self.groups:
            self.groups.append(group)
        for case in cases:
            self.cases.setdefault(case, []).append(group)
        self.members += members

    def absorb(self, other: "Cause") -> None:
        self.groups += [group for group in other.groups if group not in self.groups]
        for case, groups in other.cases.items():
            self.cases.setdefault(case, []).extend(groups)
        self.members += other.members
        self.ids += other.ids
        self.symptoms.add(other.example.symptom.loose)


Shrunk = dict[Group, list[tuple[Member, Member]]]
"""By group: each member that was shrunk, and what it became."""


def shrink_groups(groups: Sequence[Group], shrinking: Shrinking, generated: bool) -> Shrunk:
    """Every group's smallest case goes first, so that a budget which runs out has been spent evenly."""
    shrunk: Shrunk = {group: [] for group in groups}
    for wave, size in enumerate(_WAVES[: _GENERATED_WAVES if generated else None]):
        chosen = [
            (group, member)
            for group in groups
            # Drawing again is slow, and cases that have all shrunk to one input promise little more.
            if not (generated and wave > 1 and len({small.trial.payload for _, small in shrunk[group]}) == 1)
            for member in _spread(group.members)[len(shrunk[group]) :][:size]
        ][: max(_MAX_SHRUNK - sum(map(len, shrunk.values())), 0)]
        if shrinking.calls > _TOTAL_CALLS or shrinking.out_of_time:
            break
        results = shrinking.shrink([member for _, member in chosen])
        if shrinking.out_of_time and wave:
            break  # half-shrunk cases would each look like a cause of their own
        for (group, member), small in zip(chosen, results, strict=True):
            shrunk[group].append((member, small))
    return shrunk


def _spread(members: Sequence[Member]) -> list[Member]:
    """The smallest, the largest, and then by turns from both ends."""
    ordered = sorted(members, key=lambda member: member.size)
    return [ordered[-1 - turn // 2] if turn % 2 else ordered[turn // 2] for turn in range(len(ordered))]


def find_causes(
    groups: Sequence[Group], shrunk: Shrunk, collector: Collector, bench: Bench | None, name: str
) -> list[Cause]:
    causes: dict[tuple[str, ...], Cause] = {}
    shapes: dict[tuple[str, ...], frozenset[str]] = {}
    for group in groups:
        placed = []
        smallest = min(group.members, key=lambda member: member.size)
        for member, small in shrunk.get(group) or [(smallest, smallest)]:
            well = bench and shrunk.get(group) and len(small.trial.payload) <= _SHRUNK_WELL
            kinds = shape(bench.describe(small.trial.payload)[0]) if bench and well else frozenset()
            symptom = small.symptom
            named = (
                symptom.tight
                if (well or not collector.crowded(symptom.loose)) and _trusted(small, bool(well))
                else symptom.loose
            )
            key = (named, group.changed.id if group.changed else "", *(() if named == "last digits" else sorted(kinds)))
            cause = causes.setdefault(key, Cause(key, member, small, ids=[digest(name, key)]))
            shapes[key] = kinds
            if (small.size[0], member.size) < (cause.example.size[0], cause.lead.size):
                cause.lead, cause.example = member, small
            cause.take(group, [member.trial.case], [member])
            placed.append((cause, member.trial.case))
        commonest = max((cause for cause, _ in placed), key=[cause for cause, _ in placed].count)
        done = {case for _, case in placed}
        others = [member for member in group.members if member.trial.case not in done]
        commonest.take(group, (case for case in group.cases if case not in done), others)
    return list(causes.values())


def _trusted(member: Member, shrunk_well: bool) -> bool:
    """Whether a symptom's names are the side's own. Those that text supplies are data, unless shrinking kept them."""
    return shrunk_well or bool(member.symptom.differences and not isinstance(_text(member), str | bytes))


def _text(member: Member) -> object:
    from oracle.core.values.payload import Foreign, unpack_builtin

    try:
        return unpack_builtin(member.trial.payload)
    except Foreign:
        return None


def merged(causes: Sequence[Cause]) -> Iterator[Cause]:
    """Causes whose smallest inputs each show the other's symptom are one, such as a key added and a key lost."""
    kept: list[tuple[Cause, set[str]]] = []
    for cause in sorted(causes, key=lambda cause: (cause.example.size[0], cause.key)):
        shows = {symptom.loose for symptom in symptoms_of(cause.example.trial)}
        for other, theirs in kept:
            mutual = cause.example.symptom.loose in theirs and other.example.symptom.loose in shows
            distinct = cause.example.symptom.loose != other.example.symptom.loose
            if mutual and distinct and cause.key[1] == other.key[1] and cause.cases.keys() <= other.cases.keys():
                other.absorb(cause)
                break
        else:
            kept.append((cause, shows))
            yield cause
