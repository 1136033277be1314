"""The best set of a category's levels in a node. Missing counts as a level."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of
from bosky.binning.sorting import sort_by_high_half
from bosky.growing.entries import end_of_stretch
from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    add,
    clear,
    improves,
    sum_entries,
)
from bosky.growing.exact.nodes import NONE, Tree, add_level
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel

# With several slots no order of the levels is sure to hold the best set, so all sets are tried if
# there are at most this many, or no more than the node has rows.
MAX_SETS = 128
FREE_LEVELS = 8  # So few gain about as much by chance as a numeric column does.
MIN_POOLED_LEVELS = 100


@kernel
def find_subset(
    ranks: Ranks,
    targets: Targets,
    tree: Tree,
    work: Work,
    node: Any,
    column: int,
    n_levels: int,
    discounts_levels: bool,
) -> None:
    """Make it the node's split, if it beats the one that the node has. The levels are summed."""
    n_slots, gain_before, discount = len(targets.total) - FIRST_SLOT, node.gain, 0.0
    if discounts_levels:  # By chance, each level explains about one row's share of the loss.
        n_levels = _pool_lone_levels(work, n_levels)
        discount = max(n_levels - FREE_LEVELS, 0) * node.loss / (node.stop - node.start)
    needed = gain_before + discount
    if n_levels > FREE_LEVELS and _gain_of_all_levels(targets, work, n_levels) < needed:
        return
    node.gain = needed
    n_orders = 1 if n_slots == 2 and targets.values.shape[1] == 1 else n_slots
    if n_orders > 1 and 1 << min(n_levels - 1, 40) <= max(MAX_SETS, node.stop - node.start):
        _try_all_sets(targets, work, node, n_levels)
    else:
        for slot in range(FIRST_SLOT, FIRST_SLOT + n_orders):
            _try_prefixes(targets, work, node, n_levels, slot)
    if node.gain > needed:
        node.gain, targets.terms[0].discount = node.gain - discount, discount
        _write_set(ranks, targets, tree, work, node, column, n_levels)
    else:
        node.gain = gain_before


@kernel
def _pool_lone_levels(work: Work, n_levels: int) -> int:
    """If most levels have one row each, they join the missing values. Count those that are left.

    They teach nothing, and their discount would hide what the frequent levels have to say.
    """
    sums, ranks, n_lone = work.level_sums, work.level_ranks, 0
    for level in range(n_levels if n_levels >= MIN_POOLED_LEVELS else 0):
        n_lone += sums[level, COUNT] == 1
    if n_lone < max(MIN_POOLED_LEVELS, n_levels // 2):
        return n_levels
    pool, n_kept = work.sides[0], 0
    clear(pool)
    for level in range(n_levels):
        if sums[level, COUNT] == 1 or ranks[level] == MISSING_RANK:
            add(pool, sums[level], 1.0)
        else:
            _set_level(work, n_kept, ranks[level], sums[level])
            n_kept += 1
    _set_level(work, n_kept, MISSING_RANK, pool)
    return n_kept + 1


@kernel
def _set_level(work: Work, level: int, rank: int, sums: NDArray[np.float64]) -> None:
    work.level_ranks[level] = rank
    for i in range(len(sums)):
        work.level_sums[level, i] = sums[i]


@kernel
def _gain_of_all_levels(targets: Targets, work: Work, n_levels: int) -> float:
    """No set gains more than a child for each level would. That is cheap without logarithms."""
    total, gain = targets.total, 0.0
    if targets.is_logarithmic:
        return math.inf
    for level in range(n_levels):
        sums, squares = work.level_sums[level], 0.0
        for slot in range(FIRST_SLOT, len(total)):
            squares += (sums[slot] * total[WEIGHT] - total[slot] * sums[WEIGHT]) ** 2
        gain += squares / abs(sums[WEIGHT])
    return float(gain / total[WEIGHT] ** 2 + targets.terms[0].tie)


@kernel
def sum_levels(
    ranks: Ranks, targets: Targets, work: Work, column: int, entries: NDArray[np.int64]
) -> int:
    """Fill `work.level_sums` and `work.level_ranks` from sorted entries, and count the levels."""
    n_levels = start = 0
    while start < len(entries):
        stop = end_of_stretch(entries, start)
        sum_entries(targets, entries[start:stop], work.level_sums[n_levels])
        work.level_ranks[n_levels] = rank_of(entries[start])
        n_levels, start = n_levels + 1, stop
    if len(entries) == targets.total[COUNT]:
        return n_levels
    default, work.level_ranks[n_levels] = work.level_sums[n_levels], ranks.default_rank[column]
    clear(default)
    add(default, targets.total, 1.0)
    for level in range(n_levels):
        add(default, work.level_sums[level], -1.0)
    return n_levels + 1


@kernel
def _try_prefixes(targets: Targets, work: Work, node: Any, n_levels: int, slot: int) -> None:
    """Order the levels by their mean in one slot. If that is the only one, the best set is here."""
    sums, means, order = work.level_sums, work.level_keys, work.level_order[:n_levels]
    lowest, highest = math.inf, -math.inf
    for level in range(n_levels):
        weight = sums[level, WEIGHT]
        means[level] = sums[level, slot] / weight if weight > 0 else 0.0
        lowest, highest = min(lowest, means[level]), max(highest, means[level])
    if lowest == highest and node.gain >= 0:
        return
    for level in range(n_levels):
        share = (means[level] - lowest) / (highest - lowest) if lowest < highest else 0.0
        order[level] = int(share * 2**30) << 32 | level
    sort_by_high_half(order, work.spare, work.counts)

    left, n_chosen = work.sides[0], 0
    clear(left)
    for i in range(n_levels - 1):
        add(left, sums[order[i] & (2**32 - 1)], 1.0)
        if improves(targets, node, left):
            n_chosen = i + 1
    for i in range(n_levels if n_chosen else 0):
        work.is_chosen[order[i] & (2**32 - 1)] = i < n_chosen


@kernel
def _try_all_sets(targets: Targets, work: Work, node: Any, n_levels: int) -> None:
    """In Gray code, where each set differs from the one before by one level."""
    left, members, best = work.sides[0], 0, 0
    clear(left)
    for step in range(1, 1 << (n_levels - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        members ^= 1 << level
        add(left, work.level_sums[level], 1.0 if members >> level & 1 else -1.0)
        if improves(targets, node, left):
            best = members
    for level in range(n_levels if best else 0):
        work.is_chosen[level] = best >> level & 1


@kernel
def _write_set(
    ranks: Ranks, targets: Targets, tree: Tree, work: Work, node: Any, column: int, n_levels: int
) -> None:
    """Store the side without the missing values, or else the smaller side, as the left one.

    So missing values and the levels that this node has not seen go right.
    """
    n_rows, missing = 0.0, NONE
    for level in range(n_levels):
        n_rows += work.is_chosen[level] * work.level_sums[level, COUNT]
        if work.level_ranks[level] == MISSING_RANK:
            missing = level
    is_swapped = 2 * n_rows > targets.total[COUNT] if missing == NONE else work.is_chosen[missing]
    words, codes = tree.words[node.first_word :], ranks.values[ranks.first[column] :]
    node.column, node.threshold, node.missing_left, node.n_words = column, 0.0, 0, 0
    for level in range(n_levels):
        if work.is_chosen[level] != is_swapped:
            add_level(node, words, int(codes[work.level_ranks[level]]))
