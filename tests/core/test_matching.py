"""Items in any order pair up whenever they can, and those that cannot are explained."""

import math
import random
import threading

import numpy as np
import pytest
from PIL import Image

from oracle.core.any_order import match_items
from oracle.core.differences import as_explained
from oracle.core.equality import compare_values
from oracle.core.paths import show
from oracle.core.rules import Rules
from oracle.core.walk import Walk
from tests.core.helpers import agree, differences, frozen

ANY_ORDER = {"unordered": ("$",)}


def most_pairs(a, b, close):
    """Kuhn's algorithm over every pair."""
    partner = {}

    def placed(i, seen):
        for j in range(len(b)):
            if j not in seen and close(a[i], b[j]):
                seen.add(j)
                if j not in partner or placed(partner[j], seen):
                    partner[j] = i
                    return True
        return False

    return sum(placed(i, set()) for i in range(len(a)))


@pytest.mark.parametrize("tolerance", [{"abs_tol": 0.1}, {"abs_tol": 0.3}, {"rel_tol": 0.3}, {"rel_tol": 1.2}])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_crowded_points_get_as_many_pairs_as_there_can_be(axes, tolerance):
    def close(p, q):
        return all(math.isclose(x, y, **{"rel_tol": 0, **tolerance}) for x, y in zip(p, q, strict=True))

    chance = random.Random(axes)
    for size in (2, 5, 9, 20, 40, 70):
        a, b = ([tuple(round(chance.uniform(-0.4, 1), 1) for _ in range(axes)) for _ in range(size)] for _ in "ab")
        pairs, extra, missing = match_items(Walk(), a, b, Rules(**tolerance).at())
        assert all(close(a[i], b[j]) for i, j in pairs)
        assert sorted([i for i, _ in pairs] + extra) == sorted([j for _, j in pairs] + missing) == list(range(size))
        assert len(pairs) == most_pairs(a, b, close)


def test_a_jittered_grid_pairs_up_though_sorting_scrambles_it():
    chance = random.Random(0)
    grid = [(x / 10, y / 10) for x in range(50) for y in range(50)]
    jittered = [(x + chance.uniform(-1e-9, 1e-9), y) for x, y in reversed(grid)]
    assert agree(jittered, grid, abs_tol=1e-6, **ANY_ORDER)
    jittered[7] = (9.0, 9.0)
    assert len(differences(jittered, grid, abs_tol=1e-6, **ANY_ORDER)) == 2


def test_a_crowd_in_which_each_point_has_hundreds_of_neighbours_pairs_up():
    chance = random.Random(0)
    points = [(chance.random(), chance.random()) for _ in range(700)]
    moved = [(x + chance.uniform(-0.29, 0.29), y + chance.uniform(-0.29, 0.29)) for x, y in points]
    assert agree(points, chance.sample(moved, 700), abs_tol=0.3, **ANY_ORDER)


def test_items_that_differ_only_in_what_a_key_leaves_out_still_find_their_partners():
    small, large = np.int8([1]), np.int64([1])
    assert agree([small, large], [large, small], abs_tol=0.1, **ANY_ORDER)


def test_images_in_any_order_pair_up_under_a_pixel_tolerance():
    a, b = ([Image.new("L", (1, 1), level) for level in side] for side in ([10, 90], [91, 11]))
    assert agree(a, b, pixel_tol=1, **ANY_ORDER)


def test_items_that_cannot_be_compared_never_pair_up():
    locks = [threading.Lock() for _ in range(900)]
    assert not agree(locks, locks, **ANY_ORDER)


def test_a_deep_value_in_any_order_at_every_level_takes_no_time():
    def nested(leaf, turned):
        for _ in range(60):
            leaf = [[0, leaf], 1][:: -1 if turned else 1]
        return leaf

    rules = {"unordered": ("$", "$..*"), "abs_tol": 0.1}
    assert agree(nested(1.0, False), nested(1.01, True), **rules)
    assert not agree(nested(1.0, False), nested(2.0, True), **rules)


def explained(a, b):
    found = as_explained(compare_values(frozen(a), frozen(b), Rules(**ANY_ORDER)).differences)
    return [(show(each.path), each.change, each.reference) for each in found]


def test_a_changed_item_is_shown_beside_the_one_it_was_and_lost_items_are_named():
    old = [{"id": n, "qty": 7} for n in range(4)]
    assert explained([{"id": 2, "qty": 8}, {"id": 1, "qty": 7}], old) == [
        ("root[*]['qty']", "value", 7),
        ("root[*]", "missing", old[0]),
        ("root[*]", "missing", old[3]),
    ]


def test_numbers_are_shown_beside_those_nearest_to_them():
    assert explained([1.1, 52.0], [51.0, 1.0]) == [("root[*]", "value", 1.0), ("root[*]", "value", 51.0)]


def test_items_with_nothing_in_common_are_not_paired():
    assert [change for _, change, _ in explained(["ant", "bee"], ["cow", "dog"])] == ["extra", "missing"] * 2
