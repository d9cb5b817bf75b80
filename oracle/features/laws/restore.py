"""The law --restore: saving and restoring a scenario's object, at any step, changes nothing."""

from collections.abc import Sequence

from oracle.core.differences import Difference
from oracle.core.findings import Example
from oracle.core.hollow import Hollow
from oracle.core.outcomes import Outcome
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Verdict
from oracle.errors import OracleError
from oracle.features.laws.law import Equality
from oracle.plan.scenarios import is_scenario
from oracle.plan.sides import Side
from oracle.triage.criterion import Trial
from oracle.triage.stepwise import Stepwise, step_title


def require_scenario(side: Side) -> None:
    """Raise an error unless the side is a scenario."""
    if not is_scenario(side):
        hint = "write scenario:module:Class, or oracle.scenario(Class); for a function, see --round-trip"
        raise OracleError(f"--restore is a law of scenarios, and {side.label} is not one", hint=hint)


class SurvivesRestore(Equality):
    """A scenario must give the same at every step, wherever its object is saved and restored."""

    _steps = Stepwise()

    def __init__(self, name: str) -> None:
        super().__init__(name, ("restored", "untouched"), "changes when restored: ", "the untouched one")

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        return self._steps.judge(subject, reference, rules)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return self._steps.gave_values(subject, reference)

    def title(self, trial: Trial, usual: str) -> str:
        return super().title(trial, step_title(trial, usual, self.other(trial)))

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        return self._steps.example(super().example(usual, trial, differences), trial, differences)

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        return self._steps.hollow(super().hollow(usual, counts), counts)
