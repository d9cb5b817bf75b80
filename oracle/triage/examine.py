"""Looks into the causes that shrinking leaves: what their examples need, and what the subject's code does on them."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from oracle.triage.blame import Blame
from oracle.triage.causes import Cause
from oracle.triage.clues import Clues
from oracle.triage.collect import Collector
from oracle.triage.edits import Result
from oracle.triage.ids import Ids
from oracle.triage.joining import joined
from oracle.triage.rerun import Rerunner
from oracle.triage.shrink import Shrinking, Small
from oracle.triage.spectrum import look_at
from oracle.triage.splitting import split_off

_MOST_CAUSES = 150


class Examiner:
    """Splits and joins one subject's causes, and says where to look for each."""

    def __init__(self, rerunner: Rerunner, shrinking: Shrinking) -> None:
        self._shrinking = shrinking
        self._blame = Blame(rerunner, shrinking.deadline)
        self._near: dict[Cause, Sequence[Result]] = {}

    def split(self, causes: Sequence[Cause], collector: Collector, ids: Ids) -> list[Cause]:
        """These causes, and those that were hidden among their cases. This must come before the other methods."""
        chosen = sorted(causes, key=lambda cause: cause.example.size)[:_MOST_CAUSES]
        self._look_around(chosen, edit=len(chosen) > 1)
        by_turns = zip_longest(*(sorted(cause.members, key=lambda member: member.size) for cause in chosen))
        self._blame.learn_from_the_run(collector.agreeing_cases, [each for row in by_turns for each in row if each])
        more = split_off(chosen, self._shrinking, self._blame, ids, collector.apart)
        self._look_around(more, edit=True)
        return [*causes, *more]

    def joined(
        self, causes: Sequence[Cause], earlier: Sequence[Cause], apart: Callable[[Cause], object]
    ) -> list[Cause]:
        """What is left of both lists. `earlier` are the last run's examples, and those that `apart` picks stay."""
        self._look_around(earlier[:_MOST_CAUSES], edit=True)
        chosen = [cause for cause in (*causes, *earlier) if cause in self._near and not apart(cause)]
        if len(chosen) < 2:
            return [*causes, *earlier]
        taken = set(chosen) - set(joined([Clues(cause, self._near[cause], self._blame) for cause in chosen]))
        return [cause for cause in (*causes, *earlier) if cause not in taken]

    def where_to_look(self, cause: Cause) -> list[str]:
        """A hint, if a line of the subject stands out."""
        return look_at(self._blame.likeliest_line(cause.example, [*cause.members, *cause.variants]))

    def _look_around(self, causes: Sequence[Cause], *, edit: bool) -> None:
        """With `edit`, more inputs are tried than shrinking did. Only joining needs those."""
        smalls = [each.small or Small(each.example, each.example, None, finished=False) for each in causes]
        near = self._shrinking.around(smalls) if edit else [each.near for each in smalls]
        self._near.update(zip(causes, near, strict=True))
        self._blame.learn([each.example for each in causes], near)
