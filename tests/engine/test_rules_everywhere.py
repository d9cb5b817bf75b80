"""The rules mean the same from the command line, the config, Python and goldens, and in all that follows a run."""

import json
import sys
import threading
import uuid
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oracle import OracleError, Side, check, compare
from tests.support import last_report, oracle, run_pytest, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

SHOP = """
import datetime, json, os, random, uuid

def old(n, wrong=0):
    chance, order = random.SystemRandom(), str(uuid.uuid4())
    lines = [{"sku": i, "of": order, "price": i * n + chance.uniform(1, 1.001), "qty": i + wrong} for i in range(3)]
    chance.shuffle(lines)
    return {
        "id": order,
        "lines": lines,
        "at": datetime.datetime(2020, 1, 1, 0, 0, 0, chance.randrange(1, 9999)),
        "extra": json.dumps({"n": n, "trace": chance.random()}, indent=chance.randrange(9)),
    }

def new(n):
    if n == 4:
        raise NotImplementedError("later")
    return old(n, wrong=int(os.environ.get("WRONG", 0)) * (n == 2))
"""
FLAGS = (
    *("--key", "$.lines=sku", "--mask", "uuid", "--parse", "$.extra=json", "--ignore", "$..trace"),
    *("--abs-tol", "$..price=0.1", "--abs-tol", "$.at=2s", "--unsupported", "NotImplementedError"),
)
CONFIG = """
[comparisons.shop]
subject = "shop:new"
reference = "shop:old"
cases = "n.json"
key = { "$.lines" = ["sku"] }
mask = "uuid"
parse = { "$.extra" = "json" }
ignore = "$..trace"
abs-tol = { "$..price" = 0.1, "$.at" = "2s" }
unsupported = "NotImplementedError"
"""
KEYWORDS = {
    "key": {"$.lines": "sku"},
    "mask": "uuid",
    "parse": {"$.extra": "json"},
    "ignore": "$..trace",
    "abs_tol": [1e-9, {"$..price": 0.1, "$.at": timedelta(seconds=2)}],
}
WRONG = {"WRONG": "1"}


@pytest.fixture
def shop(folder):
    write(folder, shop_py=SHOP, n_json="[1, 2, 3, 4]")

    def run(*args, env=None, status=0):
        done = oracle(*args, cwd=folder, env=env)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def against(reference):
    return "compare", "shop:new", reference, "--cases", "n.json", *FLAGS


def test_the_config_takes_mappings_and_each_rule_gets_its_credit(shop, folder):
    write(folder, oracle_toml=CONFIG)
    shop("compare")
    [entry] = last_report(folder)["comparisons"]
    assert (entry["counts"]["agreed"], entry["counts"]["unsupported"]) == (3, 1)
    assert len(entry["rules"]) == 6


def test_python_takes_mappings_and_classes(shop, monkeypatch):
    assert compare("shop:new", "shop:old", inputs=[1, 2, 4], unsupported=RuntimeError, **KEYWORDS)
    monkeypatch.setenv("WRONG", "1")
    [finding] = compare("shop:new", "shop:old", inputs=[1, 2], **KEYWORDS).findings
    assert (finding.kind, finding.cases) == ("disagreement", ("1",))


def test_goldens_on_disk_are_compared_under_the_rules(shop):
    shop(*against("golden:kept"), "--update")
    shop(*against("golden:kept"))
    assert "sku=" in shop(*against("golden:kept"), env=WRONG, status=1).stdout


def test_a_finding_is_replayed_pinned_and_accepted_under_the_rules(shop, folder):
    shop(*against("shop:old"), env=WRONG, status=1)
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    write(folder, test_pinned_py=shop("pin", finding["id"]).stdout)
    assert run_pytest("-q").returncode == 0
    shop("replay", finding["id"])
    shop("replay", finding["id"], env=WRONG, status=1)
    shop(*against("shop:old"), env=WRONG, status=1)
    shop("accept", finding["id"], "--reason", "for now", env=WRONG)
    shop(*against("shop:old"), env=WRONG)
    shop(*against("shop:old"), env={"WRONG": "2"}, status=1)


def test_shards_run_under_the_rules_and_merge(shop, folder):
    for number in (1, 2):
        oracle(*against("shop:old"), "--shard", f"{number}/2", "--json", f"{number}.json", cwd=folder)
    shop("merge", "1.json", "2.json")


def test_the_golden_fixture_takes_the_rules_and_a_normalizer(shop, folder, monkeypatch):
    test = f"import datetime, shop\ndef test(golden): golden([shop.new(2)], normalize=min, **{KEYWORDS})\n"
    write(folder, test_shop_py=test)

    def status(*args):
        return run_pytest(*args).returncode

    assert (status("--oracle-update"), status()) == (0, 0)
    monkeypatch.setenv("WRONG", "1")
    assert status() == 1


def test_a_duplicate_key_is_found_after_the_run_has_settled_on_equal_bytes():
    def rows(n):
        return [{"id": n}, {"id": 40}]

    [finding] = compare(rows, lambda n: rows(n), inputs=range(41), key="id").findings
    assert (finding.title, finding.cases) == ("has several items with one key at root[id=40]", ("40",))


def test_a_masked_id_is_one_id_in_a_value_and_in_a_written_file():
    def writing(same):
        def side(n):
            with open("id.txt", "w") as file:
                file.write(made := str(uuid.uuid4()))
            return n, made if same else str(uuid.uuid4())

        return side

    assert compare(writing(True), writing(1), inputs=[1, 2], mask="uuid")
    assert not compare(writing(True), writing(False), inputs=[1, 2], mask="uuid")


def test_a_file_that_a_command_wrote_is_parsed_and_matched_by_key(folder):
    script = "import sys; n = sys.stdin.read(); open('out.csv', 'w').write('id,n\\n' + {!r}.format(n=n))"
    write(folder, a_py=script.format("1,{n}\n2,0\n"), b_py=script.format('2,"0"\r\n1,{n}'))
    a, b = (f"cmd:{sys.executable} {folder}/{name}.py" for name in "ab")
    assert compare(a, b, inputs=["5", "6"], parse={"$.files['out.csv']": "csv"}, key={"$..['out.csv']": "id"})


@contextmanager
def service(state):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status = int(self.path[1:])
            body = json.dumps({"id": str(uuid.uuid4()), "status": state, "n": status}).encode()
            self.send_response(status + (state == "moved" and status == 201))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{{code}}"
        finally:
            server.shutdown()


def test_a_body_has_one_path_whatever_its_status(folder):
    write(folder, codes_json=json.dumps([{"code": code} for code in (200, 201, 404)]))

    def status(a, b, *paths):
        ignored = [word for path in paths for word in ("--ignore", path)]
        return oracle("compare", a, b, "--cases", "codes.json", "--parse", "json", *ignored, cwd=folder).returncode

    with service("ok") as a, service("ok") as b, service("moved") as moved:
        assert status(a, b, "$.id") == 0
        assert status(a, b, "root['id']", "root['body']['id']") == 0
        assert status(a, moved, "$.id", "$..status") == 1


def test_sql_rows_without_an_order_are_matched_under_the_tolerance(folder):
    def database(url, a, b):
        return Side(url, map=lambda n: f"SELECT {a}, 'p' UNION ALL SELECT {b}, 'q' UNION ALL SELECT 9.5, '{n}'")

    (folder / "old.db").touch()
    old = database("sql:sqlite:///old.db", 1.0, 1.0000000001)
    assert compare(database("sql:sqlite://", 1.0000000001, 1.0), old, inputs=[1, 2], rel_tol=1e-6)
    assert not compare(database("sql:sqlite://", 1.1, 1.0), old, inputs=[1, 2], rel_tol=1e-6)


def refuses_three(n):
    if n == 3:
        raise json.JSONDecodeError("three", "", 0)
    return n


def test_an_unsupported_class_is_out_of_scope_for_a_law_too():
    assert not check(lambda n: n, inputs=[1, 2, 3], round_trip=refuses_three)
    assert check(lambda n: n, inputs=[1, 2, 3], round_trip=refuses_three, unsupported="json.JSONDecodeError")


@pytest.mark.parametrize(
    ("side", "inputs", "rules", "reason"),
    [
        (lambda n: {"a": [n]}, [1], {"ignore": "$..*"}, "rules"),
        (lambda n: f"n is {n}", [1], {"mask": ".+"}, "rules"),
        (lambda n: [str(uuid.uuid4())], [1], {"mask": "uuid"}, "rules"),
        (lambda n: f"n is {n}", [1, 2], {"mask": r"\d"}, "rules"),
        (lambda n: {"a": n}, [1, 2], {"abs_tol": {"$.a": 5}}, "rules"),
        (lambda n: {"a": n}, [1], {"rel_tol": {"$.a": 2}}, "rules"),
        (lambda n: {"a": timedelta(seconds=n)}, [1, 2], {"abs_tol": {"$.a": "1h"}}, "rules"),
        (lambda n: {"a": f"# {n}"}, [1], {"parse": {"$.a": "toml"}}, "rules"),
        (lambda n: [{"k": 1}, {"k": 2}][::n], [1, -1], {"key": "k"}, "rules"),
        (lambda n: 1 // 0, [1, 2], {"unsupported": Exception}, "min-values"),
    ],
)
def test_rules_that_leave_nothing_make_the_run_hollow(side, inputs, rules, reason):
    result = compare(side, lambda n: side(n), inputs=inputs, **rules)
    assert [each.check for each in result.comparisons[0].hollow] == [reason]


def test_a_bad_rule_is_refused_before_anything_runs():
    with pytest.raises(OracleError, match="abs_tol cannot be") as raised:
        compare(abs, int, inputs=[1], abs_tol={"$.at": "2 weeks"})
    assert "'$.created=2s'" in raised.value.hint
