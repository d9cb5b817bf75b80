"""Requests from an OpenAPI document, and what the document may make oracle read or call."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from oracle import OracleError, Side, compare
from oracle.inputs.openapi.document import read_document
from oracle.inputs.openapi.validity import Validity
from oracle.inputs.source import Supply
from tests.adapters.server import serving
from tests.features.sequences.shop import shop
from tests.support import last_report, oracle

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

FINE = {"responses": {"200": {"description": ""}}}
DRAFT = {
    "type": "object",
    "required": ["name"],
    "additionalProperties": False,
    "properties": {"name": {"type": "string", "pattern": "^[a-z]{2,5}$"}},
}


def document(paths, **more):
    return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths, **more}


def taking(schema):
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}, **FINE}


def saved(value, name="api.json"):
    Path(name).write_text(json.dumps(value))
    return name


def by_key(name="key"):
    return {"parameters": [{"name": name, "in": "path", "required": True, "schema": {"type": "integer"}}]}


def test_ids_go_along_links_and_resources_and_only_the_sides_are_called():
    link = {"operationId": "peek", "parameters": {"which": "$response.body#/id"}}
    create = {**taking({"$ref": "parts.json#/Draft"}), "responses": {"201": {"description": "", "links": {"a": link}}}}
    paths = {
        "/items": {"post": create},
        "/items/{key}": {**by_key(), "delete": FINE},
        "/peek/{which}": {**by_key("which"), "get": {"operationId": "peek", **FINE}},
        "/gone": {"get": FINE},
    }
    reset = {"reset": {"method": "DELETE", "path": "/items"}}
    with shop() as named, shop(keeps_deleted=True, first_id=900) as new, shop(1) as old:
        elsewhere = {"$schema": named.url, "$id": named.url, "example": {"$ref": named.url}}
        saved({"Draft": {**DRAFT, **elsewhere}, "Unused": {"$ref": named.url}}, "parts.json")
        api = saved(document(paths, servers=[{"url": named.url}]))
        result = compare(*(Side(each.url, options=reset) for each in (new, old)), openapi=api, max_examples=3, seed=1)
    assert not named.seen
    assert "3 of 4 operations succeeded on both sides; these never did: GET /gone" in str(result)
    scripts = {finding.example.script for finding in result.findings}
    assert {script.rpartition("\n")[0].replace("|key", "") for script in scripts} == {
        '0  POST /items {"name": "aa"}\n1  DELETE /items/{0.id}'
    }


@pytest.mark.soak
def test_shards_add_up_their_operations_and_are_hollow_where_most_never_succeed(tmp_path):
    api = saved(document({name: {"get": FINE} for name in ("/items", "/a", "/b")}))
    with shop() as new, shop() as old:
        for shard in ("1", "2"):
            flags = ["--openapi", api, "-n", "6", "--shard", f"{shard}/2", "--json", f"{shard}.json"]
            oracle("compare", new.url, old.url, *flags, cwd=tmp_path)
    assert oracle("merge", "1.json", "2.json", cwd=tmp_path).returncode
    [comparison] = last_report(tmp_path)["comparisons"]
    assert "2 of 3 operations never succeeded on both sides" in [each["message"] for each in comparison["hollow"]]


def test_requests_that_cannot_be_made_cost_no_other_request():
    odd = {"requestBody": {"required": True, "content": {"application/x-odd": {"schema": {"type": "object"}}}}, **FINE}
    file = {
        "type": "object",
        "required": ["f"],
        "properties": {"f": {"type": "string", "format": "binary", "maxLength": 1}},
    }
    upload = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": file}}}, **FINE}
    api = saved(document({"/items": {"get": FINE, "post": upload, "delete": odd}}))
    with shop(1) as new, shop(1) as old:
        result = compare(new.url, old.url, openapi=api, max_examples=4)
    assert "2 of 3 operations succeeded on both sides; these never did: DELETE /items" in str(result)
    assert len(old.seen) > 20


class Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("location", self.server.elsewhere)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.documents.get(self.path)).encode())

    def log_message(self, *arguments):
        pass


def test_a_document_at_a_url_may_refer_to_its_own_host_and_to_nothing_else():
    local = Path(saved(DRAFT, "local.json")).absolute().as_uri()
    with serving(Documents) as own, serving(Documents) as other:
        own.elsewhere = other.elsewhere = other.url
        targets = {"/own": "draft", "/other": other.url, "/file": local, "/redirected": "moved"}
        own.documents = {path: document({"/a": {"post": taking({"$ref": to})}}) for path, to in targets.items()}
        own.documents["/draft"] = DRAFT
        assert read_document(f"{own.url}/own", Supply())["x-included"] == {"1": DRAFT}
        for path, why in (("other", "no host but"), ("file", "no host but"), ("redirected", "answers HTTP 302")):
            with pytest.raises(OracleError, match=why):
                read_document(f"{own.url}/{path}", Supply())
    assert not other.seen


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("openapi: 3.0.0\npaths:\n  /a: [\n", "not valid JSON or YAML: .* line 4"),
        ('{"openapi": "3.0.0",\n"paths": }', "not valid JSON or YAML: .* line 2"),
        ("[1]", "not an OpenAPI document"),
        (
            json.dumps(document({"/a": {"get": {"$ref": "#/nowhere"}}})),
            "refers at /paths//a/get to #/nowhere, which does",
        ),
    ],
)
def test_a_malformed_document_is_refused_with_its_place(text, why):
    Path("api.yaml").write_text(text)
    with pytest.raises(OracleError, match=why):
        read_document("api.yaml", Supply())


def test_a_schema_that_is_not_valid_is_refused_with_its_operation():
    api = saved(document({"/items": {"post": taking({"type": "wrong"})}}))
    with shop() as new, shop() as old, pytest.raises(OracleError, match="not valid at POST /items"):
        compare(new.url, old.url, openapi=api)


def test_yaml_is_read_as_openapi_asks_whatever_editor_saved_it():
    Path("api.yaml").write_bytes(
        b"\xef\xbb\xbfopenapi: 3.0\r\npaths: {}\r\nx: {200: [no, 2020-01-01, 1e3, 012, true]}\r\n"
    )
    found = read_document("api.yaml", Supply())
    assert (found["openapi"], found["x"]) == ("3.0.0", {"200": ["no", "2020-01-01", 1000.0, "012", True]})


def test_a_password_in_the_documents_url_is_refused_and_not_shown():
    with shop() as new, shop() as old, pytest.raises(OracleError, match="holds a credential") as caught:
        compare(new.url, old.url, openapi=old.url.replace("//", "//me:s3cr3t@"))
    assert "s3cr3t" not in str(caught.value)


def test_a_refused_password_in_the_documents_url_is_in_no_report(tmp_path):
    with shop() as new, shop() as old:
        location = old.url.replace("//", "//me:s3cr3t@") + "/api?api_key=s3cr3t-t00"
        assert oracle("compare", new.url, old.url, "--openapi", location, cwd=tmp_path).returncode == 2
    assert "s3cr3t" not in json.dumps(last_report(tmp_path))


def test_shrinking_may_drop_only_what_the_document_calls_optional():
    parameters = [{"name": "a", "in": "query", "required": True}, {"name": "b", "in": "query"}]
    allows = Validity(document({"/a": {"post": {**taking(DRAFT), "parameters": parameters}}})).allows
    step = {"operation": "POST /a", "query": "a=1&b=2", "body": {"name": "abc"}}
    changes = [{"query": "a=1"}, {"query": "b=2"}, {"body": {"name": "ab"}}, {"body": {"name": "a"}}, {"body": {}}]
    assert [allows(step, {**step, **change}) for change in changes] == [True, False, True, False, False]
