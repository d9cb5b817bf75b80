"""What a disagreement looks like from outside, with the particulars of its input taken out.

A case has one symptom for each kind of difference that it shows, so that a known one can never cover for another.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b

from attrs import frozen

from oracle.core.differences import ABSENT, KEPT_ALIKE, LAST_DIGITS, UNCOMPARABLE, VALUE, Difference, sort_of
from oracle.core.equality import sketch_parts
from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.triage.criterion import Trial
from oracle.values.node import Frozen, Node, headroom
from oracle.values.stored_names import stable

_MASK = "…"
_WORDS = 12
_NAME = re.compile(r"[A-Za-z_][\w -]{2,40}", re.ASCII)
_CATEGORY = re.compile(r"(?:[A-Za-z][a-z_ -]{2,23}|[A-Z][A-Z_ -]{2,23})\d{0,2}")
_PLACE = re.compile(
    r"[ ,:]*\(?(?:\b(?:at|on|in|near) )?\b(?:line|position|pos|offset|index|char|column|col|byte)s? \d+(?:-\d+)?\b\)?"
    r"| \(at end of document\)"
)
_PARTICULAR = re.compile(
    r"""(?<!\w)b?'.*?'(?!\w)|(?<!\w)".*?"(?!\w)|`.*?`|\b0x[0-9a-fA-F]+|\\[xuU][0-9a-fA-F]+|(?<![A-Za-z\d-])-?\d[\w.+-]*"""
)


@frozen
class Symptom:
    """One kind of difference that a case shows, as two keys to group cases by."""

    loose: str
    """Without any word that the input supplied."""
    tight: str
    """With those that look like names: they may be a record's fields, and not data."""
    differences: tuple[Difference, ...] = ()
    names: tuple[str, ...] = ()
    """The keys, or the words of a message, that `loose` holds. They may still be data that a side has looked up."""

    @property
    def part(self) -> str:
        """The part of the answer that differs: "root" for the value or the error, or another, such as "files"."""
        return str(self.differences[0].path[0][1]) if self.differences else "root"

    def persists_in(self, others: Iterable["Symptom"], payload: bytes) -> "Symptom | None":
        """This symptom as a smaller input shows it. A name may change only by leaving the input."""
        alike = [other for other in others if other.loose == self.loose or other.tight == self.tight]
        same = next((other for other in alike if other.tight == self.tight), None)
        if same or not alike:
            return same
        if self.tight.endswith("\0!"):
            return None
        names, payload = set(self.tight.split("\0")) - set(self.loose.split("\0")), stable(payload)
        lost = ((other, names.difference(other.tight.split("\0"))) for other in alike)
        return next((other for other, gone in lost if not any(_echoes(name, payload) for name in gone)), None)


def symptoms_of(trial: Trial) -> list[Symptom]:
    if not trial.verdict.disagreed:
        return []
    if trial.verdict.cause:  # it does the grouping, so the symptom need only say how each side ends
        ends = "\0".join(f"{side.kind} {side.error}" for side in (trial.subject, trial.reference))
        return [Symptom(ends, ends, trial.verdict.differences)]
    if not trial.verdict.differences:
        return [_of_outcomes(trial)]
    groups: dict[tuple[str, str], list[Difference]] = {}
    payload = stable(trial.payload)
    for difference in trial.verdict.differences:
        groups.setdefault(_of_difference(difference, payload), []).append(difference)
    return [Symptom(*keys, tuple(found), _keys_in(keys[0], found[0])) for keys, found in groups.items()]


def _keys_in(loose: str, difference: Difference) -> tuple[str, ...]:
    kept = () if difference.table else loose.split("\0")
    return tuple(name for kind, name in difference.path if kind == "key" and type(name) is str and name in kept)


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=4).hexdigest()


def particulars(trial: Trial, symptom: Symptom) -> str:
    """A digest of exactly how this input shows the symptom."""
    with headroom():
        if not symptom.differences or symptom.tight == LAST_DIGITS:  # last digits change from machine to machine
            return digest(symptom.tight, trial.subject.kind, trial.reference.kind) + _unmatched_value(trial)
        places = sorted(difference.exactly() for difference in symptom.differences)
    # So many differences are only the first of their kind, and a new one may be among the rest.
    rest = digest(trial.verdict.rest) if len(places) >= KEPT_ALIKE else ""
    return digest(symptom.tight, places) + rest


def _unmatched_value(trial: Trial) -> str:
    """That the subject accepts an input may be known. What it makes of that input must then not change unseen."""
    if not (rules := trial.verdict.unmatched):
        return ""
    return digest(sketch_parts({"root": trial.subject.value}, rules, trial.subject.main_part)["root"].shape)


def shown_in(shown: str, recorded: Iterable[str]) -> bool:
    """Whether a record holds these particulars. It may give only their first part, which leaves the rest open."""
    return shown.startswith(tuple(recorded))


def without_places(message: str) -> str:
    """An error's first line, without where in the input it was."""
    return _PLACE.sub("", message.strip().partition("\n")[0][:300]).strip(" :,.")


def masked(message: str) -> str:
    return _PARTICULAR.sub(_MASK, without_places(message))


def blamed(trial: Trial) -> list[Outcome]:
    """The outcomes whose errors say what went wrong. A failure says it alone, whatever the other side did."""
    sides = [trial.subject, trial.reference]
    for kinds in (DEAD, {Kind.FAILED}, {Kind.REJECTED}):
        if found := [side for side in sides if side.kind in kinds]:
            return found
    return []


def _of_outcomes(trial: Trial) -> Symptom:
    loose, tight, names = [], [], []
    for role, side in (("subject", trial.subject), ("reference", trial.reference)):
        if any(side is other for other in blamed(trial)):
            words = (
                side.message if side.kind is Kind.CRASHED and len(side.message) < 40 else masked(side.message)
            ).split()
            if (
                trial.subject.kind is trial.reference.kind is Kind.REJECTED
                and trial.subject.error != trial.reference.error
            ):
                words = []  # both refuse the input, and the whole difference is in how they say so
            head = [role, side.kind, side.error, side.where]
            names += (own := _names(_without_echo(words, stable(trial.payload))))
            loose += [*head, *own]
            tight += [*head, *_names(words)]
    return Symptom("\0".join(loose), "\0".join(tight), names=tuple(names))


def _names(words: list[str]) -> list[str]:
    return [name for word in words if _NAME.fullmatch(name := word.strip(".,:;()"))][:_WORDS]


def _without_echo(words: list[str], payload: bytes) -> list[str]:
    """Many messages quote the input without quotes, most often at their end."""
    end = len(words)
    while end > 1 and all(_echoes(name, payload) for name in _names([words[end - 1]])):
        end -= 1
    return [*words[:1], *(word for word in words[1:end] if not _is_quoted(word, payload))]


def _is_quoted(word: str, payload: bytes) -> bool:
    """Whether the input holds this very word, and not just its letters within a longer one."""
    names = [name.encode() for name in _names([word])]
    return any(name in payload and re.search(rb"(?<![a-z])%s(?![a-z])" % re.escape(name), payload) for name in names)


def _echoes(word: str, payload: bytes) -> bool:
    """A side may change the case of what it takes from the input."""
    return word.encode(errors="surrogatepass").lower() in payload.lower()


def _of_difference(difference: Difference, payload: bytes) -> tuple[str, str]:
    change, ours, theirs = difference.change, difference.subject, difference.reference
    if change == LAST_DIGITS:
        return change, change
    if change == UNCOMPARABLE:
        key = "\0".join([change, *sorted({side.type for side in (ours, theirs) if type(side) is Node})])
        return key, key
    if table := difference.table:
        # One wrong column is one symptom, whatever its cells hold.
        place = [name for _, name in table.path if type(name) is str]
        key = "\0".join([*place, *(["rows", change] if table.column is None else ["column", table.column])])
        return key, key
    # Depth and position follow the data, so only names are kept of a path.
    names = [
        (name, kind == "key" and _echoes(name, payload))
        for kind, name in difference.path
        if type(name) is str
        and (
            kind != "key" or _NAME.fullmatch(name) or (name.isascii() and name.isalpha() and not _echoes(name, payload))
        )
    ]
    what = [change] if ours is ABSENT or theirs is ABSENT else [change, sort_of(ours), sort_of(theirs)]
    loose = [*dict.fromkeys(name for name, echo in names if not echo), *what]
    tight = [*dict.fromkeys(name for name, _ in names), *what]
    if change == VALUE and _one_of_a_few(ours, theirs, payload):
        tight += [ours, "!"]
    return "\0".join(loose), "\0".join(tight)


def _one_of_a_few(ours: Frozen, theirs: Frozen, payload: bytes) -> bool:
    """Whether a wrong answer looks like a fixed word, such as "unknown", and not like text made from the input."""
    if not (isinstance(ours, str) and isinstance(theirs, str)):
        return False
    if not _CATEGORY.fullmatch(ours) or ours[:2] == theirs[:2] or len(ours) == len(theirs):
        return False
    return any(letter.isalpha() and not _echoes(letter, payload) for letter in set(ours.lower()))
