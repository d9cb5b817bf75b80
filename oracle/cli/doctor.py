"""`oracle doctor`: load each side, say what it is, and check that a worker keeps to its protocol."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from attrs import evolve

from oracle.cli.flags import config_flags
from oracle.core.outcomes import DEAD, Kind
from oracle.engine.environments import files_used, recording, unused
from oracle.engine.launching import launch_for, limits_for
from oracle.environments.resolve import Placed, is_command
from oracle.errors import Missing, OracleError
from oracle.plan.config import Config, find_config
from oracle.plan.options.declare import build
from oracle.plan.options.record import Options
from oracle.plan.secrecy import hide_in_error, secrets_of
from oracle.plan.sides import Side, as_side
from oracle.report.escape import one_line, visible
from oracle.runner.launch import Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.values.payload import pack
from oracle.worker.targets import parse_target

_PROBES = {
    "text": "a",
    "null": None,
    "bytes": b"\0\xff",
    "a big integer": 2**70,
    "NaN": float("nan"),
    "text with line separators": "é\r\n\u2028😀",
    "nested values": {"a": [1, 1.5, True]},
    "a long line": "a" * 100_000,
}


@click.command("doctor")
@click.argument("sides", nargs=-1, metavar="[SIDE]...")
@config_flags
def command(sides: tuple[str, ...], select: tuple[str, ...], config: str | None, profile: str | None) -> None:
    """Check that sides load, and print their versions.

    With no sides, it checks those of the configured comparisons. A worker is also sent a few inputs, to check its
    replies; no other side runs a case. Exits 2 where a side fails, unless it is only missing and is optional.
    """
    if sides and select:
        raise OracleError("-k picks from the config file, so it does not go with sides", hint="drop one or the other")
    found = find_config(config, profile)
    healthy = [_examine(*each) for each in (_given(sides, found) if sides else _configured(found, select))]
    raise SystemExit(0 if all(healthy) else 2)


def _given(names: Sequence[str], config: Config | None) -> Iterator[tuple[Side, Options, Path]]:
    for name in names:
        if config and name in config.sides:
            yield config.named(as_side(name)), Options(), config.root
        else:
            yield as_side(name), Options(), Path.cwd()


def _configured(config: Config | None, select: Sequence[str]) -> Iterator[tuple[Side, Options, Path]]:
    if config is None:
        hint = "name a side, as in: oracle doctor 'worker:node side.js'"
        raise OracleError("no sides were given, and there is no oracle.toml", hint=hint)
    seen = []
    for table in config.select(select).values():
        options = build(Options, table.values)
        for side in (config.named(side) for role in sorted(table.sides, reverse=True) for side in table.sides[role]):
            if (side, options.optional) not in seen:
                seen.append((side, options.optional))
                yield side, options, config.root


def _examine(side: Side, options: Options, root: Path) -> bool:
    secrets = secrets_of([side], options.build)
    try:
        # Probes go to the worker as they are, and its replies are not put through any rule.
        launch = evolve(launch_for(side, side.label, options, root), wrap=(), parse=None, normalize=(), labels=None)
        with Runner(limits_for(options, root)) as runner:
            facts = list(_placed(runner, launch) if launch.environment else _facts(runner.pool(launch), launch))
    except OracleError as error:
        hide_in_error(error, secrets)
        excused = isinstance(error, Missing) and options.optional and not options.no_skip
        _say("missing" if excused else "FAILED", side.label, [str(error).removeprefix(f"cannot load {side.label}: ")])
        return excused
    _say("ok", side.label, list(map(secrets.hide, facts)) if secrets else facts)
    return True


def _placed(runner: Runner, launch: Launch) -> Iterator[str]:
    """A side with a suffix loads as well from an installed copy, and then it is not what it was meant to be."""
    assert isinstance(launch, Placed)
    record = runner.scratch / "loaded"
    pool = runner.pool(recording(launch, record))
    yield from _facts(pool, launch)
    for reason in unused(launch, files_used(launch, record, pool.ready().file)):
        if launch.place.revision and not launch.place.release and not is_command(launch):
            raise OracleError(reason.message, hint=reason.hint)
        # A command has not run yet, and a function may import a release only when it is called.
        yield f"note: so far, {reason.message}"


def _facts(pool: Pool, launch: Launch) -> Iterator[str]:
    hello = pool.ready()
    if hello.version or not hello.file:
        yield f"version: {hello.version or 'unknown'}"
    if hello.file:
        yield f"file: {hello.file} (Python {hello.python})"
    yield from (f"note: {note}" for note in hello.notes)
    if parse_target(launch.target).kind == "worker":
        _probe(pool)
        yield f"protocol: the handshake and its replies to {len(_PROBES)} kinds of input are well formed"


def _probe(pool: Pool) -> None:
    """Send each probe alone, and then all at once. They mean nothing to the worker, so any reply will do."""
    for names in [*([name] for name in _PROBES), list(_PROBES)]:
        outcomes = pool.run(names, [pack(_PROBES[name]) for name in names], detailed=len(names) == 1)
        for name, outcome in zip(names, outcomes, strict=True):
            if outcome.kind in DEAD:
                said = "".join(f"\n  | {line}" for line in outcome.stderr.strip().splitlines()[-10:])
                if outcome.kind is Kind.TIMED_OUT:
                    said, hint = "", "end each reply with a newline, and flush it"
                else:
                    hint = 'catch the error, and reply with "rejected" or "failed"'
                raise OracleError(f"when sent {name}: {outcome.message}{said}", hint=hint)


def _say(status: str, name: str, lines: list[str]) -> None:
    click.echo(f"{status:<7} {one_line(name)}")
    click.echo(textwrap.indent(visible("\n".join(lines)), " " * 8))
