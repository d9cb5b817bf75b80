"""What a case can give a command beside its arguments, and --stderr."""

import shutil
import subprocess

import pytest

from oracle import OracleError, compare
from tests.support import ROOT, oracle

pytestmark = pytest.mark.integration

BYTES = {"$bytes": "AP8KYQ=="}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def given(command, *cases, **options):
    """What the command returns for each case, as findings against a side that never agrees."""
    result = compare(command, lambda case: None, inputs=cases, no_shrink=True, **options)
    return [finding.example.subject.summary for finding in result.findings]


def test_a_case_gives_files_and_binary_stdin():
    case = {"args": ["a.txt", "in/deep/b", "-"], "files": {"a.txt": "é", "in/deep/b": BYTES}, "stdin": BYTES}
    assert given("cmd:cat {args}", case) == [repr("é".encode() + b"\0\xff\na" * 2)]


def test_a_command_without_placeholders_takes_files_and_stdin_too():
    assert given("cmd:cat a -", {"files": {"a": "1"}, "stdin": BYTES}) == [repr(b"1\0\xff\na")]


def test_a_dict_that_only_looks_like_a_case_is_still_sent_as_json():
    assert given("cmd:cat", {"files": ["a"], "exit": 1}) == [repr(b'{"files": ["a"], "exit": 1}')]


def test_files_that_fill_a_placeholder_are_arguments():
    assert given("cmd:echo {files} {exit}", {"files": ["a", "b"], "exit": "now"}) == [repr(b"a b now\n")]


def test_a_list_is_the_arguments_of_a_command_whose_only_placeholder_is_args():
    assert given("cmd:echo {args}", ["-n", "a"]) == [repr(b"a")]


def test_a_case_sees_no_file_or_folder_of_the_case_before():
    cases = [{"files": {"a/b": ""}}, {"files": {"c": ""}}]
    result = compare("cmd:ls", lambda case: next(iter(case["files"]))[0].encode() + b"\n", inputs=cases, jobs=1)
    assert result.status == "agree"


def test_a_change_to_a_given_file_is_compared():
    result = compare("cmd:rm d/a", "cmd:touch d/a", inputs=[{"files": {"d/a": "x"}}], no_shrink=True)
    assert "'d/a': None" in result.findings[0].example.subject.summary


def test_binary_stdin_shrinks_as_bytes_and_its_shell_line_gives_the_same_output():
    case = {"args": ["d/f", "-"], "files": {"d/f": BYTES, "unused": "x"}, "stdin": {"$bytes": "YWJj/mRlZg=="}}
    result = compare("cmd:cat {args}", """cmd:sh -c 'cat "$@" | tr -d "\\376"' sh {args}""", inputs=[case])
    [finding] = result.findings
    assert "'stdin': b'\\xfe'" in finding.example.input
    assert "unused" not in finding.example.input
    line = (
        compare("cmd:cat {args}", "cmd:true {args}", inputs=[case], no_shrink=True)
        .findings[0]
        .example.subject.reproduction
    )
    assert subprocess.run(["sh", "-c", line], capture_output=True, check=True).stdout == b"\0\xff\naabc\xfedef"


@pytest.mark.parametrize(
    ("extra", "why"),
    [
        ({"files": {"../a": ""}}, "no plain relative path"),
        ({"files": {"/a": ""}}, "no plain relative path"),
        ({"files": {"a": "", "a/b": ""}}, "is also the folder of"),
        ({"files": ["a"]}, "no side uses its key 'files'"),
        ({"stdin": {"$bytes": "not base64"}}, r"its stdin is not valid \$bytes"),
        ({"exit": "0"}, "no status from 0 to 255"),
    ],
)
def test_a_malformed_case_is_an_error_that_names_it(extra, why):
    with pytest.raises(OracleError, match=f"case odd: .*{why}"):
        compare("cmd:echo {args}", "cmd:env echo {args}", inputs={"odd": {"args": [], **extra}})


def test_a_misspelt_key_beside_stdin_is_not_sent_as_json():
    with pytest.raises(OracleError, match="would get the key 'exit_code' as JSON on stdin"):
        compare("cmd:cat", "cmd:tee", inputs=[{"stdin": "a", "exit_code": 0}])


def test_a_file_of_the_user_never_stands_in_for_one_of_the_case(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(OracleError, match="gives the file a, but the argument a means your own"):
        compare("cmd:cat a", "cmd:head a", inputs=[{"files": {"a": "the case's"}}])


def test_two_commands_that_miss_the_expected_exit_alike_are_a_finding():
    cases = {name: {"args": [name], "files": {"here": "x"}, "exit": 0} for name in ("here", "typo")}
    cases["meant"] = {"args": ["absent"], "exit": 1}
    [finding] = compare("cmd:cat {args}", "cmd:head {args}", inputs=cases).findings
    assert "exits with status 1 where the case expects 0" in finding.title
    assert list(finding.cases) == ["typo"]


def test_what_a_search_makes_of_a_case_need_not_keep_its_exit():
    cases = [{"stdin": text, "exit": 0} for text in ("a", "ab")]
    assert compare("cmd:grep a", "cmd:grep -F a", inputs=cases, search=0.3).status == "agree"


def says(text):
    return f"cmd:sh -c 'cat; echo {text} >&2'"


def test_stderr_is_compared_only_when_asked_for():
    assert compare(says("one"), says("two"), inputs=["a", "b"]).status == "agree"
    assert compare(says("one"), says("two"), inputs=["a", "b"], stderr=True).status == "disagree"
    assert compare(says("one"), says("two"), inputs=["a", "b"], stderr=True, mask="one|two").status == "agree"


def test_the_middle_of_a_long_stderr_is_compared():
    sides = (f"cmd:sh -c 'cat; printf %070000d{word}%070000d 0 0 >&2'" for word in ("a", "b"))
    assert compare(*sides, inputs=["x"], stderr=True, no_shrink=True).status == "disagree"


def test_stderr_is_refused_for_a_side_that_is_no_command():
    with pytest.raises(OracleError, match="--stderr is for commands"):
        compare("cmd:cat", str.encode, inputs=["a"], stderr=True)


@pytest.mark.soak
def test_the_example_of_a_clone_agrees_until_a_bug_is_planted(tmp_path):
    shutil.copytree(ROOT / "examples/clone-a-command", tmp_path, dirs_exist_ok=True)
    run = oracle("compare", "-n", 8, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    clone = tmp_path / "myuniq.py"
    clone.write_text(clone.read_text().replace("%7d", "%4d"))
    assert oracle("compare", "-k", "written", "--no-shrink", cwd=tmp_path).returncode == 1
