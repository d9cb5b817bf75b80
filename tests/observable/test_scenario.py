"""A difference planted in anything that a caller of an object can observe, or in any part of a scenario, is found."""

import pytest

from oracle import compare, scenario

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
STEPS = [("__init__", 2), ("extend", [3, 1], 1), ("items",), ("size",), ("take", 9), ("take", 0), ("items",)]


class Missing(Exception):
    def __init__(self, index):
        self.index = index


class Model:
    def __init__(self, first):
        self._items = [first]

    def extend(self, items, times):
        self._items += items * times

    def items(self):
        return self._items

    @property
    def size(self):
        return len(self._items)

    def take(self, index):
        if index >= len(self._items):
            raise Missing(index)
        return self._items.pop(index)


def raising(error, first=lambda self: None):
    def take(self, index):
        if index == 9:
            first(self)
            raise error
        return Model.take(self, index)

    return take


CHANGES = {
    "the constructor's argument": {"__init__": lambda self, first: Model.__init__(self, 0)},
    "a step's first argument": {"extend": lambda self, items, times: Model.extend(self, [], times)},
    "a step's last argument": {"extend": lambda self, items, times: Model.extend(self, items, 2)},
    "a change to an argument": {"extend": lambda self, items, times: Model.extend(self, items, times) or items.sort()},
    "a result": {"take": lambda self, index: Model.take(self, index) + 1},
    "a result's type": {"items": lambda self: tuple(self._items)},
    "a property": {"size": 0},
    "the state that a step leaves": {"take": lambda self, index: self._items[0] if not index else Model.take(self, 9)},
    "a value for an error": {"take": lambda self, index: None if index else Model.take(self, index)},
    "an error's class": {"take": raising(IndexError(9))},
    "an error's state": {"take": raising(Missing(8))},
    "the state that an error leaves": {"take": raising(Missing(9), lambda self: self._items.pop())},
    "a missing method": {"take": None},
}


def status(changes):
    subject = type("Subject", (Model,), changes)
    return compare(scenario(subject), scenario(Model), inputs=[STEPS], jobs=1, no_shrink=True).status


@pytest.mark.parametrize("thing", CHANGES)
def test_a_difference_is_found(thing):
    assert status(CHANGES[thing]) == "disagree"


def test_a_class_that_behaves_alike_agrees():
    assert status({"take": raising(Missing(9))}) == "agree"
