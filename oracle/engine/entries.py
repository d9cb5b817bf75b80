"""A finished run as its entries in the JSON report."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import asdict, evolve

from oracle.core.hollow import Floors, Hollow
from oracle.core.results import Counts
from oracle.core.verdict import NORMALIZE, Standing
from oracle.engine.conclusion import added_up, conclude, hollow_reasons
from oracle.engine.extension import Contribution, Ended, Measure
from oracle.engine.run import Run
from oracle.engine.summary import Summary
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import as_flags, changed
from oracle.plan.options.record import with_bearing
from oracle.plan.sides import importable, without_secrets
from oracle.support import shell
from oracle.support.json_records import as_json, to_text
from oracle.triage.symptoms import digest
from oracle.triage.triage import Triaged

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
        **({"law": comparison.law} if comparison.law else {}),
        **more,
    }


class Ending:
    """Collects what the features add for one subject of a run, and concludes its entry."""

    def __init__(self, run: Run, subject: int) -> None:
        self._run, self._subject = run, subject
        self._tally, self._triage = run.tallies[subject], run.triages[subject]
        self._label = run.comparison.labels[subject]
        self._added: dict[str, Contribution] = {}
        self._deferred: dict[str, object] = {}

    def finish(self) -> None:
        """Ask each feature what it adds. Some run the sides again, so the runner must still be open."""
        run, tally = self._run, self._tally
        for name, extension in run.extensions.items():
            added = added_up(self._measures(), run.options, whole=run.whole)
            ended = Ended(
                subject=self._subject,
                cases=tally.evidence.cases,
                disagreed=tally.counts[Standing.DISAGREED],
                unsupported={case for entry in tally.unsupported.values() for case in entry["cases"]},
                cut_short=run.cut_short,
                whole=run.whole,
                census=run.census,
                hollow=hollow_reasons(list(self._hollow()), added, tally.evidence, self._floors()),
                has_findings=lambda: bool(self._triaged().findings),
            )
            self._added[name] = extension.finish(ended)
        if run.options.shard:
            self._deferred = self._for_merge()

    @property
    def timing(self) -> dict[str, object]:
        """The times that the report keeps for this subject."""
        return {
            "subject_seconds": round(self._run.pools[self._subject].seconds, 4),
            "reference_seconds": round(self._run.pools[-1].seconds, 4),
            "earlier_findings_rerun": self._triage.earlier_rerun,
            **{key: value for each in self._added.values() for key, value in each.timing.items()},
        }

    def entry(self, *, interrupted: bool) -> dict[str, Any]:
        """The subject's entry in the report."""
        run, triaged = self._run, self._triaged()
        summary = self._summary(triaged)
        if interrupted:
            summary = evolve(summary, hollow=[Hollow("interrupted", "the run was interrupted")], floors=None)
        heading = blank_entry(run.comparison, self._subject, "", replays=triaged.replays)
        heading["subject"].update(_loaded(run, self._subject))
        if not (run.options.vote or run.comparison.law):
            heading["reference"].update(_loaded(run, -1))
        heading["recipe"] |= {
            "source": run.source.describe(),
            "unpack": run.source.unpack,
            "files": bool(run.source.wrap),
        }
        heading |= {key: value for each in self._added.values() for key, value in each.fields.items()}
        if self._deferred:
            from oracle.engine.shard_format import stored

            heading["shard"] = {**stored(summary), **self._deferred}
        entry = conclude(heading, summary, run.options)
        counts = Counts(**entry["counts"])
        reasons = (run.comparison.criterion.hollow(Hollow(**each), counts) for each in entry["hollow"])
        return entry | {"hollow": list(map(asdict, reasons))}

    def _triaged(self) -> Triaged:
        return self._triage.result([finding for each in self._added.values() for finding in each.findings], self._label)

    def _measures(self) -> dict[str, list[Measure]]:
        return {name: [each.measure] for name, each in self._added.items() if each.measure is not None}

    def _floors(self) -> Floors | None:
        comparison = self._run.comparison
        return None if comparison.replaying else comparison.criterion.floors(comparison.options.floors)

    def _summary(self, triaged: Triaged) -> Summary:
        run, tally = self._run, self._tally
        counts = {name: tally.counts[name] for name in COUNTS}
        counts |= {"known": triaged.known_cases, "flaky": triaged.flaky_cases}
        counts[Standing.DISAGREED] -= triaged.known_cases + triaged.flaky_cases
        return Summary(
            counts={"cases": sum(counts.values()), **counts},
            findings=as_json(triaged.findings),
            known=as_json(triaged.known),
            notes=[*self._notes(), *triaged.notes],
            rules=self._rules(),
            unsupported=[tally.unsupported[key] for key in sorted(tally.unsupported)],
            error_pairs=tally.error_pairs,
            agreed_inputs=tally.collector.agreed.stored() if triaged.findings or run.options.shard else None,
            hollow=list(self._hollow()),
            evidence=tally.evidence,
            floors=self._floors(),
            measures=self._measures(),
            complete=run.whole,
        )

    def _notes(self) -> Iterator[str]:
        run = self._run
        for hello, pool in zip(run.hellos, run.pools, strict=True):
            yield from (*hello.notes, *sorted(pool.notes))
        yield from (*run.supply.notes, *run.notes)
        if run.unshrunk and self._tally.collector.kinds:
            yield run.unshrunk
        yield from (note for each in self._added.values() for note in each.notes)

    def _hollow(self) -> Iterator[Hollow]:
        run, subject, labels = self._run, self._subject, self._run.comparison.labels
        if run.comparison.replaying:
            if self._tally.counts[Standing.UNSUPPORTED]:
                yield Hollow("min-values", "nothing was compared: a side does not support this input")
            return
        twins = [index for index in range(len(labels)) if index != subject and _same_side(run, subject, index)]
        if not run.comparison.criterion.same_sides and twins and (run.options.vote or len(labels) - 1 in twins):
            message = f"{labels[subject]} and {labels[twins[-1]]} are the same code in the same environment"
            yield Hollow("same-sides", message, "name two implementations, or add @git=REV to one")
        yield from run.hollow
        yield from (reason for each in self._added.values() for reason in each.hollow)

    def _rules(self) -> list[dict[str, Any]]:
        options, tally = self._run.options, self._tally
        applied = tally.applied.union(*(each.applied_rules for each in self._added.values()))
        names = options.rules.names
        if options.normalize or NORMALIZE in applied:
            names.append(NORMALIZE)
        return [{"rule": name, "cases": tally.excused[name], "matched": name in applied} for name in names]

    def _for_merge(self) -> dict[str, object]:
        """What a shard's report carries beside its summary, so that a merge can join the findings."""
        from oracle.engine import deferred

        run, triage, added = self._run, self._triage, list(self._added.values())
        name, complete = run.comparison.name_of(self._subject), not (run.cut_short or run.options.sample)
        everywhere = deferred.if_everywhere(
            triage, name, self._label, added, listed=run.source.exhaustive, rerun=run.repeatable
        )
        return {
            "complete": complete,
            "inputs": run.inputs_digest,
            "known": digest(to_text(triage.collector.entries)),
            "ranks": deferred.ranks(triage),
            "if_same_inputs": deferred.if_same_inputs(triage, self._label),
            "if_everywhere": everywhere if complete else [],
        }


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


def _recipe(comparison: Comparison, subject: int) -> dict[str, Any]:
    """Enough to build the comparison again. `sides` is null where it lives only in the process that ran it."""
    options = with_bearing(changed(comparison.options))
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
    if comparison.inputs is not None or comparison.law:
        return None
    return shell.command(
        ["oracle", "compare", *(side.label for side in comparison.sides), *as_flags(recipe["options"])]
    )
