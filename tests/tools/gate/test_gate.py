import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from oracle.cli.gate import command
from oracle.errors import OracleError
from tests.environments.projects import Project
from tests.support import run_pytest

PASSING = '<testcase classname="tests.test_a" name="test_one" time="0.1"/>'
SKIPPED = '<testcase classname="tests.test_b" name="test_two"><skipped/></testcase>'


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CI", raising=False)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def junit(*cases, name="junit.xml", header=""):
    return write(name, f"<testsuites><testsuite {header}>{''.join(cases)}</testsuite></testsuites>")


def timed(time, name="t"):
    return f'<testcase classname="c" name="{name}" time="{time}"/>'


def gate(*arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    return result.exit_code, result.output


def report_of_pytest(*arguments):
    run_pytest("-q", "--junitxml=junit.xml", *arguments, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return "junit.xml"


def test_a_suite_that_ran_passes():
    code, output = gate(junit(PASSING, SKIPPED))
    assert (code, output.splitlines()[-1]) == (0, "passed: 1 test ran (1 passed), 1 skipped; 1 file read")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "no JUnit file was named"),
        (["absent.xml"], "absent.xml is missing"),
        (["good.xml", "absent.xml"], "absent.xml is missing"),
        (["good.xml", "results/*.xml"], "no file matches results/*.xml"),
        (["good.xml", "blank.xml"], "blank.xml holds no test cases"),
        (["good.xml", "zero.xml"], "zero.xml holds no test cases"),
        (["good.xml", "folder"], "folder holds no JUnit XML"),
        (["boastful.xml"], "boastful.xml holds no test cases"),
        (["skipped.xml"], "every test was skipped (2)"),
        (["good.xml", "skipped.xml", "--min-tests", "2"], "1 test ran, and --min-tests is 2"),
        (["good.xml", "./good.xml", "--min-tests", "2"], "1 test ran, and --min-tests is 2"),
    ],
)
def test_a_hollow_run_exits_3_and_says_why(arguments, reason):
    junit(PASSING, name="good.xml", header='tests="500"')
    junit(name="boastful.xml", header='tests="500"')
    junit(SKIPPED, SKIPPED, name="skipped.xml")
    write("blank.xml", "\ufeff\r\n")
    write("zero.xml", "")
    write("folder/pom.xml", "<project/>")
    code, output = gate(*arguments)
    assert code == 3
    assert f"error: {reason}" in output


def test_exactly_the_minimum_passes():
    assert gate(junit(PASSING, timed(1)), "--min-tests", "2")[0] == 0


@pytest.mark.parametrize(
    ("case", "line"),
    [
        ('<testcase name="t"><failure message="1 != 2&#10;more"/></testcase>', "t: 1 != 2"),
        ('<testcase name="t"><error>boom</error></testcase>', "t: boom"),
        ('<testcase name="t"><skipped/><error message="teardown"/></testcase>', "t: teardown"),
        ('<testcase name="t" status="fail"><failure message="failed">why</failure></testcase>', "t: why"),
        ('<testcase name="t"><failure message="Failed">  a.go:6: why\nmore</failure></testcase>', "t: a.go:6: why"),
        ('<testcase name="t" status="fail"/>', "t"),
        ('<error message="setup died"/>', "junit.xml: setup died"),
        ('<testsuite errors="1"/>', "junit.xml: its header counts failures that no test case shows"),
    ],
)
def test_a_failure_exits_1_whatever_the_header_says(case, line):
    code, output = gate(junit(PASSING, case, header='failures="0"'))
    assert code == 1
    assert f"failure: {line}" in output.splitlines()


def test_a_failure_outranks_hollowness():
    assert gate(junit('<testcase name="t"><failure/></testcase>'), "absent.xml")[0] == 1


@pytest.mark.parametrize("attribute", ['status="pending"', 'status="notrun"', 'status="run" result="skipped"'])
def test_a_test_that_an_attribute_calls_unrun_is_not_counted(attribute):
    assert gate(junit(f'<testcase name="t" {attribute}/>'))[0] == 3


def test_a_surefire_folder_passes_with_its_retries_nested_classes_and_summary():
    retried = '<testcase classname="a.ATest$In" name="t"><flakyFailure message="once"/></testcase>'
    write("reports/TEST-a.ATest.xml", '<testsuite name="a.ATest" tests="0"/>')
    write("reports/TEST-a.ATest$In.xml", f'<testsuite name="a.ATest$In" failures="1">{retried}</testsuite>')
    write("reports/failsafe-summary.xml", "<failsafe-summary/>")
    code, output = gate("reports")
    assert code == 0
    assert "flaky: a.ATest$In.t passed only when retried" in output


@pytest.mark.parametrize(
    ("timeout", "message", "line"),
    [("true", "", "a forked JVM timed out"), ("false", "The forked VM terminated\nat x", "The forked VM terminated")],
)
def test_a_jvm_whose_death_only_failsafes_summary_shows_is_a_failure(timeout, message, line):
    junit(PASSING, name="reports/TEST-a.AIT.xml")
    summary = f'<failsafe-summary timeout="{timeout}"><failureMessage>{message}</failureMessage></failsafe-summary>'
    write("reports/failsafe-summary.xml", summary)
    code, output = gate("reports")
    assert code == 1
    assert f"failure: reports/failsafe-summary.xml: {line}" in output.splitlines()


@pytest.mark.parametrize(
    ("times", "counted", "summary"),
    [
        (["0"], 0, "hollow: 0 tests ran, 1 skipped"),
        (["0.003", "0", "0"], 2, "passed: 2 tests ran (2 passed), 1 skipped"),
    ],
)
def test_jests_todo_which_only_the_header_leaves_out_did_not_run(times, counted, summary):
    _, output = gate(junit(*map(timed, times), header=f'tests="{counted}"'))
    assert output.splitlines()[-1] == f"{summary}; 1 file read"


def test_surefires_tests_count_whatever_its_header_says():
    assert gate(write("TEST-a.xml", f'<testsuite tests="0">{timed(0)}</testsuite>'))[0] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings_and_namespaces_read_alike(encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    write("junit.xml", f'{declaration}<testsuite xmlns="urn:x">{timed(1, "é")}</testsuite>'.encode(encoding))
    assert gate("junit.xml") == (0, "slowest:\n       1.0 s  c.é\npassed: 1 test ran (1 passed); 1 file read\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"<testsuite>{PASSING}", "not well-formed XML: no element found: line 1"),
        ("3 passed", "not well-formed XML"),
        ('<?xml version="1.0" encoding="nonsense"?><testsuite/>', "not well-formed XML"),
        (f"<coverage>{PASSING}</coverage>", "not JUnit XML: it starts with <coverage>"),
    ],
)
def test_a_damaged_file_is_an_error(text, message):
    with pytest.raises(OracleError, match=message):
        gate(write("junit.xml", text))


def test_the_ten_slowest_are_listed_slowest_first():
    _, output = gate(junit(*(timed(number, f"t{number}") for number in range(1, 13))))
    assert [line.split()[-1] for line in output.splitlines()[1:-1]] == [f"c.t{number}" for number in range(12, 2, -1)]


@pytest.mark.parametrize(
    ("time", "code"), [("2", 0), ("2.001", 1), ("0,500", 0), ("2,5", 1), ("1,200.5", 1), ("1e-05", 0)]
)
def test_a_test_over_the_budget_exits_1(time, code):
    assert gate(junit(timed(time)), "--budget", "2s")[0] == code


@pytest.mark.parametrize(("ci", "code"), [("true", 0), ("false", 1)])
def test_under_ci_the_budget_only_reports(monkeypatch, ci, code):
    monkeypatch.setenv("CI", ci)
    exit_code, output = gate(junit(timed(3)), "--budget", "500ms")
    assert exit_code == code
    assert "over budget: c.t took 3 s, over 0.5 s" in output


@pytest.mark.parametrize("time", ["", "1,234", "nan", "-1"])
def test_a_time_that_cannot_be_read_does_not_pass_the_budget(time):
    with pytest.raises(OracleError, match="--budget cannot be held to 1 test"):
        gate(junit(timed(time)), "--budget", "2s")


def test_a_budget_that_is_no_time_is_an_error():
    with pytest.raises(OracleError, match="--budget 'soon': expected a time"):
        gate(junit(PASSING), "--budget", "soon")


def test_a_name_cannot_give_orders_to_a_ci_log():
    _, output = gate(junit(timed(1, "a&#10;::error::b ##[group] &#x9b;")))
    assert r"c.a\n::error::b #\x23[group] \x9b" in output


@pytest.mark.parametrize(
    ("listed", "attributes", "code"),
    [
        ("tests/test_a.py", 'classname="tests.test_a.TestThing"', 0),
        ("./tests/test_a.py", 'classname="test_a"', 0),
        ("test_a.py", 'classname="tests.test_a"', 0),
        ("tests\\test_a.py", 'classname="tests.test_a"', 0),
        ("src/test/java/com/x/FooTest.java", 'classname="com.x.FooTest$Inner"', 0),
        ("test/unit/test_a.gd", 'classname="res://test/unit/test_a.gd.TestInner"', 0),
        ("src/a.test.js", 'classname="adds numbers" file="/build/src/a.test.js"', 0),
        ("internal/store", 'classname="example.com/app/internal/store"', 0),
        ("tests/test_a.py", 'classname="tests.test_ab"', 3),
        ("tests/test_a.py", 'classname="other.test_a"', 3),
        ("tests/test_a.py", 'classname="tests.test_a.test_b"', 3),
        ("src/a.test.ts", 'file="src/a.test.js"', 3),
        ("src/test/java/com/x/FooTest.java", 'classname="com.y.FooTest"', 3),
        ("a/test_a.py\nb/test_a.py", 'classname="test_a"', 3),
        ("test_a.py\ntests/test_a.py", 'classname="tests.test_a"', 3),
    ],
)
def test_a_manifests_file_is_matched_as_each_runner_names_it(listed, attributes, code):
    manifest = write("manifest.txt", f"\ufeff# the tests\r\n\r\n{listed}\r\n")
    assert gate(junit(f'<testcase name="t" {attributes}/>'), "--manifest", manifest)[0] == code


def test_a_file_is_not_credited_with_the_tests_of_its_namesake():
    write("test_a.py", "")
    write("tests/test_a.py", "")
    assert gate(junit(PASSING), "--manifest", write("manifest.txt", "test_a.py"))[0] == 3


def test_a_manifest_that_fits_no_test_is_told_how_the_runner_names_them():
    _, output = gate(junit('<testcase classname="Sum adds" name="Sum adds"/>'), "--manifest", write("m", "sum.test.js"))
    assert "hint: no test is in any file of the manifest; the XML places the first in 'Sum adds'" in output


def test_a_manifest_glob_that_finds_nothing_is_hollow():
    assert gate(junit(PASSING), "--manifest", "tests/test_*.py")[0] == 3


@pytest.mark.parametrize("manifest", ["absent.txt", "empty.txt"])
def test_an_unusable_manifest_is_an_error(manifest):
    write("empty.txt", "# nothing\n")
    with pytest.raises(OracleError, match=f"the manifest {manifest}"):
        gate(junit(PASSING), "--manifest", manifest)


def test_files_that_pytest_skipped_or_found_empty_are_named():
    write("tests/test_ran.py", "class TestIt:\n    def test_it(self): pass")
    write("tests/test_skipped.py", "import pytest\npytest.importorskip('absent')\ndef test_it(): pass")
    write("tests/test_typo.py", "def tset_it(): pass")
    code, output = gate(report_of_pytest("tests"), "--manifest", "tests/**/test_*.py")
    assert code == 3
    assert [line for line in output.splitlines() if line.startswith("error")] == [
        f"error: no test ran in tests/test_{name}.py, which the manifest lists" for name in ("skipped", "typo")
    ]


def test_a_pytest_run_that_stopped_halfway_is_hollow():
    write("test_a.py", "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)\ndef test_c(): assert 0")
    code, output = gate(report_of_pytest())
    assert code == 3
    assert "stopped in the middle of a test" in output


STOPPING = """
import pytest

@pytest.fixture
def stops():
    {}

def test_first(): pass
def test_second(stops): pass
def test_third(): assert False
"""
SUBTESTS = """
import pytest

def test_it(subtests):
    for n in range(3):
        with subtests.test(n=n):
            if n in {}:
                pytest.skip()
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def run_node(**files):
    for name, text in files.items():
        write(f"{name}.test.js", f"const {{test, describe}} = require('node:test');\n{text}")
    return write("junit.xml", subprocess.run(["node", "--test", "--test-reporter=junit"], capture_output=True).stdout)


@pytest.mark.integration
@pytest.mark.parametrize("body", ["pytest.exit('', 0)", "yield; pytest.exit('', 0)"], ids=["setup", "teardown"])
def test_a_pytest_run_that_a_fixture_stopped_is_hollow(body):
    write("test_a.py", STOPPING.format(body))
    code, output = gate(report_of_pytest("-p", "oracle.pytest_plugin"))
    assert (code, "stopped" in output) == (3, True)


@pytest.mark.integration
@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="needs pytest 9")
@pytest.mark.parametrize(("skipped", "expected"), [([1], 0), ([0, 1, 2], 3)])
def test_a_test_ran_unless_all_its_subtests_were_skipped(skipped, expected):
    write("test_a.py", SUBTESTS.format(skipped))
    assert gate(report_of_pytest("-p", "oracle.pytest_plugin"))[0] == expected


@needs_node
@pytest.mark.integration
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a": "test('reads a.js', () => {}); test('index.js', () => {})"}, 0),
        ({"a": "test('one', () => {})", "b": ""}, 3),
        ({"a": "describe('none', () => {})"}, 3),
        ({"a": "describe('d', () => {test('one', () => {}); test('later', {todo: true}, () => {throw 1})})"}, 0),
        ({"a": "describe('d', () => {test('one', () => {}); test('two', () => {throw 1})})"}, 1),
    ],
    ids=["tests", "an empty file", "an empty group", "a failing todo", "a failure"],
)
def test_only_real_tests_of_node_count(files, expected):
    assert gate(run_node(**files))[0] == expected


@pytest.mark.parametrize(
    ("header", "code"), [("", 1), ('time="2.5"', 0), ('time="3.5"', 1)], ids=["the tests' sum", "parallel", "slow"]
)
def test_the_total_budget_holds_the_time_of_the_whole_run(header, code):
    exit_code, output = gate(junit(timed(2, "a"), timed(2, "b"), header=header), "--total-budget", "3s")
    assert (exit_code, "over budget: the whole run took" in output) == (code, bool(code))


def test_the_times_of_several_files_add_up():
    files = [junit(PASSING, name=name, header='time="2"') for name in ("a.xml", "b.xml")]
    assert "the whole run took 4 s, over 3 s" in gate(*files, "--total-budget", "3s")[1]


def test_a_run_with_no_time_does_not_pass_the_total_budget():
    with pytest.raises(OracleError, match=r"--total-budget cannot be held to junit\.xml"):
        gate(junit(timed("")), "--total-budget", "3s")


@pytest.fixture
def tested(tmp_path, monkeypatch):
    """A project whose last commit and whose results are from long ago, and whose files were checked out just now."""
    monkeypatch.setenv("GIT_COMMITTER_DATE", "@1000000000 +0000")
    project = Project(tmp_path / "project")
    project.commit({"tests/test_a.py": "", "shop.py": "", "page.js": ""})
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    monkeypatch.chdir(project.path)
    os.utime(junit(PASSING), (1_500_000_000, 1_500_000_000))
    return project


@pytest.mark.parametrize("change", [Project.write, Project.commit])
def test_results_from_before_a_change_to_the_code_are_hollow(tested, change):
    change(tested, {"shop.py": "broken"})
    code, output = gate("junit.xml")
    assert (code, "shop.py changed after junit.xml was written" in output) == (3, True)


def test_results_stay_good_after_a_checkout_and_a_change_in_another_language(tested):
    tested.write({"page.js": "built"})
    assert gate("junit.xml")[0] == 0


def test_results_stay_good_where_the_tested_change_is_committed_afterwards(tested):
    tested.write({"shop.py": "fixed"})
    os.utime("shop.py", (1_400_000_000, 1_400_000_000))
    tested.commit({})
    assert gate("junit.xml")[0] == 0
