"""The options of a smoke test, declared once for the command line and Python."""

from attrs import frozen

from oracle.plan.options import values as v
from oracle.plan.options.declare import option


@frozen(kw_only=True)
class SmokeOptions:
    """The flags of `oracle smoke`."""

    include: tuple[str, ...] = option("Load only the files that match this glob.", v.text, "GLOB", many=True)
    exclude: tuple[str, ...] = option("Leave out the files that match this glob.", v.text, "GLOB", many=True)
    min_modules: int = option("Fail if fewer files than this loaded.", v.integer(1), "N", default=1)
    timeout: float = option("Stop a file that takes longer than this to load.", v.duration, "TIME", default=30.0)
    jobs: int | None = option("Load this many files at once. Default: all cores.", v.integer(1), "N", short="-j")
