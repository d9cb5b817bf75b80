import json

import pytest

from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

SIDES = """
import os
def double(n): return 2 * n
def twice(n): return n + n
def square(n): return n * n
def mode(n): return n * int(os.environ["FACTOR"])
"""
CASES = ("--cases", "numbers.json")


@pytest.fixture
def project(tmp_path):
    write(
        tmp_path,
        sides_py=SIDES,
        numbers_json="[1, 2, 3]",
        broken_py="import missing_thing",
        dies_py="import os; os._exit(3)",
    )
    write(tmp_path, bad_jsonl='1\n{"a": \n', bad_zip="not an archive")
    return tmp_path


@pytest.mark.parametrize(
    ("args", "code", "status"),
    [
        (("sides:double", "sides:twice"), 0, "agree"),
        (("sides:square", "sides:twice"), 1, "disagree"),
        (("sides:square", "sides:twice", "--min-cases", 9), 1, "disagree"),
        (("sides:nothing", "sides:twice"), 2, "error"),
        (("sides:double", "sides:twice", "--min-cases", 9), 3, "hollow"),
    ],
)
def test_the_table_of_exit_codes(project, args, code, status):
    assert oracle("compare", *args, *CASES, cwd=project).returncode == code
    assert last_report(project)["status"] == status
    assert (project / ".oracle/.gitignore").read_text() == "*\n"
    assert (project / ".oracle/report.html").exists()


def test_a_report_on_stdout_is_alone_there(project):
    run = oracle(
        "compare", "sides:square", "sides:twice", *CASES, "--json", "-", "--junit", "out/junit.xml", cwd=project
    )
    assert json.loads(run.stdout) == last_report(project)
    assert "<failure" in (project / "out/junit.xml").read_text()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("nowhere:f", "sides:twice", *CASES), "no module named 'nowhere'"),
        (("sides:dubble", "sides:twice", *CASES), "did you mean 'double'"),
        (("json.loads", "sides:twice", *CASES), "did you mean 'json:loads'"),
        (("broken:f", "sides:twice", *CASES), "No module named 'missing_thing'"),
        (("dies:f", "sides:twice", *CASES), "exited with status 3"),
        (("sides:double", "sides:twice", "--corpus", "absent"), "absent"),
        (("sides:double", "sides:twice", "--corpus", "bad.zip"), "bad.zip"),
        (("sides:double", "sides:twice", "--cases", "bad.jsonl"), "line 2"),
        (("sides:double", "sides:twice", "--generate", "st.integer()"), "integer"),
        (("sides:double", "sides:twice", *CASES, "--html", "sides.py/report.html"), "cannot write"),
        (("sides:double", "sides:twice", *CASES, "--ignore", "id"), "must start with root"),
        (("sides:double", "sides:twice", *CASES, "--shard", "3/2"), "--shard cannot be '3/2'"),
        (("sides:double",), "add a reference"),
        ((), "there is no oracle.toml"),
    ],
)
def test_bad_input_is_one_message_without_our_traceback(project, args, words):
    run = oracle("compare", *args, cwd=project)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr
    assert run.stderr.count("error: ") == 1
    assert "/oracle/" not in run.stderr


CONFIG = """
[sides.tool]
side = "sides:mode"
env = { FACTOR = 2 }

[comparisons.good]
subject = "tool"
reference = "sides.py:twice"
cases = "numbers.json"

[comparisons.bad]
subject = "sides:square"
reference = "sides:twice"
cases = "numbers.json"

[comparisons.absent]
subject = "sides:double"
reference = "sides:twice"
corpus = "not-here"
optional = true

[profiles.triple]
sides.tool = { side = "sides:mode", env = { FACTOR = 3 } }
comparisons.bad.abs-tol = 1
seed = 5
"""


def statuses(folder):
    return {entry["name"]: entry["status"] for entry in last_report(folder)["comparisons"]}


def test_configured_comparisons_run_with_paths_from_their_file(project):
    (project / "oracle.toml").write_bytes(b"\xef\xbb\xbf" + CONFIG.replace("\n", "\r\n").encode())
    below = project / "below"
    below.mkdir()
    assert oracle("compare", cwd=below).returncode == 1
    assert statuses(below) == {"good": "agree", "bad": "disagree", "absent": "skipped"}
    assert oracle("replay", last_report(below)["comparisons"][1]["findings"][0]["id"], cwd=below).returncode == 1
    write(below, two_json="[0, 2]")
    assert oracle("compare", "-k", "bad", "--cases", "two.json", cwd=below).returncode == 0


def test_selecting_and_skipping(project):
    write(project, pyproject_toml=CONFIG.replace("\n[", "\n[tool.oracle."))
    assert oracle("compare", "-k", "good", "-k", "abs*", cwd=project).returncode == 0
    assert oracle("compare", "-k", "absent", cwd=project).returncode == 3
    assert oracle("compare", "--no-skip", cwd=project).returncode == 2
    run = oracle("compare", "-k", "goood", cwd=project)
    assert (run.returncode, "did you mean 'good'" in run.stderr) == (2, True)


def test_a_profile_overrides_sides_and_options(project):
    write(project, oracle_toml=CONFIG)
    assert oracle("compare", "-k", "good", cwd=project, env={"ORACLE_PROFILE": "triple"}).returncode == 1
    assert last_report(project)["comparisons"][0]["seed"] == 5
    assert "did you mean 'triple'" in oracle("compare", "--profile", "tripel", cwd=project).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "[comparisons.a]\nrel-toll = 1",
            "oracle.toml [comparisons.a]: rel-toll is not an option\n  hint: did you mean 'rel-tol'",
        ),
        ("[comparisons.a]\nrefrence = 'x'", "did you mean 'reference'"),
        ("[comparisons.a]\noptional = 'false'", "optional cannot be 'false'"),
        ("[comparisons.a]\nsubject = {side = 'x', evn = {}}", "did you mean 'env'"),
        ("[comparison.a]", "did you mean 'comparisons'"),
        ("[comparisons.a]\nsubject = 'x:y'", "comparison a has no reference"),
        ("[comparisons.a", "not valid TOML"),
        ("", "has no comparisons"),
    ],
)
def test_a_config_error_names_the_table_the_key_and_the_nearest_spelling(project, text, words):
    write(project, oracle_toml=text)
    run = oracle("compare", cwd=project)
    assert (run.returncode, words in run.stderr) == (2, True), run.stderr


def test_a_package_in_src_is_found_and_the_rerun_command_is_easy_to_read(tmp_path):
    (tmp_path / "src").mkdir()
    write(tmp_path / "src", pay_py="def new(n): return {'id': 1, 'n': n}\ndef old(n): return {'id': 2, 'n': 0}")
    flags = "--generate", "st.integers(0, 3)", "--ignore", "root['id']", "--no-shrink"
    assert oracle("compare", "pay:new", "pay:old", *flags, cwd=tmp_path).returncode == 1
    assert """--ignore "root['id']\"""" in last_report(tmp_path)["comparisons"][0]["rerun"]
