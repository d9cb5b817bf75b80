"""The sides that oracle 0.1 compared to write the files in this folder. Changing them changes the findings."""

from dataclasses import dataclass
from decimal import Decimal


def read(path):
    text = path.read_text()
    return {"text": text, "inputs": len(text)}


def read_badly(path):
    text = path.read_text() if path.exists() else ""
    return {"text": text.lower(), "inputs": len(text.expandtabs())}


@dataclass
class Price:
    amount: Decimal
    tags: tuple


def prices():
    from hypothesis import strategies as st

    return st.sampled_from([Price(Decimal(amount), ("a",)) for amount in ("1.5", "2", "-3")])


def doubled(price):
    return Price(price.amount * 2, price.tags)


def doubled_badly(price):
    return Price(abs(price.amount) * 2, price.tags)


def squeeze(text):
    return text.replace(" ", "", 1)


def is_lower(text, output):
    return output == output.lower()


class Sum:
    def __init__(self):
        self.value = 0

    def add(self, number: int):
        self.value += number

    def total(self):
        return self.value


class BadSum(Sum):
    def add(self, number: int):
        self.value += abs(number)


def emptied(thing):
    return Sum()
