"""What many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def oracle(*args, cwd, env=None, input=None, timeout=120):
    """Run the real command line in `cwd`. Gives the finished process, with its output as text."""
    return subprocess.run(
        [sys.executable, "-m", "oracle", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def last_report(cwd):
    """The JSON report that the last command left in `cwd`."""
    return json.loads((Path(cwd) / ".oracle" / "report.json").read_text())


def write(folder, **files):
    """Write files into a folder. The last underscore of a name is its dot: a_py is a.py."""
    for name, text in files.items():
        (Path(folder) / ".".join(name.rsplit("_", 1))).write_text(text)
