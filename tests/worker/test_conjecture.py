"""Hypothesis's private API, as we use it. Run this file against the oldest and the newest release allowed."""

from itertools import islice
from random import Random

import pytest
from hypothesis import assume, configuration
from hypothesis import strategies as st

from oracle.worker.drawing.conjecture import Space


@st.composite
def ordered_pairs(draw):
    low, high = draw(st.integers()), draw(st.integers())
    assume(low < high)
    return low, high


TREES = st.recursive(st.none() | st.floats(0, 1), lambda inner: st.lists(inner, max_size=3), max_leaves=6)
STRATEGIES = {
    "lists": (st.lists(st.integers(3, 900), min_size=2, unique=True), lambda v: len(set(v)) == len(v) > 1 < min(v)),
    "text": (st.text("abc", min_size=1), lambda v: v and set(v) <= set("abc")),
    "binary": (st.binary(max_size=4), lambda v: len(v) <= 4),
    "filter": (st.integers().filter(lambda v: v % 3 == 1), lambda v: v % 3 == 1),
    "composite": (ordered_pairs(), lambda v: v[0] < v[1]),
    "builds": (st.builds(complex, st.floats(1, 2)).map(abs), lambda v: 1 <= v <= 2),
    "recursive": (TREES, lambda v: v is None or isinstance(v, float) or len(v) <= 3),
}


@pytest.fixture(autouse=True)
def storage(tmp_path):
    configuration.set_hypothesis_home_dir(tmp_path)
    yield
    configuration.set_hypothesis_home_dir(None)


def draws(space, count, seed=0):
    random = Random(seed)
    return [drawn for _ in range(count) if (drawn := space.draw(random))]


def shrunk(space, wanted):
    start = next(drawn for drawn in draws(space, 200) if wanted(drawn.value))
    offered = [start.value]
    space.shrink(start, lambda value: offered.append(value) or bool(wanted(value)))
    return [value for value in offered if wanted(value)][-1], offered


@pytest.mark.parametrize("name", STRATEGIES)
def test_drawn_mutated_counted_and_shrunk_values_stay_inside_the_strategy(name):
    strategy, inside = STRATEGIES[name]
    space, random = Space(strategy), Random(1)
    drawn = draws(space, 100)
    mutants = [space.mutate(one.choices, random, drawn[0].choices) for one in drawn]
    assert sum(new is not None and new.value != old.value for new, old in zip(mutants, drawn, strict=True)) > 10
    values = [one.value for one in [*drawn, *mutants, *islice(space.each(), 20)] if one]
    assert all(map(inside, values + shrunk(space, lambda value: len(repr(value)) > 5)[1]))


@pytest.mark.parametrize("name", STRATEGIES)
def test_replaying_choices_gives_the_value_again(name):
    space = Space(STRATEGIES[name][0])
    drawn = draws(space, 100)
    assert [space.replay(one.choices, Random(9)) for one in drawn] == drawn


def test_the_seed_alone_decides_what_is_drawn():
    strategy = st.lists(st.integers())
    assert draws(Space(strategy), 50) == draws(Space(strategy), 50) != draws(Space(strategy), 50, seed=1)


def test_the_constants_given_turn_up_where_they_fit():
    assert 987_654 in [one.value for one in draws(Space(st.integers(), [987_654, "word"]), 300)]
    assert max(one.value for one in draws(Space(st.integers(0, 9), [987_654]), 300)) == 9


def test_equal_parts_come_up_often():
    pairs = st.tuples(*[st.lists(st.integers(), min_size=2)] * 2)
    assert sum(one.value[0] == one.value[1] for one in draws(Space(pairs), 200)) > 10


def test_small_and_adjacent_numbers_come_up_often():
    pairs = [one.value for one in draws(Space(st.tuples(st.integers(), st.integers())), 500)]
    assert all(sum(second == small for _, second in pairs) > 5 for small in (0, 1, -1))
    assert any(abs(first - second) == 1 and first > 1000 for first, second in pairs)


def test_counting_gives_every_value_of_a_small_strategy_and_ends():
    strategy = st.tuples(st.booleans(), st.integers(0, 5).filter(lambda value: value % 2) | st.none())
    found = [one.value for one in Space(strategy).each() if one]
    assert sorted(found, key=repr) == [(flag, value) for flag in (False, True) for value in (1, 3, 5, None)]


def test_shrinking_ends_at_the_simplest_value():
    assert shrunk(Space(st.lists(st.integers())), lambda values: max(values, default=0) > 1000)[0] == [1001]


def test_shrinking_stops_when_told_to():
    space, offered = Space(st.lists(st.integers(), min_size=5)), []
    space.shrink(draws(space, 1)[0], offered.append)
    assert len(offered) == 1


def test_a_value_larger_than_hypothesis_would_draw_is_shrunk():
    space, kept = Space(st.lists(st.binary())), []
    start = space.replay([True, b"a" * 5000, True, b"b" * 5000, False], Random(0))
    space.shrink(start, lambda value: bool(value) and not kept.append(value))
    assert kept[-1:] == [[b""]]


def test_shrinking_goes_on_past_a_candidate_that_the_strategy_raises_on():
    space = Space(st.lists(st.integers(0, 10**9)).map(lambda items: [item + 0 // item for item in items]))
    start = space.replay([True, 5000, True, 7000, True, 9000, False], Random(0))
    kept = []
    space.shrink(start, lambda value: max(value, default=0) > 1000 and not kept.append(value))
    assert kept[-1] == [1001]


def test_each_nan_is_an_object_of_its_own_as_it_is_when_shrinking():
    nan = float("nan")
    assert len(Space(st.tuples(st.floats(), st.floats()).map(set)).replay([nan, nan], Random(0)).value) == 2
