"""Tells a record's fields from keys and words that are data, where the input does not hold them.

A name that a side looked up by its id is in no input, so it passes for a field. It gives itself away by its number: a
dozen others stand in its place in other cases, whose outputs lack it.
"""

from collections.abc import Iterator

from attrs import Factory, define

from oracle.triage.criterion import Trial
from oracle.triage.symptoms import Symptom
from oracle.values.node import Frozen, children

_CROWD = 12
_MOST_SLOTS = 5_000
_MOST_PARTS = 20_000
_ANY = "*"


@define
class _Slot:
    """One place in a symptom, and what has stood there."""

    first: Trial
    names: set[str] = Factory(set)
    fields: set[Frozen] | None = None
    """The keys that all of the outputs which were looked at hold."""
    crowded: bool = False


class DataNames:
    """Learns from the symptoms of a run which of their names are data."""

    def __init__(self) -> None:
        self._slots: dict[tuple[str, int], _Slot] = {}
        self._any_crowded = False

    def see(self, trial: Trial, symptom: Symptom) -> None:
        for key, name in _slots_of(symptom):
            if key not in self._slots and len(self._slots) < _MOST_SLOTS:
                self._slots[key] = _Slot(trial)
            if (slot := self._slots.get(key)) and not slot.crowded and name not in slot.names:
                slot.names.add(name)
                if len(slot.names) >= _CROWD and trial is not slot.first:
                    slot.fields = (_keys_of(slot.first) if slot.fields is None else slot.fields) & _keys_of(trial)
                    slot.first, slot.crowded = trial, len(slot.names - slot.fields) >= _CROWD
                    self._any_crowded |= slot.crowded

    def without_data(self, symptom: Symptom) -> str | None:
        """The symptom's loose key with a mark in place of each name that is data. None where it has no such name."""
        slots = ((self._slots.get(key), name) for key, name in _slots_of(symptom)) if self._any_crowded else ()
        data = [name for slot, name in slots if slot and slot.crowded and name not in (slot.fields or ())]
        return _blanked(symptom, *data) if data else None


def _slots_of(symptom: Symptom) -> Iterator[tuple[tuple[str, int], str]]:
    # Messages that differ in several words are different messages, but a path may hold several keys of data.
    for position, name in enumerate(symptom.names):
        yield (_blanked(symptom, *(symptom.names if symptom.differences else [name])), position), name


def _blanked(symptom: Symptom, *names: str) -> str:
    return "\0".join(_ANY if part in names else part for part in symptom.loose.split("\0"))


def _keys_of(trial: Trial) -> set[Frozen]:
    """The keys that either side's output holds, at any depth."""
    parts = [trial.subject.value, trial.reference.value]
    for part in parts:
        parts += children(part) if len(parts) < _MOST_PARTS else ()
    return {key for part in parts if type(part) is dict for key in part}
