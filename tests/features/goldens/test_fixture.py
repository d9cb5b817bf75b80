"""The `golden` fixture, through pytest itself."""

import re
import subprocess
import sys

import pytest

from tests.support import pytest_result

pytestmark = pytest.mark.integration

TESTS = """
import pytest

def test_one(golden):
    golden({"id": 1, "text": "a\\nb"})
    golden(2.0, "named")

class TestClass:
    @pytest.mark.parametrize("word", ["a", "A"])
    def test_two(self, golden, word):
        golden(word)
"""


@pytest.fixture
def run(pytester):
    def run(*flags, source=None):
        if source is not None:
            pytester.makepyfile(test_it=source)
        return pytest_result("-p", "no:hypothesispytest", *flags)

    return run


@pytest.fixture
def recorded(run, pytester):
    assert run("--oracle-update", source=TESTS).ret == 0
    return lambda: sorted(path.name for path in (pytester.path / "goldens" / "test_it").iterdir())


def test_a_missing_golden_fails_until_it_is_recorded(run):
    result = run(source=TESTS)
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*there is no golden goldens/test_it/test_one.golden.json"])
    run("--oracle-update").stdout.fnmatch_lines(["*added test_one.named.golden.json"])
    result = run()
    assert (result.ret, result.parseoutcomes()["passed"]) == (0, 3)


def test_a_changed_value_fails_with_a_diff_and_types_count(run, recorded):
    result = run(source=TESTS.replace("2.0", "2"))
    result.assert_outcomes(failed=1, passed=2)
    result.stdout.fnmatch_lines(['*-  "value": 2.0', '*+  "value": 2'])


def test_rules_loosen_the_comparison(run, recorded):
    run(source=TESTS.replace('2.0, "named"', '2.001, "named", rel_tol=0.01')).assert_outcomes(passed=3)


@pytest.mark.parametrize("gone", ['    golden(2.0, "named")', ', "A"'])
def test_an_orphan_fails_the_run_until_update_removes_it(run, recorded, gone):
    result = run(source=TESTS.replace(gone, ""))
    assert (result.ret, result.stdout.str().count("orphan golden:")) == (1, 1)
    assert (run("--oracle-update").ret, len(recorded()), run().ret) == (0, 3, 0)


def test_the_goldens_of_a_deleted_test_file_are_orphans(run, recorded, pytester):
    (pytester.path / "test_it.py").rename(pytester.path / "test_renamed.py")
    assert (run("--oracle-update").ret, recorded()) == (0, [])


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        (["-k", "one"], TESTS),
        (["test_it.py::test_one"], TESTS),
        (["--collect-only"], TESTS),
        (["--setup-only"], TESTS),
        ([], TESTS.replace("    golden(2.0", "    pytest.skip()\n    golden(2.0")),
        ([], TESTS.replace("    golden(2.0", "    assert False\n    golden(2.0")),
        ([], TESTS + "\npytest.importorskip('absent')"),
        (["--continue-on-collection-errors"], TESTS.replace('"word", [', '"typo", [')),
    ],
)
def test_a_test_that_did_not_run_to_its_end_keeps_its_goldens(run, recorded, flags, source):
    run("--oracle-update", *flags, source=source)
    assert len(recorded()) == 4


@pytest.mark.parametrize("file", ["test_it", "test_renamed"])
def test_a_renamed_test_that_has_not_recorded_yet_keeps_its_old_goldens(run, recorded, pytester, file):
    (pytester.path / "test_it.py").unlink()
    pytester.makepyfile(**{file: TESTS.replace("test_one", "test_first")})
    result = run("--oracle-update", "-k", "two")
    assert (result.ret, "test_one.golden.json" in recorded()) == (1, True)
    result.stdout.fnmatch_lines(["kept *test_one.golden.json*::test_first may be its test under a new name*"])
    assert (run("--oracle-update").ret, "test_one.golden.json" in recorded()) == (0, False)


def test_a_doctest_file_does_not_share_the_goldens_of_its_namesake(run, recorded, pytester):
    pytester.maketxtfile(test_it=">>> getfixture('golden')(1)\nTrue")
    assert (run("--oracle-update").ret, len(recorded()), run().ret) == (0, 4, 0)


SHARING = """
from oracle import assert_agree

def test_fixture(golden): golden(1)
def test_side_after_fixture(): assert_agree(str, "golden:goldens/test_it", inputs={"test_fixture": 2})

def test_side(): assert_agree(str, "golden:goldens/test_it", inputs={"test_fixture_after_side": 2})
def test_fixture_after_side(golden): golden(1)

def test_all(): assert_agree(abs, "golden:g", inputs=[1, 2])
def test_fewer(): assert_agree(abs, "golden:g", inputs=[1])

def test_two_calls():
    assert_agree(abs, "golden:h", inputs=[1, 2])
    assert_agree(abs, "golden:h", inputs=[1])
"""


def test_update_writes_for_the_first_user_of_a_golden_and_refuses_the_second(pytester):
    pytester.makepyfile(test_it=SHARING)
    result = pytest_result("--oracle-update", "-rN", "--tb=short")
    refused = re.findall(r"_ test_(\w+) _(?:(?!_ test_).)*recorded by", result.stdout.str(), re.DOTALL)
    assert refused == ["side_after_fixture", "fixture_after_side", "fewer", "two_calls"]
    result.assert_outcomes(passed=3, failed=4)
    result.stdout.fnmatch_lines(["updated g: 2 added"])


def test_only_the_first_test_of_a_run_may_take_over_a_folder(pytester):
    pytester.makepyfile(test_it=SHARING)
    result = pytest_result("--oracle-update", "--oracle-take-over", "-k", "test_all or fewer")
    result.assert_outcomes(passed=1, failed=1)
    assert len(list((pytester.path / "g").iterdir())) == 2


def test_update_is_refused_under_ci_unless_forced(run, monkeypatch):
    monkeypatch.setenv("CI", "1")
    run("--oracle-update", source=TESTS).assert_outcomes(failed=3)
    run("--oracle-update", "--oracle-force").assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("golden(__import__('threading').Lock())", "cannot be compared"),
        ("golden(1, 'a'); golden(2, 'a')", "has used the golden"),
        ("golden(1, reltol=1)", "did you mean 'rel_tol'"),
        ("golden(1, ignore='root')", "leaves nothing to compare"),
        ("golden(1, unsupported='KeyError')", "must make the call itself"),
        ("assert 1 != golden", "call it"),
    ],
)
def test_misuse_fails_even_under_update(run, body, message):
    result = run("--oracle-update", source=f"def test(golden): {body}")
    assert (result.ret, message in result.stdout.str()) == (1, True)


def test_a_changed_picture_is_drawn_with_its_difference(run, pytester):
    source = "from PIL import Image\ndef test(golden): golden(Image.new('RGB', (4, 4), 'red'))"
    run("--oracle-update", source=source)
    run(source=source.replace("red", "blue")).assert_outcomes(failed=1)
    assert {path.stem for path in pytester.path.glob(".oracle/*/*.png")} == {"subject", "reference", "difference"}


def test_under_xdist_changes_are_shown_and_only_real_orphans_removed(recorded, pytester):
    pytester.makepyfile(test_it=TESTS.replace("2.0", "3.0").replace(', "A"', ""))
    result = pytest_result("-n", "2", "--oracle-update")
    assert (result.ret, len(recorded())) == (0, 3)
    result.stdout.fnmatch_lines(['*+  "value": 3.0', "*1 removed"])


def test_loading_the_plugin_imports_nothing_of_the_engine():
    code = "import sys, oracle.pytest_plugin.golden; print(*(m for m in sys.modules if m.startswith('oracle.')))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in loaded} == {"support", "pytest_plugin"}


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("{'mean': 0.3}", "{'mean': 0.1 + 0.2}", "rel_tol={'$.mean': 1e-15}"),
        ("{'tags': ['a', 'b']}", "{'tags': ['b', 'a']}", "unordered='$.tags'"),
    ],
)
def test_a_failure_hints_at_a_keyword_that_makes_it_pass(run, old, new, rule):
    run("--oracle-update", source=f"def test(golden): golden({old})")
    assert f" {rule}" in run(source=f"def test(golden): golden({new})").stdout.str()
    run(source=f"def test(golden): golden({new}, {rule})").assert_outcomes(passed=1)


def test_only_an_unsupported_error_skips_the_test(run):
    source = """
import pytest
@pytest.mark.parametrize("key", ["here", "absent", []])
def test(golden, key): golden(lambda: {"here": 1}[key], unsupported=LookupError)
"""
    run("--oracle-update", source=source).assert_outcomes(passed=1, skipped=1, failed=1)


def test_a_golden_that_changes_after_it_was_read_ahead_is_read_again(run):
    source = """
import pathlib
def test_first(golden):
    golden(1)
    for path in pathlib.Path("goldens/test_it").glob("test_second*"):
        path.write_text(path.read_text().replace('"value": 1', '"value": 10'))
def test_second(golden): golden(1)
"""
    run("--oracle-update", source=source)
    run().assert_outcomes(passed=1, failed=1)


def test_a_value_that_python_calls_equal_is_not_taken_for_one_that_was_read_ahead(run):
    source = "def test_bool(golden): golden([{}])\ndef test_bytes(golden): golden([{}])"
    run("--oracle-update", source=source.format(1, b""))
    run("--tb=no", source=source.format(True, bytearray())).assert_outcomes(failed=2)


def test_a_damaged_golden_fails_only_its_own_test(run, recorded, pytester):
    next((pytester.path / "goldens" / "test_it").glob("TestClass*")).write_text("{")
    run().assert_outcomes(passed=2, failed=1)
