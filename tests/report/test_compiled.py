"""The HTML report is the same whatever state the cache of compiled templates is in."""

import os

import pytest

from tests.support import oracle, write

pytestmark = pytest.mark.integration


@pytest.fixture
def draw(tmp_path, cold):
    write(tmp_path, numbers_json="[1, -2]")
    oracle("compare", "builtins:abs", "operator:pos", "--cases", "numbers.json", "--json", "run.json", cwd=tmp_path)

    def page(cache):
        env = {**os.environ, "ORACLE_CACHE_DIR": str(cache)}
        return oracle("report", "run.json", "--html", "-", cwd=tmp_path, env=env).stdout

    return page


def test_templates_are_compiled_once(draw, tmp_path):
    def stamps():
        return {file: file.stat().st_mtime_ns for file in (tmp_path / "cache" / "templates").iterdir()}

    first, written = draw(tmp_path / "cache"), stamps()
    assert draw(tmp_path / "cache") == first
    assert stamps() == written != {}


def test_a_damaged_or_unusable_cache_changes_nothing(draw, tmp_path):
    first = draw(tmp_path / "cache")
    assert "</html>" in first
    for file in (tmp_path / "cache" / "templates").iterdir():
        file.write_bytes(file.read_bytes()[:20])
    assert draw(tmp_path / "cache") == draw(tmp_path / "run.json") == first
