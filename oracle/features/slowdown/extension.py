"""`--max-slowdown`: a subject that is too slow, overall or on some inputs, is a finding."""

import time

from attrs import evolve

from oracle.core.findings import FindingEvidence
from oracle.core.hollow import Hollow
from oracle.core.outcomes import RAISED, Answer, Kind
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running, TimingFields
from oracle.errors import OracleError
from oracle.features.slowdown.judge import Judge, Timed
from oracle.features.slowdown.race import Race
from oracle.triage.collect import Case
from oracle.triage.findings import Draft, plain_finding
from oracle.values.payload import Foreign, unpack_builtin
from oracle.values.render import render
from oracle.worker.inputs import describe

SLOWDOWN = "slowdown"
_BLOCK_CASES = 2000
_BLOCK_BYTES = 16 << 20
_BLOCK_SECONDS = 0.5
_SHOWN = 3


class Slowdown(Extension):
    """Times the cases a block at a time as they pass, so memory stays flat and --max-time covers the timing too."""

    needs_own_workers = True

    def on_start(self, run: Running) -> None:
        self._run = run
        self._limit = self.options.max_slowdown or 1.0
        for name in ("vote", "in_process", "update"):
            if getattr(self.options, name):
                flag = f"--{name.replace('_', '-')}"
                raise OracleError(f"--max-slowdown does not go with {flag}", hint="drop one of the two")
        sides = list(zip(run.launches, run.hellos, strict=True))
        for launch, hello in sides:
            if not hello.shrinkable:
                hint = "compare with code that runs, such as SIDE@git=REV"
                raise OracleError(f"--max-slowdown cannot time {launch.name}, which only recalls answers", hint=hint)
        self._judges = [Judge(Race(run.runner, (side, sides[-1])), self._limit) for side in sides[:-1]]
        self._blocks: list[list[Case]] = [[] for _ in self._judges]
        self._bytes, self._since = 0, time.monotonic()

    def on_batch(self, batch: Batch) -> None:
        for block, ours in zip(self._blocks, batch.answers[:-1], strict=True):
            rows = zip(batch.ids, batch.payloads, ours, batch.answers[-1], strict=True)
            block += [(case, payload) for case, payload, a, b in rows if _ending(a) and _ending(a) == _ending(b)]
        self._bytes += sum(map(len, batch.payloads))
        full = max(map(len, self._blocks)) >= _BLOCK_CASES or self._bytes > _BLOCK_BYTES
        if full or time.monotonic() - self._since > _BLOCK_SECONDS:
            self._screen()

    def _screen(self) -> None:
        for judge, block in zip(self._judges, self._blocks, strict=True):
            if block and self._run.repeatable:
                judge.screen(block)
            block.clear()
        self._bytes, self._since = 0, time.monotonic()

    def after_inputs(self) -> None:
        self._run.set_phase("timing")
        self._screen()
        self._added = list(map(self._conclude, self.comparison.subjects))

    def finish(self, ended: Ended) -> Contribution:
        return self._added[ended.subject]

    def _conclude(self, subject: int) -> Contribution:
        judge, hellos = self._judges[subject], self._run.hellos
        if not self._run.repeatable:
            message = "nothing was timed: that runs each case again, and a side's cases change state"
            return Contribution(hollow=[Hollow(SLOWDOWN, message, "allow it with --repeat-requests")])
        if not judge.cases:
            message = "nothing was timed: no case ended in the same way on both sides"
            reason = Hollow(SLOWDOWN, message, "give inputs that both sides accept")
            return Contribution(hollow=[reason] if self._run.progress().cases else [])
        findings, notes = [], []
        title = f"is over {self._limit:g}x slower than the reference"
        if judge.slower_overall():
            times = _compared(judge.subject / judge.cases, judge.reference / judge.cases)
            finding = plain_finding(SLOWDOWN, "overall", f"{title} overall", (), f"per case: {times}")
            findings.append(_measured(finding, judge.subject / judge.reference))
        elif hellos[subject].batched or hellos[-1].batched:
            notes.append("a side runs its cases in batches, so only the overall time was compared")
        elif slow := judge.slow_cases():
            hints = [self._line(timed) for timed in slow[:_SHOWN]]
            if judge.unconfirmed:
                hints.append(f"{judge.unconfirmed:,} more cases looked slow, and were not timed again")
            cases = [timed.case[0] for timed in slow]
            finding = plain_finding(SLOWDOWN, "inputs", f"{title} on some inputs", cases, *hints)
            findings.append(_measured(finding, max(timed.subject / timed.reference for timed in slow)))
        timing: TimingFields = {
            "subject_seconds": float(f"{judge.subject:.4g}"),
            "reference_seconds": float(f"{judge.reference:.4g}"),
            "timed_cases": judge.cases,
        }
        return Contribution(findings=findings, notes=notes, timing=timing)

    def _line(self, timed: Timed) -> str:
        case, payload = timed.case
        try:
            shown = f" ({render(describe(lambda: unpack_builtin(payload))[0], 60)})"
        except Foreign:
            shown = ""
        return f"case {case}{shown}: {_compared(timed.subject, timed.reference)}"


def _measured(finding: Draft, ratio: float) -> Draft:
    """With how many times slower the subject is, so that accepting the finding does not accept a far worse one."""
    return evolve(finding, evidence=FindingEvidence(magnitude=round(ratio, 1)))


def _ending(answer: Answer) -> str:
    """Empty for a case that has no time to compare."""
    kind = Kind.RETURNED if isinstance(answer, bytes) else answer.kind
    return "raised" if kind in RAISED else "returned" if kind is Kind.RETURNED else ""


def _compared(subject: float, reference: float) -> str:
    return f"subject {_brief(subject)}, reference {_brief(reference)} ({subject / reference:.1f}x)"


def _brief(seconds: float) -> str:
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1]), ("ns", 1e-9))
    return f"{seconds / size:.{2 if seconds < 10 * size else 0}f} {unit}"
