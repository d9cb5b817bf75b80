"""`known=` in Python, and what a condition sees of a case."""

import collections
import datetime
import enum
import textwrap
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest

from oracle import OracleError, assert_agree, assert_holds, compare
from tests.support import write


def off_by_one(n):
    return n + (n < 0)


@pytest.mark.parametrize(
    "known",
    [
        {"input < 0 and subject == reference + 1": "rounds up"},
        ("input < 0", "rounds up"),
        [(lambda input: input < 0, "rounds up")],
        {lambda n, ours, theirs: n < 0 and ours == theirs + 1: "rounds up"},
    ],
)
def test_a_condition_covers_the_cases_where_it_holds_and_no_others(known):
    options = {"inputs": [-2, -1, 1, 7], "known": known, "in_process": True}
    assert "rounds up; covers 2 where " in str(assert_agree(off_by_one, int, **options))
    result = compare(lambda n: off_by_one(n) + (n == 7), int, **options)
    assert [finding.cases for finding in result.findings] == [("3",)]


def test_a_law_takes_conditions():
    known = {"input < 0": "unsigned"}
    assert assert_holds(abs, round_trip=int, inputs=[-1, 1, 2], known=known).counts.known == 1


@pytest.mark.parametrize(("condition", "error"), [("input['n']", "TypeError"), ("input.bit_length", "TypeError")])
def test_a_condition_that_raises_or_gives_no_answer_covers_nothing_and_says_so(condition, error):
    result = compare(off_by_one, int, inputs=[-1, 1], known={condition: "meant"}, in_process=True)
    assert (result.counts.disagreed, "raised, and covers nothing" in str(result), error in str(result)) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("known", ["input < 0", ["input < 0"], {"input < 0": ""}, {3: "why"}, {lambda n: n: "why"}])
def test_a_condition_without_a_reason_or_of_the_wrong_form_is_refused(known):
    with pytest.raises(OracleError, match="known cannot"):
        compare(off_by_one, int, inputs=[-1, 1], known=known)


@dataclass
class Line:
    price: Decimal


class Colour(enum.Enum):
    RED = 1


class Refused(ValueError):
    code = 7


def refuse():
    error = Refused("too low")
    error.limit = 3
    raise error


@pytest.mark.parametrize(
    ("make", "condition"),
    [
        (lambda: [Line(Decimal("1.5"))], "subject[0].price == Decimal('1.50') and type(subject[0]).__name__ == 'Line'"),
        (lambda: collections.namedtuple("Point", "x y")(1, 2), "subject.y == subject[1] == 2"),
        (lambda: datetime.date(2020, 1, 2), "subject.strftime('%d') == '02'"),
        (lambda: datetime.timedelta(hours=1), "subject == timedelta(minutes=60)"),
        (lambda: collections.OrderedDict(a=1), "subject == {'a': 1}"),
        (lambda: Colour.RED, "subject.name == 'RED'"),
        (lambda: np.array([1.0, 2.0]), "subject.sum() == 3"),
        (lambda: np.float32(0.5), "math.isclose(subject, 0.5)"),
        (lambda: iter([1, 2]), "subject == [1, 2]"),
        (refuse, "isinstance(subject, ValueError) and subject.type == 'Refused' and subject.limit == 3"),
        (refuse, "re.search('low', str(subject)) and subject.message == 'too low' and subject.kind == 'rejected'"),
    ],
)
def test_a_condition_sees_natural_values(make, condition):
    result = compare(lambda n: make() if n else n, int, inputs=[0, 1], known={condition: "meant"}, in_process=True)
    assert result.counts.known == 1, str(result)


def test_a_condition_reads_an_input_whose_class_only_the_workers_import(folder):
    source = """
        import dataclasses

        @dataclasses.dataclass
        class Parcel:
            grams: int

        def old(parcel: Parcel): return parcel.grams
        def new(parcel: Parcel): return abs(parcel.grams)
    """
    write(folder, parcels_py=textwrap.dedent(source))
    result = compare("parcels:new", "parcels:old", max_examples=200, known={"input.grams < 0": "no sign"})
    assert (result.status, result.counts.known > 20) == ("agree", True)
