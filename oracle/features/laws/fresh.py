"""Moves a Python object to a fresh interpreter. A forked worker would keep this process's hash seed."""

import sys

from attrs import evolve

from oracle.errors import OracleError
from oracle.plan.secrecy import credentials_of
from oracle.plan.sides import Side, importable
from oracle.worker.identity import is_library, module_of


def in_fresh_interpreter(side: Side) -> Side:
    """The side in a form that a new interpreter can load: by its name if it has one, and else pickled."""
    if isinstance(side.side, str):
        return side
    # Importing is best, since what the module computes as it loads is computed again. A script would run again.
    if module_of(side.side) is not sys.modules.get("__main__") and (name := importable(side.side)):
        return evolve(side, side=name, name=side.label)
    # Credentials cannot be found inside a pickle, so they stand beside it, where the run finds and masks them.
    options = {"pickled": _pickled(side), "secrets": list(credentials_of(side))}
    return evolve(side, side="oracle.worker.laws.wrappers:Shipped", options=options, name=side.label)


def _pickled(side: Side) -> bytes:
    import cloudpickle

    # The side's own module goes by value, since a test's module often cannot be imported by its name.
    home = module_of(getattr(side.side, "maker", None) or side.side)
    by_value = home and not is_library(home) and home.__name__.partition(".")[0] not in ("builtins", "oracle")
    if by_value:
        cloudpickle.register_pickle_by_value(home)
    try:
        return bytes(cloudpickle.dumps((side.side, dict(side.options)), 5))
    except Exception as error:
        message = f"--deterministic cannot send {side.label} to a fresh interpreter: {error}"
        raise OracleError(message, hint="define it at the top of a module, or name it as 'module:name'") from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(home)
