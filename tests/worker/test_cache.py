import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import oracle
from oracle.worker.cache import Cache, cache_dir


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(oracle.context, "cache", True)
    return cache_dir() / "answers-v1.sqlite"


def ask(cache, inputs, answer=lambda input: {("answer", input)}):
    """The answers, and the inputs that had to be computed."""
    computed = []

    def compute(missing):
        computed.extend(missing)
        return map(answer, missing)

    return list(cache.answers(inputs, compute)), computed


def test_only_new_inputs_are_computed_and_answers_keep_their_order():
    ask(Cache("tool"), [b"b"])
    answers, computed = ask(Cache("tool"), [b"a", b"b", "b"])
    assert answers == [{("answer", b"a")}, {("answer", b"b")}, {("answer", "b")}]
    assert computed == [b"a", "b"]


@pytest.mark.parametrize("other", [("tool", "2"), ("tool1",), ("tool", "1", "")])
def test_another_scope_shares_no_answer(other):
    ask(Cache("tool", "1"), [b"a"])
    assert ask(Cache(*other), [b"a"])[1] == [b"a"]


def test_another_release_of_ours_shares_no_answer(monkeypatch):
    ask(Cache("tool"), [b"a"])
    monkeypatch.setattr(oracle, "__version__", "99")
    assert ask(Cache("tool"), [b"a"])[1] == [b"a"]


def test_no_cache_neither_reads_nor_writes(monkeypatch):
    ask(Cache("tool"), [b"a"])
    monkeypatch.setattr(oracle.context, "cache", False)
    assert ask(Cache("tool"), [b"a", b"b"])[1] == [b"a", b"b"]
    monkeypatch.setattr(oracle.context, "cache", True)
    assert ask(Cache("tool"), [b"a", b"b"])[1] == [b"b"]


def test_answers_are_kept_when_the_caller_takes_just_as_many_as_it_asked_for():
    next(Cache("tool").answers([b"a"], lambda missing: [1]))
    assert ask(Cache("tool"), [b"a"]) == ([1], [])


@pytest.mark.parametrize("value", [ValueError("no"), [bytearray(b"x")], {"key": memoryview(b"x")}, object()])
def test_what_would_not_come_back_the_same_is_not_stored(value):
    for _ in range(2):
        assert ask(Cache("tool"), [b"a"], lambda _: value) == ([value], [b"a"])


def test_types_survive():
    value = {"a": [1, 1.0, True, -0.0, (None,), "\ud800", b"", frozenset({2**70})]}
    ask(Cache("tool"), [b"a"], lambda _: value)
    assert repr(ask(Cache("tool"), [b"a"])) == repr(([value], []))


def test_too_few_answers_is_an_error():
    with pytest.raises(ValueError, match="got 1 answers for 2 inputs"):
        list(Cache("tool").answers([b"a", b"b"], lambda missing: [1]))


def test_a_changed_byte_inside_a_value_is_never_served(file):
    ask(Cache("tool"), [b"a"], lambda _: "the right answer")
    file.write_bytes(file.read_bytes().replace(b"right", b"wrong"))
    assert ask(Cache("tool"), [b"a"], lambda _: "again") == (["again"], [b"a"])


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 500, lambda data: data[:5000]])
def test_a_damaged_file_is_set_aside_and_the_cache_works_again(file, damage):
    ask(Cache("tool"), [b"a"])
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    assert ask(Cache("tool"), [b"a"])[1] == [b"a"]
    assert ask(Cache("tool"), [b"a"])[1] == []
    assert file.with_suffix(".sqlite.damaged").read_bytes() == damaged


def test_a_folder_that_cannot_be_made_only_costs_time(file):
    file.parent.write_text("a file is in the way")
    assert ask(Cache("tool"), [b"a"])[0] == [{("answer", b"a")}]


def test_a_locked_file_only_costs_time(file, monkeypatch):
    monkeypatch.setattr(oracle.context, "timeout", 0.01)
    ask(Cache("tool"), [b"a"])
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert ask(Cache("tool"), [b"a"]) == ([{("answer", b"a")}], [b"a"])
    assert ask(Cache("tool"), [b"a"])[1] == []


def test_the_oldest_answers_make_room(file):
    cache = Cache("tool", max_bytes=200_000)
    for number in range(100):
        ask(cache, [str(number)], lambda _: bytes(20_000))
    assert file.stat().st_size < 250_000
    assert ask(cache, ["99", "0"])[1] == ["0"]


def test_runs_at_once_all_get_the_right_answers():
    def run(start):
        batches = ([str(number) for number in range(at, at + 10)] for at in range(start, start + 100, 5))
        return all(ask(Cache("tool"), batch, int)[0] == list(map(int, batch)) for batch in batches)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))
    assert ask(Cache("tool"), ["50"]) == ([50], [])
