"""Says, case by case, which known finding covers a difference for certain, and which ones it resembles."""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from oracle.core.outcomes import in_version_1
from oracle.core.rules import Rules
from oracle.triage.conditions import Condition, parse_condition
from oracle.triage.criterion import Criterion, Describe, Trial
from oracle.triage.known_entry import Entry
from oracle.triage.likeness import kind_of, traits_of
from oracle.triage.natural import natural, natural_outcome
from oracle.triage.symptoms import Symptom, digest, particulars, shown_in, symptoms_of
from oracle.triage.witness import Witness, payload_digest, witnesses_of
from oracle.values.payload import unpack

EXACT, WHEN, ALIKE = "exact", "when", "alike"
"""The ways in which an entry covers a case."""


@frozen
class Ruling:
    """What the known findings make of one symptom of a case."""

    symptom: Symptom
    witness: Witness
    entry: Entry | None
    """The one that covers it or, where `way` is None, the one that lists its input with other outcomes."""
    way: str | None


class Cover:
    """Holds each case against the known findings of one comparison."""

    def __init__(
        self,
        entries: Sequence[Entry],
        stated: Sequence[tuple[Condition, str]],
        rules: Rules,
        criterion: Criterion,
        describe: Describe,
    ) -> None:
        """`entries` are from the file, and `stated` is what `known=` gave."""
        self._rules, self.criterion, self._describe = rules, criterion, describe
        self._conditions = {entry.id: parse_condition(entry.when) for entry in entries if entry.when}
        self.stated: list[Entry] = []
        for place, (condition, reason) in enumerate(stated):
            identity = digest("known=", place, reason)
            self._conditions[identity] = condition
            self.stated.append(Entry(id=identity, comparison="", title="differs where known= allows it", reason=reason))
        self.entries = sorted([*entries, *self.stated], key=lambda entry: entry.expired)
        self._accepted: dict[str, list[tuple[Entry, str]]] = {}
        self._of_version_1: dict[str, list[tuple[Entry, list[str]]]] = {}
        for entry in self.entries:
            for text in entry.covers:
                self._accepted.setdefault(text.partition("-")[0], []).append((entry, text))
            for key, *shown in map(str.split, entry.cases.values()):
                self._of_version_1.setdefault(key, []).append((entry, shown))
        self._expired = {entry.id for entry in self.entries if entry.expired}
        self._likenesses = [(entry, entry.likeness) for entry in self.entries if entry.likeness]
        # An input may hold two bugs that were both accepted with --alike.
        self._shared_manners: dict[str, set[str]] = {}
        for entry, likeness in self._likenesses:
            for symptom in likeness.symptoms if entry.alike and not entry.expired else ():
                self._shared_manners.setdefault(symptom, set()).update(likeness.manners)
        self._first_failure: dict[str, str] = {}

    def condition_of(self, entry: Entry) -> str | None:
        return self._conditions[entry.id].text if entry.id in self._conditions else None

    def rulings(self, trial: Trial) -> list[Ruling]:
        symptoms = symptoms_of(trial)
        witnesses = witnesses_of(trial, symptoms, self._rules, self.criterion)
        if not self.entries:
            return [Ruling(*pair, None, None) for pair in zip(symptoms, witnesses, strict=True)]
        return [
            self._by_condition(trial, self._by_input(trial, *pair)) for pair in zip(symptoms, witnesses, strict=True)
        ]

    def _by_condition(self, trial: Trial, ruling: Ruling) -> Ruling:
        if not self._conditions or (ruling.way and ruling.entry and ruling.entry.id not in self._expired):
            return ruling
        entry = next((entry for entry in self.entries if self.holds(entry, trial, ruling.symptom)), None)
        return Ruling(ruling.symptom, ruling.witness, entry, WHEN) if entry else ruling

    def _by_input(self, trial: Trial, symptom: Symptom, witness: Witness) -> Ruling:
        accepted = self._accepted.get(witness.input, [])
        older = self._of_version_1.get(payload_digest(trial.payload), []) if self._of_version_1 else []
        covering = [entry for entry, text in accepted if Witness(*text.split("-")).covers(witness)]
        covering += self._covering_in_format_1(trial, symptom, older) if older else []
        if covering:
            return Ruling(symptom, witness, min(covering, key=lambda entry: entry.id in self._expired), EXACT)
        return Ruling(symptom, witness, next((entry for entry, _ in (*accepted, *older)), None), None)

    def _covering_in_format_1(
        self, trial: Trial, symptom: Symptom, older: list[tuple[Entry, list[str]]]
    ) -> list[Entry]:
        def recording(*shown: str) -> list[Entry]:
            return [entry for entry, recorded in older if any(shown_in(each, recorded) for each in shown)]

        shown = self.as_format_1(trial, symptom)
        if (covering := recording(particulars(trial, symptom), *shown)) or shown:
            return covering
        # Format 1 could not see this difference. It may be a property that follows an accepted field, so it is covered
        # while that part of the answer differs, as far as format 1 saw, exactly as was accepted.
        then = self._seen_by_format_1(trial)
        earlier = [each for each in symptoms_of(then) if each.part == symptom.part]
        seen = [recording(particulars(then, each)) for each in _in_its_column(symptom, earlier) or earlier]
        return seen[0] if seen and all(seen) else []

    def as_format_1(self, trial: Trial, symptom: Symptom) -> list[str]:
        """How format 1, which saw less of an object, recorded this symptom. Empty where it could not see it."""
        then = self._seen_by_format_1(trial)
        return [particulars(then, each) for each in symptoms_of(then) if each.loose == symptom.loose]

    def all_in_format_1(self, trial: Trial) -> list[str]:
        """How format 1 recorded each symptom of a case. It parted the differences of a table in other ways."""
        then = self._seen_by_format_1(trial)
        return [particulars(then, each) for each in symptoms_of(then)]

    def _seen_by_format_1(self, trial: Trial) -> Trial:
        ours, theirs = in_version_1(trial.subject), in_version_1(trial.reference)
        verdict = self.criterion.judge(ours, theirs, evolve(self._rules, tables=False))
        return Trial(trial.case, trial.payload, ours, theirs, verdict)

    def holds(self, entry: Entry, trial: Trial, symptom: Symptom) -> bool:
        """Whether the entry's condition holds. One that raises does not."""
        condition = self._conditions.get(entry.id)
        if not condition or (entry.kinds and kind_of(trial, symptom) not in entry.kinds):
            return False
        payload = trial.payload
        values: dict[str, Callable[[], object]] = {
            "input": lambda: unpack(payload) if condition.from_python else natural(self._describe(payload)[0]),
            "subject": lambda: natural_outcome(trial.subject),
            "reference": lambda: natural_outcome(trial.reference),
        }
        try:
            return condition.holds(values)
        except Exception as error:
            self._first_failure.setdefault(entry.id, f"case {trial.case}: {type(error).__name__}: {error!s:.200}")
            return False

    def notes(self) -> list[str]:
        return [
            f"the condition `{self._conditions[identity].text}` of known finding {identity} raised, and covers nothing "
            f"where it does; the first time was on {self._first_failure[identity]}"
            for identity in self._first_failure
        ]

    def resembled(self, trial: Trial, symptom: Symptom) -> frozenset[str] | None:
        """The ids of the entries whose cases go wrong as this one does. None where no entry has its symptom."""
        key = digest(symptom.loose) if self._likenesses else ""
        related = [(entry, likeness) for entry, likeness in self._likenesses if key in likeness.symptoms]
        if not related:
            return None
        traits, shared = traits_of(trial, symptom), self._shared_manners.get(key, set())
        fitting = [entry.id for entry, likeness in related if likeness.fits(traits, likeness.manners)]
        fitting += [entry.id for entry, likeness in related if entry.alike and likeness.fits(traits, shared)]
        return frozenset(fitting)


def _in_its_column(symptom: Symptom, earlier: list[Symptom]) -> list[Symptom]:
    """Where a symptom is a table's wrong column: those that format 1 saw in that column."""
    first = symptom.differences[0] if symptom.differences else None
    if not (first and first.table and first.table.column is not None):
        return []
    column = first.path[: len(first.table.path) + 1]
    return [each for each in earlier if any(found.path[: len(column)] == column for found in each.differences)]
