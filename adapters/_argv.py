"""From the command line in a side string to the arguments of a process. No shell is involved.

A file is also found after `--option=`, and a folder after Java's `-cp`. A case's key in double quotes could be ours or
the command's, so it is an error. So is one in single quotes, if the command does not read stdin.
"""

import os
import re
import shlex
import shutil
from itertools import takewhile
from typing import Any

from oracle import OracleError, Unavailable, Unsupported, context
from oracle.adapters._payload import FIELD, as_bytes, field
from oracle.worker.written.events import CLASS_PATH_OPTIONS

# Quoted and escaped text comes first, so the other two alternatives match only outside quotes.
_TOKEN = re.compile(
    rf"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|{FIELD}|(?<!\S)(?P<operator>\|\|?|&&?|;|<|\d?>\S*)(?!\S)""", re.DOTALL
)
_MARK = "\0"  # Stands around a placeholder's key. No real argument can hold it.
_FILE = re.compile(r"\{\{\}\}|\{\}")


def split(command: str) -> list[str]:
    """The words of a command line, split as a POSIX shell would, but with nothing expanded."""
    for token in _TOKEN.finditer(command):
        if token["operator"]:
            raise OracleError(
                f"{token['operator']!r} needs a shell, and the command {command!r} is run without one",
                hint=f"quote it if it is an argument, or run: sh -c {shlex.quote(command)}",
            )
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise OracleError(f"cannot read the command {command!r}: {error}", hint="check its quotes") from None
    if not words:
        raise OracleError("the command is empty", hint="name a program after the colon")
    return words


def locate(program: str) -> str:
    """The program's absolute path. Links are not followed, since many programs go by the name they are called."""
    path = os.path.expanduser(program)
    if os.sep in path:
        path = os.path.join(context.root, path)
    if found := shutil.which(path):
        return os.path.abspath(found)
    if os.sep in path and os.path.exists(path):
        raise OracleError(f"{program} is not an executable file", hint="chmod +x it, or name its interpreter first")
    if re.match(r"\w+=", program):
        raise OracleError(f"{program!r} is not a program", hint=f"to set a variable, write: env {program} ...")
    local = os.path.isfile(os.path.join(context.root, program))
    hint = f"write ./{program} for the file in this folder" if local else "install it, or give its path"
    raise Unavailable(f"the program {program!r} was not found: {hint}")


def launchable(command: str) -> list[str]:
    """The arguments that start a long-lived program in `context.root`."""
    program, *arguments = split(command)
    return [locate(program), *arguments]


def canonical(argv: list[str]) -> str:
    """One spelling for command lines that run the same thing, such as `/bin/cat ./a` and `cat a`."""
    folder, name = os.path.split(argv[0])
    paths = (os.path.abspath(os.path.join(context.root, word)) for word in argv[1:])
    arguments = [path if os.path.isfile(path) else word for word, path in zip(argv[1:], paths, strict=True)]
    return shlex.join([os.path.join(os.path.realpath(folder), name), *arguments])


class Template:
    """A command line that runs in another folder, with `{}` for the input file and `{key}` for parts of a case."""

    def __init__(self, command: str) -> None:
        self.program = split(command)[0]
        self.executable = locate(self.program)
        self.files: list[str] = []
        """The user's files that the arguments name."""

        self.relative_names: set[str] = set()
        """How the arguments spelt those of the user's files and folders that were made absolute."""

        words = shlex.split(_TOKEN.sub(lambda token: f"{_MARK}{token[1]}{_MARK}" if token[1] else token[0], command))
        # Each argument is text, key, text, ..., text.
        self._arguments = [self._anchor(word, words[at]).split(_MARK) for at, word in enumerate(words[1:])]
        self.keys = [key for pieces in self._arguments for key in pieces[1::2]]
        self.takes_file = any("{}" in _FILE.findall(word) for word in words[1:])
        self._double_quoted = {
            key for token in _TOKEN.finditer(command) if token[0][0] == '"' for key in re.findall(FIELD, token[0])
        }
        self.literal_keys = set(re.findall(r"(?<!\$)\{([^{}]+)\}", " ".join(words[1:])))
        """What stands in braces that are passed on as they are."""

    def _anchor(self, word: str, previous: str) -> str:
        """Make a word that names one of the user's files absolute."""
        option, name = word.split("=", 1) if word.startswith("-") and "=" in word else ("", word)
        if _MARK in name or "{}" in name:
            return word
        path = os.path.abspath(os.path.join(context.root, name))
        if os.path.isfile(path):
            self.files.append(path)
        # A bare word that matches a folder is more often a subcommand, a module or jq's `.` than that folder.
        elif not (os.path.isdir(path) and (os.sep in name or previous in CLASS_PATH_OPTIONS)):
            return word
        if os.path.isabs(name):
            return word
        self.relative_names.add(os.path.normpath(name))
        return f"{option}={path}" if option else path

    def fixed(self) -> list[str]:
        """The program and its arguments, up to the first that a case has a part in."""
        plain = takewhile(
            lambda pieces: len(pieces) == 1 and "{}" not in pieces[0] and pieces != ["--"], self._arguments
        )
        return [self.executable, *(pieces[0] for pieces in plain)]

    def fill(self, case: Any, file_name: str) -> list[str]:
        """The arguments for one case, or with None as they were written. A value stays inside its own argument."""
        if isinstance(case, dict) and (unclear := sorted(self._double_quoted.intersection(case))):
            raise OracleError(
                f"{{{unclear[0]}}} is in double quotes, so it could be the case's key or the command's own text",
                hint="leave it unquoted to fill it from the case, or put it in single quotes to pass it as it is",
            )
        argv = [self.executable]
        for pieces in self._arguments:
            if len(pieces) == 1 and "{}" not in pieces[0]:
                argv += pieces
                continue
            texts = [_FILE.sub(lambda found: file_name if found[0] == "{}" else "{}", text) for text in pieces[::2]]
            keys = pieces[1::2]
            if not keys or case is None:
                argv.append(_weave(texts, [f"{{{key}}}" for key in keys]))
                continue
            values = [field(case, key) for key in keys]
            if texts == ["", ""] and isinstance(values[0], list | tuple):
                argv += map(_argument, values[0])
                continue
            word = _weave(texts, [_argument(value) for value in values])
            if word.startswith("-") and not texts[0] and "--" not in argv and not isinstance(values[0], int | float):
                raise Unsupported(
                    f"{{{keys[0]}}} starts with '-' and would be read as an option: "
                    f"write `-- {{{keys[0]}}}` or `--name={{{keys[0]}}}`, or give options as a list"
                )
            argv.append(word)
        return argv


def _weave(texts: list[str], values: list[str]) -> str:
    return "".join(text + value for text, value in zip(texts, [*values, ""], strict=True))


def _argument(value: object) -> str:
    data = os.fsencode(os.path.abspath(value)) if isinstance(value, os.PathLike) else as_bytes(value)
    if b"\0" in data:
        raise Unsupported("an argument cannot hold a NUL character")
    return os.fsdecode(data)
