"""Which calls the search invents."""

import pytest

from oracle.features.diff.search import _is_steady


@pytest.mark.parametrize(
    ("call", "steady"),
    [("f({1, 'a'})", True), ("f({1: iter([])})", True), ("f([{1, iter([2])}])", False), ("f({lambda: 0})", False)],
)
def test_no_call_holds_a_set_whose_order_follows_addresses(call, steady):
    assert _is_steady(call) is steady
