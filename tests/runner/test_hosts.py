"""A side that is given as a string is imported once, and its workers answer as new interpreters would."""

import os
import signal
import subprocess
import sys

import pytest

from oracle import Side, compare
from tests.processes import marked, new_mark, survivors
from tests.support import oracle, pytest_result, write

pytestmark = [pytest.mark.integration, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has hosts")]

LOGGED = """
import os
with open(__name__ + ".log", "a") as log:
    log.write(f"{os.getpid()}\\n")
seen = []
def f(n):
    seen.append(n)
    return len(seen)
"""


def loads(folder, module):
    return len((folder / f"{module}.log").read_text().split())


def answer(side="side:f", **options):
    """What the side returns in one more comparison."""
    [finding] = compare(side, lambda _: ..., inputs=[0], no_shrink=True, **options).findings
    return repr(finding.example.subject.value)


def test_ten_comparisons_import_each_side_once_and_share_no_state(folder):
    write(folder, a_py=LOGGED, b_py=LOGGED.replace("len(seen)", "n"))
    for _ in range(10):
        assert compare("a:f", "b:f", inputs=[1, 2, 3], jobs=1)
    assert (loads(folder, "a"), loads(folder, "b")) == (1, 1)


def test_the_functions_of_one_module_share_its_import(folder):
    write(folder, a_py=LOGGED + "".join(f"def f{n}(_): return len(seen) + {n}\n" for n in range(10)))
    for n in range(10):
        assert compare(f"a:f{n}", lambda _, n=n: n, inputs=[0], jobs=1)
    assert loads(folder, "a") == 1


def test_a_config_run_imports_each_side_once_even_for_triage(folder):
    tables = [f'[comparisons.c{n}]\nsubject="a:f"\nreference="b:f"\ncases="cases.txt"\n' for n in range(3)]
    sides = {"a_py": LOGGED.replace("len(seen)", "n"), "b_py": LOGGED.replace("len(seen)", "n + n")}
    write(folder, **sides, cases_txt="x\ny\n", oracle_toml="".join(tables))
    assert oracle("compare", cwd=folder).returncode == 1
    assert (loads(folder, "a"), loads(folder, "b")) == (1, 1)


def test_the_tests_of_one_pytest_run_share_an_import(pytester):
    pytester.makepyfile(
        a=LOGGED,
        test_it="""
            import oracle, pytest
            @pytest.mark.parametrize("n", range(3))
            def test_it(n):
                oracle.assert_agree("a:f", "builtins:abs", inputs=[1])
        """,
    )
    pytest_result().assert_outcomes(passed=3)
    assert loads(pytester.path, "a") == 1


def test_a_fresh_side_is_imported_for_each_case(folder):
    write(folder, a_py=LOGGED)
    assert compare("a:f", lambda _: 1, inputs=[1])
    assert compare(Side("a:f", fresh=True), lambda _: 1, inputs=[1, 2, 3], jobs=1)
    assert loads(folder, "a") == 4


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("from helper import X", "helper.py"),
        ("X = open('data.txt').read()", "data.txt"),
        ("import os; X = os.path.exists('new.txt')", "new.txt"),
        ("import glob; X = glob.glob('*.new')", "a.new"),
        ("try:\n from extra import X\nexcept ImportError:\n X = 0", "extra.py"),
        ("import colorsys; X = getattr(colorsys, 'X', 0)", "colorsys.py"),
    ],
)
def test_a_change_on_disk_is_seen_by_the_next_comparison(folder, source, file):
    write(folder, side_py=f"{source}\ndef f(n): return X", helper_py="X = 1", data_txt="X = 1")
    before = answer()
    (folder / file).write_text("X = 22")
    assert answer() != before


def test_other_variables_or_another_hash_seed_get_their_own_import(folder):
    write(folder, side_py="import os\nX = os.environ.get('X'), hash('x')\ndef f(n): return X")
    assert len({answer(), answer(seed=1), answer(Side("side:f", env={"X": "1"})), answer()}) == 3


@pytest.mark.parametrize(
    "source",
    [
        "import random; X = random.random()\ndef f(n): return X",
        "import random; own = random.Random()\ndef f(n): return own.random()",
        "import random\ndef f(n): return random.random()",
        "import numpy.random\ndef f(n): return numpy.random.rand()",
        "import numpy.random; X = numpy.random.rand()\ndef f(n): return X",
        "import time; X = time.time()\ndef f(n): return X",
        "import os; X = os.getpid()\ndef f(n): return X",
    ],
)
def test_chance_in_a_side_is_still_found_to_be_flaky(folder, source):
    write(folder, side_py=source)
    [finding] = compare("side:f", lambda _: 0, inputs=[0], no_shrink=True).findings
    assert "flaky" in finding.title


@pytest.mark.parametrize(
    "source",
    [
        "import random; random.seed(1)\ndef f(n): return random.random()",
        "import numpy.random; numpy.random.seed(1)\ndef f(n): return numpy.random.rand()",
        "file = open(__file__, 'rb', 0)\ndef f(n): return file.read(4)",
        "import concurrent.futures as c; p = c.ThreadPoolExecutor(1); p.submit(int)\n"
        "def f(n): return p.submit(int).result()",
        "import mmap; m = mmap.mmap(-1, 1)\ndef f(n): m[0] += 1; return m[0]",
    ],
)
def test_what_an_import_sets_up_is_new_in_each_comparison(folder, source):
    write(folder, side_py=source)
    expected = eval(subprocess.check_output([sys.executable, "-c", "import side; print(repr(side.f(0)))"]))
    for _ in range(2):
        assert compare("side:f", lambda _: expected, inputs=[0], timeout=5)


@pytest.mark.parametrize(
    ("source", "answers"), [("import random; own = random.Random()", 2), ("import random as own; own.seed(1)", 1)]
)
def test_a_generator_in_an_installed_library_behaves_as_in_a_new_interpreter(folder, source, answers):
    (folder / "site-packages").mkdir()
    write(folder / "site-packages", outer_py="from inner import own", inner_py=source)
    write(folder, side_py="import outer\ndef f(n): return outer.own.random()")
    side = Side("side:f", env={"PYTHONPATH": "site-packages"})
    assert len({answer(side), answer(side)}) == answers


def test_a_side_that_reads_the_context_on_import_sees_each_runs_own(folder):
    write(folder, side_py="from oracle import context\nX = context.timeout\ndef f(n): return X")
    for timeout in (5.0, 6.0):
        assert compare("side:f", lambda _, timeout=timeout: timeout, inputs=[0], timeout=timeout)


def test_a_worker_from_a_host_is_seen_to_crash_and_to_hang(folder):
    write(folder, side_py="import os, time\ndef f(n): return [int, os.abort, lambda: time.sleep(99)][n]()")
    assert compare("side:f", int, inputs=[0])
    result = compare("side:f", int, inputs=[0, 1, 2], timeout=0.5, no_shrink=True)
    assert {finding.title for finding in result.findings} == {"crashes: killed by SIGABRT", "times out"}


def test_a_host_that_was_killed_is_replaced(folder):
    write(folder, a_py=LOGGED)
    mark = new_mark()
    assert compare(Side("a:f", env=mark), abs, inputs=[1])
    hosts = marked(mark)
    for host in hosts:
        host.kill()
    assert hosts
    assert compare(Side("a:f", env=mark), abs, inputs=[1])
    assert loads(folder, "a") == 2


def test_an_import_that_reads_the_name_of_the_test_sees_each_tests_own(folder):
    write(folder, side_py="import os\nX = os.environ['PYTEST_CURRENT_TEST']\ndef f(n): return X")
    for name in ("first", "second"):
        assert compare(Side("side:f", env={"PYTEST_CURRENT_TEST": name}), lambda _, name=name: name, inputs=[0])


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)", f"os.kill(os.getpid(), {signal.SIGKILL:d})"])
def test_no_host_outlives_its_parent(folder, ending):
    write(folder, a_py=LOGGED)
    script = f"import os, oracle\nfor _ in range(2): oracle.assert_agree('a:f', 'builtins:abs', inputs=[1])\n{ending}"
    mark = new_mark()
    subprocess.run([sys.executable, "-c", script], env={**os.environ, **mark}, check=False)
    assert (loads(folder, "a"), survivors(mark)) == (1, [])
