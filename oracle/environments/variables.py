"""The environment variables that bear on a build, for the keys of caches."""

import os
import re
from collections.abc import Mapping

# These tell one shell, terminal or test from the next. Any other variable may be read by a compiler or a script.
_OF_THE_SESSION = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOWID|STY|COLORTERM|PS\d|GPG_TTY|PYTHONHASHSEED"
    r"|(TERM|TMUX|HIST|SSH_|DBUS_|XDG_SESSION_|ITERM_|VSCODE_|ORACLE_|PYTEST_|COV_CORE_).*"
)


def lasting(variables: Mapping[str, str], command: str = "") -> list[tuple[str, str]]:
    """The variables that may decide what a build gives: those that its command names, and any not of the session."""
    named = set(re.findall(r"\$\{?(\w+)", command)) - {"PWD"}
    return sorted(item for item in variables.items() if item[0] in named or not _OF_THE_SESSION.fullmatch(item[0]))


def installed_programs(variables: Mapping[str, str]) -> list[tuple[str, int]]:
    """When each folder on PATH last changed. Installing or upgrading a tool changes its folder."""
    return [(folder, os.stat(folder).st_mtime_ns) for folder in os.get_exec_path(variables) if os.path.isdir(folder)]
