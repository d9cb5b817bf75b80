"""Landlock, by which a Linux process gives up rights for good. Unlike an audit hook, it also holds compiled code.

Version 1 holds changing files and running programs, 3 truncating, 4 TCP, 6 signals, 9 named Unix sockets and 10 UDP.
The numbers are those of the kernel's include/uapi/linux/landlock.h.
"""

from __future__ import annotations

import functools
import os
import struct
import sys
from collections.abc import Mapping

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38

_EXECUTE = 1 << 0
WRITE_FILE = 1 << 1
_REMOVE_DIR, _REMOVE_FILE, _MAKE_CHAR, _MAKE_DIR, _MAKE_REG, _MAKE_SOCK, _MAKE_FIFO, _MAKE_BLOCK, MAKE_LINK = (
    1 << bit for bit in range(4, 13)
)
_REFER, _TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = (1 << bit for bit in range(13, 17))
_TCP, _UDP = 0b0011, 0b1100
_ABSTRACT_SOCKETS, _SIGNALS = 0b01, 0b10

_ENTRIES = _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _MAKE_SOCK | _MAKE_FIFO | MAKE_LINK
CHANGE_FILES = WRITE_FILE | _ENTRIES | _REFER | _TRUNCATE

# What each version of the interface adds: rights over files, rights over the network, scopes, and the same in words.
_VERSIONS = {
    1: (_EXECUTE | WRITE_FILE | _ENTRIES | _MAKE_CHAR | _MAKE_BLOCK, 0, 0, ""),
    2: (_REFER, 0, 0, ""),
    3: (_TRUNCATE, 0, 0, "truncating files"),
    4: (0, _TCP, 0, "using TCP"),
    5: (_IOCTL_DEV, 0, 0, ""),
    6: (0, 0, _ABSTRACT_SOCKETS | _SIGNALS, "sending signals"),
    9: (_RESOLVE_UNIX, 0, 0, ""),
    10: (0, _UDP, 0, ""),
}


@functools.cache
def version() -> int:
    """The version of the interface that this kernel offers, or 0 where Landlock is absent or turned off."""
    if sys.platform != "linux" or os.uname().machine.startswith(("alpha", "mips")):  # these number their calls apart
        return 0
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    except (OSError, ImportError):
        return 0


def shortfall() -> str | None:
    """A sentence for the user, where this kernel leaves compiled code free to do the commoner kinds of harm."""
    if not version():
        return "this system has no Landlock, so Python code was kept from doing harm but compiled code was not"
    if lacking := [words for since, (*_, words) in _VERSIONS.items() if words and since > version()]:
        return f"this kernel's Landlock (version {version()}) cannot keep compiled code from {' or '.join(lacking)}"
    return None


def restrict(allowed: Mapping[str, int]) -> None:
    """Give up all that this kernel can withhold, except reading and the rights that `allowed` gives under each path."""
    if not version():
        return
    offered = [rights for since, rights in _VERSIONS.items() if since <= version()]
    files, network, scopes = (sum(column) for column in list(zip(*offered))[:3])
    # An older kernel takes the longer structure too, as long as the fields that it does not know are zero.
    handled = struct.pack("=QQQ", files, network, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, rights in allowed.items():
        place = os.open(path, os.O_PATH)
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & files, place), 0)
        os.close(place)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(function: str, *arguments: int | bytes) -> int:
    import ctypes

    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
