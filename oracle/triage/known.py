"""Decides what the known findings cover. An entry must never hide a new bug, so it covers no more than was accepted:

- an input that it lists, only while that input differs in exactly the same way;
- another input, only where shrinking finds the same cause, and neither that input nor what it shrinks to agreed when
  the entry was accepted. Of a large run it remembers only some inputs, but on the very same inputs its count tells.
"""

from collections.abc import Sequence

from attrs import evolve

from oracle.core.verdict import Standing
from oracle.triage import titles
from oracle.triage.baseline import Entry
from oracle.triage.causes import Cause
from oracle.triage.collect import Collector, Member
from oracle.triage.findings import DISAGREEMENT, FIXED, Finding
from oracle.triage.standard import Trial
from oracle.triage.symptoms import digest, particulars, shown_in, symptoms_of


def agreed_before(entry: Entry) -> str:
    return f"this looks like known finding {entry.id}, but these cases agreed when that was accepted"


def _expired(entry: Entry) -> str:
    return f"this was accepted until {entry.expires}: {entry.reason}"


class Known:
    def __init__(self, collector: Collector, name: str) -> None:
        self.replays = 0
        self.notes: list[str] = []
        self._collector, self._name = collector, name
        self._by_cause = collector.by_cause
        self.covered: dict[str, list[Cause]] = {}
        self._examples: dict[str, Member] = {}
        self._why: dict[Cause, str] = {}
        self._unseen: list[Entry] = []

    def sort_out(self, causes: Sequence[Cause], inputs: str, *, hurried: bool) -> list[Cause]:
        """The causes that no entry covers. `hurried` is true where shrinking ran out of time."""
        new = []
        for cause in causes:
            entry = self._by_cause.get(cause.ids[0])
            if changed := cause.groups[0].changed:
                self._set_apart(
                    cause, f"these cases are in known finding {changed.id}, but that does not cover this difference"
                )
            elif entry is None:
                if cause.regressed_from:
                    self._set_apart(cause, agreed_before(cause.regressed_from))
            elif entry.expired:
                self._why[cause] = _expired(entry)
            elif self._has_spread(entry, cause, inputs):
                self._set_apart(cause, agreed_before(entry))
            elif hurried and entry.inputs != inputs:
                self._set_apart(cause, f"this may be known finding {entry.id}; to tell, raise --shrink-time")
            else:
                self.covered.setdefault(entry.id, []).append(cause)
                continue
            new.append(cause)
        return new

    def _set_apart(self, cause: Cause, why: str) -> None:
        self._why[cause] = why
        cause.ids[0] = self.unused(cause.ids[0])

    def unused(self, identity: str) -> str:
        """An id that no entry has, so that accepting it replaces none."""
        while identity in self._by_cause:
            identity = digest(identity)
        return identity

    def _has_spread(self, entry: Entry, cause: Cause, inputs: str) -> bool:
        unlisted = {case for each in (cause, *self.covered.get(entry.id, ())) for case in each.cases}
        return entry.inputs == inputs and len(unlisted) > entry.count - len(entry.cases)

    def hints(self, cause: Cause) -> list[str]:
        return [self._why[cause]] if cause in self._why else []

    def check(self, replays: Sequence[tuple[Entry, Trial]], *, whole: bool) -> list[Finding]:
        """Findings about the entries themselves: one that is fixed, has changed or has expired."""
        self.replays, findings = len(replays), []
        for entry, trial in replays:
            assert entry.example
            symptoms = symptoms_of(trial)
            if trial.verdict.standing is Standing.UNSUPPORTED or (not symptoms and trial.verdict.excused_by):
                self.notes.append(
                    f"known finding {entry.id} could not be checked: its example is unsupported, or a rule excuses it"
                )
                continue
            shows = entry.example.get("shows", [])
            same = [symptom for symptom in symptoms if shown_in(particulars(trial, symptom), shows)]
            if same:
                self._examples[entry.id] = Member(trial, same[0])
            if not same:
                findings.append(self._fixed(entry, "now differs in another way" if symptoms else "now agrees"))
            elif entry.expired and not any(entry.id in cause.ids for cause in self._why):
                evidence = {"causes": entry.causes, "shows": shows}
                findings.append(
                    evolve(self._finding(entry, []), accepted=None, hints=[_expired(entry)], evidence=evidence)
                )
        replayed = {entry.id for entry, _ in replays}
        self._unseen = [
            entry for entry in self._collector.entries if whole and entry.id not in replayed and not self._cases(entry)
        ]
        return findings

    def _fixed(self, entry: Entry, how: str) -> Finding:
        hints = [f"its example {how}; it was accepted because: {entry.reason}"]
        return Finding(entry.id, FIXED, f"no longer shows a known finding: {entry.title}", "other", [], hints)

    def _cases(self, entry: Entry) -> list[str]:
        listed = self._collector.known.get(entry.id)
        others = (case for cause in self.covered.get(entry.id, ()) for case in cause.cases)
        return list(dict.fromkeys([*(listed.cases if listed else ()), *others]))

    def findings(self) -> list[Finding]:
        return [
            self._finding(entry, cases)
            for entry in self._collector.entries
            if not entry.expired and ((cases := self._cases(entry)) or entry.id in self._examples)
        ]

    def _finding(self, entry: Entry, cases: list[str]) -> Finding:
        listed = self._collector.known.get(entry.id)
        example = self._examples.get(entry.id) or (listed.first if listed else self.covered[entry.id][0].example)
        severity = titles.severity(example.trial, example.symptom)
        return Finding(entry.id, DISAGREEMENT, entry.title, severity, cases, example=example, accepted=entry)

    def with_others(
        self, findings: list[Finding], known: list[Finding], others: Sequence[Finding]
    ) -> tuple[list[Finding], list[Finding]]:
        """Add the findings of features, which have no example to rerun and are known by their id and cases."""
        findings, known, seen = list(findings), list(known), set()
        for other in others:
            finding = evolve(other, id=digest(self._name, other.id))
            finding.evidence = {"cases": dict.fromkeys(finding.cases, "0")}
            entry = self._by_cause.get(finding.id)
            seen.add(finding.id)
            if entry and not entry.expired and entry.cases.keys() >= set(finding.cases):
                known.append(evolve(finding, accepted=entry))
            else:
                findings.append(finding)
        return findings + [self._fixed(entry, "is gone") for entry in self._unseen if entry.id not in seen], known
