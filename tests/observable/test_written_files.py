"""Files that a side writes are part of its answer."""

import json
import re
import subprocess
import sys
from textwrap import indent

import pytest

from tests.support import last_report, oracle

pytestmark = pytest.mark.integration

# A side has only the helpers and imports that it uses, since imports are most of what it costs.
MODULES = "ctypes", "functools", "logging", "os", "shutil", "sqlite3", "subprocess", "tempfile", "time"
HELPERS = """
def in_c(path, text):
    libc = ctypes.CDLL(None)
    file = libc.creat(os.fsencode(path), 0o666)
    libc.write(file, text.encode(), len(text))
    libc.close(file)

def atomically(path, text):
    file, draft = tempfile.mkstemp(dir=path.parent)
    os.write(file, text.encode()); os.close(file); os.replace(draft, path)

def insert(path, text):
    with sqlite3.connect(path) as db:
        db.execute("create table t (x)"); db.execute("insert into t values (?)", [text])

WORK = tempfile.TemporaryDirectory()

@functools.cache
def table():
    os.mkdir("made"); Path("made/table").write_text("filled once")
    return Path("made/table")
"""
WRITE = "p.write_text(name)"

# What the reference does, and what a subject that must be caught does. `p` is out/NAME, and `mine` the user's file.
DIFFERENCES = {
    "content": (WRITE, "p.write_text('wrong')"),
    "content of a returned path": (f"{WRITE}; return p", "p.write_text('wrong'); return p"),
    "nothing written": (f"{WRITE}; return p", "return p"),
    "one file for all cases": ("Path('x').write_text(name)", "Path('x').write_text('a')"),
    "written only if absent": ("p.exists() or p.write_text(name)", "p.exists() or p.write_text('wrong')"),
    "name": (WRITE, "p.with_suffix('.x').write_text(name)"),
    "copy": ("shutil.copy(mine, p)", "shutil.copy('cases.txt', p)"),
    "replace": ("atomically(p, name)", "atomically(p, 'wrong')"),
    "append": ("open(mine, 'a').write(name)", "open(mine, 'a').write('wrong')"),
    "edit in place": ("mine.write_text(mine.read_text() + name)", "mine.write_text(name)"),
    "deletion": ("mine.unlink()", "pass"),
    "deleted folder": ("shutil.rmtree('out')", "mine.unlink()"),
    "rename": ("mine.rename(p)", "shutil.copy(mine, p)"),
    "mode": (f"{WRITE}; p.chmod(0o600)", f"{WRITE}; p.chmod(0o666)"),
    "link": ("p.symlink_to('mine')", "p.symlink_to('other')"),
    "empty folder": ("p.mkdir()", "pass"),
    "sqlite": ("insert(p, name)", "insert(p, 'wrong')"),
    "native code": ("in_c(p, name); return p", "in_c(p, 'wrong'); return p"),
    "native code, nothing written": ("in_c(p, name); return str(p)", "return str(p)"),
    "native code, only if absent": (
        "p.exists() or in_c(p, name); return p",
        "p.exists() or in_c(p, name.replace('a', '')); return p",
    ),
    "child process": ("subprocess.run(['cp', mine, p])", "subprocess.run(['cp', 'cases.txt', p])"),
    "shell": ("os.system(f'echo {name} > {p}')", "os.system(f'echo wrong > {p}')"),
    "before an error": (f"{WRITE}; assert name != 'b'", "p.write_text(name.replace('b', '')); assert name != 'b'"),
}
SAME_FILES = {
    "a draft that is moved into place": (WRITE, "atomically(p, name)"),
    "temporary files": ("pass", "with tempfile.TemporaryDirectory() as d: Path(d, name).write_text(d)"),
    "a temporary folder made on import": ("pass", "Path(WORK.name, name).write_text(name)"),
    "a file that is removed again": ("pass", f"{WRITE}; p.unlink()"),
    "a log": ("pass", "logging.basicConfig(filename='run.txt', format='%(asctime)s'); logging.error(name)"),
    "a cache folder": ("pass", "os.makedirs('.cache', exist_ok=True); Path('.cache/x').write_text(str(time.time()))"),
    "a file made on first use": ("return name + table().read_text()",) * 2,
}


def _project(folder):
    (folder / "out").mkdir()
    (folder / "out/mine").write_text("the user's")
    (folder / "cases.txt").write_text("a\nb\nc\n")


def _functions(folder, **bodies):
    start = "p, mine = Path('out', name), Path('out/mine')"
    used = set(re.findall(r"\w+", " ".join(bodies.values())))
    helpers = "\n".join(each for each in HELPERS.split("\n\n") if re.search(r"(\w+)(\(| =)", each)[1] in used)
    for name, body in bodies.items():
        code = indent(f"{start}\n{body}\nreturn name", "    ")
        source = f"{helpers}\ndef f(name):\n{code}\n"
        imports = "".join(f"import {module}\n" for module in MODULES if f"{module}." in source)
        (folder / f"{name}.py").write_text(f"{imports}from pathlib import Path\n{source}")


def _compare(folder, subject, reference, *options):
    done = oracle("compare", subject, reference, "--cases", "cases.txt", "--no-shrink", *options, cwd=folder)
    assert "NameError" not in done.stdout
    return done


def _assert_files_differ(done, folder):
    assert done.returncode == 1, done.stdout + done.stderr
    findings = last_report(folder)["comparisons"][0]["findings"]
    assert all("files[" in json.dumps(finding) for finding in findings), done.stdout
    assert "flaky" not in done.stdout


@pytest.mark.parametrize(("right", "wrong"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_function_is_held_to_what_it_writes(tmp_path, right, wrong):
    _project(tmp_path)
    _functions(tmp_path, old=right, same=right, new=wrong)
    _assert_files_differ(_compare(tmp_path, "new:f", "old:f"), tmp_path)
    control = _compare(tmp_path, "same:f", "old:f", "--name", "new:f vs old:f")
    assert control.returncode == 0, control.stdout + control.stderr
    assert (tmp_path / "out/mine").read_text().startswith("the user's")


@pytest.mark.parametrize(("old", "new"), SAME_FILES.values(), ids=SAME_FILES)
def test_housekeeping_is_no_difference(tmp_path, old, new):
    _project(tmp_path)
    _functions(tmp_path, old=old, new=new)
    done = _compare(tmp_path, "new:f", "old:f")
    assert done.returncode == 0, done.stdout + done.stderr


COMMANDS = {
    "content": ('echo "$n" > "$1/$n"', 'echo wrong > "$1/$n"'),
    "nothing written": ('echo "$n" > "$1/$n"', ":"),
    "only a later case writes": ('[ $n != c ] || echo c > "$1/c"', '[ $n != c ] || echo wrong > "$1/c"'),
    "deletion": ('rm "$1/mine"', ":"),
    "rename": ('mv "$1/mine" "$1/$n"', 'cp "$1/mine" "$1/$n"'),
    "mode": ('chmod 600 "$1/mine"', 'chmod 640 "$1/mine"'),
    "link": ('ln -s mine "$1/$n"', 'ln -s other "$1/$n"'),
    "mode in its own folder": ("touch x; chmod 600 x", "touch x; chmod 640 x"),
    "empty folder": ('mkdir "$1/$n"', ":"),
}


def _scripts(folder, **bodies):
    for name, body in bodies.items():
        (folder / f"{name}.sh").write_text(f"set -e; n=$(cat); {body}; echo $n\n")


@pytest.mark.parametrize(("right", "wrong"), COMMANDS.values(), ids=COMMANDS)
def test_a_command_is_held_to_what_it_writes_in_a_folder_on_its_line(tmp_path, right, wrong):
    _project(tmp_path)
    _scripts(tmp_path, old=right, same=right, new=wrong)
    _assert_files_differ(_compare(tmp_path, "cmd:sh new.sh ./out", "cmd:sh old.sh ./out", "--name", "x"), tmp_path)
    control = _compare(tmp_path, "cmd:sh same.sh ./out", f"cmd:sh old.sh {tmp_path}/out", "--name", "x")
    assert control.returncode == 0, control.stdout + control.stderr
    assert (tmp_path / "out/mine").read_text() == "the user's"


def test_two_commands_may_each_have_an_output_of_their_own(tmp_path):
    _project(tmp_path)
    _scripts(tmp_path, old='echo $n > "$1"', new='echo wrong > "$1"')
    reference = f"cmd:sh old.sh {tmp_path}/first"
    _assert_files_differ(_compare(tmp_path, f"cmd:sh new.sh {tmp_path}/second", reference, "--name", "x"), tmp_path)
    assert _compare(tmp_path, f"cmd:sh old.sh {tmp_path}/second", reference, "--name", "x").returncode == 0


WORKER = """
import json, sys
print(json.dumps({{"protocol": 1, "name": "w", "version": "1"}}), flush=True)
for request in map(json.loads, sys.stdin):
    name = request["input"]
    {}
    print(json.dumps({{"id": request["id"], "output": {}}}), flush=True)
"""


@pytest.mark.parametrize(("output", "line"), [("'out/' + name", ""), ("name", "out")], ids=["returned", "on its line"])
@pytest.mark.parametrize("wrong", ["open('out/' + name, 'w').write('wrong')", "pass"])
def test_a_worker_is_held_to_what_it_writes(tmp_path, output, line, wrong):
    _project(tmp_path)
    right = "open('out/' + name, 'w').write(name)"
    for name, body in {"old": right, "same": right, "new": wrong}.items():
        (tmp_path / f"{name}.py").write_text(WORKER.format(body, output))
    new, same, old = (f"worker:{sys.executable} {name}.py {line}" for name in ("new", "same", "old"))
    _assert_files_differ(_compare(tmp_path, new, old), tmp_path)
    control = _compare(tmp_path, same, old)
    assert control.returncode == 0, control.stdout + control.stderr


def test_many_workers_that_write_one_path_never_see_each_others_content(tmp_path):
    _project(tmp_path)
    (tmp_path / "cases.txt").write_text("".join(f"n{number}\n" for number in range(60)))
    body = "time.sleep(0.01); open('x', 'x').write(name{}); time.sleep(0.002)"
    _functions(tmp_path, old=body.format(""), new=body.format(".replace('n41', '')"))
    assert _compare(tmp_path, "new:f", "old:f", "-j", "3").returncode == 1
    assert [finding["cases"] for finding in last_report(tmp_path)["comparisons"][0]["findings"]] == [["cases.txt:42"]]


def test_what_the_last_run_left_does_not_answer_for_this_one(tmp_path):
    _project(tmp_path)
    right, wrong = DIFFERENCES["written only if absent"]
    _functions(tmp_path, old=right, new=wrong)
    assert [_compare(tmp_path, "new:f", "old:f").returncode for _ in range(2)] == [1, 1]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a", "b", "c", "mine"]


def test_the_finding_says_how_to_leave_a_file_out_and_that_works(tmp_path):
    _project(tmp_path)
    _functions(tmp_path, old="pass", new="open('trace', 'a').write(str(time.time()))")
    assert """--ignore "files['trace']\"""" in _compare(tmp_path, "new:f", "old:f").stdout
    assert _compare(tmp_path, "new:f", "old:f", "--ignore", "files['trace']").returncode == 0


def test_waiting_for_a_slow_writer_is_no_timeout(tmp_path):
    _project(tmp_path)
    (tmp_path / "cases.txt").write_text("a\nb\n")
    _functions(tmp_path, **dict.fromkeys(("old", "new"), f"{WRITE}; time.sleep(1.2)"))
    done = _compare(tmp_path, "new:f", "old:f", "--timeout", "2")
    assert done.returncode == 0, done.stdout


def test_a_file_written_beside_the_input_file_is_compared(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text("a")
    write = "def {}(path): return path.with_suffix('.out').write_text({!r})\n"
    (tmp_path / "m.py").write_text(write.format("old", "right") + write.format("new", "wrong"))
    _assert_files_differ(
        oracle("compare", "m:new", "m:old", "--corpus", "corpus", "--read", "path", cwd=tmp_path), tmp_path
    )


def test_a_revision_that_writes_the_same_in_its_own_folder_agrees(tmp_path):
    _project(tmp_path)
    _functions(tmp_path, m=WRITE)
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    _functions(tmp_path, m="atomically(p, name)")
    done = _compare(tmp_path, "m:f", "m:f@git=HEAD")
    assert done.returncode == 0, done.stdout + done.stderr
    _functions(tmp_path, m="p.write_text('wrong')")
    _assert_files_differ(_compare(tmp_path, "m:f", "m:f@git=HEAD"), tmp_path)


@pytest.mark.parametrize("row", ["sqlite", "native code", "child process"])
def test_failing_cleanly_rules_out_writes_that_python_does_not_make_itself(tmp_path, row):
    _project(tmp_path)
    _functions(tmp_path, m=DIFFERENCES[row][0])
    done = oracle("check", "m:f", "--cases", "cases.txt", "--fails-cleanly", "--no-shrink", cwd=tmp_path)
    assert done.returncode == 1
    assert "writes outside its scratch folder" in done.stdout


def test_a_golden_holds_the_files_of_a_side_that_returns_nothing(tmp_path):
    _project(tmp_path)
    _functions(tmp_path, m="p.mkdir(); (p / 'x').write_text(name); return")
    assert _compare(tmp_path, "m:f", "golden:gold", "--update").returncode == 0
    assert _compare(tmp_path, "m:f", "golden:gold").returncode == 0
    _functions(tmp_path, m="p.mkdir(); (p / 'x').write_text('wrong'); return")
    _assert_files_differ(_compare(tmp_path, "m:f", "golden:gold"), tmp_path)


def test_a_side_that_writes_is_given_no_invented_paths(tmp_path):
    _project(tmp_path)
    (tmp_path / "cases.txt").write_text("report\n")
    _functions(tmp_path, old="Path('out', name.replace('/', '')).touch()", new="pass")
    done = oracle("compare", "new:f", "old:f", "--cases", "cases.txt", cwd=tmp_path)
    assert done.returncode == 1
    assert "given cases are not shrunk" in done.stdout
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["mine", "report"]


def test_a_mutant_is_caught_by_what_it_writes_and_by_nothing_else(tmp_path):
    (tmp_path / "cases.json").write_text("[1, 2]")
    for name in ("impl", "ref"):
        (tmp_path / f"{name}.py").write_text("def f(x):\n    x += 0\n    print(x, file=open('out', 'w'), flush=True)\n")
    done = oracle("mutate", "impl:f", "ref:f", "--cases", "cases.json", "--source", "impl.py:2", cwd=tmp_path)
    assert "caught 1 of 2 mutants" in done.stdout, done.stdout + done.stderr


def test_a_search_gives_a_side_that_writes_no_invented_paths(tmp_path):
    _project(tmp_path)
    (tmp_path / "cases.txt").write_text("report\n")
    _functions(tmp_path, old="Path('out', name.replace('/', '')).touch()", new="pass")
    done = oracle("compare", "new:f", "old:f", "--cases", "cases.txt", "--search", "0.5s", cwd=tmp_path)
    assert done.returncode == 1
    assert "the search could not be done: a side writes files" in done.stdout
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["mine", "report"]
