"""Finds a second bug among the cases of one cause, where both have one symptom and their inputs look alike."""

from collections.abc import Sequence
from functools import partial

from oracle.core.differences import LAST_DIGITS
from oracle.triage.blame import Blame, Place
from oracle.triage.causes import Cause
from oracle.triage.collect import Member
from oracle.triage.ids import Ids
from oracle.triage.shrink import Shrinking

_TRIES_A_CAUSE = 3
_MOST_TRIES = 24


def split_off(causes: Sequence[Cause], shrinking: Shrinking, blame: Blame, ids: Ids) -> list[Cause]:
    """New causes, for cases that run none of their cause's suspect lines, and others that no example runs.

    Such a case is shrunk again, and may then not take up those lines, as it did when it slid into the other bug.
    """
    found: list[Cause] = []
    shown = {place for cause in causes for place in blame.route(cause.example.trial)}
    tries = 0
    for cause in causes:
        avoided, tried = set(blame.suspects(cause.example.trial)), list[Member]()
        while avoided and cause.key[0] != LAST_DIGITS and len(tried) < _TRIES_A_CAUSE and tries < _MOST_TRIES:
            strangers = [each for each in _strangers(cause, avoided, shown, blame) if each not in tried]
            if not strangers:
                break
            tried.append(stranger := min(strangers, key=lambda member: member.size))
            tries += 1
            [small] = shrinking.shrink([stranger], partial(blame.avoids, places=frozenset(avoided)))
            blame.learn([small.best], shrinking.around([small]))
            if small.finished and (own := blame.suspects(small.best.trial) - shown):
                key = (*cause.key, "runs", blame.name_of(own))
                new = Cause(key, stranger, small.best, ids=[ids.of(key)], resembles=cause.resembles, small=small)
                for member in [each for each in strangers if each is stranger or own <= blame.route(each.trial).keys()]:
                    cause.hand_over(member, new)
                found.append(new)
                shown.update(blame.route(small.best.trial))
                avoided |= own
    return found


def _strangers(cause: Cause, avoided: set[Place], shown: set[Place], blame: Blame) -> list[Member]:
    routes = ((member, blame.route(member.trial)) for member in cause.members)
    return [
        member
        for member, route in routes
        if len(cause.cases) > 1 and route and route.keys().isdisjoint(avoided) and blame.suspects(member.trial) - shown
    ]
