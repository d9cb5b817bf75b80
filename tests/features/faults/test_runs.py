"""Faults in whole runs."""

import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from oracle import Unsupported, compare, context, corpus
from oracle.features.faults.jars import other_version
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")


@pytest.fixture
def jars(tmp_path):
    (tmp_path / "libs").mkdir()
    with zipfile.ZipFile(tmp_path / "libs" / "app.jar", "w") as archive:
        archive.writestr("a/B.class", other_version("a/B.class", "original"))
    return tmp_path / "libs"


def run(subject, reference, inputs, faults, **options):
    return compare(subject, reference, inputs=inputs, faults=faults, **options).report["comparisons"][0]


def seen(side, inputs, faults, meets=id, **options):
    """What the side did with the one broken case, on which it is made to differ from the reference."""

    def reference(value):
        meets(value)
        return 0

    entry = run(lambda value: side(value) if ":" in context.case_id else 0, reference, inputs, faults, **options)
    [finding] = entry["findings"]
    assert finding["kind"] == "disagreement"
    return finding["example"]["subject"]["summary"]


def test_a_lenient_reader_is_caught_only_with_faults():
    def strict(data):
        if len(data) != 1 + data[0]:
            raise ValueError("wrong length")
        return data[1:]

    assert compare(lambda data: data[1:], strict, inputs=[b"\3abc", b"\2ab"])
    [finding] = run(lambda data: data[1:], strict, [b"\3abc"], "junk")["findings"]
    assert finding["cases"] == ["junk-text:0", "junk-zeros:0", "junk-random:0"]


def test_many_refused_faults_do_not_make_a_run_hollow():
    def only_good(text):
        return {"a good input": 1}.get(text) or int("no")

    entry = run(only_good, lambda text: only_good(text), ["a good input"], "bytes")
    assert (entry["status"], entry["faults"]) == ("agree", {"empty": 1, "flip": 8, "junk": 3, "truncate": 9})


def test_too_few_values_are_blamed_on_the_min_values_that_was_given():
    [reason] = run(int, lambda text: int(text), ["1", "x", "y"], "empty", min_values=50)["hollow"]
    assert reason["message"].endswith("and --min-values is 50% of those without a fault")


def test_a_fault_that_never_happened_makes_the_run_hollow():
    entry = run(len, lambda data: len(data), [b"abc"], "truncate,bad-magic")
    assert [reason["message"] for reason in entry["hollow"]] == ["no case was run with the fault bad-magic"]


def test_so_does_one_that_a_side_always_declines():
    def declines(data):
        if not data:
            raise Unsupported("not for me")
        return len(data)

    assert [reason["hint"] for reason in run(declines, len, [b"abc"], "empty")["hollow"]] == ["not for me"]


def test_a_missing_file_is_missing(jars):
    assert seen(lambda path: (str(path), path.exists()), corpus(jars, read="path"), "missing") == "('app.jar', False)"


def test_an_unreadable_file_is_refused_to_the_side_or_counted_as_unsupported(jars):
    entry = run(Path.read_bytes, lambda _: (jars / "app.jar").read_bytes(), corpus(jars, read="path"), "unreadable")
    expected = ("hollow", 1, 0) if os.geteuid() == 0 else ("disagree", 0, 1)
    assert (entry["status"], entry["counts"]["unsupported"], entry["counts"]["disagreed"]) == expected


def lazily(path):
    yield reads_and_looks(path)


async def asynchronously(path):
    return reads_and_looks(path)


def reads_and_looks(path):
    return path.exists(), path.read_bytes()[:2], path.exists()


@linux_only
@pytest.mark.parametrize("side", [reads_and_looks, lazily, asynchronously])
def test_a_file_is_deleted_just_as_it_is_opened(jars, side):
    assert "(True, b'PK', False)" in seen(side, corpus(jars, read="path"), "deleted", Path.read_bytes)


@linux_only
def test_a_side_that_never_opens_the_file_has_not_passed(jars):
    entry = run(lambda path: path.name, os.path.basename, corpus(jars, read="path"), "deleted")
    assert (entry["status"], entry["counts"]["unsupported"]) == ("hollow", 1)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("duplicate-across", {"second.jar": ["a/B.class"]}),
        ("stale-sources", {"app-sources.jar": ["a/B.java"]}),
        ("unrelated-sources", {"app-sources.jar": ["org/example/unrelated/Other.java"]}),
    ],
)
def test_a_second_jar_lies_beside_the_first(jars, fault, expected):
    def neighbours(path):
        return {other.name: zipfile.ZipFile(other).namelist() for other in path.parent.iterdir() if other != path}

    assert seen(neighbours, corpus(jars, read="path"), fault) == repr(expected)


def targets(data):
    folder = Path(context.scratch, "unpacked")
    folder.mkdir(exist_ok=True)
    return [(folder / name).resolve() for name in zipfile.ZipFile(io.BytesIO(data)).namelist() if ".." in name]


def test_the_entry_that_climbs_out_lands_in_the_scratch_folder(jars):
    def inside(data):
        return [target.is_relative_to(Path(context.scratch).parent) for target in targets(data)]

    assert seen(inside, corpus(jars), "traversal") == "[True]"


def test_only_the_side_that_writes_that_entry_fails(jars):
    def naive(data):
        for target in targets(data):
            assert target.is_relative_to(Path(context.scratch).parent)
            target.touch()
        return 0

    [finding] = run(naive, lambda _: 0, corpus(jars), "traversal")["findings"]
    example = finding["example"]
    assert (example["subject"]["error"]["type"], example["reference"]["kind"]) == ("PathTraversal", "returned")


def test_both_sides_get_the_same_archive(jars):
    assert run(bytes.hex, lambda data: data.hex(), corpus(jars), "archives")["status"] == "agree"


def cat(data, timeout=60):
    try:
        finished = subprocess.run(["cat"], input=data, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return "gave up"
    return finished.returncode, finished.stdout


def test_a_stand_in_crashes_only_for_its_case():
    [finding] = run(cat, lambda data: cat(data) and (0, data), [b"a", b"b"], "tool-crashes=cat")["findings"]
    assert finding["cases"] == ["tool-crashes=cat:0", "tool-crashes=cat:1"]
    assert finding["example"]["subject"]["summary"] == "(-11, b'')"


def test_a_stand_in_hangs():
    def impatient(data):
        return cat(data, 0.4)

    assert seen(impatient, [b"a"], "tool-hangs=cat", impatient) == "'gave up'"


def test_a_tool_that_no_side_runs_makes_the_run_hollow():
    [reason] = run(len, lambda data: len(data), [b"a"], "tool-crashes=cat")["hollow"]
    assert "did not run cat" in reason["hint"]


SIDES = """
import subprocess

def careless(path):
    subprocess.run(["true"]).returncode and [][0]
    return len(path.read_bytes()) and path.read_bytes()[0]

def careful(path):
    try:
        subprocess.run(["true"], check=True)
        return path.read_bytes()[0]
    except Exception as error:
        raise ValueError(f"cannot read {path}") from error
"""


@pytest.mark.parametrize("fault", ["missing", "tool-crashes=true"])
def test_a_finding_replays_and_is_gone_once_fixed(jars, fault):
    folder = jars.parent
    write(folder, sides_py=SIDES)
    flags = ("--fails-cleanly", "--corpus", "libs", "--read", "path", "--faults", fault)
    assert oracle("check", "sides.py:careless", *flags, cwd=folder).returncode == 1
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    replayed = oracle("replay", finding["id"], cwd=folder)
    assert (replayed.returncode, finding["title"][:25] in replayed.stdout) == (1, True)
    write(folder, sides_py=SIDES + "careless = careful")
    assert oracle("replay", finding["id"], cwd=folder).returncode == 0


def test_a_command_is_given_the_faulty_path_itself(jars):
    flags = ("--fails-cleanly", "--corpus", "libs", "--read", "path", "--faults", "missing")
    finished = oracle("check", "cmd:cksum {}", *flags, cwd=jars.parent)
    assert (finished.returncode, last_report(jars.parent)["comparisons"][0]["faults"]) == (0, {"missing": 1})
