import pytest

from oracle import OracleError, Unsupported, compare
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

SIGNS = """\
def sign(x):
    if x < 0:
        x = -1
        return x
    if x > 0:
        x = 1
    return x
"""


def sign(x):
    return (x > 0) - (x < 0)


def not_negative(x):
    if x < 0:
        raise Unsupported
    return sign(x)


@pytest.fixture
def measured(folder):
    (folder / "signs").mkdir()
    (folder / "signs" / "__init__.py").write_text(SIGNS)

    def run(inputs, reference=sign, subject="signs:sign", **options):
        return compare(subject, reference, inputs=inputs, **{"cov": "signs", **options}).comparisons[0]

    return run


def test_missed_lines_and_branches_are_named(measured):
    [file] = measured([5]).coverage.files
    assert (file.path, file.percent, file.missing) == ("signs/__init__.py", 60, "3-4, 5->7")


def test_the_source_that_did_not_run_is_kept(measured):
    lines = [(line.number, line.text.strip(), line.never_to) for line in measured([5]).coverage.files[0].source]
    assert lines == [(3, "x = -1", ()), (4, "return x", ()), (5, "if x > 0:", (7,))]


def test_full_coverage_passes_the_floor(measured):
    entry = measured([-5, 0, 5], min_cov=100)
    assert (entry.status, entry.coverage.percent) == ("agree", 100)


def test_a_case_that_was_not_compared_does_not_count(measured):
    assert measured([-5, 0, 5], not_negative).coverage.files[0].missing == "3-4"


def test_the_references_use_of_the_package_does_not_count(measured, folder):
    write(folder, other_py="import signs\ndef sign(x):\n    return -signs.sign(-x)\n")
    assert measured([5], "other:sign").coverage.percent == 60


def test_a_module_that_is_never_imported_counts_as_missed(measured, folder):
    write(folder / "signs", spare_py=SIGNS)
    assert measured([-5, 0, 5]).coverage.percent == 50


def test_a_function_imported_before_the_run_is_measured_alike(measured, folder):
    path, names = folder / "signs" / "__init__.py", {}
    names["__file__"] = str(path)
    exec(compile(SIGNS, str(path), "exec"), names)
    assert measured([5], subject=names["sign"]).coverage.percent == 60


def test_too_little_coverage_is_hollow_on_the_command_line(folder):
    (folder / "lib").mkdir()
    write(folder / "lib", signs_py=SIGNS)
    write(folder, cases_jsonl="1\n")
    flags = "--cases", "cases.jsonl", "--cov", "signs", "--min-cov", 80
    done = oracle("compare", "lib/signs.py:sign", "builtins:abs", *flags, cwd=folder)
    assert (done.returncode, last_report(folder)["comparisons"][0]["hollow"][0]["check"]) == (3, "min-cov")
    assert "lib/signs.py 60%, missing 3-4, 5->7" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov": "sings"}, "--cov sings has no Python source"),
        ({"cov": (), "min_cov": 5}, "--min-cov needs"),
        ({"subject": "cmd:cat"}, "--cov measures Python"),
    ],
)
def test_what_cannot_be_measured_is_an_error(measured, options, message):
    with pytest.raises(OracleError, match=message):
        measured([1], **options)
