"""The shell lines of findings, run by real shells."""

import os
import re
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from oracle import Side, compare
from oracle.adapters.http import Http
from oracle.report import formats
from oracle.report.escape import one_line
from oracle.support import shell
from tests.adapters.server import Handler, serving

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
TOKEN = "s3cr3t+T0ken/value"


def pasted(line, program="sh", **env):
    return subprocess.run([program, "-c", line], env=os.environ | env, capture_output=True, check=False).stdout


def example_of(*sides, inputs):
    return compare(*sides, inputs=inputs, no_shrink=True).findings[0].example


class Recorder(Handler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = sorted((name.lower(), value) for name, value in self.headers.items())
        self.server.seen.append((self.command, self.path, headers, body))
        self.send_response(200)
        self.send_header("content-length", 0)
        self.end_headers()

    do_GET = do_POST = do_PUT = do_HEAD = answer


@pytest.fixture
def server():
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    with serving(Recorder) as server:
        yield server


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*"a0'\"\\%$`!\n\t\r -é\u202f\udcff", "##["])).map("".join))
@example("")
def test_a_quoted_word_is_shown_as_it_is_and_reaches_the_program_whole(word):
    line = shell.command(["printf", "[%s]", word])
    assert one_line(line) == line
    assert pasted(line, "bash" if word.endswith("\n") else "sh") == os.fsencode(f"[{word}]")


@pytest.mark.parametrize(
    ("command", "case", "output"),
    [
        ("cat", b"\0\xff1%s\\n'\n", b"\0\xff1%s\\n'\n"),
        ("wc -c {}", "10\u202fkm", b"7 input\n"),
        ("sh -c 'cat; printf %s \"$1\"; ls' sh {word}", {"word": "a\tb", "stdin": "in "}, b"in a\tb"),
    ],
)
def test_a_commands_line_prints_what_the_side_did(command, case, output):
    line = example_of(f"cmd:{command}", repr, inputs=[case]).subject.reproduction
    assert pasted(line) == output


def test_a_commands_line_has_the_sides_variables_and_mapping():
    side = Side("cmd:sh -c 'cat; printf %s \"$MODE\"'", env={"MODE": "a b"}, map=str.upper)
    assert pasted(example_of(side, repr, inputs=["x"]).subject.reproduction) == b"Xa b"


def test_a_commands_secrets_become_variables():
    script = "sh -c 'cat; printf %s \"$API_TOKEN$1\" | wc -c' sh"
    result = compare(Side(f"cmd:{script} --password=hunter2x", env={"API_TOKEN": TOKEN}), repr, inputs=["x"])
    line = result.findings[0].example.subject.reproduction
    [unnamed] = {word.partition(":")[0] for word in line.split("${")[1:]} - {"API_TOKEN"}
    assert pasted(line) == b""
    assert pasted(line, API_TOKEN=TOKEN, **{unnamed: "hunter2x"}).split() == [b"37"]
    for format in formats.FORMATS:
        text = formats.render(result.record, format)
        assert ("${API_TOKEN:?}" in text, TOKEN in text, "hunter2x" in text) == (True, False, False)


@pytest.mark.parametrize(
    "case",
    [
        {"path": "/a/../b[1]", "query": {"q": "é {x}"}, "headers": {"x-empty": "", "x-said": "it's"}},
        {"method": "PUT", "path": "/items/1", "body": {"name": "a\nb"}},
        {"method": "POST", "path": "/items"},
        {"method": "HEAD", "path": "/"},
        b"@\0\xff\r\n",
    ],
)
def test_a_curl_line_sends_the_very_request(server, case):
    line = example_of(server.url, repr, inputs=[case]).subject.reproduction
    sent, server.seen = server.seen, []
    assert pasted(line).startswith(b"HTTP/1.1 200")
    assert server.seen == sent[:1]


def test_asking_for_a_curl_line_does_not_send_the_request_again(server):
    assert example_of(server.url, repr, inputs=[{"method": "POST", "path": "/pay"}]).subject.reproduction
    assert len(server.seen) == 1


@pytest.mark.parametrize("of_the_side", [True, False])
def test_a_curl_line_holds_a_written_out_credential_in_no_form(server, of_the_side):
    headers = {"Authorization": "Basic bWU6aHVudGVyMng="}
    side, case = (Http(server.url, headers=headers), {}) if of_the_side else (server.url, {"headers": headers})
    line = example_of(side, repr, inputs=[{"path": "/", **case}]).subject.reproduction
    assert re.search(r"Basic '\"\$\{SECRET_\w{6}:\?\}\"", line)


@pytest.mark.parametrize(("login", "headers"), [("", {"Authorization": "Bearer ${MINE}"}), ("me:${MINE}@", {})])
def test_a_curl_line_reads_its_secret_from_the_same_variable(server, monkeypatch, login, headers):
    monkeypatch.setenv("MINE", TOKEN)
    side = Http(server.url.replace("//", f"//{login}"), headers=headers)
    line = example_of(side, repr, inputs=[{"path": "/"}]).subject.reproduction
    sent, server.seen = server.seen, []
    pasted(line)
    assert (TOKEN in line, server.seen) == (False, sent[:1])


def with_secret(line, secret):
    """What the line prints once its one variable is set."""
    [name] = set(re.findall(r"\$\{(\w+):\?\}", line))
    return pasted(line, **{name: secret})


@pytest.mark.parametrize(
    "body",
    [
        {"user": {"name": "me", "password": "hunter2x"}},
        "password=hunter2x&user=me",
        '{"client_secret":"hunter2x"}',
        "<login><Password>hunter2x</Password></login>",
        b'--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\nhunter2x\r\n--b--',
    ],
)
def test_a_credential_in_a_cases_body_is_a_variable_in_its_curl_line(server, body):
    line = example_of(server.url, repr, inputs=[{"path": "/", "body": body}]).subject.reproduction
    sent, server.seen = server.seen, []
    assert "hunter2x" not in line
    with_secret(line, "hunter2x")
    assert server.seen == sent[:1]


@pytest.mark.parametrize(
    ("side", "case"), [("cat", '{"password": "hunter2x"}'), ("echo {token}", {"token": "hunter2x"})]
)
def test_a_credential_in_a_commands_case_is_a_variable_in_its_line(side, case):
    line = example_of(f"cmd:{side}", repr, inputs=[case]).subject.reproduction
    assert "hunter2x" not in line
    assert b"hunter2x" in with_secret(line, "hunter2x")
