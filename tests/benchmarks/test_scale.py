"""The CPU time that one more case costs, in each process. docs/insides/performance.md quotes these."""

import json
import subprocess
import sys

import pytest

from tests.support import write

pytestmark = pytest.mark.bench

SIDES = "import json\ndef subject(text): return json.loads(text)\ndef reference(text): return json.loads(text)\n"
DRIVER = """
import atexit, os, sys
from oracle.cli import main
atexit.register(lambda: print(*os.times()[:4], file=sys.stderr))
main()
"""


def cpu(folder, *flags):
    """Seconds in the parent, and in all other processes. The least of three runs has the least noise."""
    # A side's second worker would be a fork of its host, whose time is not counted as a child's.
    command = [sys.executable, "-c", DRIVER, "compare", "sides:subject", "sides:reference", "-j", "1", *flags]
    runs = [subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True) for _ in range(3)]
    times = [list(map(float, run.stderr.split()[-4:])) for run in runs]
    return min(sum(each[:2]) for each in times), min(sum(each[2:]) for each in times)


def test_a_case_costs_the_parent_little_more_on_dask(tmp_path):
    few, many = 20_000, 420_000
    lines = [json.dumps(json.dumps({"id": n, "name": f"user{n}", "tags": ["a", "b"]})) + "\n" for n in range(many)]
    write(tmp_path, sides_py=SIDES, few_jsonl="".join(lines[:few]), many_jsonl="".join(lines))

    def cost(name, small, large, cases):
        before, after = cpu(tmp_path, *small), cpu(tmp_path, *large)
        parent, others = (1e6 * (b - a) / cases for a, b in zip(before, after, strict=True))
        print(
            f"\n{name}: {parent:.1f} µs in the parent, {others:.1f} µs elsewhere; {sum(before):.1f} s for the small run"
        )
        return parent

    def from_files(name, *flags):
        return cost(name, ("--cases", "few.jsonl", *flags), ("--cases", "many.jsonl", *flags), many - few)

    plain, dask = from_files("plain"), from_files("dask", "--dask", "local")
    from_files("another shard's case", "--shard", "1/1000")
    generate = "--generate", "st.lists(st.integers()).map(str)", "--shard", "1/100", "-n"
    cost("another shard's generated case", (*generate, "1000"), (*generate, "6000"), 5000)
    assert dask < 2 * plain
