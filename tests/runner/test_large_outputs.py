"""Large answers reach the parent through a file. Each must arrive whole, and as its own case's."""

import os

import numpy as np
import pytest

import oracle

pytestmark = pytest.mark.integration

SIZE = 300_000


def filled(number):
    return bytes([number]) * SIZE


@pytest.mark.parametrize(
    "make", [filled, lambda n: [str(n) * 10_000] * 30, lambda n: np.full(SIZE, n), lambda n: [filled(n), complex(n)]]
)
def test_only_the_case_whose_large_output_differs_is_found(make):
    result = oracle.compare(lambda n: make(n + (n == 17)), make, inputs=range(30), no_shrink=True)
    assert [finding.cases for finding in result.findings] == [("17",)]
    assert result.counts.agreed == 29


def test_the_last_byte_of_a_large_output_counts():
    assert not oracle.compare(lambda n: filled(n) + b"a", lambda n: filled(n) + b"b", inputs=[1, 2])


def test_a_child_of_the_side_does_not_write_over_its_answer():
    def forks(number):
        if child := os.fork():
            os.waitpid(child, 0)
        return filled(number if child else 0)

    assert oracle.compare(forks, filled, inputs=range(1, 30))


@pytest.mark.parametrize("wrong", [2.0, 1 + 1.01e-9, 1 - 1.01e-9, -1.0, 0.0, np.inf, np.nan])
@pytest.mark.parametrize("rule", ["rel_tol", "abs_tol"])
def test_one_far_element_among_many_near_ones_is_found(rule, wrong):
    def near(number):
        values = np.full(50_000, 1 + 1e-12) * number
        values[-1] = wrong if number == 1 else values[-1]
        return values

    for sides in ((near, lambda n: np.full(50_000, float(n))), (lambda n: np.full(50_000, float(n)), near)):
        result = oracle.compare(*sides, inputs=[3, 1, 2], no_shrink=True, **{rule: 1e-9})
        assert (result.counts.agreed, result.counts.disagreed) == (2, 1)
