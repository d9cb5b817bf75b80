"""A worker that is kept from one comparison for the next answers as a new fork would."""

import codecs
import datetime
import decimal
import importlib
import json
import logging
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import uuid
import warnings
from collections.abc import Sized
from operator import methodcaller
from pathlib import Path
from unittest import mock

import pytest

from oracle import compare
from oracle.runner import process
from oracle.runner.kept.description import describe
from oracle.runner.kept.workers import kept
from tests.processes import marked, new_mark, survivors
from tests.support import run_pytest, write

pytestmark = pytest.mark.integration

SIDES = """
import collections, collections.abc, dataclasses, decimal, enum, functools, json, operator, re, urllib.parse, warnings
import helper

RATE, SEEN, TABLE, WORD = 2, [], collections.OrderedDict(a=1, b=2), re.compile("a+")

class Size(enum.Enum):
    SMALL = 1

@dataclasses.dataclass
class Box:
    width: int = 1
    depth = 1
    @functools.cached_property
    def area(self): return self.width**2
    def volume(self): return self.width * self.depth

class Slotted:
    __slots__ = ("a", "b")

SPLIT = operator.methodcaller("split", sep="a")
BOX, SLOTTED = Box(), Slotted()
SLOTTED.a = 1

def scaled(n, by=3): return n * by
def through(module): return module.LIMIT
def nested(n): return nested(n - 1) if n else "bottom"

def survives(call):
    try:
        return call()
    except Exception as error:
        return type(error).__name__

@functools.cache
def cached(n): return []
"""


@pytest.fixture
def sides(folder, monkeypatch):
    write(folder, kept_sides_py=SIDES, helper_py="LIMIT = 1")
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module("kept_sides")
    del sys.modules["kept_sides"], sys.modules["helper"]


@pytest.fixture
def forks(monkeypatch):
    """One item for each fork so far. No worker is waiting at first."""
    compare(abs, lambda n: abs(n), inputs=[1])  # the first comparison of a process keeps nothing
    kept.close()
    made, fork = [], process.fork
    monkeypatch.setattr(process, "fork", lambda: made.append(1) or fork())
    return made


def side_of(sides, expression):
    """A function of the module, which has a file as a user's would."""
    return eval(compile(f"lambda n: (n, {expression})", sides.__file__, "eval"), vars(sides))


def gives(side, expected, **options):
    """Whether the side answers 1 with this. Agreement needs no triage, and so no more forks."""
    return bool(compare(side, lambda n: (n, expected), inputs=[1], jobs=1, **options))


def test_comparisons_of_self_contained_sides_share_two_workers(sides, forks):
    expressions = {"scaled(n)": 3, "Box(2).volume()": 2, "json.dumps(Size.SMALL.value)": "1", "WORD.sub('', 'ab')": "b"}
    for _ in range(3):
        for expression, expected in expressions.items():
            assert gives(side_of(sides, expression), expected)
    assert len(forks) == 2


SUITE = """
import os, oracle, pytest
forks = []
os.register_at_fork(before=lambda: forks.append(1))

@pytest.mark.parametrize("by", range(2, 9))
def test_each(by):
    oracle.assert_agree(lambda n: n * by, lambda n: sum([n] * by), inputs=range(5), jobs=1)

def test_forks():
    assert len(forks) <= 6
"""


def test_the_tests_of_a_users_pytest_run_share_workers(folder, cold):
    write(folder, test_suite_py=SUITE)
    done = run_pytest()
    assert done.returncode == 0, done.stdout


def test_inputs_of_a_self_contained_class_keep_the_workers_few(sides, forks):
    for width in range(10):
        assert compare(lambda box: box.volume(), lambda box: box.width, inputs=[sides.Box(width + 1)], jobs=1)
    assert len(forks) <= 4


def test_an_input_that_can_read_outside_itself_gets_a_new_fork(sides, forks, monkeypatch):
    assert gives(side_of(sides, "RATE"), 2)
    monkeypatch.setenv("HOME", "/elsewhere")
    assert compare(lambda path: str(path.expanduser()), lambda _: "/elsewhere", inputs=[Path("~")])


def room(_):
    try:
        return room(_) + 1
    except RecursionError:
        return 0


def test_a_side_can_recurse_as_deep_in_a_kept_worker_as_in_a_new_fork(forks):
    def agree_below(calls):
        if calls:
            return next(map(agree_below, [calls - 1]))
        return compare(lambda n: room(n), lambda n, _=os.getcwd: room(n), inputs=[1], jobs=1)

    assert [bool(agree_below(calls)) for calls in (0, 0, 3, 1)] == [True] * 4
    assert len(forks) == 5


def test_a_kept_worker_shows_a_disagreement(sides, forks):
    assert gives(side_of(sides, "RATE"), 2)
    [finding] = compare(side_of(sides, "RATE"), lambda n: (n, 3), inputs=[1]).findings
    assert finding.kind == "disagreement"


CHANGES = {
    "RATE": lambda sides, patch: patch.setattr(sides, "RATE", 2.0),
    "SPLIT('1a2b3')": lambda sides, patch: patch.setattr(sides, "SPLIT", methodcaller("split", sep="b")),
    "len(SEEN)": lambda sides, patch: sides.SEEN.append(1),
    "str(TABLE)": lambda sides, patch: sides.TABLE.move_to_end("a"),
    "BOX.volume()": lambda sides, patch: patch.setattr(sides.BOX, "width", 5),
    "Box().volume()": lambda sides, patch: patch.setattr(sides.Box, "depth", 5),
    "survives(lambda: SLOTTED.b)": lambda sides, patch: setattr(sides.SLOTTED, "b", 1),
    "scaled(n)": lambda sides, patch: patch.setattr(sides.scaled, "__defaults__", (4,)),
    "helper.LIMIT": lambda sides, patch: patch.setattr(sides.helper, "LIMIT", 5),
    "through(helper)": lambda sides, patch: patch.setattr(sides.helper, "LIMIT", 5),
    "getattr(helper, 'LIMIT')": lambda sides, patch: patch.setattr(sides.helper, "LIMIT", 5),
    "len(cached(n))": lambda sides, patch: sides.cached(1).append(1),
    "json.dumps([n, n])": lambda sides, patch: patch.setattr(json._default_encoder, "item_separator", ";"),
    "json.dumps(n)": lambda sides, patch: patch.setattr(json.JSONEncoder, "encode", lambda *_: "patched"),
    "round(2.5)": lambda sides, patch: patch.setattr("builtins.round", lambda *_: 3),
    "urllib.parse.urljoin('s3://a/b', 'c')": lambda sides, patch: [
        patch.setattr(urllib.parse, name, [*getattr(urllib.parse, name), "s3"])
        for name in ("uses_relative", "uses_netloc")
    ],
    "str(decimal.Decimal(1) / 3)": lambda sides, patch: patch.setattr(decimal.getcontext(), "prec", 3),
    "isinstance(BOX, collections.abc.Sized)": lambda sides, patch: Sized.register(sides.Box),
    "survives(lambda: nested(1100))": lambda sides, patch: sys.setrecursionlimit(2000),
    "survives(lambda: len(str(10**700)))": lambda sides, patch: sys.set_int_max_str_digits(640),
    "survives(lambda: warnings.warn('old'))": lambda sides, patch: warnings.simplefilter("ignore"),
    "survives(lambda: b'\\xff'.decode('ascii', 'kept'))": lambda sides, patch: codecs.register_error(
        "kept", codecs.replace_errors
    ),
}


@pytest.fixture
def limits():
    depth, digits = sys.getrecursionlimit(), sys.get_int_max_str_digits()
    yield
    sys.setrecursionlimit(depth)
    sys.set_int_max_str_digits(digits)


@pytest.mark.parametrize("expression", CHANGES)
def test_a_change_between_two_comparisons_reaches_the_side(expression, sides, forks, limits):
    side = side_of(sides, expression)
    before = side(1)[1]
    sides.cached.cache_clear()
    assert gives(side, before)
    with pytest.MonkeyPatch.context() as patch:
        CHANGES[expression](sides, patch)
        after = side(1)[1]
        assert repr(after) != repr(before)
        assert gives(side, after)


@pytest.mark.parametrize(
    "expression",
    [
        "SEEN.append(n) or len(SEEN)",
        "setattr(Box, 'depth', Box.depth + 1) or Box.depth",
        "setattr(helper, 'LIMIT', helper.LIMIT + 1) or helper.LIMIT",
        "cached(n).append(n) or len(cached(n))",
    ],
)
def test_what_a_side_changed_in_its_worker_is_gone_in_the_next_comparison(expression, sides, forks):
    side = side_of(sides, expression)
    first = 1 if "append" in expression else 2
    assert [gives(side, first) for _ in range(4)] == [True] * 4


@pytest.mark.parametrize(
    ("changing", "reading", "expected"),
    [
        ("setattr(json.JSONEncoder, 'item_separator', ';')", "json.dumps([1, 2])", "[1, 2]"),
        ("urllib.parse.uses_params.clear()", "urllib.parse.urlparse('http://a/b;c').params", "c"),
        ("setattr(decimal.getcontext(), 'prec', 1)", "str(decimal.Decimal(1) / 4)", "0.25"),
        ("warnings.simplefilter('ignore')", "survives(lambda: warnings.warn('old'))", "UserWarning"),
    ],
)
def test_what_one_side_changed_in_the_standard_library_reaches_no_other(changing, reading, expected, sides, forks):
    assert compare(side_of(sides, changing), side_of(sides, f"{changing} or None"), inputs=[1], jobs=1)
    assert gives(side_of(sides, reading), expected)


def test_a_mock_that_was_there_at_the_fork_may_change_its_answer(sides, forks):
    side = side_of(sides, "json.dumps(n)")
    with mock.patch.object(json.JSONEncoder, "encode") as encode:
        for encode.return_value in ("first", "second"):
            assert gives(side, encode.return_value)


def test_a_change_to_the_class_of_an_input_reaches_the_side(sides, forks, monkeypatch):
    for depth in (1, 5):
        monkeypatch.setattr(sides.Box, "depth", depth)
        assert gives(side_of(sides, "RATE"), 2)
        inputs = [*range(40), sides.Box()]
        assert compare(
            lambda box: getattr(box, "depth", 0), lambda box, to=depth: to * (type(box) is not int), inputs=inputs
        )


@pytest.mark.parametrize(
    "side",
    [
        lambda name: os.environ[name],
        lambda name: open(name).read(),  # noqa: SIM115
        lambda name: __import__(name),
        lambda _: time.time(),
        lambda name, read=open: read(name),
        lambda n, join=os.getcwd: join(),
        mock.Mock(),
        lambda name: os.getenv(name),
        lambda name: os.path.expanduser(name),
        lambda name: sys.modules[name],
        lambda _: sys.getrecursionlimit(),
        lambda _: random.random(),
        lambda _: uuid.uuid4(),
        lambda _: datetime.date.today(),
        lambda _: tempfile.gettempdir(),
        logging.getLogger("side").info,
        Path,
    ],
)
def test_a_side_that_can_see_outside_itself_is_not_self_contained(side):
    assert describe([side]) is None


def test_a_side_that_calls_native_code_of_a_library_is_not_self_contained():
    import numpy
    import orjson
    import pydantic_core

    sides = lambda n: numpy.sqrt(n), orjson.dumps, pydantic_core.Url, pydantic_core.to_json, lambda n: orjson.loads(n)
    assert [describe([side]) for side in sides] == [None] * len(sides)


def test_a_closure_with_state_gets_all_its_cases_in_one_worker(sides, forks):
    def counter():
        seen = []
        return lambda case: seen.append(case) or len(seen)

    assert gives(side_of(sides, "RATE"), 2)
    assert compare(counter(), lambda case: case if type(case) is int else 41, inputs=[*range(1, 41), sides.Box()])


def test_a_hang_in_a_kept_worker_is_pinned_on_its_case(sides, forks):
    def hanging(n):
        while n == 2:
            pass
        return n

    assert gives(side_of(sides, "RATE"), 2)
    [finding] = compare(hanging, lambda n: n, inputs=[1, 2, 3], timeout=0.1, no_shrink=True).findings
    assert (finding.example.input, finding.example.subject.kind) == ("2", "timed out")


def test_a_kept_worker_hands_back_a_warning_in_each_comparison(sides, forks):
    for _ in range(3):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            assert gives(side_of(sides, "warnings.warn('old')"), None)
        assert [str(each.message) for each in caught] == ["old"]
    assert len(forks) == 2


def test_a_waiting_worker_holds_no_port_open(sides, forks):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        assert gives(side_of(sides, "RATE"), 2)
    with socket.create_server(address) as again:
        assert again.getsockname() == address


KILLED = """
import oracle, sides
for side in (sides.a, sides.a, sides.spinning):
    print(side.__name__, flush=True)
    oracle.compare(side, sides.b, inputs=[1, 2], timeout=60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the processes")
def test_no_kept_worker_outlives_a_parent_that_is_killed(folder):
    write(folder, run_py=KILLED, sides_py="def a(n): return n\ndef b(n): return +n\ndef spinning(n):\n while n: pass")
    mark = new_mark()
    with subprocess.Popen([sys.executable, "run.py"], env={**os.environ, **mark}, stdout=subprocess.PIPE) as parent:
        printed = [parent.stdout.readline().strip() for _ in range(3)]
        time.sleep(0.2)
        running = marked(mark)
        parent.kill()
    assert not survivors(mark)
    assert printed == [b"a", b"a", b"spinning"]
    assert len(running) >= 3
