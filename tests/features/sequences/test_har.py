"""Recorded traffic: what becomes of each request, and what a replay shows."""

import base64
import json
from pathlib import Path

import pytest

from oracle import OracleError, Side, cases, compare
from oracle.inputs.source import Supply, stream
from oracle.values.payload import unpack
from tests.features.sequences.shop import archive, entry, shop
from tests.support import oracle

API = "https://api.example"
ID = "6f1c2a9e-3b7d-4c55-8e21-0a9b8c7d6e5f"


def read(tmp_path, *entries, suffix=""):
    supply = Supply()
    source = cases(f"{archive(tmp_path / 'a.har', *entries)}{suffix}")
    return {case: unpack(payload) for case, payload in stream(source, supply)}, supply.notes


def steps(tmp_path, *entries):
    return [step for sequence in read(tmp_path, *entries)[0].values() for step in sequence]


def test_reads_before_the_first_write_are_cases_of_their_own(tmp_path):
    made = entry("POST", f"{API}/items", {"name": "bolt"}, 201, {"id": ID})
    assert read(tmp_path, entry("GET", f"{API}/items?a=%20"), made, entry("GET", f"{API}/items/{ID}"))[0] == {
        "a.har[0]": [{"method": "GET", "path": "/items", "query": "a=%20", "recorded": 200}],
        "a.har[1:]": [
            {"method": "POST", "path": "/items", "body": {"name": "bolt"}, "ids": ["id"], "recorded": 201},
            {"method": "GET", "path": "/items/{0.id}", "recorded": 200},
        ],
    }


def test_a_short_id_is_carried_only_where_its_kind_of_thing_is_named(tmp_path):
    *_, last = steps(
        tmp_path,
        entry("POST", f"{API}/users", {}, 201, {"id": 1}),
        entry("POST", f"{API}/categories", {}, 201, {"data": {"id": 1}}),
        entry(
            "POST", f"{API}/users/1/pages/1?page=1&categoryId=1", {"quantity": 1, "user_id": "1", "owner": {"id": 1}}
        ),
    )
    assert (last["path"], last["query"]) == ("/users/{0.id}/pages/1", "page=1&categoryId={1.data.id}")
    assert last["body"] == {"quantity": 1, "user_id": "{0.id!s}", "owner": {"id": 1}}


def test_values_from_a_location_and_from_a_link_are_carried_but_the_clients_own_are_not(tmp_path):
    *_, last = steps(
        tmp_path,
        entry("POST", f"{API}/jobs", {"tag": "mine12345"}, 202, {"tag": "mine12345"}, (), {"Location": "/jobs/77"}),
        entry("GET", f"{API}/jobs", None, 200, {"state": "finished", "next": f"{API}/jobs?after=c0ffee123"}),
        entry("GET", f"{API}/jobs/77?after=c0ffee123&tag=mine12345&state=finished"),
    )
    assert last["path"] == "/jobs/{0.headers.location.-1}"
    assert last["query"] == "after={1.next.after}&tag=mine12345&state=finished"


@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"Authorization": "Bearer s3cr3t-v4lue"}},
        {"headers": {"Authorization": "Basic " + base64.b64encode(b"me:s3cr3t-v4lue").decode()}},
        {"headers": {"X-API-Key": "s3cr3t-v4lue"}},
        {"headers": {"X-CSRFToken": "s3cr3t-v4lue", "Referer": f"{API}/?s3cr3t-v4lue"}},
        {"headers": {"Cookie": "session=s3cr3t-v4lue"}},
        {"url": f"{API}/a?access_token=s3cr3t-v4lue"},
        {"url": "https://me:s3cr3t-v4lue@api.example/a"},
        {"sent": {"user": {"password": "s3cr3t-v4lue"}}},
        {"sent": {"query": 'mutation { login(password: "s3cr3t-v4lue") }'}},
        {"sent": ("application/x-www-form-urlencoded", "user=me&password=s3cr3t-v4lue")},
        {"sent": ("multipart/form-data", '--b\r\nContent-Disposition: form-data; name="pwd"\r\n\r\ns3cr3t-v4lue\r\n')},
        {"sent": ("text/xml", "<login><Password>s3cr3t-v4lue</Password></login>")},
    ],
)  # fmt: skip
def test_a_credential_is_in_no_case_even_where_it_recurs_without_its_name(tmp_path, sent):
    first = entry("POST", **{"url": f"{API}/a", **sent})
    found = json.dumps(read(tmp_path, first, entry("POST", f"{API}/b/s3cr3t-v4lue", {"note": "is s3cr3t-v4lue"})))
    assert "s3cr3t" not in found
    assert "czNjcjN0" not in found


def test_the_credentials_of_single_sign_on_and_of_nested_fields_are_in_no_case(tmp_path):
    body = {
        "proof": "eyJhbGciOiJIUzI1NiJ9.e30.s3cr3t1",
        "credentials": {"value": "s3cr3t2"},
        "fields": [{"name": "password", "value": "s3cr3t3"}, {"name": "code", "value": "BOLT2024"}],
        "code": "NUT-2024",
    }
    form = "application/x-www-form-urlencoded", "SAMLResponse=s3cr3t4&code_verifier=s3cr3t5"
    first = entry("POST", f"{API}/a?code=s3cr3t6x9Qa2Lp7Zr4", body, headers={"Authentication": "s3cr3t7"})
    found = json.dumps(read(tmp_path, first, entry("POST", f"{API}/b", form)))
    assert ("s3cr3t" in found, "BOLT2024" in found, "NUT-2024" in found) == (False, True, True)


@pytest.mark.parametrize(
    "requests",
    [
        [("GET", f"{API}/oauth/callback?code=k3yZ")],
        [("GET", f"{API}/done?code=k3yZ&session_state=1")],
        [("GET", "https://sso.example/a?response_type=code&state=xyz"), ("GET", f"{API}/done?code=k3yZ&state=xyz")],
        [("POST", f"{API}/t", ("application/x-www-form-urlencoded", "grant_type=authorization_code&code=k3yZ"))],
        [("POST", f"{API}/t", {"redirectUri": API, "code": "k3yZ"})],
        [("GET", f"{API}/done?ticket=ST-1-k3yZ")],
    ],
)
def test_a_short_code_of_single_sign_on_is_in_no_case_and_another_code_stays(tmp_path, requests):
    others = entry("GET", f"{API}/zones?code=US10&state=CA"), entry("POST", f"{API}/auth/roles", {"code": "ADMIN"})
    found = json.dumps(read(tmp_path, *(entry(*each) for each in requests), *others))
    assert ("k3yZ" in found, "US10" in found, "ADMIN" in found) == (False, True, True)


UPLOAD = "multipart/form-data; boundary=b"


@pytest.mark.parametrize(
    ("headers", "recorded"),
    [
        ({"Content-Length": "9"}, {}),
        ({}, {"bodySize": 9}),
        ({"Transfer-Encoding": "chunked"}, {"bodySize": -1}),
        ({}, {"postData": {"mimeType": "application/json"}}),
        ({"Content-Length": "900"}, {"postData": {"mimeType": "text/csv", "text": "a,b"}}),
        ({}, {"bodySize": 900, "postData": {"mimeType": UPLOAD, "params": [{"name": "a", "fileName": "a.png"}]}}),
    ],
)
def test_a_request_whose_body_was_not_kept_is_refused_unless_it_went_to_another_host(tmp_path, headers, recorded):
    lost = entry("POST", "https://other.example/a", headers=headers)
    lost["request"] |= recorded
    entries = entry("GET", f"{API}/a"), entry("GET", f"{API}/b"), lost
    assert len(steps(tmp_path, *entries)) == 2
    with pytest.raises(OracleError, match=r"lacks .*the body of POST /a, at log.entries\[2\]"):
        read(tmp_path, *entries, suffix="#other.example")


def test_a_body_that_was_empty_or_was_edited_is_replayed(tmp_path):
    empty = entry("POST", f"{API}/a", headers={"Content-Length": "0", "Content-Type": "application/json"})
    edited = entry("POST", f"{API}/a", {"name": "x"}, headers={"Content-Length": "90"})
    assert [step.get("body") for step in steps(tmp_path, empty, edited)] == [None, {"name": "x"}]


def test_other_hosts_and_the_parts_of_a_page_are_left_out_and_named(tmp_path):
    page = entry("GET", f"{API}/app.js")
    page["response"]["content"] = {"mimeType": "text/javascript"}
    entries = [page, entry("GET", f"{API}/a"), entry("GET", f"{API}/b"), entry("POST", "https://ads.example/hit")]
    found, notes = read(tmp_path, *entries, entry("GET", "data:image/png;base64,AAAA"))
    assert list(found) == ["a.har[1]", "a.har[2]"]
    assert "not the 1 to ads.example" in notes[0]
    assert list(read(tmp_path, *entries, suffix="#ads.example")[0]) == ["a.har[3:]"]


def test_an_archive_as_other_tools_save_it_gives_the_same_steps(tmp_path):
    made = entry("POST", f"{API}:443/items", ("application/x-www-form-urlencoded", "name=a+b"), 201, {"id": ID})
    plain = steps(tmp_path, made, used := entry("GET", f"{API}/items/{ID}"))
    made["request"]["postData"] |= {"text": "", "params": [{"name": "name", "value": "a b"}]}
    made["request"]["headers"] = [{"name": ":authority", "value": "api.example"}]
    content = made["response"]["content"]
    content |= {"text": base64.b64encode(content["text"].encode()).decode(), "encoding": "base64"}
    made["startedDateTime"], used["startedDateTime"] = "2026-01-01T10:00:00.000+01:00", "2026-01-01T09:30:00.000Z"
    path = tmp_path / "saved.json"
    path.write_bytes(b"\xef\xbb\xbf" + archive(path, used, made).read_bytes().replace(b", ", b",\r\n"))
    assert [step for _, payload in stream(cases(path), Supply()) for step in unpack(payload)] == plain


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"log":\n{"entries": [}}', "not valid JSON at line 2"),
        ("[]", "the file is not an object"),
        ('{"log": {"entries": [{"request": {"method": "GET"}}]}}', r"log.entries\[0\].request.url is missing"),
    ],
)
def test_a_malformed_archive_is_refused_with_its_place(tmp_path, text, why):
    (tmp_path / "a.har").write_text(text)
    with pytest.raises(OracleError, match=why):
        list(stream(cases(tmp_path / "a.har"), Supply()))


@pytest.mark.integration
def test_a_replay_calls_only_the_sides_and_keeps_no_credential(tmp_path):
    with shop() as recorded, shop(keeps_deleted=True) as new, shop() as old:
        url, session = recorded.url, {"Cookie": "sid=c00kie-v4lue; other=s3cr3t", "Authorization": "Bearer t0ken-v4lue"}
        cookie = {"Set-Cookie": "sid=c00kie-v4lue"}
        archive(
            tmp_path / "a.har",
            entry("POST", f"{url}/login", {"password": "s3cr3t"}, 200, {"token": "t0ken-v4lue"}, (), cookie),
            entry("GET", f"{url}/me", headers={**session, "Host": url[7:]}),
            entry("POST", f"{url}/items", {}, 201, {"id": ID}),
            entry("DELETE", f"{url}/items/{ID}"),
            entry("GET", f"{url}/items/{ID}", status=404),
        )
        run = oracle("compare", new.url, old.url, "--cases", "a.har", "--html", "a.html", cwd=tmp_path)
    assert (run.returncode, run.stdout.count("answers 200 where the reference answers 404")) == (1, 1)
    assert "refused" not in run.stdout
    assert (recorded.seen, len(old.seen), old.seen[1][2]["Host"]) == ([], 5, old.url[7:])
    kept = [path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file() and path.name != "a.har"]
    for secret in ("s3cr3t", "v4lue"):
        assert secret not in "".join([*kept, run.stdout, run.stderr, repr(new.seen)])
    assert old.session[::-1] not in "".join(kept)


@pytest.mark.integration
@pytest.mark.usefixtures("folder")
def test_a_replay_that_both_sides_mostly_refuse_is_hollow():
    known = [entry("GET", f"{API}/items"), entry("GET", f"{API}/items/1"), entry("GET", f"{API}/items/2")]
    with shop() as new, shop() as old:
        result = compare(new.url, old.url, cases=archive(Path("a.har"), *known))
    [reason] = result.report["comparisons"][0]["hollow"]
    assert reason["message"] == "both sides refused 2 of the 3 requests that succeeded in the recording"


@pytest.mark.integration
@pytest.mark.usefixtures("folder")
def test_a_request_that_is_refused_after_a_response_whose_body_was_not_kept_makes_the_replay_hollow():
    made = entry("POST", f"{API}/items", {"name": "bolt"}, 201)
    del made["response"]["content"]["text"]
    others = [entry("GET", f"{API}/items")] * 2
    with shop(1, keeps_deleted=True) as new, shop(1) as old:
        result = compare(
            new.url, old.url, cases=archive(Path("a.har"), *others, made, entry("DELETE", f"{API}/items/7"))
        )
    [reason] = result.report["comparisons"][0]["hollow"]
    assert reason["message"].startswith("both sides refused DELETE /items/7, which may need an id from a response")


@pytest.mark.integration
@pytest.mark.usefixtures("folder")
def test_a_sides_own_header_stands_in_for_a_carried_one():
    login = entry("POST", f"{API}/nowhere", {}, 200, {"token": "t0ken-v4lue"})
    path = archive(Path("a.har"), login, entry("GET", f"{API}/items", headers={"Authorization": "Bearer t0ken-v4lue"}))
    with shop() as new, shop() as old:
        compare(
            *(Side(each.url, options={"headers": {"Authorization": "Bearer own"}}) for each in (new, old)), cases=path
        )
    assert old.seen[1][2]["Authorization"] == "Bearer own"
