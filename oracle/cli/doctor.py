"""`oracle doctor`: load each side, say what it is, and check that a worker keeps to its protocol."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oracle.errors import OracleError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from oracle.runner.launch import Launch
    from oracle.runner.pool import Pool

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
def command(sides: tuple[str, ...]) -> None:
    """Check that sides load, and print their versions."""
    from oracle.runner.launch import Launch

    raise SystemExit(0 if all([_examine(Launch(target=side, name=side), Path.cwd()) for side in sides]) else 2)


def _examine(launch: Launch, root: Path) -> bool:
    from oracle.runner.launch import Limits
    from oracle.runner.loop import Runner

    try:
        with Runner(Limits(root=root)) as runner:
            facts = list(_facts(runner.pool(launch)))
    except OracleError as error:
        _say("FAILED", launch.name, [str(error).removeprefix(f"cannot load {launch.name}: ")])
        return False
    _say("ok", launch.name, facts)
    return True


def _facts(pool: Pool) -> Iterator[str]:
    hello = pool.ready()
    yield f"version: {hello.version or 'unknown'}"
    if hello.file:
        yield f"file: {hello.file} (Python {hello.python})"
    yield from (f"note: {note}" for note in hello.notes)
    if hello.identity.startswith("worker:"):
        _probe(pool)
        yield f"protocol: the handshake and its replies to {len(_PROBES)} kinds of input are well formed"


def _probe(pool: Pool) -> None:
    """Any reply will do, since the probes mean nothing to the worker. Each goes alone, and then all at once."""
    from oracle.core.outcomes import DEAD, Kind
    from oracle.core.values.payload import pack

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
    from oracle.report.escape import one_line, visible

    click.echo(f"{status:<7} {one_line(name)}")
    click.echo(textwrap.indent(visible("\n".join(lines)), " " * 8))
