"""Each thing that a client can see of an app's response, and each part of a request, decides the verdict.

The rows are those in which an app differs from a server. test_http.py has the rest, whose code the sides share.
"""

import pytest

from oracle import Side, compare

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
# An app does each step in turn: a dict starts the response, bytes are a piece of its body, and a function is called.
ROWS = """\
import json, os, sys

def start(status=200, **headers):
    named = [(name.rstrip("_").replace("_", "-"), value) for name, value in headers.items()]
    return {"status": status, "headers": named}

def raises(cls):
    def step():
        raise cls("no")
    return step

ERROR = [start(500, content_type="text/plain; charset=utf-8"), b"Internal Server Error"]
DIFFERENT = {
    "status": ([start(201)], [start()]),
    "a later piece of the body": ([start(), b"a", b"b"], [start(), b"a", b"c"]),
    "media type": ([start(content_type="text/html"), b"a"], [start(content_type="text/plain"), b"a"]),
    "a second cookie": ([start(set_cookie="a=1", set_cookie_="b=1")], [start(set_cookie="a=1")]),
    "the class of an exception": ([raises(KeyError)], [raises(TypeError)]),
    "an exception for a 500 that was meant": ([raises(KeyError)], ERROR),
    "an exception after the last piece": ([start(), b"a", raises(KeyError)], [start(), b"a"]),
    "two bodies that break off": ([start(), b"a", raises(KeyError)], [start(), b"a", raises(KeyError)]),
    "two apps that lack a package": ([raises(ModuleNotFoundError)], [raises(ModuleNotFoundError)]),
    "a wrong length": ([start(content_length="2"), b"a"], [start(), b"a"]),
    "a line break in a header": ([start(x="a\\r\\nb")], [start(x="a")]),
    "no response": ([], [start()]),
    "two apps that exit": ([lambda: os._exit(0)], [lambda: os._exit(0)]),
}
ALIKE = {
    "the pieces of a body": ([start(), b"a", b"", b"b"], [start(content_length="2"), b"ab"]),
    "the same exception": ([raises(KeyError)], [raises(KeyError)]),
    "a body that a 204 cannot have": ([start(204), b"a"], [start(204)]),
    "what is printed": ([lambda: os.write(1, b"a"), start()], [start()]),
    "own address": ([start(201, location="http://localhost/a")], [start(201, location="/a")]),
}

def steps(method, path, query, header, body):
    if row := (DIFFERENT | ALIKE).get(path[1:]):
        return row[int(os.environ["SIDE"])]
    return [start(), json.dumps([method, path, query, header, body.decode("latin-1")]).encode()]

async def asgi(scope, receive, send):
    assert scope["type"] == "http"
    header, body, started = dict(scope["headers"])[b"x-part"].decode(), (await receive())["body"], False
    for step in steps(scope["method"], scope["path"], scope["query_string"].decode(), header, body):
        if isinstance(step, dict):
            started, headers = True, [(name.encode(), value.encode()) for name, value in step["headers"]]
            await send({"type": "http.response.start", "status": step["status"], "headers": headers})
        elif isinstance(step, bytes):
            await send({"type": "http.response.body", "body": step, "more_body": True})
        else:
            step()
    if started:
        await send({"type": "http.response.body"})

def wsgi(environ, start_response):
    path, body = environ["PATH_INFO"].encode("latin-1").decode(), environ["wsgi.input"].read()
    for step in steps(environ["REQUEST_METHOD"], path, environ["QUERY_STRING"], environ["HTTP_X_PART"], body):
        if isinstance(step, dict):
            start_response(f"{step['status']} Fine", step["headers"])
        elif isinstance(step, bytes):
            yield step
        else:
            step()
"""


@pytest.fixture
def rows(folder):
    (folder / "rows.py").write_text(ROWS)
    exec(ROWS, names := {})
    return names


def side(kind, number):
    options = {"headers": {"x-part": "1"}, "reset": {"path": "/"}}  # With a reset, findings are not rerun.
    return Side(f"{kind}:rows:{kind}", env={"SIDE": str(number)}, options=options)


@pytest.mark.parametrize("kinds", [("asgi", "wsgi"), ("wsgi", "asgi")], ids="-".join)
def test_each_difference_in_a_response_is_found(rows, kinds):
    inputs = {row: {"method": "PUT", "path": f"/{row}"} for row in rows["DIFFERENT"] | rows["ALIKE"]}
    result = compare(*map(side, kinds, (0, 1)), inputs=inputs)
    assert {case for finding in result.findings for case in finding.cases} == set(rows["DIFFERENT"])


@pytest.mark.parametrize("kind", ["asgi", "wsgi"])
def test_each_part_of_a_case_reaches_the_app(rows, kind):
    case = {"method": "PATCH", "path": "/é%2F..", "query": "a=%26&a=", "headers": {"x-part": "2"}, "body": b"\xff\r\n"}
    expected = rows["steps"]("PATCH", "/é/..", "a=%26&a=", "2", b"\xff\r\n")[1]
    assert compare(side(kind, 0), lambda case: expected, inputs=[case]).status == "agree"
