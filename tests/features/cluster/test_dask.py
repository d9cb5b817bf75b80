import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from oracle import compare
from oracle.errors import OracleError
from oracle.fixtures.jvm import jars
from tests.adapters.jvm.tools import needs
from tests.processes import marked, new_mark, survivors
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

SIDES = """
import os, time
from oracle import Adapter

def reference(x):
    return 2 * x

def subject(x):
    if x == 1500 and os.environ.get("TRIPWIRE_PATH") and not os.path.exists("tripped"):
        open("tripped", "x").close()
        with open(os.environ["TRIPWIRE_PATH"], "w") as wire:
            wire.write(str(os.getppid()))
        time.sleep(600)
    if x == 77:
        os.abort()
    if x % 500 == 7:
        raise KeyError("seven")
    return float(2 * x) if x % 300 == 1 else 2 * x

def hangs(x):
    while x == 3:
        time.sleep(1)
    return 2 * x

def counter():
    seen = []
    def counts(x):
        seen.append(x)
        return 2 * (len(seen) - 1)
    return counts

in_order = counter()

def listening(x):
    import psutil
    sockets = psutil.Process(os.getppid()).net_connections()
    return sorted({each.laddr.ip for each in sockets if each.status == "LISTEN"})

def nowhere(x):
    return []

def stalls(x):
    time.sleep(600 if x > 40 else 0.03)
    return x

def stalls_too(x):
    return stalls(x)

class Once(Adapter):
    def run(self, x):
        self.repeatable &= x < 12
        with open(os.environ["LOG"], "a") as log:
            print(x, file=log)
        time.sleep(0.4 if 12 <= x < 20 else 0)
        return 2 * x
"""
COMMAND = "compare", "sides:subject", "sides:reference", "--cases", "cases.jsonl", "--timeout", "60"
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder, sides_py=SIDES, cases_jsonl="".join(f"{n}\n" for n in range(3000)), few_jsonl="0\n1\n2\n3\n4\n")
    return folder


@pytest.fixture(scope="module")
def plain(project):
    assert oracle(*COMMAND, cwd=project).returncode == 1
    [entry] = last_report(project)["comparisons"]
    assert [finding["count"] for finding in entry["findings"]] == [6, 1, 10]
    return entry


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback. Only the workers import from `library`."""
    home, mark = tmp_path_factory.mktemp("cluster"), new_mark()
    library, wire = home / "library", home / "wire"
    (installed := library / "site-packages").mkdir(parents=True)
    os.mkfifo(wire)
    env = {**os.environ, **mark, "DASK_TEMPORARY_DIRECTORY": str(home), "TMPDIR": str(home)}

    def start(stack, *args, until, **more):
        command = [sys.executable, "-m", "dask", *args, *LOOPBACK]
        process = stack.enter_context(subprocess.Popen(command, cwd=home, env=env | more, stderr=subprocess.PIPE))
        stack.callback(process.kill)
        said = (re.search(until, line.decode()) for line in process.stderr)
        return process, lambda: next(filter(None, said))[1]

    with ExitStack() as stack:
        scheduler, address = start(stack, "scheduler", "--port", "0", until=r"Scheduler at: +(\S+)")
        arguments = "worker", (address := address()), "--no-nanny", "--nthreads", "1"
        more = {"PYTHONPATH": f"{library}:{installed}", "TRIPWIRE_PATH": str(wire)}
        workers = [start(stack, *arguments, until="(Registered) to", **more) for _ in range(2)]
        assert all(registered() for _, registered in workers)
        workers = {process.pid: process for process, _ in workers}
        own = {scheduler.pid, *workers}
        folders = {"library": library, "installed": installed}
        yield SimpleNamespace(address=address, workers=workers, wire=wire, mark=mark, own=own, **folders)


def test_a_local_cluster_gives_the_comparison_of_a_plain_run_and_leaves_no_process(project, plain):
    mark = new_mark()
    assert oracle(*COMMAND, "--dask", "local", cwd=project, env=mark).returncode == 1
    assert last_report(project)["comparisons"] == [plain]
    assert survivors(mark) == []


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGKILL, -signal.SIGKILL), pytest.param(signal.SIGINT, 130, marks=pytest.mark.soak)]
)
def test_a_run_that_is_stopped_midway_leaves_no_process(project, tmp_path, sent, status):
    folder, mark = shutil.copytree(project, tmp_path / "project", ignore=lambda *_: ["tripped"]), new_mark()
    os.mkfifo(wire := tmp_path / "wire")
    command, env = [sys.executable, "-m", "oracle", *COMMAND, "--dask", "local"], {**mark, "TRIPWIRE_PATH": str(wire)}
    with subprocess.Popen(command, cwd=folder, env=os.environ | env, stdout=subprocess.DEVNULL) as run:
        wire.read_text()
        run.send_signal(sent)
    assert (run.returncode, survivors(mark)) == (status, [])


@pytest.fixture(scope="module")
def odd_sides(project):
    sides = "sides:hangs", "sides:in_order", "sides:reference"
    flags = "--cases", "few.jsonl", "--timeout", "2", "--no-shrink", "--dask", "local", "-j", "1"
    oracle("compare", *sides, *flags, cwd=project)
    return last_report(project)["comparisons"]


def test_a_hang_is_pinned_on_its_case(odd_sides):
    assert [(finding["title"], finding["cases"]) for finding in odd_sides[0]["findings"]] == [
        ("times out", ["few.jsonl:4"])
    ]


def test_a_side_that_keeps_state_gets_its_cases_in_order_on_this_machine(odd_sides):
    assert odd_sides[1]["counts"]["agreed"] == 5
    assert "sides:in_order keeps state or limits its workers, so it ran here and not on Dask" in odd_sides[1]["notes"]


def test_a_local_cluster_listens_on_no_port(project):
    flags = "--cases", "few.jsonl", "--dask", "local"
    assert oracle("compare", "sides:listening", "sides:nowhere", *flags, cwd=project).returncode == 0


def refusal(cluster, project, folder, side, **env):
    flags = "--cases", "few.jsonl", "--dask", cluster.address
    done = oracle("compare", side, "sides:reference", *flags, cwd=project, env={"PYTHONPATH": str(folder), **env})
    assert done.returncode == 2
    return done.stderr


def test_a_worker_that_lacks_a_side_is_named(cluster, project, tmp_path):
    write(tmp_path, only_here_py="def run(x): return 2 * x")
    said = refusal(cluster, project, tmp_path, "only_here:run")
    assert re.search(r"on the Dask worker tcp://127.0.0.1:\d+: cannot load only_here:run: no module named", said)


def test_a_worker_with_another_version_of_a_sides_helper_is_refused(cluster, project, tmp_path):
    side = "import helper\ndef run(x): return helper.FACTOR * x"
    write(tmp_path, drifted_py=side, helper_py="FACTOR = 3")
    write(cluster.library, drifted_py=side, helper_py="FACTOR = 2")
    assert "drifted:run is another version there: the module helper" in refusal(
        cluster, project, tmp_path, "drifted:run"
    )


def test_a_worker_with_another_oracle_is_refused_before_it_reads_the_request():
    script = "from oracle.features.cluster.bridge import _entry; print(_entry()[0]('0.0.0', b'')[0])"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(r"a Dask worker has oracle \S+, and this is 0.0.0\n", said)


def test_a_worker_killed_midway_loses_no_case_and_counts_none_twice(cluster, project, plain):
    command = [sys.executable, "-m", "oracle", *COMMAND, "--dask", cluster.address, "--json", "-"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        victim = cluster.workers[int(cluster.wire.read_text())]
        assert len(marked(cluster.mark)) > len(cluster.own)
        victim.kill()
        assert json.load(run.stdout)["comparisons"] == [plain]
    assert survivors(cluster.mark, but=cluster.own) == []


@pytest.mark.parametrize(
    ("side", "options", "message"),
    [
        (json.loads, {}, "the side json:loads is a Python object\n  hint: give it as the string 'json:loads'"),
        ("json:loads", {"normalize": lambda x: x}, "the function <lambda> is a Python object"),
        ("json:loads", {"in_process": True}, "--dask does not go with --in-process"),
    ],
)
def test_what_cannot_be_sent_by_name_is_refused(side, options, message):
    with pytest.raises(OracleError, match=re.escape(message)):
        compare(side, "ast:literal_eval", inputs=["1"], dask="local", **options)


@pytest.mark.soak
def test_a_run_that_ends_with_batches_under_way_still_gives_its_verdict(project):
    flags = "--cases", "cases.jsonl", "--max-time", "0.3", "--dask", "local", "-j", "2", "--timeout", "60"
    done = oracle("compare", "sides:stalls", "sides:stalls_too", *flags, cwd=project)
    assert (done.returncode, done.stderr.count("error")) == (0, 0), done.stderr


@pytest.mark.soak
def test_a_side_that_may_not_repeat_a_case_runs_each_once(project, tmp_path):
    (tmp_path / "cases.jsonl").write_text("".join(f"{n}\n" for n in range(40)))
    flags = "--cases", tmp_path / "cases.jsonl", "--dask", "local", "-j", "1"
    log = tmp_path / "log"
    assert oracle("compare", "sides:Once", "sides:reference", *flags, cwd=project, env={"LOG": log}).returncode == 0
    assert sorted(map(int, log.read_text().split())) == list(range(40))
    [entry] = last_report(project)["comparisons"]
    assert "sides:Once met a case that must not run twice, so the rest ran here and not on Dask" in entry["notes"]


@pytest.mark.soak
@pytest.mark.parametrize("reference", [pytest.param("javap", marks=needs("java")), "sql:sqlite://"])
def test_a_bundled_side_without_state_runs_on_the_cluster(reference, tmp_path):
    write(tmp_path, where_py="import os\ndef run(output): return os.getppid()", cases_txt="select 1\n")
    inputs = ("--corpus", jars().binary, "--sample", "3") if reference == "javap" else ("--cases", "cases.txt")
    flags = "--normalize", "where.py:run", "--dask", "local", "--no-shrink"
    oracle("compare", "builtins:len", reference, *inputs, *flags, cwd=tmp_path)
    [entry] = last_report(tmp_path)["comparisons"]
    assert (entry["counts"]["disagreed"], entry["counts"]["flaky"]) == (0, 0)
    assert entry["counts"]["agreed"]


def test_a_worker_that_has_a_package_installed_is_held_to_the_checkout_here(cluster, project, tmp_path):
    for folder, factor in ((tmp_path, 3), (cluster.installed, 2)):
        (folder / "released").mkdir()
        write(folder / "released", __init___py=f"__version__ = '1.0'\nFACTOR = {factor}")
    write(project, uses_py="import released\ndef run(x): return released.FACTOR * x")
    assert "uses:run is another version there: the module released" in refusal(cluster, project, tmp_path, "uses:run")


def test_a_worker_that_lacks_an_optional_module_is_refused(cluster, project, tmp_path):
    write(tmp_path, speedups_py="FACTOR = 3")
    side = "try:\n from speedups import FACTOR\nexcept ImportError:\n FACTOR = 2\ndef run(x): return FACTOR * x"
    write(project, optional_py=side)
    assert "the module speedups is not imported there" in refusal(cluster, project, tmp_path, "optional:run")


@pytest.mark.parametrize(
    "side",
    [
        "flagged:run",
        pytest.param("cmd:sh flagged.sh", marks=pytest.mark.soak),
        pytest.param("cmd:sh -c 'echo $FAST'", marks=pytest.mark.soak),
    ],
)
def test_a_variable_that_the_side_reads_must_be_the_same_on_the_worker(cluster, project, tmp_path, side):
    write(project, flagged_py="import os\ndef run(x): return 2 * x + ('FAST' in os.environ)", flagged_sh="echo $FAST")
    said = refusal(cluster, project, tmp_path, side, FAST="hunter2")
    assert ("the variable FAST" in said, "hunter2" in said) == (True, False)


@pytest.mark.soak
def test_the_time_zone_and_pythons_switches_are_those_of_the_run(cluster, project):
    write(project, zoned_py="import time\ndef run(x): return 2 * x + (time.timezone != 0 and not __debug__)")
    flags, env = ("--cases", "few.jsonl", "--dask", cluster.address), {"TZ": "ABC-3", "PYTHONOPTIMIZE": "1"}
    oracle("compare", "zoned:run", "sides:reference", *flags, cwd=project, env=env)
    assert last_report(project)["comparisons"][0]["counts"]["disagreed"] == 5


def test_a_worker_with_another_python_or_dask_is_named():
    from oracle.features.cluster.versions import check

    def node(python="3.11.2.final.0", distributed="2025.1.0"):
        return {"packages": {"python": python, "distributed": distributed}}

    check({"client": node(), "scheduler": node("3.11.9.final.0"), "workers": {}})
    with pytest.raises(OracleError, match=r"the Dask worker tcp://w has Python 3\.12, and this is 3\.11"):
        check({"client": node(), "scheduler": node(), "workers": {"tcp://w": node("3.12.2.final.0")}})
    with pytest.raises(OracleError, match=r"the Dask scheduler has Dask 2025\.2\.0, and this is 2025\.1\.0"):
        check({"client": node(), "scheduler": node(distributed="2025.2.0"), "workers": {}})


ADAPTIVE = """
import sys
from distributed import LocalCluster
options = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
with LocalCluster(n_workers=0, processes=False, dashboard_address=None, **options) as cluster:
    cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.mark.soak
def test_a_cluster_that_starts_its_workers_on_demand_is_given_the_demand(project):
    with subprocess.Popen([sys.executable, "-c", ADAPTIVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cluster:
        flags = "--cases", "few.jsonl", "--start-timeout", "15", "--dask", cluster.stdout.readline().decode().strip()
        done = oracle("compare", "sides:in_order", "sides:reference", *flags, cwd=project)
    assert done.returncode == 0, done.stderr
