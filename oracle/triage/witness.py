"""The record of one accepted case: digests of its input, and of everything that both sides did with it."""

import io
import math
import pickle
from functools import cache
from hashlib import blake2b
from typing import NamedTuple, Self

from attrs import evolve

from oracle.core.differences import LAST_DIGITS
from oracle.core.equality import sketch_parts
from oracle.core.numbers import Number
from oracle.core.outcomes import Outcome
from oracle.core.rules import Rules
from oracle.core.tables.view import frame_of
from oracle.triage.criterion import Criterion, Trial
from oracle.triage.remembering import remembering_large
from oracle.triage.symptoms import Symptom, digest, particulars
from oracle.values.fingerprint import fingerprint
from oracle.values.messages import without_addresses
from oracle.values.node import Frozen, headroom
from oracle.values.payload import heirlooms, inherit
from oracle.values.stored_names import stable
from oracle.values.wire import load_frozen

PATTERN = r"[0-9a-f]{12}-[0-9a-f]{8}-[0-9a-f]{8}-\d+"

_LONG_TABLE = 5_000
_LAST_DIGITS = 1e-6
"""Where a difference is in the last digits of floats, which change from machine to machine, only these digits count."""


class Witness(NamedTuple):
    """The digests by which one symptom of one accepted case is known again."""

    input: str
    difference: str
    """One symptom with its values, and the reference's whole outcome."""
    subject: str
    """The subject's whole outcome."""
    symptoms: str
    """How many kinds of difference the case shows."""

    def __str__(self) -> str:
        return "-".join(self)

    def covers(self, other: "Witness") -> bool:
        """Where a second bug has come or gone, the subject's outcome has changed, and that bug answers for it."""
        return self[:2] == other[:2] and (self.subject == other.subject or self.symptoms != other.symptoms)


def witnesses_of(trial: Trial, symptoms: list[Symptom], rules: Rules, criterion: Criterion) -> list[Witness]:
    """One for each symptom."""
    key, count = input_digest(trial.payload), str(len(symptoms))
    if not criterion.reruns:  # the finding is that the outcomes vary, so they cannot be held
        return [Witness(key, digest(symptom.loose), digest(), count) for symptom in symptoms]
    if rules.rel_tol < _LAST_DIGITS and any(symptom.loose == LAST_DIGITS for symptom in symptoms):
        rules = _blurred(rules)
    with headroom():
        ours, theirs = _whole(trial.subject, rules), _whole(trial.reference, rules)
    return [Witness(key, digest(particulars(trial, symptom), theirs), ours, count) for symptom in symptoms]


@cache
def _blurred(rules: Rules) -> Rules:
    return evolve(rules, rel_tol=_LAST_DIGITS)


@remembering_large
def _whole(outcome: Outcome, rules: Rules) -> str:
    """A digest of an outcome, without what the rules leave out. Call it under `headroom`."""
    message = without_addresses(outcome.message) if rules.errors == "message" and outcome.blob is None else ""
    if message and rules.mask:
        message = sketch_parts({"message": message}, rules)["message"].shape
    keys = [str(outcome.kind), outcome.error, message]
    blobs = (("root", outcome.blob), ("argument", outcome.argument), *sorted(outcome.observed))
    parts = {name: load_frozen(blob) for name, blob in blobs if blob and not rules.at(name, outcome.main_part).ignore}
    if (table := frame_of(parts.get("root"))) and table.length > _LONG_TABLE and not rules.rewrites:
        from oracle.core.tables.digest import table_digest

        keys.append(table_digest(table, rules.at()))
        parts["root"] = {name: item for name, item in parts["root"].attrs.items() if name not in ("index", "columns")}
    for name, (shape, amounts) in sketch_parts(parts, rules, outcome.main_part).items():
        keys += [name, shape, *(_rounded(*amount) for amount in amounts)]
    return digest(keys)


def _rounded(number: Number, rel_tol: float, abs_tol: float) -> str:
    """A number without the digits that a tolerance lets vary."""
    try:
        value = float(number)
        step = max(abs(value) * rel_tol, abs_tol)
        return repr(round(value, -math.floor(math.log10(step))) + 0.0 if step else value + 0.0)
    except (OverflowError, TypeError, ValueError):
        return f"{number:#x}" if type(number) is int else repr(number)


def payload_digest(payload: bytes) -> str:
    return blake2b(stable(payload), digest_size=6).hexdigest()


def input_digest(payload: bytes) -> str:
    """The same for equal inputs. Their pickles are not: those follow the order of sets, and which parts are shared."""
    try:
        built = _InertUnpickler(io.BytesIO(stable(payload))).load()
        return blake2b(fingerprint(built).encode(errors="surrogatepass"), digest_size=6).hexdigest()
    except (RecursionError, TypeError, AttributeError, pickle.UnpicklingError):
        return payload_digest(payload)  # it holds itself, is very deep, or is built in an unusual way


class _StandIn:
    """Takes the place of an object in a pickle, and notes what would have been done to build it."""

    _steps: list[Frozen]

    def __new__(cls, *args: Frozen, **kwargs: Frozen) -> Self:
        made = super().__new__(cls)
        made._steps = [args, kwargs]
        return made

    def _note(self, *args: Frozen) -> None:
        self._steps.append(args)

    __setstate__ = __setitem__ = append = add = _note

    def __repr__(self) -> str:
        return f"{type(self).__name__}{fingerprint(self._steps)}"


class _InertUnpickler(pickle.Unpickler):
    """Imports nothing and runs none of the input's code."""

    def find_class(self, module: str, name: str) -> object:
        if module.startswith("oracle.") and name == inherit.__name__:
            return lambda key: getattr(heirlooms.get(key), "__qualname__", type(heirlooms.get(key)).__qualname__)
        if name not in _STAND_INS:
            _STAND_INS[name] = type(name, (_StandIn,), {"__module__": ""})
        return _STAND_INS[name]


_STAND_INS: dict[str, type] = {}
