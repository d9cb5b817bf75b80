"""`--fails-cleanly` for a command: what it writes by an absolute path.

Nothing portable says which process wrote a file. So the command gets a home and a temporary folder that no other
process uses, and a change anywhere else counts only where one case brings it about again and again.

The cases then run again one at a time, and a path counts where one case changes it five times in five, and it never
changes in between. A path that another process keeps writing is therefore missed, as is a case that --shrink-time left
no time for. These findings list up to 20 cases, and have no example to shrink or replay.
"""

import os
import shlex
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from attrs import evolve

from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.engine.spool import Spool
from oracle.plan.comparison import Comparison
from oracle.runner.launch import Launch
from oracle.triage.findings import plain_finding
from oracle.worker.stamps import Stamps, changes, stamps_of, stamps_under
from oracle.worker.written.events import words_of

_KIND = "outside-write"
_REPEATS = 5
_MOST_CASES = 20
_HOME, _TEMPORARY, _ELSEWHERE = "in its home folder", "in TMPDIR, and leaves the file there", "by an absolute path"


class OutsideWrites(Extension):
    """Finds the cases on which a command writes outside its own folder."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        self._command = self.comparison.sides[0].argument
        self._private: dict[str, tuple[Path, set[str]]] = {}
        """By title: a folder that only the command uses, and the names that it began with."""
        self._cases = Spool(scratch)
        self._added = Contribution()
        self._watching = not self.options.dask

    def launch(self, side: int, launch: Launch) -> Launch:
        if side or not self._watching:
            return launch
        env = {}
        for title, variable in ((_HOME, "HOME"), (_TEMPORARY, "TMPDIR")):
            if variable not in launch.env:
                folder = Path(tempfile.mkdtemp(dir=self.scratch))
                if variable == "HOME":
                    _mirror(Path.home(), folder)
                self._private[title], env[variable] = (folder, set(os.listdir(folder))), str(folder)
        return evolve(launch, env={**launch.env, **env})

    def on_start(self, run: Running) -> None:
        self._run = run
        if self._watching:
            self._swept()  # it was asked for its version, and that is no case
            self._before = self._survey()

    def on_batch(self, batch: Batch) -> None:
        if self._watching:
            self._cases.add(list(zip(batch.ids, batch.payloads, strict=True)))

    def after_inputs(self) -> None:
        self._added = self._investigate()  # before triage runs the command again

    def finish(self, ended: Ended) -> Contribution:
        return self._added

    def _investigate(self) -> Contribution:
        if not self._watching:
            return Contribution(notes=["what the command writes by an absolute path is not watched under --dask"])
        changed = changes(self._before, self._survey())
        left = self._swept()
        if not (changed or left):
            return Contribution()
        notes = []
        cases: dict[str, list[str]] = defaultdict(list)
        paths, deadline = dict(left), time.monotonic() + self.options.shrink_time
        # A file's name may be new each time, and then only its folder changes again.
        self._suspects = {*changed, *map(os.path.dirname, changed)}
        for case, payload in self._cases:
            if sum(map(len, cases.values())) >= _MOST_CASES:
                notes.append(f"only the first {_MOST_CASES} cases that write outside their folder are listed")
                break
            if time.monotonic() > deadline:
                notes.append("files changed during the run, and not every case was run again; see --shrink-time")
                break
            for title, path in self._written_by(case, payload).items():
                cases[title].append(case)
                paths.setdefault(title, path)
        findings = [
            plain_finding(_KIND, title, f"writes {title}", cases[title], f"such as {path}")
            for title, path in paths.items()
        ]
        new = [path for path in changed if path not in self._before]
        if new and _ELSEWHERE not in paths:
            notes.append(f"{self._shown(new[0])} appeared during the run, and no case wrote it again")
        return Contribution(findings=findings, notes=notes)

    def _written_by(self, case: str, payload: bytes) -> dict[str, str]:
        suspects = self._suspects
        for repeat in range(_REPEATS):
            before, started = stamps_of(suspects), time.monotonic()
            self._run.pools[0].run([case], [payload])
            after, seconds = stamps_of(suspects), time.monotonic() - started
            if suspects := set(changes(before, after)):
                # What ever changes while the command is not running is someone else's. The pauses grow, so that a
                # steady writer cannot keep in step with them.
                time.sleep(max(seconds, 0.01) * (1 + repeat / 2))
                self._suspects -= set(changes(after, stamps_of(suspects)))
                suspects &= self._suspects
            if not suspects:
                return self._swept()
        return self._swept() | {_ELSEWHERE: self._shown(max(suspects))}

    def _swept(self) -> dict[str, str]:
        """By title, one of the files that the command has left in its private folders. All are then removed."""
        found = {}
        for title, (folder, own) in self._private.items():
            for path in sorted((folder / name for name in os.listdir(folder) if name not in own), reverse=True):
                found[title] = f"{'~' if title == _HOME else '$TMPDIR'}/{path.name}"
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)
        return found

    def _survey(self) -> Stamps:
        root, home = self._run.launches[0].root or self.comparison.root, Path.home()
        named = map(os.path.expanduser, words_of(shlex.split(self._command)))
        places = [str(root), *(os.path.normpath(root / name) for name in named if _is_path(name, root))]
        stamps = stamps_of(str(path) for path in home.glob("*") if path.is_file())
        for place in places:
            stamps |= stamps_under(place, but=str(self.scratch))
        return stamps

    def _shown(self, path: str) -> str:
        root = self.comparison.root
        return os.path.relpath(path, root) if Path(path).is_relative_to(root) else path


def _is_path(word: str, root: Path) -> bool:
    return bool(word) and (os.path.isabs(word) or os.path.isdir(root / word)) and word.strip("/") != ""


def _mirror(home: Path, folder: Path) -> None:
    """The command still finds its settings and its toolchain. A cache is there to be written."""
    for path in home.glob("*"):
        (folder / path.name).symlink_to(path)
    if not os.path.lexists(folder / ".cache"):
        (folder / ".cache").mkdir()
