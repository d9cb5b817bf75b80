"""Spares judging or digesting a large outcome anew when a rerun gives the very same one."""

import weakref
from collections import deque
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from oracle.core.outcomes import Outcome

P = ParamSpec("P")
R = TypeVar("R")

_LARGE = 1 << 14


def remembering_large(function: Callable[P, R]) -> Callable[P, R]:
    """For a pure function of outcomes and rules. It keeps its last two results, and never keeps an outcome alive."""
    recent: deque[tuple[list[object], R]] = deque(maxlen=2)

    @wraps(function)
    def remembering(*args: P.args, **kwargs: P.kwargs) -> R:
        if kwargs or len(cast(Outcome, args[0]).blob or b"") < _LARGE:
            return function(*args, **kwargs)
        for earlier, result in list(recent):
            if all(map(_same, earlier, args)):
                return result
        result = function(*args, **kwargs)
        held = [weakref.ref(each, lambda _: recent.clear()) if type(each) is Outcome else each for each in args]
        recent.append((held, result))
        return result

    return remembering


def _same(earlier: object, now: object) -> bool:
    if isinstance(earlier, weakref.ref):
        outcome = earlier()
        return type(now) is Outcome and outcome == now and outcome.remarks == now.remarks
    return earlier == now
