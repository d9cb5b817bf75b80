"""Every position that a report gives is where the whole values really differ."""

import ast
import base64
import io
import random
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from oracle import compare
from oracle.report import diff, formats
from oracle.report.side_by_side import diffs_of
from oracle.support.align import Aligner
from oracle.support.stretches import stretches

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
LINES = "".join(f"line {number}: the quick brown fox\n" for number in range(1, 10_001))
BYTES = random.Random(0).randbytes(256_000)
SHORTER = [LINES[:3000], LINES[:30_000].replace("\n", " "), "é\n" * 2000, BYTES[:70_000], bytes(5000)]
LONGER = [LINES, LINES.replace("\n", " "), LINES * 4, BYTES, LINES.encode()]


def seeded(count):
    checks = [HealthCheck.function_scoped_fixture]
    return settings(max_examples=count, derandomize=True, database=None, deadline=None, suppress_health_check=checks)


def result_of(ours, theirs, inputs=(0,), **options):
    return compare(lambda _: ours, lambda _: theirs, inputs=inputs, no_shrink=True, in_process=True, **options)


def example_of(ours, theirs, **options):
    return result_of(ours, theirs, **options).findings[0].example


@st.composite
def edited(draw, bases):
    """A long text, and a copy with some pieces put in, taken out or replaced."""
    base = text = draw(st.sampled_from(bases))
    rng = random.Random(draw(st.integers(0, 10**6)))
    for _ in range(draw(st.sampled_from([1, 2, 5, 30]))):
        at, new = rng.randrange(len(text)), rng.choice(["X", " very", "\n", "line 7: the\n", "#" * 500, ""])
        text = text[:at] + (new if isinstance(text, str) else new.encode()) + text[at + rng.choice([0, 1, 9]) :]
    return text + text[-1:] * (text == base), base


def check_stretches(ours, theirs, found, *, complete):
    i = j = 0
    for a, b in found:
        assert ours[i : a.start] == theirs[j : b.start]
        assert ours[a.start : a.start + 1] != theirs[b.start : b.start + 1]
        assert (a.start <= a.stop, b.start <= b.stop, ours[a] != theirs[b]) == (True, True, True)
        i, j = a.stop, b.stop
    assert (ours[i:] == theirs[j:]) == complete


def check_excerpt(text, excerpt):
    prefix, newline = ("", "\n") if isinstance(text, str) else ("b", b"\n")
    before, start, after = (
        ast.literal_eval(f'{prefix}"' + part.replace('"', '\\"') + '"')
        for part in (excerpt.before.lstrip("…"), excerpt.text.partition("…")[0], excerpt.after.rstrip("…"))
    )
    assert text.startswith(before + start, excerpt.offset - len(before))
    assert text.startswith(after, excerpt.offset + excerpt.length)
    if excerpt.line:
        lines = text[: excerpt.offset].split(newline)
        assert (excerpt.line, excerpt.column) == (len(lines), len(lines[-1]) + 1)


def check_rows(ours, theirs, kind, parts):
    """Each row holds what its label says, and is marked exactly where its two cells differ."""
    sides = [
        re.findall(r".*\n|.+", side if isinstance(side, str) else side.decode())
        for side in (ours, theirs)
        if kind == "text"
    ]
    for row in (row for part in parts for row in part.rows):
        held = []
        for side, cell in enumerate((row.subject, row.reference)):
            if cell and kind == "hex":
                digits = "".join(text for text, _ in cell.spans)[:48]
                assert (ours, theirs)[side].startswith(bytes.fromhex(digits), int(cell.label, 16))
                held.append(digits)
            elif cell:
                held.append(sides[side][int(cell.label) - 1])
                assert all(text in held[-1] for text, role in cell.spans if role != "gap")
        assert row.changed == (len(held) < 2 or held[0] != held[1])


@pytest.mark.parametrize(
    ("bases", "count"), [(SHORTER, 15), pytest.param(SHORTER + LONGER, 150, marks=pytest.mark.soak)]
)
def test_each_position_in_a_long_text_is_where_the_whole_texts_differ(bases, count):
    seeded(count)(given(edited(bases), st.booleans())(check_positions))()


def check_positions(pair, nested):
    ours, theirs = pair
    example = example_of(*({"out": side} if nested else side for side in pair))
    [difference] = example.differences
    excerpts = [(each.subject, each.reference) for each in difference.stretches]
    found = [[slice(side.offset, side.offset + side.length) for side in each] for each in excerpts]
    check_stretches(ours, theirs, found, complete=not difference.more_stretches)
    for subject, reference in excerpts:
        check_excerpt(ours, subject)
        check_excerpt(theirs, reference)
    for _, kind, parts in diffs_of(example, Aligner()):
        if kind in ("text", "hex"):
            check_rows(ours, theirs, kind, parts)


@seeded(300)
@given(*[st.lists(st.sampled_from(["a", "b", "a" * 20, "abcd" * 5, "the quick brown fox"])).map("".join)] * 2)
def test_the_stretches_of_any_two_texts_are_all_that_differs(ours, theirs):
    check_stretches(ours, theirs, stretches(ours, theirs), complete=True)


NESTED = st.lists(
    st.recursive(
        st.integers(0, 2),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
        max_leaves=6,
    ),
    max_size=5,
)


@seeded(40)
@given(NESTED, NESTED)
def test_each_path_leads_to_the_value_that_is_shown_for_it(ours, theirs):
    for finding in result_of([0, ours], [0, theirs]).findings:
        for each in finding.example.differences:
            assert each.subject != each.reference
            for root, path, shown in (
                (ours, each.path, each.subject),
                (theirs, each.reference_path or each.path, each.reference),
            ):
                assert shown is None or repr(eval(path, {"root": [0, root]})) == shown


@seeded(8)
@given(
    st.sampled_from(["uint8", "uint16", "float32"]),
    st.dictionaries(st.tuples(st.integers(0, 89), st.integers(0, 39)), st.integers(1, 99), min_size=1),
)
def test_the_changed_pixels_are_counted_and_boxed(dtype, changes):
    theirs = (np.arange(3600).reshape(40, 90) % 150).astype(dtype)
    ours = theirs.copy()
    for (x, y), gap in changes.items():
        ours[y, x] += gap
    pixels = example_of(Image.fromarray(ours), Image.fromarray(theirs)).pixels
    xs, ys = zip(*changes, strict=True)
    assert (pixels.count, pixels.box) == (len(changes), (min(xs), min(ys), max(xs), max(ys)))
    assert pixels.largest == changes[pixels.at] == max(changes.values())


def test_every_format_gives_both_changes_of_a_long_text_at_their_lines():
    ours = LINES.replace("line 101: the", "line 101: the very").replace("4501: the quick", "4501: the quack")
    result = result_of(ours, LINES, inputs=[0, 1])
    assert result.findings[0].example.subject.value == ours
    for format in ("html", "markdown", "junit"):
        places = set(re.findall(r"root, (line [\d,]+, column \d+)", formats.render(result.record, format)))
        assert places == {"line 101, column 15", "line 4,501, column 18"}
    assert [each.subject.text for each in result.findings[0].more[0].differences[0].stretches] == ["very ", "a"]


def test_changes_that_are_left_out_are_counted():
    result = result_of(LINES[:3000].replace("the", "a", 100), LINES[:3000])
    assert "and 95 more changes" in str(result)
    assert "and 80 more changes" in formats.render(result.record, "html")


def test_a_value_that_is_too_large_is_left_out_and_not_cut():
    example = example_of(LINES * 4 + "a", LINES * 4 + "b")
    assert (example.subject.text, example.differences[0].stretches[0].subject.line) == (None, 40_001)
    assert [kind for _, kind, _ in diffs_of(example, Aligner())] == ["plain"]


def test_a_position_in_a_masked_text_says_that_it_is_one():
    assert "root as the rules left it, line 2," in str(
        result_of("id=1\n" + "a" * 300, "id=22\nb" + "a" * 299, mask=r"id=\d+")
    )


def test_a_word_put_into_a_huge_line_invents_no_second_change():
    line = LINES.replace("\n", " ")
    [part] = diff.lines(f"a new {line}.", f"a {line}!", Aligner())
    assert [text for text, role in part.rows[0].subject.spans if role == "changed"] == ["new ", "."]


def picture(example, name):
    return Image.open(io.BytesIO(base64.b64decode(example.images[name]))).convert("RGB")


def test_one_changed_pixel_is_large_in_the_close_up():
    ours, theirs = (Image.new("RGB", (320, 240), "navy") for _ in "ab")
    ours.putpixel((319, 77), (3, 0, 128))
    result = result_of(ours, theirs)
    assert "1 of 76,800 differs, at (319, 77), by 3" in str(result)
    assert min(picture(result.findings[0].example, "subject-close-up").getcolors()) == (225, (3, 0, 128))


def test_deep_images_are_not_drawn_blank():
    ours, theirs = (Image.fromarray(np.array([[1000, middle, 3000]], "uint16")) for middle in (2000, 3000))
    assert [picture(example_of(ours, theirs), "subject").getpixel((x, 0))[0] for x in range(3)] == [0, 128, 255]


def test_an_animation_shows_the_frame_that_differs():
    def animation(colour):
        first, second = (Image.new("RGB", (4, 4), each) for each in ("red", colour))
        first.save(file := io.BytesIO(), "png", save_all=True, append_images=[second])
        return Image.open(file)

    example = example_of(animation("blue"), animation("lime"))
    assert (example.pixels.frame, picture(example, "subject").getpixel((0, 0))) == (1, (0, 0, 255))


@pytest.mark.parametrize(("mode", "size", "count"), [("RGB", (3, 2), 2), ("I;16", (1, 2), 2), ("L", (2, 2), None)])
def test_images_of_two_sizes_or_modes_are_compared_where_they_overlap(mode, size, count):
    pixels = example_of(Image.new(mode, size), Image.new("RGB", (2, 2))).pixels
    assert (pixels and pixels.count) == count
