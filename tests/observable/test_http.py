"""Each thing that a client can see of an HTTP response, and each part of a request, decides the verdict."""

import gzip
import json
import zlib
from http.server import BaseHTTPRequestHandler

import pytest

from oracle import Side, compare
from tests.adapters.server import serving

pytestmark = pytest.mark.integration
BODY = b'{"a": 1}'
ZIPPED = gzip.compress(BODY)


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `reply`, and on /request describes what it was sent."""

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        status, body, headers = self.server.reply if self.path != "/plain" else reply(body=b"2")
        if self.path.startswith("/request"):
            body = json.dumps([self.command, self.path, self.headers["x-part"], sent]).encode()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value.replace("SELF", self.server.url))
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


def reply(status=200, body=BODY, **headers):
    return status, body, {"content_type": "application/json"} | headers


@pytest.fixture(scope="module")
def servers():
    with serving(Scripted) as new, serving(Scripted) as old:
        yield new, old


def run(servers, new, old, **options):
    servers[0].reply, servers[1].reply = new, old
    inputs = [{"path": "/planted"}, {"path": "/plain"}]
    return compare(servers[0].url, servers[1].url, inputs=inputs, no_shrink=True, **options)


def cookie(line):
    return reply(set_cookie=line)


def text(charset, body="é"):
    return reply(body=body.encode(), content_type=f"text/plain{charset}")


DIFFERENT = {
    "status": (reply(201), reply()),
    "body": (reply(body=b'{"a": 2}'), reply()),
    "body of a 404": (reply(404, b"no user"), reply(404, b"no route")),
    "body of a 500": (reply(500, b"disk full"), reply(500, b"no table")),
    "media type": (reply(content_type="text/plain"), reply()),
    "media type of a 404": (reply(404, content_type="text/html"), reply(404)),
    "media type's version": (reply(content_type="application/json; version=2"), reply()),
    "charset": (text("; charset=latin-1"), text("; charset=utf-8")),
    "a cookie": (cookie("session=1"), reply()),
    "cookie's name": (cookie("sid=1"), cookie("session=1")),
    "cookie's protection": (cookie("session=1"), cookie("session=1; HttpOnly")),
    "cookie's removal": (cookie("session=; Max-Age=0"), cookie("session=1; Max-Age=9")),
    "cookie's expiry": (cookie("session=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"), cookie("session=1")),
    "redirect": (reply(302, location="/a"), reply(302, location="/b")),
    "location of a 201": (reply(201, location="/a"), reply(201, location="/b")),
    "next page": (reply(link="</2>; rel=next"), reply()),
    "caching": (reply(cache_control="public"), reply(cache_control="no-store")),
    "allowed origin": (reply(access_control_allow_origin="*"), reply()),
    "allowed methods": (reply(405, allow="GET"), reply(405, allow="GET, PUT")),
    "challenge": (reply(401, www_authenticate="Basic realm=a"), reply(401, www_authenticate="Bearer realm=a")),
    "download": (reply(content_disposition="attachment"), reply()),
    "retry": (reply(429, retry_after="3"), reply(429)),
    "second gzip member": (reply(body=ZIPPED + gzip.compress(b"x"), content_encoding="gzip"), reply()),
    "gzip trailer": (reply(body=ZIPPED[:-8], content_encoding="gzip"), reply()),
    "bytes after gzip": (reply(body=ZIPPED + b"xyz", content_encoding="gzip"), reply()),
    "deflate trailer": (reply(body=zlib.compress(BODY)[:-4], content_encoding="deflate"), reply()),
    "unknown encoding": (reply(content_encoding="compress"), reply()),
}
ALIKE = {
    "control": (reply(), reply()),
    "same 500": (reply(500), reply(500)),
    "bookkeeping": (reply(etag="1", x_request_id="1"), reply(etag="2")),
    "spelling of the media type": (reply(content_type="Application/JSON;charset=UTF-8"), reply()),
    "charset that changes nothing": (text("; charset=latin-1", "e"), text("", "e")),
    "media type of no body": (reply(204, b"", content_type="text/html"), reply(204, b"")),
    "cookie's value": (cookie("s=1; Path=/; Secure; Max-Age=5"), cookie("s=2; secure; path=/; Max-Age=6")),
    "own address": (reply(201, location="SELF/a", link="<SELF/2>"), reply(201, location="/a", link="<SELF/2>")),
    "order in a list": (reply(allow="GET,PUT"), reply(allow="PUT, GET")),
    "nonce": (
        reply(401, www_authenticate='Digest nonce="a, b", n=1'),
        reply(401, www_authenticate='Digest n=2, nonce="c"'),
    ),
    "x-gzip": (reply(body=ZIPPED, content_encoding="x-gzip"), reply()),
    "two gzip members": (
        reply(body=gzip.compress(BODY[:3]) + gzip.compress(BODY[3:]), content_encoding="gzip"),
        reply(),
    ),
    "bare deflate": (reply(body=zlib.compress(BODY)[2:-4], content_encoding="deflate"), reply()),
    "two encodings": (reply(body=gzip.compress(zlib.compress(BODY)), content_encoding="deflate, gzip"), reply()),
}


@pytest.mark.parametrize("what", DIFFERENT)
def test_a_difference_that_a_client_can_see_is_a_finding(servers, what):
    assert run(servers, *DIFFERENT[what]).findings


@pytest.mark.parametrize("what", ALIKE)
def test_responses_that_mean_the_same_agree(servers, what):
    assert run(servers, *ALIKE[what])


@pytest.mark.parametrize(
    "change",
    [{}, {"method": "PUT"}, {"path": "/request/2"}, {"query": "a=2"}, {"headers": {"x-part": "2"}}, {"body": "2"}],
    ids=str,
)
def test_each_part_of_a_case_reaches_the_server(servers, change):
    servers[0].reply = servers[1].reply = reply()
    case = {"method": "POST", "path": "/request", "query": "a=1", "headers": {"x-part": "1"}, "body": "1"}
    result = compare(Side(servers[0].url, map=lambda case: case | change), servers[1].url, inputs=[case])
    assert (bool(result), bool(result.findings)) == (not change, bool(change))


def test_a_rule_can_excuse_a_part_of_the_response(servers):
    assert run(servers, cookie("session=1"), reply(), ignore=["response['cookies']"])


@pytest.mark.parametrize("status", [404, 500])
def test_a_parsed_error_body_is_not_compared_again_as_a_message(servers, status):
    assert run(servers, reply(status, b'{"a":1}'), reply(status), parse="json", errors="message")


@pytest.mark.parametrize("planted", [reply(), cookie("session=1"), reply(500, b"other")])
def test_every_step_of_a_scenario_has_its_response_compared(servers, planted):
    servers[0].reply, servers[1].reply = planted, reply(planted[0])
    steps = [{"path": "/planted"}, {"path": "/plain"}]
    result = compare(*(f"scenario:{server.url}" for server in servers), inputs=[steps])
    assert bool(result.findings) is (planted != reply())
