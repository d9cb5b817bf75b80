"""The secrets of one comparison, and the places outside its answers where they could show."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.results import ComparisonResult, LoadedSide
from oracle.errors import OracleError
from oracle.plan.sides import Side, without_secrets
from oracle.runner.masking import Mask
from oracle.worker.targets import WEB, parse_target

if TYPE_CHECKING:
    from oracle.support.secrets import Secrets
    from oracle.triage.known_entry import Entry

_SHORTEST = 4
"""Anything shorter is hidden in a side's name only. In answers it would turn up by chance."""


def secrets_of(sides: Sequence[Side], *others: str | None) -> Secrets | None:
    """None where there are none, and so nothing to spend time on."""
    found = {secret for side in sides for secret in credentials_of(side, *others) if len(secret) >= _SHORTEST}
    if not found:
        return None
    from oracle.support.secrets import Secrets

    secrets = Secrets()
    secrets.add(*found)
    return secrets


def can_be_masked(side: Side) -> bool:
    """False where one of the side's credentials is too short to be found in what the side says."""
    return all(len(secret) >= _SHORTEST for secret in credentials_of(side))


def credentials_of(side: Side, *others: str | None) -> Iterator[str]:
    """The credentials in a side's command, environment and options, and in other commands and URLs of the run."""
    given = side.side if isinstance(side.side, str) else getattr(side.side, "name", None)
    texts = [*(side.parts if isinstance(side.side, str) else [given]), side.build, side.serve, *others]
    commands = [text for text in texts if isinstance(text, str) and (" " in text or "://" in text)]
    settings = [side.env, side.options, side.side.keywords if isinstance(side.side, functools.partial) else {}]
    settings += [argument for _, arguments in side.wrap for argument in arguments if isinstance(argument, dict)]
    if commands or any(settings):
        from oracle.support.credentials import in_command, in_settings

        env = {**os.environ, **side.env}
        yield from (secret for command in commands for secret in in_command(command, env))
        yield from in_settings(settings, env)


def mask_for(side: Side, secrets: Secrets) -> Mask:
    """The mask for a side's answers. Goldens, services and databases have marked their own secrets already."""
    plays_on_http = side.kind == "scenario" and parse_target(side.argument).kind in WEB
    return Mask(secrets, has_marks=plays_on_http or side.kind in ("golden", "sql", *WEB))


def hidden(entry: ComparisonResult, secrets: Secrets | None) -> ComparisonResult:
    """The entry with *** for each secret in the parts that may quote a side's settings. Answers are masked earlier."""
    if not secrets:
        return entry

    def hide(text: str | None) -> str | None:
        return text and secrets.hide(text)

    def side(loaded: LoadedSide | None) -> LoadedSide | None:
        return loaded and evolve(loaded, version=hide(loaded.version), file=hide(loaded.file))

    return evolve(
        entry,
        subject=side(entry.subject),
        reference=side(entry.reference),
        rerun=hide(entry.rerun),
        notes=tuple(map(secrets.hide, entry.notes)),
        hollow=tuple(
            Hollow(each.check, secrets.hide(each.message), hide(each.hint), hide(each.commonest))
            for each in entry.hollow
        ),
    )


def hide_in_error(error: OracleError, secrets: Secrets | None) -> None:
    """Put *** for each secret in an error's message and hint."""
    if secrets:
        error.message, error.hint = secrets.hide(error.message), error.hint and secrets.hide(error.hint)
        error.args = (error.message,)


def is_named(entry: Entry, name: str) -> bool:
    """Whether a known finding is this comparison's. Version 1 left a command's credentials in the name."""
    return entry.comparison == name or ("***" in name and without_secrets(entry.comparison) == name)
