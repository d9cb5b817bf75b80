"""A run that agrees does not pay for importing what only a disagreement needs."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.integration

SCRIPT = """
import sys, oracle
oracle.assert_agree(abs, lambda n: max(n, -n), inputs=range(20))
print(*sys.modules)
"""


def test_a_run_that_agrees_imports_no_triage_findings_or_reports(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True, check=True)
    unneeded = {"oracle.triage.collect", "oracle.core.findings", "oracle.report.formats", "jinja2", "numpy"}
    assert unneeded & set(done.stdout.split()) == set()


UNDER_PYTEST = """
import oracle.api

def test():
    assert "@pytest_ar" not in vars(oracle.api)
    assert "@pytest_ar" in globals()
"""
TWICE = "import pytest, sys; sys.exit(sum(pytest.main(['-Werror', '-pno:cacheprovider']) for _ in range(2)))"


def test_pytest_rewrites_none_of_the_engine_and_does_not_warn_of_that_in_a_second_run(tmp_path):
    (tmp_path / "test_it.py").write_text(UNDER_PYTEST)
    done = subprocess.run([sys.executable, "-c", TWICE], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
