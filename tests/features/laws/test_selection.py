import sys

import pytest

from oracle import chain, check, corpus
from oracle.errors import OracleError


@pytest.mark.parametrize("join", [corpus, lambda *folders: chain(*map(corpus, folders))])
def test_a_glob_reaches_a_file_whose_namesake_is_in_an_earlier_corpus(tmp_path, monkeypatch, join):
    monkeypatch.chdir(tmp_path)
    for folder, content in (("first", "x"), ("second", "1")):
        (tmp_path / folder / "invalid").mkdir(parents=True)
        (tmp_path / folder / "invalid/a.txt").write_text(content)
    [entry] = check(int, inputs=join("first", "second"), must_reject="invalid/*").report["comparisons"]
    assert (entry["status"], entry["counts"]["cases"]) == ("disagree", 2)


def test_a_missing_jsonschema_skips_only_an_optional_law(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "jsonschema", None)
    laws = {"inputs": [[2, 1]], "schema": {"type": "array"}, "idempotent": True}
    result = check(sorted, optional=True, **laws)
    assert [each["status"] for each in result.report["comparisons"]] == ["agree", "skipped"]
    with pytest.raises(OracleError, match="needs jsonschema"):
        check(sorted, optional=True, no_skip=True, **laws)
