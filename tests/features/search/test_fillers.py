import pytest

from oracle import compare

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

UNITS = {"mile": 1609, "yard": 1, "league": 4828, "chain": 20}


def metres(text, units=UNITS, signed=False):
    number, _, unit = text.partition(" ")
    if unit not in units or not (number.removeprefix("-") if signed else number).isdecimal():
        raise ValueError("no distance")
    return int(number) * units[unit]


def findings_for(subject, inputs):
    """The cases of each finding that holds a given input."""
    result = compare(subject, metres, inputs={each: each for each in inputs}, search=0.3, jobs=1)
    found = [sorted(set(finding["cases"]) & set(inputs)) for finding in result.report["comparisons"][0]["findings"]]
    return sorted(filter(None, found))


def test_examples_are_one_finding_where_any_word_in_that_place_fails_alike():
    inputs = ["-1 chain", "-1 mile"]
    assert findings_for(lambda text: metres(text, signed=True), inputs) == [inputs]


def test_examples_stay_apart_where_another_word_in_that_place_agrees():
    wrong = UNITS | {"mile": 1600, "chain": 21, "league": 4800}
    assert findings_for(lambda text: metres(text, wrong), ["1 chain", "1 mile"]) == [["1 chain"], ["1 mile"]]
