"""Peak memory with large outputs, over all of a run's processes."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.support import write

pytestmark = pytest.mark.bench

OUTPUT = 50_000_000


def peak(folder, size):
    """The highest sum of the processes' proportional set sizes, looked at every few milliseconds."""
    write(
        folder, job_py=f"def new(n): return n.to_bytes(4) * {size // 4}\ndef old(n): return n.to_bytes(4) * {size // 4}"
    )
    write(folder, cases_json=str(list(range(20))))
    command = [sys.executable, "-m", "oracle", "compare", "job:new", "job:old", "--cases", "cases.json", "-j", "2"]
    mark, highest = {"ORACLE_MEASURED": str(size)}, 0
    run = subprocess.Popen(command, cwd=folder, env={**psutil.Process().environ(), **mark}, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        total = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid >= run.pid and mark.items() <= process.environ().items():
                    total += process.memory_full_info().pss
        highest = max(highest, total)
        time.sleep(0.002)
    assert run.returncode == 0
    return highest


def test_peak_memory_is_at_most_six_outputs(tmp_path):
    idle, busy = peak(tmp_path, 4), peak(tmp_path, OUTPUT)
    print(f"\n50 MB outputs: {busy / OUTPUT:.1f} outputs in all, {(busy - idle) / OUTPUT:.1f} over a run of small ones")
    assert busy / OUTPUT <= 6
