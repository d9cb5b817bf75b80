"""Runs a call again whose iterators were not read to their end, and reads further each time.

Both versions stop at the same count, and never by the clock, since reading an iterator may change other things.
"""

from collections.abc import Callable

from oracle.core.outcomes import Kind
from oracle.core.verdict import Standing
from oracle.features.diff.criterion import UNREAD, trace_of
from oracle.features.diff.versions import Versions
from oracle.triage.criterion import Trial
from oracle.worker.diff.statements import reading
from oracle.worker.diff.view import MOST_ITEMS

_STEP = 10


def is_unread(trial: Trial) -> bool:
    """Whether a call has shown no difference so far, and has items left that may show one."""
    if trial.verdict.standing is Standing.UNSUPPORTED:
        return trial.verdict.cause == UNREAD
    return not trial.verdict.disagreed and any(trace_of(side).unread for side in (trial.subject, trial.reference))


def read_further(trial: Trial, versions: Versions, seconds: float, most: Callable[[Trial], int]) -> Trial:
    """The trial that reads furthest in so much processor time. `most` says how many items a trial is worth."""
    items = MOST_ITEMS
    while is_unread(trial) and items < most(trial):
        items *= _STEP
        [further] = versions.start([reading(trial.case, items)], seconds)()
        # A new version that gives up is a finding only where the old one came to the end.
        gave_up = further.subject.kind is Kind.UNSUPPORTED and trace_of(further.reference).unread
        if gave_up or further.reference.kind is Kind.UNSUPPORTED:
            break
        trial = further
    return trial
