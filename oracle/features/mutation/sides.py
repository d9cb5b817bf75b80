"""Sets up trials for one subject of a run."""

from collections.abc import Sequence

from oracle.core.outcomes import outcome_of
from oracle.engine.extension import Running
from oracle.features.mutation.hosts import Hosts
from oracle.features.mutation.mutants import Mutant
from oracle.features.mutation.sources import Sources
from oracle.features.mutation.trials import Case, Trials
from oracle.runner.launch import Launch
from oracle.runner.pool import answers_from
from oracle.worker.targets import PYTHON, parse_target


def is_python(launch: Launch) -> bool:
    return parse_target(launch.target).kind == PYTHON


def judges_of(launch: Launch) -> list[str]:
    """The functions that run in the subject's worker but belong to the comparison, such as an invariant."""
    # The inverse of a round trip is under test too.
    wrapped = [argument for hook, args in launch.wrap if not str(hook).endswith(":RoundTrip") for argument in args]
    named = [each for each in (*launch.normalize, launch.labels, *wrapped) if isinstance(each, str) and ":" in each]
    return [name for name in named if name != launch.target]


def hosts_for(run: Running, sources: Sources, most: int) -> Hosts:
    slots = min(most, run.runner.limits.jobs, *(hello.max_workers or most for hello in run.hellos))
    return Hosts(run.runner, run.launches, sources.texts, detailed=run.comparison.criterion.detailed, slots=slots)


def trials_for(run: Running, subject: int, hosts: Hosts, cases: Sequence[Case], mutants: Sequence[Mutant]) -> Trials:
    """A real bug in a file that both sides import is in both, as it is under a law. So a planted one must be too."""
    shares = not run.comparison.options.vote and is_python(run.launches[-1]) and run.pools[-1].repeatable
    rules = run.pairing.rules(subject, -1)
    trials = Trials(
        hosts,
        [subject, len(run.launches) - 1] if shares else [subject],
        cases,
        mutants,
        disagree=lambda ours, theirs: run.comparison.criterion.judge(ours, theirs, rules).disagreed,
        outcome=lambda raw: outcome_of(answers_from([raw], run.runner, run.launches[subject])[0]),
    )
    trials.prepare()
    return trials
