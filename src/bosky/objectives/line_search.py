"""Statistics of the rows in each leaf, from which a loss finds the leaf's best step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.selection import (
    Groups,
    Wanted,
    count_part,
    gather_part,
    new_groups,
    select_in_group,
    turn_counts_into_starts,
)
from bosky.objectives.totals import select_across
from bosky.runtime.collective import own_shard
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call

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
        if own_shard():
            weights = self.weights if len(self.weights) else None
            return select_across(values, weights, self.of_row, self.n_nodes, share)
        groups = new_groups(self.n_nodes, 1, self.of_row, values, self.weights)
        Call(_find_quantiles, groups, Wanted(share), is_long=True)()
        return groups.quantiles


# Leaf i has the slot i + 1, so that the rows in no leaf need no branch.
class Sums(NamedTuple):
    amounts: Floats
    divisors: Floats
    totals: Floats  # (slots, 2)
    ratios: Floats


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
def _find_quantiles(_: int, __: int, groups: Groups, wanted: Wanted) -> None:
    count_part(groups, 0)
    turn_counts_into_starts(groups)
    gather_part(groups, 0)
    for node in range(len(groups.quantiles)):
        select_in_group(groups, node, wanted.share)
