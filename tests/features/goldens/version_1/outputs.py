"""Outputs of which version 1 recorded less than is compared today. It wrote the goldens beside this file."""

import dataclasses
import functools
import io

import pandas as pd
import pydantic
from PIL import Image

from oracle.golden import digest


class Invoice:
    VAT = 20

    def __init__(self, net):
        self.net = net

    @property
    def total(self):
        return self.net * (100 + self.VAT)

    @functools.cached_property
    def _tax(self):
        return self.net * self.VAT


@dataclasses.dataclass
class Account:
    name: str

    @property
    def balance(self):
        return getattr(self, "_balance", 0)


class User(pydantic.BaseModel):
    age: int


def counting(n):
    yield n
    return "done"


def deep_png(n):
    file = io.BytesIO()
    Image.new("I;16", (1, 1), n).save(file, "PNG", transparency=0)
    return Image.open(file)


def output(case, n=1):
    if isinstance(case, Account):
        case._balance = n
        return n
    if isinstance(case, Invoice):
        return case._tax * n
    invoice = Invoice(n)
    return {
        "object": (invoice, invoice._tax),
        "model": User(age=n),
        "generator": counting(n),
        "frame": pd.DataFrame({"a": [n]}, index=pd.MultiIndex.from_arrays([[1], [2.0]])),
        "timestamp": pd.Timestamp(2020, 1, n),
        "palette": Image.new("RGB", (1, 1), (51 * n, 0, 0)).convert("P"),
        "deep": deep_png(n),
        "digest": digest(invoice),
    }[case]


KINDS = ("object", "model", "generator", "frame", "timestamp", "palette", "deep", "digest")
INPUTS = {**{kind: kind for kind in KINDS}, "changed": Account("a"), "cached": Invoice(1)}
