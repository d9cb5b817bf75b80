import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from oracle.errors import OracleError
from oracle.inputs.seeds import seeds
from oracle.inputs.source import Supply, Unusable, as_source, chain, stream
from oracle.values.payload import unpack


def read(inputs, **supply):
    return [(case_id, unpack(payload)) for case_id, payload in stream(as_source(inputs), Supply(**supply))]


def test_an_iterable_is_numbered_from_zero_and_read_lazily():
    first = itertools.islice(stream(as_source(itertools.count(5)), Supply()), 2)
    assert [(case_id, unpack(payload)) for case_id, payload in first] == [("0", 5), ("1", 6)]


def test_a_generator_that_reuses_one_object_gives_each_of_its_states():
    def growing():
        items = []
        for number in range(3):
            items.append(number)
            yield items

    assert read(growing(), sample=3) == [("0", [0]), ("1", [0, 1]), ("2", [0, 1, 2])]


def test_a_set_comes_in_an_order_that_no_hash_seed_changes():
    assert [value for _, value in read(set("hgfedcba"))] == list("abcdefgh")


def test_mapping_keys_that_print_alike_get_different_ids():
    assert read({1: "int", "1": "str", "a": "letter"}) == [("2:1", "int"), ("1", "str"), ("a", "letter")]


@pytest.mark.parametrize("single", ["tests/data", b"bytes", Path("tests")])
def test_a_single_string_or_path_is_refused_with_a_pointer_to_corpus(single):
    with pytest.raises(OracleError, match=r"corpus\(path\)"):
        as_source(single)


@pytest.mark.parametrize(("inputs", "hint"), [(7, "give a list"), (list, "call it"), ([chain([1], [2])], "chain")])
def test_other_things_that_are_not_inputs_say_what_to_do(inputs, hint):
    with pytest.raises(OracleError, match=hint):
        as_source(inputs)


def test_a_spent_iterator_is_named_in_the_notes():
    supply = Supply()
    assert list(stream(as_source(iter([])), supply)) == []
    assert "used before" in supply.notes[0]


def test_a_value_past_the_limit_is_unusable_and_the_rest_go_on():
    (_, large), (_, small) = stream(as_source([b"x" * 200, b"x"]), Supply(max_input=100))
    assert isinstance(large, Unusable)
    assert "--max-input" in large.reason
    assert unpack(small) == b"x"


def test_a_sample_follows_the_seed_and_keeps_the_order():
    sample = read(range(1000), sample=10)
    assert len(sample) == 10
    assert sample == sorted(sample, key=lambda case: case[1]) == read(range(1000), sample=10)
    assert sample != read(range(1000), sample=10, seed=1)


@pytest.mark.parametrize("sample", [None, 11])
def test_shards_are_disjoint_and_complete_and_their_sizes_are_known(sample):
    source = chain(range(20), {"a": 1, "b": 2})
    shards = [read(source, sample=sample, shard=(index, 3)) for index in (1, 2, 3)]
    assert sorted(itertools.chain(*shards)) == sorted(read(source, sample=sample))
    assert [source.size(Supply(sample=sample, shard=(index, 3))) for index in (1, 2, 3)] == list(map(len, shards))


def test_shards_of_a_mapping_do_not_depend_on_its_order():
    assert read({"a": 1, "b": 2}, shard=(1, 2)) == read({"b": 2, "a": 1}, shard=(1, 2))


def test_a_chain_keeps_ids_apart_and_knows_where_each_came_from():
    leaves = [as_source(inputs) for inputs in ({"a": 0, "2:0": 0}, [1], {"a": 2, "b": 2}, [3])]
    source = chain(leaves[0], chain(*leaves[1:]))
    found = read(source)
    assert [case_id for case_id, _ in found] == ["a", "1:2:0", "2:0", "3:a", "b", "4:0"]
    assert all(source.origin(case_id) is leaves[leaf] for case_id, leaf in found)


def test_seeds_start_with_the_awkward_ones_and_only_grow():
    assert seeds(4) == [0, -1, 2**31, 2**63]
    assert len(set(seeds(5000))) == 5000
    assert seeds(5000)[:100] == seeds(100)


def test_no_seeds_is_an_error():
    with pytest.raises(OracleError, match="1 or more"):
        seeds(0)


def test_the_parent_does_not_import_hypothesis():
    code = (
        "import sys; from oracle.inputs import case_files, corpus, generated, source;"
        "source.chain([1], generated.from_expression('st.text()')).describe();"
        "print('hypothesis' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
