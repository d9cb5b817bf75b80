import base64
import json
import re
import sys
from contextlib import ExitStack

import pytest

from oracle import Crashed, Failed, OracleError, Rejected, Unsupported, context
from oracle.adapters.http import Http
from oracle.support.secrets import Secrets, hide_in_url
from tests.adapters.server import serving
from tests.adapters.sides import running

pytestmark = pytest.mark.integration
TOKEN = "s3cr3t/t0ken+="


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def start(server):
    with ExitStack() as stack:
        yield lambda path="", **options: stack.enter_context(running(Http(server.url + path, **options)))


JSON = "application/json"
RECORD = {"method": "PUT", "path": "/a b?x=1", "query": {"q": ["&", 2], "t": True}, "body": [1]}


@pytest.mark.parametrize(
    ("path", "case", "request_seen"),
    [
        ("/api", "é\r\n", ["POST", "/api", None, "é\r\n"]),
        ("/api", {"a": 1}, ["POST", "/api", JSON, '{"a": 1}']),
        ("/api", None, ["POST", "/api", JSON, "null"]),
        ("/api", {"query": "{ a }"}, ["POST", "/api", JSON, '{"query": "{ a }"}']),
        ("/api/?v=1", RECORD, ["PUT", "/api/a%20b?v=1&x=1&q=%26&q=2&t=true", JSON, "[1]"]),
        ("", {"path": "/a/../b"}, ["GET", "/a/../b", None, ""]),
        ("", {"path": "@127.0.0.1:1/x#y"}, ["GET", "/@127.0.0.1:1/x%23y", None, ""]),
        ("", {"body": "x", "headers": {"Content-Type": "text/csv"}}, ["POST", "/", "text/csv", "x"]),
        ("/u/{id}?q={q}", {"id": "a/b", "q": "x&y={id}"}, ["GET", "/u/a%2Fb?q=x%26y%3D%7Bid%7D", None, ""]),
    ],
)
def test_a_case_becomes_the_request_that_it_describes(start, path, case, request_seen):
    assert json.loads(start(path).run(case)) == request_seen


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ({"path": "/a", "querry": {}}, "the key 'querry'"),
        ({"method": "GET / HTTP/1.1\r\n"}, "not an HTTP method"),
        ({"headers": {"a": "b\r\nc: d"}}, "does not allow"),
        ({"headers": {"a": "${HOME}"}}, "cannot read the environment"),
        ({"path": 1}, "is a string"),
        ({"path": "/\ud800"}, "no valid request"),
    ],
)
def test_a_case_that_makes_no_sound_request_is_not_sent(start, server, case, why):
    with pytest.raises(Unsupported, match=why):
        start().run(case)
    assert server.seen == []


def test_only_a_200_is_a_bare_body(start):
    outputs = list(start().run_batch([{"path": "/status/200"}, {"path": "/status/201"}]))
    assert outputs == [b"same", {"status": 201, "body": b"same"}]


def test_a_4xx_is_a_rejection_with_its_body_and_a_5xx_is_a_failure(start):
    missing, broken = start().run_batch([{"path": "/status/404"}, {"path": "/status/503"}])
    assert (type(missing), missing.kind, missing.output) == (Rejected, "HTTP 404", {"status": 404, "body": b"same"})
    assert (type(broken), broken.kind) == (Failed, "HTTP 503")


def test_headers_are_compared_on_request(start):
    output = start("/echo", compare_headers=["X-Mood", "ETag"]).run("a")
    assert output == {"status": 200, "body": b"a", "headers": {"x-mood": "fine", "etag": None}}


def test_a_redirect_is_not_followed_and_its_place_is_compared(start, server):
    output = start().run({"path": f"/to/{server.url}/status/200"})
    assert output == {"status": 302, "body": b"", "headers": {"location": "/status/200"}}


def test_redirects_are_followed_on_request_but_never_to_another_server(start):
    side = start(follow_redirects=True)
    assert side.run({"path": "/to//status/200"}) == b"same"
    with serving() as other:
        assert side.run({"path": f"/to/{other.url}/"})["status"] == 302
        assert other.seen == []


def test_a_followed_302_turns_a_post_into_a_get(start):
    assert json.loads(start("/to//done", follow_redirects=True).run("x")) == ["GET", "/done", None, ""]


def test_a_proxy_from_the_environment_is_used(start, server, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        start().run({"path": "/a"})
    assert (proxy.seen, server.seen) == ([("GET", f"{server.url}/a")], [])


def test_cookies_do_not_pass_from_case_to_case(start):
    side = start("/header/cookie")
    assert [side.run(""), side.run("")] == [b"", b""]


def test_a_dropped_connection_is_a_crash_and_is_not_retried(start, server):
    with pytest.raises(Crashed, match="no valid response"):
        start("/drop", retries=2).run("")
    assert len(server.seen) == 1


def test_a_body_past_the_limit_is_a_crash(start, monkeypatch):
    monkeypatch.setattr(context, "max_output", 10)
    with pytest.raises(Crashed, match="limit"):
        start("/echo").run("x" * 11)


def test_a_server_that_is_gone_ends_the_run():
    with ExitStack() as stack:
        with serving() as server:
            side = stack.enter_context(running(Http(server.url)))
        with pytest.raises(OracleError, match="refused"):
            list(side.run_batch([{"path": "/"}]))
    with pytest.raises(OracleError, match="refused"):
        Http(server.url).setup()


@pytest.mark.parametrize("url", ["http://", "http://{host}/", "http://127.0.0.1:{port}/", "http://127.0.0.1:99999/"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(OracleError, match="not a valid URL"):
        Http(url).setup()


def test_two_spellings_of_one_url_have_one_identity(start):
    assert start("").identity() == start("/").identity() != start("/", headers={"x-version": "2"}).identity()


def test_requests_that_read_overlap(start):
    assert list(start().run_batch([{"path": "/meet"}] * 2)) == [b"", b""]


def test_a_request_that_writes_keeps_its_place(start, server):
    cases = [{"method": "PUT" if number % 5 == 0 else "GET", "path": f"/{number}"} for number in range(40)]
    assert len(list(start().run_batch(cases))) == 40
    assert server.seen[::5] == [("PUT", f"/{number}") for number in range(0, 40, 5)]


@pytest.mark.parametrize(
    ("method", "allowed", "repeatable"), [("GET", False, True), ("POST", False, False), ("POST", True, True)]
)
def test_a_request_that_writes_is_repeated_only_if_allowed(start, monkeypatch, method, allowed, repeatable):
    monkeypatch.setattr(context, "repeat_requests", allowed)
    side = start()
    side.run({"method": method})
    assert side.repeatable is repeatable


def test_a_write_that_shrinking_made_up_is_not_sent_and_does_not_stop_the_shrinking(start, server, monkeypatch):
    monkeypatch.setattr(context, "repeating", True)
    side = start()
    with pytest.raises(Unsupported, match="not repeated"):
        side.run({})
    assert (side.repeatable, server.seen) == (True, [])


def test_a_token_is_sent_but_masked_where_the_server_echoes_it(start, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    side = start("/header/authorization", headers={"Authorization": "Bearer ${TOKEN}"})
    assert re.fullmatch(rb"Bearer <secret \w{6}>", side.run(""))
    assert TOKEN not in f"{side.name} {side.identity()}"


def test_a_password_in_the_url_is_basic_authentication(server, monkeypatch):
    monkeypatch.setenv("PW", TOKEN)
    with running(Http(server.url.replace("//", "//me:${PW}@") + "/header/authorization")) as side:
        assert side.run("") == b"Basic " + side._secrets.mask(base64.b64encode(f"me:{TOKEN}".encode()))
        assert side.run("").startswith(b"Basic <secret ")


def test_a_token_in_the_query_is_masked_in_its_escaped_form(start, server, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    assert json.loads(start("/?k=${TOKEN}").run(""))[1].startswith("/?k=<secret ")
    assert server.seen == [("POST", "/?k=s3cr3t%2Ft0ken%2B%3D")]


def test_a_missing_variable_ends_the_run(start, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    with pytest.raises(OracleError, match="TOKEN is not set"):
        start(headers={"x-key": "${TOKEN}"})


def test_masking_keeps_different_outputs_different():
    one, other = Secrets(), Secrets()
    one.header("x-key", "alice")
    other.header("x-key", "bob")
    mark = one.mask(b"alice")
    assert len({mark, other.mask(b"bob"), one.mask(mark), one.mask(base64.b64encode(b"alice"))}) == 4


@pytest.mark.parametrize("echo", [b'a&"/b', b"a%26%22%2Fb", rb"a&\"\/b", b"a&amp;&quot;/b", b"YSYiL2I="])
def test_a_secret_is_masked_in_each_common_escaping(echo):
    secrets = Secrets()
    secrets.header("x-key", 'a&"/b')
    assert re.fullmatch(rb"<secret \w{6}>", secrets.mask(echo))


def test_a_host_or_a_short_setting_is_not_masked(monkeypatch):
    monkeypatch.setenv("WHERE", "localhost:8000")
    monkeypatch.setenv("V", "v2")
    secrets = Secrets()
    assert secrets.url("http://${WHERE}/${V}") == "http://localhost:8000/v2"
    assert secrets.mask(b"localhost:8000 v2") == b"localhost:8000 v2"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("sql:postgresql://me:12/c#d?e@h/db", "sql:postgresql://***@h/db"),
        ("http://me:p@ss@h/a?api_key=abc&q=1&token=${T}", "http://***@h/a?api_key=***&q=1&token=${T}"),
        ("https://me:ab/cd@h/a", "https://***@h/a"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dx", "mssql+pyodbc:///?odbc_connect=***"),
        ("src/a.py:f@pip=git+https://token@h/a", "src/a.py:f@pip=git+https://***@h/a"),
        ("http://h:80/@me", "http://h:80/@me"),
        ("scenario:http://h:${PORT}/@me", "scenario:http://h:${PORT}/@me"),
        ("http://[::1]:80/@me", "http://[::1]:80/@me"),
        ("sqlite:///a:b@c.db", "sqlite:///a:b@c.db"),
    ],
)
def test_a_password_is_hidden_whatever_it_holds_and_a_path_is_not_taken_for_one(url, shown):
    assert hide_in_url(url) == shown


@pytest.mark.parametrize("no_proxy", ["localhost,*", "127.0.0.1"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_no_proxy_is_read_as_httpx_reads_it(start, server, monkeypatch, no_proxy, scheme):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("http", scheme))
        monkeypatch.setenv("no_proxy", no_proxy)
        start().run({"path": "/a"})
    assert (proxy.seen, server.seen) == ([], [("GET", "/a")])


@pytest.mark.parametrize(("scheme", "why"), [("socks5", r"httpx\[socks\]"), ("gopher", "proxy settings")])
def test_a_proxy_that_cannot_be_used_is_an_error_with_a_next_step(start, server, monkeypatch, scheme, why):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("http_proxy", "")
    monkeypatch.setenv("all_proxy", server.url.replace("http", scheme))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(OracleError, match=why):
        start()


def test_a_path_that_would_be_rewritten_for_a_proxy_is_not_sent(start, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(Unsupported, match="rewrite"):
        start().run({"path": "/a/../b"})
