import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle import OracleError, Side, compare
from oracle.engine.heading import blank_entry
from oracle.plan.comparison import Comparison
from oracle.worker.loading import load_side, resolve
from oracle.worker.targets import BUNDLED

PIECES = [
    "json",
    "loads",
    ":",
    ".",
    ".py",
    "@",
    "@git=",
    "@pip=",
    "@python=",
    "=",
    "/",
    "://",
    " ",
    "\0",
    "é",
    "[",
    "1",
    "*",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_any_side_string_loads_or_is_refused_clearly(text):
    side = Side(text)
    suffixes = [f"@{kind}={value}" for kind, values in side.environment.items() for value in values]
    assert sorted(side.target + "".join(suffixes)) == sorted(text)
    assert side.label
    try:
        assert callable(load_side(side.target).run)
    except OracleError as error:
        assert error.message  # noqa: PT017 - either way is right


def test_an_environment_is_split_from_a_side_that_holds_at_signs_itself():
    side = Side("sql:postgresql://me:hunter2@db/shop@python=3.12@pip=a==1@pip=b")
    assert side.target == "sql:postgresql://me:hunter2@db/shop"
    assert side.environment == {"python": ["3.12"], "pip": ["a==1", "b"]}
    assert "hunter2" not in side.label


def test_a_sides_environment_variables_stay_out_of_the_report():
    result = compare(Side("builtins:abs", env={"TOKEN": "hunter2"}), "operator:neg", inputs=[1])
    assert result.status == "disagree"
    assert "hunter2" not in result.to_json()


@pytest.mark.integration
def test_explaining_a_finding_leaves_the_users_deepdiff_whole():
    code = """
import sys, oracle
assert oracle.compare(abs, lambda n: -n, inputs=[1]).findings[0].example.explanation
assert "pandas" not in sys.modules
import deepdiff.helper, numpy
assert deepdiff.helper.np is numpy
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_password_stays_out_of_the_report_where_the_side_has_a_name():
    comparison = Comparison(sides=(Side("http://me:hunter2@127.0.0.1/", name="new"), Side("json:loads")))
    assert "hunter2" not in repr(blank_entry(comparison, 0))


def test_a_time_too_long_for_the_system_is_refused():
    with pytest.raises(OracleError, match="start_timeout cannot be"):
        compare(abs, "operator:neg", inputs=[1], start_timeout=1e12)


@pytest.mark.parametrize(
    ("text", "kind", "argument", "environment"),
    [
        ("json:loads", "python", "json:loads", {}),
        ("javap", "javap", "", {}),
        ("cmd:jq -c .@git=main", "cmd", "jq -c .", {"git": ["main"]}),
        ("https://localhost/a", "http", "https://localhost/a", {}),
        ("scenario:worker:node a.js", "scenario", "worker:node a.js", {}),
        ("a.py:f@pip=x==1@pip=y@python=3.9", "python", "a.py:f", {"pip": ["x==1", "y"], "python": ["3.9"]}),
    ],
)
def test_a_side_string_is_parsed_into_its_kind_argument_and_environment(text, kind, argument, environment):
    side = Side(text)
    assert (side.kind, side.argument, side.environment) == (kind, argument, environment)


@pytest.mark.parametrize("prefix", BUNDLED)
def test_each_bundled_adapter_says_the_kind_that_its_strings_have(prefix):
    assert vars(resolve(BUNDLED[prefix]))["side_kind"] == Side(f"{prefix}:a.b c:d").kind


@pytest.mark.parametrize("text", ["asgi:app", "wsgi:application", "node:parse", "java:parse", "serve:main"])
def test_a_function_of_a_module_that_is_named_like_a_kind_of_side_is_python(text):
    assert Side(text).kind == "python"
