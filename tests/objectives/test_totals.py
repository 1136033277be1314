"""Totals and quantiles that do not depend on the order of the rows."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosky.objectives.totals import mean_of_all, select_across

ROWS = st.lists(
    st.tuples(st.floats(-1e290, 1e290), st.integers(1, 9), st.integers(0, 2)), min_size=1
)


@given(ROWS)
def test_a_mean_is_accurate_and_the_same_in_any_order(rows):
    values, weights, _ = np.array(rows).T
    exact = sum(Fraction(value) * weight for value, weight, _ in rows) / int(weights.sum())
    mean = mean_of_all(values, weights)
    assert mean == pytest.approx(float(exact), abs=1e-15 * abs(values).max() + 1e-320)
    assert mean == mean_of_all(values[::-1], weights[::-1])


@given(ROWS, st.sampled_from([0.01, 0.25, 0.5, 1.0]))
def test_quantiles_by_their_bits_are_those_by_sorting(rows, share):
    values, weights, groups = np.array(rows).T
    for group, found in enumerate(select_across(values, weights, groups, 3, share)):
        own = np.sort(np.repeat(values, (weights * (groups == group)).astype(int)))
        assert found == (own[int(np.ceil(share * len(own))) - 1] if len(own) else 0)
