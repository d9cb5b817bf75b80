"""The empty folder that a command runs in, and what the command left there."""

import os
import stat
import tempfile

from oracle import Crashed, context
from oracle.adapters._child import too_much_output
from oracle.worker.written.journal import umask
from oracle.worker.written.watch import watching


class Scratch:
    """One folder serves case after case for as long as it stays empty, since making one is slow."""

    def __init__(self) -> None:
        self._open()

    def _open(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="oracle-", dir=context.scratch, ignore_cleanup_errors=True)
        self.path = os.path.realpath(self._folder.name)
        self._encoded_path = os.fsencode(self.path)
        self._given: dict[str, bytes] = {}
        self._used = False

    def close(self) -> None:
        self._folder.cleanup()

    def prepare(self, files: dict[str, bytes]) -> None:
        """Leave nothing in the folder but these files."""
        if self._used or any("/" in name for name in self._given):
            self.close()
            self._open()
        else:
            for name in self._given:
                os.unlink(os.path.join(self.path, name))
        self._used = True  # Until `changes` has seen otherwise.
        self._given = files
        for name, content in files.items():
            if "/" in name:
                os.makedirs(os.path.join(self.path, os.path.dirname(name)), exist_ok=True)
            with open(os.path.join(self.path, name), "wb") as file:
                file.write(content)

    def anonymize(self, data: bytes) -> bytes:
        """Hide the folder's own path, which differs from side to side and from run to run."""
        return data.replace(self._encoded_path, b"<scratch>")

    def changes(self) -> dict[str, object]:
        """Each file that is new or changed, by relative path. None stands for one that was deleted."""
        try:
            if not (self._given or os.listdir(self._encoded_path)):
                self._used = False
                return {}
            found = self._read()
        except FileNotFoundError:
            if os.path.isdir(self.path):
                raise Crashed("files were still being removed from the folder after the command ended") from None
            return dict.fromkeys(self._given)  # It removed the folder itself.
        changed: dict[str, object] = {name: None for name in self._given if name not in found}
        changed |= {name: content for name, content in found.items() if content != self._given.get(name)}
        self._used = bool(changed)
        return dict(sorted(changed.items()))

    def _read(self) -> dict[str, object]:
        found: dict[str, object] = {}
        room = context.max_output + sum(map(len, self._given.values()))
        folders = [""]
        while folders:
            folder = folders.pop()
            names = [folder + name for name in os.listdir(f"{self.path}/{folder}")]
            if folder and not names:
                found[folder] = {"kind": "empty folder"}
            for name in names:
                path = os.path.join(self.path, name)
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode):
                    os.chmod(path, 0o700)
                    folders.append(f"{name}/")
                elif (room := room - status.st_size) < 0:
                    raise too_much_output()
                else:
                    found[name] = self._describe(path, status.st_mode)
        return found

    def _describe(self, path: str, mode: int) -> object:
        if stat.S_ISLNK(mode):
            return {"kind": "link", "target": self.anonymize(os.readlink(os.fsencode(path)))}
        if not stat.S_ISREG(mode):
            return {"kind": "special file", "type": stat.filemode(mode)[0]}  # Reading a pipe would hang.
        usual = (0o777 if mode & stat.S_IXUSR else 0o666) & ~umask()
        if stat.S_IMODE(mode) != usual and watching():
            context.observe("files", {os.path.relpath(path, self.path): {"mode": f"{stat.S_IMODE(mode):o}"}})
        if not mode & stat.S_IRUSR:
            os.chmod(path, mode | stat.S_IRUSR)
        with open(path, "rb") as file:
            content = self.anonymize(file.read())
        return {"kind": "executable", "content": content} if mode & stat.S_IXUSR else content
