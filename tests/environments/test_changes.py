"""Which edits to a package count as changed code, which a call must then run."""

import pytest

from oracle.environments.changes import Changes

BASE = "class Base:\n    limit = 1\n    def size(self):\n        return self.limit\n"
CHILD = BASE + "class Child(Base):\n    pass\n"


@pytest.fixture
def changed(tmp_path):
    def names(old, new, name="pkg/a.py"):
        files = [tmp_path / version for version in ("new", "old")]
        for file, text in zip(files, (new, old), strict=True):
            file.write_text(text)
        return [each.name for each in Changes(*({name: str(file)} for file in files)).all if each.lines]

    return names


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (CHILD, CHILD.replace("pass", "limit = 2"), "Child.limit"),
        (CHILD.replace("pass", "limit = 2"), CHILD, "Child.limit"),
        (CHILD.replace("pass", "def size(self): return 2"), CHILD, "Child.size"),
        (CHILD, CHILD.replace("pass", "__hash__ = None"), "Child.__hash__"),
        ("@dataclass\nclass P:\n    x: int\n    y: int\n", "@dataclass\nclass P:\n    y: int\n    x: int\n", "P"),
        ("if A:\n    def f(): return 1\n", "if not A:\n    def f(): return 1\n", "f"),
    ],
)
def test_an_edit_outside_the_bodies_of_functions_is_a_change(changed, old, new, name):
    assert changed(old, new) == [name]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("__version__ = '1'\n", "__version__ = '2'\n"),
        ("def f(x):\n    return x\n", 'def f(x: int) -> int:\n    """Same."""\n    return (x)  # same\n'),
        (CHILD.replace("pass", "def _unused(self): return 2"), CHILD),
    ],
)
def test_an_edit_that_no_call_can_show_is_no_change(changed, old, new):
    assert changed(old, new) == []


def test_an_edit_to_a_data_file_is_a_change(changed):
    assert changed("[1]", "[2]", "pkg/table.json") == ["pkg/table.json"]
