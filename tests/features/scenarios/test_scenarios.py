import functools
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import accumulate
from typing import Any

import pytest
from hypothesis import find
from hypothesis import strategies as st

from oracle import OracleError, check, compare, scenario, steps
from oracle.worker.scenarios.side import pickled
from tests.support import ROOT, last_report, oracle, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

SHORTEST = "[('__init__', 2), ('put', 0, 0), ('put', 1, 0), ('get', 0), ('put', 2, 0), ('get', 0)]"


class Model:
    def __init__(self, capacity: int):
        self.capacity, self.items = capacity, {}

    def get(self, key: int):
        if key in self.items:
            self.items[key] = self.items.pop(key)
        return self.items.get(key)

    def put(self, key: int, value: int):
        self.items.pop(key, None)
        self.items[key] = value
        if len(self.items) > self.capacity:
            del self.items[next(iter(self.items))]


class Sound(Model):
    pass


class Forgetful(Model):
    """Reading a key does not make it recent."""

    def get(self, key: int):
        return self.items.get(key)


class Total:
    def add(self, amount):
        return amount


def running_totals(calls):
    return [{"step": total} for total in accumulate(map(int, calls))]


def findings(result):
    return result.report["comparisons"][0]["findings"]


def test_what_a_steps_generator_returns_is_compared():
    class Counting:
        total = 2

        def items(self):
            yield from "ab"
            return self.total

    class Miscounting(Counting):
        total = 3

    assert compare(scenario(type("Same", (Counting,), {})), scenario(Counting), inputs=[["items"]])
    [finding] = compare(scenario(Miscounting), scenario(Counting), inputs=[["items"]]).findings
    assert finding.example.differences[0].path.endswith(".returns")


def test_an_eviction_bug_shrinks_to_its_shortest_sequence():
    [finding] = findings(compare(scenario(Forgetful), scenario(Model), max_examples=60))
    assert finding["example"]["input"] == SHORTEST
    assert finding["title"] == "at step 6, get(0), returns None where the reference returns 0"


def test_a_sound_cache_agrees_with_its_model():
    keys = st.integers(0, 3)
    inputs = steps(__init__=st.just(2), get=keys, put=(keys, st.integers()))
    assert compare(scenario(Sound), scenario(Model), inputs=inputs, max_examples=30)


def test_a_recorded_sequence_replays_from_the_command_line(folder):
    write(folder, calls_jsonl='[["append", 1], ["append", 2], ["__add__", [3]], ["__len__"]]\n')
    done = oracle("compare", "scenario:collections:deque", "scenario:builtins:list", "--cases=calls.jsonl", cwd=folder)
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    assert done.returncode == 1
    assert finding["title"] == "at step 1, __add__([3]), raises TypeError where the reference returns [3]"
    assert oracle("replay", finding["id"], cwd=folder).returncode == 1


def test_a_steps_result_is_compared_as_it_was_at_that_step():
    class Early(list):
        def view(self):
            return [*self]

    class Live:
        def __init__(self):
            self.items = []
            self.append, self.view = self.items.append, lambda: self.items

    assert compare(scenario(Live), scenario(Early), inputs=[[("view",), ("append", 1), ("view",)]])


@pytest.mark.parametrize("calls", [[("put", 1, 2)], [("gett", 1)], [("get", 1, 2, 3)], [("get", [])]])
def test_steps_that_read_nothing_are_hollow(calls):
    assert compare(scenario(Sound), scenario(Model), inputs=[[("__init__", 2), *calls]]).status == "hollow"


def test_a_method_that_one_side_lacks_is_a_finding():
    result = compare(scenario(list), scenario(set), inputs=[[("count", 1)]], no_shrink=True)
    assert "has no method 'count'" in findings(result)[0]["title"]


@pytest.mark.parametrize("remembering", [functools.cached_property, functools.cache])
def test_a_member_that_remembers_its_answer_is_a_step(remembering):
    def tally(decorate):
        class Tally:
            total = 0

            def add(self):
                self.total += 1
                return True

            @decorate
            def double(self):
                return 2 * self.total

        return scenario(Tally)

    [finding] = findings(compare(tally(remembering), tally(property), max_examples=30))
    assert finding["example"]["input"] == "[('double',), ('add',), ('double',)]"


def test_hints_that_leave_out_a_method_of_the_reference_make_the_run_hollow():
    class Richer(Model):
        def peek(self):
            return len(self.items)

    result = compare(scenario(Sound), scenario(Richer), max_examples=30)
    assert (result.status, "no step calls peek" in str(result)) == ("hollow", True)
    assert compare(scenario(Sound), scenario(Richer), inputs=steps(Sound), max_examples=30)


@pytest.mark.parametrize(("errors", "status"), [("auto", "agree"), ("message", "disagree")])
def test_errors_message_reaches_what_a_step_raises(errors, status):
    def saying(message):
        class Empty(list):
            def pop(self):
                raise IndexError(f"{message}")

        return scenario(Empty)

    options = {"inputs": [[("pop",), ("__len__",)]], "errors": errors, "no_shrink": True}
    assert compare(saying("one"), saying("two"), **options).status == status


def test_a_parameter_without_a_hint_is_an_error_that_names_it():
    with pytest.raises(OracleError, match=r"'amount' of Total\.add has no type hint"):
        steps(Total)


def test_restoring_at_any_step_must_change_nothing():
    def sorting(cache):
        cache.items = dict(sorted(cache.items.items()))
        return cache

    inputs = [[("__init__", 2), ("put", 1, 0), ("put", 0, 0), ("put", 2, 0), ("get", 0)]]
    assert check(scenario(Model), inputs=inputs, restore=pickled)
    [finding] = findings(check(scenario(Model), inputs=inputs, restore=sorting, no_shrink=True))
    assert finding["example"]["remarks"] == [["saved", "before step 4"]]


def test_a_database_is_refused_since_it_forgets_each_case():
    with pytest.raises(OracleError, match="forgets each case"):
        check(scenario("sql:sqlite://"), inputs=[["select 1"]], silent=True)


def test_a_service_is_reset_before_each_scenario_and_its_sequence_shrinks():
    class Capped(BaseHTTPRequestHandler):
        total = 0

        def do_POST(self):
            amount = int(self.rfile.read(int(self.headers["content-length"])))
            Capped.total = min(Capped.total + amount, 5) if amount else 0
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"%d" % Capped.total)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Capped) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            service = scenario(f"http://127.0.0.1:{server.server_port}/", reset="0", method="POST")
            result = compare(service, running_totals, inputs=[["2", "2"], ["1", "3", "1", "3"]], parse="json")
        finally:
            server.shutdown()
    assert [(each["cases"], each["example"]["input"]) for each in findings(result)] == [(["1"], "['3', '3']")]


def test_a_workers_sessions_start_fresh():
    counter = scenario(f"worker:node {ROOT / 'examples/workers/counter.js'}")
    result = compare(counter, running_totals, inputs=[[1, 2], [5]])
    assert result.report["comparisons"][0]["counts"]["agreed"] == 2


def test_a_parameter_of_any_type_gets_plain_values():
    class Store:
        def put(self, value: Any):
            return value

    calls = find(steps(Store), lambda calls: any(call[0] == "put" for call in calls))
    assert {type(call[1]) for call in calls if call[0] == "put"} <= {int, str}
