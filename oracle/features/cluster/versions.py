"""Dask only warns where its processes differ in version, but a task is bytecode that only one Python can run."""

from collections.abc import Mapping
from typing import Any

from oracle.errors import OracleError


def check(versions: Mapping[str, Any]) -> None:
    """`versions` is what `Client.get_versions` gives."""
    nodes = {f"the Dask worker {address}": node for address, node in versions["workers"].items()}
    ours = _vital(versions["client"])
    for where, node in {"the Dask scheduler": versions["scheduler"], **nodes}.items():
        for name, theirs in _vital(node).items():
            if theirs != ours[name]:
                hint = "give the scheduler, the workers and this machine the same Python and Dask"
                raise OracleError(f"{where} has {name} {theirs}, and this is {ours[name]}", hint=hint)


def _vital(node: Mapping[str, Any]) -> dict[str, str]:
    packages = node["packages"]
    return {"Python": ".".join(packages["python"].split(".")[:2]), "Dask": packages["distributed"]}
