"""Points out findings that may be another one's bug showing later. They may not be, so they stay apart."""

import re
from collections.abc import Sequence

from oracle.core.outcomes import Kind
from oracle.triage.findings import DISAGREEMENT, Draft
from oracle.triage.input_shapes import as_str, text_input

_SHORTEST = 3
"""Anything shorter is in many inputs by chance."""
_LONGEST = 400


def mark_follow_ons(findings: Sequence[Draft]) -> None:
    """A shrunk input holds only what its bug needs, so it seldom holds all of another's without need."""
    texts = [(text, finding) for finding in findings if _SHORTEST <= len(text := _text(finding)) <= _LONGEST]
    texts.sort(key=lambda pair: (len(pair[0]), pair[1].id))
    # An invalid input, such as `a=[`, is often just how valid ones begin.
    valid = [
        (text, each) for text, each in texts if each.example and each.example.trial.reference.kind is Kind.RETURNED
    ]
    for text, finding in texts:
        if first := next((other for part, other in valid if _holds(text, part)), None):
            finding.hints.append(f"this input holds that of {first.id}, and may be the same bug; fix that one first")


def _holds(text: str, part: str) -> bool:
    """Without cutting a word or a number in two."""
    edge = r"(?:(?<!\w)|(?!\w))"
    return part != text and part in text and bool(re.search(edge + re.escape(part) + edge, text))


def _text(finding: Draft) -> str:
    if finding.kind == DISAGREEMENT and finding.example:
        return as_str(text_input(finding.example.trial.payload) or "")
    return ""
