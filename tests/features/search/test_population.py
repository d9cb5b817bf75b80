from random import Random

from oracle.features.search.population import Input, Population


def kept_of(*offers):
    population = Population(Random(0))
    for text, branches, refused in offers:
        population.offer(Input(None, text, text), frozenset(branches), (), (), disagrees=False, refused=refused)
    return [kept.input.payload for kept in population.living()]


def test_a_valid_input_is_kept_though_a_smaller_refused_one_takes_its_branches():
    assert kept_of((b"(", {16, 32}, True), (b"((", {16, 32}, True), (b"()", {16, 32}, False)) == [b"(", b"()"]
