"""Finds a quantile in each group of rows, by gathering the groups and selecting within them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel
from bosky.runtime.random import uniform
from bosky.runtime.vectors import maximum, minimum, select

Floats = NDArray[np.float64]


class Groups(NamedTuple):
    """Group i has the slot i + 1, so that the rows in no group need no branch.

    The rows are cut into parts, for threads. A slot lists its rows in order, whatever the parts.
    """

    of_row: NDArray[np.int32]  # -1 for a row that plays no part.
    values: Floats
    weights: Floats  # Empty if all are 1.
    ends: NDArray[np.int64]  # (parts, slots): of each part's rows in each slot.
    gathered_values: Floats
    gathered_weights: Floats
    quantiles: Floats  # Per group; 0 for an empty one.


class Wanted(NamedTuple):
    share: float


def new_groups(
    n_groups: int, n_parts: int, of_row: NDArray[np.int32], values: Floats, weights: Floats
) -> Groups:
    ends, gathered = np.empty((n_parts, n_groups + 1), np.int64), np.empty(len(values))
    scratch = gathered, np.empty(len(weights)), np.empty(n_groups)
    return Groups(of_row, values, weights, ends, *scratch)


@kernel
def _rows_of_part(groups: Groups, part: int) -> tuple[int, int]:
    n_rows, n_parts = len(groups.of_row), len(groups.ends)
    return n_rows * part // n_parts, n_rows * (part + 1) // n_parts


@kernel
def count_part(groups: Groups, part: int) -> None:
    counts = groups.ends[part]
    for slot in range(len(counts)):
        counts[slot] = 0
    start, stop = _rows_of_part(groups, part)
    for row in range(start, stop):
        counts[groups.of_row[row] + 1] += 1


@kernel
def turn_counts_into_starts(groups: Groups) -> None:
    ends, total = groups.ends, 0
    for slot in range(ends.shape[1]):
        for part in range(len(ends)):
            ends[part, slot], total = total, total + ends[part, slot]


@kernel
def gather_part(groups: Groups, part: int) -> None:
    """Each start moves up to its end."""
    ends, weights = groups.ends[part], groups.weights
    start, stop = _rows_of_part(groups, part)
    for row in range(start, stop):
        slot = groups.of_row[row] + 1
        position = ends[slot]
        ends[slot] = position + 1
        groups.gathered_values[position] = groups.values[row]
        if len(weights):
            groups.gathered_weights[position] = weights[row]


@kernel
def select_in_group(groups: Groups, group: int, share: float) -> None:
    ends = groups.ends[len(groups.ends) - 1]
    start, stop = ends[group], ends[group + 1]
    values, weights = groups.gathered_values[start:stop], groups.gathered_weights[start:stop]
    groups.quantiles[group] = _select(values, weights, share) if start < stop else 0.0


@kernel
def _select(values: Floats, weights: Floats, share: float) -> float:
    """The lowest value that has `share` of the weight at or below it.

    Weigh the values against a pivot, keep the side that has the quantile, and repeat.
    """
    count, dropped = len(values), 0.0
    wanted = share * _weigh(values, weights, count, np.inf, 0.0)[1]
    while True:
        pivot = _choose_pivot(values, count)
        below, up_to = _weigh(values, weights, count, pivot, dropped)
        if below < wanted <= up_to:
            return pivot
        sign, n_kept = select(below < wanted, 1.0, -1.0), 0
        for i in range(count):
            value = values[n_kept] = values[i]
            if len(weights):
                weights[n_kept] = weights[i]
            n_kept += sign * value > sign * pivot
        if not n_kept:  # Rounding has put the wanted weight beyond the last value.
            return pivot
        count, dropped = n_kept, up_to if sign > 0 else dropped


@kernel
def _weigh(
    values: Floats, weights: Floats, count: int, pivot: float, dropped: float
) -> tuple[float, float]:
    """The weight below the pivot, and up to it."""
    if not len(weights):
        n_below = n_up_to = 0  # Sums of integers vectorise.
        for i in range(count):
            n_below, n_up_to = n_below + (values[i] < pivot), n_up_to + (values[i] <= pivot)
        return dropped + n_below, dropped + n_up_to
    below = up_to = dropped
    for i in range(count):
        below += (values[i] < pivot) * weights[i]
        up_to += (values[i] <= pivot) * weights[i]
    return below, up_to


@kernel
def _choose_pivot(values: Floats, count: int) -> float:
    """The median of three values. They are drawn at random, so that no order of rows is slow."""
    a = values[int(uniform(count, 0) * count)]
    b = values[int(uniform(count, 1) * count)]
    c = values[int(uniform(count, 2) * count)]
    return float(maximum(minimum(a, b), minimum(maximum(a, b), c)))
