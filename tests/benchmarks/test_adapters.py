"""Commands, workers and services against the loops that people write by hand. Our start-up is always counted."""

import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

import oracle
from tests.adapters.sides import EXAMPLES
from tests.benchmarks.timing import Miss, at_least

pytestmark = pytest.mark.bench

SERVE = """
import sys, time
from tests.adapters.server import Handler, serving

class Slow(Handler):
    def do_GET(self):
        time.sleep(float(sys.argv[1]))
        self.answer()

with serving(Slow if float(sys.argv[1]) else Handler) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


def documents(count):
    return [f'{{"id": {number}, "tags": ["a", "b"]}}' for number in range(count)]


def agreeing(subject, reference, inputs, **options):
    def run():
        assert oracle.compare(subject, reference, inputs=inputs, jobs=2, **options)
        return len(inputs)

    return run


def speed_up(ours, theirs):
    """The ratio of the best rates in three alternating rounds. Each function gives the number of cases that it ran."""
    rates = {ours: [], theirs: []}
    for run in [ours, theirs] * 3:
        start = time.perf_counter()
        rates[run].append(run() / (time.perf_counter() - start))
    fast, slow = max(rates[ours]), max(rates[theirs])
    print(f"\n{fast:,.0f} against {slow:,.0f} cases/s: {fast / slow:.2f}x")
    return fast / slow


def test_a_node_worker_runs_100_times_the_cases_of_a_node_command():
    worker = "worker:" + shlex.join(["node", str(EXAMPLES / "workers" / "side.js")])
    command = "cmd:node -p 'JSON.stringify(JSON.parse(fs.readFileSync(0)))'"
    ours = agreeing(worker, "json:loads", documents(20_000))
    assert speed_up(ours, agreeing(command, "json:loads", documents(100), parse="json")) >= 100


@pytest.mark.parametrize(
    ("commands", "count"), [(["jq -c .id", "gojq -c .id"], 300), (["cat", "tee"], 5_000)], ids=["jq", "cat"]
)
def test_commands_beat_a_serial_subprocess_loop(commands, count):
    inputs = [document.encode() for document in documents(count)]

    def loop():
        for data in inputs:
            one, other = (subprocess.run(each.split(), input=data, capture_output=True) for each in commands)
            assert (one.returncode, one.stdout) == (other.returncode, other.stdout)
        return count

    miss = Miss(1.8, "it is at the target, within noise; two cores cap the ratio at 2") if "cat" in commands else None
    at_least(speed_up(agreeing(*(f"cmd:{each}" for each in commands), inputs), loop), 1.8, miss)


@pytest.mark.parametrize(("latency", "count"), [(0, 4_000), (0.005, 500)])
def test_services_beat_a_serial_httpx_loop(latency, count):
    paths = [f"/items/{number}" for number in range(count)]
    with ExitStack() as stack:
        command, pipe = [sys.executable, "-c", SERVE, str(latency)], subprocess.PIPE
        servers = [subprocess.Popen(command, cwd=Path(__file__).parents[2], stdin=pipe, stdout=pipe) for _ in "ab"]
        urls = [stack.enter_context(server).stdout.readline().decode().strip() for server in servers]
        client = stack.enter_context(httpx.Client())

        def loop():
            for path in paths:
                one, other = (client.get(url + path) for url in urls)
                assert (one.status_code, one.content) == (other.status_code, other.content)
            return count

        miss = None if latency else Miss(1.87, "the two servers share the two cores with the workers")
        at_least(speed_up(agreeing(*urls, [{"path": path} for path in paths]), loop), 2, miss)
