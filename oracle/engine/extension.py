"""The one way in which a feature takes part in a run: it is given what it needs, and returns what it adds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, TypedDict

from attrs import Factory, frozen

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer, Kind, Outcome
from oracle.core.results import CoverageScore, MutationScore, SearchPoint
from oracle.engine.vote import Pairing
from oracle.inputs.source import Payload, Source, Supply
from oracle.plan import registry
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.plan.scenarios import may_play_requests
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.triage.criterion import Trial

if TYPE_CHECKING:
    from oracle.core.findings import Finding
    from oracle.engine.census import Census
    from oracle.triage.causes import Cause
    from oracle.triage.findings import Draft

Cases = Iterator[tuple[str, Payload]]

SET_ASIDE = Outcome(Kind.UNSUPPORTED, message="there is no answer to compare with")
"""Put in place of an answer, it makes the case count as disagreed, unjudged. The feature reports the finding."""


@frozen
class Batch:
    """Consecutive cases, with what the sides answered."""

    ids: Sequence[str]
    payloads: Sequence[bytes]
    answers: Sequence[Sequence[Answer]]
    """By side, and then by case."""

    def rows(self) -> Iterator[tuple[str, bytes, tuple[Answer, ...]]]:
        """Each case's id and payload, with every side's answer."""
        return zip(self.ids, self.payloads, zip(*self.answers, strict=True), strict=True)


@frozen
class Progress:
    """How far a run has come."""

    cases: int
    symptoms: int
    """How many ways of disagreeing have shown, over all subjects."""
    gave_up: bool
    """True where the run stopped because both sides kept timing out."""


class Compare(Protocol):
    """The signature of `Running.compare`."""

    def __call__(self, cases: Iterable[tuple[str, Payload]], *, apart: Collection[str] = ()) -> object:
        """Run, judge and count more cases. Each case in `apart` is shrunk by itself, whatever shares its symptom."""


@frozen(kw_only=True)
class Running:
    """A run's loaded sides, and the means to run more cases on them. The sequences are by side."""

    comparison: Comparison
    source: Source
    supply: Supply
    launches: Sequence[Launch]
    hellos: Sequence[Hello]
    pairing: Pairing
    runner: Runner
    pools: Sequence[Pool]
    compare: Compare
    count: Callable[[Batch], None]
    """Judge and count cases whose answers are at hand."""
    trial: Callable[[int, str, bytes, Sequence[Answer]], Trial]
    """Judge a subject on a case, given its id, payload and every side's answer, without counting it."""
    is_accepted: Callable[[int, Trial], bool]
    """Whether known findings cover all that a subject's trial shows, by its input or by their conditions."""
    progress: Callable[[], Progress]
    why_not_vary: Callable[[], str | None]
    """The reason, if there is one, why no new input may be made from a given case."""
    set_phase: Callable[[str], None]
    """Say in the progress bar what the run is doing."""

    @property
    def repeatable(self) -> bool:
        """Whether every side may be given a case again."""
        return all(pool.repeatable for pool in self.pools)


@frozen(kw_only=True)
class Ended:
    """What has become of one subject's cases, with what the features before this one have added."""

    subject: int
    cases: int
    disagreed: int
    unsupported: Collection[str]
    """The ids of the unsupported cases, up to a hundred for each reason."""
    cut_short: bool
    whole: bool
    """Whether every case that the inputs hold was run."""
    census: Census | None
    """In a shard: the cases of all the shards."""
    hollow: Sequence[Hollow]
    """Why the run would be hollow if it had no findings."""
    has_findings: Callable[[], bool]


class EntryFields(TypedDict, total=False):
    """The fields of a `ComparisonResult` that features fill in."""

    labels: dict[str, int]
    faults: dict[str, int]
    coverage: CoverageScore
    mutation: MutationScore


class TimingFields(TypedDict, total=False):
    """The fields of a `ComparisonTiming` that features fill in."""

    subject_seconds: float
    reference_seconds: float
    timed_cases: int
    search: tuple[SearchPoint, ...]
    search_inputs: int


@frozen(kw_only=True)
class Contribution:
    """What a feature adds to one subject's result."""

    findings: Sequence[Draft] = ()
    findings_if_everywhere: Sequence[Draft] = ()
    """In a shard: findings that hold for the whole run if every shard offers them."""
    hollow: Sequence[Hollow] = ()
    notes: Sequence[str] = ()
    fields: EntryFields = Factory(EntryFields)
    timing: TimingFields = Factory(TimingFields)
    applied_rules: Collection[str] = ()
    """Rules that did their work outside any verdict, and so are not to be reported as unused."""
    measure: object = None
    """JSON data or records, for what only the whole run can judge. `add_up` gets it, with those of any other shards."""
    sound_share: float = 1.0
    """From `add_up`: the share of the cases that were not broken on purpose, to which --min-values applies."""


class Extension:
    """A feature's hooks, in the order that a run calls them. `oracle.plan.registry` names the subclasses."""

    needs_own_workers: ClassVar[bool] = False
    """True where it measures or alters the sides, which then cannot share a test's patches and fixtures."""

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        """A subclass takes its settings in `Comparison.features` as keywords. `scratch` lasts as long as the run."""
        self.comparison, self.options, self.scratch = comparison, comparison.options, scratch

    def source(self, source: Source) -> Source:
        """Change the inputs."""
        return source

    def launch(self, side: int, launch: Launch) -> Launch:
        """Change how a side starts, for all its workers."""
        return launch

    def counted_launch(self, side: int, launch: Launch) -> Launch:
        """Change how a side starts for the cases that are counted, but not for reruns and shrinking."""
        return launch

    def pool(self, runner: Runner, launch: Launch) -> Pool | None:
        """Supply the workers that run the counted cases."""
        return None

    def hello(self, launch: Launch, hello: Hello) -> Hello:
        """Correct what a loaded side says of itself."""
        return hello

    def on_start(self, run: Running) -> None:
        """Every side has loaded, and no case has run."""

    def stretches(self, cases: Cases) -> Iterator[Cases]:
        """Cut the inputs into runs of cases, each of which is finished before the next is asked for."""
        yield cases

    def amend(self, batch: Batch) -> Batch:
        """Replace answers before anything looks at them."""
        return batch

    def on_batch(self, batch: Batch) -> None:
        """Look at cases that are about to be judged."""

    def after_inputs(self) -> None:
        """The inputs have run, and triage has not. This is the time for `Running.compare`."""

    def why_not_vary(self) -> str | None:
        """Forbid shrinking and searching from the given cases, by giving the reason. Generated ones may still vary."""
        return None

    def regroup(self, subject: int, causes: list[Cause], apart: Callable[[Cause], object]) -> list[Cause]:
        """Merge causes, which come smallest first. Those that `apart` picks must stay as they are."""
        return causes

    def finish(self, ended: Ended) -> Contribution:
        """Say what the feature adds for one subject. This is not called after an error or an interrupt."""
        return Contribution()

    def annotate(self, finding: Finding) -> Finding:
        """Fill in fields of a finding, failing or known, on its way to the report. Its id and cases must stay."""
        return finding

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        """Give the fields and hollow reasons that follow from the measure of one run, or those of all its shards."""
        return Contribution()

    def close(self) -> None:
        """The run is over, however it ended."""


def extension_class(name: str) -> type[Extension]:
    """Import the extension that is registered under this name."""
    found: type[Extension] = registry.load(name)
    return found


def extensions_for(comparison: Comparison) -> dict[str, type[Extension]]:
    """The extensions that a comparison asks for, by its options or by name, in the order that a run calls them."""
    options, sides = comparison.options, comparison.sides
    implied = {
        "written files": comparison.criterion.compares_files,
        "faults": options.faults,
        "environments": any(side.environment for side in sides),
        "unread input": all(side.kind in ("golden", "cmd") for side in sides),
        "expected exits": True,  # any Python side may be a subclass of the command adapter
        "grammar": options.grammar,
        "labels": options.labels or options.require_label or options.unreachable_label,
        **dict.fromkeys(("requests reached", "sequence inputs", "shared state"), may_play_requests(comparison)),
        "search": options.search,
        "slowdown": options.max_slowdown,
        "goldens": options.update or any(side.golden for side in sides),
        "coverage": options.cov or options.min_cov is not None,
        "dask": options.dask,
        "shard": options.shard,
    }
    names = {*comparison.features, *(name for name, asked in implied.items() if asked)}
    return {name: extension_class(name) for name in sorted(names, key=list(registry.FEATURES).index)}
