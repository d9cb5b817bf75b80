"""Every rule, and every pair of rules, gives the verdict of a slow model that shares no code with the product."""

import itertools
import json
import math
import random
import re
from datetime import datetime, timedelta

import pytest

from oracle.core.equality import differ
from oracle.core.rules import Rules
from tests.core.helpers import agree, frozen

IDS = [f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "abc"]
NOON = datetime(2020, 1, 1, 12)
UUID = re.compile("|".join(IDS))

# Each path with the model's own reading of it. A place is a tuple of keys, with "*" for an item of a list.
PATHS = {
    "$": lambda place: place == (),
    "$[*]": lambda place: len(place) == 1,
    "$..*": lambda place: len(place) > 0,
    "$..x": lambda place: place[-1:] == ("x",),
    "$..parts": lambda place: place[-1:] == ("parts",),
    "$..text": lambda place: place[-1:] == ("text",),
    "$[*].n": lambda place: place == ("*", "n"),
    "$..parts[*]['x','n']": lambda place: place[-3:] in (("parts", "*", "x"), ("parts", "*", "n")),
    "root[*]['x']": lambda place: place == ("*", "x"),
}
RULES = [
    ("ignore", "$..x"),
    ("ignore", "$..parts[*]['x','n']"),
    ("ignore", "root[*]['x']"),
    ("unordered", "$"),
    ("unordered", "$..*"),
    ("key", "$=id"),
    ("key", "$..parts=id,n"),
    ("abs_tol", 0.11),
    ("rel_tol", 0.1),
    ("abs_tol_at", "$..x=0.21"),
    ("abs_tol_at", "$=1"),
    ("abs_tol_at", "$[*].n=0"),
    ("abs_tol_at", "$[*]=2s"),
    ("rel_tol_at", "$[*].n=0.5"),
    ("mask", "uuid"),
    ("mask", r"#\d"),
    ("parse_at", "$..text=json"),
    ("loose_types", True),
]
CHOICES = {
    "id": [0, 1, 2, 3, 4, 5, 1.0],
    "n": [1, 2, 3, 1.0, True],
    "x": [1.0, 1.1, 1.2, 1.3, 1.4, math.nan, 1],
    "at": [NOON + timedelta(seconds=n) for n in (0, 2, 4)],
    "text": ['{"x": 1.0}', '{"x":1.0}', '{"x": 1.1}', "[1, 2]", "[2, 1]", "see #1", "see #2", "saw #2"],
    "ref": IDS,
}


class Parsed:
    def __init__(self, value):
        self.value = value


class Model:
    """It tries every order of a list, and every renaming of the ids."""

    def __init__(self, rules):
        self.rules = rules

    def given(self, flag):
        return [value for name, value in self.rules if name == flag]

    def settings(self, flag, place):
        parts = [text.partition("=") for text in self.given(flag)]
        return [setting for path, _, setting in parts if PATHS[path](place)]

    def tolerance(self, flag, place, *, times=False):
        """Of the paths that name this place or one above it: the one with most names, and then the smallest."""
        covering = [
            (-len(re.findall("[a-z]+", path)), float(amount.rstrip("s")))
            for path, _, amount in (text.partition("=") for text in self.given(f"{flag}_at"))
            if amount.endswith("s") == times and any(PATHS[path](place[:depth]) for depth in range(len(place) + 1))
        ]
        return min(covering)[1] if covering else None

    def agree(self, a, b):
        renamings = itertools.permutations(IDS) if "uuid" in self.given("mask") else [IDS]
        b = self.read(b, (), dict(zip(IDS, IDS, strict=True)))
        return any(self.same(self.read(a, (), dict(zip(IDS, ids, strict=True))), b, ()) for ids in renamings)

    def read(self, value, place, renamed):
        if isinstance(value, dict):
            return {key: self.read(item, (*place, key), renamed) for key, item in value.items()}
        if isinstance(value, list):
            return [self.read(item, (*place, "*"), renamed) for item in value]
        if not isinstance(value, str):
            return value
        if self.settings("parse_at", place) and value[0] in "[{":
            return Parsed(self.read(json.loads(value), place, renamed))
        value = re.sub(r"#\d", "#", value) if r"#\d" in self.given("mask") else value
        return UUID.sub(lambda found: renamed[found[0]], value)

    def same(self, a, b, place):
        if self.settings("ignore", place):
            return True
        if isinstance(a, int | float) and isinstance(b, int | float):
            return self.same_numbers(a, b, place)
        if type(a) is not type(b):
            return False
        if isinstance(a, Parsed):
            return self.same(a.value, b.value, place)
        if isinstance(a, dict):
            return all(self.same(a.get(key), b.get(key), (*place, key)) for key in {*a, *b})
        if isinstance(a, list):
            return len(a) == len(b) and self.same_lists(a, b, place)
        if isinstance(a, datetime):
            return abs(a - b).total_seconds() <= (self.tolerance("abs_tol", place, times=True) or 0)
        return a == b

    def same_numbers(self, a, b, place):
        if type(a) is not type(b) and not self.given("loose_types"):
            return False
        if a == b or (math.isnan(a) and math.isnan(b)):
            return True
        ints = isinstance(a, int) and isinstance(b, int)
        if ints and bool in (type(a), type(b)):
            return False
        amounts = {}
        for flag in ("rel_tol", "abs_tol"):
            by_path = self.tolerance(flag, place)
            amounts[flag] = by_path if by_path is not None else 0 if ints else sum(self.given(flag))
        return math.isclose(a, b, **amounts)

    def same_lists(self, a, b, place):
        orders = itertools.permutations(b) if self.settings("unordered", place) else [b]
        for fields in self.settings("key", place):
            spelled = (lambda x: x) if self.given("loose_types") else repr
            ours, theirs = (
                {tuple(spelled(item[name]) for name in fields.split(",")): item for item in side} for side in (a, b)
            )
            if len(ours) < len(a) or ours.keys() != theirs.keys():
                return False
            orders = [[theirs[key] for key in ours]]
        return any(all(self.same(x, y, (*place, "*")) for x, y in zip(a, order, strict=True)) for order in orders)


def some_pair(chance):
    """Records from few values, and a copy in which a few sorts of thing have changed."""
    fields = ["id", "n", *chance.sample(["x", "at", "text", "ref"], chance.randint(1, 2))]
    changing = chance.sample([*fields, "order", "inner order", "ids", "length"], chance.randint(1, 2))
    renamed = dict(zip(IDS, chance.sample(IDS, 3) if "ids" in changing else IDS, strict=True))

    def records(depth):
        made = [{name: chance.choice(CHOICES[name]) for name in fields} for _ in range(chance.randint(1, 4 - depth))]
        return made if depth or chance.random() < 0.5 else [{**each, "parts": records(1)} for each in made]

    def field(name, value):
        if name == "parts":
            return changed(value, "inner order")
        if name in changing and chance.random() < 0.4:
            options = CHOICES[name]
            return options[(options.index(value) + chance.choice([-1, 1])) % len(options)]
        return renamed.get(value, value)

    def changed(items, order):
        items = [{name: field(name, value) for name, value in reversed(each.items())} for each in items]
        items = chance.sample(items, len(items)) if order in changing else items
        return items[1:] if "length" in changing and chance.random() < 0.2 else items

    return (first := records(0)), changed(first, "order")


def as_rules(given):
    fields = {}
    for name, value in given:
        fields[name] = (*fields.get(name, ()), value) if isinstance(value, str) else value
    return fields


def verdicts(given, chance, count):
    fields, model = as_rules(given), Model(given)
    for _ in range(count):
        a, b = some_pair(chance)
        expected = model.agree(a, b)
        assert agree(a, b, **fields) == expected, (given, a, b)
        assert differ(frozen(a), frozen(b), Rules(**fields)) != expected, (given, a, b)
        yield expected, Model([]).agree(a, b)


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_a_rule_alone_and_with_each_other_rule_gives_the_models_verdict(rule):
    chance = random.Random(str(rule))
    seen = {*verdicts([rule], chance, 40)}
    for other in RULES:
        if other != rule and not (other[0] == rule[0] and not isinstance(rule[1], str)):
            seen.update(verdicts([rule, other], chance, 8))
    assert {(True, False), (False, False)} <= seen  # some pairs were excused, and some were not


@pytest.mark.parametrize("seed", range(4))
def test_many_rules_at_once_give_the_models_verdict(seed):
    chance = random.Random(seed)
    seen = {verdict for _ in range(25) for verdict in verdicts(chance.sample(RULES, 7), chance, 6)}
    assert {(True, False), (False, False)} <= seen
