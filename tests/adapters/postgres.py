"""A PostgreSQL server for the tests that import this fixture."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def postgres():
    """The URL of a server of our own, which listens only on a socket in its scratch folder."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    control = shutil.which("pg_ctl", path=os.pathsep.join([*map(str, debian), os.environ["PATH"]]))
    if not control:
        pytest.fail("these tests need PostgreSQL: apt-get install postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [control, "-s", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, env=os.environ | {"LC_ALL": "C"})

        pg_ctl("init", "-o", "--no-sync --auth=trust --username=tester --encoding=UTF8")
        pg_ctl("start", "-l", "log", "-o", f"-F -k {folder} -h ''")
        try:
            yield f"postgresql+psycopg://tester@/postgres?host={folder}"
        finally:
            pg_ctl("stop", "-m", "immediate")
