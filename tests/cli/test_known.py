import json
import shlex
import shutil
from pathlib import Path

import pytest

from oracle.state.known_findings import load_baseline
from tests.support import last_report, oracle, run_pytest, write

pytestmark = pytest.mark.integration

COMPARE = ("compare", "new.py:price", "old.py:price", "--cases", "cases.json")


def implement(folder, net="n", tax="n"):
    write(folder, new_py=f"def price(n):\n    return {{'net': {net}, 'tax': {tax}}}\n")
    for cached in folder.glob("__pycache__/new.*"):
        cached.unlink()


def findings(folder):
    return last_report(folder)["comparisons"][0]["findings"]


def known(folder):
    return json.loads((folder / "oracle-known.json").read_text())


BUG = "n + (n > 20)"


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A project whose last run found the bug, and the same once that is accepted. Tests get copies."""
    found = tmp_path_factory.mktemp("found")
    write(found, old_py="def price(n): return {'net': n, 'tax': n}", cases_json=json.dumps(list(range(30))))
    implement(found, net=BUG)
    assert oracle(*COMPARE, cwd=found).returncode == 1
    accepted = shutil.copytree(found, tmp_path_factory.mktemp("accepted"), dirs_exist_ok=True)
    done = oracle("accept", findings(found)[0]["id"], "--reason", "rounds up", "--link", "ticket 4", cwd=accepted)
    assert done.returncode == 0
    return found, accepted


@pytest.fixture
def found(templates, tmp_path):
    return shutil.copytree(templates[0], tmp_path, dirs_exist_ok=True)


@pytest.fixture
def accepted(templates, tmp_path):
    return shutil.copytree(templates[1], tmp_path, dirs_exist_ok=True)


def test_a_known_finding_passes_stays_visible_and_fails_once_fixed_until_pruned(accepted):
    [entry] = known(accepted)["findings"]
    assert (entry["reason"], entry["link"], entry["example"]["stored"]) == ("rounds up", "ticket 4", 21)
    green = oracle(*COMPARE, cwd=accepted)
    assert (green.returncode, "rounds up" in green.stdout) == (0, True)
    assert last_report(accepted)["comparisons"][0]["counts"]["known"] == 9
    implement(accepted)
    assert oracle(*COMPARE, cwd=accepted).returncode == 1
    assert [finding["kind"] for finding in findings(accepted)] == ["fixed"]
    assert known(accepted)["findings"] == [entry]
    assert oracle("accept", "--prune", cwd=accepted).returncode == 0
    assert known(accepted) == {"oracle-known": 2, "findings": []}
    assert oracle(*COMPARE, cwd=accepted).returncode == 0


@pytest.mark.parametrize(
    ("second", "case"),
    [
        ({"net": BUG, "tax": "n + (n == 25)"}, "25"),
        ({"net": f"{BUG} + (n == 25)"}, "25"),
        ({"net": f"{BUG} + (n == 9)"}, "9"),
    ],
    ids=["another field", "the same field", "a case that agreed"],
)
def test_a_known_finding_does_not_hide_a_second_bug(accepted, second, case):
    implement(accepted, **second)
    assert oracle(*COMPARE, cwd=accepted).returncode == 1
    [finding] = findings(accepted)
    assert finding["count"] == 1
    assert finding["example"].get("original", finding["example"]["input"]) == case
    assert oracle("accept", "--all", "--reason", "this too", cwd=accepted).returncode == 0
    assert oracle(*COMPARE, cwd=accepted).returncode == 0


def covered(folder):
    return [each["accepted"].get("covered", {}) for each in last_report(folder)["comparisons"][0]["known"]]


def test_a_known_finding_survives_a_run_without_its_cases(accepted):
    write(accepted, cases_json="[1, 2]")
    assert (oracle(*COMPARE, cwd=accepted).returncode, covered(accepted)) == (0, [{}])


@pytest.mark.parametrize(("way", "words"), [("when", "1 as accepted, 2 where input > 20"), ("alike", "2 alike")])
def test_a_new_input_that_looks_like_a_known_finding_fails_until_the_offered_command_widens_it(accepted, way, words):
    write(accepted, cases_json="[1, 25, 500, 9000]")
    assert oracle(*COMPARE, cwd=accepted).returncode == 1
    [finding] = findings(accepted)
    assert finding["cases"] == ["cases.json[2]", "cases.json[3]"]
    assert oracle(*shlex.split(finding["commands"][way].replace("...", "input > 20"))[1:], cwd=accepted).returncode == 0
    [entry] = known(accepted)["findings"]
    assert (entry["reason"], entry["link"]) == ("rounds up", "ticket 4")
    write(accepted, cases_json="[1, 25, 600, 7000]")
    green = oracle(*COMPARE, cwd=accepted)
    assert (green.returncode, words in green.stdout, covered(accepted)) == (0, True, [{"exact": 1, way: 2}])


def test_the_cases_of_a_finding_that_do_not_meet_the_condition_stay_red(found):
    assert oracle("accept", "--all", "--when", "input < 29", "--reason", "rounds up", cwd=found).returncode == 0
    assert oracle(*COMPARE, cwd=found).returncode == 1
    assert [finding["cases"] for finding in findings(found)] == [["cases.json[29]"]]


def test_a_condition_does_not_cover_another_kind_of_outcome(found):
    assert oracle("accept", "--all", "--when", "input > 20", "--reason", "rounds up", cwd=found).returncode == 0
    implement(found, net=BUG, tax="n + 0 // (n - 25)")
    assert oracle(*COMPARE, cwd=found).returncode == 1
    assert [finding["cases"] for finding in findings(found)] == [["cases.json[25]"]]


@pytest.mark.parametrize(
    "condition",
    ["...", "input >", "inptu > 20", "open('x', 'w') or input", "input.__class__", "(x for x in input).gi_frame"],
)
def test_a_condition_that_is_no_plain_expression_over_the_case_is_refused(accepted, condition):
    refused = oracle("accept", "--all", "--when", condition, "--reason", "x", cwd=accepted)
    assert (refused.returncode, "the condition" in refused.stderr) == (2, True)
    data = known(accepted)
    data["findings"][0]["when"] = condition
    (accepted / "oracle-known.json").write_text(json.dumps(data))
    run = oracle(*COMPARE, cwd=accepted)
    assert (run.returncode, "the condition" in run.stderr, (accepted / "x").exists()) == (2, True, False)


def test_a_file_of_format_1_covers_its_cases_and_no_others_and_can_be_widened(found):
    shutil.copy(Path(__file__).with_name("known_format_1.json"), found / "oracle-known.json")
    [old] = known(found)["findings"]
    assert (oracle(*COMPARE, cwd=found).returncode, covered(found)) == (0, [{"exact": 9}])
    write(found, cases_json="[1, 25, 500]")
    assert oracle(*COMPARE, cwd=found).returncode == 1
    assert oracle("accept", "--all", "--alike", cwd=found).returncode == 0
    [new] = known(found)["findings"]
    assert (known(found)["oracle-known"], new["id"], new["cases"]) == (2, old["id"], old["cases"])
    write(found, cases_json="[1, 25, 600]")
    assert (oracle(*COMPARE, cwd=found).returncode, covered(found)) == (0, [{"exact": 1, "alike": 1}])


@pytest.mark.parametrize(("last", "taken"), [("second", ["second"]), ("passing", []), ("test_", ["first", "second"])])
def test_accepting_all_takes_only_the_findings_of_the_latest_pytest_run(tmp_path, monkeypatch, last, taken):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "oracle.pytest_plugin")
    tests = [
        f"def test_{name}(): assert_agree(lambda n: n + {error}, abs, inputs=[1, 2], name='{name}')"
        for name, error in (("first", 1), ("second", 2), ("passing", 0))
    ]
    write(tmp_path, test_all_py="\n".join(["from oracle import assert_agree", *tests]))
    for chosen in ("first", last):
        run_pytest("-k", chosen, cwd=tmp_path)
    assert oracle("accept", "--all", "--reason", "meant", cwd=tmp_path).returncode == 0
    assert [entry.comparison for entry in load_baseline(tmp_path / "oracle-known.json")] == taken


def test_an_expired_entry_fails_again(accepted):
    data = known(accepted)
    data["findings"][0]["expires"] = "2001-01-01"
    (accepted / "oracle-known.json").write_text("\ufeff" + json.dumps(data))
    run = oracle(*COMPARE, cwd=accepted)
    assert (run.returncode, len(findings(accepted))) == (1, 1)
    assert "accepted until 2001-01-01" in run.stdout
    assert oracle("accept", "--all", "--reason", "for good", cwd=accepted).returncode == 0
    assert (oracle(*COMPARE, cwd=accepted).returncode, covered(accepted)) == (0, [{"exact": 9}])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<<<<<<< HEAD", "is damaged"),
        ('{"oracle-known": 3}', "newer oracle"),
        ('{"oracle-known": 1, "findings": [{}]}', "is damaged"),
    ],
)
def test_a_damaged_or_newer_baseline_is_refused_and_left_alone(found, text, words):
    (found / "oracle-known.json").write_text(text)
    for command in (("accept", "--all", "--reason", "x"), COMPARE):
        run = oracle(*command, cwd=found)
        assert (run.returncode, words in run.stderr) == (2, True)
    assert (found / "oracle-known.json").read_text() == text


def test_accepting_needs_a_reason_and_a_real_id(found):
    assert "needs a reason" in oracle("accept", "--all", cwd=found).stderr
    assert "needs a reason" in oracle("accept", "--all", "--reason", "...", cwd=found).stderr
    assert "has no finding zzzz" in oracle("accept", "zzzz", "--reason", "x", cwd=found).stderr
    assert not (found / "oracle-known.json").exists()


def test_replay_and_the_pinned_test_are_red_until_the_bug_is_fixed(found, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "oracle.pytest_plugin")
    identity = findings(found)[0]["id"]
    write(found, test_pinned_py=oracle("pin", identity, cwd=found).stdout)
    (found / "cases.json").unlink()
    for status in (1, 0):
        assert oracle("replay", identity, cwd=found).returncode == status
        assert run_pytest("-q", cwd=found).returncode == status
        implement(found)


def test_replay_can_stop_in_the_subject(found):
    run = oracle("replay", findings(found)[0]["id"], "--pdb", cwd=found, input="p n * 1000\ncontinue\n")
    assert (run.returncode, "price()" in run.stdout, "21000" in run.stdout) == (1, True, True)


def test_the_last_runs_findings_run_first_so_another_sample_cannot_lose_them(found):
    identity = findings(found)[0]["id"]
    for seed in range(20):
        assert oracle(*COMPARE, "--sample", 2, "--seed", seed, cwd=found).returncode == 1
        assert [finding["id"] for finding in findings(found)] == [identity]
        if not findings(found)[0]["count"]:
            return
    pytest.fail("every sample held a disagreeing case")
