"""The side that runs calls."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.integration


def test_a_calls_time_limit_ends_with_the_call():
    spin = "import time\nfrom oracle.worker.diff.side import _timed\n_timed(len, '', 0.02)\n"
    spin += "end = time.process_time() + 0.06\nwhile time.process_time() < end: pass"
    assert subprocess.run([sys.executable, "-c", spin], check=False).returncode == 0
