"""The engine against what people would otherwise write, each pair side by side, with isolation on."""

import json
import sys
from pathlib import Path

import pytest

from tests.benchmarks.timing import best, ratio, timed
from tests.support import last_report, write

pytestmark = pytest.mark.bench

ORACLE = ("-m", "oracle", "compare")


def documents(folder, count):
    texts = (json.dumps({"id": n, "tags": ["a", str(n % 97)], "score": n / 8, "ok": n % 3 == 0}) for n in range(count))
    (folder / f"{count}.txt").write_text("".join(f"{text}\n" for text in texts))
    return (*ORACLE, "orjson:loads", "json:loads", "--cases", f"{count}.txt")


PARAMETRIZED = """
import json, orjson, pytest

@pytest.mark.parametrize("text", open("10000.txt").read().splitlines(), ids=range(10000))
def test(text):
    assert orjson.loads(text) == json.loads(text)
"""


def test_small_documents_are_ten_times_as_fast_as_parametrize(tmp_path):
    write(tmp_path, test_plain_py=PARAMETRIZED)
    times = best(tmp_path, ("-m", "pytest", "-q", "test_plain.py"), documents(tmp_path, 10_000), rounds=2)
    assert last_report(tmp_path)["comparisons"][0]["counts"]["agreed"] == 10_000
    assert ratio("parametrize, oracle", *times) >= 10


def test_help_is_twice_as_fast_as_importing_hypothesis(tmp_path):
    times = best(tmp_path, ("-c", "import hypothesis"), ("-m", "oracle", "--help"), rounds=15)
    assert ratio("import hypothesis, oracle --help", *times) >= 2


BARE = """
import json, orjson
assert all(orjson.loads(text) == json.loads(text) for text in open("200000.txt"))
"""


def test_many_small_cases_take_at_most_four_times_a_bare_loop(tmp_path):
    write(tmp_path, bare_py=BARE)
    assert ratio("oracle, bare loop", *best(tmp_path, documents(tmp_path, 200_000), ("bare.py",))) <= 4


RECORDS = """
def rows(n):
    return [{"id": i, "name": f"row {i}", "score": i / (n + 1), "tags": [n]} for i in range(1000)]

def copy(n):
    return rows(n)

if __name__ == "__main__":
    from deepdiff import DeepDiff
    assert not any(DeepDiff(rows(n), copy(n)) for n in range(1000))
"""


def test_large_equal_outputs_are_twenty_times_as_fast_as_deepdiff(tmp_path):
    write(tmp_path, records_py=RECORDS, numbers_json=json.dumps(list(range(1000))))
    ours = (*ORACLE, "records:rows", "records:copy", "--cases", "numbers.json")
    assert ratio("DeepDiff loop, oracle", *best(tmp_path, ("records.py",), ours, rounds=1)) >= 20


# A child's peak starts at its parent's size, so a small process has to stand between pytest and the one measured.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_memory_is_flat_and_time_is_linear_in_the_cases(tmp_path):
    large, small = (timed(tmp_path, "-c", PEAK, *documents(tmp_path, count)) for count in (200_000, 20_000))
    assert ratio("peak memory at 200,000 and 20,000 cases", *(int(run[1].split()[-1]) for run in (large, small))) <= 1.5
    assert ratio("time at 200,000 and 20,000 cases", large[0], small[0]) <= 11


def test_time_is_linear_in_the_disagreements(tmp_path):
    write(tmp_path, sides_py="def new(n): return {'n': n + 1}\ndef old(n): return {'n': n}")
    times = []
    for count in (100_000, 10_000):
        write(tmp_path, numbers_json=json.dumps(list(range(count))))
        times.append(timed(tmp_path, *ORACLE, "sides:new", "sides:old", "--cases", "numbers.json", status=1)[0])
        assert (tmp_path / ".oracle/report.html").stat().st_size < 5 << 20
    assert ratio("time at 100,000 and 10,000 disagreements", *times) <= 11


SMALL_TEST = """
import time
import pytest
from oracle import assert_agree

@pytest.mark.parametrize("turn", range(9))
def test(turn):
    started = time.perf_counter()
    assert_agree(abs, lambda n: max(n, -n), inputs=range(-50, 50))
    print("\\ntook", time.perf_counter() - started)
"""


def test_a_small_assertion_takes_under_a_fifth_of_pytests_start(tmp_path):
    write(tmp_path, test_small_py=SMALL_TEST, test_empty_py="def test(): pass")
    start = min(timed(tmp_path, "-m", "pytest", "-q", "test_empty.py")[0] for _ in range(3))
    output = timed(tmp_path, "-m", "pytest", "-qs", "test_small.py")[1]
    first, *later = (float(line.split()[1]) for line in output.splitlines() if line.startswith("took"))
    ratio("pytest's start, the first assert_agree", start, first)
    assert ratio("pytest's start, a later assert_agree", start, sorted(later)[len(later) // 2]) >= 5


INTERESTING = f"""#!{sys.executable}
import sys, toml, tomllib
text = open(sys.argv[1]).read()
sys.exit(toml.loads(text) == tomllib.loads(text))
"""


def test_shrinking_a_file_is_five_times_as_fast_as_picire(tmp_path):
    lines = [f'key_{n} = "value no. {n}"\n' for n in range(300)]
    write(tmp_path, big_toml="".join([*lines[:170], "when = 07:32:00.5\n", *lines[170:]]), differs_py=INTERESTING)
    (tmp_path / "differs.py").chmod(0o755)
    picire = (
        Path(sys.executable).with_name("picire"),
        "--input=big.toml",
        "--test=./differs.py",
        "--atom=both",
        "--quiet",
    )
    ours = (*ORACLE, "toml:loads", "tomllib:loads", "--corpus", "big.toml", "--read", "text")
    times = best(tmp_path, (*picire, "--parallel"), ours, rounds=2, status=(0, 1))
    assert len(last_report(tmp_path)["comparisons"][0]["findings"][0]["example"]["stored"]) == 12
    assert ratio("picire, oracle", *times) >= 5
