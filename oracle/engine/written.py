"""The run's part in comparing written files. Workers undo each case's writes, and this puts them back at the end."""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from oracle.core.paths import ANY
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.errors import OracleError
from oracle.plan.comparison import Comparison
from oracle.plan.sides import Side
from oracle.runner.launch import Launch
from oracle.state.last_run import FOLDER, state_folder
from oracle.support.files import write_atomically
from oracle.worker.stamps import stamps_of
from oracle.worker.written.events import words_of
from oracle.worker.written.journal import APPENDED, KEPT
from oracle.worker.written.watch import WROTE

_LEFTOVERS = "0"
"""The store of what the last run left. It sorts before those of the workers."""


class WrittenFiles(Extension):
    """Sets up the watch on the files that the sides write, unless --ignore leaves them all out."""

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        self._folder: Path | None = None
        root = comparison.root
        paths = [rule.pattern for rule in self.options.rules.by_path if rule.action == "ignore"]
        whole = [path.selectors for path in paths if path.start == "files" and len(path.selectors) < 2]
        named = [name for selectors in whole for each in selectors if not each.deep for name in each.names]
        if () in whole or ANY in named:
            return
        self._folder = folder = scratch / "written"
        folder.mkdir()
        name = hashlib.sha256(self.comparison.name.encode()).hexdigest()[:16]
        self._ledger = root / FOLDER / "written" / f"{name}.json"
        ignored = list(map(str, named))
        self._hide_leftovers(folder / KEPT / _LEFTOVERS, {str(root / name) for name in ignored})
        user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        caches = [user_cache, os.path.expanduser("~/Library/Caches")]
        if chosen := os.environ.get("ORACLE_CACHE_DIR"):
            caches.append(str(root / os.path.expanduser(chosen)))
        self._names = {"folder": str(folder), "root": str(root), "caches": caches, "ignored": ignored}
        self._lines = [_paths_on_line(side, root) for side in comparison.sides]

    def launch(self, side: int, launch: Launch) -> Launch:
        if self._folder is None:
            return launch
        lines = self._lines
        own = [word for word in lines[side] or () if any(other is not None and word not in other for other in lines)]
        return evolve(launch, files={"began": self._folder.stat().st_mtime_ns, "names": {**self._names, "own": own}})

    def on_start(self, run: Running) -> None:
        self._pools = run.pools

    def on_batch(self, batch: Batch) -> None:
        if self._any_wrote():
            # Cases that write take turns anyway, and what a worker writes on first use would fall on different cases.
            for pool in self._pools:
                pool.capacity = 1

    def why_not_vary(self) -> str | None:
        # A case may be a path, and "out/a" could become "/a".
        return "a side writes files" if self._any_wrote() and not self.options.repeat_requests else None

    def finish(self, ended: Ended) -> Contribution:
        if self._folder is not None:
            return Contribution()
        # The rule did its work by turning the watch off.
        return Contribution(applied_rules=[n for n in self.options.rules.names if n.startswith("--ignore files")])

    def _any_wrote(self) -> bool:
        return self._folder is not None and os.access(f"{self._folder}/{WROTE}", os.F_OK)

    def _hide_leftovers(self, store: Path, ignored: set[str]) -> None:
        """What the last run of this comparison left, and nobody has touched since, must not answer for a side."""
        try:
            left = json.loads(self._ledger.read_bytes())
            now = stamps_of(left["files"])
            untouched = [path for path, stamp in left["files"].items() if now.get(path) == tuple(stamp)]
            folders = sorted(left["folders"], reverse=True)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return
        for path in set(untouched) - ignored:
            with suppress(OSError):
                _move(path, f"{store}{path}")
        for path in folders:
            with suppress(OSError):
                os.rmdir(path)
                os.makedirs(f"{store}{path}", exist_ok=True)

    def close(self) -> None:
        if self._folder is None:
            return
        stores = sorted((self._folder / KEPT).glob("*"), reverse=True)
        if stores:
            with suppress(OracleError):  # the folder may be read-only
                state_folder(self.comparison.root)
        files: set[str] = set()
        folders: set[str] = set()
        # The leftovers come last, and fill in only what was not written again.
        for store in stores:
            for kept, path in _stored(store):
                with suppress(OSError):
                    if kept.is_dir() and not kept.is_symlink():
                        os.mkdir(path)
                        folders.add(path)
                    elif not os.path.lexists(path):
                        _move(str(kept), path)
                        files.add(path)
                    elif path not in files and store.name != _LEFTOVERS:
                        _move(str(kept), f"{self._ledger.parent}{path}")
        for kept, path in _stored(self._folder / APPENDED):
            if kept.is_file():
                with suppress(OSError), kept.open("rb") as source, open(path, "ab") as target:
                    shutil.copyfileobj(source, target)
        if files or folders:
            with suppress(OracleError):
                write_atomically(self._ledger, json.dumps({"files": stamps_of(files), "folders": sorted(folders)}))


def _paths_on_line(side: Side, root: Path) -> list[str] | None:
    """What may be outputs on a side's command line. None for a side that has no such line."""
    if side.kind not in ("cmd", "worker"):
        return None

    try:
        words = words_of(shlex.split(side.argument))
    except ValueError:
        return []  # the side says what is wrong with its quotes when it loads
    # An existing file is an input, such as the script. A placeholder stands in the name of a file in a folder.
    places = (os.path.dirname(word.partition("{")[0]) if "{" in word else word for word in words)
    paths = [
        os.path.normpath(root / word)
        for word in places
        if word and (os.path.isabs(word) or os.path.isdir(root / word)) and not os.path.isfile(root / word)
    ]
    return list(dict.fromkeys(paths))


def _stored(store: Path) -> Iterator[tuple[Path, str]]:
    """Each thing in a store, folders first, with the path that it belongs at."""
    for folder, folders, files in os.walk(store):
        for name in (*folders, *files):
            yield Path(folder, name), f"{folder}/{name}".removeprefix(str(store))


def _move(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.move(source, target)
