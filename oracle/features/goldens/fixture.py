"""The object that pytest's `golden` fixture gives. What a passing test does not need is imported on use."""

from typing import Any

from oracle.errors import OracleError
from oracle.features.goldens.read_ahead import ReadAhead
from oracle.support.current_test import Test
from oracle.values.node import Frozen
from oracle.values.wire import dump_frozen
from oracle.worker.golden.folder import file_name
from oracle.worker.golden.format import Golden


class GoldenCheck:
    """Call it with a value to hold that value to this test's golden."""

    def __init__(self, goldens: ReadAhead, claimed: set[str], owner: str, test: Test) -> None:
        """`owner` is the test's name within its file. `claimed` gets the name of each golden's file that is used."""
        self._goldens, self._owner, self._test, self._claimed = goldens, owner, test, claimed
        self._unnamed = 0
        self._cases: set[str] = set()

    def __call__(self, value: Any, name: str | None = None, **rules: Any) -> bool:
        """Raises AssertionError unless they agree. `name` tells a test's goldens apart, in place of their order.

        With `unsupported`, pass a function that gives the value. The test is skipped if it raises such an error.
        """
        __tracebackhide__ = True
        loosened, updating = None, self._test.options.get("update")
        if rules:
            from oracle.features.goldens.given_rules import check_rules_fit, under_rules

            value, loosened = under_rules(value, rules)
        case = self._case(name)
        holding = None if rules or updating else self._goldens.file_holding(case, value)
        self._claimed.add(holding or file_name(case))
        if holding:
            return True
        if updating and not self._test.options.get("force"):
            from oracle.features.goldens.changes import refuse_under_ci

            refuse_under_ci("--oracle-update", "--oracle-force")
        old = self._goldens.folder.read(case)
        frozen = _frozen(value, partial=bool(old and old.get("partial") and not updating))
        if loosened and loosened.names:
            check_rules_fit(frozen, loosened)
        if not (old and old["outcome"] == "returned" and dump_frozen(frozen) == dump_frozen(old["value"])):
            from oracle.features.goldens.mismatch import settle

            new: Golden = {"case": case, "test": self._owner, "outcome": "returned", "value": frozen}
            settle(new, old, loosened, self._goldens.folder, self._test)
        return True

    def __eq__(self, other: object) -> bool:
        raise OracleError("golden is not compared with == or !=", hint="call it: golden(value)")

    def _case(self, name: str | None) -> str:
        if name is None:
            self._unnamed += 1
            case = self._owner if self._unnamed == 1 else f"{self._owner}.{self._unnamed}"
        else:
            case = f"{self._owner}.{name}"
        if case in self._cases:
            raise OracleError(f"this test has used the golden {case!r} already", hint="give each its own name")
        self._cases.add(case)
        return case


def _frozen(value: object, *, partial: bool) -> Frozen:
    """With `partial`, only what a golden of format 1 holds."""
    __tracebackhide__ = True
    from oracle.values.output import OutputFreezer

    freezer = OutputFreezer()
    frozen: Frozen = freezer.whole(value)
    if partial:
        from oracle.values.versions import as_version_1

        return as_version_1(frozen)
    if not freezer.faithful:
        from oracle.report.escape import one_line
        from oracle.values.render import render

        raise AssertionError(f"this cannot be compared, so pass plain data: {one_line(render(frozen, 400))}")
    return frozen
