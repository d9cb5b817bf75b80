"""The object that pytest's `golden` fixture gives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oracle.core.differences import DUPLICATE_KEY, NO_KEY, Difference, as_explained
from oracle.core.equality import compare_values
from oracle.core.hollow import leaves_something
from oracle.core.paths import show
from oracle.core.rules import STRICT, Rules
from oracle.errors import OracleError, nearest
from oracle.features.goldens.changes import Changes, diff, refuse_under_ci, unannounced
from oracle.report.escape import one_line, visible
from oracle.state import last_run
from oracle.support.current_test import Test
from oracle.support.files import shortened, write_atomically
from oracle.values.freeze import Freezer
from oracle.values.node import Frozen
from oracle.values.output import OutputFreezer
from oracle.values.render import render
from oracle.values.versions import as_version_1
from oracle.values.wire import dump_frozen
from oracle.worker.golden.folder import Folder, file_name
from oracle.worker.golden.format import Golden, encode

_PLACES = 5


class GoldenCheck:
    """Call it with a value to hold that value to this test's golden."""

    def __init__(self, folder: Folder, owner: str, test: Test, claimed: set[str]) -> None:
        """`owner` is the test's name within its file. `claimed` gets the name of each golden's file that is used."""
        self._folder, self._owner, self._test, self._claimed = folder, owner, test, claimed
        self._unnamed = 0
        self._cases: set[str] = set()

    def __call__(self, value: Any, name: str | None = None, **rules: Any) -> bool:
        """Raises AssertionError unless they agree. `name` tells a test's goldens apart, in place of their order.

        With `unsupported`, pass a function that gives the value. The test is skipped if it raises such an error.
        """
        __tracebackhide__ = True
        (value, loosened), case = _under_rules(value, rules), self._case(name)
        self._claimed.add(file_name(case))
        freezer = OutputFreezer()
        new: Golden = {"case": case, "test": self._owner, "outcome": "returned", "value": freezer.whole(value)}
        if loosened.names:
            _check_rules_fit(new["value"], loosened)
        options = self._test.options
        if options.get("update") and not options.get("force"):
            refuse_under_ci("--oracle-update", "--oracle-force")
        old = self._folder.read(case)
        if old and old.get("partial") and not options.get("update"):
            new["value"] = as_version_1(new["value"])
        elif not freezer.faithful:
            raise AssertionError(f"this cannot be compared, so pass plain data: {one_line(render(new['value'], 400))}")
        differences: Sequence[Difference] = ()
        if old and dump_frozen(new["value"]) != dump_frozen(old.get("value")):
            differences = as_explained(compare_values(new["value"], old.get("value"), loosened).differences)
        if old and old["outcome"] == "returned" and not differences:
            return True
        if not options.get("update"):
            raise AssertionError(visible(self._complaint(old, new, differences, loosened)))
        changes = Changes(self._folder)
        changes.record(new)
        changes.apply(None if options.get("take_over") else self._owner)
        unannounced.append(changes.describe())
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

    def _complaint(self, old: Golden | None, new: Golden, differences: Sequence[Difference], rules: Rules) -> str:
        from oracle.triage.examples import has_pictures

        path = shortened(self._folder.path / file_name(new["case"]))
        if old is None:
            return f"there is no golden {path}\nto record it: pytest --oracle-update"
        places = ", ".join(show(each.path) for each in differences[:_PLACES])
        lines = [f"the value differs from {path} at {places}{', ...' * (len(differences) > _PLACES)}"]
        lines += diff(encode(old)[0], encode(new)[0])
        for each in differences:
            if has_pictures(each) and last_run.writable(self._test.root):
                lines.append(f"both pictures and their difference: {shortened(self._draw(each))}")
                break
        if old["outcome"] == "returned":
            from oracle.features.goldens.hints import hints_between

            lines += [f"hint: {hint}" for hint in hints_between(new["value"], old.get("value"), rules)]
        return "\n".join([*lines, "if the new value is right: pytest --oracle-update"])

    def _draw(self, difference: Difference) -> Path:
        import base64

        from oracle.triage.images import shown_images

        folder = last_run.state_folder(self._test.root) / last_run.folder_name(self._test.next_call())
        for role, png in shown_images(difference.subject, difference.reference).pictures.items():
            write_atomically(folder / f"{role}.png", base64.b64decode(png))
        return folder


def _under_rules(value: object, given: dict[str, object]) -> tuple[object, Rules]:
    """The value parsed and normalized, as it is recorded, and the rules to compare it by."""
    if not given:
        return value, STRICT
    from oracle.plan.options.declare import Role, build, read_values
    from oracle.plan.options.record import Options, names_with
    from oracle.values.formats import parse
    from oracle.worker.loading import resolve

    names = [*names_with(Role.RULE), "unsupported"]
    for name in given.keys() - names:
        raise OracleError(f"golden() has no rule {name!r}", hint=nearest(name, names))
    options = build(Options, read_values(given, Options))
    if options.unsupported:
        value = _unless_unsupported(value, options.unsupported)
    if options.decoding and isinstance(value, str | bytes | bytearray):
        value = parse(value if isinstance(value, str) else value.decode(), options.decoding)
    if options.normalize:
        held_something = _holds_something(Freezer(consume=False).whole(value), STRICT)
        for function in options.normalize:
            value = resolve(function)(value)
        if held_something and not _holds_something(Freezer(consume=False).whole(value), STRICT):
            raise OracleError("normalize leaves nothing to compare", hint="return the part that should be recorded")
    return value, options.rules


def _unless_unsupported(function: object, unsupported: Sequence[str]) -> object:
    import pytest

    from oracle.worker.errors import out_of_scope

    if not callable(function):
        hint = "pass a function in place of the value: golden(lambda: parse(text), unsupported=...)"
        raise OracleError("with unsupported, golden() must make the call itself", hint=hint)
    try:
        return function()
    except Exception as error:
        if out_of_scope(error, unsupported):
            pytest.skip(one_line(f"unsupported: {type(error).__name__}: {error}"))
        raise


def _holds_something(value: Frozen, rules: Rules) -> bool:
    return leaves_something([(value, rules.at())], rules)


def _check_rules_fit(value: Frozen, rules: Rules) -> None:
    """Refuse rules under which any value would pass, or under which this one never could."""
    if rules.at().ignore or (not _holds_something(value, rules) and _holds_something(value, STRICT)):
        raise OracleError(f"{' '.join(rules.names)} leaves nothing to compare", hint="name a part, such as '$.id'")
    for each in compare_values(value, value, rules).differences if rules.key else ():
        if each.change in (DUPLICATE_KEY, NO_KEY):
            what = "a duplicate key" if each.change == DUPLICATE_KEY else "an item that lacks its key"
            raise AssertionError(visible(f"the value has {what} at {show(each.path)}"))
