"""The pytest test that is running, if any. The plugin imports this in every test run, so it imports almost nothing."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

KNOWN = "oracle known findings"
"""The property of a test that counts them."""
_run_ids: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class Test:
    __test__ = False

    def __init__(
        self, test_id: str, root: Path, options: dict[str, Any], profile: str | None, replay: str | None
    ) -> None:
        self.id = test_id
        self.root = root
        self.options = options
        """What pytest's command line sets for every comparison."""
        self.profile = profile
        self.replay = replay
        """The id of the finding to replay, in place of the test's own inputs."""
        self.replayed = False
        self.item: Any = None
        """pytest's own object for the test."""
        self._calls = 0

    @property
    def parameters(self) -> str:
        name = self.id.partition("::")[2]
        return name[name.index("[") :] if "[" in name else ""

    @property
    def run_id(self) -> str:
        """Names this run of pytest. It is the same in every worker of xdist."""
        config = self.item.config
        shared = getattr(config, "workerinput", {}).get("testrunuid")
        return str(shared or _run_ids.setdefault(config, os.urandom(8).hex()))

    def add_known(self, count: int) -> None:
        """Count known findings in a property: that travels with the report, which is all that xdist passes on."""
        if count and self.item:
            properties = self.item.user_properties
            count += dict(properties).get(KNOWN, 0)
            properties[:] = [*(each for each in properties if each[0] != KNOWN), (KNOWN, count)]

    def next_call(self) -> str:
        """A name for this call's reports."""
        self._calls += 1
        return self.id if self._calls == 1 else f"{self.id}-{self._calls}"

    def rerun(self, seed: int) -> str:
        import shlex

        flags = {"seed": seed, "max-examples": self.options.get("max_examples"), "profile": self.profile}
        return shlex.join(["pytest", self.id, *(f"--oracle-{flag}={value}" for flag, value in flags.items() if value)])

    def skip(self, reason: str) -> NoReturn:
        import pytest

        __tracebackhide__ = True
        pytest.skip(reason)


tests: list[Test] = []


def running() -> Test | None:
    return tests[-1] if tests else None
