"""What `oracle record` makes of the code that calls a package."""

import json
import subprocess
import sys

import pytest

from oracle.worker.diff.recorder import SAMPLED
from tests.support import oracle, write

pytestmark = pytest.mark.integration

BANK = """
import warnings

class Account:
    def __init__(self, clock=None):
        self._cents, self._clock = 0, clock
    def pay(self, cents):
        self._cents += cents
    @property
    def cents(self):
        return self._cents
    def time(self):
        return self._clock.now
    def __add__(self, other):
        return self._cents + other

def times(factor):
    return lambda number: number * factor

def total(numbers):
    return sum(numbers)

def apply(function, value):
    return function(value)

def old():
    warnings.warn("old", DeprecationWarning, stacklevel=2)

def _secret():
    return 1
"""

TESTS = """
import gc, unittest, weakref
import pytest
import bank

class Clock:
    now = 0
    def tick(self):
        self.now += 1

def test_history():
    account = bank.Account()
    account.pay(5)
    assert account.cents == 5
    assert account + 2 == 7

def test_closure():
    assert bank.times(3)(4) == 12

def test_iterator():
    numbers = iter([1, 2, 3])
    next(numbers)
    assert bank.total(numbers) == 5

def test_generator_expression():
    assert bank.total(n * n for n in range(4)) == 14

def test_lambda():
    step = 10
    assert bank.apply(lambda value: value + step, 1) == 11

def test_fake_clock():
    clock = Clock()
    account = bank.Account(clock)
    clock.tick()
    assert account.time() == 1

def test_private():
    assert bank._secret() == 1

def test_open_file():
    with open(__file__) as file:
        assert bank.apply(next, file) == "\\n"

def test_nothing_is_kept_alive():
    account = bank.Account()
    account.pay(1)
    reference = weakref.ref(account)
    del account
    gc.collect()
    assert reference() is None

def test_a_warning_points_here():
    with pytest.warns(DeprecationWarning) as caught:
        bank.old()
    assert caught[0].filename == __file__

def test_long_loop():
    for number in range(100_000):
        bank.times(number)

def test_table():
    for cents in range(600):
        bank.total([cents, -1])

class Old(unittest.TestCase):
    def setUp(self):
        super().setUp()
    def test_raises(self):
        self.assertRaises(TypeError, bank.total, ["x"])
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder, bank_py=BANK, test_bank_py=TESTS)
    run = oracle("record", "bank", "-o", "calls", "--", "pytest", "-q", "-p", "no:oracle", cwd=folder)
    return folder, run, [json.loads(line) for line in (folder / "calls/calls.jsonl").read_text().splitlines()]


def result_of(project, line):
    """What the last call that was recorded on a line of the tests gives when it runs by itself."""
    folder, _, records = project
    number = next(at for at, text in enumerate(TESTS.split("\n"), 1) if line in text)
    *steps, last = [each["call"] for each in records if each["from"] == f"test_bank.py:{number}"][-1].split("\n")
    script = "\n".join([*steps, f"print({last})"])
    run = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    return (run.stdout or run.stderr).strip().rpartition("\n")[2]


def test_the_tests_pass_as_they_do_without_recording(project):
    assert project[1].returncode == 0, project[1].stdout
    assert "13 passed" in project[1].stdout


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("account.cents == 5", "5"),
        ("account + 2", "7"),
        ("times(3)(4)", "12"),
        ("total(numbers)", "5"),
        ("for n in range(4)", "14"),
        ("value + step", "11"),
        ("account.time()", "1"),
        ("assertRaises", "TypeError: unsupported operand type(s) for +: 'int' and 'str'"),
    ],
)
def test_a_recorded_call_gives_by_itself_what_it_gave_in_its_test(project, line, result):
    assert result_of(project, line) == result


def test_a_private_function_is_not_recorded(project):
    assert not [each for each in project[2] if "_secret" in each.get("call", "")]


def test_an_argument_that_cannot_be_written_is_named(project):
    assert [each["needs"] for each in project[2] if each.get("needs", SAMPLED) != SAMPLED] == [
        "a TextIOWrapper that cannot be written as source"
    ]


def test_a_long_loop_gives_a_sample_and_says_so(project):
    assert 1_000 <= sum("bank.times(" in each.get("call", "") for each in project[2]) < 2_000
    loop = TESTS.split("\n").index("    for number in range(100_000):") + 1
    assert {"needs": SAMPLED, "from": f"test_bank.py:{loop}"} in project[2]


def test_every_row_of_a_table_of_cases_is_recorded(project):
    assert sum(", -1]" in each.get("call", "") for each in project[2]) == 600


def test_an_audit_hook_sees_what_it_sees_without_recording(tmp_path):
    hooked = (
        "import sys, bank\nevents = []\nsys.addaudithook(lambda event, _: events.append(event.upper()))\n"
        "bank.total([id(sys) * 0, 2])\nprint(events)"
    )
    write(tmp_path, bank_py=BANK, use_py=hooked)
    run = oracle("record", "bank", "-o", "calls", "--", "python", "use.py", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "['BUILTINS.ID']" in run.stdout


def test_a_recording_keeps_itself_out_of_git(project):
    assert (project[0] / "calls/.gitignore").read_text() == "*\n"


def test_a_command_that_makes_no_call_is_hollow(tmp_path):
    write(tmp_path, bank_py=BANK)
    assert oracle("record", "-o", "calls", "--", "python", "-c", "pass", cwd=tmp_path).returncode == 3


def test_a_folder_that_holds_other_files_is_left_alone(tmp_path):
    write(tmp_path, bank_py=BANK)
    run = oracle("record", "-o", ".", "--", "python", "-c", "pass", cwd=tmp_path)
    assert (run.returncode, [file.name for file in tmp_path.iterdir()]) == (2, ["bank.py"])
