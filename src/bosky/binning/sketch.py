"""The weighted quantile sketch (Chen and Guestrin, 2016): summaries that merge and prune.

A summary has *error* e if it places every number's rank, the weight below it, to within e times
the total weight. An exact summary has error 0. Merging keeps the larger of two errors, and pruning
to b + 1 values adds 1 / b.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call

Floats = NDArray[np.float64]


class Summary(NamedTuple):
    values: Floats  # Rising, from the least of the data to the greatest.
    below: Floats  # At least this much weight lies below each value,
    own: Floats  # at least this much on it,
    up_to: Floats  # and at most this much on or below it.

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Summary":
        """The exact summary of the values that are not NaN."""
        is_present = ~np.isnan(values)
        distinct, positions = np.unique(values[is_present], return_inverse=True)
        own = np.bincount(positions, weights[is_present]).astype(np.float64)
        totals = np.append(0.0, np.cumsum(own))
        return cls(distinct, totals[:-1], own, totals[1:])

    @property
    def total(self) -> float:
        return float(self.up_to[-1]) if len(self.values) else 0.0

    def locate(self, numbers: Floats) -> "Summary":
        """The same three bounds for any numbers."""
        after = np.searchsorted(self.values, numbers)
        is_kept = np.append(self.values, np.nan)[after] == numbers
        # In the gap before each value, and after the last.
        least, most = (
            np.append(0, self.below + self.own),
            np.append(self.up_to - self.own, self.total),
        )
        below, own, up_to = (np.append(bounds, 0)[after] for bounds in self[1:])
        return Summary(
            numbers,
            np.where(is_kept, below, least[after]),
            np.where(is_kept, own, 0.0),
            np.where(is_kept, up_to, most[after]),
        )

    def merge(self, other: "Summary") -> "Summary":
        """The summary of both sets of data."""
        values = np.union1d(self.values, other.values)
        return Summary(values, *map(np.add, self.locate(values)[1:], other.locate(values)[1:]))

    def prune(self, n_buckets: int) -> "Summary":
        """Keep the least value, the greatest, and those nearest to evenly spaced ranks."""
        if len(self.values) <= n_buckets + 1:
            return self
        gaps = ((self.below + self.own)[:-1] + (self.up_to - self.own)[1:]) / 2
        choice = Choice(np.append(gaps, self.total), np.empty(n_buckets, np.int64))
        kept = np.union1d(0, choice.chosen[: Call(_choose, choice)()])
        return Summary._make(field[kept] for field in self)


class Choice(NamedTuple):
    ends: Floats
    chosen: NDArray[np.int64]


@task
def _choose(_: int, __: int, choice: Choice) -> int:
    return choose_quantiles(choice.ends, choice.chosen)


@kernel
def choose_quantiles(ends: Floats, chosen: NDArray[np.int64]) -> int:
    """Divide the weight into `len(chosen)` buckets, and list the value in which each one ends.

    Value `i` holds the ranks up to `ends[i]`. None is listed twice, so return how many there are.
    """
    last, n_buckets, n_chosen, i = len(ends) - 1, len(chosen), 0, 0
    for bucket in range(1, n_buckets):
        rank, step = ends[last] * bucket / n_buckets, 1
        if n_chosen and ends[i] >= rank:
            continue
        while i + step < last and ends[i + step] < rank:  # Gallop, and then halve.
            i, step = i + step, 2 * step
        while step > 1:
            step >>= 1
            i += step * (ends[min(i + step, last)] < rank)
        i = min(i + (ends[i] < rank), last)
        if i == last:
            break
        chosen[n_chosen] = i
        n_chosen += 1
    chosen[n_chosen] = last
    return n_chosen + 1
