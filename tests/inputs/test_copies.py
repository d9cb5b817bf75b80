import json
import zipfile
from pathlib import Path

import pytest

from oracle import compare, corpus


@pytest.fixture
def files(folder):
    (folder / "data/deep").mkdir(parents=True)
    (folder / "data/deep/a.txt").write_text("one")
    return corpus(folder / "data", read="path")


def test_paths_in_outputs_do_not_give_away_whose_copy_it_was(files):
    assert compare(lambda path: {"at": [str(path)]}, lambda path: {"at": ["deep/a.txt"]}, inputs=files)


def test_a_side_that_overwrites_its_file_is_caught_and_spoils_nothing(files, folder):
    result = compare(lambda path: path.write_text("two"), lambda path: len(path.read_text()), inputs=files)
    assert json.loads(result.to_json())["status"] == "disagree"
    assert (folder / "data/deep/a.txt").read_text() == "one"


def test_an_archive_entry_is_a_real_file_inside_the_sides_own_folder(folder):
    with zipfile.ZipFile(folder / "data.zip", "w") as archive:
        archive.writestr("../a.txt", "one")
    inputs = corpus(folder / "data.zip", read="path")
    assert compare(lambda path: (path, path.read_text()), lambda path: (Path("a.txt"), "one"), inputs=inputs)
