"""The weighted median of the trees' values, which AdaBoost takes in place of their sum."""

import math
from typing import NamedTuple

import numpy as np

from bosky.model.links import Floats
from bosky.runtime.compiler import task
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, minimum, select


class _Votes(NamedTuple):
    values: Floats
    weights: Floats
    medians: Floats


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """In each row of `values`, (n, trees), the lowest at which the weights reach half their sum."""
    values, weights = (np.ascontiguousarray(array, np.float64) for array in (values, weights))
    votes = _Votes(values, weights, np.empty(len(values)))
    Call(_find_medians, votes, is_long=True)()
    return votes.medians


@task
def _find_medians(_: int, __: int, votes: _Votes) -> None:
    """Halve the range that holds the median, and draw its new end in to the nearest value."""
    for row in range(len(votes.values)):
        values, total, low, high = votes.values[row], 0.0, math.inf, -math.inf
        for i in range(len(values)):
            total += votes.weights[i]
            low, high = minimum(values[i], low), maximum(values[i], high)
        while low < high:
            middle = maximum(low / 2 + high / 2, low)
            middle, reached, under, over = select(middle < high, middle, low), 0.0, low, high
            for i in range(len(values)):
                is_under = values[i] <= middle
                reached += votes.weights[i] * is_under
                under = maximum(select(is_under, values[i], low), under)
                over = minimum(select(is_under, high, values[i]), over)
            is_reached = reached >= 0.5 * total
            low, high = select(is_reached, low, over), select(is_reached, under, high)
        votes.medians[row] = low
