"""Holds a command's --help to a document. Standard library of Python 3.9 only."""

from __future__ import annotations

import re

from oracle.adapter import Adapter
from oracle.errors import OracleError
from oracle.worker.laws.wrappers import breach
from oracle.worker.wrappers import Wrapper, innermost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVERY_FLAG = "--help and the document"

# Colours, overstrikes, a man page's fonts and comments, HTML's tags and comments, and addresses.
_MARKUP = re.compile(
    r"""\x1b\[[\d;]*m | .\x08 | \\f[BIRP] | ^\.\\".* | <!--[\s\S]*?--> | </?(?:b|i|em|code|strong|kbd|tt)> | \w+://\S+""",
    re.MULTILINE | re.VERBOSE,
)
_FLAG = re.compile(
    r"""(?:^|(?<=[\s\[(|,`'"*‘“>{])|(?<=\w/)(?=--)|(?<=-\w/)) (--?) (\[no-?\])?
        ((?<=--)[^\W_](?:\w|[-.](?=\w))*|[^\W_](?:\w|-(?=\w))*|[?](?![\w?]))
        (?![\w-])""",  # A word that a line break has cut in two ends in "-".  # noqa: RUF001
    re.MULTILINE | re.VERBOSE,
)
_LINE_START = re.compile(r"[\s|`*>+-]*(?:\.[A-Z]+ )?")


def flags_in(text: str) -> dict[str, str]:
    """Each flag that the text names, with the first line that does."""
    flags: dict[str, str] = {}
    words: dict[str, tuple[str, bool]] = {}
    for line in _MARKUP.sub("", text).replace("\\-", "-").splitlines():
        for found in _FLAG.finditer(line):
            dashes, negation, name = found.groups()
            before, after = line[: found.start()], line[found.end() :]
            is_listed = dashes == "--" or _LINE_START.fullmatch(before) or after.startswith(", -")
            if name[0].isdigit() and not is_listed:
                continue  # In a sentence, -1 is a number.
            if len(name) > 1 and not is_listed:
                words.setdefault(name, (line.strip(), before.endswith("[") and after.startswith("]")))
            else:
                for flag in {dashes + name, dashes + (negation or "").strip("[]") + name}:
                    flags.setdefault(flag, line.strip())
    # Unless it is listed as one flag, -abc is three in a usage line's [-abc], or where each of the three is named.
    for name, (line, in_usage) in words.items():
        letters = [f"-{letter}" for letter in name.rstrip("0123456789")]
        is_bundle = f"-{name}" not in flags and (in_usage or flags.keys() >= set(letters))
        for flag in letters if is_bundle else [f"-{name}"]:
            flags.setdefault(flag, line)
    return flags


class Documented(Wrapper):
    """A case is a flag, which must be in both the help and the document. The case `EVERY_FLAG` lists them."""

    def __init__(self, inner: Adapter, file: str, text: str) -> None:
        super().__init__(inner)
        self._file, self._documented = file, flags_in(text)
        self._offered: dict[str, str] = {}
        self.rewrites_cases = True  # so that no placeholder is looked for in a flag

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return []

    def run(self, flag: str, /) -> object:
        offered = self._offered = self._offered or self._help()
        if flag == EVERY_FLAG:
            return sorted({*offered, *self._documented})
        if flag in offered and flag not in self._documented:
            breach(f"has {flag} in its --help, but not in {self._file}", offered[flag])
        # Many commands leave --help out of their help, and this one has just answered to it.
        elif flag in self._documented and flag not in offered and flag != "--help":
            breach(f"has {flag} in {self._file}, but not in its --help", self._documented[flag])
        return {"--help": flag in offered, self._file: flag in self._documented}

    def reproduction(self, flag: str, /) -> None:
        return None

    def _help(self) -> dict[str, str]:
        command: Any = innermost(self.inner)
        printed = command.help()
        offered = flags_in(printed)
        if not offered.keys() - {"--help"}:
            hint = "--documented needs a command that lists its flags when it is given --help"
            raise OracleError(f"its --help names no flag: {printed.strip()[:200]!r}", hint=hint)
        return offered
