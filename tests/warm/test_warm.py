"""A command cannot tell a fork of a warm interpreter from a new one."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import run_pytest, write
from tests.warm import servers

pytestmark = [pytest.mark.integration, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the servers")]

SURROUNDINGS = """
import atexit, json, os, signal, sys
main = sys.modules["__main__"]
streams = [(s.encoding, s.errors, s.line_buffering, s.seekable()) for s in (sys.__stdout__, sys.__stderr__)]
handlers = [str(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
seen = [sys.argv, sys.orig_argv, sys.path, os.getcwd(), dict(os.environ), main.__spec__.name, streams, handlers]
seen.append(sorted(os.listdir("/proc/self/fd")))
atexit.register(print, json.dumps({"parent": os.getppid(), "hash": hash("a"), "seen": seen}), file=sys.__stderr__)
"""


@pytest.fixture
def run(tmp_path):
    def run(conftest, *, warm=True, **options):
        servers.wanted = warm
        write(tmp_path, conftest_py=conftest)
        return run_pytest("-s", cwd=tmp_path, **options)

    return run


def test_a_fork_has_the_surroundings_and_the_exit_of_a_new_interpreter(run):
    runs = [run(SURROUNDINGS, warm=warm, env={"PYTEST_ANY": "é"}) for warm in (True, False)]
    fork, new = (json.loads(done.stderr) for done in runs)
    assert fork["parent"] != new["parent"] == os.getpid()
    assert fork["seen"] == new["seen"]
    assert [done.returncode for done in runs] == [pytest.ExitCode.NO_TESTS_COLLECTED] * 2


def test_two_runs_in_a_row_have_different_hash_seeds(run):
    first, second = (json.loads(run(SURROUNDINGS).stderr)["hash"] for _ in range(2))
    assert first != second or "PYTHONHASHSEED" in os.environ


def test_a_variable_that_could_matter_to_the_start_gets_a_new_interpreter(run):
    assert json.loads(run(SURROUNDINGS, env={"LC_ALL": "POSIX"}).stderr)["parent"] == os.getpid()


def test_a_command_that_hangs_is_ended_and_the_next_ones_tell_their_own_end(run):
    with pytest.raises(subprocess.TimeoutExpired):
        run("import time; time.sleep(60)", timeout=0.1)
    assert [run("import os; os.kill(os.getpid(), 15)").returncode for _ in range(2)] == [-signal.SIGTERM] * 2
