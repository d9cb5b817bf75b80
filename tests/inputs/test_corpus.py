import io
import os
import shutil
import struct
import tarfile
import tracemalloc
import zipfile

import pytest

from oracle.errors import Missing, OracleError
from oracle.inputs.corpus import corpus
from oracle.inputs.source import Supply, Unusable, stream
from oracle.values.payload import unpack

FILES = {"a.json": b"[1]", "deep/b.json": b'\xef\xbb\xbf"b"\r\n', "deep/er/c.txt": b"\xff"}


@pytest.fixture
def read(tmp_path):
    for name, content in {**FILES, ".git/HEAD": b""}.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(content)

    def read(source, **supply):
        found = stream(source, Supply(root=tmp_path, **supply))
        return {case_id: payload if isinstance(payload, Unusable) else unpack(payload) for case_id, payload in found}

    return read


@pytest.fixture
def archive(read, tmp_path):
    return lambda kind: shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path / "data")


def test_a_folder_gives_each_file_under_its_path_in_order(read):
    assert list(read(corpus("data")).items()) == list(FILES.items())


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_what_its_folder_gives(read, archive, kind):
    assert read(corpus(archive(kind))) == FILES


@pytest.mark.parametrize(
    ("spec", "ids"),
    [
        ("data/a.json", ["a.json"]),
        ("data/*.json", ["a.json"]),
        ("data/**/*.json", ["a.json", "deep/b.json"]),
        ("data/deep/**", ["b.json", "er/c.txt"]),
        ("data/d*", ["deep/b.json", "deep/er/c.txt"]),
    ],
)
def test_a_file_or_glob_names_its_cases(read, spec, ids):
    assert list(read(corpus(spec))) == ids


@pytest.mark.parametrize(
    ("include", "ids"),
    [
        ("*.json", ["a.json", "deep/b.json"]),
        ("**/*.json", ["a.json", "deep/b.json"]),
        ("deep/*", ["deep/b.json", "deep/er/c.txt"]),
        ("deep/**/*.json", ["deep/b.json"]),
        (["a.*", "c.*"], ["a.json", "deep/er/c.txt"]),
    ],
)
def test_include_keeps_the_files_that_match(read, include, ids):
    assert list(read(corpus("data", include=include))) == ids


def test_an_include_that_matches_nothing_is_named_in_the_notes(read):
    notes = []
    assert read(corpus("data", include="*.toml"), notes=notes) == {}
    assert notes == ["there are no files that match *.toml in data"]


def test_include_reaches_into_the_archives_that_a_glob_names(read, archive):
    archive("zip")
    assert read(corpus("*.zip", include="a.json")) == {"packed.zip/a.json": b"[1]"}


def test_text_keeps_bom_and_crlf_and_names_what_does_not_decode(read):
    found = read(corpus("data", read="text"))
    assert found["deep/b.json"] == '\ufeff"b"\r\n'
    assert found["deep/er/c.txt"] == Unusable("the file is not UTF-8 text: invalid start byte at byte 0")


def test_json_is_decoded_and_what_is_not_json_is_unusable(read, tmp_path):
    (tmp_path / "data/bad.json").write_text("[1,")
    found = read(corpus("data", include="*.json", read="json"))
    assert (found["a.json"], found["deep/b.json"]) == ([1], "b")
    assert "cannot be read as JSON" in found["bad.json"].reason


def test_corpora_with_the_same_paths_lose_no_file(read, archive, tmp_path):
    shutil.copytree(tmp_path / "data", tmp_path / "more")
    found = read(corpus("data", "more", archive("zip"), include="b.json"))
    assert list(found) == ["deep/b.json", "more/deep/b.json", "packed.zip/deep/b.json"]


def test_an_archive_with_one_name_twice_gives_both(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "twice.jar", "w") as jar:
        jar.writestr("A.class", "first")
        with pytest.warns(UserWarning, match="Duplicate"):
            jar.writestr("A.class", "second")
    assert read(corpus("twice.jar")) == {"A.class": b"first", "2:A.class": b"second"}


def test_links_are_followed_but_loops_and_pipes_are_not(read, archive, tmp_path):
    (tmp_path / "data/link.json").symlink_to("a.json")
    packed = archive("tar")
    (tmp_path / "data/deep/loop").symlink_to("..")
    os.mkfifo(tmp_path / "data/pipe")
    assert read(corpus("data")) == read(corpus(packed)) == {**FILES, "link.json": b"[1]"}


def test_a_broken_link_is_an_error(read, tmp_path):
    (tmp_path / "data/gone.json").symlink_to("nowhere")
    with pytest.raises(OracleError, match=r"cannot read .*gone\.json"):
        read(corpus("data"))


@pytest.mark.parametrize("spec", ["absent", "absent/*.json"])
def test_an_absent_corpus_is_missing(read, spec):
    with pytest.raises(Missing, match="absent"):
        read(corpus(spec))


def test_a_misspelt_read_suggests_the_nearest():
    with pytest.raises(OracleError, match="did you mean 'text'"):
        corpus("data", read="txt")


def test_files_outside_the_shard_are_never_read(read, tmp_path):
    source, supply = corpus("data"), Supply(root=tmp_path, shard=(1, 2))
    assert source.size(supply) == 2
    (tmp_path / "data/deep/b.json").unlink()
    assert [case_id for case_id, _ in stream(source, supply)] == ["a.json", "deep/er/c.txt"]


def test_a_file_past_the_limit_is_unusable(read):
    found = read(corpus("data"), max_input=3)
    assert found["a.json"] == b"[1]"
    assert found["deep/b.json"] == Unusable("the input has 8 bytes, past the limit of 3; raise --max-input")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_that_expands_past_the_limit_is_refused(read, archive, kind):
    with pytest.raises(OracleError, match="--max-archive"):
        read(corpus(archive(kind)), max_archive=10)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_that_is_cut_short_is_refused(read, archive, kind):
    path = archive(kind)
    os.truncate(path, os.path.getsize(path) // 3)
    with pytest.raises(OracleError, match="cannot read the archive"):
        read(corpus(path))


def test_a_damaged_header_does_not_hide_the_rest_of_a_tar(read, tmp_path):
    with tarfile.open(tmp_path / "two.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for name in ("first", "second"):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    (tmp_path / "two.tar").write_bytes((tmp_path / "two.tar").read_bytes().replace(b"second", b"broken"))
    with pytest.raises(OracleError, match="no valid header after 1 entries"):
        read(corpus("two.tar"))


def test_a_zip_entry_that_understates_its_size_is_refused_without_inflating_it(read, tmp_path):
    size = 20_000_000
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("zeros", bytes(size))
    lying = (tmp_path / "big.zip").read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 10))
    (tmp_path / "big.zip").write_bytes(lying)
    tracemalloc.start()
    try:
        with pytest.raises(OracleError, match=r"big\.zip at zeros"):
            read(corpus("big.zip"))
        assert tracemalloc.get_traced_memory()[1] < size / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pattern", ["**/deep/**/*.json", "**/deep/**/b.*", "data/**/deep/**/*.json"])
def test_each_double_star_may_match_no_folder_whatever_the_others_match(read, tmp_path, pattern):
    shutil.copytree(tmp_path / "data", tmp_path / "top/data/more")
    assert list(read(corpus("top", include=pattern))) == ["data/more/deep/b.json"]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_bzip2_or_lzma_entry_is_read_whole(read, tmp_path, method):
    content = bytes(range(256)) * 40 + os.urandom(1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as packed:
        packed.writestr("a", content)
        packed.writestr("empty", b"")
    assert read(corpus("a.zip")) == {"a": content, "empty": b""}


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_bzip2_or_lzma_entry_that_understates_its_size_is_not_inflated(read, tmp_path, method):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as packed:
        packed.writestr("a", b"ab" * (8 << 20) if method == zipfile.ZIP_BZIP2 else bytes(24 << 20))
        packed.getinfo("a").file_size = 10
    tracemalloc.start()
    try:
        with pytest.raises(OracleError, match="CRC"):
            read(corpus("a.zip"))
        assert tracemalloc.get_traced_memory()[1] < 12 << 20  # LZMA's own dictionary takes 8 MB
    finally:
        tracemalloc.stop()


def test_a_glob_of_many_jars_keeps_few_of_them_open(tmp_path):
    for number in range(60):
        with zipfile.ZipFile(tmp_path / f"{number:02}.jar", "w") as jar:
            jar.writestr("A.class", str(number))
    before, found = len(os.listdir("/dev/fd")), []
    for _, payload in stream(corpus("*.jar", include="*.class"), Supply(root=tmp_path)):
        found.append(int(unpack(payload)))
        assert len(os.listdir("/dev/fd")) < before + 20
    assert found == list(range(60))
