import pytest

from tests.support import pytest_result

pytestmark = pytest.mark.integration

SUITE = """
import pytest

def test_unit(): pass

@pytest.mark.integration
def test_integration(): pass

@pytest.mark.soak
@pytest.mark.integration
def test_soak(): pass

@pytest.mark.bench
class TestSpeed:
    def test_bench(self): pass
"""
BUDGETS = """
import pytest

def test_shared(): sum(range(1000))

@pytest.mark.oracle_budget("1h")
def test_own(): sum(range(1000))

@pytest.mark.oracle_budget(None)
def test_exempt(): sum(range(1000))

@pytest.mark.soak
def test_soak(): sum(range(1000))
"""
QUICK = ("-p", "no:hypothesispytest", "-p", "no:cacheprovider", "--strict-markers")
TIERED = ("-o", "oracle_tiers=unit integration")


def outcomes(pytester, *args):
    passed, _, failed = pytester.inline_run(*QUICK, *args).listoutcomes()
    return [{report.nodeid.rpartition("test_")[2] for report in reports} for reports in (passed, failed)]


def ran(pytester, *args, suite=SUITE):
    pytester.makepyfile(test_all=suite)
    return outcomes(pytester, *TIERED, *args)[0]


@pytest.mark.parametrize(
    "args",
    [
        (),
        ("--oracle-tier", "unit,integration"),
        ("-m", "not bench"),
        ("-m", "integration"),
        ("-m", "not (soak and bench)"),
        ("-k", "soak"),
        ("test_all.py",),
        ("--oracle-tier", "unit", "-m", "soak"),
        ("--oracle-tier", "unit", "test_all.py::test_soak"),
    ],
    ids=" ".join,
)
def test_a_soak_test_cannot_run_in_a_fast_tier(pytester, args):
    assert "soak" not in ran(pytester, *args)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), {"unit", "integration"}),
        (("--oracle-tier", "unit"), {"unit"}),
        (("--oracle-tier", "soak"), {"soak"}),
        (("--oracle-tier", "bench", "--oracle-tier", "integration"), {"bench", "integration"}),
        (("--oracle-tier", "all"), {"unit", "integration", "soak", "bench"}),
        (("-m", "soak or bench"), {"soak", "bench"}),
        (("test_all.py::TestSpeed::test_bench",), {"bench"}),
        (("-o", "oracle_tiers=unit"), {"unit"}),
    ],
)
def test_what_is_asked_for_runs(pytester, args, expected):
    assert ran(pytester, *args) == expected


def test_a_marker_that_a_hook_adds_counts(pytester):
    pytester.makeconftest("def pytest_collection_modifyitems(items): items[0].add_marker('soak')")
    assert ran(pytester) == {"integration"}


def test_a_project_that_has_not_asked_for_tiers_runs_every_test(pytester):
    pytester.makepyfile(test_all=SUITE)
    assert outcomes(pytester)[0] == {"unit", "integration", "soak", "bench"}


def test_another_plugins_golden_fixture_keeps_its_meaning(pytester):
    pytester.makepyfile(theirs="import pytest\n@pytest.fixture\ndef golden(): return 1")
    pytester.makepyfile(test_all="def test_it(golden): assert golden == 1")
    pytester.syspathinsert()
    assert outcomes(pytester, "-p", "theirs") == [{"it"}, set()]


@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_the_summary_counts_the_tests_that_were_left_out(pytester, workers):
    pytester.makepyfile(SUITE)
    result = pytest_result("-q", *QUICK, *TIERED, *workers)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["oracle: 1 bench test did not run; *", "oracle: 1 soak test did not run; *"])


@pytest.mark.parametrize(("flag", "said"), [("--oracle-tier=sok", "did you mean 'soak'"), ("--oracle-budget=x", "30s")])
def test_a_mistaken_flag_is_refused(pytester, flag, said):
    result = pytester.runpytest(*QUICK, flag)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert said in result.stderr.str()


def test_a_test_over_its_budget_fails(pytester):
    pytester.makepyfile(BUDGETS)
    passed, failed = outcomes(pytester, "--oracle-budget=1e-9", "--oracle-tier=all")
    assert (passed, failed) == ({"own", "exempt", "soak"}, {"shared"})


def test_under_ci_a_budget_only_reports(pytester, monkeypatch):
    monkeypatch.setenv("CI", "true")
    pytester.makepyfile(BUDGETS)
    result = pytester.runpytest(*QUICK, "--oracle-budget=1e-9")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["oracle: *::test_shared took * over its budget*"])


def test_a_budget_that_cannot_be_read_fails_its_test(pytester):
    pytester.makepyfile("import pytest\n@pytest.mark.oracle_budget('soon')\ndef test_vague(): pass")
    assert outcomes(pytester) == [set(), {"vague"}]
