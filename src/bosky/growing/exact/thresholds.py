"""The best cut of a numeric column in a node, or a random one."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import between
from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of, row_of
from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    add,
    add_row,
    clear,
    gain_of,
    sum_entries,
)
from bosky.growing.exact.draws import draw
from bosky.growing.exact.nodes import NONE, Tree, Work
from bosky.growing.exact.scans import scan
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import maximum, minimum, select

LARGEST = sys.float_info.max
FEW_ENTRIES = 12  # Looking at each is quicker than a binary search of the column's values.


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
                _set_cut(ranks, node, column, below, rank_of(stretch[found]), side)
            high = default_rank if has_default and not is_above else MISSING_RANK
            if high != MISSING_RANK or side == 0:
                gain = gain_of(targets, left)
                if gain > node.gain:
                    node.gain, low = (
                        gain,
                        rank_of(stretch[len(stretch) - 1]) if len(stretch) else low,
                    )
                    _set_cut(ranks, node, column, low, high, side)


@kernel
def _set_cut(ranks: Ranks, node: Any, column: int, low: int, high: int, missing_left: int) -> None:
    values = ranks.values[ranks.first[column] :]
    node.column, node.last_left, node.missing_left, node.n_words = column, low, missing_left, 0
    node.threshold = math.inf if high == MISSING_RANK else between(values[low], values[high])


@kernel
def try_random_cut(
    ranks: Ranks,
    targets: Targets,
    tree: Tree,
    work: Work,
    node: Any,
    column: int,
    entries: NDArray[np.int64],
) -> bool:
    """Cut uniformly between the extremes, and say if there were any. Entries are in any order."""
    default_rank, has_default = ranks.default_rank[column], len(entries) < node.stop - node.start
    low, high, top = MISSING_RANK, NONE, NONE
    for i in range(len(entries)):
        rank = rank_of(entries[i])
        low, top = minimum(low, rank), maximum(top, rank)
        high = maximum(high, select(rank == MISSING_RANK, NONE, rank))
    if has_default:
        low, top = min(low, default_rank), max(top, default_rank)
        high = max(high, NONE if default_rank == MISSING_RANK else default_rank)
    if low == top:
        return False

    values = ranks.values[ranks.first[column] :]
    threshold, last_left = math.inf, low
    missing_left = NONE if top != MISSING_RANK else int(low < high and draw(tree) < 0.5)
    if low < high:
        share = draw(tree)
        threshold = (1 - share) * max(values[low], -LARGEST) + share * min(values[high], LARGEST)
        if not values[low] <= threshold < values[high]:
            threshold = values[low]
        if len(entries) <= FEW_ENTRIES and not has_default:
            for i in range(len(entries)):
                rank = minimum(rank_of(entries[i]), high)
                last_left = maximum(last_left, select(values[rank] <= threshold, rank, low))
        else:
            while high - last_left > 1:
                middle = (last_left + high) >> 1
                is_left = values[middle] <= threshold
                last_left, high = select(is_left, middle, last_left), select(is_left, high, middle)

    # Sum the side that the default rows are not on, since they have no entries.
    missing_as = -1 if missing_left == 1 else MISSING_RANK
    default_left = (missing_as if default_rank == MISSING_RANK else default_rank) <= last_left
    side, sums_left = work.sides[0], not (has_default and default_left)
    clear(side)
    count, weight, amount = 0, 0.0, 0.0
    for i in range(len(entries)):
        rank, row = rank_of(entries[i]), row_of(entries[i])
        is_summed = (select(rank == MISSING_RANK, missing_as, rank) <= last_left) == sums_left
        if targets.is_one_number:
            count += is_summed
            weight += is_summed * targets.stats[row, 0]
            amount += is_summed * targets.stats[row, 1]
        else:
            work.spare[count] = row
            count += is_summed
    if targets.is_one_number:
        side[COUNT], side[WEIGHT], side[FIRST_SLOT] = count, weight, amount
    else:
        for i in range(count):
            add_row(targets, work.spare[i], side)
    gain = gain_of(targets, side)
    if gain > node.gain:
        node.gain, node.column, node.last_left, node.threshold = gain, column, last_left, threshold
        node.missing_left, node.n_words = missing_left, 0
    return True
