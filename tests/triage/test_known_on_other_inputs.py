"""A finding accepted with --alike must not cover a second bug with its symptom, whatever has become of the inputs."""

import pytest
from attrs import evolve
from hypothesis import strategies as st

from oracle import compare
from oracle.state.known_findings import load_baseline, save_baseline
from oracle.triage.known_entry import entry_from

pytestmark = pytest.mark.integration


def same(value):
    return value


@pytest.fixture
def run(folder):
    return lambda subject, inputs, reference=same, **options: compare(
        subject, reference, inputs=inputs, name="n", **options
    )


@pytest.fixture
def accept(folder):
    def accept(result):
        [entry], path = result.comparisons, folder / "oracle-known.json"
        assert entry.findings
        save_baseline(
            path,
            [
                *load_baseline(path),
                *(evolve(entry_from(each, entry, "for now"), alike=True) for each in entry.findings),
            ],
        )

    return accept


def wrong_on(*divisors):
    return lambda n: n + any(n % divisor == 0 for divisor in divisors)


def test_an_input_that_agreed_fails_though_the_inputs_have_grown(run, accept):
    accept(run(wrong_on(7), range(1, 30)))
    assert run(wrong_on(7), range(1, 40)).counts.known == 5
    both = run(wrong_on(7, 22), range(1, 40))
    [finding] = both.findings
    assert (finding.cases, finding.example.input, both.counts.known) == (("21",), "22", 5)
    assert "agreed when that was accepted" in finding.hints[0]
    accept(both)
    assert run(wrong_on(7, 22), range(1, 45))
    assert [finding.example.input for finding in run(wrong_on(7, 22, 23), range(1, 45)).findings] == ["23"]


def test_a_new_input_that_shrinks_to_one_that_agreed_fails(run, accept):
    accept(run(lambda n: n + (n > 1000), [5, 6, 2000]))
    [finding] = run(lambda n: n + (n > 1000 or 5 <= n < 500), [400, 2000]).findings
    assert (finding.cases, finding.example.input) == (("0",), "5")


def test_a_shard_or_a_sample_fails_on_an_input_that_agreed(run, accept):
    accept(run(wrong_on(7), range(1, 30)))
    assert sum(run(wrong_on(7, 22), range(1, 30), shard=f"{n}/2").counts.disagreed for n in (1, 2)) == 1


def without(*unwanted):
    return lambda text: "".join(character for character in text if character not in unwanted)


def test_one_case_of_a_second_bug_is_found_among_thousands_of_the_known_one(run, accept):
    accept(run(without("%"), ["a", "b%"]))
    marks = "!#$&*,./:;<="
    crowd = [f"%{n}" + "".join(mark for bit, mark in enumerate(marks) if n >> bit & 1) for n in range(4096)]
    inputs = [*crowd[:3000], "ab~cd;", *crowd[3000:]]
    assert run(without("%"), inputs).counts.known == 4096
    assert [(each.cases, each.example.input) for each in run(without("%", "~"), inputs).findings] == [
        (("3000",), "'~'")
    ]


def test_another_seed_passes_with_the_known_bug_alone(run, accept):
    texts = st.text("ab%;,")
    accept(run(without("%"), texts, max_examples=100))
    assert run(without("%"), texts, max_examples=100, seed=1).counts.known > 20


def test_cases_that_there_was_no_time_to_shrink_are_not_taken_for_known(run, accept):
    def wrong(text):
        return text + "!" if len(text) > 200 else text

    accept(run(wrong, ["a", "a" * 300]))
    assert run(wrong, ["a", "b" * 300])
    [finding] = run(wrong, ["a", "b" * 300], shrink_time=1e-6).findings
    assert "--shrink-time" in finding.hints[0]


def strict(n):
    if n < 0:
        raise ValueError("negative")
    return {"n": n}


def test_a_known_acceptance_does_not_cover_a_change_in_the_value(run, accept):
    options = {"reference": strict, "ignore": ["root['at']"]}
    accept(run(lambda n: {"n": n, "at": 1}, [-1, 1, 2], **options))
    assert run(lambda n: {"n": n, "at": 2}, [-1, 1, 2], **options)
    assert run(lambda n: {"n": abs(n), "at": 1}, [-1, 1, 2], **options).counts.disagreed == 1


def test_a_known_finding_with_many_differences_does_not_cover_one_more_under_a_rule(run, accept):
    def rows(wrong, at):
        return lambda n: {"at": at, "rows": [n + (i < wrong) for i in range(100)]}

    options = {"reference": rows(0, 0), "ignore": ["root['at']"]}
    accept(run(rows(60, 1), [1, 2], **options))
    assert run(rows(60, 2), [1, 2], **options)
    assert run(rows(61, 1), [1, 2], **options).counts.disagreed == 2


@pytest.mark.parametrize(
    ("known", "regression", "odd"),
    [
        (lambda n: n * 100 + (n < 0), lambda n: 0, 86400),
        (lambda n: n * 100 + (n < 0), lambda n: 0, -86400),
        (lambda n: n * 100 + (n < 0), lambda n: n * 100 + 1, 86400),
        (lambda n: abs(n) * 100, lambda n: n * 101, -86400),
        (lambda n: min(n, 50) * 100, lambda n: n, 86400),
    ],
    ids=["another manner", "on the same kind of input", "on another kind of input", "sign", "cap"],
)
@pytest.mark.parametrize(
    "form", [int, lambda n: {"total": n}, lambda n: b"total: %d\n" % n], ids=["int", "record", "text"]
)
def test_a_second_bug_does_not_shrink_into_the_known_one(run, accept, known, regression, odd, form):
    options = {"reference": lambda n: form(n * 100), "in_process": True}
    accept(run(lambda n: form(known(n)), [1, 2, -5, -70, -900, 60, 75, 4000], **options))
    inputs = [3, -6, -7000, 81, 9999, odd]
    assert run(lambda n: form(known(n)), inputs, **options)
    [finding] = run(lambda n: form(regression(n) if n == odd else known(n)), inputs, **options).findings
    assert (finding.cases, finding.example.input) == (("5",), str(odd))


def test_an_input_that_holds_the_known_bug_and_a_new_one_fails(run, accept):
    accept(run(lambda numbers: [n + (n < 0) for n in numbers], [[1], [-2, 3], [-40, -7]]))
    [finding] = run(lambda numbers: [(n + (n < 0)) * (n != 86400) for n in numbers], [[-3, 86400], [-8]]).findings
    assert (finding.cases, finding.example.input) == (("0",), "[86400]")


def test_wrong_numbers_that_follow_no_pattern_are_alike_on_new_inputs(run, accept):
    accept(run(lambda n: n * n if n < -1 else n, range(-9, 3)))
    assert run(lambda n: n * n if n < -1 else n, [1, -40, -500]).counts.known == 2
