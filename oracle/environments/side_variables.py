"""The environment that a side meets on another machine. A flag that is set only here would go untested there."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from oracle.runner.launch import Launch

_SWITCH = re.compile(r"TZ|LANG|LANGUAGE|LC_.*|PYTHON(DEVMODE|INTMAXSTRDIGITS|IOENCODING|OPTIMIZE|UTF8|WARNINGS)")
_MENTION = re.compile(rb"(?:[\"'$]|\$\{|env\.)([A-Za-z_]\w*)")
_OF_THE_MACHINE = re.compile(
    r".*(PATH|HOME|DIR|PWD|PREFIX|ROOT)|XDG_.*|ORACLE_.*|PYTHONHASHSEED|VIRTUAL_ENV"
    r"|_|CI|COLUMNS|HOSTNAME|LINES|LOGNAME|SHELL|SHLVL|TEMP|TERM|TMP|USER"
)


def switches() -> dict[str, str]:
    """The variables of this process that change what any side does. They hold no place or secret, so they are sent."""
    return {name: value for name, value in os.environ.items() if _SWITCH.fullmatch(name)}


def bearing_on(launch: Launch, sources: Iterable[str], packages: Collection[str]) -> dict[str, str]:
    """The variables that a side's own code names, or that are named after a package of its, as MSGPACK_PUREPYTHON is.

    A value may be a secret, so each comes as a digest that is too short to check a guess against.
    """
    named = set(_MENTION.findall(os.fsencode(str(launch.target))))
    for source in sources:
        with suppress(OSError):
            text = Path(source).read_bytes()
            named.update(() if b"\0" in text else _MENTION.findall(text))
    prefixes = tuple(f"{package.upper()}_" for package in packages)
    return {
        name: hashlib.sha256(os.fsencode(value)).hexdigest()[:4]
        for name, value in {**os.environ, **launch.env}.items()
        if (os.fsencode(name) in named or name.startswith(prefixes))
        and not (_OF_THE_MACHINE.fullmatch(name) or _SWITCH.fullmatch(name))
    }
