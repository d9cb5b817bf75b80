"""Tells when a run without findings compared too little to mean anything."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from oracle.core.equality import Pair, as_compared, parts_differ
from oracle.core.masks import wholly_masked
from oracle.core.members import members
from oracle.core.numbers import number
from oracle.core.outcomes import Kind, Outcome
from oracle.core.places import Place
from oracle.core.rules import STRICT, Rules
from oracle.core.tables.view import csv_of, frame_of, result_of
from oracle.support.json_records import Record, written
from oracle.values.node import ARRAY, ATOM, CYCLE, IMAGE, OPAQUE, Frozen, Node, elements, headroom
from oracle.values.wire import digest, load_frozen

SAME_VALUE_CASES = 20
UNSUPPORTED = "unsupported: "
"""How the problem of a case that was not compared begins."""
_MAX_ERRORS = 1_000
_VALIDATOR_SHARE = 0.05


@frozen
class Hollow(Record):
    """One reason why a run compared too little. `commonest` is the error that its cases gave most often."""

    check: str
    message: str
    hint: str | None = written(None)
    commonest: str | None = written(None)


@frozen
class Floors:
    min_cases: int = 1
    min_values: float = 5.0
    max_unsupported: float = 50.0
    varied: bool = True
    """False where every case is meant to give one answer, as under a law."""
    sound_share: float = 1.0
    """The share of the cases that were not broken on purpose. `min_values` is a percentage of these."""


class Variety:
    """Watches agreeing values until it has seen that they vary, which for most runs takes two cases."""

    def __init__(self, rules: Rules) -> None:
        self.count = 0
        self.varied = False
        self.varied_before_rules = False
        self.first: Outcome | None = None
        self._rules = rules

    def see(self, outcome: Outcome) -> None:
        self.count += 1
        if self.varied:
            return
        first = self.first = self.first or outcome
        if (_parts(first), first.error) != (_parts(outcome), outcome.error):
            self.varied = first.error != outcome.error or self._differ(first, outcome, self._rules)
            self.varied_before_rules = self.varied or self.varied_before_rules or self._differ(first, outcome, Rules())
        self.varied_before_rules |= first.raw != outcome.raw
        if self.varied:
            self.first = Outcome(first.kind)  # its value may be large, and no message will quote it

    @staticmethod
    def _differ(a: Outcome, b: Outcome, rules: Rules) -> bool:
        pairs = [
            Pair(x and load_frozen(x), y and load_frozen(y), start, a.main_part or b.main_part)
            for (start, x), y in zip(_parts(a).items(), _parts(b).values(), strict=True)
        ]
        return parts_differ(pairs, rules)


def _parts(outcome: Outcome) -> dict[str, bytes | None]:
    """What a side made of its input, by the start of each part's paths."""
    return {"root": outcome.blob, "argument": outcome.argument, "files": dict(outcome.observed).get("files")}


def leaves_something(parts: Sequence[tuple[Frozen, Place]], rules: Rules) -> bool:
    """Whether the parts of an outcome, each with its place, have any content that the rules let count."""
    with headroom():
        values = as_compared(parts, rules, masked=False)  # the first text that is left spares masking the others
        return any(_holds_something(value, place, rules) for value, (_, place) in zip(values, parts, strict=True))


def _holds_something(value: Frozen, place: Place, rules: Rules) -> bool:
    if place.ignore:
        return False
    if (amount := number(value)) is not None:
        # A relative tolerance of 1 lets any two numbers of one sign agree.
        relative = place.tolerance.relative
        return relative.amount < 1 or type(amount) is bool or (type(amount) is int and not relative.covers_ints)
    if type(value) is Node and value.kind in (ATOM, IMAGE):
        return value.kind == IMAGE or (bool(value.content) and not wholly_masked(value, rules.masks))
    # An empty SQL result still says which columns it has.
    if (table := frame_of(value)) or ((table := result_of(value) or csv_of(value, place)) and table.length):
        columns = [(column, column.place(place)) for column in table.columns.values()]
        return any(
            _holds_something(cell, at, rules) for column, at in columns if not at.ignore for cell in column.cells
        )
    if type(value) is Node and value.kind == ARRAY:
        return _holds_something(elements(value), place, rules)
    if isinstance(value, str | bytes | bytearray):
        return bool(value) and not wholly_masked(value, rules.masks)
    if type(value) is Node and value.kind in (OPAQUE, CYCLE):
        return True
    return any(_holds_something(item, inner, rules) for _, item, inner in members(value, place))


class Evidence:
    """What the cases of one comparison have shown, kept in constant memory."""

    def __init__(self, rules: Rules, *, parsed: bool = False) -> None:
        self.cases = 0
        self.values = 0
        """Cases that gave a value on both sides."""
        self.rejections = 0
        """Cases that both sides refused, with no output to compare."""
        self.errors: Counter[str] = Counter()
        self.outputs = Variety(rules)
        self.generated = Variety(rules)
        self._references = Variety(rules)
        self._rules = rules
        self._blanks: tuple[object, ...] = (None, b"", "", [], ()) if parsed else (None, b"")
        self.any_output = False
        self.unsupported = 0
        self.any_emptied = False
        """Whether the rules or a normalizer have left nothing of some value."""
        self.any_left = False
        """Whether they have left something of some value."""

    def settled(self, *, generated: bool) -> bool:
        """Whether further agreeing values can only be counted, not change what is known."""
        return self.any_output and self.any_left and self.outputs.varied and (self.generated.varied or not generated)

    def see_value(self, outcome: Outcome, *, generated: bool) -> None:
        self.values += 1
        changed = outcome.argument is not None or _parts(outcome)["files"] is not None
        self.any_output = self.any_output or changed or not self.blank(outcome)
        if not self.any_left:
            self._see_what_is_left(outcome)
        self.outputs.see(outcome)
        if generated:
            self.generated.see(outcome)

    def see_agreeing_reference(self, outcome: Outcome) -> None:
        """The rules may hide how the reference's outputs vary, where the subject always gives the same."""
        if not self.outputs.varied:
            self._references.see(outcome)
            self.outputs.varied_before_rules |= self._references.varied_before_rules and not self._references.varied

    def _see_what_is_left(self, outcome: Outcome) -> None:
        rules = self._rules
        if not (rules.ignore or rules.rewrites or rules.rel_tol_at or rules.rel_tol >= 1 or outcome.raw):
            self.any_left = True
            return
        values = {start: load_frozen(blob) for start, blob in _parts(outcome).items() if blob}
        parts = [(value, rules.at(start, outcome.main_part)) for start, value in values.items()]
        self.any_left = leaves_something(parts, rules)
        normalized = outcome.raw is not None and outcome.raw != digest(outcome.blob or b"")
        self.any_emptied |= not self.any_left and (normalized or leaves_something([(values, STRICT.at())], STRICT))

    def see_error(self, outcome: Outcome, *, agreed: bool) -> None:
        self.rejections += agreed and outcome.kind is Kind.REJECTED
        self.see_problem(outcome.summary)

    def see_problem(self, summary: str) -> None:
        if summary in self.errors or len(self.errors) < _MAX_ERRORS:
            self.errors[summary] += 1

    def blank(self, outcome: Outcome) -> bool:
        if outcome.blob is not None and len(outcome.blob) > 128:
            return False
        value = outcome.value
        if outcome.answers_in and isinstance(value, dict) and "files" not in value:
            value = value.get(outcome.answers_in)
        return any(type(value) is type(blank) and value == blank for blank in self._blanks)

    def reasons(self, floors: Floors) -> Iterator[Hollow]:
        if self.cases < max(floors.min_cases, 1):
            message = f"only {self.cases:,} cases ran, and --min-cases is {floors.min_cases:,}"
            hint = "check the inputs, and any --include, --sample, --shard or --max-time"
            yield Hollow("min-cases", message if self.cases else "nothing was compared: there were no cases", hint)
        elif self.values * 100 < floors.min_values * floors.sound_share * self.cases or self._all_unsupported():
            yield self._too_few_values(floors)
        elif self.unsupported * 100 > floors.max_unsupported * self.cases:
            message = f"{self.unsupported:,} of {self.cases:,} cases could not be compared"
            hint = "give inputs that both sides support, or raise --max-unsupported if so many are meant to be left out"
            commonest = self._commonest(summary for summary in self.errors if summary.startswith(UNSUPPORTED))
            yield Hollow(
                "unsupported", f"{message}, and --max-unsupported is {floors.max_unsupported:g}%", hint, commonest
            )
        elif floors.varied and (reason := self._monotony(floors)):
            yield reason

    def _all_unsupported(self) -> bool:
        return not self.values and bool(self.errors) and all(error.startswith(UNSUPPORTED) for error in self.errors)

    def _commonest(self, summaries: Iterable[str]) -> str | None:
        return min(summaries, key=lambda summary: (-self.errors[summary], summary), default=None)

    def _too_few_values(self, floors: Floors) -> Hollow:
        commonest = self._commonest(self.errors)
        if self.values:
            share = f"{self.values:,} of {self.cases:,} cases"
            message = f"only {share} gave a value on both sides, and --min-values is {floors.min_values:g}%"
            if floors.sound_share < 1:
                message += " of those without a fault"
        else:
            none = "the only case did not give" if self.cases == 1 else f"none of the {self.cases:,} cases gave"
            message = f"nothing was compared: {none} a value on both sides"
        hint = "give inputs that the sides accept, or lower --min-values if refusing them is the point"
        return Hollow("min-values", message, likely_fix(commonest or "") or hint, commonest)

    def _monotony(self, floors: Floors) -> Hollow | None:
        outputs = self.outputs
        if outputs.first is None:
            return None
        if (self.any_emptied and not self.any_left) or (outputs.varied_before_rules and not outputs.varied):
            hint = "narrow the rules, or the normalizer"
            return Hollow(
                "rules",
                "the rules leave nothing to compare: every output became empty, or one and the same value",
                hint,
            )
        if self.rejections >= _VALIDATOR_SHARE * self.cases:
            return None  # the sides sort inputs into accepted and refused, and that is their answer
        if not self.any_output:
            hint = "return the result; what a Python side prints, and a command's stderr, is not compared"
            return Hollow("no-output", f"all {self.values:,} cases gave None or no output, and changed nothing", hint)
        if outputs.first.kind is Kind.REJECTED and outputs.count > 1 and not outputs.varied:
            message = f"all {outputs.count:,} cases were refused with one and the same output"
            return Hollow("one-value", message, "run one case by hand to see why", outputs.first.summary)
        generated = self.generated
        if generated.first and generated.count >= SAME_VALUE_CASES and not generated.varied:
            message = f"all {generated.count:,} generated cases gave the same value: {generated.first.summary}"
            return Hollow("one-value", message, "use a strategy that reaches the other answers")
        one_answer = outputs.count >= SAME_VALUE_CASES and not outputs.varied
        if floors.min_values and one_answer and type(outputs.first.value) is bytes:
            # As when a command prints its usage, and never reads the input.
            hint = (
                "a command that takes a file needs {} among its arguments; if one answer is right, add --min-values 0"
            )
            return Hollow(
                "one-value", f"all {outputs.count:,} cases gave the same bytes: {outputs.first.summary}", hint
            )
        return None


def likely_fix(error: str) -> str | None:
    """What to try where most cases end in this error, if the error shows it."""
    if error.startswith(UNSUPPORTED):
        return "give inputs that both sides support"
    if "TypeError" in error or "AttributeError" in error:
        if "positional argument" in error:
            return "each side gets the input as one argument; try --unpack"
        if "bytes" in error:
            return "corpus files are passed as bytes; try --read text (or --read json, path or bytes)"
        return "check that the inputs have the type that the sides take; see --read and --unpack"
    return None
