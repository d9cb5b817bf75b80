"""Turns a check into comparisons, one for each law."""

from collections import Counter

from attrs import evolve

from oracle.errors import OracleError
from oracle.features.laws.catalogue import Check, Setup, setups
from oracle.features.laws.sources import rereadable
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import as_flags, changed, flag_name, specs
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options, with_bearing
from oracle.plan.scenarios import is_scenario
from oracle.plan.sides import Side, as_side, importable
from oracle.support import shell


def comparisons_for_laws(whole: Comparison, laws: Laws) -> list[Comparison]:
    """A comparison for each law. `whole` has the check's side twice, with its options and inputs."""
    side, options, inputs = whole.sides[0], whole.options, whole.inputs
    _refuse_misuse(laws, options)
    chosen = list(setups(Check(side, laws, options, whole.root, whole.source)))
    if options.faults and all(setup.changes.get("faults") == () for setup in chosen):
        hint = "add a law that holds for any input, such as --fails-cleanly"
        raise OracleError("a corpus's answers say nothing of the inputs that --faults makes", hint=hint)
    if len(chosen) > 1 and inputs is not None:
        inputs = rereadable(inputs)
    shared = evolve(options, max_time=options.max_time and options.max_time / len(chosen))
    table, values = _public(side), _as_json(laws)
    origin = evolve(whole.origin, check=table if values else None, laws=values or {})
    rerun = whole.rerun or (_command(side, values, options) if table and values and inputs is None else None)
    steps: dict[str, dict[str, object]] = {"scenario inputs": {}} if is_scenario(side) else {}
    return [
        evolve(
            whole,
            sides=(setup.subject, setup.reference),
            options=evolve(shared, **setup.changes),
            criterion=setup.law,
            law=name,
            inputs=setup.inputs or inputs,
            rerun=rerun,
            features={**steps, **setup.features, "law inputs": {"wanted": setup.wanted, "lacks": setup.lacks}},
            origin=origin,
        )
        for name, setup in zip(_distinct_names(chosen), chosen, strict=True)
    ]


def _refuse_misuse(laws: Laws, options: Options) -> None:
    if not changed(laws):
        what = f"the check {options.name}" if options.name else "the check"
        raise OracleError(f"{what} has no law", hint=f"choose from: {', '.join(map(flag_name, specs(Laws)))}")
    for name in ("deterministic", "silent") if options.in_process else ():
        if getattr(laws, name):
            raise OracleError(f"{flag_name(name)} needs worker processes", hint="drop --in-process")


def _distinct_names(chosen: list[Setup]) -> list[str]:
    seen, names = Counter[str](), []
    for setup in chosen:
        seen[setup.law.name] += 1
        names.append(setup.law.name + f" ({seen[setup.law.name]})" * (seen[setup.law.name] > 1))
    return names


def _public(side: Side) -> dict[str, object] | None:
    """The side for a report, unless it lives only in this process or may hold a secret."""
    return None if side.may_hold_secrets else side.as_table()


def _as_json(laws: Laws) -> dict[str, object] | None:
    """None where a part of them lives only in this process."""
    values: dict[str, object] = {}
    for name, value in changed(laws).items():
        if name in ("round_trip", "text_in_json"):
            table = _public(as_side(value))
            values[name] = table["side"] if table and len(table) == 1 else table
        elif isinstance(value, tuple):
            named = list(map(importable, value))
            values[name] = None if None in named else named
        else:
            values[name] = importable(value) if callable(value) else value
    return None if None in values.values() else values


def _command(side: Side, laws: dict[str, object], options: Options) -> str | None:
    flags = laws | with_bearing(changed(options))
    words = [item for value in flags.values() for item in (value if isinstance(value, tuple | list) else [value])]
    if not all(isinstance(word, str | int | float) for word in words):
        return None
    return shell.command(["oracle", "check", side.name or Side(importable(side.side) or "").label, *as_flags(flags)])
