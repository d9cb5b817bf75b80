"""Groups cases by cause: shrink some of each symptom's cases, and see what is left."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from attrs import Factory, define

from oracle.core.differences import LAST_DIGITS
from oracle.triage.collect import Collector, Group, Member
from oracle.triage.exchanges import in_other_steps
from oracle.triage.ids import Ids
from oracle.triage.input_shapes import text_input, without_words
from oracle.triage.known_entry import Entry
from oracle.triage.shrink import Shrinking, Small
from oracle.triage.symptoms import symptoms_of

_TOTAL_CALLS = 120_000
_WAVES = (1, 3, 12, 48)
_GENERATED_WAVES = 3
_MAX_SHRUNK = 400


@define(eq=False)
class Cause:
    """The cases that shrink to the same kind of input. Each cause becomes one finding."""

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
    regressed_from: Entry | None = None
    """The known finding that it looks like, which was accepted while its cases agreed."""
    resembles: frozenset[str] | None = None
    """The known findings whose cases go wrong in the same manner. None where none has its symptom."""
    plain_id: str = ""
    """The id that it would have if there were no known findings."""
    small: Small | None = None
    """How shrinking came to its example."""
    variants: list[Member] = Factory(list)
    """The examples of the causes that were merged into it."""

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
        self.ids += filter(None, [*other.ids, other.plain_id])
        self.symptoms |= {other.example.symptom.loose, *other.symptoms}
        self.variants += [other.example, *other.variants]

    def hand_over(self, member: Member, other: "Cause") -> None:
        """Give one of its cases to another cause."""
        self.members = [each for each in self.members if each.trial.case != member.trial.case]
        for group in self.cases.pop(member.trial.case, ()):
            other.take(group, [member.trial.case], [member])
        if self.lead.trial.case == member.trial.case:
            self.lead = min(self.members, key=lambda each: each.size, default=self.lead)


Shrunk = dict[Group, list[Small]]


def shrink_groups(groups: Sequence[Group], shrinking: Shrinking, generated: bool) -> Shrunk:
    """Every group's smallest case goes first, so that a budget which runs out has been spent evenly."""
    shrunk: Shrunk = {group: [] for group in groups}

    def promising(group: Group, wave: int) -> bool:
        if group.first.symptom.loose == LAST_DIGITS:
            return wave == 0
        shapes = {small.shape for small in shrunk[group] if small.finished or not generated}
        # Where shrinking has told nothing so far, more will not. Drawing again is slow, so there it must tell more.
        return wave < 2 or (len(shapes) > 1 if generated else shapes != {None})

    for wave, size in enumerate(_WAVES[: _GENERATED_WAVES if generated else None]):
        chosen = [
            (group, member)
            for group in groups
            if promising(group, wave)
            for member in _spread(group)[len(shrunk[group]) :][:size]
        ][: max(_MAX_SHRUNK - sum(map(len, shrunk.values())), 0)]
        if shrinking.calls > _TOTAL_CALLS or shrinking.out_of_time:
            break
        for (group, _), small in zip(chosen, shrinking.shrink([member for _, member in chosen]), strict=True):
            shrunk[group].append(small)
    return shrunk


def shrink_suspects(causes: Sequence[Cause], shrunk: Shrunk, shrinking: Shrinking) -> None:
    """These causes are about to pass as known, with many cases that were not shrunk. Some may hide another bug."""
    chosen: dict[tuple[Group, str], Member] = {}
    for group in dict.fromkeys(group for cause in causes if cause.key[0] != LAST_DIGITS for group in cause.groups):
        needs = {without_words(small.shape or frozenset()) for small in shrunk[group] if small.finished}
        done = {small.original.trial.case for small in shrunk[group]}
        suspects = group.suspects.unexplained(needs)
        chosen |= {(group, each.trial.case): each for each in suspects if each.trial.case not in done}
    for (group, _), small in zip(chosen, shrinking.shrink(list(chosen.values())), strict=True):
        shrunk[group].append(small)


def _spread(group: Group) -> list[Member]:
    """The smallest, and then by turns one of another shape and the next from either end by size."""
    ordered = sorted(group.members, key=lambda member: member.size)
    ends = [ordered[-1 - turn // 2] if turn % 2 else ordered[turn // 2] for turn in range(len(ordered))]
    turns = chain.from_iterable(zip_longest(ends, sorted(group.novel, key=lambda member: member.size)))
    return list({member.trial.case: member for member in turns if member}.values())


def find_causes(groups: Sequence[Group], shrunk: Shrunk, collector: Collector, ids: Ids) -> list[Cause]:
    """Divide each group's cases among causes, by what is left of those that were shrunk."""
    causes: dict[tuple[tuple[str, ...], frozenset[str] | None], Cause] = {}
    for group in groups:
        smallest = min(group.members, key=lambda member: member.size)
        smalls = shrunk.get(group) or [Small(smallest, smallest, None, finished=False)]
        placed: dict[str, Cause] = {}
        for small in smalls:
            key = _key(_standing_for(small, smalls), group, collector)
            best, like, best_agreed_for = small.best, None, collector.agreed_for(small.best.trial.payload)
            plain_id, agreed_for = ids.of((key[0], "", *key[2:])), group.agreed_for | best_agreed_for
            while entry := next((e for e in collector.by_cause.get(ids.of(key), ()) if e.id in agreed_for), None):
                # Shrinking may have slid to the known bug, unless where it ended used to agree too.
                key, like, best = (*key, "agreed"), entry, small.best if entry.id in best_agreed_for else small.original
            resembles = group.resembles and collector.cover.resembled(small.best.trial, small.best.symptom)
            cause = causes.setdefault(
                (key, resembles if plain_id in collector.by_cause else None),
                Cause(key, small.original, best, regressed_from=like, resembles=resembles, plain_id=plain_id),
            )
            cause.ids, cause.small = [ids.of(key)], cause.small or small
            if (best.size[0], small.original.size) < (cause.example.size[0], cause.lead.size):
                cause.lead, cause.example, cause.small = small.original, best, small
            cause.take(group, [small.original.trial.case], [small.original])
            placed[small.original.trial.case] = cause
        _place_the_rest(group, placed, smalls)
    return list(causes.values())


def _place_the_rest(group: Group, placed: dict[str, Cause], smalls: Sequence[Small]) -> None:
    """A case that was not shrunk goes to the cause that needs the most of what its input holds."""
    votes = Counter(placed.values())
    needs = {placed[small.original.trial.case]: without_words(small.shape or frozenset()) for small in smalls[::-1]}
    homes: dict[str, Cause] = {}
    for kinds, cases in group.outlines.items() if len(votes) > 1 else ():
        alike = Counter(placed[case] for case in cases if case in placed)
        home = max(votes, key=lambda c: (alike[c], needs[c] <= kinds, len(needs[c] & kinds), votes[c]))
        homes |= dict.fromkeys(cases, home)
    [(commonest, _)] = votes.most_common(1)
    members = {member.trial.case: member for member in group.members}
    for case in group.cases:
        if case not in placed:
            homes.get(case, commonest).take(group, [case], [members[case]] if case in members else ())


def _standing_for(small: Small, smalls: Sequence[Small]) -> Small:
    """A half-shrunk case would look like a cause of its own, so it goes with a finished one whose shape it holds."""
    if small.finished:
        return small
    within = [each for each in smalls if each.shape is not None and (small.shape is None or each.shape <= small.shape)]
    return min(within, key=lambda each: (not each.finished, each.best.size), default=small)


def _key(small: Small, group: Group, collector: Collector) -> tuple[str, ...]:
    symptom, changed = small.best.symptom, group.changed.id if group.changed else ""
    if cause := small.best.trial.verdict.cause:
        return cause, changed
    if symptom.loose == LAST_DIGITS:
        return symptom.loose, changed
    general = collector.names.without_data(symptom)
    if small.shape is not None:
        return general or symptom.tight, changed, *sorted(small.shape), *small.arguments
    # Names that shrinking could not take out are the side's own. Without that test, those that text supplies are data.
    payload = small.best.trial.payload
    fields = symptom.differences and not collector.crowded(symptom.loose) and text_input(payload) is None
    return general or (symptom.tight if fields else symptom.loose), changed


def _in_a_keyed_table(cause: Cause) -> bool:
    """There, each wrong column is a finding of its own, and so are lost rows, even where one input shows them all."""
    return any(each.table and each.table.by_key for each in cause.example.symptom.differences[:1])


def merged(causes: Sequence[Cause]) -> Iterator[Cause]:
    """Causes whose smallest inputs each show the other's symptom are one, such as a key added and a key lost."""
    kept: list[tuple[Cause, set[str]]] = []
    for cause in sorted(causes, key=lambda cause: (cause.example.size[0], cause.key)):
        shows = {symptom.loose for symptom in symptoms_of(cause.example.trial)}
        for other, theirs in [] if _in_a_keyed_table(cause) else kept:
            mutual = cause.example.symptom.loose in theirs and other.example.symptom.loose in shows
            distinct = cause.example.symptom.loose != other.example.symptom.loose
            mutual &= not in_other_steps(
                cause.example.trial, *(each.example.symptom.differences for each in (cause, other))
            )
            if mutual and distinct and cause.key[1] == other.key[1] and cause.cases.keys() <= other.cases.keys():
                other.absorb(cause)
                break
        else:
            kept.append((cause, shows))
            yield cause
