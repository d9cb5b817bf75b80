"""Chooses the diffs that lay an example's two outcomes side by side."""

from base64 import b64decode
from typing import NamedTuple

from oracle.core.findings import Example, ShownOutcome
from oracle.report import diff
from oracle.support.align import Aligner


class Diff(NamedTuple):
    caption: str
    """Empty for the main one."""
    kind: str
    """A CSS class: "value" for a repr, "text", "hex", or "plain" where nothing is marked."""
    parts: list[diff.Part]


def diffs_of(example: Example, aligner: Aligner) -> list[Diff]:
    subject, reference = example.subject, example.reference
    if is_wish(reference) or subject.kind != reference.kind:
        diffs = [Diff("", "plain", diff.unmarked(_account(subject), _account(reference)))]
    elif subject.kind == "returned":
        diffs = _values(subject, reference, "", aligner)
    else:
        diffs = [_reprs(_account(subject), _account(reference), "", aligner)]
    # A command that exits non-zero, or a service that refuses, has an output as well as an error.
    has_outputs = subject.text is not None and reference.text is not None
    if has_outputs and not is_wish(reference) and {subject.kind, reference.kind} != {"returned"}:
        diffs += _values(subject, reference, "Output", aligner)
    if subject.argument or reference.argument:
        ours, theirs = (side.argument or example.input for side in (subject, reference))
        diffs.append(_reprs(ours, theirs, "The argument afterwards", aligner))
    return diffs


def is_wish(outcome: ShownOutcome) -> bool:
    """Whether it only says in words what a law wants."""
    return outcome.caption == ""


def _values(subject: ShownOutcome, reference: ShownOutcome, caption: str, aligner: Aligner) -> list[Diff]:
    left, right = _raw(subject), _raw(reference)
    if isinstance(left, str) and isinstance(right, str) and left != right:
        return [Diff(caption, "text", diff.lines(left, right, aligner, ends=True))]
    if isinstance(left, bytes) and isinstance(right, bytes) and left != right:
        dump = diff.hexadecimal(left, right, aligner)
        try:
            texts = left.decode(), right.decode()
        except UnicodeDecodeError:
            return [Diff(caption, "hex", dump)]
        return [Diff(caption, "text", diff.lines(*texts, aligner, ends=True)), Diff("As bytes", "hex", dump)]
    if (subject.text is None) != (reference.text is None):  # one is laid out in lines, and the other is not
        return [Diff(caption, "plain", diff.unmarked(_text(subject), _text(reference)))]
    return [_reprs(_text(subject), _text(reference), caption, aligner)]


def _reprs(ours: str, theirs: str, caption: str, aligner: Aligner) -> Diff:
    """A diff of a text that was cut short would mark the cut as a change."""
    if ours.endswith("…") or theirs.endswith("…"):
        return Diff(caption, "plain", diff.unmarked(ours, theirs))
    return Diff(caption, "value", diff.lines(ours, theirs, aligner))


def _text(outcome: ShownOutcome) -> str:
    return outcome.summary if outcome.text is None else outcome.text


def _account(outcome: ShownOutcome) -> str:
    """The whole error where there is one, and otherwise the value."""
    error = outcome.error
    return ": ".join(filter(None, (error.type, error.message))) if error else _text(outcome)


def _raw(outcome: ShownOutcome) -> str | bytes | None:
    """The value itself, where it is a str or bytes."""
    match outcome.value:
        case str(text):
            return text
        case {"$utf8": str(text)}:
            return text.encode(errors="surrogatepass")
        case {"$bytes": str(encoded)}:
            try:
                return b64decode(encoded, validate=True)
            except ValueError:
                return None
    return None
