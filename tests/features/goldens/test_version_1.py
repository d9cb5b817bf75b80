"""Goldens of objects, frames and images, as version 1 wrote them."""

import shutil
from pathlib import Path

import pytest

from oracle import compare
from tests.features.goldens.version_1 import outputs

pytestmark = pytest.mark.integration


@pytest.fixture(autouse=True)
def goldens(tmp_path, monkeypatch):
    shutil.copytree(Path(outputs.__file__).with_name("goldens"), tmp_path / "goldens")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CI", raising=False)


def run(subject=outputs.output, **options):
    return compare(subject, "golden:goldens", inputs=outputs.INPUTS, name="outputs", **options)


def cases_that_differ(result):
    return {case for finding in result.findings for case in finding.cases}


def test_unchanged_code_agrees_and_is_told_to_renew_them():
    result = run()
    assert result
    assert "format 1" in str(result)


def test_a_change_in_what_they_hold_is_found():
    assert cases_that_differ(run(lambda case: outputs.output(case, 2))) == set(outputs.INPUTS)


def test_once_renewed_they_hold_properties_too(monkeypatch):
    assert run(update=True, take_over=True)
    renewed = run()
    assert renewed
    assert "format 1" not in str(renewed)
    monkeypatch.setattr(outputs.Invoice, "total", property(lambda self: 0))
    assert cases_that_differ(run()) == {"object", "digest"}
