"""Builds the comparisons that a user asks for, whether by flags, the config file, Python, pytest or a stored report.

Settings lie in layers, and each beats those before it: a table of the config file, the profile, what the call or the
command line gives, and pytest's `--oracle-` flags.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from attrs import Factory, evolve, frozen

from oracle.core.results import Recipe
from oracle.errors import OracleError
from oracle.inputs.source import Source
from oracle.plan import registry
from oracle.plan.comparison import Comparison
from oracle.plan.config import Config, Table, find_config
from oracle.plan.grammars import GrammarName
from oracle.plan.options.declare import Role, as_flags, build, flag_name, read_values, specs
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options, names_with, with_bearing
from oracle.plan.scenarios import stepwise
from oracle.plan.sides import Side
from oracle.plan.unused import refuse_unused
from oracle.support import shell
from oracle.support.current_test import Test

if TYPE_CHECKING:
    from oracle.triage.conditions import Condition

_OPENAPI_SEQUENCES = 150
"""Each has about fifty requests."""


@frozen(kw_only=True)
class Request:
    """What a user asked for."""

    way: Literal["flags", "keywords", "report"]
    """How `values` were given. Those from a report were checked when its run was planned."""
    sides: Mapping[str, Sequence[Side]] = Factory(dict)
    """Under "subject", "reference" or "check". With none, the config file's comparisons run."""
    values: Mapping[str, object] = Factory(dict)
    """The options that were given, as `read_values` returns them."""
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
        profile = Table(values=_anchored(values, config.root, root))
    values = _given_values(request, root)
    table = Table(sides, values, own=frozenset(values)).over(profile)
    if not (test := request.test):
        return _built(request, table, config, root, None, Recipe())
    table = _under_pytest(table, config, test)
    return _built(request, table, config, root, test.rerun(build(Options, table.values).seed), Recipe(test=test.id))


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
    stored = request.way == "report"
    choice = {name: value for name, value in {"config": request.config, "profile": request.profile}.items() if value}
    flags = as_flags(choice | with_bearing(request.values))
    values, comparisons = _given_values(request, config.root), []
    for name, configured in tables.items():
        table = Table(values={"name": name, **values}).over(configured)
        origin = Recipe(config=os.path.relpath(config.path), table=name, profile=request.profile)
        rerun = shell.command(["oracle", "check" if "check" in table.sides else "compare", "-k", name, *flags])
        comparisons += _built(request, table, config, config.root, None if stored else rerun, origin)
    if not stored:
        # A flag need not suit each comparison. --no-shrink counts wherever it was set.
        refuse_unused(comparisons, {*values, "no_shrink"})
    return comparisons


def _given_values(request: Request, root: Path) -> dict[str, object]:
    """A flag's path starts from the current folder, even where the comparison's other paths do not."""
    return _anchored(request.values, Path.cwd() if request.way == "flags" else root, root)


def _anchored(values: Mapping[str, object], start: Path, root: Path) -> dict[str, object]:
    """The values, with the paths that begin at `start` made absolute if the comparison's root lies elsewhere."""

    def anchored(name: str, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(anchored(name, item) for item in value)
        if not isinstance(value, str) or value == "-":
            return value
        if name == "grammar":
            grammar = GrammarName.parse(value)
            return str(evolve(grammar, path=grammar.path and str(anchored("", grammar.path))))
        path = os.path.abspath(start / os.path.expanduser(value))
        is_keyword = name == "corpus" and not os.path.exists(path) and "*" not in value and "/" not in value
        is_keyword |= name == "openapi" and "://" in value
        return value if is_keyword else path

    paths = {name for name, spec in specs(Options, Laws).items() if spec.path and start != root}
    return {name: anchored(name, value) if name in paths else value for name, value in values.items()}


def _built(
    request: Request, table: Table, config: Config | None, root: Path, rerun: str | None, origin: Recipe
) -> list[Comparison]:
    """The table's comparison, or one for each law of a check."""
    sides = {role: [config.named(side) if config else side for side in given] for role, given in table.sides.items()}
    defaults = {"max_examples": _OPENAPI_SEQUENCES} if table.values.get("openapi") else {}
    options, is_check = build(Options, {**defaults, **table.values}), "check" in sides
    _refuse_wrong_sides(sides, options)
    whole = Comparison(
        sides=tuple(sides["check"] * 2 if is_check else sides["subject"] + sides.get("reference", [])),
        options=options,
        inputs=request.inputs,
        known=request.known,
        root=root,
        rerun=rerun,
        origin=origin,
        variant=request.test.parameters if request.test else "",
    )
    if all(side.kind == "calls" for side in whole.sides):
        whole = registry.load("call planner")(whole)
    comparisons = registry.load("law planner")(whole, build(Laws, table.values)) if is_check else [stepwise(whole)]
    if request.way != "report":
        refuse_unused(comparisons, table.own)
    return comparisons


def _refuse_wrong_sides(sides: Mapping[str, Sequence[Side]], options: Options) -> None:
    if "check" in sides:
        for name, value in options.values_with(Role.NEEDS_REFERENCE).items():
            if value:
                raise OracleError(f"{flag_name(name)} needs a reference", hint="use it with oracle compare")
        return
    for role in ("subject",) if options.vote else ("subject", "reference"):
        if not sides.get(role):
            what = f"comparison {options.name}" if options.name else "the comparison"
            raise OracleError(f"{what} has no {role}", hint="give a subject and a reference, or three sides and vote")
