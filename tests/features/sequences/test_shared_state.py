"""Two servers that keep their items in one place."""

from itertools import count

import pytest

from oracle import compare
from tests.features.sequences.shop import shop

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

READ, DELETE = {"path": "/items/1"}, {"method": "DELETE", "path": "/items/1"}


def stocked():
    return {"1": {"id": 1}, "2": {"id": 2}}


@pytest.mark.parametrize("idle", [0, 1])
def test_a_delete_that_the_other_side_did_is_no_agreement(idle):
    items, wipe = stocked(), {"method": "DELETE", "path": "/items"}
    with shop(items=items) as first, shop(items=items) as second:
        (first, second)[idle].can_empty = False
        result = compare(first.url, second.url, inputs=[wipe, READ, {"path": "/items"}])
    [reason] = result.comparisons[0].hollow
    assert not result
    assert reason.message.startswith(f"the sides share their state: what {(first, second)[idle].url} answers to GET")


def test_scenarios_on_shared_state_are_told_so_too():
    items = stocked()
    with shop(items=items) as new, shop(items=items) as old:
        result = compare(f"scenario:{new.url}", f"scenario:{old.url}", inputs=[[DELETE, READ]])
    assert "the sides share their state" in str(result)


def test_sides_that_keep_apart_are_watched_through_one_write_only():
    other = {"method": "DELETE", "path": "/items/2"}
    with shop(items=stocked()) as new, shop(items=stocked()) as old:
        assert compare(new.url, old.url, inputs=[DELETE, other, READ])
    for server in new, old:
        assert [method for method, *_ in server.seen] == ["GET", "GET", "DELETE", "GET", "GET", "DELETE", "GET"]


def test_an_answer_that_changes_by_itself_is_not_taken_for_the_other_sides_write():
    def server():
        views = count()
        return shop(items=stocked(), shown=lambda item: {**item, "views": next(views)})

    with server() as new, server() as old:
        result = compare(new.url, old.url, inputs=[{"method": "DELETE", "path": "/items/2"}, READ])
    assert result
