import dataclasses
import os
import sys
from contextlib import contextmanager

import pytest
from hypothesis import strategies as st

from oracle.errors import OracleError
from oracle.inputs.generated import from_expression, from_hints, from_strategy
from oracle.inputs.source import Supply, chain, stream
from oracle.runner.launch import Launch, Limits
from oracle.runner.loop import Runner
from oracle.values.payload import pack, unpack

LISTS = st.lists(st.integers())


@pytest.fixture
def supplied(tmp_path):
    @contextmanager
    def supplied(*sides, jobs=1, in_process=False, seed=0, n=100, **more):
        launches = [Launch(target=side) for side in sides] or [None]
        with Runner(Limits(root=tmp_path, seed=seed, jobs=jobs, in_process=in_process)) as runner:
            where = {"root": tmp_path, "runner": runner, "subject": launches[0], "others": tuple(launches[1:])}
            yield Supply(seed=seed, max_examples=n, **where, **more)

    return supplied


@pytest.fixture
def draw(supplied):
    def draw(source, *sides, **options):
        with supplied(*sides, **options) as supply:
            return [unpack(payload) for _, payload in stream(source, supply)]

    return draw


def test_there_are_as_many_different_inputs_as_asked_for_starting_with_the_simplest(draw):
    values = draw(from_strategy(LISTS), n=500)
    assert len({tuple(value) for value in values}) == len(values) == 500
    assert values[0] == []


def test_inputs_follow_the_seed_however_the_strategy_is_given_and_run(draw, monkeypatch):
    values = draw(from_strategy(LISTS), n=300)
    monkeypatch.setenv("CI", "true")
    assert draw(from_expression("st.lists(st.integers())"), n=300, jobs=2) == values
    assert draw(from_strategy(LISTS), n=200, in_process=True) == values[:200]
    assert draw(from_strategy(LISTS), n=300, seed=1) != values


def test_the_last_values_of_a_small_strategy_are_found(draw):
    assert sorted(draw(from_strategy(st.integers(0, 1999)), n=2000)) == list(range(2000))


@pytest.mark.parametrize(
    ("strategy", "count", "why"),
    [
        (st.sets(st.sampled_from([0, 8, 16])), 8, "no more values"),
        (st.lists(st.text("a", min_size=2, max_size=2), max_size=2), 3, "no more values"),
        (st.nothing(), 0, "no more values"),
        (st.integers().filter(lambda number: number * number == 9), 2, "filtered out"),
    ],
)
def test_a_short_yield_is_explained(draw, strategy, count, why):
    notes = []
    assert len(draw(from_strategy(strategy), notes=notes)) == count
    assert notes[0].startswith(f"generated {count} of the 100 cases")
    assert why in notes[0]


def test_a_strategy_is_imported_only_in_a_worker_and_leaves_no_folder(draw, tmp_path):
    (tmp_path / "my_strategies.py").write_text(
        "from hypothesis import strategies as st\n@st.composite\ndef shouts(draw):\n    return draw(st.text()) + '!'\n"
    )
    assert {value[-1] for value in draw(from_expression("my_strategies:shouts"))} == {"!"}
    assert "my_strategies" not in sys.modules
    assert not (tmp_path / ".hypothesis").exists()


def test_an_expression_may_use_numpy_and_the_standard_library(draw):
    text = "npst.arrays(np.int8, 2).map(lambda array: json.dumps(array.tolist()))"
    assert draw(from_expression(text), abs, n=1) == ["[0, 0]"]


def test_a_class_local_to_the_test_reaches_the_sides(draw):
    @dataclasses.dataclass
    class Point:
        x: int

    assert {type(value) for value in draw(from_strategy(st.builds(Point)), n=5)} == {Point}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("st.lists(", "not a Python expression"),
        ("st.integer()", "did you mean 'integers'"),
        ("[1, 2]", "not a strategy"),
        ("absent:name", "no module named 'absent'"),
        (st.integers(5, 1), "Cannot have max_value=1 < min_value=5"),
        (st.integers().map(lambda number: 1 // number), "ZeroDivisionError"),
        (st.integers().map(os._exit), "crashed: exited with status 0"),
        (st.data(), "goes on drawing"),
        (st.functions(), "cannot be copied to the sides"),
    ],
)
def test_a_bad_strategy_is_an_error_that_names_the_cause(draw, given, message):
    with pytest.raises(OracleError, match=message):
        draw(from_expression(given) if isinstance(given, str) else from_strategy(given), abs)


SECONDS = 86_400
PROCESS = os.getpid() + 10**9


def is_special(number):
    return number in (SECONDS, PROCESS)


def test_literals_that_any_side_reaches_are_tried_and_other_values_of_the_moment_are_not(draw):
    values = draw(from_strategy(st.integers()), lambda x: is_special(x), lambda x: x == 2**40 + 3, n=300)
    assert {SECONDS, 2**40 + 3} <= set(values)
    assert PROCESS not in values


def test_importing_another_module_changes_no_input(draw, tmp_path, monkeypatch):
    before = draw(from_strategy(st.integers()), is_special)
    (tmp_path / "unrelated_module.py").write_text("LIMIT = 123456\n")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("unrelated_module")
    assert draw(from_strategy(st.integers()), is_special) == before


def test_one_hinted_parameter_gives_plain_inputs(draw, tmp_path):
    (tmp_path / "hinted.py").write_text(
        "from __future__ import annotations\nfrom decimal import Decimal\ndef f(price: Decimal) -> Undefined: ...\n"
    )
    source = from_hints()
    assert {type(value).__name__ for value in draw(source, "hinted:f", "builtins:abs", n=10)} == {"Decimal"}
    assert not source.unpack


def pad(text: str, width: int = 0, *, left: bool = False): ...


@pytest.mark.parametrize(
    ("reference", "simplest", "left_out"),
    [
        (pad, {"text": "", "width": 0, "left": False}, None),
        (lambda s, n: None, ("", 0), "left"),
        (lambda s: None, "", "width, left"),
    ],
)
def test_hints_cover_the_parameters_that_every_side_takes(draw, reference, simplest, left_out):
    source, notes = from_hints(), []
    assert draw(source, pad, reference, n=1, notes=notes) == [simplest]
    assert source.unpack == (simplest != "")
    assert notes == ([f"these parameters of pad kept their defaults: {left_out}"] if left_out else [])


def test_a_parameter_without_a_hint_is_named(draw):
    with pytest.raises(OracleError, match=r"parameter 'number' of is_special has no type hint"):
        draw(from_hints(), is_special)


def test_shrinking_stays_inside_the_strategy_and_within_its_budget(supplied):
    source = chain([1], st.lists(st.integers(min_value=7), min_size=2))
    tried = []

    def keeps(payload):
        tried.append(unpack(payload))
        return max(tried[-1]) > 1000

    with supplied(jobs=2) as supply:
        case_id, payload = max(stream(source, supply), key=lambda case: len(case[1]))
        partly = source.shrink(case_id, payload, keeps, 3, supply)
        assert len(tried) == 3
        assert max(unpack(partly)) > 1000
        assert unpack(source.shrink(case_id, payload, keeps, 500, supply)) == [7, 1001]
    assert tried[:3] == tried[3:6]
    assert all(len(values) >= 2 and min(values) >= 7 for values in tried)


def test_an_input_that_the_seed_did_not_make_is_left_as_it_is(supplied):
    stored = pack([123_456_789])
    with supplied() as supply:
        assert from_strategy(LISTS).shrink("gen-5", stored, stored.__eq__, 100, supply) == stored


@pytest.mark.parametrize(
    "strategy", [st.lists(st.integers()), st.dictionaries(st.text(), st.floats() | st.none()), st.dates().map(str)]
)
def test_a_seed_gives_the_same_cases_in_this_process_as_in_a_worker(draw, monkeypatch, strategy):
    here = draw(from_strategy(strategy), abs)
    monkeypatch.setattr("oracle.inputs.drawing._MOST_DRAWN_HERE", 0)
    assert repr(draw(from_strategy(strategy), abs)) == repr(here)


@st.composite
def text(draw):
    return draw(st.integers())


@pytest.mark.parametrize(
    ("strategy", "only_hypothesis"),
    [
        (st.lists(st.integers() | st.text("ab"), unique=True).map(tuple), True),
        (st.fixed_dictionaries({"when": st.dates(), "kind": st.sampled_from(["a", "b"])}), True),
        (st.lists(text()), False),
        (st.tuples(st.integers().filter(lambda number: number)), False),
        (st.builds(os.abort), False),
        (st.builds(OracleError, st.text()), False),
        (st.just(OracleError("held")), False),
        (st.deferred(lambda: st.integers()), False),
    ],
)
def test_a_strategy_that_calls_other_code_is_told_apart(strategy, only_hypothesis):
    from oracle.worker.drawing.purity import makeup_of

    assert bool(makeup_of(strategy)) is only_hypothesis


def test_a_strategy_whose_data_has_changed_is_drawn_from_anew(draw):
    rows = {"a": 1}
    strategy = st.tuples(st.just(rows), st.booleans())
    assert draw(from_strategy(strategy), abs) == draw(from_strategy(strategy), abs)
    rows["b"] = rows.pop("a")
    assert all(row == {"b": 1} for row, _ in draw(from_strategy(strategy), abs))
