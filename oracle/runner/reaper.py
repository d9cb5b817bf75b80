"""Makes sure that no process and no scratch file outlives a run, even one whose parent is killed."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

# It waits for its stdin to close, which the kernel does however the parent ends. Each line lists the live process
# groups. A process that left its group is found by the mark in its environment, where /proc shows that.
_SCRIPT = """
trap '' INT TERM HUP
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for file in $(grep -lsF "$1=1" /proc/[0-9]*/environ); do file=${file%/environ}; kill -s KILL "${file#/proc/}"; done
[ -z "$2" ] || rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }
"""


class Reaper:
    """A shell process that kills the watched and marked processes, and removes `scratch`, once it is closed."""

    def __init__(self, scratch: Path | None) -> None:
        self.mark = f"ORACLE_RUN_{os.urandom(8).hex()}"
        """The environment variable that every process of this run inherits."""
        self._groups: set[int] = set()
        self._scratch, self._older = scratch, _processes()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "oracle-reaper", self.mark, str(scratch or "")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            cwd="/",
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        self._lifeline = self._process.stdin

    def fileno(self) -> int:
        return self._lifeline.fileno()

    def watch(self, group: int) -> None:
        self._groups.add(group)
        self._tell()

    def forget(self, group: int) -> None:
        self._groups.discard(group)
        self._tell()

    def _tell(self) -> None:
        self._lifeline.write(" ".join(map(str, self._groups)).encode() + b"\n")

    def close(self) -> None:
        if self._scratch and self._older and _processes() - self._older == {str(self._process.pid)}:
            # No process is left to kill, and the shell's programs take longer to start than a small run takes.
            with suppress(OSError):
                shutil.rmtree(self._scratch)
                self._process.kill()
        self._lifeline.close()
        self._process.wait()


def _processes() -> set[str]:
    """The ids of all processes, where /proc lists them."""
    with suppress(OSError):
        return set(os.listdir("/proc"))
    return set()
