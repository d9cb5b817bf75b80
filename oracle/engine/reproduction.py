"""Asks the sides for shell lines that run a finding's input without oracle."""

import os
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from oracle.core.outcomes import outcome_of
from oracle.environments.resolve import Placed
from oracle.errors import OracleError
from oracle.plan.comparison import Comparison
from oracle.plan.secrecy import can_be_masked
from oracle.runner.feed import Feed
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.support import shell
from oracle.support.credentials import in_settings
from oracle.triage.criterion import Trial
from oracle.triage.findings import Draft

_LONGEST = 100_000


@frozen
class Reproducer:
    """Gives findings their sides' shell lines. It runs no case, so it is safe where a case changes state."""

    comparison: Comparison
    runner: Runner
    pools: Sequence[Pool]
    hellos: Sequence[Hello]

    def add_lines(self, subject: int, findings: Sequence[Draft]) -> None:
        """A line that runs one input would not show a finding that needs earlier cases too."""
        for finding in findings:
            if finding.example and not finding.after:
                trial = finding.example.trial
                ballot = trial.reference.remarks.get("ballot")
                sides = {"subject": subject, "reference": ballot.against if ballot else len(self.pools) - 1}
                lines = {role: self._line(side, trial) for role, side in sides.items()}
                finding.reproductions = {role: line for role, line in lines.items() if line}

    def _line(self, side: int, trial: Trial) -> str | None:
        pool, secrets = self.pools[side], self.comparison.secrets
        line = self._ask(pool, trial) if self.hellos[side].reproduces else None
        if not line or len(line) > _LONGEST or not can_be_masked(self.comparison.sides[side]):
            return None
        if settings := " ".join(_settings(pool.launch)):
            line = f"(export {settings}; {line})"
        return secrets.as_variables(line, {**os.environ, **pool.launch.env}) if secrets else line

    def _ask(self, pool: Pool, trial: Trial) -> str | None:
        feed = Feed(reproducing=True)
        try:
            pool.submit(feed, [trial.case], [trial.payload])
            self.runner.run_until(lambda: bool(feed.ready))
        except OracleError:  # A side that cannot start again, since its server has died, must not cost the findings.
            pool.abort()
            return None
        return outcome_of(feed.ready[0]).remarks.get("reproduction")


def _moved(launch: Placed) -> Iterator[tuple[str, str]]:
    """What the side's environment changes. The user's own variables are among it, where they name the work tree."""
    for name, value in launch.place.variables(launch.env).items():
        is_secret = any(in_settings({name: value}, {}))
        if value != os.environ.get(name, "") and name not in ("PWD", "OLDPWD") and not is_secret:
            yield name, value


def _settings(launch: Launch) -> Iterator[str]:
    """Assignments for the variables that the side has and the user's shell does not."""
    variables: Mapping[str, str] = launch.env
    if isinstance(launch, Placed):
        variables = {**variables, **dict(_moved(launch))}
    for name, value in variables.items():
        inherited = os.pathsep + os.environ.get(name, "")
        if name in os.environ and value.endswith(inherited):
            yield f'{name}={shell.quoted(value.removesuffix(inherited))}"{os.pathsep}${name}"'
        else:
            yield f"{name}={shell.quoted(value)}"
