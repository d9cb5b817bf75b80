from random import Random

from oracle.features.search.population import Input, Population
from oracle.features.search.witnesses import Witness, Witnesses


def an_input(text):
    return Input(None, text, text)


def witnesses_of(agreeing, disagreeing):
    witnesses = Witnesses()
    for path in agreeing * 5:
        witnesses.count(frozenset(path), disagreed=False)
    for text, path in disagreeing.items():
        witnesses.count(frozenset(path), disagreed=True)
        witnesses.add(Witness(an_input(text), "wrong number", frozenset(path), row=()))
    return {each.input.payload for each in witnesses.reviewed()}


def test_many_small_inputs_with_one_cause_do_not_crowd_out_a_large_one_with_another():
    common = {b"a" * size: {0, 90, size} for size in range(1, 40)}
    assert witnesses_of([set(range(40))], common | {b"b" * 99: {0, 91}}) == {b"a", b"b" * 99}


def test_with_no_branch_to_blame_a_text_that_goes_wrong_in_another_manner_is_a_witness():
    witnesses = Witnesses()
    for text, marks in {b"a": "'&", b"ab": "'a", b"abc": ".a"}.items():
        witnesses.add(Witness(an_input(text), "wrong text", frozenset(text), (), manner=frozenset(enumerate(marks))))
    assert {each.input.payload for each in witnesses.reviewed()} == {b"a", b"abc"}


def test_small_forms_of_an_easy_bug_do_not_crowd_out_a_longer_text_that_goes_wrong_in_another_manner():
    witnesses = Witnesses()
    for text, marks in ({bytes([code]): ("{", code) for code in range(40)} | {b"rare": ".!"}).items():
        manner = frozenset(enumerate(marks))
        witnesses.add(Witness(an_input(text), "wrong text", frozenset(text), (), manner=manner))
    assert b"rare" in {each.input.payload for each in witnesses.reviewed()}


def test_with_no_branch_to_blame_a_longer_path_is_a_witness_only_once_it_has_withstood_cutting():
    def left(cutting):
        witnesses = Witnesses()
        for text, path in {b"a": {0}, b"ab": {0, 1}}.items():
            witnesses.add(Witness(an_input(text), "wrong number", frozenset(path), (), probed=True))
        while cutting and witnesses.to_cut():
            pass
        return {each.input.payload for each in witnesses.reviewed()}

    assert (left(cutting=False), left(cutting=True)) == ({b"a"}, {b"a", b"ab"})


def test_an_input_that_agrees_takes_over_from_a_smaller_one_that_shows_a_cause():
    population = Population(Random(0))
    population.offer(an_input(b"x"), frozenset({1}), (), (), disagrees=True, refused=False)
    population.offer(an_input(b"longer"), frozenset({1}), (), (), disagrees=False, refused=False)
    assert [kept.input.payload for kept in population.living()] == [b"longer"]


def test_an_input_that_only_shows_two_causes_at_once_is_no_witness():
    witnesses = Witnesses()
    for _ in range(5):
        witnesses.count(frozenset({0, 1}), disagreed=False)
    seen = {b"a": ({0, 1}, ["path"]), b"b": ({0, 2}, ["port"]), b"ab": ({0, 1, 2}, ["path", "port"])}
    for text, (path, symptoms) in seen.items():
        witnesses.count(frozenset(path), disagreed=True)
        for symptom in symptoms:
            witnesses.add(Witness(an_input(text), symptom, frozenset(path), row=(), shows=frozenset(symptoms)))
    assert {each.input.payload for each in witnesses.reviewed()} == {b"a", b"b"}


def test_a_valid_input_is_kept_though_a_smaller_refused_one_takes_its_branches():
    population = Population(Random(0))
    for text, refused in {b"(": True, b"((": True, b"()": False}.items():
        population.offer(an_input(text), frozenset({16, 32}), (), (), disagrees=False, refused=refused)
    assert [kept.input.payload for kept in population.living()] == [b"(", b"()"]
