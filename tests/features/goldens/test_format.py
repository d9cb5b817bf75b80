import collections
import datetime
import decimal
import os
import threading
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from oracle.core.equality import compare_values
from oracle.golden import digest, image, tree
from oracle.values.freeze import Freezer
from oracle.worker.golden.folder import file_name
from oracle.worker.golden.format import decode, encode


def nested(value, depth):
    for _ in range(depth):
        value = [value]
    return value


DIFFERENT = [
    *(None, 1, 1.0, True, 0.0, -0.0, float("nan"), 2**70, 2**70 + 1, "1", b"1", bytearray(b"1"), [1], (1,), {1}),
    *("a\nb", "a\r\nb", "a\nb\n", b"a\nb", b"\xff\n\n", "\ud83d\ude00\n.", "\U0001f600\n.", "a\u2028b\nc"),
    *({"$lines": ["a\n", "b"]}, {"$png": 1}, {"$object": 1}, {1: 2}, {"1": 2}, {"a\nb": 1}, {"oracle_golden": 2}),
    *(decimal.Decimal("1.0"), decimal.Decimal("1.00"), datetime.date(2000, 1, 1), nested(1, 300), nested(1, 301)),
    *(collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), pd.DataFrame({"a": [0.1, np.nan]})),
    *(np.array([0.1], "float32"), np.array([0.1]), np.array([[0.1]]), np.array([True]), np.zeros(20_000)),
    *(Image.new(mode, (2, 1)) for mode in ("L", "LA", "RGB", "RGBA", "CMYK", "F")),
    *(nested([np.arange(3), Image.new("L", (1, 2))], depth) for depth in range(55, 63)),
]


def stored(frozen):
    text, pictures = encode({"case": "c", "outcome": "returned", "value": frozen})
    return decode(text, lambda number: pictures[number - 1])["value"]


def test_a_stored_value_equals_its_original_and_no_other():
    frozen = [Freezer().whole(value) for value in DIFFERENT]
    for position, value in enumerate(map(stored, frozen)):
        assert [i for i, other in enumerate(frozen) if not compare_values(other, value).differences] == [position]


def test_text_is_stored_a_line_a_line_and_arrays_as_numbers():
    text, _ = encode({"value": [b"one\ntwo\n", Freezer().whole(np.array([1.5]))]})
    assert {'"one\\n",', '"two\\n"', "1.5"} <= set(map(str.strip, text.decode().split("\n")))


@settings(max_examples=150, derandomize=True, database=None)
@given(st.sets(st.text("aAé./\\~:\0 _-e\u0301\ud800") | st.sampled_from(["con", "NUL.txt", "a" * 300, "a" * 301])))
def test_ids_get_names_that_are_safe_and_differ_on_any_disk(ids):
    names = {unicodedata.normalize("NFD", file_name(case)).casefold() for case in ids}
    assert len(names) == len(ids)
    for name in names:
        assert (name.isascii(), name.isprintable(), len(name) < 140) == (True, True, True)
        assert not set(name) & set("/\\:") and name[0] not in ".-" and name.split(".")[0] not in ("con", "nul")  # noqa: PT018


def test_a_folders_digest_changes_with_names_contents_modes_and_links(tmp_path):
    file, seen = tmp_path / "a" / "f", []
    for change in (
        file.parent.mkdir,
        file.touch,
        lambda: file.write_text("x"),
        lambda: file.chmod(0o755),
        lambda: file.rename(file.with_name("g")),
        lambda: file.symlink_to("g"),
    ):
        change()
        seen.append(digest(tmp_path)["sha256"])
    assert len(set(seen)) == 6
    os.utime(file.with_name("g"), (0, 0))
    assert digest(tmp_path)["sha256"] == seen[-1]
    assert tree(tmp_path) == {"a/f": {"link": "g"}, "a/g": {"executable": b"x"}}


def test_a_digest_does_not_depend_on_a_dicts_order_or_on_the_release():
    # Every stored digest and input_sha256 depends on this value.
    assert (
        digest({"a": 1, "b": "é"})
        == digest({"b": "é", "a": 1})
        == {"sha256": "01f70e263fc14172daa454faab6071e814f5fc41bdda171c33e5d33f27750706"}
    )


def test_what_cannot_be_compared_has_no_digest():
    with pytest.raises(ValueError, match="cannot be compared"):
        digest([threading.Lock()])


def test_two_encodings_of_one_picture_are_one_image(tmp_path):
    for name in ("a.png", "b.bmp"):
        Image.new("RGB", (3, 2), "red").save(tmp_path / name)
    assert digest(image(tmp_path / "a.png")) == digest(image((tmp_path / "b.bmp").read_bytes()))
