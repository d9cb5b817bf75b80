"""Outcomes made as a worker makes them, without a worker."""

from oracle.core.equality import compare_values
from oracle.core.outcomes import Kind, Outcome
from oracle.core.paths import show
from oracle.core.rules import Rules
from oracle.core.verdict import judge
from oracle.values.output import OutputFreezer
from oracle.values.wire import Dumper, dump_frozen, load_frozen


def returned(value, **fields):
    blob, freezer = Dumper().dumps(value), OutputFreezer(max_items=1000)
    if blob is None:
        blob = dump_frozen(freezer.whole(value))
    return Outcome(Kind.RETURNED, blob, freezer.faithful, **fields)


def frozen(value):
    return load_frozen(returned(value).blob)


def agree(a, b, **rules):
    return not judge(returned(a), returned(b), Rules(**rules)).disagreed


def differences(a, b, **rules):
    found = compare_values(frozen(a), frozen(b), Rules(**rules)).differences
    return [(show(each.path), each.change) for each in found]


def excuses(a, b, **rules):
    return set(compare_values(frozen(a), frozen(b), Rules(**rules)).excused_by)
