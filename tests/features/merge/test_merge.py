"""Each test holds a merge to the plain run of the same comparison."""

import copy
import json
import re

import pytest
from attrs import evolve
from hypothesis import strategies as st

from oracle import compare
from oracle.core.results import Report
from oracle.errors import OracleError
from oracle.features.merge.reports import merge
from oracle.report.validation import check_consistency
from oracle.state.known_findings import save_baseline
from oracle.support.json_records import from_json
from oracle.triage.known_entry import entry_from
from tests.support import last_report, oracle, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
SAME_KEYS = ("counts", "hollow", "rules", "labels", "faults", "coverage", "recipe")


def double(x):
    return 2 * x


def twice(x):
    return x + x


def buggy(x):
    if x % 10 == 7:
        raise KeyError("seven")
    return 2.0 * x if x % 10 == 3 else 2 * x


def shards_of(*sides, count=2, **options):
    return [json.loads(compare(*sides, shard=f"{n + 1}/{count}", **options).to_json()) for n in range(count)]


def merged(reports):
    return merge([(f"{n}.json", from_json(Report, report)) for n, report in enumerate(reports)]).report


def gist(report):
    def findings(items):
        return [(f["id"], f["title"], f["count"], sorted(f["cases"]), f["hints"], f.get("evidence")) for f in items]

    return report["status"], [
        [findings(entry["findings"]), findings(entry["known"]), *map(entry.get, SAME_KEYS)]
        for entry in report["comparisons"]
    ]


def statuses(*sides, count=2, **options):
    """The shards' statuses and the merge's, once the merge is seen to be the plain run."""
    shards = shards_of(*sides, count=count, **options)
    whole = merged(shards[::-1])
    plain = json.loads(compare(*sides, **options).to_json())
    check_consistency(from_json(Report, whole))
    assert (gist(whole), whole.get("matrices")) == (gist(plain), plain.get("matrices"))
    return [shard["status"] for shard in shards], whole["status"]


def accept(report, folder, **terms):
    entries = [
        evolve(entry_from(f, entry, "fine"), **terms)
        for entry in from_json(Report, report).comparisons
        for f in entry.findings
    ]
    assert entries
    save_baseline(folder / "oracle-known.json", entries)


def test_causes_split_over_shards_are_one_finding_each():
    assert statuses(buggy, double, count=3, inputs=range(60)) == (["disagree"] * 3, "disagree")


def test_several_subjects_and_their_matrix_add_up():
    assert statuses([buggy, twice], double, inputs=range(20)) == (["agree", "disagree"], "disagree")


def test_the_suggested_tolerance_allows_the_cases_of_every_shard():
    sides = (lambda x: 1.0 + x * 2e-16 * 10**x), (lambda x: 1.0)
    assert statuses(*sides, inputs=[1, 3])[1] == "disagree"


def test_shards_under_min_cases_add_up_to_enough():
    assert statuses(twice, double, inputs=range(10), min_cases=10) == (["hollow"] * 2, "agree")
    assert statuses(twice, double, inputs=range(10), min_cases=11)[1] == "hollow"


def test_an_empty_shard_takes_nothing_away():
    assert statuses(twice, double, count=3, inputs=[1, 2]) == (["agree", "agree", "hollow"], "agree")


@pytest.mark.parametrize(("floor", "status"), [(50, "agree"), (51, "hollow")])
def test_the_share_of_values_is_that_of_the_whole(floor, status):
    found = statuses(int, lambda x: int(x), inputs=["1", "x", "2", "y"], min_values=floor)
    assert found == (["agree", "hollow"], status)


def test_one_value_from_all_generated_cases_is_hollow_though_each_shard_has_too_few_to_tell():
    found = statuses(lambda x: [0], lambda x: [0 * x], inputs=st.integers(), max_examples=30)
    assert found == (["agree"] * 2, "hollow")


def test_a_shard_with_no_output_is_made_up_for_by_another():
    assert statuses(lambda x: x or None, lambda x: x if x else None, inputs=[0, 1]) == (["hollow", "agree"], "agree")


def test_rules_that_leave_one_value_across_shards_are_hollow():
    sides = (lambda x: {"id": x, "a": 1}), (lambda y: {"a": 1, "id": y})
    assert statuses(*sides, inputs=[1, 2], ignore="root['id']") == (["agree"] * 2, "hollow")


def test_one_function_on_both_sides_stays_hollow():
    assert statuses(double, double, inputs=range(4))[1] == "hollow"


def parity(output):
    return "odd" if output % 4 else "even"


def test_a_required_label_may_occur_in_any_shard():
    options = {"inputs": range(4), "labels": parity}
    assert statuses(twice, double, require_label=["odd", "even"], **options) == (["hollow"] * 2, "agree")
    assert statuses(twice, double, require_label=["odd", "even", "huge"], **options)[1] == "hollow"


def test_a_fault_that_no_shard_ran_is_hollow():
    options = {"inputs": [b"no archive", b"nor this"], "faults": "truncate,bad-magic"}
    assert statuses(len, lambda x: len(x), **options)[1] == "hollow"


def test_coverage_is_what_any_shard_ran(folder):
    write(
        folder,
        sign_py="def sign(x):\n    if x > 0:\n        return 1\n    if x < 0:\n        return -1\n    return 0\n",
    )
    options = {"inputs": [5, -5], "cov": "sign", "min_cov": 70}
    assert statuses("sign:sign", lambda x: x // 5, **options) == (["hollow"] * 2, "agree")


def floats_on(*cases):
    return lambda x: 2.0 * x if x in cases else 2 * x


def test_findings_accepted_after_a_merge_are_known_to_shards_and_plain_runs(folder):
    accept(merged(shards_of(buggy, double, count=3, inputs=range(30))), folder)
    assert statuses(buggy, double, inputs=range(30)) == (["agree"] * 2, "agree")


@pytest.mark.parametrize(("remembered", "shard"), [(100, "disagree"), (1, "agree")])
def test_a_known_finding_that_spreads_to_a_case_which_agreed_fails_the_merge(folder, monkeypatch, remembered, shard):
    monkeypatch.setattr("oracle.triage.agreed.MOST", remembered)
    accept(compare(floats_on(3), double, inputs=range(10)).report, folder, alike=True)
    assert statuses(floats_on(3, 6), double, inputs=range(10)) == ([shard, "agree"], "disagree")
    assert statuses(floats_on(3, 10), double, inputs=range(11)) == (["agree"] * 2, "agree")


def test_what_a_condition_covers_adds_up_over_shards(folder):
    accept(compare(floats_on(3), double, inputs=range(10)).report, folder, when="input % 3 == 0")
    assert statuses(floats_on(3, 6, 9), double, inputs=range(10)) == (["agree"] * 2, "agree")
    [known] = merged(shards_of(floats_on(3, 6, 9), double, count=2, inputs=range(10)))["comparisons"][0]["known"]
    assert known["accepted"]["covered"] == {"exact": 1, "when": 2}


def test_a_fixed_known_finding_is_reported_once(folder):
    accept(compare(floats_on(3), double, inputs=range(10)).report, folder)
    assert statuses(floats_on(), double, inputs=range(10))[1] == "disagree"


def test_a_known_finding_without_an_example_is_judged_on_all_shards(folder):
    options = {"labels": parity, "unreachable_label": "odd=never"}
    accept(compare(twice, double, inputs=[0, 1, 2, 4], **options).report, folder)
    assert statuses(twice, double, inputs=[0, 1, 2, 4], **options) == (["agree"] * 2, "agree")
    assert statuses(twice, double, inputs=[0, 1, 3, 4], **options) == (["disagree", "agree"], "disagree")
    assert statuses(twice, double, inputs=[0, 2, 4, 6], **options) == (["agree"] * 2, "disagree")


def test_an_orphan_golden_fails_the_merge(folder):
    write(folder, cases_json='{"a": 1, "b": 2, "c": 3}')
    oracle("compare", "builtins:abs", "golden:gold", "--cases", "cases.json", "--update", cwd=folder)
    write(folder, cases_json='{"a": 1, "b": 2}')
    shards = shards_of(abs, "golden:gold", cases="cases.json")
    [ours], [plain] = merged(shards)["comparisons"], compare(abs, "golden:gold", cases="cases.json").comparisons
    assert [shard["status"] for shard in shards] == ["agree"] * 2
    assert [(f["id"], f["cases"]) for f in ours["findings"]] == [(plain.findings[0].id, [*plain.findings[0].cases])]


def test_reports_that_are_not_the_shards_of_one_run_are_refused(folder):
    def second(**options):
        return json.loads(compare(twice, double, **{"inputs": range(4), "shard": "2/2", **options}).to_json())

    first, good = shards_of(twice, double, inputs=range(4))
    damaged = copy.deepcopy(good)
    del damaged["comparisons"][0]["shard"]["seen"]
    refused = {
        "is missing shard 2/2": [first],
        "shard 1/2 of": [first, good, first],
        "was interrupted": [first, good | {"interrupted": True}],
        "differ in the seed": [first, second(seed=1)],
        "differ in the options": [first, second(loose_types=True)],
        "differ in the inputs: 4 cases": [first, second(inputs=range(5))],
        "differ in the number of shards": [first, second(shard="2/3")],
        "is not a shard": [first, good, second(shard=None)],
        "is damaged": [first, damaged],
    }
    for message, reports in refused.items():
        with pytest.raises(OracleError, match=re.escape(message)):
            merged(reports)


def test_replay_and_accept_work_after_a_merge_on_the_command_line(folder):
    write(folder, cases_jsonl="1\n-2\n-3\n4\n")
    command = "compare", "builtins:abs", "builtins:int", "--cases", "cases.jsonl"
    for n in (1, 2):
        oracle(*command, "--shard", f"{n}/2", "--json", f"{n}.json", cwd=folder)
    assert oracle("merge", "1.json", "2.json", "--json", "2.json", cwd=folder).returncode == 2
    done = oracle("merge", "1.json", "2.json", cwd=folder)
    assert (done.returncode, "--shard" in done.stdout) == (1, False)
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    assert oracle("replay", finding["id"], cwd=folder).returncode == 1
    assert oracle("accept", "--all", "--reason", "fine", cwd=folder).returncode == 0
    assert oracle(*command, cwd=folder).returncode == 0
    assert last_report(folder)["comparisons"][0]["counts"]["known"] == 2
