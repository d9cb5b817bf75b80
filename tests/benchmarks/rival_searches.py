"""python rival_searches.py hypothesis|atheris SUBJECT SECONDS SEED: prints each planted bug that any input showed.

Neither stops at a failure, and a bug counts as found even where no report would have told it from another.
"""

import importlib
import os
import sys
import time

from oracle.fixtures.planted import outcome, shown_by

tool, name, seconds, seed = sys.argv[1:]


def checker(module):
    deadline, failures = time.monotonic() + float(seconds), set()

    def check(text):
        if outcome(module.subject, text) != outcome(module.reference, text):
            failures.add(text)
        if time.monotonic() > deadline:
            print(*set().union(*(shown_by(module, failure) for failure in failures)), flush=True)
            os._exit(0)

    return check


if tool == "hypothesis":
    import hypothesis

    settings = hypothesis.settings(
        max_examples=10**9, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    test = hypothesis.given(hypothesis.strategies.text())(checker(importlib.import_module(name)))
    hypothesis.seed(int(seed))(settings(test))()
else:
    import atheris

    atheris.enabled_hooks.add("str")
    atheris.enabled_hooks.add("RegEx")
    with atheris.instrument_imports():
        check = checker(importlib.import_module(name))
    atheris.Setup([tool, f"-seed={seed}", "-use_value_profile=1"], lambda data: check(data.decode(errors="ignore")))
    atheris.Fuzz()
