"""Which sides may go to a cluster. Dask keeps no order, and runs a batch again when its worker is lost."""

import re

from oracle.environments.side_version import JVM_SIDES
from oracle.runner.launch import Hello, Launch
from oracle.worker.targets import WEB, parse_target

_IN_MEMORY = re.compile(r"sql:(sqlite|duckdb)(\+\w+)?://(/(:memory:)?)?")
_ONE_SERVER = "talks to one server, in order"
_BOUND = {
    **dict.fromkeys(WEB, _ONE_SERVER),
    "mcp": _ONE_SERVER,
    "sql": "uses one database, in order",
    "golden": "is read from this machine's files",
}


def why_here(launch: Launch, hello: Hello) -> str | None:
    """Why a side must stay where the run began, or None where any machine can answer for it."""
    kind = parse_target(launch.target).kind
    # These keep to one worker to spare a JVM's start or a database's locks. No case leaves anything for the next.
    if kind in JVM_SIDES or _IN_MEMORY.fullmatch(str(launch.target)):
        return None
    if hello.max_workers or not hello.shrinkable or not hello.repeatable or launch.forked:
        if kind in _BOUND:
            return _BOUND[kind]
        if hello.max_workers:
            return "keeps state or limits its workers"
        return "answers from a record" if hello.repeatable else "must not run a case twice"
    return None
