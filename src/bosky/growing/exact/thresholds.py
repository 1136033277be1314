"""The best cut of a numeric column in a node."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import between
from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of
from bosky.growing.exact.criteria import (
    Targets,
    add,
    improves,
    sum_entries,
)
from bosky.growing.exact.nodes import NONE
from bosky.growing.exact.scans import scan
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel


@kernel
def find_best_cut(
    ranks: Ranks, targets: Targets, work: Work, node: Any, column: int, entries: NDArray[np.int64]
) -> None:
    """Make it the node's split, if it beats the one that the node has. Entries are sorted."""
    left, missing, default = work.sides[0], work.sides[1], work.sides[2]
    default_rank, has_default = ranks.default_rank[column], len(entries) < node.stop - node.start
    n_present = len(entries)
    while n_present and rank_of(entries[n_present - 1]) == MISSING_RANK:
        n_present -= 1
    has_missing, n_below = n_present < len(entries), n_present
    if has_missing or has_default:
        sum_entries(targets, entries[n_present:], missing)
    if has_default:  # Those rows have no entries, so their sums are what remains.
        sum_entries(targets, entries[:n_present], left)
        for i in range(len(default)):
            default[i] = targets.total[i] - left[i] - missing[i]
        if default_rank == MISSING_RANK:
            add(missing, default, 1.0)
            has_missing, has_default = True, False
        else:
            n_below = 0
            while n_below < n_present and rank_of(entries[n_below]) < default_rank:
                n_below += 1

    for missing_left in range(1 + has_missing):
        side = missing_left if has_missing else NONE
        for i in range(len(left)):
            left[i] = missing[i] if missing_left else 0.0
        # The entries below the default rows, and then those above them.
        for is_above in range(1 + has_default):
            stretch = entries[n_below:n_present] if is_above else entries[:n_below]
            if is_above:
                add(left, default, 1.0)
            elif len(stretch) == 0:
                continue
            low = default_rank if is_above else rank_of(stretch[0])
            found = scan(targets, stretch, low, left, node)
            if found != NONE:
                below = rank_of(stretch[found - 1]) if found else low
                set_cut(node, column, below, rank_of(stretch[found]), side)
            high = default_rank if has_default and not is_above else MISSING_RANK
            if (high != MISSING_RANK or side == 0) and improves(targets, node, left):
                low = rank_of(stretch[len(stretch) - 1]) if len(stretch) else low
                set_cut(node, column, low, high, side)


@kernel
def set_cut(node: Any, column: int, low: int, high: int, missing_left: int) -> None:
    node.column, node.last_left, node.first_right = column, low, high
    node.missing_left, node.n_words = missing_left, 0


@kernel
def set_threshold(ranks: Ranks, node: Any) -> None:
    """Only for the cut that wins, since its two values are seldom in cache."""
    values, high = ranks.values[ranks.first[node.column] :], node.first_right
    if node.n_words == 0:
        low = values[node.last_left]
        node.threshold = math.inf if high == MISSING_RANK else between(low, values[high])
