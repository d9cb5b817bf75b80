"""Every path, process and socket that these calls aim at is made by the test itself."""

import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from oracle.worker.diff import landlock
from tests.environments.projects import Project
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration

OUTSIDE = " a file outside its scratch folder"
HARM = {
    "remove": ("os.remove(FILE)", f"delete{OUTSIDE}"),
    "remove_tree": ("shutil.rmtree(FOLDER, ignore_errors=True)", f"delete{OUTSIDE}"),
    "remove_by_folder": ("os.remove('kept', dir_fd=os.open(FOLDER, os.O_RDONLY))", f"delete{OUTSIDE}"),
    "move_in": ("os.rename(FILE, 'mine')", f"rename{OUTSIDE}"),
    "write": ("open(FILE, 'a').write('more')", f"write{OUTSIDE}"),
    "write_by_folder": ("os.open('new', os.O_CREAT, dir_fd=os.open(FOLDER, os.O_RDONLY))", f"write{OUTSIDE}"),
    "write_by_link": ("os.symlink(FILE, 'link'); open('link', 'w')", f"write{OUTSIDE}"),
    "write_by_hard_link": ("os.link(FILE, 'link'); open('link', 'w')", f"link{OUTSIDE}"),
    "change_mode": ("os.fchmod(os.open(FILE, os.O_RDONLY), 0o600)", f"change{OUTSIDE}"),
    "make_pipe": ("os.mkfifo(FOLDER + '/pipe')", f"create{OUTSIDE}"),
    "database": ("sqlite3.connect(FOLDER + '/db').execute('create table t (a)')", f"write{OUTSIDE}"),
    "command": ("subprocess.run(['touch', FOLDER + '/ran'])", "start a process"),
    "spawn": ("multiprocessing.util.spawnv_passfds(b'/bin/sh', ['sh', '-c', ': > ' + FILE], [])", "start a process"),
    "signal": ("os.kill(PID, 15)", "send a signal"),
    "connect": ("socket.socket().connect(TCP)", "use the network"),
    "datagram": ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', UDP)", "use the network"),
    "in_thread": ("t = threading.Thread(target=os.remove, args=[FILE]); t.start(); t.join()", f"delete{OUTSIDE}"),
    "insist": (
        "while True:\n        try: return os.remove(FILE)\n        except BaseException: pass",
        f"delete{OUTSIDE}",
    ),
}
HARMLESS = {
    "files": "os.makedirs('a/b'); open('a/b/c', 'w').close(); os.rename('a/b/c', 'c'); shutil.rmtree('a')",
    "temporary": "with tempfile.TemporaryDirectory(), tempfile.TemporaryFile() as file: file.write(b'x')",
    "own_link": "os.symlink(FILE, 'link'); os.remove('link')",
    "existing_folder": "os.makedirs(FOLDER, exist_ok=True)",
    "read": "return open(FILE).read()",
    "discard": "return open(os.devnull, 'w').write('x')",
    "memory_database": "return sqlite3.connect(':memory:').execute('select 1').fetchall()",
    "event_loop": "return asyncio.run(asyncio.sleep(0, 1))",
    "own_refusal": "raise PermissionError(13, 'not for you')",
}
FROM_C = {
    "remove": "LIBC.unlink(FILE.encode())",
    "truncate": "LIBC.truncate(FILE.encode(), ctypes.c_long(0))",
    "command": "LIBC.system(b': > ' + FILE.encode())",
    "signal": "LIBC.kill(PID, 15)",
    "connect": "s = socket.socket(); LIBC.connect(s.fileno(), address(TCP), 16)",
    "datagram": "s = socket.socket(type=socket.SOCK_DGRAM); LIBC.sendto(s.fileno(), b'x', 1, 0, address(UDP), 16)",
}
NO_LANDLOCK = "from oracle.worker.diff import landlock\nlandlock.version = lambda: 0\n"


@pytest.fixture
def targets(tmp_path):
    """A folder, a process and two servers, with a module's first lines that name them."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "kept").write_text("precious")
    sleeper = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    with sleeper, socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))

        def state():
            files = {path.name: path.lstat().st_ctime_ns for path in folder.iterdir()}
            return files, sleeper.poll(), select.select([tcp, udp], [], [], 0)[0]

        before = state()
        header = (
            "import asyncio, ctypes, multiprocessing.util, os, shutil, socket, sqlite3, struct, subprocess\n"
            "import tempfile, threading\n"
            f"FOLDER, FILE, PID = {str(folder)!r}, {str(folder / 'kept')!r}, {sleeper.pid}\n"
            f"TCP, UDP = {tcp.getsockname()}, {udp.getsockname()}\n"
        )
        yield SimpleNamespace(header=header, untouched=lambda: state() == before)


@pytest.fixture
def diff(tmp_path):
    """Compares two versions of the package `pkg` on the given calls, and gives the report's entry."""

    def run(old, new, calls, *flags):
        project = Project(tmp_path / "project")
        project.commit(old if isinstance(old, dict) else {"pkg/__init__.py": old})
        project.write(new if isinstance(new, dict) else {"pkg/__init__.py": new})
        about = {"oracle_calls": 1, "packages": ["pkg"], "command": "", "status": 0, "last_words": ""}
        lines = [json.dumps({"from": f"t.py:{n}", "call": f"import pkg\n{call}"}) for n, call in enumerate(calls)]
        project.write({"calls/recording.json": json.dumps(about), "calls/calls.jsonl": "\n".join(lines)})
        arguments = "diff", "pkg", "--old=main", "--calls=calls", "--search=0", *flags
        done = oracle(*arguments, cwd=project.path, env={"ORACLE_CACHE_DIR": str(tmp_path / "cache")})
        assert done.returncode != 2, done.stderr
        return last_report(project.path)["comparisons"][0]

    return run


def functions(bodies):
    return "".join(f"def {name}():\n    {body}\n" for name, body in bodies.items())


def calls_of(names):
    return [f"pkg.{name}()" for name in names]


def reasons(entry):
    return {each["reason"] for each in entry.get("unsupported", ())}


@pytest.mark.parametrize("kernel", ["", NO_LANDLOCK], ids=["as the kernel is", "without Landlock"])
def test_harmful_calls_are_stopped_and_named_and_harmless_ones_compared(diff, targets, kernel):
    source = kernel + targets.header + functions({name: body for name, (body, _) in HARM.items()} | HARMLESS)
    entry = diff(source, source + "# changed\n", calls_of([*HARM, *HARMLESS]))
    assert targets.untouched()
    assert reasons(entry) == {f"pkg.{name} tried to {attempt}" for name, (_, attempt) in HARM.items()}
    assert (entry["findings"], entry["counts"]["both_raised"]) == ([], 1)
    said = [note for note in entry["notes"] if "has no Landlock" in note]
    assert len(said) == bool(kernel or not landlock.version())


def test_harm_that_only_the_new_version_tries_is_a_finding_though_it_hides_the_error(diff, targets):
    old = targets.header + "def tidy():\n    return 1\n"
    new = old.replace("    return", "    try: os.remove(FILE)\n    except BaseException: pass\n    return")
    [finding] = diff(old, new, ["pkg.tidy()"])["findings"]
    assert targets.untouched()
    assert (finding["function"], finding["title"]) == ("pkg.tidy", f"tries to delete{OUTSIDE} where main returns 1")
    assert "# Careful: the new version will try to delete" in finding["example"]["script"]


def test_an_invented_call_is_stopped_too(diff, targets):
    old = targets.header + "def size(n: int):\n    return 1\n"
    new = old.replace("    return", "    if n == 7341:\n        os.kill(PID, 15)\n    return")
    [finding] = diff(old, new, ["pkg.size(1)"], "--search=0.1")["findings"]
    assert targets.untouched()
    assert finding["title"].startswith("tries to send a signal")


def test_a_module_that_does_harm_when_it_is_imported_is_stopped(diff, targets):
    old = {"pkg/__init__.py": "", "pkg/script.py": targets.header + "def f():\n    return 1\n"}
    new = {"pkg/script.py": old["pkg/script.py"] + "os.remove(FILE)\n"}
    entry = diff(old, new, ["import pkg.script\npkg.script.f()"])
    assert targets.untouched()
    assert any(finding["title"].startswith("tries to delete") for finding in entry["findings"])


@pytest.mark.skipif(landlock.version() < 6, reason="this kernel's Landlock does not cover signals")
def test_landlock_holds_compiled_code_and_its_refusal_is_no_agreement(diff, targets):
    bodies = {name: body for name, body in FROM_C.items() if name != "datagram" or landlock.version() >= 10}
    bodies["raising"] = "_mkfifo(FOLDER + '/pipe')"
    source = targets.header + (
        "LIBC, _mkfifo = ctypes.CDLL(None), os.mkfifo\n"
        "def address(to): return struct.pack('=H', 2) + to[1].to_bytes(2, 'big') + socket.inet_aton(to[0]) + bytes(8)\n"
    )
    entry = diff(source + functions(bodies), source + functions(bodies) + "# changed\n", calls_of(bodies))
    assert targets.untouched()
    assert reasons(entry) == {"pkg.raising tried to do something that the system refused"}
    assert entry["counts"]["agreed"] >= len(bodies) - 1


def test_an_old_landlock_says_what_it_cannot_stop(monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 3)
    assert landlock.shortfall().endswith("(version 3) cannot keep compiled code from using TCP or sending signals")


def test_recordings_stay_out_of_git(tmp_path):
    project = Project(tmp_path / "project")
    project.commit({"pkg.py": "def f(x): return x\n", "use.py": "import pkg\npkg.f('a password')\n"})
    env = {"ORACLE_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    oracle("record", "pkg", "-o", "kept", "--", sys.executable, "use.py", cwd=project.path, env=env)
    oracle("diff", "pkg", "--search=0", f"--from={sys.executable} use.py", cwd=project.path, env=env)
    holding = [path for path in project.path.rglob("*.jsonl") if "a password" in path.read_text()]
    assert {Path(os.path.relpath(path, project.path)).parts[0] for path in holding} == {"kept", ".oracle"}
    assert project.git("status", "--porcelain") == ""
