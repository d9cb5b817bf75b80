"""The public keywords, as a user's type checker sees them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import oracle
from oracle.plan.options.declare import specs
from oracle.plan.options.keywords import CheckKeywords, CompareKeywords
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options

PROGRAM = """\
import json
from pathlib import Path
from oracle import Side, assert_agree, assert_holds, check, compare, corpus

compare([abs, "operator:abs"], Side(abs), inputs=range(3), rel_tol=1e-9, ignore=["root[0]"], timeout="2s")
assert_agree(json.loads, "json:loads", inputs=corpus("files"), html=Path("r.html"), known={"input < 0": "why"})
assert_holds(json.dumps, inputs={"a": 1}, round_trip=json.loads, invariant=[lambda given, output: True])
compare(abs, abs, max_exmples=5)  # wrong
assert_agree(abs, abs, errors="mesage")  # wrong
assert_agree(abs, abs, deterministic=True)  # wrong
check(abs, determinstic=True)  # wrong
assert_holds(3, silent=True)  # wrong
compare(abs, abs, inputs=3)  # wrong
"""


@pytest.mark.parametrize(("keywords", "records"), [(CompareKeywords, [Options]), (CheckKeywords, [Options, Laws])])
def test_every_option_is_a_typed_keyword(keywords, records):
    assert keywords.__optional_keys__ == {*specs(*records), "known", "profile"}


@pytest.mark.integration
def test_mypy_flags_the_wrong_calls_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # Of Oracle's own modules only those that the signatures name are read, which keeps this quick.
    named = "oracle,oracle.api,oracle.adapter,oracle.core.rules,oracle.inputs.source,oracle.inputs.corpus,oracle.plan.*"
    settings = f"[mypy]\nmypy_path = {Path(oracle.__file__).parents[1]}\nfollow_imports = skip\n"
    (tmp_path / "mypy.ini").write_text(f"{settings}[mypy-{named}]\nfollow_imports = silent\n")
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    flagged = {int(line) for line in re.findall(r"^program.py:(\d+): error", said, re.MULTILINE)}
    assert flagged == {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}, said
