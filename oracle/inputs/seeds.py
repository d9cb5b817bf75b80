"""Seeds as inputs, for code that takes one."""

from itertools import count
from random import Random

from oracle.errors import OracleError

# Where a seed is taken for "none", loses its sign, or overflows a word or a double.
_AWKWARD = (
    0,
    -1,
    2**31,
    2**63,
    1,
    2**31 - 1,
    2**32,
    2**32 - 1,
    2**63 - 1,
    2**64,
    2**64 - 1,
    -(2**31),
    -(2**63),
    2**53 + 1,
)
_WIDTHS = (8, 16, 31, 32, 63, 64)


def seeds(n: int) -> list[int]:
    """`n` different integers: the awkward seeds, then a spread of every width. A larger `n` only adds to the end."""
    if not isinstance(n, int) or isinstance(n, bool) or n < 1:
        raise OracleError(f"seeds() needs a count of 1 or more, not {n!r}", hint="try seeds(100)")
    chosen = dict.fromkeys(_AWKWARD[:n])
    random, turns = Random(0), count()
    while len(chosen) < n:
        chosen[random.getrandbits(_WIDTHS[next(turns) % len(_WIDTHS)])] = None
    return list(chosen)
