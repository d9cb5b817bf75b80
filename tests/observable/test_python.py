"""A difference planted in each thing that a caller of a Python side can observe, and in each part of a case."""

import asyncio
import dataclasses
import functools
import os
import sys
from pathlib import Path

import pytest

from oracle import Adapter, compare

pytestmark = pytest.mark.integration


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Refusal(ValueError):
    def __init__(self, status):
        super().__init__("refused")
        self.status = status


@dataclasses.dataclass
class Account:
    number: int

    @property
    def balance(self):
        return getattr(self, "_balance", 0)

    @functools.cached_property
    def label(self):
        return f"#{self.number}"


class Page:
    def __init__(self, n, total):
        self._items, self.total = iter(range(n)), total

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._items)


def made(n, **members):
    return n, type("Made", (), members)()


def holding(account, amount):
    account._balance = amount
    return account


def raising(n, error):
    if n == 2:
        raise error
    return n


def yielding(n, last=None, error=None, result=None):
    yield from (n, last)
    if error:
        raise error
    return result


def returning_at_once(result):
    yield from ()
    return result


async def yielding_later(n, last):
    yield n
    yield last


def writing(n, name, text):
    Path(name).write_text(text)
    return n


# Each row takes the case, and whether to plant the difference.
ANSWERS = {
    "value": lambda n, planted: n + planted,
    "type": lambda n, planted: float(n) if planted else n,
    "attribute": lambda n, planted: Account(n + planted),
    "property": lambda n, planted: holding(Account(n), planted),
    "property's error": lambda n, planted: made(n, total=property(lambda self: 1 / 0 if planted else [][0])),
    "class attribute": lambda n, planted: made(n, RATE=planted),
    "class made at run time": lambda n, planted: (n, dataclasses.make_dataclass("Row", ["b" if planted else "a"])),
    "awaited value": lambda n, planted: asyncio.sleep(0, n + planted),
    "item": lambda n, planted: yielding(n, last=planted),
    "awaited item": lambda n, planted: yielding_later(n, planted),
    "iterator's attribute": lambda n, planted: Page(n, total=planted),
    "iterator's error": lambda n, planted: yielding(n, error=KeyError() if planted else OSError()),
    "generator's result": lambda n, planted: yielding(n, result=planted),
    "empty generator's result": lambda n, planted: returning_at_once(n + planted),
    "raising at all": lambda n, planted: raising(n, ValueError()) if planted else n,
    "error's class": lambda n, planted: raising(n, KeyError() if planted else IndexError()),
    "error's state": lambda n, planted: raising(n, Refusal(404 + planted)),
    "exit status": lambda n, planted: sys.exit(3 + planted) if n == 2 else n,
    "written file's content": lambda n, planted: writing(n, "out.txt", str(planted)),
    "written file's name": lambda n, planted: writing(n, f"out{planted}.txt", "text"),
    "death": lambda n, planted: os._exit(0) if planted and n == 2 else n,
}

CASES = {
    "argument afterwards": (lambda items, planted: items.append(planted) or len(items), [[1], [1, 2]], {}),
    "argument's property": (lambda account, planted: holding(account, 1 + planted).number, [Account(1)], {}),
    "unpacked argument": (lambda a, b, planted: (a, b + planted), [[1, 2], [3, 4]], {"unpack": True}),
    "keyword argument": (lambda a, b, planted: (a, b + planted), [{"a": 1, "b": 2}], {"unpack": True}),
    "unpacked argument afterwards": (lambda a, b, planted: b.append(planted) or a, [[1, []]], {"unpack": True}),
    "labelled generator's result": (lambda n, planted: yielding(n, result=planted), [1, 2], {"labels": next}),
}

ROWS = {name: (row, [1, 2, 3], {}) for name, row in ANSWERS.items()} | CASES


def function(row, planted):
    return lambda *args, **kwargs: row(*args, **kwargs, planted=planted)


def reference(row):
    return lambda *args, **kwargs: row(*args, planted=0, **kwargs)


def adapter(row, planted):
    class Planted(Adapter):
        def run(self, *args, **kwargs):
            return row(*args, **kwargs, planted=planted)

    return Planted()


@pytest.mark.parametrize("side", [function, adapter])
@pytest.mark.parametrize(("row", "inputs", "options"), ROWS.values(), ids=ROWS)
def test_a_planted_difference_is_found_and_its_control_agrees(side, row, inputs, options):
    assert compare(side(row, 0), reference(row), inputs=inputs, **options)
    assert compare(side(row, 1), reference(row), inputs=inputs, no_shrink=True, **options).findings


def test_filling_an_arguments_cache_does_not_change_it():
    class Square:
        def __init__(self, side):
            self.side = side

        area = functools.cached_property(lambda self: self.side**2)

    assert compare(lambda square: square.area, lambda square: square.side**2, inputs=[Square(2), Square(3)])
