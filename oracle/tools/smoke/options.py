"""The options of a smoke test, declared once for the command line and Python."""

from attrs import frozen

from oracle.plan.options import values as v
from oracle.plan.options.declare import option


@frozen(kw_only=True)
class SmokeOptions:
    include: tuple[str, ...] = option("Only these files. Repeatable.", v.text, "GLOB", many=True)
    exclude: tuple[str, ...] = option("Leave these files out. Repeatable.", v.text, "GLOB", many=True)
    min_modules: int = option("Fewer files make the run hollow. Default: 1.", v.integer(1), "N", default=1)
    timeout: float = option("The time limit for one file. Default: 30s.", v.duration, "TIME", default=30.0)
    jobs: int | None = option("How many files to load at once. Default: all cores.", v.integer(1), "N", short="-j")
