from functools import reduce

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bosky.binning.sketch import Summary

SLACK = 1e-9


@st.composite
def weighted_values(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_values = draw(st.integers(1, 3000)), draw(st.sampled_from([3, 40, 10**6]))
    values = (random.random(n_rows) ** draw(st.sampled_from([1, 6])) * n_values).round()
    weights = random.lognormal(sigma=draw(st.sampled_from([0, 1, 5])), size=n_rows)
    return (np.sort(values) if draw(st.booleans()) else values), weights, random


def error_of(summary, values, weights):
    """Check the bounds against the truth, at and between all values. Return their widest gap."""
    distinct = np.unique(values)
    numbers = np.concatenate([distinct, distinct + 0.5, [distinct[0] - 1]])
    order, found = values.argsort(), summary.locate(numbers)
    totals = np.append(0, weights[order].cumsum())
    below, up_to = (totals[values[order].searchsorted(numbers, side)] for side in ("left", "right"))
    slack = SLACK * totals[-1]
    assert (found.below <= below + slack).all()
    assert (found.up_to >= up_to - slack).all()
    assert (found.own <= up_to - below + slack).all()
    return (found.up_to - found.below - found.own).max() / totals[-1]


@given(weighted_values(), st.integers(1, 60))
def test_pruning_an_exact_summary(data, n_buckets):
    values, weights, _ = data
    exact = Summary.of(values, weights)
    pruned = exact.prune(n_buckets)
    assert error_of(exact, values, weights) <= SLACK
    assert error_of(pruned, values, weights) <= 1 / n_buckets + SLACK
    assert len(pruned.values) <= n_buckets + 1
    assert (pruned.values[[0, -1]] == [values.min(), values.max()]).all()


@settings(max_examples=100)
@given(weighted_values(), st.integers(2, 40), st.integers(1, 9), st.booleans())
def test_any_order_of_merging_and_pruning_keeps_the_bound(data, n_buckets, n_parts, prunes_again):
    values, weights, random = data
    bounds = np.sort(random.integers(len(values) + 1, size=n_parts - 1))
    parts = map(Summary.of, np.split(values, bounds), np.split(weights, bounds))
    waiting = [(part.prune(n_buckets), 1 / n_buckets) for part in parts]
    while len(waiting) > 1:
        (one, first), (other, second) = (
            waiting.pop(random.integers(len(waiting))) for _ in range(2)
        )
        merged, error = one.merge(other), max(first, second)
        waiting.append(
            (merged.prune(n_buckets), error + 1 / n_buckets) if prunes_again else (merged, error)
        )
    ((summary, error),) = waiting
    assert error_of(summary, values, weights) <= error + SLACK


def test_exact_summaries_merge_exactly_and_skip_missing_values():
    parts = [[3.0, 1.0, np.nan], [], [1.0, np.inf]]
    merged = reduce(Summary.merge, (Summary.of(np.array(x), np.ones(len(x))) for x in parts))
    np.testing.assert_array_equal(merged, [[1, 3, np.inf], [0, 2, 3], [2, 1, 1], [2, 3, 4]])
