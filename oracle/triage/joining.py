"""Joins causes that are one bug, though shrinking left them different inputs or they show it in different ways.

Each rule below asks whether a `later` cause is explained by a `first`, whose example is smaller. Only causes that fail
the run come here, so no join puts a case under a known finding, and a finding lists the examples joined to it.
"""

from collections.abc import Sequence
from string import punctuation

from oracle.core.differences import LAST_DIGITS
from oracle.triage.blame import Place
from oracle.triage.causes import Cause
from oracle.triage.clues import Clues
from oracle.triage.edits import differing_parts
from oracle.triage.likeness import keeps_its_manner


def joined(causes: Sequence[Clues]) -> list[Cause]:
    """The causes that are left, having absorbed the others. They come smallest first, but for those without cases."""
    homes: dict[Clues, Cause] = {}
    seen: set[Place] = set()
    for later in causes:
        has_own_lines = not later.suspects <= seen
        others = [first for first in homes if _may_be_one(first, later, has_own_lines=has_own_lines)]
        homes[later] = next((homes[first] for rule in _RULES for first in others if rule(first, later)), later.cause)
        if homes[later] is not later.cause:
            homes[later].absorb(later.cause)
        seen.update(later.route)
    return [clues.cause for clues, home in homes.items() if home is clues.cause]


def _may_be_one(first: Clues, later: Clues, *, has_own_lines: bool) -> bool:
    """`has_own_lines` is true where the later one runs suspect lines that no smaller example runs."""
    if LAST_DIGITS in (first.symptom.loose, later.symptom.loose):
        return False
    if first.symptom.loose != later.symptom.loose and first.symptom.loose in later.shows:
        return False  # it shows the first one's symptom, and beside that a difference which the first does not explain
    if _runs_the_same_change(first, later):
        return True
    is_boolean = any(type(each.subject) is bool for each in later.symptom.differences)
    if is_boolean and first.needs.culprits != later.needs.culprits:
        return False  # every wrong True looks the same, so only what the inputs need can tell their bugs apart
    # An input that holds all of the first, and goes wrong in the same way, needs no other explanation.
    return not has_own_lines or (first.is_like(later) and first.is_held_by(later) and first.is_run_by(later))


def _runs_the_same_change(first: Clues, later: Clues) -> bool:
    """The sides are versions of one program, and both inputs need the one line that was changed."""
    return first.change is not None and first.change == later.change


def _is_longer_form(first: Clues, later: Clues) -> bool:
    """Shrinking would have ended at the first input, had it been able to try it."""
    if not (first.text and later.text and first.is_like(later) and later.needs.covers(first.needs)):
        return False
    if later.needs.culprits and not first.needs.culprits:
        return False  # nothing ties what the later one needs to the first, which may differ whatever its input is
    within = not differing_parts(later.text, first.text)[1] or first.is_spread_over(later)
    return within and keeps_its_manner(later.symptom, first.symptom)


def _differs_only_in_arguments(first: Clues, later: Clues) -> bool:
    """A command's arguments cannot be shrunk. Where they leave both answers as they are, they play no part."""
    answers = [(each.trial.subject.summary, each.trial.reference.summary) for each in (first, later)]
    return bool(first.cause.small and first.cause.small.arguments) and first.is_like(later) and answers[0] == answers[1]


def _has_same_culprits(first: Clues, later: Clues) -> bool:
    """The same marks or words make both go wrong in the same way, as the `_` does in `1e_0` and `0b_0`."""
    ours, theirs = first.needs.culprits, later.needs.culprits
    if not later.cause.cases and not later.near:  # an earlier run's example, which no strategy can be asked to vary
        return first.is_like(later) and all(culprit in later.text for culprit in ours) and first.kinds <= later.kinds
    if first.is_like(later):
        return bool(ours) and {*map(_sort_of, ours)} == {*map(_sort_of, theirs)}
    # A parser words one mistake by where it meets it, so of a refusal it only counts who refuses.
    if not (first.is_refusal and later.is_refusal and first.trial.subject.kind is later.trial.subject.kind):
        return False
    # Ordinary punctuation has a part in many bugs, so there the rest of the inputs must be alike too.
    return (
        bool(ours) and ours == theirs and (ours.isdisjoint(punctuation + "\n\t") or first.kinds ^ later.kinds <= {" "})
    )


def _sort_of(culprit: str) -> str:
    return "a control character" if culprit < " " or culprit == "\x7f" else culprit


def _differs_in_one_operand(first: Clues, later: Clues) -> bool:
    """A name stands for data, such as a column's values, that holds what the other input spells out."""
    swapped = first.has_a_literal_for_a_name_of(later) or later.has_a_literal_for_a_name_of(first)
    return swapped and first.says_much_the_same_as(later)


def _runs_its_lines(first: Clues, later: Clues) -> bool:
    """It runs the lines that are blamed for the first, or fails at the same ones."""
    if first.is_like(later):
        # Two bugs may end in the same lines, as when a table or a pattern decides, so the inputs must be alike too.
        same_site = first.crash_site is not None and first.crash_site == later.crash_site
        return (same_site or first.is_run_by(later)) and first.looks_like(later)
    if not (first.is_run_by(later) and first.may_lead_to(later)):
        return False
    # A case may run a wrong line to no effect, so it must need the same marks, or a part of it show the first bug.
    same_needs = bool(first.needs.culprits) and first.needs.culprits == later.needs.culprits
    return same_needs or first.shows_in_part_of(later)


def _holds_its_bug(first: Clues, later: Clues) -> bool:
    """It holds the first input, as `abs(1/2)` holds `1/2`, and agrees after an edit that makes that one agree."""
    if not (first.may_lead_to(later) and later.needs.cures & first.needs.cures):
        return False
    if first.suspects and first.suspects.isdisjoint(later.route):
        return False
    if first.is_wrapped_by(later) and later.needs.harmless.isdisjoint(first.needs.cures):
        return True
    within = first.is_spread_over(later) if first.needs.culprits else first.is_held_by(later)
    return later.needs.covers(first.needs) and (within or first.shows_in_part_of(later))


_RULES = (
    _runs_the_same_change,
    _is_longer_form,
    _differs_only_in_arguments,
    _has_same_culprits,
    _differs_in_one_operand,
    _runs_its_lines,
    _holds_its_bug,
)
