"""Makes sure that no process and no scratch file outlives a run, even one whose parent is killed."""

import atexit
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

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
        """Kill what is left, and remove the scratch folder."""
        self._lifeline.close()
        self._process.wait()


class RunReaper(Reaper):
    """A reaper with a new scratch folder. Where a run leaves it nothing to kill, it stays for the next run."""

    _spare: ClassVar[list["RunReaper"]] = []

    def __init__(self) -> None:
        self._parent = tempfile.gettempdir()
        self.scratch = Path(tempfile.mkdtemp(prefix="oracle-")).resolve()
        self._older = _processes()
        super().__init__(self.scratch)

    @classmethod
    def take(cls) -> "RunReaper":
        """One whose folder is there and empty. Raises OSError where none can be made."""
        with suppress(IndexError):
            spare = cls._spare.pop()
            with suppress(OSError):
                if spare._parent == tempfile.gettempdir() and spare._process.poll() is None:
                    spare.scratch.mkdir(0o700)
                    spare._older = _processes()
                    return spare
            spare._stand_down()
        return cls()

    def end_run(self) -> None:
        """Leave no process and no file of the run."""
        # The shell's programs take longer to start than a small run takes.
        if self._older and not self._groups and not any(map(self._is_marked, _processes() - self._older)):
            with suppress(OSError):
                shutil.rmtree(self.scratch)
                self._spare.append(self)
                return
        self.close()

    def _is_marked(self, process: str) -> bool:
        with suppress(OSError):  # it has ended, or is another user's
            return f"{self.mark}=1".encode() in Path(f"/proc/{process}/environ").read_bytes()
        return False

    def _stand_down(self) -> None:
        self._process.kill()  # in a fork, this does nothing, since the shell is not its child
        self.close()

    @classmethod
    def drop_spares(cls) -> None:
        while cls._spare:
            cls._spare.pop()._stand_down()


def _processes() -> set[str]:
    """The ids of all processes, where /proc lists them."""
    with suppress(OSError):
        return set(os.listdir("/proc"))
    return set()


atexit.register(RunReaper.drop_spares)
os.register_at_fork(after_in_child=RunReaper.drop_spares)
