"""python rival_searches.py hypothesis|atheris SUBJECT SECONDS SEED: prints each planted bug that any input showed.

Neither stops at a failure, and a bug counts as found even where no report would have told it from another.
"""

import importlib
import os
import sys
import time

from oracle.fixtures.planted import outcome, shown_by, takes_bytes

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
    module = importlib.import_module(name)
    inputs = hypothesis.strategies.binary() if takes_bytes(module) else hypothesis.strategies.text()
    test = hypothesis.given(inputs)(checker(module))
    hypothesis.seed(int(seed))(settings(test))()
else:
    import atheris

    atheris.enabled_hooks.add("str")
    atheris.enabled_hooks.add("RegEx")
    with atheris.instrument_imports():
        module = importlib.import_module(name)
    check = checker(module)
    target = check if takes_bytes(module) else lambda data: check(data.decode(errors="ignore"))
    atheris.Setup([tool, f"-seed={seed}", "-use_value_profile=1"], target)
    atheris.Fuzz()
