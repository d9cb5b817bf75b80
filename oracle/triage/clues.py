"""What is known of one cause's smallest example, and how it stands to that of another."""

import re
from collections.abc import Sequence

from oracle.core.outcomes import Kind
from oracle.support.align import shared_ends
from oracle.triage.blame import Blame
from oracle.triage.causes import Cause
from oracle.triage.edits import Result, differing_parts, is_part, needs_of, text_of
from oracle.triage.input_shapes import outline, shape
from oracle.triage.symptoms import symptoms_of

_NUMBER = re.compile(r"\b\d+\b")
_LITERAL = re.compile(r"""\d[\w.]*|'[^']*'|"[^"]*\"""")
_OPERAND = re.compile(rf"{_LITERAL.pattern}|\w+|\S")
_ERROR_AND_WORDS = 10
"""Parts of a symptom: four that say which error it is, and six words of the message."""
_FEW = 3
_LAST_LINES = 3
_OUTLINED_BYTES = 2_000


class Clues:
    """The facts by which causes are joined. Where one is not known it is empty, and then speaks for no join."""

    def __init__(self, cause: Cause, near: Sequence[Result], blame: Blame) -> None:
        """`near` are the results of inputs that differ little from the example."""
        self.cause, self.near = cause, near
        trial = self.trial = cause.example.trial
        self.symptom = cause.example.symptom
        self.shows = {each.loose for each in symptoms_of(trial)}
        """All of the input's symptoms, since it may have more than the cause's own."""
        self.is_refusal = {trial.subject.kind, trial.reference.kind} == {Kind.RETURNED, Kind.REJECTED}
        self.text, self.kinds = text_of(trial.payload) or "", _kinds_in(trial.payload)
        self.needs = needs_of(self.text, self.symptom, near if self.text else ())

        route = blame.route(trial)
        self.route, self.suspects, self.change = route.keys(), blame.suspects(trial), blame.only_change(trial)
        last_lines = [*dict.fromkeys(place[:2] for place in sorted(route, key=route.__getitem__, reverse=True))]
        self.crash_site = last_lines[:_LAST_LINES] if trial.subject.kind is Kind.FAILED and last_lines[1:] else None

    def is_like(self, other: "Clues") -> bool:
        return self.symptom.tight == other.symptom.tight

    def may_lead_to(self, other: "Clues") -> bool:
        """A wrong step on valid input can end in anything. An invalid input, such as `a=[`, is how valid ones begin."""
        return self.trial.reference.kind is Kind.RETURNED or self.is_like(other)

    def is_run_by(self, other: "Clues") -> bool:
        """Whether the other runs all of this one's suspect lines. Where nothing cures this one, all look suspect."""
        return bool(self.needs.cures and self.suspects) and self.suspects <= other.route

    def is_held_by(self, other: "Clues") -> bool:
        """Whether the other's input holds this one, without a word or a number cut in two."""
        edge = r"(?:(?<!\w)|(?!\w))"
        held = bool(self.text) and self.text != other.text and self.text in other.text
        return held and bool(re.search(edge + re.escape(self.text) + edge, other.text))

    def is_spread_over(self, other: "Clues") -> bool:
        """Whether the other's input holds all of this one's tokens in order. Around a culprit, any number will do."""
        return is_part(*(_NUMBER.sub("0", each.text) if self.needs.culprits else each.text for each in (self, other)))

    def is_wrapped_by(self, other: "Clues") -> bool:
        """Whether the other's input is this one with more around a part of it, as `f(abs(1/2))` is to `f(1/2)`."""
        outer, inner = differing_parts(other.text, self.text)
        return len(_OPERAND.findall(inner)) >= _FEW and inner in outer

    def has_a_literal_for_a_name_of(self, other: "Clues") -> bool:
        """Whether that is all that two inputs of several tokens differ in, as do `upper('é')` and `upper(name)`."""
        ours, theirs = _OPERAND.findall(self.text), _OPERAND.findall(other.text)
        if len(ours) != len(theirs) or len(ours) <= 2 * _FEW:
            return False
        pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
        return len(pairs) == 1 and bool(_LITERAL.fullmatch(pairs[0][0])) and pairs[0][1].isidentifier()

    def says_much_the_same_as(self, other: "Clues") -> bool:
        """Whether both have one symptom, or end in one error whose messages begin with the same several words."""
        ours, theirs = (each.symptom.tight.split("\0")[:_ERROR_AND_WORDS] for each in (self, other))
        return self.is_like(other) or (
            not self.symptom.differences and len(ours) == _ERROR_AND_WORDS and ours == theirs
        )

    def looks_like(self, other: "Clues") -> bool:
        """Whether the inputs share most of their two ends, or hold the same broad kinds of character and word."""
        shared = sum(shared_ends(self.text, other.text))
        return 2 * shared >= max(len(self.text), 2 * _FEW) or _broad_kinds(self.text) == _broad_kinds(other.text)

    def shows_in_part_of(self, other: "Clues") -> bool:
        """Whether a part of the other's input has this symptom, and the kinds of character that this input has."""
        return any(
            self.kinds <= _kinds_in(trial.payload) and is_part(text_of(trial.payload) or "", other.text)
            for trial, symptoms in other.near
            if len(trial.payload) < len(other.trial.payload)
            if any(each.tight == self.symptom.tight for each in symptoms)
        )


def _broad_kinds(text: str) -> frozenset[str]:
    """As `shape`, but all white space is one kind, and so is all that is not ASCII."""
    return shape(re.sub(r"[^\0-\x7f]", "é", re.sub(r"\s", " ", text)))


def _kinds_in(payload: bytes) -> frozenset[str]:
    return outline(payload, _OUTLINED_BYTES) or frozenset()
