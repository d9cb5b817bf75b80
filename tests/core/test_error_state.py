"""What a caller can read from an error."""

import threading
from types import SimpleNamespace

import pytest

from oracle.values.error_state import state_of, summary_of
from oracle.values.messages import message_of


class Refused(ValueError):
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Coded(Exception):
    pass


class Unreadable(Exception):
    @property
    def code(self):
        raise LookupError

    def __str__(self):
        raise LookupError


LOCKED = SimpleNamespace(status=404, lock=threading.Lock())
STATES = {
    "public attributes": (Refused(code=1, _hidden=2, msg="no", retry=print), {"code": 1, "caught_by": ("ValueError",)}),
    "a property that raises": (Unreadable(), {"code": {"raises": "LookupError"}}),
    "an exit status": (SystemExit(3), {"code": 3}),
    "an exit with a message": (SystemExit("no"), {"code": 1}),
    "an error number": (OSError(2, "gone"), {"errno": 2}),
    "a missing key": (KeyError("id"), {"args": ("id",)}),
    "arguments that are not wording": (Coded("no", 7), {"args": (7,)}),
    "a group, in any order": (
        ExceptionGroup("", [ValueError(), TypeError()]),
        {"exceptions": [{"raises": "TypeError"}, {"raises": "ValueError"}]},
    ),
    "an object with a lock": (
        Refused(response=LOCKED),
        {"response": SimpleNamespace(status=404), "caught_by": ("ValueError",)},
    ),
}


@pytest.mark.parametrize(("error", "state"), STATES.values(), ids=STATES)
def test_an_errors_state_is_what_a_caller_can_read(error, state):
    assert state_of(error, messages=False) == state


def test_a_message_is_kept_without_addresses_where_messages_count():
    summary = summary_of(ValueError("<A at 0x7f00aa11bb22>"), messages=True)
    assert summary == {"raises": "ValueError", "message": "<A at 0x…>"}


def test_a_message_that_cannot_be_read_says_so():
    assert message_of(Unreadable()) == "(its message cannot be read)"


def test_long_messages_are_cut_and_still_differ_by_their_ends():
    ours, theirs = (message_of(ValueError("x" * 30_000 + end)) for end in "ab")
    assert ours != theirs
    assert len(ours) < 21_000
