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
