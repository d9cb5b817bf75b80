"""Written sequences of requests, against two servers on loopback."""

import subprocess
import time
import uuid

import pytest

from oracle import OracleError, Side, compare
from tests.features.sequences.shop import shop

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

CREATE = {"method": "POST", "path": "/items", "body": {"name": "bolt"}}
READ, LIST = {"path": "/items/{0.id}"}, {"path": "/items"}
DELETE = {"method": "DELETE", "path": "/items/{0.id}"}
LIFE = [CREATE, READ, LIST, DELETE, READ]
RESET = {"reset": {"method": "DELETE", "path": "/items"}}
LOG_IN = [
    {"method": "POST", "path": "/login", "body": {}},
    {"path": "/me", "headers": {"cookie": "sid={0.cookies.sid}", "authorization": "Bearer {0.token}"}},
]


def run(new, old, *sequences, prefix="", options=None, **settings):
    sides = [Side(prefix + server.url, options=options or {}) for server in (new, old)]
    return compare(*sides, inputs=list(sequences), **settings)


def titles(result):
    return [finding.title for finding in result.findings]


def hollow(result):
    return [reason["message"] for reason in result.report["comparisons"][0]["hollow"]]


@pytest.mark.parametrize(("ours", "theirs"), [(None, None), (1, 5000)])
def test_each_side_gets_its_own_ids_and_they_need_no_rule(ours, theirs):
    child = {**CREATE, "body": {"parent_id": "{0.id}"}}
    with shop(ours) as new, shop(theirs) as old:
        assert run(new, old, LIFE, [CREATE, child, LIST], [CREATE, {"path": "{0.headers.location}"}], LOG_IN)
        assert [item["parent_id"] for item in old.items.values() if "parent_id" in item] == [
            next(iter(old.items.values()))["id"]
        ]


@pytest.mark.parametrize("prefix", ["", "scenario:"])
def test_a_delete_that_does_nothing_shrinks_to_three_requests(prefix):
    other = {**CREATE, "body": {"name": "nut"}}
    steps = [other, CREATE, *({**step, "path": "/items/{1.id}"} for step in (READ, DELETE, READ))]
    with shop(keeps_deleted=True) as new, shop() as old:
        [finding] = run(new, old, steps, prefix=prefix, options=RESET).findings
        line = finding.example.subject.reproduction
        printed = subprocess.run(line, shell=True, capture_output=True, text=True, check=True).stdout
    assert finding.title == "at step 2, GET /items/{0.id}, answers 200 where the reference answers 404"
    assert finding.example.script == "0  POST /items {}\n1  DELETE /items/{0.id}\n2  GET /items/{0.id}"
    assert [line.split()[1] for line in printed.splitlines() if line.startswith("HTTP/")] == ["201", "200", "200"]


@pytest.mark.parametrize(
    ("quirks", "title"),
    [
        ({"listed": lambda item: {**item, "id": str(uuid.uuid4())}}, "at step 2, GET /items, returns"),
        ({"shown": lambda item: {**item, "id": str(item["id"])}}, "at $.id"),
        ({"shown": lambda item: {**item, "quantity": item["id"]}}, "at $.quantity"),
        ({"folder": "things"}, "differs in the header location"),
    ],
    ids=["another id", "an id of another type", "a count that equals the id", "the rest of a Location"],
)
def test_comparing_ids_by_identity_hides_no_other_difference(quirks, title):
    with shop(7, **quirks) as new, shop(1) as old:
        assert any(title in each for each in titles(run(new, old, LIFE)))


def test_a_carried_value_that_is_no_id_is_compared_as_it_is():
    steps = [CREATE, {"path": "/items", "query": {"name": "{0.name}", "least": "{0.quantity}"}}]
    with shop(1, shown=lambda item: {**item, "name": "BOLT", "quantity": 2}) as new, shop(1) as old:
        [finding] = run(new, old, steps).findings
        assert new.seen[1][1] == "/items?name=BOLT&least=2"
    assert {each.path for each in finding.example.differences} == {
        "root[0]['body']['name']",
        "root[0]['body']['quantity']",
    }


def test_a_value_that_the_client_sent_counts_even_where_both_sides_change_it():
    steps = [{**CREATE, "body": {"phone_number": "1 2"}}, {"path": "/items", "query": "n={0.phone_number}"}]
    new, old = (shop(1, shown=lambda item, text=text: {**item, "phone_number": text}) for text in ("+12", "12"))
    with new as new, old as old:
        assert titles(run(new, old, steps))[0].endswith("at $.phone_number")


@pytest.mark.parametrize(
    ("field", "ours", "theirs", "later"),
    [
        ("balance", 12345678, 12345679, {**CREATE, "body": {"balance": "{1.balance}"}}),
        ("phone_number", "5550100", "555-0100", {**CREATE, "body": {"phone_number": "{1.phone_number}"}}),
        ("checksum", "9e107d9d372bb682", "e4d909c290d0fb1c", {**CREATE, "body": {"checksum": "{1.checksum}"}}),
        ("slug", "news-of-2024", "news_of_2024", {"path": "/posts/{1.slug}"}),
    ],
)
def test_data_that_a_later_request_sends_back_is_no_id(field, ours, theirs, later):
    with shop(1, shown=lambda item: {**item, field: ours}) as new, shop(1) as old:
        old.shown = lambda item: {**item, field: theirs}
        result = run(new, old, [CREATE, READ, later])
    assert f"root[1]['body']['{field}']" in {each.path for f in result.findings for each in f.example.differences}


def test_ids_from_an_earlier_run_on_the_same_servers_need_no_rule_either():
    with shop() as new, shop() as old:
        assert run(new, old, [CREATE, READ])
        assert run(new, old, [LIST])
        assert not run(new, old, [LIST], no_cache=True)


def test_in_a_rule_the_dollar_is_each_responses_body():
    with shop(shown=lambda item: {**item, "note": 1}) as new, shop() as old:
        assert run(new, old, LIFE, ignore="$.note")


def test_a_difference_at_one_step_does_not_hide_another_after_it():
    with shop(shown=lambda item: {**item, "note": 1}, keeps_deleted=True) as new, shop() as old:
        found = titles(run(new, old, LIFE))
    assert [title.split(", ")[2] for title in found] == ["adds $.note", "answers 200 where the reference answers 404"]


def test_a_sequence_that_writes_is_sent_once_unless_it_may_be_repeated():
    with shop(keeps_deleted=True) as new, shop() as old:
        assert not run(new, old, LIFE)
        assert [method for method, *_ in old.seen if method != "GET"] == ["POST", "DELETE"]


def test_a_step_that_neither_side_could_be_sent_makes_the_run_hollow():
    with shop() as new, shop() as old:
        result = run(new, old, [{**CREATE, "ids": ["id"]}, {"path": "/items/{0.idd}"}])
    assert hollow(result) == ["neither side could be sent step 1 of case 0 (there was no {0.idd})"]


def test_a_reference_to_a_later_step_is_refused_before_anything_is_sent():
    with shop() as new, shop() as old, pytest.raises(OracleError, match=r"step 1 uses \{1.id\}, which is not from an"):
        run(new, old, LIFE, [CREATE, {"path": "/items/{1.id}"}])
    assert not old.seen


def test_doubled_braces_are_sent_as_text():
    with shop(1) as new, shop(1) as old:
        run(new, old, [{**CREATE, "body": {"name": "{{0.id}}"}}])
    assert old.items["1"]["name"] == "{0.id}"


def test_a_carried_address_on_another_host_is_not_called():
    with shop() as other, shop(1) as new, shop(1) as old:
        link = {**CREATE, "body": {"next": f"{other.url}/items"}}
        assert "leads away from the side's own URL" in hollow(run(new, old, [link, {"path": "{0.next}"}]))[0]
    assert not other.seen


def test_the_time_limit_is_for_each_request():
    slowly = {"listed": lambda item: time.sleep(0.1) or item}
    with shop(1, **slowly) as new, shop(1, **slowly) as old:
        assert run(new, old, [CREATE, *[LIST] * 12], timeout=1)
