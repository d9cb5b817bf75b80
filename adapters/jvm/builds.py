"""Things that are compiled on first use and then kept in the user's cache folder."""

import atexit
import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from oracle import OracleError, cache_dir, context
from oracle.adapters.jvm.jdk import Jdk

_SEAL = "sha256.txt"
_KEPT_BUILDS = 8


def fingerprint(files: Iterable[Path], *extras: str) -> str:
    """A digest of the names and contents of `files`, wherever they are installed."""
    digest = hashlib.sha256(ascii(extras).encode())
    for file in sorted(files):
        digest.update(os.fsencode(file.name) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def built(name: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills for `key`. It is built again only where it is absent or damaged."""

    home = cache_dir() / "jvm" / name
    folder = home / key[:20]
    if _is_whole(folder):
        return folder
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock = (home / ".lock").open("w")
    except OSError:
        # With no cache folder to write to, each process builds its own.
        folder = Path(tempfile.mkdtemp(prefix="oracle-", dir=context.scratch))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        build(folder)
        return folder
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_whole(folder):
            others = sorted((path for path in home.iterdir() if path.is_dir()), key=os.path.getmtime)
            for stale in [folder, *others[:-_KEPT_BUILDS]]:
                shutil.rmtree(stale, ignore_errors=True)
            folder.mkdir()
            build(folder)
            # Written last: until it is there, nobody uses the folder.
            (folder / _SEAL).write_bytes(_seal(folder))
    return folder


def run_tool(jdk: Jdk, command: Sequence[str | Path]) -> None:
    """Run a build tool under this JDK. If it fails, raise with what it printed."""
    done = subprocess.run(command, env=jdk.environment(), stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        printed = (done.stderr + done.stdout).decode(errors="replace").strip()
        hint = "check that the tool runs by itself; JDK 17 and 25, and Kotlin 2.3, are known to work"
        raise OracleError(f"{command[0]} failed under JDK {jdk.version}:\n{printed}", hint=hint)


def javac(jdk: Jdk, *arguments: str | Path) -> None:
    """Run javac in a process of its own."""
    quick_start = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData"]
    run_tool(jdk, [jdk.tool("javac"), *quick_start, "-proc:none", "-encoding", "UTF-8", *arguments])


def _seal(folder: Path) -> bytes:
    return fingerprint(path for path in folder.rglob("*") if path.is_file() and path.name != _SEAL).encode()


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / _SEAL).read_bytes() == _seal(folder)
    return False
