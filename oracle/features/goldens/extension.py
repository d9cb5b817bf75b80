"""What a run does about its goldens besides comparing: missing ones, orphans and --update."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from oracle.core.outcomes import DEAD, Answer, Kind, Outcome, outcome_of
from oracle.core.verdict import NORMALIZE, judge
from oracle.engine.extension import SET_ASIDE, Batch, Contribution, Ended, Extension, Running
from oracle.errors import OracleError
from oracle.features.goldens.changes import Changes, flag, refuse_under_ci, unannounced
from oracle.inputs.listing import matcher
from oracle.plan.comparison import Comparison
from oracle.runner.launch import Launch
from oracle.support import current_test
from oracle.support.files import shortened
from oracle.triage.findings import Draft, plain_finding
from oracle.values.wire import load_frozen
from oracle.worker.golden.adapter import MISSING, STALE
from oracle.worker.golden.adapter import Golden as Reader
from oracle.worker.golden.folder import Folder, file_name
from oracle.worker.golden.format import Golden
from oracle.worker.targets import parse_target

_ORPHAN = "orphan-golden"
_UNFAITHFUL = "unfaithful"
_PROBLEMS = {
    MISSING: ("missing-golden", "has no golden in {folder}", "to record what it gives now, add {update}"),
    STALE: (
        "stale-golden",
        "has a golden in {folder} that was recorded for another input",
        "the input changed, or its id now belongs to another one; to record it anew, add {update}",
    ),
    _UNFAITHFUL: (
        "unrecordable",
        "gives an output that cannot be compared, so it was not recorded",
        "turn it into plain data with normalize",
    ),
}


class Goldens(Extension):
    """Reports missing, stale and orphan goldens, and writes them under --update."""

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        sides = self.comparison.sides
        self._indexes = [i for i, side in enumerate(sides) if side.golden]
        self._seen: set[str] = set()
        self._recognized = False
        """Whether --update has met a golden that was recorded for one of this run's inputs."""
        self._stale = 0
        self._partial: set[int] = set()
        """The sides with goldens of format 1 that agree only because they lack a part of the answer."""
        self._inherited: set[str] = set()
        """Under --take-over, the cases whose goldens need nothing new but their owner."""
        self._problems: dict[int, dict[str, list[str]]] = {index: {} for index in self._indexes}
        if self.options.update:
            if len(sides) != 2 or len(self._indexes) != 1 or sides[self._indexes[0]].environment:
                hint = "as in: oracle compare SUBJECT golden:DIR --update"
                raise OracleError("--update needs one subject, and one golden:DIR to write to", hint=hint)
            if not self.options.force:
                refuse_under_ci(flag("update"), flag("force"))

    def counted_launch(self, side: int, launch: Launch) -> Launch:
        """Where the subject is forked from this process, so are its goldens: that spares an interpreter's start."""
        forked = any(not isinstance(each.target, str) for each in self.comparison.sides)
        if side in self._indexes and forked and not (self.options.dask or launch.environment):
            return evolve(launch, target=Reader, args=(_path_of(launch),))
        return launch

    def on_start(self, run: Running) -> None:
        self._pairing, index = run.pairing, self._indexes[0]
        self._folders = {
            side: Folder(Path(launch.root or self.comparison.root, os.path.expanduser(_path_of(launch))))
            for side, launch in enumerate(run.launches)
            if side in self._indexes
        }
        if self.options.update:
            from oracle.features.goldens.owner import first_to_update, owner_of

            folder = self._folders[index]
            self._changes = Changes(folder, self.scratch / "goldens")
            self._owner = owner_of(self.comparison, folder.path, self.comparison.labels[1 - index])
            self._taking_over = self.options.take_over and first_to_update(folder.path)

    def amend(self, batch: Batch) -> Batch:
        self._seen.update(batch.ids)
        answers = list(map(list, batch.answers))
        for index in self._indexes:
            recorded, live = answers[index], answers[0 if index else -1]
            for position, (case, answer) in enumerate(zip(batch.ids, recorded, strict=True)):
                if type(answer) is bytes and not self.options.update:
                    continue
                golden = outcome_of(answer)
                if self.options.update:
                    recorded[position] = self._update(index, case, outcome_of(live[position]), golden)
                elif _is_absent(golden) and _is_answer(outcome_of(live[position])):
                    recorded[position] = self._set_aside(index, golden.error, case)
                elif golden.kind is Kind.RETURNED and golden.blob == live[position] and _is_bare(golden):
                    recorded[position] = live[position]  # bare bytes agree without being looked at
                elif golden.partial and index not in self._partial:
                    self._note_partial(index, outcome_of(live[position]), golden)
        return evolve(batch, answers=answers)

    def finish(self, ended: Ended) -> Contribution:
        findings: list[Draft] = []
        notes, if_everywhere = [], []
        held = (ended.subject, len(self.comparison.sides) - 1)
        indexes = [index for index in self._indexes if self.options.vote or index in held]
        for index in indexes:
            folder = self._folders[index]
            findings += self._problem_findings(index)
            if index in self._partial:
                notes.append(
                    f"some goldens are in format 1, which holds less of each answer; renew them with {flag('update')}"
                )
            # A file that could not be read as an input is still a case, though no side saw it.
            cases, orphans = self._seen.union(ended.unsupported), None
            if ended.whole and not self.comparison.replaying:
                orphans = _orphan_finding(folder, cases, self.options.include)
            if orphans and len(cases) < ended.cases:
                notes.append(f"{len(orphans.cases):,} goldens were not used; they may belong to the unsupported cases")
                orphans = None
            if self.options.update:
                notes.append(self._write(ended, orphans.cases if orphans else []))
            elif orphans:
                findings.append(orphans)
            elif ended.census and (unasked := _orphan_finding(folder, ended.census.ids, self.options.include)):
                if_everywhere.append(unasked)
        # A golden holds what the normalizer gave, so its effect cannot be seen.
        applied = [NORMALIZE] if self.options.normalize and indexes else []
        return Contribution(findings=findings, findings_if_everywhere=if_everywhere, notes=notes, applied_rules=applied)

    def _update(self, index: int, case: str, live: Outcome, golden: Outcome) -> Answer:
        self._recognized |= not _is_absent(golden) and _is_answer(golden)
        self._stale += golden.error == STALE
        if self._taking_over and not _is_absent(golden) and _is_answer(golden):
            self._inherited.add(case)
        if not _is_answer(live):
            return golden
        if not live.faithful:
            return self._set_aside(index, _UNFAITHFUL, case)
        errors = self.options.rules.errors
        rules = evolve(self.options.rules, errors="auto" if errors == "kind" else errors, one_implementation=True)
        if _is_absent(golden):
            shown_input, input_hash = golden.remarks["unrecorded"]
        elif judge(live, evolve(golden, partial=False), rules).disagreed:
            old = self._folders[index].read(case) or {}
            shown_input, input_hash = old.get("input", ""), old.get("input_sha256", "")
        else:
            return golden  # so an ignored timestamp does not rewrite every file
        heading = {"case": case, "comparison": self._owner, "input": shown_input, "input_sha256": input_hash}
        self._changes.record(heading | _as_golden(live))
        self._inherited.discard(case)
        return live

    def _note_partial(self, index: int, live: Outcome, golden: Outcome) -> None:
        """Say so where a golden of format 1 agrees only because it lacks a part of the answer."""
        rules = self._pairing.rules(0, index)
        if judge(live, evolve(golden, partial=False), rules).disagreed and not judge(live, golden, rules).disagreed:
            self._partial.add(index)

    def _set_aside(self, index: int, problem: str, case: str) -> Outcome:
        """Keep a case from being judged, where one finding for all such cases says more."""
        self._problems[index].setdefault(problem, []).append(case)
        return SET_ASIDE

    def _write(self, ended: Ended, orphans: list[str]) -> str:
        """Apply the update, and say what became of the folder."""
        changes = self._changes
        if ended.hollow:
            # One wrong flag would otherwise replace every golden with the same error, or remove them all.
            return f"{shortened(changes.folder.path)} was left as it was: {ended.hollow[0].message}"
        # Two calls in a script can have one subject, and so one owner. One stale golden is an edited input, though,
        # and a part of the cases may hold only edited ones.
        if not (self._recognized or self._taking_over) and (orphans or (ended.whole and self._stale > 1)):
            raise OracleError(
                f"{shortened(changes.folder.path)} was left as it was: no golden there was recorded for an input of "
                "this run, so they may be another comparison's",
                hint=f"give each comparison its own folder; if all the inputs have changed, add {flag('take-over')}",
            )
        for case in orphans:
            changes.remove(case)
        for case in sorted(self._inherited):
            changes.take_over(case, self._owner)
        changes.apply(None if self._taking_over else self._owner)
        if changes and (test := current_test.running()) and test.options.get("update"):
            unannounced.append(changes.describe())
        return changes.describe()

    def _problem_findings(self, index: int) -> Iterator[Draft]:
        folder = shortened(self._folders[index].path)
        for problem, cases in self._problems[index].items():
            kind, *texts = _PROBLEMS[problem]
            title, hint = (text.format(folder=folder, update=flag("update")) for text in texts)
            yield plain_finding(kind, kind, title, cases, hint)


def _orphan_finding(folder: Folder, cases: Collection[str], include: Sequence[str]) -> Draft | None:
    """The finding, if any, for the goldens that --include covers and whose ids are not among `cases`."""
    orphans = [golden["case"] for golden in folder.others(set(map(file_name, cases))) if "input" in golden]
    if include:
        orphans = list(filter(matcher(include), orphans))
    title = f"has no case for an orphan golden in {shortened(folder.path)}"
    return plain_finding(_ORPHAN, _ORPHAN, title, orphans, f"to remove it, add {flag('update')}") if orphans else None


def _path_of(launch: Launch) -> str:
    return parse_target(launch.target).argument


def _is_absent(golden: Outcome) -> bool:
    return "unrecorded" in golden.remarks


def _is_bare(outcome: Outcome) -> bool:
    return outcome.argument is None and not outcome.observed


def _is_answer(outcome: Outcome) -> bool:
    return outcome.kind not in DEAD and outcome.kind is not Kind.UNSUPPORTED


def _as_golden(outcome: Outcome) -> Golden:
    golden: Golden = {"outcome": str(outcome.kind)}
    if outcome.kind is not Kind.RETURNED:
        golden |= {"error": outcome.error, "message": outcome.message}
    if outcome.answers_in is not None:
        golden["answers_in"] = outcome.answers_in
    blobs = {"value": outcome.blob, "argument": outcome.argument}
    if outcome.observed:
        golden["observed"] = {name: load_frozen(blob) for name, blob in outcome.observed}
    return golden | {key: load_frozen(blob) for key, blob in blobs.items() if blob is not None}
