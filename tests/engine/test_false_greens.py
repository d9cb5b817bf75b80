"""Runs that look as if they could pass, and must not."""

import sys

import pytest

from oracle import Adapter, Crashed, Failed, OracleError, Side, Unavailable, Unsupported, compare
from oracle.core.equality import compare_values
from oracle.plan.config import find_config

pytestmark = pytest.mark.integration


def same(n):
    return n


def test_a_label_function_that_reads_an_iterator_leaves_it_to_be_compared():
    result = compare(lambda n: iter([n]), lambda n: iter([1]), inputs=[1, 2], labels=sum, no_shrink=True)
    assert [finding.cases for finding in result.findings] == [("1",)]
    assert result.comparisons[0].labels == {"1": 1, "2": 1}


def test_a_label_function_that_changes_an_output_does_not_change_what_is_compared():
    sides = lambda n: {"kind": "new", "n": n}, lambda n: {"kind": "old", "n": n}
    result = compare(*sides, inputs=[1, 2], labels=lambda output: output.pop("kind"), no_shrink=True)
    assert result.counts.disagreed == 2


def test_a_run_of_unsupported_cases_alone_is_hollow_even_without_a_floor():
    def declines(n):
        raise Unsupported("not yet")

    [entry] = compare(declines, same, inputs=[1, 2], min_values=0).comparisons
    assert (entry.status, entry.hollow[0].commonest) == ("hollow", "unsupported: not yet")


def test_a_tool_that_goes_missing_after_a_disagreement_does_not_skip_the_comparison():
    def inputs():
        yield from range(20_000)  # more than are ever under way at once
        yield -1

    def wrong(n):
        if n < 0:
            raise Unavailable("no tool for negative numbers")
        return n or 1

    with pytest.raises(OracleError, match="after cases had disagreed"):
        compare(wrong, same, inputs=inputs(), optional=True, jobs=1)


@pytest.mark.parametrize("method", ["setup", "teardown"])
def test_an_async_setup_or_teardown_is_refused_and_not_passed_over(method):
    async def never_awaited(self):
        raise AssertionError

    side = type("Client", (Adapter,), {"run": lambda self, n: n, method: never_awaited})
    with pytest.raises(OracleError, match=f"Client.{method} is async"):
        compare(side, same, inputs=[1, 2])


@pytest.mark.parametrize(("error", "title"), [(SystemExit, "adds root.raises"), (MemoryError, "ran out of memory")])
def test_a_generator_that_dies_half_way_is_a_finding(error, title):
    def dies(n):
        yield n
        raise error

    [finding] = compare(dies, lambda n: iter([n]), inputs=[1], no_shrink=True).findings
    assert title in finding.title


def test_a_class_that_is_only_named_decimal_is_not_read_as_a_number():
    named = type("Decimal", (str,), {})
    assert compare(lambda n: named("a"), lambda n: named("b"), inputs=[1], no_shrink=True).status == "disagree"


def test_one_name_in_two_environments_must_keep_its_error_class_beside_another_subject(tmp_path, monkeypatch):
    (tmp_path / "picky.py").write_text(
        "import binascii, ipaddress, os\n"
        "def parse(n):\n"
        "    if n < 0:\n"
        "        raise ipaddress.AddressValueError() if os.environ.get('NEW') else binascii.Error()\n"
        "    return n\n"
        "def other(n):\n"
        "    if n < 0:\n"
        "        raise ValueError\n"
        "    return n\n"
    )
    monkeypatch.chdir(tmp_path)
    subjects = [Side("picky.py:parse", env={"NEW": "1"}), "picky.py:other"]
    result = compare(subjects, f"picky.py:parse@python={sys.executable}", inputs=[-1, 1, 2], no_shrink=True)
    assert [entry.status for entry in result.comparisons] == ["disagree", "agree"]
    assert result.report["matrices"][0]["agreed"][0] == [3, 3, 2]
    voted = compare(subjects, f"picky.py:parse@python={sys.executable}", inputs=[-1, 1, 2], no_shrink=True, vote=True)
    assert [entry.status for entry in voted.comparisons] == ["disagree", "agree", "disagree"]


def test_a_configured_check_with_a_reference_is_refused(tmp_path):
    config = tmp_path / "oracle.toml"
    config.write_text('[comparisons.both]\ncheck = "json:dumps"\nreference = "builtins:repr"\n')
    with pytest.raises(OracleError, match="has both check and reference"):
        find_config(str(config))


@pytest.mark.parametrize(
    "errors",
    [
        (Crashed("gone"), Crashed("gone")),
        (Unavailable("no tool"), Unavailable("no tool")),
        (Failed(kind="KeyError"), Failed(kind="IndexError")),
    ],
)
def test_what_an_adapter_signals_half_way_through_a_generator_does_not_pass(errors):
    def ending_with(error):
        def side(n):
            yield n
            raise error

        return side

    assert compare(*map(ending_with, errors), inputs=[1, 2], no_shrink=True).counts.disagreed == 2


@pytest.mark.parametrize(
    ("subject", "changes"),
    [([3, 2, 1, 9], ["extra", "order"]), ([1, 9, 2, 3], ["extra"]), ([3, 1, 2, 3], ["extra"])],
)
def test_an_extra_item_does_not_cover_for_a_change_of_order(subject, changes):
    assert [difference.change for difference in compare_values(subject, [1, 2, 3]).differences] == changes


def test_errors_message_reaches_the_error_that_ends_a_generator():
    def ending_with(message):
        def side(n):
            yield n
            raise ValueError(f"{message} {object()}")

        return side

    def status(ours, **options):
        return compare(
            ending_with(ours), lambda n: ending_with("no")(n), inputs=[1, 2], no_shrink=True, **options
        ).status

    assert (status("yes"), status("yes", errors="message")) == ("agree", "disagree")
    assert status("no", errors="message") == "agree"


def test_a_label_function_sees_what_an_iterator_of_any_class_yields():
    class Once:
        def __init__(self, n):
            self._left = [n]

        def __iter__(self):
            return self

        def __next__(self):
            if not self._left:
                raise StopIteration
            return self._left.pop()

    result = compare(lambda n: Once(n), lambda n: iter([n]), inputs=[1, 2], labels=sum)
    assert (result.status, result.comparisons[0].labels) == ("agree", {"1": 1, "2": 1})


def test_unpack_with_an_adapter_that_has_only_run_batch_is_refused():
    class Batched(Adapter):
        def run_batch(self, inputs):
            return inputs

    with pytest.raises(OracleError, match="--unpack needs Batched to define run"):
        compare(Batched, lambda a, b: (a, b), inputs=[(1, 2)], unpack=True)
