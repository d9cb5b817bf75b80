"""What the commands that run comparisons share: their flags, their plan, and how they end."""

import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import attrs
import click

from oracle.cli import PLANNED
from oracle.engine.result import Result
from oracle.engine.session import run_all
from oracle.errors import OracleError
from oracle.plan.comparison import Comparison
from oracle.plan.config import Table, find_config
from oracle.plan.options.declare import Role, as_flags, flag_name, read_values, specs
from oracle.plan.options.record import names_with, with_bearing
from oracle.plan.planner import comparisons_for
from oracle.plan.sides import as_side
from oracle.report import terminal
from oracle.report.formats import check_paths, write_reports
from oracle.report.unfinished import mark_unfinished
from oracle.state import last_run
from oracle.support import shell
from oracle.worker.loading import BUNDLED

Command = TypeVar("Command", bound=Callable[..., Any])


def flags_of(*records: type) -> Callable[[Command], Command]:
    """Gives a command the records' options, and -k, --config and --profile."""

    def decorate(command: Command) -> Command:
        for field in reversed([field for record in records for field in attrs.fields(record)]):
            spec = field.metadata["spec"]
            names = [*filter(None, [spec.short]), flag_name(field.name), field.name]
            text = spec.help + _default(field.default, spec.metavar) + " Repeatable." * spec.many
            kind = {"metavar": spec.metavar, "multiple": spec.many} if spec.metavar else {"is_flag": True}
            command = click.option(*names, help=text, **kind)(command)
        click.option("--profile", metavar="NAME", help="Use [profiles.NAME]. Default: $ORACLE_PROFILE.")(command)
        click.option("--config", metavar="FILE", help="Default: the nearest oracle.toml or pyproject.toml.")(command)
        return click.option("-k", "select", metavar="NAME", multiple=True, help="Only these configured comparisons.")(
            command
        )

    return decorate


def _default(value: Any, metavar: str | None) -> str:
    if not value and metavar != "N|random":
        return ""
    if metavar == "SIZE":
        value = next(f"{value >> bits}{unit}" for bits, unit in ((30, "GB"), (20, "MB"), (10, "KB")) if value >> bits)
    return f" Default: {f'{value:g}' if isinstance(value, float) else value}{'s' * (metavar == 'TIME')}."


def plan(sides: Mapping[str, Sequence[str]], flags: dict[str, Any], *records: type) -> list[Comparison]:
    """The comparisons of the given sides, by role, or else of the config file."""
    flags = dict(flags)
    select, path, profile = flags.pop("select"), flags.pop("config"), flags.pop("profile")
    given = read_values(
        {name: value for name, value in flags.items() if value not in (False, ())}, *records, where="{flag}"
    )
    names = [name for role in sides.values() for name in role]
    if names and select:
        raise OracleError("-k picks from the config file, so it does not go with sides", hint="drop one or the other")
    wanted = (
        not names
        or path
        or profile
        or os.environ.get("ORACLE_PROFILE")
        or any(":" not in n and n not in BUNDLED for n in names)
    )
    config = find_config(path, profile) if wanted else None
    if names:
        table = Table({role: [as_side(name) for name in each] for role, each in sides.items()}, given)
        named = config and any(name in config.sides for name in names)
        root = config.root if config and named else Path.cwd()
        table = attrs.evolve(table, values=_from_here(given, root, records))
        return comparisons_for(table.over(Table(values=config.profile.values)) if config else table, config, root)
    if config is None:
        hint = "name two sides, as in: oracle compare orjson:loads json:loads --corpus DIR; or run oracle init"
        raise OracleError("no sides were given, and there is no oracle.toml", hint=hint)
    comparisons = []
    chosen_by = as_flags({"config": path} if path else {}) + as_flags({"profile": profile} if profile else {})
    rerun = [*chosen_by, *as_flags(with_bearing(given))]
    for name, table in config.select(select).items():
        table = Table(values={"name": name, **_from_here(given, config.root, records)}).over(table)
        origin = {
            "config": os.path.relpath(config.path),
            "table": name,
            "profile": profile or os.environ.get("ORACLE_PROFILE"),
        }
        command = shell.command(["oracle", "compare", "-k", name, *rerun])
        comparisons += comparisons_for(table, config, config.root, rerun=command, origin=origin)
    return comparisons


def _from_here(values: dict[str, Any], root: Path, records: Sequence[type]) -> dict[str, Any]:
    """A flag's path starts from the current folder, even where the config file's start from its own."""
    if root == Path.cwd():
        return values

    def anchored(name: str, path: str) -> str:
        keyword = path == "-" or (name == "corpus" and not os.path.exists(path) and "*" not in path and "/" not in path)
        return path if keyword else os.path.abspath(path)

    paths = {name: value for name, value in values.items() if specs(*records)[name].path}
    return values | {
        name: tuple(anchored(name, item) for item in value) if isinstance(value, tuple) else anchored(name, value)
        for name, value in paths.items()
    }


def report_paths(comparisons: Sequence[Comparison]) -> dict[str, str]:
    """Where reports should go, checked before any work is done."""
    paths: dict[str, str] = {}
    for comparison in comparisons:
        for form in names_with(Role.REPORT):
            if path := getattr(comparison.options, form):
                path = path if path == "-" else os.path.relpath(comparison.root / path)
                if paths.setdefault(form, path) != path:
                    raise OracleError(f"one run writes one {form} report, not {paths[form]} and {path}", hint="use -k")
    mark_unfinished(paths.items())
    click.get_current_context().meta[PLANNED] = True
    check_paths(paths)
    return paths


def run_and_exit(comparisons: Sequence[Comparison]) -> NoReturn:
    paths = report_paths(comparisons)
    folder = Path.cwd() / last_run.FOLDER
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as when CI cancels a job
    conclude(run_all(comparisons, last=last_run.previous(folder), progress=sys.stderr, keep_going=True), paths)


def conclude(result: Result, paths: Mapping[str, str], *, keep: bool = True) -> NoReturn:
    """Show the result, write its reports and exit with its status. With `keep` it becomes the last run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not cost the reports
    report = dict(result.report)
    only_errors = all(entry["status"] == "error" for entry in report["comparisons"])
    out = sys.stderr if "-" in paths.values() or only_errors else sys.stdout
    try:
        if only_errors:
            from oracle.report.escape import visible

            for error in dict.fromkeys(entry["error"] for entry in report["comparisons"]):
                click.echo(visible(f"error: {error}"), err=True)
        else:
            terminal.show(report, out)
    finally:
        try:
            write_reports(report, paths)
        finally:
            saved = keep and last_run.save(report, Path.cwd())
    if keep and not only_errors and result.status != "agree":
        if saved or "html" in paths:
            click.echo(f"report: {paths.get('html', f'{last_run.FOLDER}/report.html')}", file=out)
        if not saved:
            click.echo(last_run.NOT_SAVED, file=out)
    sys.exit(result.exit_code)
