"""Which setting wins, and which are refused, by every way in."""

import pytest

from oracle import OracleError, api, compare
from tests.support import oracle

pytestmark = pytest.mark.integration

CONFIG = """
[comparisons.listed]
subject = "builtins:abs"
reference = "operator:abs"
cases = "cases.jsonl"

[comparisons.drawn]
subject = "builtins:abs"
reference = "operator:abs"
generate = "st.integers()"

[profiles.many]
max-examples = 40

[profiles.files]
cases = "cases.jsonl"

[profiles.other]
subject = "operator:neg"
reference = "operator:abs"
"""
SIDES = ("builtins:abs", "operator:abs")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "oracle.toml").write_text(CONFIG)
    (tmp_path / "cases.jsonl").write_text("1\n-2\n3\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "running", lambda: None)  # as in a script, which looks for the config from its folder
    return tmp_path


def test_a_keyword_beats_a_profile():
    assert compare(*SIDES, generate="st.integers()", max_examples=5, profile="many").counts.cases == 5


def test_a_profile_sets_what_the_call_leaves_open():
    assert compare(*SIDES, generate="st.integers()", profile="many").counts.cases == 40


def test_inputs_replace_those_of_a_profile():
    assert compare(*SIDES, inputs=[7, 8], profile="files").counts.cases == 2


def test_a_given_side_beats_a_profiles_which_only_fills_a_missing_reference():
    assert compare("builtins:abs", inputs=[1, 2], profile="other").status == "agree"


def test_a_profiles_paths_start_from_the_config_file(project, monkeypatch):
    (project / "below").mkdir()
    monkeypatch.chdir(project / "below")
    assert compare(*SIDES, profile="files").counts.cases == 3


def test_an_empty_list_of_subjects_does_not_run_the_config_file():
    with pytest.raises(OracleError, match="list of subjects is empty"):
        compare([])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", "-k", "listed", "-n", "5"], "none are generated"),
        (["compare", "--build", "make"], "--build is for a side at @git=REV"),
        (["compare", "--take-over"], "--take-over goes with --update"),
        (["mutate", "--deterministic"], "--deterministic is a law"),
    ],
)
def test_a_flag_that_no_selected_comparison_uses_is_an_error(project, words, message):
    done = oracle(*words, cwd=project)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_flag_need_not_suit_every_selected_comparison(project):
    assert oracle("compare", "-n", "5", cwd=project).returncode == 0
