from oracle.core.equality import compare_values
from oracle.triage.explain import explanation
from oracle.values.node import OBJECT, Node


def explained(subject, reference):
    return explanation((subject, reference), compare_values(subject, reference).differences[0])


def test_a_text_of_several_lines_is_explained_in_one():
    assert explained({"a": "z\ny"}, {"a": "z\nx"}) == [r"""Value of root['a'] changed from "z\nx" to "z\ny"."""]


def test_two_nans_are_not_explained_as_a_change():
    assert explained([float("nan"), 1], [float("nan"), 2]) == ["Value of root[1] changed from 2 to 1."]


def test_a_change_in_nested_objects_is_explained_once():
    def nested(leaf):
        return Node(OBJECT, "Box", None, {"a": Node(OBJECT, "Box", None, {"b": leaf})})

    assert explained(nested(1), nested(2)) == ["Value of root.a.b changed from 2 to 1."]
