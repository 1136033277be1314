"""The memory that a search for the best cuts takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks
from bosky.binning.sorting import RADIX
from bosky.growing.exact.buckets import Buckets
from bosky.runtime.vectors import LANES


class Work(NamedTuple):
    """There are three ways to get a node's entries in a column.

    If most columns are searched at each node, all are *kept* in order by partitioning `entries` at
    every split. If few are, each is *fetched* when it is drawn. A shallow tree sums its rows
    into *buckets*, and fetches only the columns that have none.
    """

    keeps_runs: bool
    buckets: Buckets
    entries: NDArray[np.int64]  # Laid out like `Ranks.entries`, or one fetched run.
    spare: NDArray[np.int64]
    counts: NDArray[np.int64]
    goes_right: NDArray[np.uint8]  # Per row.
    sides: NDArray[np.float64]  # Sums: of the left side, the missing rows and the default rows.
    # Per level of a category.
    level_sums: NDArray[np.float64]
    level_ranks: NDArray[np.int64]
    level_order: NDArray[np.int64]
    level_keys: NDArray[np.float64]
    is_chosen: NDArray[np.bool_]


def make_work(ranks: Ranks, keeps_runs: bool, buckets: Buckets, n_sums: int) -> Work:
    n_rows = ranks.n_rows
    n_levels = min(int(ranks.n_levels.max()), n_rows) + 1
    return Work(
        keeps_runs=keeps_runs,
        buckets=buckets,
        entries=np.empty(len(ranks.entries) if keeps_runs else n_rows + 1, np.int64),
        spare=np.empty(n_rows + LANES, np.int64),
        counts=np.empty(RADIX, np.int64),
        goes_right=np.zeros(n_rows, np.uint8),
        sides=np.zeros((3, n_sums)),
        level_sums=np.empty((n_levels, n_sums)),
        level_ranks=np.empty(n_levels, np.int64),
        level_order=np.empty(n_levels, np.int64),
        level_keys=np.empty(n_levels),
        is_chosen=np.empty(n_levels, np.bool_),
    )
