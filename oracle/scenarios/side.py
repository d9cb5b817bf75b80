"""Functions for `--restore` to name."""

from oracle.worker.scenarios.side import pickled

__all__ = ["pickled"]
