"""Telling a command that broke from one that refused its input. Both exit with a status other than 0.

A status of 128 plus SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL or SIGSEGV is how a shell reports a death by that signal,
so the command side counts it as a crash.
"""

import re

from oracle import Failed

_PYTHON_START = re.compile(r"^(?:  \+ Exception Group )?Traceback \(most recent call last\):$", re.MULTILINE)
_PYTHON_ERROR = re.compile(r"^(?:  \| )?(?P<kind>[A-Za-z_][\w.<>]*)(?:: (?P<message>.*))?$", re.MULTILINE)
_JAVA = re.compile(r'^Exception in thread "[^"\n]*" (?P<kind>[\w.$]+)(?:: (?P<message>.*))?$', re.MULTILINE)
_RUST = re.compile(r"^thread '[^'\n]*'(?: \(\d+\))? (?P<kind>panic)ked at (?:.*:\n)?(?P<message>.*)", re.MULTILINE)
_GO = re.compile(r"^(?P<kind>panic|fatal error): (?P<message>.*)", re.MULTILINE)
_GO_STACK = re.compile(r"^goroutine \d+ .*\]:$", re.MULTILINE)
_NODE = re.compile(r"^(?P<kind>\w*(?:Error|Exception))(?: \[\w+\])?(?:: (?P<message>.*))?$", re.MULTILINE)
_NODE_END = re.compile(r"^Node\.js v[\d.]+\s*\Z", re.MULTILINE)


def failure(stderr: str) -> Failed | None:
    """The uncaught exception or panic that a command's stderr shows, if any."""
    found = _JAVA.search(stderr) or _RUST.search(stderr)
    if not found and (starts := list(_PYTHON_START.finditer(stderr))):
        found = _PYTHON_ERROR.search(stderr, starts[-1].end())  # The last of a chain is the one that ended it.
    if not found and _GO_STACK.search(stderr):
        found = _GO.search(stderr)
    if not found and _NODE_END.search(stderr):
        found = _NODE.search(stderr)
    return Failed(found["message"] or "", kind=found["kind"].rpartition(".")[2]) if found else None
