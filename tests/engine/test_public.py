"""--public leaves out private state, and nothing that a caller can see."""

import datetime

import numpy as np
import pytest

from oracle import compare

pytestmark = pytest.mark.integration


def box(private):
    """A class that keeps its content under the given private name."""

    class Box:
        def __init__(self, content):
            setattr(self, private, content)

        @property
        def content(self):
            return getattr(self, private)

        @property
        def boxed(self):
            return Box(0)

    return Box


Old, New = box("_old"), box("_new")


class Cursor:
    def __init__(self, cell):
        self._cell = cell

    @property
    def next(self):
        return Cursor(self._cell[0]) if type(self._cell) is list else self._cell


class Items:
    def __init__(self, last):
        self._last = last

    def __iter__(self):
        return iter([*range(2_000), self._last])


class Shut:
    def __init__(self, content):
        self._content = content


def nested(wrap, value):
    for _ in range(8):
        value = wrap(value)
    return value


def status(subject, reference, **options):
    return compare(subject, reference, inputs=[1, 2], jobs=1, no_shrink=True, **options).status


def test_a_renamed_private_attribute_differs_only_without_public():
    sides = (lambda x: [nested(New, x)]), (lambda x: [nested(Old, x)])
    assert (status(*sides), status(*sides, public=True)) == ("disagree", "agree")


@pytest.mark.parametrize(
    "holding",
    [
        lambda x: nested(Old, x),
        lambda x: Cursor(nested(lambda inner: [inner], x)),
        Items,
        Shut,
        lambda x: (each for each in [*range(2_000), x]),
        lambda x: Old(np.array([0] * 2_000 + [x] + [0] * 2_000)),
        lambda x: Old(datetime.timezone(datetime.timedelta(hours=x))),
        lambda x: Old(f"<class 'a.b{x}.C'>"),
    ],
    ids=["deep", "wrapped", "long", "shut", "generator", "array", "zone", "text"],
)
def test_a_difference_shows_wherever_it_lies(holding):
    def same(x):
        return holding(x)

    assert status(lambda x: holding(x), same, public=True) == "agree"
    assert status(lambda x: holding(x + 1), same, public=True) == "disagree"
