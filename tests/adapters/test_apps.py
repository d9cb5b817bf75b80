"""`asgi:`, `wsgi:` and `serve`: starting, cleaning and stopping an app, and which code it is."""

import shlex
import sys

import psutil
import pytest

from oracle import Crashed, OracleError, Side, compare
from oracle.adapter import observed
from oracle.adapters.apps.served import Served
from tests.environments.projects import Project, wheel

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
GET, POST = {"path": "/"}, {"method": "POST", "path": "/"}
# The app answers with what the function `answer` gives. Run as a script, it is a server.
WSGI = """
import os, sys
posts = []
def app(environ, start_response):
    if environ["REQUEST_METHOD"] == "POST":
        posts.append(1)
    body = str(answer(environ)).encode()
    start_response("200 OK", [("location", f"http://localhost:{environ['SERVER_PORT']}/".replace(":80/", "/"))])
    return [body]
if __name__ == "__main__":
    from wsgiref.simple_server import make_server
    make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
"""
LIFESPAN = """
async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        scope["state"]["word"] = b"ready"
        STARTUP
        await receive()
        open("stopped", "w").close()
        return await send({"type": "lifespan.shutdown.complete"})
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": scope["state"]["word"]})
"""
PYTHON = shlex.quote(sys.executable)


def wsgi(answer="len(posts)", before=""):
    return f"{before}\ndef answer(environ):\n    return {answer}\n{WSGI}"


def write(folder, **modules):
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(source)


def served(script, suffix="", **settings):
    return Side(f"http://127.0.0.1:{{port}}{suffix}", serve=f"{PYTHON} {script} {{port}}", **settings)


@pytest.fixture
def project(folder, monkeypatch):
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(folder / "cache"))
    monkeypatch.chdir((made := Project(folder / "project")).path)
    return made


def test_the_lifespan_starts_before_the_first_request_and_ends_after_the_last(folder):
    write(folder, life=LIFESPAN.replace("STARTUP", 'await send({"type": "lifespan.startup.complete"})'))
    assert compare("asgi:life:app", lambda case: b"ready", inputs=[GET]).status == "agree"
    assert (folder / "stopped").exists()


@pytest.mark.parametrize(
    ("startup", "said"),
    [
        ('await send({"type": "lifespan.startup.failed", "message": "no database"})', "failed: no database"),
        ("{}['url']", "failed: KeyError: 'url'"),
        ("await receive()", "did not end within 0.2 s"),
    ],
)
def test_an_app_that_does_not_start_is_an_error(folder, startup, said):
    write(folder, life=LIFESPAN.replace("STARTUP", startup))
    with pytest.raises(OracleError, match=f"startup {said}"):
        compare(Side("asgi:life:app", options={"start_timeout": 0.2}), repr, inputs=[GET])


def test_an_app_of_the_other_interface_is_an_error(folder):
    write(folder, old=wsgi())
    with pytest.raises(OracleError, match="wsgi: for Flask"):
        compare("asgi:old:app", repr, inputs=[GET])


def test_a_factory_and_a_path_may_follow_the_name(folder):
    write(folder, old=wsgi("environ['RAW_URI']", "def make(): return app"))
    result = compare("wsgi:old.py:make()/a/{b}", lambda case: b"/a/%2F", inputs=[{"b": "/"}])
    assert result.status == "agree"


def test_an_app_under_two_names_is_hollow(folder):
    write(folder, old=wsgi(), other="from old import app as application")
    assert compare("wsgi:other:application", "wsgi:old:app", inputs=[GET, POST]).status == "hollow"


def test_single_requests_share_one_state_in_their_order(folder):
    write(folder, old=wsgi())
    inputs = [POST | {"query": {"n": n}} for n in range(1, 200)]
    assert compare("wsgi:old:app", lambda case: b"%d" % case["query"]["n"], inputs=inputs, jobs=2).status == "agree"


def test_each_sequence_starts_clean_and_shrinks_to_its_fewest_requests(folder):
    write(folder, old=wsgi(), new=wsgi("min(len(posts), 2)"))
    inputs = {"a": [POST, POST], "b": [POST, GET, POST], "c": [GET, POST, POST, GET, POST, POST]}
    [finding] = compare("wsgi:new:app", "wsgi:old:app", inputs=inputs).findings
    assert (finding.cases, finding.example.input.count("POST"), finding.example.input.count("{")) == (("c",), 3, 3)


KEEPS_A_TABLE = """
import os, sqlite3
def count(environ):
    with sqlite3.connect(os.environ["DB"], timeout=9) as db:
        db.execute("create table if not exists posts (n)")
        db.execute("insert into posts values (1)")
        return db.execute("select count(*) from posts").fetchone()
"""


def test_two_apps_that_write_one_database_are_an_error(folder):
    write(folder, old=wsgi("bool(count(environ))", KEEPS_A_TABLE), new=wsgi("count(environ) > ()", KEEPS_A_TABLE))
    sides = [Side(f"wsgi:{name}:app", env={"DB": "app.db"}) for name in ("new", "old")]
    with pytest.raises(OracleError, match=r"shares app\.db with another side"):
        compare(*sides, inputs=[POST])


@pytest.mark.parametrize(
    ("answer", "before", "why"),
    [
        ("count(environ)", KEEPS_A_TABLE, "it keeps state in new.db"),
        ("1", "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", "thread"),
    ],
    ids=["a file", "a thread"],
)
def test_requests_are_not_repeated_where_a_restart_would_not_undo_them(folder, answer, before, why):
    write(folder, old=wsgi("'other'"), new=wsgi(answer, before))
    result = compare(Side("wsgi:new:app", env={"DB": "new.db"}), "wsgi:old:app", inputs=[[POST, POST, GET]])
    assert result.findings[0].example.input.count("{") == 3
    assert any(why in note for note in result.comparisons[0].notes)


@pytest.mark.soak
def test_two_flask_apps_that_hide_different_exceptions_disagree(folder):
    source = "import flask\napp = flask.Flask('app')\napp.get('/')(lambda: %s)"
    write(folder, old=source % "1 / 0", new=source % "{}[0]")
    [finding] = compare("wsgi:new:app", "wsgi:old:app", inputs=[GET], no_shrink=True).findings
    assert "response['exception']" in finding.title


def test_coverage_counts_what_every_fork_and_thread_ran(folder):
    lines = "pass", "def b():\n    return 2", "def c():\n    return 3", "def d():\n    return 4"
    answer = "ThreadPoolExecutor().submit(globals()[environ['PATH_INFO'][1:]]).result()"
    source = wsgi(answer, "\n".join([*lines, "from concurrent.futures import ThreadPoolExecutor"]))
    write(folder, old=source, new=source)
    inputs = [[POST | {"path": "/b"}], [POST | {"path": "/d"}]]
    [file] = compare("wsgi:new:app", "wsgi:old:app", inputs=inputs, cov="new").comparisons[0].coverage.files
    assert [line for line in file.missing.split(", ") if line in ("3", "5", "7")] == ["5"]


@pytest.mark.soak
def test_a_search_finds_a_word_in_a_module_that_the_app_imports_late(folder):
    late = "def f(query):\n    return query == 'q=tangerine'"
    write(folder, old=wsgi("False"), new=wsgi("__import__('late').f(environ['QUERY_STRING'])"), late=late)
    result = compare("wsgi:new:app", "wsgi:old:app", inputs=[{"path": "/", "query": "q=a"}], search=2)
    assert "tangerine" in result.findings[0].example.input


@pytest.mark.parametrize(
    "side", [lambda at: f"wsgi:main:app{at}", lambda at: served("main.py", at)], ids=["wsgi", "serve"]
)
def test_a_revision_runs_its_own_modules_even_where_todays_come_first_on_the_path(project, side):
    source = wsgi("inner.WORD", f"import sys; sys.path.insert(0, {str(project.path)!r}); import inner")
    project.commit({"main.py": source, "inner.py": "WORD = 'old'"})
    project.write({"inner.py": "WORD = 'new'"})
    [finding] = compare(side(""), side("@git=main"), inputs=[GET], no_shrink=True).findings
    assert "new" in finding.example.subject.summary
    assert "old" in finding.example.reference.summary


@pytest.mark.soak
def test_an_app_imports_the_release_that_pip_names(project, folder):
    project.write({"main.py": wsgi("pkg.WORD", "import pkg")})
    releases = [wheel(folder, version, {"pkg/__init__.py": f"WORD = {version}"}) for version in "12"]
    result = compare(*(f"wsgi:main:app@pip={release}" for release in releases), inputs=[GET], no_shrink=True)
    assert result.counts.disagreed == 1


def test_a_served_app_agrees_with_the_same_app_inside_the_worker(folder):
    write(folder, old=wsgi())
    assert compare(served("old.py"), "wsgi:old:app", inputs=[POST, GET, POST | {"body": 1}]).status == "agree"


@pytest.mark.soak
def test_a_server_is_started_anew_for_each_try_of_a_shrinking_sequence(folder):
    write(folder, old=wsgi(), new=wsgi("min(len(posts), 1)"))
    [finding] = compare(served("new.py"), "wsgi:old:app", inputs=[[POST, GET, POST]]).findings
    assert finding.example.input.count("{") == 2


def test_a_server_that_dies_is_started_again_and_none_is_left(folder):
    write(folder, old=wsgi("os._exit(1) if posts else os.getpid()"))
    side = Served(f"sh -c {shlex.quote(f'{PYTHON} -S old.py {{port}}; exit 1')}")
    side.setup()
    first = int(side.run(GET))
    with pytest.raises(Crashed):
        side.run(POST)
    second = psutil.Process(int(side.run(GET)))
    side.teardown()
    observed.clear()
    assert second.pid != first
    assert not second.is_running() or second.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("command", "url", "said"),
    [
        ("server --port 8000", "http://localhost:{port}", "has no {port}"),
        ("server {port}", "http://localhost:8000", "does not lead to its own server"),
        (
            "sh -c 'echo no database; exit 3' {port}",
            "http://localhost:{port}",
            r"status 3 as it started\n.*no database",
        ),
        ("sh -c 'sleep 60' {port}", "http://localhost:{port}", "did not listen on localhost:.* within 0.3 s"),
    ],
)
def test_a_server_that_cannot_be_the_sides_own_is_an_error(command, url, said):
    with pytest.raises(OracleError, match=said):
        Served(command, url=url, start_timeout=0.3).setup()


def test_a_server_that_outlives_its_command_is_an_error(folder):
    write(folder, old=wsgi())
    command = f"sh -c {shlex.quote(f'({PYTHON} -S old.py {{port}} &); sleep 60')}"
    with pytest.raises(OracleError, match="still listens"):
        compare(f"serve:{command}", "wsgi:old:app", inputs=[GET])


def test_two_servers_that_hold_one_database_open_are_an_error(folder):
    before = "import sqlite3; db = sqlite3.connect('app.db', 9, isolation_level=None)"
    source = wsgi("bool(db.executescript('create table if not exists t (n); insert into t values (1)'))", before)
    write(folder, old=source, new=source)
    with pytest.raises(OracleError, match=r"shares app\.db with another side"):
        compare(served("new.py"), served("old.py"), inputs=[POST])


@pytest.mark.parametrize("status", ["401 Unauthorized", "404 Not Found"])
def test_two_apps_that_turn_every_request_away_are_hollow_though_the_answers_vary(folder, status):
    for name in ("new", "old"):
        (folder / f"{name}.py").write_text(wsgi("environ['PATH_INFO']").replace("200 OK", status))
    result = compare("wsgi:new:app", "wsgi:old:app", inputs=[{"path": "/a"}, {"path": "/b"}])
    assert result.status == "hollow"
