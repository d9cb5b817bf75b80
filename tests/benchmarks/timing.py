"""Times whole Python processes side by side."""

import subprocess
import sys
import time
from typing import NamedTuple

import pytest


def timed(folder, *args, status=0):
    """A Python process's seconds and output."""
    started = time.perf_counter()
    run = subprocess.run([sys.executable, *map(str, args)], cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == status, (run.stdout + run.stderr)[-2000:]
    return time.perf_counter() - started, run.stdout


def best(folder, *commands, rounds=3, status=(0, 0)):
    """Each command's quickest time, taken in turns."""
    runs = [[timed(folder, *c, status=s)[0] for c, s in zip(commands, status, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*runs, strict=True)]


def ratio(job, theirs, ours):
    print(f"\n{job}: {theirs:.3f} against {ours:.3f}, ratio {theirs / ours:.2f}")
    return theirs / ours


class Miss(NamedTuple):
    """A target that is not met yet: the ratio that was measured, and what limits it."""

    measured: float
    limit: str


def at_least(found, target, miss=None):
    """Hold a ratio to its target. A known miss is an expected failure, unless it has grown a quarter worse."""
    if miss and 0.75 * miss.measured <= found < target:
        pytest.xfail(f"{found:.2f} where the target is {target}, and {miss.measured} was measured: {miss.limit}")
    assert found >= target
