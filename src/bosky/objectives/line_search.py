"""Statistics of the rows in each leaf, from which a loss finds the leaf's best step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.random import uniform
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, minimum, select

Floats = NDArray[np.float64]

LEAST_DIVISOR = 1e-150  # A leaf with less curvature than this takes no step.
_NONE = np.empty(0)


class Leaves(NamedTuple):
    """Results have an entry for each node, which is 0 if the node is not a leaf."""

    n_nodes: int
    of_row: NDArray[np.int32]  # -1 for a row that plays no part.
    weights: Floats  # Empty if all are 1.

    def ratios(self, amounts: Floats, divisors: Floats = _NONE) -> Floats:
        """Each leaf's Σ w amount / Σ w divisor. Without divisors, that is its mean."""
        sums = Sums(amounts, divisors, np.zeros((self.n_nodes + 1, 2)), np.empty(self.n_nodes))
        Call(_divide_sums, self, sums, is_long=True)()
        return sums.ratios

    def quantiles(self, values: Floats, share: float) -> Floats:
        """Each leaf's lowest value that has `share` of the weight at or below it."""
        groups = Groups(
            share=share,
            values=values,
            ends=np.zeros(self.n_nodes + 2, np.int64),
            pairs=np.empty((len(values), 2)),
            quantiles=np.zeros(self.n_nodes),
        )
        Call(_find_quantiles, self, groups, is_long=True)()
        return groups.quantiles


# In these records, leaf i has the slot i + 1, so that the rows in no leaf need no branch.
class Sums(NamedTuple):
    amounts: Floats
    divisors: Floats
    totals: Floats  # (slots, 2)
    ratios: Floats


class Groups(NamedTuple):
    share: float
    values: Floats
    ends: NDArray[np.int64]  # Of each slot's pairs.
    pairs: Floats  # (rows, 2): value and weight, grouped by slot.
    quantiles: Floats


def make_leaves(n_nodes: int, of_row: NDArray[np.int32], weights: Floats | None) -> Leaves:
    return Leaves(n_nodes, of_row, _NONE if weights is None else weights)


def quantile_of(values: Floats, weights: Floats | None, share: float) -> float:
    """The quantile of all the rows, as `Leaves.quantiles` defines it."""
    leaves = make_leaves(1, np.zeros(len(values), np.int32), weights)
    return float(leaves.quantiles(values, share)[0])


@kernel
def _or_one(numbers: Floats, row: int) -> float:
    return numbers[row] if len(numbers) else 1.0


@task
def _divide_sums(_: int, __: int, leaves: Leaves, sums: Sums) -> None:
    for row in range(len(leaves.of_row)):
        slot, weight = leaves.of_row[row] + 1, _or_one(leaves.weights, row)
        sums.totals[slot, 0] += weight * sums.amounts[row]
        sums.totals[slot, 1] += weight * _or_one(sums.divisors, row)
    for node in range(leaves.n_nodes):
        amount, divisor = sums.totals[node + 1, 0], sums.totals[node + 1, 1]
        sums.ratios[node] = amount / divisor if divisor > LEAST_DIVISOR else 0.0


@task
def _find_quantiles(_: int, __: int, leaves: Leaves, groups: Groups) -> None:
    ends, pairs = groups.ends, groups.pairs
    for row in range(len(leaves.of_row)):
        ends[leaves.of_row[row] + 2] += 1
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    for row in range(len(leaves.of_row)):  # Each slot's start moves up to its end.
        slot = leaves.of_row[row] + 1
        position = ends[slot]
        pairs[position, 0], pairs[position, 1] = groups.values[row], _or_one(leaves.weights, row)
        ends[slot] = position + 1
    for node in range(leaves.n_nodes):
        if ends[node] < ends[node + 1]:
            groups.quantiles[node] = _select(pairs, ends[node], ends[node + 1], groups.share)


@kernel
def _select(pairs: Floats, start: int, stop: int, share: float) -> float:
    """Weigh the pairs against a pivot, keep the side that has the quantile, and repeat."""
    total = 0.0
    for i in range(start, stop):
        total += pairs[i, 1]
    wanted, dropped = share * total, 0.0
    while True:
        pivot, below, up_to = _choose_pivot(pairs, start, stop), dropped, dropped
        for i in range(start, stop):
            below += (pairs[i, 0] < pivot) * pairs[i, 1]
            up_to += (pairs[i, 0] <= pivot) * pairs[i, 1]
        if below < wanted <= up_to:
            return pivot
        sign, end = select(below < wanted, 1.0, -1.0), start
        for i in range(start, stop):
            value, weight = pairs[i, 0], pairs[i, 1]
            pairs[end, 0], pairs[end, 1] = value, weight
            end += sign * value > sign * pivot
        if end == start:  # Rounding has put the wanted weight beyond the last value.
            return pivot
        stop, dropped = end, up_to if sign > 0 else dropped


@kernel
def _choose_pivot(pairs: Floats, start: int, stop: int) -> float:
    """The median of three values. They are drawn at random, so that no order of rows is slow."""
    count = stop - start
    a = pairs[start + int(uniform(count, 0) * count), 0]
    b = pairs[start + int(uniform(count, 1) * count), 0]
    c = pairs[start + int(uniform(count, 2) * count), 0]
    return float(maximum(minimum(a, b), minimum(maximum(a, b), c)))
