"""javap on java.base, whole process against whole process. A cold run starts with an empty cache folder, so it also
pays for taking the module out of the JDK and for compiling our Java."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZipFile

import pytest

from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.modules import module_jar
from tests.benchmarks.timing import Miss, at_least

pytestmark = pytest.mark.bench

SIDES = Path(__file__).parents[1] / "adapters" / "jvm" / "sides.py"
JAVAP_ALONE = """
import os, sys, zipfile
import oracle
from oracle.adapters.javap import Javap

oracle.context.jobs = os.cpu_count()
javap, jar = Javap(), zipfile.ZipFile(sys.argv[1])
answers = list(javap.run_batch([jar.read(name) for name in jar.namelist()]))
javap.teardown()
print(sum(isinstance(answer, set) for answer in answers))
"""


def timed(*command, folder, stdout=subprocess.PIPE):
    environment = os.environ | {"ORACLE_CACHE_DIR": str(folder / "cache")}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, stdout=stdout, check=False)
    return time.perf_counter() - start, done


def compare(subject, folder):
    command = [sys.executable, "-m", "oracle", "compare", subject, "javap", "--corpus", "jdk:java.base", "--json", "-"]
    seconds, done = timed(*command, folder=folder)
    return seconds, json.loads(done.stdout)["comparisons"][0]["counts"]


def ratio(what, slow, fast):
    print(f"\n{what}: {fast:.2f} s against {slow:.2f} s: {slow / fast:.1f}x")
    return slow / fast


@pytest.fixture(scope="module")
def batched_javap(tmp_path_factory):
    """The seconds that one `javap -p -v` takes over every class, with its output thrown away, and their number."""
    folder = tmp_path_factory.mktemp("java.base")
    with ZipFile(module_jar("java.base")) as jar:
        jar.extractall(folder)
        names = jar.namelist()
    seconds, done = timed(find_jdk().tool("javap"), "-p", "-v", *names, folder=folder, stdout=subprocess.DEVNULL)
    assert done.returncode == 0
    return seconds, len(names)


def test_a_cold_comparison_with_jawa_beats_batched_javap_alone(batched_javap, tmp_path):
    baseline, classes = batched_javap
    seconds, counts = compare(f"{SIDES}:jawa_members", tmp_path)
    assert (counts["agreed"], counts["disagreed"]) == (classes - 1, 1)
    assert ratio("jawa and javap", baseline, seconds) >= 1.5


def test_the_javap_side_alone_beats_batched_javap(batched_javap, tmp_path):
    baseline, classes = batched_javap
    seconds, done = timed(sys.executable, "-c", JAVAP_ALONE, module_jar("java.base"), folder=tmp_path)
    assert int(done.stdout) == classes
    assert ratio("the javap side", baseline, seconds) >= 2.5


@pytest.mark.parametrize(
    ("subject", "verdict"),
    [("oracle.fixtures.class_reader:members", "agreed"), (f"{SIDES}:one_member_too_many", "disagreed")],
    ids=["agreeing", "disagreeing"],
)
def test_a_second_run_is_three_times_as_fast_as_the_first(subject, verdict, tmp_path):
    (first, counts), (second, again) = compare(subject, tmp_path), compare(subject, tmp_path)
    assert counts == again
    assert counts[verdict] == counts["cases"] > 6000
    miss = Miss(2.2, "the second run triages its 6,519 disagreements again") if verdict == "disagreed" else None
    at_least(ratio(f"second run, all {verdict}", first, second), 3, miss)
