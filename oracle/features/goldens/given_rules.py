"""The rules that a test gives to the `golden` fixture."""

from collections.abc import Sequence

from oracle.core.differences import DUPLICATE_KEY, NO_KEY
from oracle.core.equality import compare_values
from oracle.core.hollow import leaves_something
from oracle.core.paths import show
from oracle.core.rules import STRICT, Rules
from oracle.errors import OracleError, nearest
from oracle.plan.options.declare import Role, build, read_values
from oracle.plan.options.record import Options, names_with
from oracle.report.escape import one_line, visible
from oracle.values.formats import parse
from oracle.values.freeze import Freezer
from oracle.values.node import Frozen
from oracle.worker.errors import out_of_scope
from oracle.worker.loading import resolve


def under_rules(value: object, given: dict[str, object]) -> tuple[object, Rules]:
    """The value parsed and normalized, as it is recorded, and the rules to compare it by."""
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


def check_rules_fit(value: Frozen, rules: Rules) -> None:
    """Refuse rules under which any value would pass, or under which this one never could."""
    if rules.at().ignore or (not _holds_something(value, rules) and _holds_something(value, STRICT)):
        raise OracleError(f"{' '.join(rules.names)} leaves nothing to compare", hint="name a part, such as '$.id'")
    for each in compare_values(value, value, rules).differences if rules.key else ():
        if each.change in (DUPLICATE_KEY, NO_KEY):
            what = "a duplicate key" if each.change == DUPLICATE_KEY else "an item that lacks its key"
            raise AssertionError(visible(f"the value has {what} at {show(each.path)}"))
