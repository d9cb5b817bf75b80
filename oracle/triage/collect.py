"""Sorts disagreements by symptom as they come, keeping every case's id but only some cases whole."""

from collections.abc import Sequence

from attrs import Factory, define, frozen

from oracle.triage.agreed import Agreed
from oracle.triage.cover import Cover
from oracle.triage.criterion import Trial
from oracle.triage.data_names import DataNames
from oracle.triage.history import History
from oracle.triage.input_shapes import outline
from oracle.triage.known_entry import Entry
from oracle.triage.suspects import Suspects
from oracle.triage.symptoms import Symptom

Case = tuple[str, bytes]

_MEMBERS = 64
_OUTLINES = 256
_OUTLINED = 20_000
_OUTLINED_BYTES = 2_000
_SUSPECT_BYTES = 100_000
_MEMBER_BYTES = 128 << 20
_TIGHT_VARIANTS = 24
_MAX_GROUPS = 1_000


@frozen
class Member:
    """One case with one of its symptoms."""

    trial: Trial
    symptom: Symptom

    @property
    def size(self) -> tuple[int, str]:
        return len(self.trial.payload), self.trial.case


@define(eq=False)
class Group:
    """The cases with one symptom."""

    first: Member
    history: list[tuple[Sequence[str], Sequence[bytes]]] = Factory(list)
    cases: list[str] = Factory(list)
    members: list[Member] = Factory(list)
    novel: list[Member] = Factory(list)
    outlines: dict[frozenset[str], list[str]] = Factory(dict)
    """Its cases by the shapes of their inputs, before any shrinking."""
    witnesses: dict[str, str] = Factory(dict)
    """By case: what `accept` would record, with spaces between the records of several symptoms."""
    rounding: dict[str, float] = Factory(dict)
    changed: Entry | None = None
    """The known finding that lists these inputs, with other outcomes."""
    resembles: frozenset[str] | None = None
    """The known findings whose cases go wrong in the same manner. None where none has this symptom."""
    agreed_for: frozenset[str] = frozenset()
    """The known findings that were accepted while these inputs agreed."""
    suspects: Suspects[Member] = Factory(Suspects)

    def before_first(self) -> list[Case]:
        cases = [case for ids, payloads in self.history for case in zip(ids, payloads, strict=True)]
        return cases[: next((i for i, case in enumerate(cases) if case[0] == self.first.trial.case), 0)]


class Collector:
    """Sorts one subject's disagreements into groups, and sets apart those that a known finding covers."""

    def __init__(self, cover: Cover, history: History, apart: set[str]) -> None:
        self.cover = cover
        self.entries = entries = cover.entries
        self.by_cause: dict[str, list[Entry]] = {}
        for entry in entries:
            for cause in dict.fromkeys((entry.id, *entry.causes)):
                self.by_cause.setdefault(cause, []).append(entry)
        self.groups: dict[tuple[str, ...], Group] = {}
        self.known: dict[str, Group] = {}
        """By entry: the cases that it lists with these very outcomes, or that meet its condition."""
        self.ways: dict[str, dict[str, str]] = {}
        """By entry and case: which of those two it is."""
        self.apart = apart
        self.names = DataNames()
        self._agreed_then = [
            (Agreed(stored), {entry.id for entry in entries if entry.agreed == stored})
            for stored in {entry.agreed for entry in entries} - {""}
        ]
        self._history = history
        self._variants: dict[str, set[tuple[str, str]]] = {}
        self._held = 0
        self._guessing = any(entry.alike for entry in entries)

    @property
    def kinds(self) -> int:
        return len(self._variants)

    def crowded(self, loose: str) -> bool:
        """Whether a symptom came with so many different names that they must be data."""
        return len(self._variants.get(loose, ())) >= _TIGHT_VARIANTS

    def agreeing_cases(self) -> list[Case]:
        """Some of the run's cases on which the sides agreed."""
        cases = (case for ids, payloads in self._history.snapshot() for case in zip(ids, payloads, strict=True))
        odd = {case for group in (*self.groups.values(), *self.known.values()) for case in group.cases}
        return [case for case in cases if case[0] not in odd and len(case[1]) <= _OUTLINED_BYTES]

    def agreed_for(self, payload: bytes) -> frozenset[str]:
        return frozenset(entry for agreed, entries in self._agreed_then if payload in agreed for entry in entries)

    def add(self, trial: Trial) -> None:
        for ruling in self.cover.rulings(trial):
            member = Member(trial, ruling.symptom)
            if ruling.entry and ruling.way:
                group = self.known.setdefault(ruling.entry.id, Group(member))
                self.ways.setdefault(ruling.entry.id, {})[trial.case] = ruling.way
            else:
                group = self._group(member, ruling.entry)
                earlier = group.witnesses.get(trial.case)
                group.witnesses[trial.case] = f"{earlier} {ruling.witness}" if earlier else str(ruling.witness)
                if self._guessing and (kinds := outline(trial.payload, _SUSPECT_BYTES)) is not None:
                    group.suspects.see(kinds, member)
            if group.cases[-1:] != [trial.case]:
                group.cases.append(trial.case)
                self._keep(group, member)
            for flag, error in trial.verdict.rounding:
                group.rounding[flag] = max(error, group.rounding.get(flag, 0.0))

    def _group(self, member: Member, changed: Entry | None) -> Group:
        loose, tight, mark = member.symptom.loose, member.symptom.tight, changed.id if changed else ""
        self.names.see(member.trial, member.symptom)
        if general := self.names.without_data(member.symptom):
            loose = tight = general
        key: tuple[str, ...] = (loose, tight, mark)
        if (tight, mark) not in self._variants.get(loose, ()):
            if len(self.groups) >= _MAX_GROUPS:
                key = (member.trial.subject.kind, member.trial.reference.kind, mark)
            elif self.crowded(loose):
                key = (loose, "", mark)
            else:
                self._variants.setdefault(loose, set()).add((tight, mark))
        if cause := member.trial.verdict.cause:
            key = (*key, cause)
        if agreed_for := self.agreed_for(member.trial.payload):
            key = (*key, *sorted(agreed_for))
        if (resembles := self.cover.resembled(member.trial, member.symptom)) is not None:
            key = (*key, "resembles", *sorted(resembles))
        if member.trial.case in self.apart and key in self.groups:
            key = (*key, member.trial.case)
        if key not in self.groups:
            self.groups[key] = Group(
                member, self._history.snapshot(), changed=changed, resembles=resembles, agreed_for=agreed_for
            )
        return self.groups[key]

    def _keep(self, group: Group, member: Member) -> None:
        """Keep a group's first cases, its smallest, and the first of each shape, which may be of a rare cause."""
        trial, members = member.trial, group.members
        # Where hundreds of cases each have a shape of their own, as binary files do, shapes tell nothing.
        telling = len(group.cases) <= _OUTLINED and len(group.outlines) < _OUTLINES
        kinds = outline(trial.payload, _OUTLINED_BYTES) if telling else None
        novel = kinds is not None and kinds not in group.outlines
        if kinds is not None:
            group.outlines.setdefault(kinds, []).append(trial.case)
        if members and self._held > _MEMBER_BYTES:
            return
        if novel and len(group.novel) < _MEMBERS:
            group.novel.append(member)
        elif len(members) >= _MEMBERS:
            if len(trial.payload) < len(members[-1].trial.payload):
                members[_MEMBERS // 2 :] = sorted([*members[_MEMBERS // 2 : -1], member], key=lambda each: each.size)
            return
        if len(members) < _MEMBERS:
            members.append(member)
            if len(members) == _MEMBERS:
                members[_MEMBERS // 2 :] = sorted(members[_MEMBERS // 2 :], key=lambda each: each.size)
        self._held += trial.weight
