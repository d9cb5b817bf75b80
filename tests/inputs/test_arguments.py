"""`oracle.argv`."""

from random import Random

import pytest
from hypothesis import strategies as st

from oracle import OracleError, argv, compare
from oracle.worker.drawing.conjecture import Space


def drawn(strategy):
    space, random = Space(strategy), Random(0)
    first = list(filter(None, (space.draw(random) for _ in range(200))))
    varied = filter(None, (space.mutate(each.choices, random) for each in first))
    return {tuple(each.value) for each in (*first, *varied)}


def test_each_flag_comes_at_most_once_with_its_value_and_before_the_operands():
    assert drawn(argv("-r", {"--key=": [1]}, operands=["a"], max_operands=1)) == {
        (*flags, *operands)
        for flags in ([], ["-r"], ["--key=1"], ["-r", "--key=1"], ["--key=1", "-r"])
        for operands in ([], ["a"])
    }


def test_no_drawn_value_or_operand_is_another_flag_or_a_path_outside():
    words = st.text("-/.o", max_size=3)
    used = {word for each in drawn(argv("-n 2", {"-k": words}, operands=words)) for word in each}
    assert {word for word in used if word.startswith(("-", "/", "../")) or word == ".."} == {"-n", "-k", "-"}


def test_operands_may_start_with_a_dash_after_the_end_of_the_flags():
    assert drawn(argv(operands=[-1], min_operands=1, max_operands=1, end_of_flags=True)) == {("--", "-1")}


@pytest.mark.parametrize(
    ("flags", "options", "why"),
    [
        ((), {}, "no flags and no operands"),
        (("-r",), {"operands": ["-o"]}, "would be read as a flag"),
        (("-r",), {"operands": "a.txt"}, "cannot draw the operands"),
        (({"-k": []},), {}, "cannot draw the values of -k"),
        (("-t '",), {}, "cannot read the flag"),
        (("-r",), {"max_flags": -1}, "max_flags=-1"),
    ],
)
def test_a_list_that_cannot_be_drawn_from_is_refused(flags, options, why):
    with pytest.raises(OracleError, match=why):
        argv(*flags, **options)


def test_a_finding_shrinks_to_the_flag_that_causes_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expression = "oracle.argv('-w', {'-s': [',', ':']}, operands=[3, 10], min_operands=1, max_operands=1)"
    result = compare("cmd:seq {args}", "cmd:seq -w {args}", generate=expression, max_examples=12)
    assert {finding.example.input for finding in result.findings} == {"['10']"}
