"""The flags that several commands have, and the headings under which the help lists them."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, TypeVar

import attrs
import click

from oracle.plan.options.declare import Role, flag_name, specs
from oracle.plan.options.record import Options, names_with

Command = TypeVar("Command", bound=Callable[..., object])


class Flag(click.Option):
    """An option that the help lists under a heading."""

    def __init__(self, names: Sequence[str], *, heading: str | None, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.heading = heading


class WithHeadings(click.Command):
    """A command whose help lists its many flags in groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, flags in by_heading(self.get_params(ctx)).items():
            with formatter.section(heading):
                formatter.write_dl([row for flag in flags if (row := flag.get_help_record(ctx))])


def by_heading(parameters: list[click.Parameter]) -> dict[str, list[click.Option]]:
    """The flags among a command's parameters, under their headings. Those that have none come first."""
    groups: dict[str, list[click.Option]] = {"Options": []}
    for flag in parameters:
        if isinstance(flag, click.Option):
            groups.setdefault((isinstance(flag, Flag) and flag.heading) or "Options", []).append(flag)
    return groups


def option_flags(*records: type, only: Container[str] | None = None) -> Callable[[Command], Command]:
    """Give a command a flag for each option of the records, or for those that `only` names."""

    def decorate(command: Command) -> Command:
        fields = [field for record in records for field in attrs.fields(record) if only is None or field.name in only]
        headings = dict(_headings(records))
        for field in reversed(fields):
            spec = field.metadata["spec"]
            names = [*filter(None, [spec.short]), flag_name(field.name), field.name]
            text = spec.help + _default(field.default, spec.metavar) + " Repeatable." * spec.many
            kind = {"metavar": spec.metavar, "multiple": spec.many} if spec.metavar else {"is_flag": True}
            command = click.option(*names, cls=Flag, heading=headings[field.name], help=text, **kind)(command)
        return command

    return decorate


def report_flags(command: Command) -> Command:
    """Give a command a flag for each format of report."""
    return option_flags(Options, only=names_with(Role.REPORT))(command)


def saved_report_flag(command: Command) -> Command:
    """Give a command that acts on findings --report."""
    text = (
        "Take the findings from this saved HTML or JSON report, in place of the last run's. "
        "A report names the code to run, so use only one that you trust."
    )
    return click.option("--report", "report_file", metavar="FILE", help=text)(command)


def config_flags(command: Command) -> Command:
    """Give a command -k, --config and --profile."""
    profile = "Apply [profiles.NAME] of the config file. Default: $ORACLE_PROFILE."
    click.option("--profile", metavar="NAME", envvar="ORACLE_PROFILE", help=profile)(command)
    config = "Read this config file. Default: the nearest oracle.toml or pyproject.toml."
    click.option("--config", metavar="FILE", help=config)(command)
    select = "Take only the configured comparisons whose names match. Repeatable."
    return click.option("-k", "select", metavar="NAME", multiple=True, help=select)(command)


def _headings(records: Sequence[type]) -> Iterator[tuple[str, str | None]]:
    for record in records:
        heading = None
        for name, spec in specs(record).items():
            heading = spec.heading or heading
            yield name, heading


def _default(value: object, metavar: str | None) -> str:
    if not value and metavar != "N|random":
        return ""
    if metavar == "SIZE" and isinstance(value, int):
        value = next(f"{value >> bits}{unit}" for bits, unit in ((30, "GB"), (20, "MB"), (10, "KB")) if value >> bits)
    return f" Default: {f'{value:g}' if isinstance(value, float) else value}{'s' * (metavar == 'TIME')}."
