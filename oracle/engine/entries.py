"""A finished run as its entries in the JSON report."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict

from oracle.core.hollow import Hollow
from oracle.core.verdict import NORMALIZE, Standing
from oracle.engine.run import Run
from oracle.engine.tally import Tally
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import as_flags, changed
from oracle.plan.options.record import NO_BEARING
from oracle.plan.sides import importable, without_secrets
from oracle.support import shell

COUNTS = ("agreed", "both_raised", "disagreed", "known", "flaky", "unsupported")


def blank_entry(comparison: Comparison, subject: int, status: str, **more: Any) -> dict[str, Any]:
    recipe = _recipe(comparison, subject)
    return {
        "name": comparison.name_of(subject),
        "status": status,
        "seed": comparison.options.seed,
        "subject": {"name": comparison.labels[subject]},
        "reference": {"name": comparison.reference_label},
        "counts": dict.fromkeys(("cases", *COUNTS), 0),
        "findings": [],
        **({"rerun": rerun} if (rerun := comparison.rerun or _rerun(comparison, recipe)) else {}),
        "recipe": recipe,
        **more,
    }


def entry_for(run: Run, subject: int) -> dict[str, Any]:
    comparison, tally = run.comparison, run.tallies[subject]
    result = run.triages[subject].result(tally.findings, comparison.labels[subject])
    counts = {name: tally.counts[name] for name in COUNTS} | {"known": result.known_cases, "flaky": result.flaky_cases}
    counts[Standing.DISAGREED] -= result.known_cases + result.flaky_cases
    hollow = [] if result.findings else list(_hollow(run, subject))
    notes = [
        *(
            note
            for hello, pool in zip(run.hellos, run.pools, strict=True)
            for note in (*hello.notes, *sorted(pool.notes))
        ),
        *run.supply.notes,
        *tally.notes,
        *result.notes,
    ]
    entry = blank_entry(comparison, subject, "disagree" if result.findings else "hollow" if hollow else "agree")
    entry["subject"].update(_loaded(run, subject))
    if not run.options.vote:
        entry["reference"].update(_loaded(run, -1))
    entry["recipe"]["source"] = run.source.describe()
    entry["recipe"]["unpack"] = run.source.unpack
    entry["recipe"]["files"] = bool(run.source.wrap)
    entry |= {
        "counts": {"cases": sum(counts.values()), **counts},
        "findings": result.findings,
        "known": result.known,
        "hollow": [asdict(reason) for reason in hollow],
        "notes": list(dict.fromkeys(notes)),
        "rules": _rules(run, tally),
        "unsupported": [tally.unsupported[key] for key in sorted(tally.unsupported)],
        "replays": result.replays,
        **tally.extra,
    }
    if tally.error_pairs:
        entry["error_pairs"] = error_pairs(tally.error_pairs)
    if result.findings or run.options.shard:
        entry["agreed_inputs"] = tally.collector.agreed.stored()
    return comparison.criterion.reported(entry)


def error_pairs(counts: Mapping[tuple[str, str], int]) -> list[dict[str, str | int]]:
    """The commonest first."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"subject": ours, "reference": theirs, "count": count} for (ours, theirs), count in ranked]


def _hollow(run: Run, subject: int) -> Iterator[Hollow]:
    tally, criterion = run.tallies[subject], run.comparison.criterion
    if run.interrupted:
        yield Hollow("interrupted", "the run was interrupted")
        return
    if run.comparison.replaying:
        if tally.counts[Standing.UNSUPPORTED]:
            yield Hollow("min-values", "nothing was compared: a side does not support this input")
        return
    twins = [index for index in range(len(run.launches)) if index != subject and _same_side(run, subject, index)]
    if not criterion.same_sides and twins and (run.options.vote or len(run.launches) - 1 in twins):
        message = f"{run.comparison.labels[subject]} and {run.comparison.labels[twins[-1]]} are the same code"
        yield Hollow(
            "same-sides", f"{message} in the same environment", "name two implementations, or add @git=REV to one"
        )
    yield from tally.hollow
    yield from tally.evidence.reasons(criterion.floors(run.options.floors))


def _same_side(run: Run, a: int, b: int) -> bool:
    def identity(index: int) -> tuple[object, ...]:
        launch = run.launches[index]
        settings = launch.environment, launch.env, launch.cwd, launch.wrap, launch.fresh, launch.hash_seed
        return run.hellos[index].identity, *settings

    ours, theirs = run.launches[a], run.launches[b]
    same_target = ours.target is theirs.target or (isinstance(ours.target, str) and ours.target == theirs.target)
    return identity(a)[1:] == identity(b)[1:] and (
        identity(a)[0] == identity(b)[0] or (same_target and ours.options == theirs.options)
    )


def _loaded(run: Run, index: int) -> dict[str, Any]:
    hello = run.hellos[index]
    return {"version": hello.version, "file": hello.file and _shortened(hello.file), "python": hello.python}


def _shortened(path: str) -> str:
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def _rules(run: Run, tally: Tally) -> list[dict[str, Any]]:
    names = run.rules.names
    if run.options.normalize or NORMALIZE in tally.applied:
        names.append(NORMALIZE)
    return [{"rule": name, "cases": tally.excused[name], "matched": name in tally.applied} for name in names]


def _recipe(comparison: Comparison, subject: int) -> dict[str, Any]:
    """Enough to build the comparison again. `sides` is null where it lives only in the process that ran it."""
    options = {name: value for name, value in changed(comparison.options).items() if name not in NO_BEARING}
    functions = [
        importable(function) for function in (*options.get("normalize", ()), *filter(None, [options.get("labels")]))
    ]
    if "labels" in options:
        options["labels"] = functions[-1]
    if "normalize" in options:
        options["normalize"] = functions[: len(options["normalize"])]
    sides = [side.as_table() for side in comparison.sides]
    # Reports get passed around, so they never hold what may be a secret. The config file still does.
    secret = any(side.may_hold_secrets for side in comparison.sides)
    if "build" in options and without_secrets(options["build"]) != options["build"]:
        secret, options["build"] = True, without_secrets(options["build"])
    return {
        "sides": None if secret or None in sides or None in functions else sides,
        "subject": subject,
        "options": {name: list(value) if isinstance(value, tuple) else value for name, value in options.items()},
        "root": os.path.relpath(comparison.root),
        "baseline": os.path.relpath(comparison.baseline),
        **comparison.origin,
    }


def _rerun(comparison: Comparison, recipe: dict[str, Any]) -> str | None:
    if comparison.inputs is not None:
        return None
    return shell.command(
        ["oracle", "compare", *(side.label for side in comparison.sides), *as_flags(recipe["options"])]
    )
