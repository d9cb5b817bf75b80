"""Each case reaches the sides as it was meant, or the run is an error before any case runs."""

import json

import pytest
from hypothesis import strategies as st

from oracle import OracleError, Side, cases, compare, corpus
from tests.adapters.server import serving
from tests.support import oracle

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
TOOL, QUIET = "cmd:sh tool.sh {args}", "cmd:true {args}"


@pytest.fixture
def calls(tmp_path):
    """The arguments of each run of `TOOL`, which prints those and any x on its stdin."""
    log = tmp_path / "log"
    (tmp_path / "tool.sh").write_text(f'echo "$*" >> "{log}"; echo "$*"; tr -cd x')
    return lambda: set(log.read_text().splitlines()) if log.exists() else set()


@pytest.mark.parametrize(
    ("last", "why"),
    [
        ("-n", r"has \{args\}, which only a dict can fill"),
        ({"arg": ["a"]}, r"has \{args\}, and this case has no such key"),
        ({"args": ["a"], "stdn": "x"}, "no side uses its key 'stdn'\n.*did you mean 'stdin'"),
    ],
)
def test_a_last_case_that_does_not_fit_is_an_error_before_the_first_runs(calls, last, why):
    with pytest.raises(OracleError, match=f"case 3000: .*{why}"):
        compare(TOOL, QUIET, inputs=[*({"args": [n]} for n in range(3000)), last])
    assert calls() == set()


def test_a_key_may_be_used_by_one_side_alone_or_be_a_remark():
    inputs = [{"a": "1", "b": "1", "_why": "the same"}]
    assert compare("cmd:echo {a}", "cmd:echo {b}", inputs=inputs).status == "agree"


def test_a_function_uses_every_key():
    assert compare("cmd:printf %s {a}", lambda case: case["b"].encode(), inputs=[{"a": "1", "b": "1"}])


def test_a_golden_uses_no_key():
    with pytest.raises(OracleError, match="no side uses its key 'b'"):
        compare("cmd:echo {a}", "golden:kept", inputs=[{"a": "1", "b": "2"}], update=True, force=True)


def test_a_keyword_that_no_function_has_is_an_error():
    with pytest.raises(OracleError, match="no side uses its key 'bse'"):
        compare(lambda n, base=2: n * base, lambda n, base=2: base * n, inputs=[{"n": 1, "bse": 3}], unpack=True)


@pytest.mark.parametrize(
    ("path", "case", "why"),
    [
        ("/{q}", "text", "only a dict can fill"),
        ("/{q}", {"q": "a", "limit": 1}, "its key 'limit'"),
        ("/", {"path": "/a", "header": {}}, "its key 'header'"),
        ("/", {"url": "/a"}, "its key 'url'"),
    ],
)
def test_a_case_that_does_not_fit_a_service_sends_no_request(path, case, why):
    pytest.importorskip("httpx")
    with serving() as new, serving() as old:
        with pytest.raises(OracleError, match=why):
            compare(new.url + path, old.url + path, inputs=[case])
        assert new.seen == old.seen == []


@pytest.mark.parametrize(
    ("subject", "inputs", "options", "why"),
    [
        ("cmd:echo", [{"args": ["a"]}], {}, r"add \{args\} to the command"),
        ("cmd:echo '{q}'", [{"q": "a"}], {}, r"got \{q\} as it is written"),
        ("cmd:echo {my-key}", [{"my-key": "a"}], {}, r"got \{my-key\} as it is written"),
        ("cmd:cat", [["a"]], {"unpack": True}, "drop --unpack"),
        (Side("cmd:cat", options={"suffix": ".py"}), ["a"], {}, "drop suffix"),
        (Side("cmd:cat", build="make"), ["a"], {}, "@git=REV"),
        ("cmd:cat", ["a"], {"build": "make"}, "@git=REV"),
        ("cmd:cat", ["a"], {"max_examples": 5}, "none are generated"),
        ("cmd:cat", ["a"], {"take_over": True}, "goes with --update"),
        (Side("scenario:builtins:list", options={"reset": "clear"}), [[["pop"]]], {}, "drop reset"),
        ("scenario:cmd:echo {q}", [[{"q": "a"}, {"w": "b"}]], {}, r"step 2: .* has \{q\}"),
    ],
)
def test_what_would_silently_do_nothing_is_an_error(subject, inputs, options, why):
    with pytest.raises(OracleError, match=why):
        compare(subject, "cmd:cat -", inputs=inputs, **options)


def test_a_command_with_a_map_stands_beside_an_unpacked_function():
    side = Side("cmd:printf %s {a}", map=lambda pair: {"a": pair[0] + pair[1]})
    assert compare(side, lambda a, b: b"%d" % (a + b), inputs=[(1, 2)], unpack=True)


def test_a_profile_may_set_how_many_cases_are_generated_for_comparisons_that_generate_none(tmp_path):
    (tmp_path / "oracle.toml").write_text("[profiles.ci]\nmax-examples = 5\n")
    assert compare(abs, lambda n: n, inputs=[1, 2], profile="ci")


def test_commands_that_read_none_of_their_cases_are_hollow():
    result = compare("cmd:echo hi", "cmd:env echo hi", inputs=["", "a", "b" * 300_000])
    assert [reason["check"] for reason in result.report["comparisons"][0]["hollow"]] == ["unread"]


def test_a_file_that_a_case_names_and_the_commands_cannot_find_is_an_error(tmp_path):
    (tmp_path / "data.txt").write_text("b\na\n")
    with pytest.raises(OracleError, match=r"did not find data\.txt"):
        compare("cmd:cat {args}", "cmd:sort {args}", inputs=[{"args": ["data.txt"]}])


@pytest.mark.parametrize("options", [{}, {"search": 1}])
def test_given_arguments_are_run_as_given_and_stdin_still_shrinks(calls, options):
    inputs = [{"args": ["--dry-run", "build"], "stdin": "abc x def"}]
    result = compare(TOOL, "cmd:echo {args}", inputs=inputs, **options)
    assert calls() == {"--dry-run build"}
    assert {finding.example.stored["stdin"] for finding in result.findings} == {"x"}


def test_arguments_that_a_map_makes_are_run_as_given(calls):
    side = Side(TOOL, map=lambda line: {"args": line.split()})
    assert compare(side, lambda line: b"", inputs=["--dry-run build"]).status == "disagree"
    with pytest.raises(OracleError, match="--repeat-requests"):
        compare(side, lambda line: b"", inputs=["--dry-run build"], faults="bytes")
    assert calls() == {"--dry-run build"}


def test_repeat_requests_lets_arguments_shrink(calls):
    compare(TOOL, QUIET, inputs=[{"args": ["--dry-run", "build"]}], repeat_requests=True)
    assert len(calls()) > 1


@pytest.mark.parametrize("options", [{}, {"search": 1}])
def test_a_strategy_s_arguments_stay_inside_it(calls, options):
    strategy = st.fixed_dictionaries({"args": st.tuples(st.just("--dry-run"), st.sampled_from(["build", "clean"]))})
    assert compare(TOOL, QUIET, inputs=strategy, **options).status == "disagree"
    assert calls() == {"--dry-run build", "--dry-run clean"}


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.har", '{"log": {"entries": []}}', "holds no HTTP request"),
        ("a.json", '{"log": {"entries": []}}', "holds no HTTP request"),
        ("a.json", '{"version": 1, "cases": [1, 2]}', "a list under 'cases'"),
        ("a.yaml", "- a\n- b\n", "a YAML document"),
        ("a.txt", "---\n- a\n- b\n", "a YAML document"),
        ("a.csv", "<!DOCTYPE html>\n<html>\n</html>\n", "an HTML page"),
        ("a.txt", '<?xml version="1.0"?>\n<a/>\n', "an XML document"),
        ("a.txt", "<a>\n  <b/>\n</a>\n", "an XML document"),
        ("a.dat", "a\0\1\nb\n", "binary data"),
        ("a.txt", json.dumps([{"a": 1}], indent=1), "JSON spread over lines"),
        ("long.txt", json.dumps([{"a": "b c"}] * 9000, indent=1), "JSON spread over lines"),
        ("a.txt", POINTER, "a Git LFS pointer"),
        ("a.jsonl", POINTER, "a Git LFS pointer"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_list_of_cases_is_refused(tmp_path, name, content, why):
    (tmp_path / name).write_text(content)
    with pytest.raises(OracleError, match=why):
        compare(repr, ascii, inputs=cases(name))


@pytest.mark.parametrize("content", ["{\n[\n}\n", "[1]\n[2]\n", "<html></html>\n<p>\n", "---\n***\n", "a:\nb:\n"])
def test_lines_that_only_start_like_a_document_are_cases(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    assert compare(repr, ascii, inputs=cases("a.txt"), min_cases=content.count("\n"))


@pytest.mark.parametrize("path", ["files", "files/b.zip"])
def test_one_pointer_in_a_corpus_is_an_error(tmp_path, path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a.png").write_text("real")
    (tmp_path / "files" / "b.zip").write_text(POINTER)
    with pytest.raises(OracleError, match=r"b\.zip is a Git LFS pointer"):
        compare(repr, ascii, inputs=corpus(path))


def test_a_sql_file_gives_each_statement_under_its_first_line(tmp_path):
    (tmp_path / "q.sql").write_text("-- sums\nSELECT ';',\n  2;\n\nSELECT 3; SELECT 4\n")
    expected = {"SELECT ';',\n  2;": 1, "SELECT 3;": 2, "SELECT 4": 3}
    result = compare(expected.get, lambda text: 0, inputs=cases("q.sql"), no_shrink=True)
    assert {case for finding in result.findings for case in finding.cases} == {"q.sql:2", "q.sql:5", "2:q.sql:5"}
    assert compare(expected.__getitem__, lambda text: expected.get(text, 0), inputs=cases("q.sql"))


@pytest.mark.parametrize(("query", "status"), [("SELECT a\n  / 2 FROM t;", 1), ("SELECT a + 2 FROM t;", 0)])
def test_a_query_in_a_sql_file_sees_the_earlier_writes_even_after_one_that_fails(tmp_path, query, status):
    pytest.importorskip("duckdb_engine")
    writes = "BEGIN;\nCREATE TABLE t (a INT NOT NULL);\nINSERT INTO t VALUES (NULL);\nINSERT INTO t VALUES (7);\n"
    (tmp_path / "q.sql").write_text(f"{writes}COMMIT;\n{query}\n")
    run = oracle("compare", "sql:duckdb://", "sql:sqlite://", "--cases", "q.sql", "--no-shrink", cwd=tmp_path)
    assert run.returncode == status, run.stdout + run.stderr


def test_a_record_is_no_sql():
    pytest.importorskip("duckdb_engine")
    with pytest.raises(OracleError, match="takes SQL text"):
        compare("sql:duckdb://", "sql:sqlite://", inputs=["SELECT 1", {"query": "SELECT 2"}])
