"""What a run does about its goldens besides comparing: missing ones, orphans and --update."""

from collections.abc import Sequence

from attrs import evolve

from oracle.core.outcomes import DEAD, Answer, Kind, Outcome, outcome_of
from oracle.core.verdict import NORMALIZE, Standing, judge
from oracle.engine.extension import Extension
from oracle.engine.run import Run
from oracle.engine.tally import Tally
from oracle.errors import OracleError
from oracle.features.goldens.changes import Changes, flag, refuse_under_ci, shown, unannounced
from oracle.features.goldens.orphans import folder_of, orphan_finding
from oracle.runner.launch import Launch
from oracle.support import current_test
from oracle.triage.findings import Finding, plain_finding
from oracle.values.wire import load_frozen
from oracle.worker.golden.adapter import MISSING, STALE
from oracle.worker.golden.adapter import Golden as Reader
from oracle.worker.golden.folder import Folder
from oracle.worker.golden.format import Golden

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
_SET_ASIDE = Outcome(Kind.UNSUPPORTED, message="there is no golden to compare with")


class Goldens(Extension):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        sides = run.comparison.sides
        self._indexes = [i for i, side in enumerate(sides) if side.golden]
        self._seen: set[str] = set()
        self._recognized = False
        """Whether --update has met a golden that was recorded for one of this run's inputs."""
        self._stale = 0
        self._inherited: set[str] = set()
        """Under --take-over, the cases whose goldens need nothing new but their owner."""
        self._problems: dict[int, dict[str, list[str]]] = {index: {} for index in self._indexes}
        if run.options.update:
            if len(sides) != 2 or len(self._indexes) != 1 or sides[self._indexes[0]].environment:
                hint = "as in: oracle compare SUBJECT golden:DIR --update"
                raise OracleError("--update needs one subject, and one golden:DIR to write to", hint=hint)
            if not run.options.force:
                refuse_under_ci(flag("update"), flag("force"))

    def launches(self, launches: list[Launch]) -> list[Launch]:
        """Where the subject is forked from this process, so are its goldens: that spares an interpreter's start."""
        if self.run.options.dask or not any(launch.forked for launch in launches):
            return launches
        for index in self._indexes:
            if not (launch := launches[index]).environment:
                launches[index] = evolve(launch, target=Reader, args=(str(launch.target).partition(":")[2],))
        return launches

    def loaded(self) -> None:
        run, index = self.run, self._indexes[0]
        self._folders = {index: folder_of(run, index) for index in self._indexes}
        if run.options.update:
            from oracle.features.goldens.owner import first_to_update, owner_of

            folder = self._folders[index]
            self._changes = Changes(folder, run.runner.scratch / "goldens")
            self._owner = owner_of(run.comparison, folder.path, run.comparison.labels[1 - index])
            self._taking_over = run.options.take_over and first_to_update(folder.path)

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        self._seen.update(ids)
        for index in self._indexes:
            recorded, live = answers[index], answers[0 if index else -1]
            for position, (case, answer) in enumerate(zip(ids, recorded, strict=True)):
                if type(answer) is bytes and not self.run.options.update:
                    continue
                golden = outcome_of(answer)
                if self.run.options.update:
                    recorded[position] = self._update(index, case, outcome_of(live[position]), golden)
                elif _is_absent(golden) and _is_answer(outcome_of(live[position])):
                    recorded[position] = self._set_aside(index, golden.error, case)
                elif golden.kind is Kind.RETURNED and golden.blob == live[position] and _is_bare(golden):
                    recorded[position] = live[position]  # bare bytes agree without being looked at
                elif golden.partial:
                    self._note_partial(index, outcome_of(live[position]), golden)

    def finish(self) -> None:
        run = self.run
        for index, problems in self._problems.items():
            orphans = self._orphans(index)
            if run.options.update:
                self._write(orphans.cases if orphans else [])
            for tally in self._tallies(index):
                self._report(tally, problems, self._folders[index])
                if orphans and not run.options.update:
                    tally.findings.append(evolve(orphans))

    def _update(self, index: int, case: str, live: Outcome, golden: Outcome) -> Answer:
        self._recognized |= not _is_absent(golden) and _is_answer(golden)
        self._stale += golden.error == STALE
        if self._taking_over and not _is_absent(golden) and _is_answer(golden):
            self._inherited.add(case)
        if not _is_answer(live):
            return golden
        if not live.faithful:
            return self._set_aside(index, _UNFAITHFUL, case)
        errors = self.run.rules.errors
        rules = evolve(self.run.rules, errors="auto" if errors == "kind" else errors, one_implementation=True)
        if _is_absent(golden):
            shown_input, input_hash = golden.labels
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
        rules = self.run.rules_between(0, index)
        note = f"some goldens are in format 1, which holds less of each answer; renew them with {flag('update')}"
        for tally in self._tallies(index):
            if note in tally.notes or judge(live, golden, rules).disagreed:
                continue
            if judge(live, evolve(golden, partial=False), rules).disagreed:
                tally.notes.append(note)

    def _set_aside(self, index: int, problem: str, case: str) -> Outcome:
        """Keep a case from being judged, where one finding for all such cases says more."""
        self._problems[index].setdefault(problem, []).append(case)
        return _SET_ASIDE

    def _tallies(self, index: int) -> list[Tally]:
        tallies = self.run.tallies
        return tallies if self.run.options.vote or index >= len(tallies) else [tallies[index]]

    def _orphans(self, index: int) -> Finding | None:
        run, tally = self.run, self._tallies(index)[0]
        if not run.whole or run.comparison.replaying:
            return None
        # A file that could not be read as an input is still a case, though no side saw it.
        cases = self._seen.union(*(entry["cases"] for entry in tally.unsupported.values()))
        orphans = orphan_finding(run, index, cases)
        if orphans and len(cases) < tally.evidence.cases:
            count = len(orphans.cases)
            tally.notes.append(f"{count:,} goldens were not used; they may belong to the unsupported cases")
            return None
        return orphans

    def _write(self, orphans: list[str]) -> None:
        run, changes = self.run, self._changes
        [tally] = run.tallies
        floors = run.comparison.criterion.floors(run.options.floors)
        if reason := next(iter([*tally.hollow, *tally.evidence.reasons(floors)]), None):
            # One wrong flag would otherwise replace every golden with the same error, or remove them all.
            tally.notes.append(f"{shown(changes.folder.path)} was left as it was: {reason.message}")
            return
        # Two calls in a script can have one subject, and so one owner. One stale golden is an edited input, though,
        # and a part of the cases may hold only edited ones.
        if not (self._recognized or self._taking_over) and (orphans or (run.whole and self._stale > 1)):
            raise OracleError(
                f"{shown(changes.folder.path)} was left as it was: no golden there was recorded for an input of "
                "this run, so they may be another comparison's",
                hint=f"give each comparison its own folder; if all the inputs have changed, add {flag('take-over')}",
            )
        for case in orphans:
            changes.remove(case)
        for case in sorted(self._inherited):
            changes.take_over(case, self._owner)
        changes.apply(None if self._taking_over else self._owner)
        tally.notes.append(changes.describe())
        if changes and (test := current_test.running()) and test.options.get("update"):
            unannounced.append(changes.describe())

    def _report(self, tally: Tally, problems: dict[str, list[str]], folder: Folder) -> None:
        for problem, cases in problems.items():
            kind, *texts = _PROBLEMS[problem]
            title, hint = (text.format(folder=shown(folder.path), update=flag("update")) for text in texts)
            tally.findings.append(plain_finding(kind, kind, title, cases, hint))
        for key, entry in list(tally.unsupported.items()):
            if entry["reason"] == _SET_ASIDE.message:
                del tally.unsupported[key]
                tally.counts[Standing.UNSUPPORTED] -= entry["count"]
                tally.counts[Standing.DISAGREED] += entry["count"]
        if self.run.options.normalize:
            tally.applied.add(NORMALIZE)  # a golden holds what the normalizer gave, so its effect cannot be seen


def _is_absent(golden: Outcome) -> bool:
    return golden.error in (MISSING, STALE) and bool(golden.labels)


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
