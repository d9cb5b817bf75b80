import ctypes
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from oracle import Adapter, OracleError, Side, compare
from tests.support import last_report, write

pytestmark = pytest.mark.integration


def same(n):
    return n


def cases_by_title(result):
    return {finding.title: finding.cases for finding in result.findings}


def unruly(n):
    if n == 7:
        ctypes.string_at(0)
    if n == 300:
        os._exit(0)
    if n == 600:
        ctypes.PyDLL(None).sleep(100)  # holds the interpreter's lock
    if n == 900:
        for _ in range(200):
            os.write(1, b"x" * 100_000)
    return n


def test_each_death_is_pinned_on_its_case_and_the_rest_still_run():
    result = compare(unruly, same, inputs=range(1000), timeout=1)
    assert cases_by_title(result) == {
        "crashes: killed by SIGSEGV": ("7",),
        "crashes: exited with status 0": ("300",),
        "times out": ("600",),
    }
    assert (result.counts.agreed, result.counts.disagreed) == (997, 3)
    assert all("in unruly" in f.example.subject.stderr for f in result.findings if "exited" not in f.title)


def test_an_endless_flood_times_out_and_only_its_ends_are_kept():
    def floods(n):
        while n == 3:
            os.write(2, b"x" * 100_000)
        return n

    [finding] = compare(floods, same, inputs=range(9), timeout=0.3, no_shrink=True).findings
    assert (finding.cases, finding.title) == (("3",), "times out")
    assert "bytes left out" in finding.example.subject.stderr
    assert len(finding.example.subject.stderr) < 17_000


def test_runaway_memory_is_a_crash_of_that_case():
    def hoards(n):
        hoard = []
        while n == 5:
            hoard.append(b"x" * 1_000_000)
            time.sleep(0.001)
        return n

    result = compare(hoards, same, inputs=range(9), max_memory="50MB", no_shrink=True)
    assert cases_by_title(result) == {"crashes: used more than 50 MB; see --max-memory": ("5",)}


def test_what_python_and_c_print_is_shown_with_the_finding_and_nowhere_else(capfd):
    def chatty(n):
        print("from python", n)
        ctypes.CDLL(None).puts(b"from c")
        return -1 if n == 4 else n

    [finding] = compare(chatty, same, inputs=range(9)).findings
    assert finding.example.subject.stdout == "from python 4\nfrom c\n"
    assert capfd.readouterr() == ("", "")


def test_a_side_that_forks_answers_once():
    def forks(n):
        if n % 10 == 0 and not os.fork():
            return "child"
        return n

    assert compare(forks, same, inputs=range(50)).counts.agreed == 50


@pytest.mark.parametrize("error", [SystemExit(0), KeyboardInterrupt(), pytest.skip.Exception("no")])
def test_what_is_not_an_exception_is_a_failure(error):
    def raises(n):
        raise error

    [finding] = compare(raises, same, inputs=[1]).findings
    assert (finding.example.subject.kind, finding.example.subject.error.type) == ("failed", type(error).__name__)


def test_each_side_gets_its_own_copy_of_each_input():
    def drains(items):
        return [items.pop(0) for _ in list(items)]

    shared = [1, 2]
    [finding] = compare(drains, list, inputs=[shared, shared], no_shrink=True).findings
    assert (finding.title, finding.count, finding.example.subject.argument) == ("changes its argument", 2, "[]")
    assert shared == [1, 2]


def test_inputs_that_cannot_be_pickled_reach_forked_sides():
    class Local:
        def __init__(self, n):
            self.n = n

    inputs = (kind(n) for n in range(200) for kind in (Local, lambda n: lambda: n))
    result = compare(lambda x: x() if callable(x) else x.n, lambda x: getattr(x, "n", None) or 0, inputs=inputs)
    assert (result.counts.agreed, result.counts.disagreed) == (201, 199)
    with pytest.raises(OracleError, match="cannot be pickled"):
        compare("builtins:bool", "operator:truth", inputs=[threading.Lock()])


def test_a_change_to_an_argument_that_cannot_be_pickled_whole_is_seen():
    [finding] = compare(lambda items: items.pop(), lambda items: items[-1], inputs=[[threading.Lock(), 1]]).findings
    assert finding.title == "changes its argument"


def test_a_stateful_side_gets_its_cases_in_order_on_one_worker():
    class Total:
        value = 0

        def add(self, n):
            time.sleep(0.001)
            self.value += n
            return self.value

    assert compare(Total().add, lambda n: n * (n + 1) // 2, inputs=range(300), jobs=4)


def test_slow_cases_are_shared_among_workers(tmp_path):
    def slow(n):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.02)
        return n

    class Slow(Adapter):
        def run(self, n):
            return slow(n)

    assert compare(Slow, same, inputs=range(40), jobs=3, ignore="files")
    assert len(list(tmp_path.iterdir())) == 3


def test_a_fresh_side_gets_a_new_process_for_each_case():
    seen = []

    def count(n):
        seen.append(n)
        return n, len(seen)

    assert compare(Side(count, fresh=True), lambda n: (n, 1), inputs=range(5))


def test_loading_does_not_count_toward_the_timeout():
    class Slow(Adapter):
        def setup(self):
            time.sleep(0.6)

        def run(self, n):
            return n

    assert compare(Slow, same, inputs=range(3), timeout=0.3)


def test_three_cases_that_hang_on_both_sides_stop_the_run():
    result = compare(lambda n: time.sleep(99), lambda n: time.sleep(98), inputs=range(500), timeout=0.1, no_shrink=True)
    assert result.status == "disagree"
    assert 3 <= result.counts.cases < 10
    assert "bound the strategy" in str(result)


class Batched(Adapter):
    def __init__(self, trouble):
        self.trouble = trouble

    def run_batch(self, inputs):
        if 40 in inputs:
            self.trouble()
        return [ValueError("odd one") if n == 13 else n for n in inputs]


@pytest.mark.parametrize(
    ("trouble", "kind"), [(os.abort, "crashed"), (lambda: time.sleep(99), "timed out"), (lambda: {}[0], "failed")]
)
def test_trouble_in_a_sides_own_batch_is_pinned_on_one_case(trouble, kind):
    result = compare(Batched(trouble), same, inputs=range(200), timeout=0.4, no_shrink=True)
    assert {f.example.subject.kind: f.cases for f in result.findings} == {kind: ("40",), "rejected": ("13",)}


def test_a_batch_with_too_few_outputs_is_an_error():
    class Short(Adapter):
        def run_batch(self, inputs):
            return inputs[:1]

    with pytest.raises(OracleError, match="run_batch gave 1 outputs"):
        compare(Short, same, inputs=range(99))


STRAYS = """
import os, subprocess, sys, time

def stray(n):
    if n == "5":
        sessions = (False, sys.platform == "linux")
        children = [subprocess.Popen(["sleep", "99"], start_new_session=alone) for alone in sessions]
        with open("pids", "w") as pipe:
            print(os.getpid(), *(child.pid for child in children), file=pipe)
        time.sleep(99)
    return "wrong" if n == "1" else n
"""


@pytest.mark.parametrize(("sign", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_a_run_and_an_interrupt_keeps_what_was_found(tmp_path, sign, status):
    write(tmp_path, strays_py=STRAYS, cases_txt="".join(f"{n}\n" for n in range(9)))
    write(tmp_path, oracle_toml='[comparisons.a]\nsubject={side="strays:stray", fresh=true}\nreference="builtins:str"')
    os.mkfifo(tmp_path / "pids")
    command = [sys.executable, "-m", "oracle", "compare", "--cases", "cases.txt", "-j1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as run:
        strays = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        run.send_signal(sign)
    assert run.returncode == status
    _, alive = psutil.wait_procs(strays, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    if status == 130:
        report = last_report(tmp_path)
        assert (report["interrupted"], report["status"]) == (True, "disagree")
        assert report["comparisons"][0]["findings"][0]["example"]["input"] == "'1'"
