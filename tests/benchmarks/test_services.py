"""Requests generated from an OpenAPI document, against Schemathesis on the same app. Start-up is counted for both."""

import re
import shutil

import pytest

from tests.benchmarks.timing import Miss, at_least, ratio, timed
from tests.support import ROOT

pytestmark = pytest.mark.bench

# Like ours, its requests are all valid. It runs one app, and only checks that no answer is a server error.
SCHEMATHESIS = """
import sys
import schemathesis
from hypothesis import HealthCheck, given, settings
from new_app import app
from schemathesis.engine import from_schema

requests = 0

async def counted(scope, receive, send):
    global requests
    requests += scope["type"] == "http"
    await app(scope, receive, send)

config = {"generation": {"mode": "positive"}, "checks": {"enabled": False, "not_a_server_error": {"enabled": True}}}
schema = schemathesis.openapi.from_path("openapi.yaml", config=schemathesis.Config.from_dict(config))
schema.app = counted
schema.config.update(base_url="http://localhost")
if sys.argv[1] == "engine":  # what its command line runs, sequences included
    schema.config.generation.update(max_examples=300)
    for event in from_schema(schema).execute():
        pass
else:
    for result in schema.get_all_operations():
        @settings(max_examples=1000, database=None, deadline=None, suppress_health_check=list(HealthCheck))
        @given(result.ok().as_strategy())
        def send(case):
            case.call_and_validate()

        send()
print(requests)
"""


def test_two_apps_get_twice_the_requests_a_second_that_schemathesis_sends_to_one(tmp_path):
    shutil.copytree(ROOT / "examples" / "move-a-service", tmp_path, dirs_exist_ok=True)
    (tmp_path / "theirs.py").write_text(SCHEMATHESIS)
    compare = "-m oracle compare asgi:new_app:app wsgi:old_app:app --openapi openapi.yaml --mask timestamp"
    compare += " -n 400"  # about as long as Schemathesis runs
    seconds, printed = timed(tmp_path, *compare.split())
    ours = seconds / int(re.search(r"in ([\d,]+) requests", printed)[1].replace(",", ""))
    runs = [timed(tmp_path, "theirs.py", way) for way in ("engine", "single requests")]
    print(f"\nrequests a second: {1 / ours:.0f} against {[round(int(count) / seconds) for seconds, count in runs]}")
    found = ratio("ms a request", 1e3 * min(seconds / int(count) for seconds, count in runs), 1e3 * ours)
    at_least(found, 2, Miss(2.0, "it is at the target, within noise; each sequence starts in a new fork of each app"))
