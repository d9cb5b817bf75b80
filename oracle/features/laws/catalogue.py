"""Each law as a comparison: what stands on its two sides, and what judges them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from oracle.core.equality import differ
from oracle.core.outcomes import Kind
from oracle.errors import Missing, OracleError
from oracle.features.laws.conduct import Documented, ExitCodes, FailsCleanly, Must, Silent
from oracle.features.laws.fresh import in_fresh_interpreter
from oracle.features.laws.law import Deterministic, Equality, Law, RoundTrips
from oracle.features.laws.restore import SurvivesRestore, require_scenario
from oracle.features.laws.sources import AnswerFiles
from oracle.inputs.listing import matcher, read_text
from oracle.inputs.source import Named, Source, Supply
from oracle.plan.options.declare import Role, changed
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options, names_with
from oracle.plan.scenarios import parsing_steps
from oracle.plan.sides import Side, as_side
from oracle.worker.laws.documented import EVERY_FLAG

# A corpus's answers are for its files as they are: not for one that was shrunk, or broken on purpose.
_AS_GIVEN = {"no_shrink": True, "faults": (), "search": None}
_NO_LABELS = {"labels": None, "require_label": (), "unreachable_label": ()}


@frozen
class Setup:
    """One law as a comparison: its criterion, and its two sides."""

    law: Law
    subject: Side
    reference: Side
    changes: dict[str, Any] = Factory(dict)
    """The options that this law needs otherwise."""
    wanted: Callable[[str], bool] | None = None
    lacks: Missing | None = None
    features: dict[str, dict[str, object]] = Factory(dict)
    inputs: Source | None = None
    """The law's own cases, where it has no use for the check's."""


@frozen
class Check:
    """What the user asked for: a side, the laws to hold it to, and the options."""

    side: Side
    laws: Laws
    options: Options
    root: Path
    source: Callable[[], Source]

    def wrapped(self, wrapper: str, *args: object) -> Side:
        return _wrapped(parsing_steps(self.side, self.options.decoding), wrapper, *args)

    def alone(self, law: Law, subject: Side, wanted: str, **changes: Any) -> Setup:
        """For a law that needs no second outcome."""
        return Setup(law, subject, evolve(self.wrapped("wrappers:Idle", wanted), fresh=False), changes)


def _wrapped(side: Side, wrapper: str, *args: object) -> Side:
    return evolve(side, wrap=(*side.wrap, (f"oracle.worker.laws.{wrapper}", args)))


def setups(check: Check) -> Iterator[Setup]:
    """A setup for each law that the check asks for."""
    for name, value in changed(check.laws).items():
        for each in value if isinstance(value, tuple) else [value]:
            setup = _LAWS[name](check, each)
            yield evolve(setup, wanted=_without_answers(setup.wanted, check.laws.expected))


def _without_answers(wanted: Callable[[str], bool] | None, expected: str | None) -> Callable[[str], bool] | None:
    if not expected:
        return wanted
    return lambda case: not case.endswith(_suffix(expected)) and (wanted is None or wanted(case))


def _suffix(given: str) -> str:
    return f".{given}" if given[0].isalnum() else given


def _name(function: object) -> str:
    if isinstance(function, str):
        return function.rpartition(":")[2]
    return str(getattr(function, "__name__", None) or as_side(function).label)


def _deterministic(check: Check, _: bool) -> Setup:
    side, options = parsing_steps(check.side, check.options.decoding), check.options
    side = evolve(side, env={key: value for key, value in side.env.items() if key != "PYTHONHASHSEED"})
    side = _wrapped(in_fresh_interpreter(side), "wrappers:uncached")
    first, second = (evolve(side, hash_seed=options.seed + offset) for offset in (0, 1))
    errors = "message" if options.errors == "auto" else options.errors
    return Setup(Deterministic("deterministic"), first, second, {"errors": errors})


def _round_trip(check: Check, given: object) -> Setup:
    inverse = as_side(given)
    if inverse.environment or evolve(inverse, name=None, options={}) != Side(inverse.side):
        hint = "give env, cwd, @pip= and the like to the side itself"
        raise OracleError(f"the inverse {inverse.label} runs in the side's own process and environment", hint=hint)
    subject = check.wrapped("wrappers:RoundTrip", inverse.side, dict(inverse.options), inverse.label)
    # Labels would see what came back. Where another law sees the outputs, that is the histogram to show.
    changes = _NO_LABELS if len(changed(check.laws)) > 1 else {}
    reference = evolve(check.wrapped("wrappers:Echo"), fresh=False)
    return Setup(RoundTrips("round trip", inverse.label), subject, reference, changes)


def _idempotent(check: Check, _: bool) -> Setup:
    law = Equality("idempotent", ("twice", "once"), "is not idempotent: a second pass ", "the first")
    return Setup(law, check.wrapped("wrappers:Passes", 2), check.wrapped("wrappers:Passes", 1))


def _invariant(check: Check, function: object) -> Setup:
    name = f"invariant {_name(function)}"
    subject = check.wrapped("relations:Invariant", check.options.decoding, function, name)
    return check.alone(Law(name), subject, f"the {name} holds")


def _relation(check: Check, function: object, *, is_transform: bool = False) -> Setup:
    name = f"relation {_name(function)}"
    law = Equality(name, ("after", "before"), f"breaks the {name}: the transformed input ", "the original")
    # The parts of a relation are named too, so that a lambda among them goes to the worker by value.
    parts = [part for key in ("transform", "holds", "when") if callable(part := getattr(function, key, None))]
    args = check.options.decoding, function, name, is_transform, *parts
    return Setup(law, check.wrapped("relations:Related", *args), check.wrapped("relations:Untransformed", *args))


def _decoding_as(form: str | None, check: Check) -> tuple[str, ...]:
    """The option `parse` with another format for the whole output, and the same for its parts."""
    return (*filter(None, [form]), *check.options.rules.parse_at)


def _answering(check: Check, parse: str) -> Side:
    """Where only the law implies JSON, a str that the side returns may be a value, so it is not parsed."""
    return check.wrapped("wrappers:Answering", parse, bool(check.options.decoding))


def _schema(check: Check, schema: Any) -> Setup:
    from oracle.features.laws.schema import Fits

    parse = check.options.decoding or "json"
    subject = _answering(check, parse)
    setup = check.alone(Law("schema"), subject, "it fits the schema", parse=_decoding_as(parse, check))
    try:
        return evolve(setup, law=Fits("schema", schema, check.root))
    except Missing as missing:
        if check.options.no_skip or not check.options.optional:
            raise
        return evolve(setup, lacks=missing)


def _exit_codes(check: Check, allowed: str) -> Setup:
    return check.alone(ExitCodes("exit codes", allowed), check.wrapped("watchers:Exiting"), f"a status of {allowed}")


def _silent(check: Check, _: bool) -> Setup:
    return check.alone(Silent("silent"), check.wrapped("watchers:Listening"), "silence")


def _fails_cleanly(check: Check, _: bool) -> Setup:
    wanted = "a value, or a rejection with a message"
    is_command = check.side.kind == "cmd"
    law = FailsCleanly("fails cleanly", compares_files=not is_command)
    setup = check.alone(law, check.wrapped("watchers:Fenced"), wanted)
    return evolve(setup, features={"outside writes": {}}) if is_command else setup


def _text_in_json(check: Check, other: object) -> Setup:
    from oracle.features.laws.text_in_json import TextInJson

    sides = check.wrapped("wrappers:AsText"), _wrapped(as_side(other), "wrappers:AsText")
    return Setup(TextInJson("text in JSON"), *sides, {"parse": _decoding_as(None, check)})


def _must(check: Check, glob: str, verb: str, kind: Kind) -> Setup:
    setup = check.alone(
        Must(f"must {verb} {glob}", kind, glob), check.wrapped("wrappers:finishing"), f"it {verb}s", **_AS_GIVEN
    )
    return evolve(setup, wanted=matcher([glob]))


def _expected(check: Check, given: str) -> Setup:
    suffix = _suffix(given)
    parse = check.options.decoding or ("json" if suffix.endswith(".json") else None)
    subject = _answering(check, parse) if parse else check.wrapped("wrappers:AsText")
    supply = Supply(root=check.root, max_archive=check.options.max_archive)
    answers = Side(AnswerFiles(check.source(), suffix, supply, as_bytes=bool(parse)), name=f"*{suffix}")
    rejected = matcher(check.laws.must_reject) if check.laws.must_reject else None
    law = Equality("expected", ("outcome", "expected"), "", "the answer file")
    return Setup(
        law,
        subject,
        answers,
        {**_AS_GIVEN, "parse": _decoding_as(parse, check)},
        rejected and (lambda case: not rejected(case)),
    )


def _restore(check: Check, function: object) -> Setup:
    require_scenario(check.side)
    side = parsing_steps(check.side, check.options.decoding)
    rules = check.options.rules
    subject = _wrapped(side, "restoring:Restoring", function, partial(differ, rules=rules) if rules.names else None)
    return Setup(SurvivesRestore("restore"), subject, side)


def _documented(check: Check, file: str) -> Setup:
    if check.side.kind != "cmd":
        raise OracleError(f"--documented is for a command, and {check.side.label} is none", hint="write cmd:TOOL")
    subject = _wrapped(check.side, "documented:Documented", file, read_text(check.root, file, "document"))
    unused = {name: getattr(Options(), name) for name in (*names_with(Role.INPUTS), *names_with(Role.CORPUS))}
    changes = {**unused, **_AS_GIVEN, **_NO_LABELS, "parse": (), "normalize": (), "min_cases": 1, "sample": None}
    setup = check.alone(Documented("documented"), subject, f"the flags of {file}", **changes)
    return evolve(setup, inputs=Named({EVERY_FLAG: EVERY_FLAG}), features={"each flag": {}})


_LAWS: dict[str, Callable[[Check, Any], Setup]] = {
    "deterministic": _deterministic,
    "round_trip": _round_trip,
    "idempotent": _idempotent,
    "invariant": _invariant,
    "same_under": lambda check, function: _relation(check, function, is_transform=True),
    "relation": _relation,
    "schema": _schema,
    "exit_codes": _exit_codes,
    "silent": _silent,
    "text_in_json": _text_in_json,
    "must_accept": lambda check, glob: _must(check, glob, "accept", Kind.RETURNED),
    "must_reject": lambda check, glob: _must(check, glob, "reject", Kind.REJECTED),
    "expected": _expected,
    "fails_cleanly": _fails_cleanly,
    "restore": _restore,
    "documented": _documented,
}
