"""--search for inputs that catch the survivors."""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from attrs import evolve

from oracle.core.verdict import Standing
from oracle.engine.extension import Extension, Running
from oracle.engine.session import run_all
from oracle.features.mutation.mutants import Mutant
from oracle.features.mutation.sides import hosts_for, trials_for
from oracle.features.mutation.sources import Sources, shown
from oracle.features.mutation.trials import Case, Fate, Unscorable
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import Role
from oracle.plan.options.record import Options
from oracle.report.words import plural
from oracle.runner.launch import Launch
from oracle.state import last_run
from oracle.support.files import write_atomically
from oracle.values.payload import Foreign, payload_of, unpack_builtin
from oracle.values.tagged import from_tagged
from oracle.worker.mutation.program import edited

_LEAST_SECONDS = 1.0
_PATIENCE = 2.0


class Planted(Extension):
    """Has these sides load `text` in place of the file at `path`, in the search and the shrinker too."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path, *, sides: list[int], path: str, text: bytes) -> None:
        super().__init__(comparison, scratch)
        self._sides, self._hook = sides, ("oracle.worker.mutation.program:plant", (path, text))

    def launch(self, side: int, launch: Launch) -> Launch:
        return evolve(launch, before=(*launch.before, self._hook)) if side in self._sides else launch


class Hunt:
    def __init__(self, run: Running, subject: int, sources: Sources, planted_in: list[int]) -> None:
        self._run, self._subject, self._sources = run, subject, sources
        self._both = len(planted_in) > 1
        self.notes: list[str] = []

    def offer(self, survivors: dict[Mutant, dict[str, Any]], seconds: float) -> None:
        """Give each survivor's entry the input that catches it, where one is found in time."""
        deadline, waiting, found = time.monotonic() + seconds, list(survivors), []
        while waiting and (left := deadline - time.monotonic()) > 0:
            mutant = waiting.pop(0)
            self._run.set_phase(f"searching, {plural(len(waiting) + 1, 'survivor')} to go")
            for example in self._search(mutant, max(left / (len(waiting) + 1), min(left, _LEAST_SECONDS))):
                payload = payload_of(from_tagged(example["stored"]))
                uncaught = [each for each, entry in survivors.items() if "input" not in entry]
                if caught := self._caught_by(example["case"], payload, uncaught) if uncaught else []:
                    found.append(payload)
                for each in caught:
                    survivors[each]["input"] = example["input"]
            waiting = [each for each in waiting if "input" not in survivors[each]]
        count = sum("input" in entry for entry in survivors.values())
        unsearched = f"; it had no time for {len(waiting):,}" if waiting else ""
        self.notes.append(
            f"the search found inputs that catch {count:,} of {plural(len(survivors), 'survivor')}{unsearched}"
        )
        self._save(found)

    def _search(self, mutant: Mutant, seconds: float) -> list[dict[str, Any]]:
        text = edited(self._sources.texts[mutant.path], mutant.edit)
        planted = {"sides": [0, 1] if self._both else [0], "path": mutant.path, "text": text}
        features = {name: each for name, each in self._run.comparison.features.items() if name != "mutation"}
        features |= {"planted mutant": planted, "search": {"first_only": True}}
        result = run_all([evolve(self._comparison(seconds), features=features)], keep_going=True).report
        if result.get("interrupted"):
            raise KeyboardInterrupt
        [entry] = result["comparisons"]
        if "error" in entry:
            self.notes.append(f"a search could not be done: {entry['error']}")
        return [each["example"] for each in entry["findings"] if "stored" in each.get("example", ())]

    def _comparison(self, seconds: float) -> Comparison:
        """Against the unchanged subject where it can be, so that a real bug does not end the search."""
        comparison, options = self._run.comparison, self._run.comparison.options
        own = not (self._both or comparison.criterion.same_sides or comparison.sides[self._subject].wrap)
        options = evolve(
            options,
            name=f"mutants of {comparison.name_of(self._subject)}",
            search=seconds,
            shrink_time=min(options.shrink_time, _PATIENCE),
            timeout=min(options.timeout, _PATIENCE),
            vote=False,
            dask=None,
            max_time=None,
            **Options().values_with(Role.MEASURE),
        )
        sides = comparison.sides[self._subject], comparison.sides[self._subject if own else -1]
        return evolve(comparison, sides=sides, options=options)

    def _caught_by(self, case: str, payload: bytes, mutants: list[Mutant]) -> list[Mutant]:
        """An input is worth offering only where the real comparison passes it today and fails it with the bug."""
        run = self._run
        row = [pool.run([case], [payload], detailed=run.comparison.criterion.detailed)[0] for pool in run.pools]
        trial = run.trial(self._subject, case, payload, row)
        reference, standing = trial.reference, trial.verdict.standing
        if standing is Standing.DISAGREED:
            self.notes.append(
                "the search met an input on which the unchanged sides disagree; try oracle compare --search"
            )
        if standing not in (Standing.AGREED, Standing.BOTH_RAISED):
            return []
        with closing(hosts_for(run, self._sources, 1)) as hosts:
            try:
                trials = trials_for(run, self._subject, hosts, [Case(case, payload, reference)], mutants)
            except Unscorable:
                return []
            return [mutant for mutant, fate in trials.fates(mutants).items() if fate is Fate.CAUGHT]

    def _save(self, payloads: list[bytes]) -> None:
        lines = [line for payload in payloads if (line := _as_json(payload, self._run.source.unpack))]
        if lines and last_run.writable(Path.cwd()):
            name = last_run.folder_name(self._run.comparison.name_of(self._subject))
            path = last_run.state_folder(Path.cwd()) / "mutation" / f"{name}.jsonl"
            write_atomically(path, "".join(f"{line}\n" for line in lines))
            flags = f"--cases {shown(str(path.resolve()))}" + " --unpack" * self._run.source.unpack
            self.notes.append(f"{len(lines):,} of the inputs found can be added as they are: {flags}")


def _as_json(payload: bytes, unpacked: bool) -> str | None:
    """None where a case file would give back another value."""
    try:
        value = unpack_builtin(payload)
        value = list(value) if unpacked and type(value) is tuple else value
        line = json.dumps(value)
    except (Foreign, TypeError, ValueError, RecursionError):
        return None
    return line if repr(json.loads(line)) == repr(value) else None
