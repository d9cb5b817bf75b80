"""Kills, a full disk and runs that collide: no wrong verdict, no half-written file, no process left."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from random import Random

import pytest

from oracle.report.formats import load_report
from oracle.state.known_findings import load_baseline
from tests.processes import new_mark, survivors
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 40))]

SIDES = """
import subprocess
from oracle import Adapter

def old(x):
    return [x] * 500

def new(x):
    return [-x] * 500

def newer(x):
    return [x + 100] * 500

class Buggy(Adapter):
    def setup(self):
        self.child = subprocess.Popen(["sleep", "600"])

    def run(self, x):
        return None if x == 5 else old(x)

def size(path):
    return len(path.read_bytes())

def short_size(path):
    return min(size(path), 100)
"""

# The command line, with a kill at one of its own moments: just before or after it reads, writes, renames or starts
# something. Counting those, and not seconds, puts kills inside the writing of a file however fast the machine is.
KILLER = """
import atexit, os, random, re, sys
import psutil
import oracle.cli.compare
from oracle.cli import main

victim, moment, calls = sys.argv.pop(1), int(sys.argv.pop(1)), sys.argv.pop(1).split()
passed = 0

def watch(frame, event, function):
    global passed
    if event.startswith("c_") and function.__name__ in calls and is_ours(frame):
        passed += 1
        if passed >= moment > 0 and kill():
            sys.setprofile(None)

def is_ours(frame):
    return not re.search("importlib|click", frame.f_code.co_filename)

def kill():
    if victim == "parent":
        os.kill(os.getpid(), 9)
    workers = [each for each in psutil.Process().children() if each.name() != "sh" and each.status() != "zombie"]
    if workers:
        random.Random(moment).choice(workers).kill()
        print("killed a worker", file=sys.stderr)
    return workers

atexit.register(lambda: print(passed, file=sys.stderr))
sys.setprofile(watch)
main()
"""
WRITING = "open write replace unlink chmod"

COMPARE = "compare", "sides:Buggy", "sides:old", "--cases", "cases.jsonl", "--no-shrink"
ACCEPT = "accept", "--all", "--reason", "second"


def update(side):
    return "compare", f"sides:{side}", "golden:gold", "--cases", "cases.jsonl", "--update", "--name", "gold"


def killed(victim, moment, calls, args, cwd):
    """Run the command, with no kill where `moment` is 0, and see that it leaves no process."""
    mark = new_mark()
    command = [sys.executable, "-c", KILLER, victim, str(moment), calls, *args]
    env = {**os.environ, **mark, "TMPDIR": str(cwd)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert survivors(mark) == []
    return done


def goldens(folder):
    return {path.name: path.read_bytes() for path in (folder / "gold").glob("*.json")}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A project with goldens of `old`, one known finding, and a last run with another finding."""
    folder = tmp_path_factory.mktemp("template")
    write(folder, sides_py=SIDES, cases_jsonl="".join(f"{n}\n" for n in range(1, 9)))
    assert oracle(*update("old"), cwd=folder).returncode == 0
    assert oracle(*COMPARE, "--name", "first", cwd=folder).returncode == 1
    assert oracle("accept", "--all", "--reason", "first", cwd=folder).returncode == 0
    assert oracle(*COMPARE, cwd=folder).returncode == 1
    return folder


@pytest.fixture
def project(template, tmp_path):
    return shutil.copytree(template, tmp_path / "project")


@pytest.fixture(scope="module")
def unharmed(template, tmp_path_factory):
    """For a command: the folder that it leaves when nothing goes wrong, and how many moments it has."""
    seen = {}

    def run(args, calls=WRITING):
        if (args, calls) not in seen:
            folder = shutil.copytree(template, tmp_path_factory.mktemp("unharmed") / "project")
            seen[args, calls] = folder, int(killed("parent", 0, calls, args, folder).stderr.split()[-1])
        return seen[args, calls]

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_worker_loses_no_case_and_hides_no_bug(project, unharmed, seed):
    moment = Random(seed).randint(1, unharmed(COMPARE, "sendall")[1] // 2)
    done = killed("worker", moment, "sendall", COMPARE, project)
    assert "killed a worker" in done.stderr
    if done.returncode == 2:  # it died while it loaded, which a side may also do by itself
        assert "killed by SIGKILL" in done.stderr
        return
    [entry] = last_report(project)["comparisons"]
    assert (done.returncode, entry["counts"]["cases"]) == (1, 8)
    assert "cases.jsonl:5" in [case for finding in entry["findings"] for case in finding["cases"]]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_parent_leaves_no_process_and_a_whole_report(project, unharmed, seed):
    moment = Random(seed).randint(1, unharmed(COMPARE, "fork_exec sendall")[1] * 3 // 4)
    assert killed("parent", moment, "fork_exec sendall", COMPARE, project).returncode == -signal.SIGKILL
    assert load_report(project / ".oracle/report.json")["status"] == "disagree"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_update_leaves_each_golden_old_or_new(template, project, unharmed, seed):
    updated, moments = unharmed(update("new"), "replace chmod")
    moment = Random(seed).randint(1, moments * 3 // 4)
    assert killed("parent", moment, "replace chmod", update("new"), project).returncode == -signal.SIGKILL
    assert_each_golden_is_from(project, template, updated)


def assert_each_golden_is_from(project, *folders):
    left, versions = goldens(project), list(map(goldens, folders))
    assert len(left) == 8
    assert [name for name, text in left.items() if text not in [version[name] for version in versions]] == []


def reasons(project):
    return sorted(entry.reason for entry in load_baseline(project / "oracle-known.json"))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_accept_leaves_the_baseline_old_or_new(project, unharmed, seed):
    moments = unharmed(ACCEPT)[1]
    moment = moments - (seed + 10) % 12  # it writes last, and the first seed falls just before the write
    assert killed("parent", moment, WRITING, ACCEPT, project).returncode == -signal.SIGKILL
    assert reasons(project) in (["first"], ["first", "second"])


def on_a_full_disk(room, *args, cwd):
    """No file may grow past `room` bytes."""
    mark = new_mark()
    done = subprocess.run(
        [sys.executable, "-m", "oracle", *args],
        cwd=cwd,
        env={**os.environ, **mark, "PYTHONDONTWRITEBYTECODE": "1"},  # Python would leave half a .pyc behind
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert survivors(mark) == []
    return done


def assert_refused(done):
    assert done.returncode == 2, done.stdout
    assert "Traceback" not in done.stderr
    assert "error: " in done.stderr


def test_a_full_disk_leaves_the_baseline_as_it_was(project):
    assert_refused(on_a_full_disk(100, *ACCEPT, cwd=project))
    assert (reasons(project), list(project.glob(".*.tmp"))) == (["first"], [])


def test_a_full_disk_leaves_the_goldens_as_they_were(template, project):
    assert_refused(on_a_full_disk(1000, *update("new"), cwd=project))
    assert goldens(project) == goldens(template)


@pytest.mark.parametrize("room", [0, 4, 1000])
def test_a_run_on_a_full_disk_says_so_and_leaves_the_last_report_whole(project, room):
    assert_refused(on_a_full_disk(room, *COMPARE, cwd=project))
    assert load_report(project / ".oracle/report.json")["status"] == "disagree"


@pytest.mark.parametrize(
    "sides",
    [("sides:short_size", "sides:size", "--read", "path"), ("cmd:head -c 100 {}", "cmd:cat {}")],
    ids=["path", "command"],
)
def test_an_input_that_there_is_no_room_to_hand_over_is_not_agreement(project, sides):
    (project / "corpus").mkdir()
    write(project / "corpus", a_txt="a", b_txt="bb", large_txt="c" * 2_000_000)
    assert on_a_full_disk(1_000_000, "compare", *sides, "--corpus", "corpus", cwd=project).returncode in (1, 2)


def test_a_full_disk_leaves_no_half_of_a_starter_file(tmp_path):
    assert_refused(on_a_full_disk(10, "init", cwd=tmp_path))
    assert list(tmp_path.iterdir()) == []


def together(*commands, cwd):
    started = [
        subprocess.Popen([sys.executable, "-m", "oracle", *args], cwd=cwd, stdout=subprocess.DEVNULL)
        for args in commands
    ]
    return [process.wait(120) for process in started]


def test_two_runs_in_one_folder_each_get_their_own_verdict(project):
    agreeing = "compare", "sides:old", "golden:gold", "--cases", "cases.jsonl"
    assert together((*agreeing, "--json", "a.json"), (*COMPARE, "--json", "b.json"), cwd=project) == [0, 1]
    own = [json.loads((project / name).read_text()) for name in ("a.json", "b.json")]
    assert [report["status"] for report in own] == ["agree", "disagree"]
    assert last_report(project) in own


def test_two_updates_in_one_folder_leave_whole_goldens(project, unharmed):
    assert together(update("new"), update("newer"), cwd=project) == [0, 0]
    assert_each_golden_is_from(project, *(unharmed(update(side), "replace chmod")[0] for side in ("new", "newer")))


def test_accepts_at_once_lose_no_entry(project):
    sides = "sides:Buggy", "sides:new", "sides:old"
    oracle("compare", *sides, "--cases", "cases.jsonl", "--no-shrink", cwd=project)
    ids = [entry["findings"][0]["id"] for entry in last_report(project)["comparisons"]]
    assert together(*(("accept", each, "--reason", f"at once {n}") for n, each in enumerate(ids)), cwd=project) == [
        0,
        0,
    ]
    assert reasons(project) == ["at once 0", "at once 1", "first"]
