"""What sequences of requests add to a run: their shrinker, and the checks that the requests reached the service."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import Factory, define

from oracle.core.hollow import Hollow
from oracle.core.outcomes import outcome_of
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.engine.summary import summed
from oracle.features.sequences.shrink import RequestSequences
from oracle.inputs.source import Source
from oracle.plan.options.record import Options
from oracle.report.words import plural, some
from oracle.support.json_records import from_json
from oracle.triage.exchanges import succeeded
from oracle.values.payload import Foreign, unpack_builtin
from oracle.worker.sequences.steps import is_sequence

_NAMED = 20
_CAUSES = "check the path in each side's URL, its credentials in the option headers, and the data that it starts with"


class SequenceInputs(Extension):
    """Makes a list of requests shrink as one."""

    def source(self, source: Source) -> Source:
        return RequestSequences(source, as_scenarios=any(side.kind == "scenario" for side in self.comparison.sides))


@define
class Reach:
    """How far one subject's requests got."""

    operations: dict[str, int] = Factory(dict)
    """By each operation of an OpenAPI document, how often it succeeded on both sides."""
    generated: int = 0
    """The requests to those operations that both sides were sent."""
    recorded: int = 0
    """The requests that succeeded in a recording."""
    refusals: dict[str, int] = Factory(dict)
    """Those of them that both sides refused, by the reference's answer."""
    never_sent: list[str] = Factory(list)
    """The first written steps that neither side could be sent."""
    unlinked: list[str] = Factory(list)
    """The first refused requests that may have failed because the recording lacks an earlier response."""


class RequestsReached(Extension):
    """Two sides that refuse a request alike agree, and have shown nothing of what it was meant to try."""

    def on_start(self, run: Running) -> None:
        self._source = run.source
        self._reach = [Reach() for _ in self.comparison.subjects]
        self._documents: list[Source] = []
        self._given = True

    def after_inputs(self) -> None:
        self._given = False  # a search breaks requests on purpose

    def on_batch(self, batch: Batch) -> None:
        for case, payload, row in batch.rows():
            statuses = [outcome_of(answer).remarks.get("statuses") for answer in row]
            try:
                steps = unpack_builtin(payload) if any(statuses) else None
            except Foreign:
                continue
            if not is_sequence(steps):
                continue
            origin = self._source.origin(case)
            if origin not in self._documents:
                self._documents.append(origin)
                for reach in self._reach:
                    reach.operations = dict.fromkeys(getattr(origin, "operations", ()), 0) | reach.operations
            for reach, ours in zip(self._reach, statuses, strict=False):
                # Goldens keep no statuses beside their values. They agree only where the other side's are theirs too.
                both = zip(steps, ours or statuses[-1] or (), statuses[-1] or ours or (), strict=False)
                for number, (step, *answers) in enumerate(both):
                    if step.get("operation") in reach.operations:
                        reach.operations[step["operation"]] += all(map(succeeded, answers))
                        reach.generated += all(isinstance(answer, int) for answer in answers)
                    elif not self._given or origin.generated:
                        continue
                    elif "recorded" in step:
                        _count_recorded(reach, step, answers)
                    elif all(isinstance(answer, str) for answer in answers) and len(reach.never_sent) < _NAMED:
                        reach.never_sent.append(f"step {number} of case {case} ({answers[-1]})")

    def finish(self, ended: Ended) -> Contribution:
        reach = self._reach[ended.subject]
        return Contribution(measure=reach if reach != Reach() else None)

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        reaches = from_json(list[Reach], measures)
        total = Reach(
            summed([reach.operations for reach in reaches]),
            sum(reach.generated for reach in reaches),
            sum(reach.recorded for reach in reaches),
            summed([reach.refusals for reach in reaches]),
            [step for reach in reaches for step in reach.never_sent],
            [step for reach in reaches for step in reach.unlinked],
        )
        hollow = list(_too_little(total)) if options.min_values else []
        return Contribution(notes=list(_notes(total)), hollow=hollow)


def _count_recorded(reach: Reach, step: Mapping[str, object], answers: Sequence[int | str]) -> None:
    if type(recorded := step["recorded"]) is not int or not 0 < recorded < 400:
        return
    reach.recorded += 1
    # A service without a session sends its client to the page for logging in.
    turned_away = recorded < 300 and all(answer in (301, 302, 303, 307, 308) for answer in answers)
    if turned_away or not any(map(succeeded, answers)):
        answer = f"HTTP {answers[-1]}" if isinstance(answers[-1], int) else "not sent, for want of an earlier answer"
        reach.refusals[answer] = reach.refusals.get(answer, 0) + 1
        if step.get("unlinked") and len(reach.unlinked) < _NAMED:
            reach.unlinked.append(f"{step.get('method')} {step.get('path')}")


def _refused(reach: Reach) -> str:
    of_all = plural(reach.recorded, "request")
    return f"both sides refused {sum(reach.refusals.values()):,} of the {of_all} that succeeded in the recording"


def _notes(reach: Reach) -> Iterator[str]:
    if reach.operations:
        never = sorted(name for name, count in reach.operations.items() if not count)
        got = f"{len(reach.operations) - len(never):,} of {plural(len(reach.operations), 'operation')}"
        sent = plural(reach.generated, "request")
        yield f"in {sent}, {got} succeeded on both sides" + f"; these never did: {', '.join(never)}" * bool(never)
    if reach.refusals:
        yield _refused(reach)


def _too_little(reach: Reach) -> Iterator[Hollow]:
    never = [name for name, count in reach.operations.items() if not count]
    if 2 * len(never) > len(reach.operations):
        message = f"{len(never):,} of {plural(len(reach.operations), 'operation')} never succeeded on both sides"
        yield Hollow("operations", message, f"{_CAUSES}; or raise -n")
    if reach.unlinked:
        refused = some(reach.unlinked, len(reach.unlinked), 3)
        message = f"both sides refused {refused}, which may need an id from a response that the recording lacks"
        yield Hollow("replay", message, "save the recording again as HAR, with its content")
    if 2 * sum(reach.refusals.values()) > reach.recorded:
        [(commonest, _)] = Counter(reach.refusals).most_common(1)
        yield Hollow("replay", _refused(reach), _CAUSES, commonest)
    if reach.never_sent:
        message = f"neither side could be sent {some(reach.never_sent, len(reach.never_sent), 3)}"
        yield Hollow("not-sent", message, "check the field's name, and that the step which gives it succeeds")
