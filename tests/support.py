"""What many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.warm import servers

ROOT = Path(__file__).parent.parent


def oracle(*args, cwd, env=None, input=None, timeout=120):
    """Run the real command line in `cwd`. Gives the finished process, with its output as text."""
    return _run_module("oracle", args, cwd, env, input, timeout)


def run_pytest(*args, cwd=".", env=None, timeout=120):
    """Run pytest in a process of its own. Gives the finished process, with its output as text."""
    return _run_module("pytest", args, cwd, env, None, timeout)


def pytest_result(*args):
    """Run pytest in the current folder, which is that of `pytester`. Gives what `pytester.runpytest` would."""
    import pytest  # the guides' examples use this module where there is no pytest

    done = run_pytest(*args)
    print(done.stdout, done.stderr)  # shown where the test fails
    return pytest.RunResult(done.returncode, done.stdout.splitlines(), done.stderr.splitlines(), duration=0)


def _run_module(module, args, cwd, env, input, timeout):
    command, env = [sys.executable, "-m", module, *map(str, args)], {**os.environ, **(env or {})}
    if input is None and servers.can_run(env):
        return servers.run(command, cwd, env, timeout)
    return subprocess.run(
        command, cwd=cwd, env=env, input=input, capture_output=True, text=True, timeout=timeout, check=False
    )


def last_report(cwd):
    """The JSON report that the last command left in `cwd`."""
    return json.loads((Path(cwd) / ".oracle" / "report.json").read_text())


def write(folder, **files):
    """Write files into a folder. The last underscore of a name is its dot: a_py is a.py."""
    for name, text in files.items():
        (Path(folder) / ".".join(name.rsplit("_", 1))).write_text(text)
