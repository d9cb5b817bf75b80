"""Builds the comparisons that a user asks for, whether by flags, the config file, Python, pytest or a stored report.

Settings lie in layers, and each beats those before it: a table of the config file, the profile, what the call or the
command line gives, and pytest's `--oracle-` flags.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, evolve, frozen

from oracle.errors import OracleError
from oracle.inputs.source import Source
from oracle.plan import registry
from oracle.plan.comparison import Comparison
from oracle.plan.config import Config, Table, find_config
from oracle.plan.options.declare import Role, as_flags, build, read_values, specs
from oracle.plan.options.record import Options, names_with, with_bearing
from oracle.plan.sides import Side
from oracle.plan.unused import refuse_unused, refuse_unused_flags
from oracle.support import shell
from oracle.support.current_test import Test
from oracle.triage.conditions import Condition


@frozen(kw_only=True)
class Request:
    """What a user asked for."""

    way: Literal["flags", "keywords", "report"]
    """How `values` were given. Those from a report were checked when its run was planned."""
    sides: Mapping[str, Sequence[Side]] = Factory(dict)
    """Under "subject", "reference" or "check". With none, the config file's comparisons run."""
    values: Mapping[str, object] = Factory(dict)
    """The options that were given, as `read_values` returns them."""
    records: tuple[type, ...] = (Options,)
    """The records that declare those options."""
    inputs: Source | None = None
    known: tuple[tuple[Condition, str], ...] = ()
    config: str | None = None
    profile: str | None = None
    select: Sequence[str] = ()
    """The patterns of -k."""
    only_checks: bool = False
    """Leave out the configured comparisons that are not checks of laws."""
    test: Test | None = None
    root: Path = Factory(Path.cwd)
    """Where the paths of `sides` start, unless the config file names one of them."""


def plan(request: Request) -> list[Comparison]:
    """The comparisons of the request's sides, or else those of the config file."""
    sides = {role: list(given) for role, given in request.sides.items() if given}
    if sides and request.select:
        raise OracleError("-k picks from the config file, so it does not go with sides", hint="drop one or the other")
    bare = [side for given in sides.values() for side in given if side.is_bare_name]
    config = None
    if not sides or request.config or request.profile or (bare and request.way != "report"):
        config = find_config(request.config, request.profile, start=request.test.root if request.test else None)
    if sides:
        return _of_given_sides(request, sides, config)
    if config is None:
        hint = "name two sides, as in: oracle compare orjson:loads json:loads --corpus DIR; or run oracle init"
        raise OracleError("no sides were given, and there is no oracle.toml", hint=hint)
    return _of_config(request, config)


def _of_given_sides(request: Request, sides: dict[str, list[Side]], config: Config | None) -> list[Comparison]:
    root, profile = request.root, Table()
    if config:
        if "subject" in sides and not request.values.get("vote") and "reference" in config.profile.sides:
            root = root if "reference" in sides else config.root
            sides.setdefault("reference", config.profile.sides["reference"])
        if any(config.named(side) is not side for given in sides.values() for side in given):
            root = config.root
        replaced = () if request.inputs is None else (*names_with(Role.INPUTS), *names_with(Role.CORPUS))
        values = {name: value for name, value in config.profile.values.items() if name not in replaced}
        profile = Table(values=_anchored(values, config.root, root, request.records))
    values = _given_values(request, root)
    table = Table(sides, values, own=frozenset(values)).over(profile)
    more: dict[str, Any] = {"inputs": request.inputs, "known": request.known}
    if test := request.test:
        table = _under_pytest(table, config, test)
        rerun = test.rerun(build(Options, table.values).seed)
        more |= {"rerun": rerun, "origin": {"test": test.id}, "variant": test.parameters}
    comparisons = comparisons_for(table, config, root, **more)
    if request.way != "report":
        refuse_unused(comparisons, table.own, checks="check" in sides)
    return comparisons


def _under_pytest(table: Table, config: Config | None, test: Test) -> Table:
    """The table with pytest's flags, which are for all tests and so need not suit this one."""
    sides = [config.named(side) if config else side for given in table.sides.values() for side in given]
    golden = any(side.golden for side in sides)
    flags = {name: value for name, value in test.options.items() if golden or name != "update"}
    table = Table(values=read_values(flags, Options)).over(table)
    return evolve(table, values={"baseline": str(test.root / "oracle-known.json"), **table.values})


def _of_config(request: Request, config: Config) -> list[Comparison]:
    tables = config.select(request.select)
    if request.only_checks and not (tables := {name: each for name, each in tables.items() if "check" in each.sides}):
        hint = 'add check = "SIDE" and a law to a table [comparisons.NAME], or run oracle compare'
        raise OracleError("none of the configured comparisons is a check", hint=hint)
    choice = {name: value for name, value in {"config": request.config, "profile": request.profile}.items() if value}
    flags = as_flags(choice | with_bearing(request.values))
    values, comparisons = _given_values(request, config.root), []
    for name, configured in tables.items():
        table = Table(values={"name": name, **values}).over(configured)
        origin = {"config": os.path.relpath(config.path), "table": name, "profile": request.profile}
        rerun = shell.command(["oracle", "check" if "check" in table.sides else "compare", "-k", name, *flags])
        planned = comparisons_for(table, config, config.root, rerun=rerun, origin=origin)
        if request.way != "report":
            refuse_unused(planned, table.own, checks="check" in table.sides)
        comparisons += planned
    if request.way != "report":
        refuse_unused_flags(comparisons, values.keys(), checks=any("check" in each.sides for each in tables.values()))
    return comparisons


def _given_values(request: Request, root: Path) -> dict[str, object]:
    """A flag's path starts from the current folder, even where the comparison's other paths do not."""
    return _anchored(request.values, Path.cwd() if request.way == "flags" else root, root, request.records)


def _anchored(values: Mapping[str, object], start: Path, root: Path, records: Sequence[type]) -> dict[str, object]:
    """The values, with the paths that begin at `start` made absolute if the comparison's root lies elsewhere."""

    def anchored(name: str, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(anchored(name, item) for item in value)
        if not isinstance(value, str) or value == "-":
            return value
        path = os.path.abspath(start / os.path.expanduser(value))
        is_keyword = name == "corpus" and not os.path.exists(path) and "*" not in value and "/" not in value
        return value if is_keyword else path

    paths = {name for name, spec in specs(*records).items() if spec.path and start != root}
    return {name: anchored(name, value) if name in paths else value for name, value in values.items()}


def comparisons_for(table: Table, config: Config | None, root: Path, **more: Any) -> list[Comparison]:
    """One comparison, or one for each law of a check. `more` is passed on to `Comparison`."""
    sides = {role: [config.named(side) if config else side for side in given] for role, given in table.sides.items()}
    options = build(Options, table.values)
    if "check" in sides:
        from oracle.plan.options.laws import Laws

        for_laws: Callable[..., list[Comparison]] = registry.load("law planner")
        return for_laws(sides["check"][0], build(Laws, table.values), options, root=root, **more)
    for role in ("subject",) if options.vote else ("subject", "reference"):
        if not sides.get(role):
            what = f"comparison {options.name}" if options.name else "the comparison"
            raise OracleError(f"{what} has no {role}", hint="give a subject and a reference, or three sides and vote")
    comparison = Comparison(sides=(*sides["subject"], *sides.get("reference", ())), options=options, root=root, **more)
    has_scenario = any(side.kind == "scenario" for side in comparison.sides)
    return [registry.load("scenario planner")(comparison) if has_scenario else comparison]
