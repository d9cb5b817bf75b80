import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.report import diff
from oracle.support.align import Aligner

quickly = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def cells(parts, side):
    return [cell for part in parts for row in part.rows if (cell := getattr(row, side))]


def text(parts, side, roles=("changed",)):
    return [piece for cell in cells(parts, side) for piece, role in cell.spans if role in roles]


def marked(parts):
    return text(parts, "subject"), text(parts, "reference")


def test_only_the_changed_word_is_marked():
    assert marked(diff.lines("a\none two three", "a\none 2 three", Aligner())) == (["two"], ["2"])


def test_an_inserted_line_does_not_mark_those_after_it():
    assert marked(diff.lines("a\nb\nc\nd", "new\na\nb\nc\nD", Aligner())) == (["d"], ["new", "D"])


@pytest.mark.parametrize(("other", "change"), [("a\r\n", ([], ["\r"])), ("a", (["\n"], [])), ("a \n", ([], [" "]))])
def test_a_difference_at_the_end_of_a_line_is_marked(other, change):
    assert marked(diff.lines("a\n", other, Aligner(), ends=True)) == change


def test_equal_lines_are_folded_around_some_context():
    before, after = "".join(f"{n}\n" for n in range(20)), "\nx" * 1000
    parts = diff.lines(f"{before}old{after}", f"{before}new{after}", Aligner())
    assert [(part.fold, len(part.rows)) for part in parts if part.fold] == [
        ("17 equal lines", 17),
        ("997 equal lines", 0),
    ]
    assert [cell.label for cell in cells([part for part in parts if not part.fold], "subject")] == list(
        map(str, range(18, 25))
    )


def test_one_character_is_found_in_a_huge_line():
    parts = diff.lines("x" * 10**6 + "a" + "x" * 10**6, "x" * 10**6 + "b" + "x" * 10**6, Aligner())
    assert marked(parts) == (["a"], ["b"])
    assert text(parts, "subject", ["gap"]) == ["999,840 equal characters"] * 2


def test_two_changes_far_apart_in_repetitive_lines_are_both_found():
    same = ["0"] * 20_000
    parts = diff.lines("\n".join(["a", *same, "b"]), "\n".join(["A", *same, "B"]), Aligner())
    assert marked(parts) == (["a", "b"], ["A", "B"])


def test_unlike_outputs_are_cut_with_a_count_of_the_rest():
    parts = diff.lines("\n".join(f"a{n}" for n in range(5000)), "\n".join(f"b{n}" for n in range(5000)), Aligner())
    assert parts[-1].fold == "4,850 more lines not shown, 4,850 changed"


def test_the_work_on_difflibs_worst_case_is_bounded():
    class Counted(int):
        hashes = 0

        def __hash__(self):
            Counted.hashes += 1
            return int(self)

    left = [Counted(n) for n in range(1000)]
    right = [item for n in range(1000) for item in (Counted(n), Counted(5000))]
    list(Aligner().blocks(left, right, steps=20_000))
    assert Counted.hashes < 60_000


def test_inserted_bytes_are_marked_and_the_rest_stay_aligned():
    data = random.Random(0).randbytes(100_000)
    parts = diff.hexadecimal(data, data[:80_000] + b"XY" + data[80_000:], Aligner())
    assert marked(parts) == ([], ["58", "59", "XY"])
    assert [row.reference.label for part in parts for row in part.rows if row.changed] == [f"{80_000:x}"]


@quickly
@given(st.text("ab \n", max_size=30), st.text("ab \n", max_size=30), st.sampled_from([0, 30, 10**6]))
def test_a_diff_keeps_both_texts_and_marks_something_exactly_when_they_differ(left, right, steps):
    parts = diff.lines(left, right, Aligner(steps), ends=True)
    assert ["".join(text(parts, side, ["", "changed"])) for side in ("subject", "reference")] == [left, right]
    assert any(marked(parts)) == (left != right)


@quickly
@given(st.binary(max_size=40), st.binary(max_size=40))
def test_a_hex_diff_keeps_both_sides_bytes(left, right):
    parts = diff.hexadecimal(left, right, Aligner())
    for side, data in (("subject", left), ("reference", right)):
        assert (
            bytes.fromhex("".join("".join(piece for piece, _ in cell.spans)[:48] for cell in cells(parts, side)))
            == data
        )
