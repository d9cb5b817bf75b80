"""Differential testing: do these implementations behave the same, and if not, what are the smallest reasons why?

Workers and the pytest plugin import this module, so each public name loads on first use.
"""

from __future__ import annotations

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle.adapter import Adapter as Adapter
    from oracle.adapter import Crashed as Crashed
    from oracle.adapter import Failed as Failed
    from oracle.adapter import Parts as Parts
    from oracle.adapter import Rejected as Rejected
    from oracle.adapter import Unavailable as Unavailable
    from oracle.adapter import Unsupported as Unsupported
    from oracle.adapter import context as context
    from oracle.errors import OracleError as OracleError

_HOMES = {
    "oracle.adapter": ("Adapter", "Crashed", "Failed", "Parts", "Rejected", "Unavailable", "Unsupported", "context"),
    "oracle.errors": ("OracleError",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(__import__(home, fromlist=[name]), name)
    raise AttributeError(f"module 'oracle' has no attribute {name!r}")
