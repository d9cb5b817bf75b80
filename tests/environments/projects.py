"""Small projects and wheels to compare."""

import json
import subprocess
import zipfile

PACKAGE = {"pkg/__init__.py": "from pkg.util import size\ndef f(x): return size(x)\n", "pkg/util.py": "size = len\n"}
CHANGED = "def size(x): return min(len(x), 2)\n"
WORDS = ["a", "bb", "ccc"]


class Project:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        settings = ["user.name=test", "user.email=test@localhost", "commit.gpgsign=false", "protocol.file.allow=always"]
        argv = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
        return subprocess.run(argv, cwd=self.path, check=True, capture_output=True, text=True).stdout

    def write(self, files):
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", "a commit")

    def add_submodule(self, name, files):
        inner = Project(self.path.with_name(f"{self.path.name}-{name}"))
        inner.commit(files)
        self.git("submodule", "add", str(inner.path), name)
        self.git("commit", "-m", "a submodule")

    def state(self):
        """Every file with its time and content, git's own included."""
        files = [path for path in self.path.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def wheel(folder, version, files, script=None):
    info = f"pkg-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: pkg\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{script or ''}\n",
    }
    path = folder / f"pkg-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"]))
    return path


def installed_copy(site, origin):
    """What `pip install ORIGIN` leaves in a site-packages folder."""
    record = {"direct_url.json": json.dumps({"url": origin.as_uri(), "dir_info": {}}), "RECORD": ",,\n".join(PACKAGE)}
    Project(site).write(PACKAGE | {f"pkg-1.dist-info/{name}": text for name, text in record.items()})


def editable_finder(folder):
    """Source that finds `pkg` in a folder of another name, as the import hook of an editable install does."""
    return f"""
import sys
from importlib.machinery import PathFinder
from importlib.util import spec_from_file_location

class Editable:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return spec_from_file_location(name, {str(folder / "__init__.py")!r})
        return PathFinder.find_spec(name, [{str(folder)!r}]) if name.startswith("pkg.") else None

sys.meta_path.append(Editable)
"""
