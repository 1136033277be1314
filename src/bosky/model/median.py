"""The weighted median of the trees' values, which AdaBoost takes in place of their sum."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.links import Floats
from bosky.runtime.compiler import task
from bosky.runtime.gathering import gather
from bosky.runtime.team import Call
from bosky.runtime.vectors import LANES, load, maximum, minimum, repeat, select, store, total_of


class _Votes(NamedTuple):
    values: Floats
    weights: Floats
    lanes: NDArray[np.int64]  # 0 to LANES - 1.
    medians: Floats  # With room for a whole last vector.


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """In each row of `values`, (n, trees), the lowest at which the weights reach half their sum."""
    values, weights = (np.ascontiguousarray(array, np.float64) for array in (values, weights))
    votes = _Votes(values, weights, np.arange(LANES), np.empty(len(values) + LANES))
    Call(_find_medians, votes, is_long=True)()
    return votes.medians[: len(values)]


@task
def _find_medians(_: int, __: int, votes: _Votes) -> None:
    """Halve the range that holds a row's median, and draw its new end in to the nearest value."""
    (n_rows, n_trees), weights = votes.values.shape, votes.weights
    for first in range(0, n_rows, LANES):
        rows = minimum(load(votes.lanes, 0) + first, n_rows - 1) * n_trees
        total, low, high = 0.0, repeat(math.inf), repeat(-math.inf)
        for tree in range(n_trees):
            value = gather(votes.values, tree, rows)
            total, low, high = total + weights[tree], minimum(value, low), maximum(value, high)
        while total_of(select(low < high, repeat(1.0), 0.0)):
            middle = maximum(low * 0.5 + high * 0.5, low)
            middle, reached, under, over = (
                select(middle < high, middle, low),
                repeat(0.0),
                low,
                high,
            )
            for tree in range(n_trees):
                value = gather(votes.values, tree, rows)
                is_under = middle >= value
                reached += select(is_under, repeat(weights[tree]), 0.0)
                under = maximum(select(is_under, value, low), under)
                over = minimum(select(is_under, high, value), over)
            is_reached = reached >= 0.5 * total
            low, high = select(is_reached, low, over), select(is_reached, under, high)
        store(votes.medians, first, low)
