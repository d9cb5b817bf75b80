"""Laws from Python."""

from typing import Any

from oracle.api import run
from oracle.engine.result import Result
from oracle.features.laws.options import Laws
from oracle.plan.options.record import Options


def check(side: Any, *, inputs: Any = None, **options: Any) -> Result:
    """Hold one side to laws, such as `deterministic=True`, `round_trip=json.loads` or `invariant=is_sorted`.

    The side, `inputs` and the other options are as for `compare`. The result has a comparison for each law.
    """
    __tracebackhide__ = True
    return run({"check": [side]}, inputs, options, Options, Laws)


def assert_holds(side: Any, *, inputs: Any = None, **options: Any) -> Result:
    """Like `check`, but raises `AssertionError` with the findings unless every law holds."""
    __tracebackhide__ = True
    return run({"check": [side]}, inputs, options, Options, Laws, asserting=True)
