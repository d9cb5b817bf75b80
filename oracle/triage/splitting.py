"""Finds a second bug among the cases of one cause, where both have one symptom and their inputs look alike."""

from collections.abc import Collection, Sequence
from functools import partial

from oracle.core.differences import LAST_DIGITS
from oracle.triage.blame import Blame, Place
from oracle.triage.causes import Cause
from oracle.triage.collect import Member
from oracle.triage.criterion import Trial
from oracle.triage.ids import Ids
from oracle.triage.shrink import Shrinking

_TRIES_A_CAUSE = 3
_MOST_TRIES = 24


def split_off(
    causes: Sequence[Cause], shrinking: Shrinking, blame: Blame, ids: Ids, picked: Collection[str]
) -> list[Cause]:
    """New causes, for cases that run none of their cause's suspect lines, and others that no example runs.

    Such a case is shrunk again, and may then not take up those lines, as it did when it slid into the other bug. A
    search has `picked` some cases as small and unlike the rest, so those count though their shrinking did not finish.
    """
    found: list[Cause] = []
    shown = {place for cause in causes for place in blame.route(cause.example.trial)}
    tries = 0
    for cause in causes:
        avoided, tried = set(blame.suspects(cause.example.trial)), list[Member]()
        # Where neither a line nor the input says what the bug needs, as in a binary format, any line may be the one.
        blind = not avoided and cause.small is not None and cause.small.shape is None
        suspects = partial(_places, blame) if blind else blame.suspects
        avoided |= suspects(cause.example.trial)
        while avoided and cause.key[0] != LAST_DIGITS and len(tried) < _TRIES_A_CAUSE and tries < _MOST_TRIES:
            unlike = _forks(cause, avoided, picked, blame) if blind else _strangers(cause, avoided, blame)
            strangers = [each for each in unlike if each not in tried and suspects(each.trial) - shown]
            if not strangers:
                break
            tried.append(stranger := min(strangers, key=lambda member: member.size))
            tries += 1
            places = frozenset(avoided - blame.route(stranger.trial).keys())
            [small] = shrinking.shrink([stranger], partial(blame.avoids, places=places))
            blame.learn([small.best], shrinking.around([small]))
            if (small.finished or stranger.trial.case in picked) and (own := suspects(small.best.trial) - shown):
                key = (*cause.key, "runs", blame.name_of(own))
                new = Cause(key, stranger, small.best, ids=[ids.of(key)], resembles=cause.resembles, small=small)
                for member in [each for each in strangers if each is stranger or own <= blame.route(each.trial).keys()]:
                    cause.hand_over(member, new)
                found.append(new)
                shown.update(blame.route(small.best.trial))
                avoided |= own
    return found


def _places(blame: Blame, trial: Trial) -> frozenset[Place]:
    return frozenset(blame.route(trial))


def _strangers(cause: Cause, avoided: set[Place], blame: Blame) -> list[Member]:
    """The cases that run none of these places."""
    routes = ((member, blame.route(member.trial)) for member in cause.members)
    return [member for member, route in routes if len(cause.cases) > 1 and route and route.keys().isdisjoint(avoided)]


def _forks(cause: Cause, places: set[Place], picked: Collection[str], blame: Blame) -> list[Member]:
    """The picked cases that do not run all of these places."""
    members = [member for member in cause.members if member.trial.case in picked and member is not cause.lead]
    return [member for member in members if len(cause.cases) > 1 and not places <= blame.route(member.trial).keys()]
