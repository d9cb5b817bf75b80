"""What each kind makes of a good input."""

import io
import struct
import subprocess
import tarfile
import zipfile

import pytest

from oracle import OracleError
from oracle.features.faults.jars import other_version
from oracle.features.faults.kinds import parse
from oracle.features.faults.source import Faulted
from oracle.inputs.source import Supply, Unusable, as_source, stream
from oracle.values.payload import unpack
from tests.adapters.jvm.tools import needs

CLASS = other_version("a/B.class", "original")


def jar():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\r\nMulti-Release: false\r\n\r\n")
        archive.writestr("a/B.class", CLASS)
    return file.getvalue()


def tgz():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        info = tarfile.TarInfo("note.txt")
        info.size = 2
        archive.addfile(info, io.BytesIO(b"hi"))
    return file.getvalue()


def cases(kinds, inputs, **supply):
    found = list(stream(Faulted(as_source(inputs), parse([kinds])), Supply(**supply)))
    assert len(dict(found)) == len(found)
    return {case: payload if isinstance(payload, Unusable) else unpack(payload) for case, payload in found}


def broken(kinds, value, **supply):
    return [each for case, each in cases(kinds, {"x": value}, **supply).items() if case != "x"]


def entries(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [(info.filename, archive.read(info)) for info in archive.infolist()]


def test_truncate_cuts_at_every_tenth_and_keeps_the_good_input():
    data = bytes(range(100))
    expected = {f"truncate-{n}%:x.bin": data[:n] for n in range(10, 100, 10)}
    assert cases("truncate", {"x.bin": data}) == {"x.bin": data, **expected}


def test_a_short_text_gives_each_cut_once():
    assert broken("truncate", "aé𐐀") == ["", "a", "aé"]


def test_each_flip_changes_one_bit():
    assert [int.from_bytes(each).bit_count() for each in broken("flip", bytes(50))] == [1] * 8


def test_flipped_text_is_still_text():
    assert {len(each.encode().decode()) for each in broken("flip", "\ud7ff\U0010ffff")} == {2}


def test_faults_follow_the_seed_and_not_the_other_inputs():
    data = bytes(1000)
    assert cases("flip,junk", {"x": data}).items() <= cases("junk,empty,flip", {"w": data, "x": data}).items()
    assert broken("flip", data) != broken("flip", data, seed=1)


def test_empty_and_junk_keep_the_type():
    empty, *junked = broken("empty,junk", bytearray(b"ab"))
    assert (type(empty), empty) == (bytearray, b"")
    assert [(type(each), each[:2], len(each) > 2) for each in junked] == [(bytearray, b"ab", True)] * 3


def test_of_a_calls_arguments_the_longest_text_is_broken():
    assert broken("empty", (1, "a", "longer"), unpack=True) == [(1, "a", "")]


def test_inputs_are_read_only_as_they_are_needed():
    inputs = iter([b"first", b"second"])
    offers = stream(Faulted(as_source(inputs), parse(["bytes"])), Supply())
    assert [next(offers)[0] for _ in range(2)] == ["0", "truncate-10%:0"]
    assert next(inputs) == b"second"


def test_an_id_that_looks_like_a_faults_does_not_clash():
    assert list(cases("empty", {"x": b"1", "empty:x": b"2"})) == ["x", "empty:x", "intact:empty:x", "empty:empty:x"]


def test_a_class_file_gets_a_future_version_or_a_bad_magic_number():
    future, bad = broken("classes", CLASS)
    assert (future[:4], struct.unpack(">H", future[6:8]), future[8:]) == (CLASS[:4], (200,), CLASS[8:])
    assert (bad[:4] != CLASS[:4], bad[4:]) == (True, CLASS[4:])


def test_a_jar_gets_one_such_class():
    assert [dict(entries(each))["a/B.class"] for each in broken("classes", jar())] == broken("classes", CLASS)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("no-entries", []),
        ("only-resources", ["resource.properties"]),
        ("class-folder", ["a/B.class", "X.class/", "X.class/resource.properties"]),
        ("duplicate", ["a/B.class", "a/B.class"]),
        ("multi-release", ["a/B.class", "META-INF/versions/9/a/B.class", "META-INF/versions/11/a/B.class"]),
    ],
)
def test_a_broken_jar_is_a_readable_zip_whose_classes_all_differ(kind, names):
    [data] = broken(kind, jar())
    classes = [content for name, content in entries(data) if name.endswith(".class")]
    assert [name for name, _ in entries(data) if not name.endswith(".MF")] == names
    assert len(set(classes)) == len(classes)


def test_a_multi_release_jar_says_so_once():
    [data] = broken("multi-release", jar())
    assert entries(data)[0][1] == b"Manifest-Version: 1.0\r\nMulti-Release: true\r\n"


def test_a_small_zip_declares_a_huge_size():
    sizes = [zipfile.ZipFile(io.BytesIO(data)).getinfo("a/B.class").file_size for data in broken("huge-size", jar())]
    assert sizes == [2**31 - 16, 2**40]


def test_a_compressed_tar_stays_one():
    def first(data):
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            return getattr(archive.next(), "size", None)

    assert list(map(first, broken("huge-size,no-entries", tgz()))) == [2**31 - 16, 2**40, None]


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        ("truncate", 5, "of type int"),
        ("truncate", b"", "is empty"),
        ("bad-magic", "text", "no class file"),
        ("duplicate", b"PK\3\4 and no more", "cannot be read as an archive"),
        ("missing", b"data", "--read path"),
    ],
)
def test_a_fault_that_does_not_suit_an_input_is_unsupported(kind, value, reason):
    [case] = broken(kind, value)
    assert reason in case.reason


def test_all_means_all_that_suit():
    assert broken("all", "some text") == broken("bytes", "some text")


@pytest.mark.parametrize(
    ("kinds", "said"),
    [("trunkate", "did you mean 'truncate'"), (",", "no kind ''"), ("tool-hangs", "=git"), ("tool-hangs=../x", "=git")],
)
def test_a_mistaken_kind_is_refused(kinds, said):
    with pytest.raises(OracleError, match=said):
        parse([kinds])


@pytest.mark.integration
@needs("java")
def test_javap_reads_the_class_that_conflicts(tmp_path):
    (tmp_path / "B.class").write_bytes(CLASS)
    listing = subprocess.run(["javap", tmp_path / "B.class"], capture_output=True, text=True, check=True).stdout
    assert listing.split() == ["public", "class", "a.B", "{", "public", "int", "original;", "}"]
