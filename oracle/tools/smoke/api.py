"""The smoke test as an assertion."""

import os
from typing import Any

from oracle.errors import OracleError
from oracle.plan.options.declare import build, read_values
from oracle.tools.smoke.options import SmokeOptions
from oracle.tools.smoke.run import smoke


def assert_imports(*paths: str | os.PathLike[str], command: str | None = None, **options: Any) -> None:
    """Import every module under `paths`, each in a new process, and raise AssertionError naming those that do not load.

    `command`, such as "node --check {}", loads files of another language instead. The options are the flags of
    `oracle smoke`: include, exclude, min_modules, timeout and jobs.
    """
    __tracebackhide__ = True
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise OracleError(f"assert_imports() needs one or more paths, not {paths!r:.80}", hint='try "src"')
    verdict = smoke(
        [os.fspath(path) for path in paths], build(SmokeOptions, read_values(options, SmokeOptions)), command
    )
    if verdict.exit_code:
        raise AssertionError("\n".join(verdict.lines))
