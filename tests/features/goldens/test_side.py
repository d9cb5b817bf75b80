"""`golden:DIR` in whole runs."""

import json
import os
import shlex
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image

from oracle import OracleError, cases, compare, corpus
from tests.support import oracle, write

pytestmark = pytest.mark.integration

WORDS = {"a": "x", "b": "yy", "c": "zzz"}


def run(subject=len, inputs=WORDS, name="words", **options):
    """With a name it is one comparison, whatever its subject."""
    return compare(subject, "golden:g", inputs=inputs, jobs=1, name=name, **options)


def found(result):
    return {finding.kind: finding.cases for finding in result.findings}


def files(folder):
    return {path.name: path.read_bytes() for path in (folder / "g").iterdir()}


@pytest.fixture
def recorded(folder):
    assert run(update=True)
    return files(folder)


def test_a_golden_folders_whole_life(folder):
    def command(words, side="builtins:len", *flags):
        write(folder, cases_json=json.dumps(words))
        done = oracle("compare", side, "golden:g", "--cases", "cases.json", *flags, cwd=folder)
        return done.returncode, done.stdout + done.stderr

    def says(result, status, text):
        assert (result[0], text in result[1]) == (status, True), result[1]

    says(command(WORDS), 1, "has no golden in g (3 cases)")
    says(command(WORDS, "builtins:len", "--update"), 0, "updated g: 3 added")
    says(command(WORDS), 0, "3 agreed")
    says(command(WORDS, "builtins:bool"), 1, "returns bool where the reference returns int")
    says(command({"a": "x", "b": "yy"}), 1, "orphan golden in g (1 case)")
    says(command({"a": "x"}, "builtins:bool", "--update", "--take-over"), 0, '-  "value": 1\n    +  "value": true')
    assert list(files(folder)) == ["a.golden.json"]


def test_a_missing_golden_counts_as_a_disagreement(recorded):
    result = run(inputs=WORDS | {"d": ""})
    assert (found(result), result.counts.disagreed, result.counts.unsupported) == ({"missing-golden": ("d",)}, 1, 0)


def test_a_golden_of_another_input_fails_even_where_the_output_is_the_same(recorded):
    assert found(run(inputs=WORDS | {"b": "ww"})) == {"stale-golden": ("b",)}
    assert run(inputs=WORDS | {"b": "ww"}, update=True)
    assert run(inputs=WORDS | {"b": "ww"})


def test_a_file_given_as_a_path_is_known_by_its_content(folder):
    (folder / "in").mkdir()
    write(folder / "in", a_txt="one", b_txt="four")

    def sizes(**options):
        return run(os.path.getsize, corpus("in", read="path"), **options)

    assert sizes(update=True)
    assert sizes()
    write(folder / "in", a_txt="two")
    assert found(sizes()) == {"stale-golden": ("a.txt",)}


@pytest.mark.parametrize("part", [{"sample": 1}, {"shard": "1/2"}])
def test_a_part_of_the_cases_makes_no_orphans(folder, recorded, part):
    assert run(**part)
    assert run(update=True, **part)
    assert files(folder) == recorded


@pytest.mark.parametrize("inputs", [{"d": "x"}, {"a": "other", "b": "inputs", "c": "here"}])
def test_update_leaves_goldens_of_which_none_is_for_its_inputs(folder, recorded, inputs):
    with pytest.raises(OracleError, match="may be another comparison's"):
        run(str.upper, inputs, update=True)
    assert files(folder) == recorded


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"name": None}, {"name": None, "subject": str.upper}),
        ({}, {"name": "other", "inputs": {"a": "x"}}),
        ({}, {"name": "other", "inputs": WORDS | {"b": "edited", "d": "new"}}),
        ({"inputs": cases("all.json")}, {"inputs": None, "cases": "in/all.json"}),
    ],
    ids=["overwrite", "remove", "replace", "other inputs"],
)
def test_update_changes_nothing_that_another_comparison_recorded(folder, first, second):
    (folder / "in").mkdir()
    write(folder, **{"all_json": json.dumps(WORDS), "in/all_json": '{"a": "x"}'})
    assert run(update=True, **first)
    before = files(folder)
    with pytest.raises(OracleError, match=r"(?s)g was left as it was.*recorded by.*--oracle-take-over"):
        run(update=True, **second)
    assert files(folder) == before


def test_update_keeps_what_another_comparison_recorded_while_it_ran(folder):
    write(folder, cases_json=json.dumps(WORDS))

    def late(text):
        if text == "zzz":
            oracle("compare", "builtins:len", "golden:g", "--cases", "cases.json", "--update", cwd=folder)
        return text

    with pytest.raises(OracleError, match=r"recorded by 'builtins:len on \.\./cases\.json'"):
        run(late, update=True)
    assert run()


def test_a_new_implementation_is_checked_against_the_old_ones_goldens_and_may_add_to_them(folder, recorded):
    assert run(lambda text: len(text), {**WORDS, "d": ""}, name="new", update=True)
    assert files(folder).items() > recorded.items()


def test_a_renamed_comparison_takes_over_all_its_goldens_at_once(folder, recorded):
    assert run(name="renamed", update=True, take_over=True)
    assert run(str.upper, {"a": "x"}, name="renamed", update=True)
    assert list(files(folder)) == ["a.golden.json"]


def test_goldens_stay_their_comparisons_in_another_checkout_and_from_another_folder(folder):
    (folder / "here").mkdir()
    write(folder / "here", cases_json=json.dumps(WORDS))
    oracle("compare", "builtins:len", "golden:g", "--cases", "cases.json", "--update", cwd=folder / "here")
    write((folder / "here").rename(folder / "there"), cases_json='{"a": "x"}')
    done = oracle("compare", "builtins:len", "golden:there/g", "--cases", "there/cases.json", "--update", cwd=folder)
    assert (done.returncode, list(files(folder / "there"))) == (0, ["a.golden.json"])


def test_a_golden_that_names_no_comparison_is_read_and_changed_only_when_taken_over(folder):
    shutil.copytree(Path(__file__).with_name("samples"), folder / "g")
    inputs = {"quoted": "a 'b c'"}
    assert run(shlex.split, inputs, update=True)
    with pytest.raises(OracleError, match="recorded by an unknown comparison"):
        run(str.split, inputs, update=True)
    assert run(str.split, inputs, update=True, take_over=True)


def test_include_makes_orphans_only_of_what_it_matches(folder):
    (folder / "in").mkdir()
    write(folder / "in", a_txt="1", b_txt="22", c_md="333")
    assert run(inputs=None, corpus="in", update=True)
    (folder / "in" / "b.txt").unlink()
    assert found(run(inputs=None, corpus="in", include="*.txt")) == {"orphan-golden": ("b.txt",)}


def test_the_golden_of_a_file_that_is_too_large_today_is_kept(folder):
    inputs = {"a": "x", "b": "yy", "c": "z" * 2000}
    run(inputs=inputs, update=True)
    assert run(inputs=inputs, update=True, max_input=1000)
    assert len(files(folder)) == 3


def test_files_that_are_not_ours_are_never_removed(folder, recorded):
    others = {
        "notes.md": b"hi",
        "x.golden.json": b"{}",
        "c.golden.1.png": b"mine",
        "old.golden.json": recorded["c.golden.json"],
    }
    for name, content in others.items():
        (folder / "g" / name).write_bytes(content)
    assert run()
    assert run(inputs={"a": "x"}, update=True)
    assert files(folder) == others | {"a.golden.json": recorded["a.golden.json"]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"oracle_golden": 2', b'"oracle_golden": 3', "format 3"),
        (b'  "value": 1', b"<<<<<<< HEAD", "is damaged"),
        (b',\n  "value": 1', b"", "has no 'value'"),
        (b'"oracle_golden": 2,', b"", "is not a golden"),
    ],
    ids=["newer", "conflict", "cut", "foreign"],
)
def test_a_newer_damaged_or_foreign_file_is_refused_and_never_overwritten(folder, recorded, old, new, message):
    (folder / "g" / "a.golden.json").write_bytes(recorded["a.golden.json"].replace(old, new))
    before = files(folder)
    with pytest.raises(OracleError, match=message):
        run(str, update=True)
    assert files(folder) == before


def test_a_golden_saved_with_a_bom_and_crlf_reads_the_same(folder):
    run(lambda text: f"{text}\nb\r\n", update=True)
    for path in (folder / "g").iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run(lambda text: f"{text}\nb\r\n")


@pytest.mark.parametrize(
    "mishap", [lambda: os._exit(3), threading.Event().wait, threading.Lock], ids=["crash", "hang", "opaque"]
)
def test_what_is_no_answer_is_never_recorded(folder, recorded, mishap):
    result = run(lambda text: mishap() if text == "x" else text, update=True, timeout=0.5)
    assert [finding.cases for finding in result.findings] == [("a",)]
    assert [name for name, content in files(folder).items() if content == recorded[name]] == ["a.golden.json"]


@pytest.mark.parametrize(("subject", "inputs"), [(abs, WORDS), (len, {}), (lambda _: None, WORDS)])
def test_a_hollow_update_changes_nothing(folder, recorded, subject, inputs):
    assert run(subject, inputs, update=True).status == "hollow"
    assert files(folder) == recorded


def test_update_is_refused_under_ci_unless_forced(folder, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(OracleError, match="refused under CI"):
        run(update=True)
    assert not (folder / "g").exists()
    assert run(update=True, force=True)


def test_update_without_a_golden_is_an_error(folder):
    with pytest.raises(OracleError, match="one golden:DIR"):
        compare(len, str, inputs=WORDS, update=True)


def test_a_rejection_must_keep_its_class_even_where_that_is_a_librarys(folder):
    inputs = {"good": "1", "bad": "x"}
    assert run(json.loads, inputs, update=True).counts.both_raised == 1
    assert run(json.loads, inputs)
    assert found(run(int, inputs)) == {"disagreement": ("bad",)}


def test_a_commands_status_and_files_are_recorded(folder):
    assert run("cmd:sh -c 'cat > out; echo no; exit 1'", update=True)
    assert run("cmd:sh -c 'tee out > /dev/null; echo no; exit 1'")
    assert run("cmd:sh -c 'tr x X > out; echo no; exit 1'").findings[0].cases == ("a",)


def test_a_change_to_the_argument_is_recorded(folder):
    inputs = {"a": [2, 1], "b": [1]}
    assert run(list.pop, inputs, update=True)
    assert run(list.pop, inputs)
    assert not run(lambda items: items[-1], inputs)


def test_unpacked_inputs_have_goldens(folder):
    inputs = {"a": (2, 3), "b": {"base": 2, "exp": 4}}
    assert run(pow, inputs, unpack=True, update=True)
    assert found(run(pow, inputs | {"a": (8, 1)}, unpack=True)) == {"stale-golden": ("a",)}


def test_update_leaves_a_golden_that_agrees_under_the_rules(folder):
    run(lambda text: {"text": text, "time": 1}, update=True)
    before = files(folder)
    assert run(lambda text: {"text": text, "time": 2}, update=True, ignore="root['time']")
    assert files(folder) == before


def test_images_compare_by_pixels_within_a_tolerance_and_the_report_shows_them(folder):
    def painter(level):
        return lambda text: Image.new("RGB", (len(text), 2), (level, 0, 0))

    assert run(painter(100), update=True)
    with Image.open(folder / "g" / "b.golden.1.png") as picture:
        assert (picture.size, picture.getpixel((0, 0))) == ((2, 2), (100, 0, 0))
    assert run(painter(100))
    assert run(painter(102), pixel_tol=2)
    assert not run(painter(103), pixel_tol=2, html="report.html")
    assert (folder / "report.html").read_text().count("data:image/png") >= 3
    assert run(inputs={"a": "x"}, update=True)
    assert list(files(folder)) == ["a.golden.json"]


def test_a_large_value_is_kept_as_a_hash(folder):
    def large(last):
        return lambda text: {"rows": [text] * 10_000, "last": last}

    assert run(large(1), normalize="oracle.golden:digest", update=True)
    assert max(map(len, files(folder).values())) < 400
    assert run(large(1), normalize="oracle.golden:digest")
    assert not run(large(1.0), normalize="oracle.golden:digest")
