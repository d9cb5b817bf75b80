"""Takes one subject's disagreements to its findings."""

import time
from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from oracle.core.findings import ExampleEvidence, Finding, FindingEvidence
from oracle.inputs.source import Source, Supply
from oracle.triage import flaky, titles
from oracle.triage.casework import Triaged
from oracle.triage.causes import Cause, find_causes, merged, shrink_groups, shrink_suspects
from oracle.triage.collect import Case, Collector, Group, Member
from oracle.triage.examine import Examiner
from oracle.triage.findings import DISAGREEMENT, FLAKY, ORDER_DEPENDENT, Draft
from oracle.triage.hints import hints_for
from oracle.triage.ids import Ids
from oracle.triage.known import Known
from oracle.triage.known_entry import Entry
from oracle.triage.likeness import sampled, traits_of
from oracle.triage.present import presented
from oracle.triage.rerun import Rerunner
from oracle.triage.rule_check import RuleCheck
from oracle.triage.shrink import Shrinking
from oracle.triage.symptoms import particulars
from oracle.values.node import Frozen
from oracle.values.payload import Foreign, payload_of, unpack_builtin
from oracle.values.render import render
from oracle.values.tagged import from_tagged
from oracle.worker.inputs import describe

_MAX_FRESH = 150
_MAX_EXPLAINED = 12
_MORE = 3
_EXAMINING_SHARE = 0.2
"""Of the time for shrinking, this much is kept for splitting and joining what it leaves."""
_VARIANTS, _VARIANT = 6, 60


@frozen
class Effort:
    """Whether triage may rerun and shrink cases, and until when."""

    rerun: bool
    shrink: bool
    deadline: float


class Triage:
    """Reruns, shrinks and groups one subject's disagreements."""

    def __init__(self, rerunner: Rerunner, collector: Collector, source: Source, supply: Supply, ids: Ids) -> None:
        self.earlier_rerun = 0
        self._rerunner, self.collector, self.ids = rerunner, collector, ids
        self._source, self._supply = source, supply
        self.known = Known(collector, ids)
        self.findings: list[Draft] | None = None
        self._carried: list[tuple[Cause, Draft]] = []
        self._examiner: Examiner | None = None
        self._unrepeatable: dict[str, Draft] = {}
        self._explained = 0
        self._described: dict[bytes, tuple[Frozen, bool]] = {}
        self._notes: list[str] = []

    def run_earlier(self, earlier: Sequence[Entry]) -> None:
        """Run the last run's findings first, so that another seed or sample cannot lose one."""
        partial = not self._source.exhaustive or self._supply.sample
        ours = [e for e in earlier if partial and (e.comparison, e.reason) == (self.ids.name, self._source.describe())]
        trials = self._rerunner.warm([self._stored_case(entry) for entry in ours])
        self.earlier_rerun = len(trials)
        for entry, trial in zip(ours, trials, strict=True):
            for symptom in [ruling.symptom for ruling in self.collector.cover.rulings(trial) if not ruling.way][:1]:
                member = Member(trial, symptom)
                finding = self.finding_for(cause := Cause((), member, member, ids=[*entry.causes] or [entry.id]), "")
                hints = ["this input is from the last run", *finding.hints]
                self._carried.append((cause, evolve(finding, id=entry.id, hints=hints)))

    def run(self, effort: Effort, inputs: str, *, whole: bool, regroup: Callable[[list[Cause]], list[Cause]]) -> None:
        """`regroup` lets features that know more about the inputs merge causes, which it gets smallest first."""
        rerunner, groups = self._rerunner, list(self.collector.groups.values())
        rerun = effort.rerun and rerunner.criterion.reruns
        if rerun:
            odd = flaky.not_repeating(rerunner, groups)
            groups = [group for group in groups if group not in odd or not self._set_aside(group, group.cases)]
        if groups and effort.shrink and not effort.rerun:
            self._notes.append(
                "findings were not rerun or shrunk, since a side's cases change state; see --repeat-requests"
            )
        if groups and effort.shrink and effort.rerun:
            causes, hurried = self._shrunk(groups, effort.deadline)
        else:
            causes, hurried = find_causes(groups, {}, self.collector, self.ids), False
        causes = self._joined(list(merged(self.known.sort_out(causes, inputs, hurried=hurried))))
        causes = regroup(causes)
        if rerun:
            causes = self._confirmed(causes)
        findings = [self.finding_for(cause, inputs) for cause in causes]
        stored = [entry for entry in self.collector.entries if effort.rerun and entry.stored_example]
        replays = zip(stored, rerunner.warm([self._stored_case(entry) for entry in stored]), strict=True)
        findings += self.known.check(list(replays), whole=whole)
        seen = {cause for finding in findings for cause in finding.evidence.causes}
        carried = [
            finding
            for _, finding in self._carried
            if not seen & {finding.id, *finding.evidence.causes} and not self.known.answers_for(finding)
        ]
        findings += [*self._unrepeatable.values(), *carried]
        for finding in (*findings, *self.known.findings()):
            for member in filter(None, (finding.example, finding.original, *finding.more)):
                self.describe(member.trial.payload, live=True)
        self.findings = findings

    def _shrunk(self, groups: Sequence[Group], deadline: float) -> tuple[list[Cause], bool]:
        """The groups' causes, and whether shrinking ran out of time."""
        rerunner, collector = self._rerunner, self.collector
        # A criterion that names causes needs no help, and one whose outcomes vary can take none.
        examines = rerunner.criterion.reruns and not any(group.first.trial.verdict.cause for group in groups)
        kept_back = _EXAMINING_SHARE * max(deadline - time.monotonic(), 0) if examines else 0
        shrinking = Shrinking(rerunner, self._source, self._supply, deadline - kept_back, collector)
        shrunk = shrink_groups(groups, shrinking, not self._source.exhaustive)
        if any(entry.alike for entry in collector.entries):
            causes = find_causes(groups, shrunk, collector, self.ids)
            shrink_suspects([cause for cause in causes if self.known.claiming(cause)], shrunk, shrinking)
        causes = find_causes(groups, shrunk, collector, self.ids)
        if examines:
            shrinking.deadline = deadline
            self._examiner = Examiner(rerunner, shrinking)
            causes = self._examiner.split(causes, collector, self.ids)
        if shrinking.out_of_time:
            self._notes.append(
                "shrinking ran out of time, so examples may be large and causes merged; see --shrink-time"
            )
        return causes, shrinking.out_of_time

    def _joined(self, causes: list[Cause]) -> list[Cause]:
        """Join the causes that fail the run, with each other and with the last run's examples."""
        if not self._examiner:
            return causes
        met = {identity for cause in causes for identity in cause.ids}
        earlier = [
            cause
            for cause, finding in self._carried
            if met.isdisjoint(cause.ids) and not self.known.answers_for(finding)
        ]
        # A cause that resembles a known finding has a hint of its own to give.
        left = self._examiner.joined(causes, earlier, self.known.hints)
        self._carried = [(cause, finding) for cause, finding in self._carried if cause in left or cause not in earlier]
        return [cause for cause in left if cause not in earlier]

    def result(self, others: Sequence[Draft], subject: str) -> Triaged:
        """`others` are the findings of features. After an interrupt, this groups by symptom and runs nothing."""
        findings = self.findings
        if findings is None:
            causes = find_causes(list(self.collector.groups.values()), {}, self.collector, self.ids)
            findings = [self.finding_for(cause, "") for cause in merged(causes)]
        flaky_cases = {case for finding in findings if finding.kind == FLAKY for case in finding.cases}
        failing = {
            case for finding in findings if finding.kind in (DISAGREEMENT, ORDER_DEPENDENT) for case in finding.cases
        }
        known = self.known.findings()
        known_cases = {case for finding in known for case in finding.cases} - failing - flaky_cases
        findings, known = self.known.with_others(findings, known, others)

        def in_order(chosen: list[Draft]) -> list[Finding]:
            chosen.sort(key=lambda f: (titles.SEVERITIES.index(f.severity), -len(f.cases), f.title, f.id))
            return [
                presented(finding, subject, self.describe, self._rerunner.criterion, full=rank < _MAX_FRESH)
                for rank, finding in enumerate(chosen)
            ]

        notes = self._notes + self.known.notes + self.collector.cover.notes()
        return Triaged(
            in_order(findings), in_order(known), len(known_cases), len(flaky_cases - failing), self.known.replays, notes
        )

    def _stored_case(self, entry: Entry) -> Case:
        assert entry.example
        frozen = from_tagged(entry.example.stored)
        payload = payload_of(frozen)
        self._described[payload] = frozen, True
        return entry.example.case, payload

    def describe(self, payload: bytes, *, live: bool = False) -> tuple[Frozen, bool]:
        if payload not in self._described:
            try:
                found = self._rerunner.describe(payload) if live else describe(lambda: unpack_builtin(payload))
            except Foreign:
                found = "(not shown: the run was interrupted)", False
            self._described[payload] = found
        return self._described[payload]

    def _set_aside(self, group: Group, cases: Sequence[str]) -> bool:
        """Make a finding of a group that is flaky or order-dependent. False where it turns out to be neither."""
        self._explained += 1
        if self._explained > _MAX_EXPLAINED and self._unrepeatable:
            finding: Draft | None = evolve(next(iter(self._unrepeatable.values())), cases=list(cases))
        else:
            finding = flaky.explain(self._rerunner, group, cases, self.ids)
        if finding and (same := self._unrepeatable.setdefault(finding.id, finding)) is not finding:
            same.cases = list(dict.fromkeys([*same.cases, *cases]))
        return finding is not None

    def _confirmed(self, causes: list[Cause]) -> list[Cause]:
        """Run each example in fresh workers, which also captures what it prints."""
        kept = causes[_MAX_FRESH:]
        checked = causes[:_MAX_FRESH]
        for cause, trial in zip(
            checked, self._rerunner.fresh([_case(cause.example) for cause in checked]), strict=True
        ):
            if not flaky.shown_again(cause.example, trial) and cause.example.trial.payload != cause.lead.trial.payload:
                cause.example, [trial] = cause.lead, self._rerunner.fresh([_case(cause.lead)])
            if symptom := flaky.shown_again(cause.example, trial):
                cause.example = Member(trial, symptom)
            elif self._set_aside(cause.groups[0], list(cause.cases)):
                continue
            kept.append(cause)
        return kept

    def finding_for(self, cause: Cause, inputs: str) -> Draft:
        trial, symptom = cause.example.trial, cause.example.symptom
        rounding: dict[str, float] = dict(trial.verdict.rounding)
        for group in cause.groups:
            rounding = {
                flag: max(group.rounding.get(flag, 0), rounding.get(flag, 0)) for flag in {*rounding, *group.rounding}
            }
        own = {symptom.loose, *cause.symptoms}
        shown = [ruling for ruling in self.collector.cover.rulings(trial) if ruling.symptom.loose in own]
        covers = " ".join(group.witnesses[case] for case, groups in cause.cases.items() for group in groups)
        resembled = self.known.look_alikes.get(cause)
        evidence = FindingEvidence(
            causes=tuple(dict.fromkeys(filter(None, [*cause.ids, cause.plain_id]))),
            shows=tuple(particulars(trial, ruling.symptom) for ruling in shown),
            inputs=inputs,
            covers=tuple(sorted(set(covers.split()))),
            traits=sampled(traits_of(each.trial, each.symptom) for each in cause.members),
            example=ExampleEvidence(tuple(str(each.witness) for each in shown), traits_of(trial, symptom)),
            resembles=resembled.id if resembled else None,
        )
        others = {member.trial.case: member for member in cause.members if member.trial.case != cause.lead.trial.case}
        criterion, rules = self._rerunner.criterion, self._rerunner.rules_between(self._rerunner.subject, -1)
        strangers = [group.first for group in self.collector.groups.values() if group not in cause.groups]
        check = RuleCheck([cause.example, *cause.members], strangers, rules, criterion.judge)
        return Draft(
            cause.ids[0],
            DISAGREEMENT,
            titles.title(trial, symptom, self._rerunner.criterion),
            titles.severity(trial, symptom),
            sorted(cause.cases, key=lambda case: (len(case), case) if case[-1:].isdigit() else (0, case)),
            [*self.known.hints(cause), *criterion.hints(trial, hints_for(check, rounding)), *self._leads(cause)],
            cause.example,
            cause.lead,
            [*_variants(cause), *sorted(others.values(), key=lambda member: member.size)][:_MORE],
            evidence=evidence,
        )

    def _leads(self, cause: Cause) -> list[str]:
        """The hints that say where to look, and what else was taken for this bug."""
        hints = self._examiner.where_to_look(cause) if self._examiner else []
        if variants := _variants(cause):
            texts = [render(self.describe(each.trial.payload, live=True)[0], _VARIANT) for each in variants[:_VARIANTS]]
            rest = f" and {len(variants) - len(texts):,} more" * (len(variants) > len(texts))
            hints.append(f"these inputs seem to show the same bug, and are counted here: {', '.join(texts)}{rest}")
        return hints


def _variants(cause: Cause) -> list[Member]:
    """The other smallest inputs of a cause."""
    distinct = {each.trial.payload: each for each in cause.variants[::-1]}
    return sorted((each for key, each in distinct.items() if key != cause.example.trial.payload), key=lambda m: m.size)


def _case(member: Member) -> Case:
    return member.trial.case, member.trial.payload
