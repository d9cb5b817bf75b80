import pytest

from oracle.errors import Missing, OracleError
from oracle.inputs.case_files import cases
from oracle.inputs.source import Supply, Unusable, stream
from oracle.values.payload import unpack

ROWS = [{"name": "Zoë", "note": "a, b"}, {"name": "Al", "note": "7"}]
CLEAN = {
    "c.jsonl": ('{"a": "x\u2028y"}\nnull\n', [{"a": "x\u2028y"}, None]),
    "c.json": ('[1,\n"é"]\n', [1, "é"]),
    "c.csv": ('name,note\nZoë,"a, b"\nAl,7\n', ROWS),
    "c.txt": (" one \ntwo\x0c\u2028é\n", [" one ", "two\x0c\u2028é"]),
}
SAVED = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n"),
    "no last newline": lambda text: text.removesuffix("\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **supply):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        found = stream(cases(name), Supply(root=tmp_path, **supply))
        return {case_id: payload if isinstance(payload, Unusable) else unpack(payload) for case_id, payload in found}

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_a_file_as_people_save_it_gives_the_clean_files_inputs(read, name, saved):
    text, inputs = CLEAN[name]
    assert list(read(name, SAVED[saved](text)).values()) == inputs


@pytest.mark.parametrize(
    "text",
    [
        "name;note\nZoë;a, b\nAl;7\n",
        "name\tnote\nZoë\ta, b\nAl\t7\n",
        "name|note\nZoë|a, b\nAl|7\n",
        "sep=;\r\nname;note\r\nZoë;a, b\r\nAl;7\r\n",
        'name, note\nZoë, "a, b"\nAl, 7\n',
        ',,,\n,name,note,\n,Zoë,"a, b",\n,,,\n,Al,7\n',
    ],
)
def test_other_separators_and_padding_give_the_same_rows(read, text):
    assert list(read("c.CSV", text).values()) == ROWS


def test_cells_reach_the_sides_as_typed(read):
    long = "x" * 200_000
    assert read("c.csv", f'a,b,c\n 007,"x\r\ny",{long}\n') == {"c.csv:2": {"a": " 007", "b": "x\r\ny", "c": long}}


def test_ids_point_into_the_file(read):
    assert read("c.jsonl", "1\n\n2\n") == {"c.jsonl:1": 1, "c.jsonl:3": 2}
    assert read("c.json", "[5]") == {"c.json[0]": 5}
    assert read("c.json", '{"empty": [], "nested": {"a": 1}}') == {"empty": [], "nested": {"a": 1}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.jsonl", '1\n{"a": }\n', "c.jsonl is not valid JSON at line 2"),
        ("c.jsonl", "1 2\n", "line 1: Extra data"),
        ("c.json", "[1,\n2,\n]", "c.json is not valid JSON at line [23]"),
        ("c.json", "7", "single value 7"),
        ("c.json", '{"a": 1, "a": 2}', "the id 'a' twice"),
        ("c.csv", "a,b\n1,2\n1,2,3\n", "line 3: the row has 3 cells"),
        ("c.csv", "a,b\n1\n", "line 2: the row has 1 cell"),
        ("c.csv", "a,a\n1,2\n", "two columns are named 'a'"),
        ("c.csv", ",a\n1,2\n", "column with no name"),
        ("c.csv", 'a,b\n1,"2\n3,4\n', "line 2: not valid CSV"),
        ("c.csv", "a,b;c\n1,2;3\n", "cannot tell whether"),
        ("c.csv", "Report\na;b\n1;2\n", "remove any title"),
        ("c.csv", "Report,\na,b\n1,2\n", "remove any title"),
        ("c.csv", "name\nZoë\n".encode("cp1252"), "not UTF-8"),
        ("c.txt", "one\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_malformed_or_ambiguous_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(OracleError, match=message):
        read(name, content)


@pytest.mark.parametrize("name", ["c.jsonl", "c.txt"])
def test_a_line_past_the_limit_is_one_unusable_case(read, name):
    found = read(name, "1" * 500 + "\n2\n", max_input=100)
    assert list(found) == [f"{name}:1", f"{name}:2"]
    assert "--max-input" in found[f"{name}:1"].reason
    assert str(found[f"{name}:2"]) == "2"


@pytest.mark.parametrize("name", ["c.json", "c.csv"])
def test_a_document_past_the_limit_is_refused(read, name):
    with pytest.raises(OracleError, match="--max-input"):
        read(name, "[" + "1," * 100 + "1]", max_input=100)


def test_a_record_too_deep_to_read_is_one_unusable_case(read):
    deep, plain = read("c.jsonl", "[" * 500_000 + "]" * 500_000 + "\n1\n").values()
    assert (deep, plain) == (Unusable("the record is nested too deeply to read"), 1)


def test_an_absent_file_is_missing(tmp_path):
    with pytest.raises(Missing, match=r"absent\.jsonl does not exist"):
        cases("absent.jsonl").size(Supply(root=tmp_path))


@pytest.mark.parametrize(
    "content",
    [
        "Monthly report\n\nword\nalpha\nbeta\n",
        'Monthly report\n""\nword\nalpha\n',
        "# Exported today\nword\nalpha\n",
        "```csv\nword\nalpha\n```\n",
        "Monthly report\nword\nalpha\nbeta\n",
        "First name\nAl\n",
    ],
)
def test_what_looks_like_a_title_above_one_column_is_refused(read, content):
    with pytest.raises(OracleError, match=r"line 1: .* may be a title"):
        read("c.csv", content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"# of items"\n1\n', [{"# of items": "1"}]),
        ("sep=,\nSize\nbig\n1\n2\n", [{"Size": "big"}, {"Size": "1"}, {"Size": "2"}]),
        ("text\nabc\n1\n2\n", [{"text": "abc"}, {"text": "1"}, {"text": "2"}]),
        ("Word\n\nalpha\n\nbeta\n", [{"Word": "alpha"}, {"Word": "beta"}]),
    ],
)
def test_the_name_of_one_column_is_not_taken_for_a_title(read, content, expected):
    assert list(read("c.csv", content).values()) == expected


def test_a_header_that_cannot_be_told_from_a_title_is_named_in_a_note(read):
    notes = []
    assert list(read("c.csv", "Name\nAl\n", notes=notes).values()) == [{"Name": "Al"}]
    assert notes == ["c.csv has one column, named 'Name'; if that line is a title, remove it"]


def test_json_records_in_a_file_of_plain_lines_get_a_note(read):
    notes = []
    assert list(read("c", '{"a": 1}\n', notes=notes).values()) == ['{"a": 1}']
    assert notes == ["each line of c is given as text; for its JSON value, name the file .jsonl"]
