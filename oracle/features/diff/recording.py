"""Runs a command so that its calls to some packages are recorded."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from oracle.errors import OracleError
from oracle.features.diff.recordings import Recording, read_lines
from oracle.support import shell
from oracle.worker.diff import hooks

_STARTUP = Path(hooks.__file__).with_name("startup")
_PYTHON = re.compile(r"python[\d.]*")
_MODULES = {"pytest": "pytest", "py.test": "pytest"}
DOCTESTS = ("python", "-c", f"{hooks.HOOKS}.run_doctests()")
"""The command that runs the packages' doctests, and those of any files that are added to it."""


def record(
    words: Sequence[str],
    packages: Sequence[str],
    folder: Path,
    *,
    python: str = sys.executable,
    variables: Mapping[str, str] | None = None,
    quiet: bool = True,
) -> Recording:
    """Run a command in a folder. `python` and `pytest` mean the given interpreter's."""
    env = {**os.environ, **(variables or {})}
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), os.path.dirname(python)])
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_STARTUP), env.get("PYTHONPATH")]))
    # pytest's own rewriting of test modules would take the place of ours.
    env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} --assert=plain"
    env.setdefault("PYTHONHASHSEED", "0")
    with tempfile.TemporaryDirectory(prefix="oracle-calls-") as scratch, tempfile.TemporaryFile() as output:
        env |= {hooks.PACKAGES: " ".join(packages), hooks.FOLDER: scratch}
        status = _run(_as_run(words, python, env["PATH"]), folder, env, output.fileno() if quiet else None)
        output.seek(max(output.seek(0, os.SEEK_END) - 1_000, 0))
        last_words = output.read().decode(errors="replace").strip().rpartition("\n")[2].strip("=! ")
        # A process that was killed may have left half a line.
        lines = (line for file in sorted(Path(scratch).iterdir()) for line in file.read_bytes().split(b"\n")[:-1])
        return Recording(list(packages), shell.command(words), status, last_words, read_lines(lines))


def _as_run(words: Sequence[str], python: str, path: str) -> list[str]:
    program, *args = words
    if program in _MODULES:
        return [python, "-m", _MODULES[program], *args]
    if program.endswith(".py"):
        program, args = "python", [program, *args]
    if program in ("python", "python3"):
        program = python
    elif not _PYTHON.fullmatch(os.path.basename(program)):
        return [shutil.which(program, path=path) or program, *args]
    first = next((at for at, word in enumerate(args) if word in ("-c", "-m") or word.endswith(".py")), None)
    if first is None or args[first] == "-m":
        return [program, *args]
    return [program, *args[:first], "-c", f"{hooks.HOOKS}.run_script()", *args[first:]]


def _run(argv: Sequence[str], folder: Path, env: Mapping[str, str], output: int | None) -> int:
    quiet = output is not None
    try:
        stdin = subprocess.DEVNULL if quiet else None
        process = subprocess.Popen(
            argv, cwd=folder, env=env, stdin=stdin, stdout=output, stderr=output, start_new_session=quiet
        )
    except OSError as error:
        raise OracleError(f"cannot run {argv[0]}: {error.strerror}", hint="give a command that runs Python") from None
    try:
        return process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if quiet else process.kill()
        process.wait()
