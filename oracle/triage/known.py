"""Decides what the known findings cover. An entry must never hide a new bug, so it covers no more than was accepted:

- the inputs that it lists, while both sides' outcomes stay the same, and the cases that meet its condition (`Cover`);
- with `alike`, a new input that goes wrong in the same manner and shrinks to the same cause, if neither that input nor
  what it shrinks to agreed when the entry was accepted.
"""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from oracle.core.findings import FindingEvidence
from oracle.core.verdict import Standing
from oracle.triage import titles
from oracle.triage.causes import Cause
from oracle.triage.collect import Collector, Member
from oracle.triage.cover import ALIKE, WHEN
from oracle.triage.criterion import Trial
from oracle.triage.findings import DISAGREEMENT, FIXED, Draft
from oracle.triage.ids import Ids, is_of_another_version
from oracle.triage.known_entry import Entry
from oracle.triage.likeness import traits_of
from oracle.triage.symptoms import Symptom, digest, particulars, shown_in, symptoms_of

_NOISE = 2
"""A measured finding stays known up to this multiple of what was accepted, since machines differ."""


def agreed_before(entry: Entry) -> str:
    return f"this looks like known finding {entry.id}, but these cases agreed when that was accepted"


def _expired(entry: Entry) -> str:
    return f"this was accepted until {entry.expires}: {entry.reason}"


def _not_accepted(entry: Entry) -> str:
    if entry.unlisted and not (entry.when or entry.alike):
        return (
            f"known finding {entry.id} was written by an older oracle, which left {entry.unlisted:,} of its cases "
            "unrecorded; these may be those, so look at them and accept this finding"
        )
    beyond = f", and do not meet its condition `{entry.when}`" if entry.when else ""
    return (
        f"this looks like known finding {entry.id} ({entry.reason}), but these inputs were not accepted{beyond}; "
        "if it is the same bug, widen that entry with --when and a condition over input, subject and reference, "
        "or with --alike"
    )


class Known:
    """Sorts causes into known and new, and checks that each known finding still shows."""

    def __init__(self, collector: Collector, ids: Ids) -> None:
        self.replays = 0
        self.notes: list[str] = []
        self._collector, self._ids = collector, ids
        self._by_cause = collector.by_cause
        self.covered: dict[str, list[Cause]] = {}
        """By entry: the causes that it covers because they are alike."""
        self.look_alikes: dict[Cause, Entry] = {}
        """The causes that fail, with the entry that could be widened to cover each."""
        self._examples: dict[str, Member] = {}
        self._why: dict[Cause, str] = {}
        self._unseen: list[Entry] = []

    def sort_out(self, causes: Sequence[Cause], inputs: str, *, hurried: bool) -> list[Cause]:
        """The causes that no entry covers. `hurried` is true where shrinking ran out of time."""
        new = []
        for cause in causes:
            claiming = self.claiming(cause)
            if changed := cause.groups[0].changed:
                self._why[cause] = (
                    f"these inputs are in known finding {changed.id}, but with other outcomes; "
                    "if a part of them changes from run to run, leave it out with --ignore"
                )
            elif cause.regressed_from and not claiming:
                self._why[cause] = agreed_before(cause.regressed_from)
            elif claiming and self._has_spread(claiming, cause, inputs):
                self._why[cause] = agreed_before(claiming)
            elif claiming and hurried and claiming.inputs != inputs:
                self._why[cause] = f"this may be known finding {claiming.id}; to tell, raise --shrink-time"
            elif claiming:
                self.covered.setdefault(claiming.id, []).append(cause)
                continue
            elif entry := self._resembled(cause):
                self._why[cause], self.look_alikes[cause] = _not_accepted(entry), entry
            cause.ids[0] = self.unused_id(cause)
            new.append(cause)
        return new

    def claiming(self, cause: Cause) -> Entry | None:
        """The entry accepted with --alike that has this cause, and whose cases go wrong in the same manner."""
        entries = self._by_cause.get(cause.ids[0], ())
        return next((entry for entry in entries if entry.alike and entry.id in (cause.resembles or ())), None)

    def _resembled(self, cause: Cause) -> Entry | None:
        same_cause = [entry for entry in self._by_cause.get(cause.ids[0], ()) if not entry.expired]
        return next((entry for entry in same_cause if not entry.likeness or entry.id in (cause.resembles or ())), None)

    def answers_for(self, finding: Draft) -> bool:
        """Whether a finding of the last run has been accepted since, though its example is not on record as it is."""
        assert finding.example
        resembles = self._collector.cover.resembled(finding.example.trial, finding.example.symptom) or ()
        return any(
            (entry.id == finding.id and not entry.when) or (entry.alike and entry.id in resembles)
            for entry in self._by_cause.get(finding.id, ())
        )

    def unused_id(self, cause: Cause) -> str:
        """An id that no entry has, so that accepting it replaces none."""
        identity = cause.ids[0]
        while identity in self._by_cause:
            identity = digest(identity, sorted(cause.resembles or ()))
        return identity

    def _has_spread(self, entry: Entry, cause: Cause, inputs: str) -> bool:
        unlisted = {case for each in (cause, *self.covered.get(entry.id, ())) for case in each.cases}
        return entry.inputs == inputs and len(unlisted) > entry.unlisted

    def hints(self, cause: Cause) -> list[str]:
        return [self._why[cause]] if cause in self._why else []

    def check(self, replays: Sequence[tuple[Entry, Trial]], *, whole: bool) -> list[Draft]:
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
            if same := [symptom for symptom in symptoms if self._still_shows(entry, trial, symptom)]:
                self._examples[entry.id] = Member(trial, same[0])
            elif self._must_show(entry) and WHEN not in self._collector.ways.get(entry.id, {}).values():
                findings.append(self._fixed(entry, "now differs in another way" if symptoms else "now agrees"))
        for entry in self._collector.entries:
            if entry.expired and ((cases := self._cases(entry)) or entry.id in self._examples):
                finding = self._finding(entry, cases)
                findings.append(
                    evolve(finding, accepted=None, hints=[_expired(entry)], evidence=FindingEvidence(expired=True))
                )
        idle = [entry for entry in self._collector.entries if whole and not self._cases(entry)]
        not_stale = {entry.id for entry in (*self._collector.cover.stated, *(entry for entry, _ in replays))}
        self._unseen = [entry for entry in idle if entry.id not in not_stale and self._must_show(entry)]
        self.notes += [
            f"known= covered no case with `{self._collector.cover.condition_of(entry)}`: {entry.reason}"
            for entry in idle
            if entry in self._collector.cover.stated
        ]
        return findings

    def _must_show(self, entry: Entry) -> bool:
        """What was accepted against one revision may never have shown against another, and is then not fixed."""
        return not is_of_another_version(entry, self._ids.name)

    def _still_shows(self, entry: Entry, trial: Trial, symptom: Symptom) -> bool:
        assert entry.example
        cover = self._collector.cover
        if not cover.criterion.reruns:  # its outcomes vary, which is the finding
            return True
        older = (cover.as_format_1(trial, symptom) or cover.all_in_format_1(trial)) if entry.cases else []
        shown = [particulars(trial, symptom), *older]
        return any(shown_in(each, entry.example.shows) for each in shown) or cover.holds(entry, trial, symptom)

    def _fixed(self, entry: Entry, how: str) -> Draft:
        hints = [f"its example {how}; it was accepted because: {entry.reason}"]
        return Draft(entry.id, FIXED, f"no longer shows a known finding: {entry.title}", "other", [], hints)

    def _cases(self, entry: Entry) -> list[str]:
        listed = self._collector.known.get(entry.id)
        others = (case for cause in self.covered.get(entry.id, ()) for case in cause.cases)
        return list(dict.fromkeys([*(listed.cases if listed else ()), *others]))

    def findings(self) -> list[Draft]:
        return [
            self._finding(entry, cases)
            for entry in self._collector.entries
            if not entry.expired and ((cases := self._cases(entry)) or entry.id in self._examples)
        ]

    def _finding(self, entry: Entry, cases: list[str]) -> Draft:
        listed = self._collector.known.get(entry.id)
        example = self._examples.get(entry.id) or (listed.first if listed else self.covered[entry.id][0].example)
        severity = titles.severity(example.trial, example.symptom)
        ways = self._collector.ways.get(entry.id, {})
        finding = Draft(entry.id, DISAGREEMENT, entry.title, severity, cases, example=example, accepted=entry)
        finding.when = self._collector.cover.condition_of(entry)
        finding.covered = dict(Counter(ways.get(case, ALIKE) for case in cases)) or None
        if entry.causes and not entry.likeness:  # format 1 lacks what `accept --alike` and `--when` need
            members = (example, *(listed.members if listed else ()))
            finding.evidence = FindingEvidence(traits=tuple(traits_of(each.trial, each.symptom) for each in members))
        return finding

    def with_others(
        self, findings: list[Draft], known: list[Draft], others: Sequence[Draft]
    ) -> tuple[list[Draft], list[Draft]]:
        """Add the findings of features, which have no example to rerun and are known by their id and cases."""
        findings, known, seen = list(findings), list(known), set()
        for other in others:
            finding = evolve(other, id=self._ids.of(other.id))
            finding.evidence = evolve(other.evidence, cases=dict.fromkeys(finding.cases, "0"))
            entry = next(iter(self._by_cause.get(finding.id, ())), None)
            seen.add(finding.id)
            magnitude = finding.evidence.magnitude
            if entry and entry.magnitude and magnitude and magnitude > _NOISE * entry.magnitude:
                grown = f"this was accepted at {entry.magnitude:g}x, and has grown to {magnitude:g}x: {entry.reason}"
                findings.append(evolve(finding, hints=[grown, *finding.hints]))
            elif entry and not entry.expired and entry.cases.keys() >= set(finding.cases):
                known.append(evolve(finding, accepted=entry))
            else:
                findings.append(finding)
        return findings + [self._fixed(entry, "is gone") for entry in self._unseen if entry.id not in seen], known
