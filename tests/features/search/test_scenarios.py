import pytest
from hypothesis import strategies as st

import oracle


class Echo:
    def put(self, number):
        return number


class Digits:
    def put(self, number):
        return number if 0 <= number <= 9 else None


@pytest.mark.integration
@pytest.mark.usefixtures("folder")
def test_a_search_over_scenarios_stays_inside_their_strategy():
    inputs = oracle.steps(put=st.integers(0, 9))
    result = oracle.compare(oracle.scenario(Echo), oracle.scenario(Digits), inputs=inputs, max_examples=20, search=1)
    assert result.status == "agree"
    assert result.counts.cases > 20
