"""A random split of a column in a node, for extremely randomised trees.

Order plays no part here, so this works on values and not on ranks.
"""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import NO_LOOKUP, Lookup, Ranks, rank_of, row_of, value_of
from bosky.growing.exact.criteria import COUNT, FIRST_SLOT, WEIGHT, Targets, improves, sum_entries
from bosky.growing.exact.draws import draw
from bosky.growing.exact.nodes import NONE, Tree, Work, add_level
from bosky.runtime.compiler import kernel
from bosky.runtime.random import derive
from bosky.runtime.vectors import LANES, load, maximum, minimum, repeat, select, total_of

LARGEST = sys.float_info.max
CLOSE_ROWS = 24  # A node with one row in so many shares the cache lines of a column well enough.


@kernel
def gather_stats(targets: Targets, tree: Tree, work: Work, node: Any) -> None:
    """Copy the node's weights and amounts together, once for all its columns."""
    rows = tree.rows[node.start : node.stop]
    for i in range(len(rows) if targets.is_one_number else 0):
        work.weights[i], work.amounts[i] = targets.stats[rows[i], 0], targets.stats[rows[i], 1]


@kernel
def try_random_cut(
    ranks: Ranks, lookup: Lookup, targets: Targets, tree: Tree, work: Work, index: int, column: int
) -> bool:
    """Make it the node's split if it is the best so far, and say whether the column varies."""
    node, is_category = tree.nodes[index], ranks.n_levels[column] > 0
    n_listed = _fetch_values(ranks, lookup, tree, work, index, column)
    has_default = n_listed < node.stop - node.start
    values = work.values[: n_listed + has_default]
    low, high, has_missing = math.inf, -math.inf, False
    for i in range(len(values)):
        low, high = minimum(values[i], low), maximum(values[i], high)
        has_missing |= values[i] != values[i]
    if not (low < high or (low == high and has_missing)):
        return False

    threshold, key, missing_left = math.inf, 0, False
    if is_category:  # Each level takes a side by a hash, which must set the two extremes apart.
        key = int(draw(tree) * 2**52)
        while _side_of(key, low) == 1 or (low < high and _side_of(key, high) == 0):
            key += 1
        for i in range(len(values)):
            values[i] = _side_of(key, values[i])
        threshold = 0.0
    elif low < high:
        share = draw(tree)
        threshold = (1 - share) * max(low, -LARGEST) + share * min(high, LARGEST)
        threshold = threshold if low <= threshold < high else low
        missing_left = has_missing and draw(tree) < 0.5

    side, is_looked_up = work.sides[0], _is_looked_up(ranks, lookup, node, column)
    if targets.is_one_number and is_looked_up:
        _sum_present_side(work, n_listed, threshold, missing_left, side)
    else:  # Sum the side that the default rows are not on, since they are not listed.
        skips_right = _is_right(values[len(values) - 1], threshold, missing_left) and has_default
        rows = tree.rows[node.start :] if is_looked_up else work.listed
        count = 0
        for i in range(n_listed):
            work.spare[count] = rows[i]
            count += _is_right(values[i], threshold, missing_left) != skips_right
        sum_entries(targets, work.spare[:count], side)
    if improves(targets, node, side):
        node.column, node.threshold, node.last_left = column, threshold, key
        node.missing_left = missing_left if has_missing or is_category else NONE
    return True


@kernel
def mark_random_cut(ranks: Ranks, lookup: Lookup, tree: Tree, work: Work, index: int) -> None:
    """Fill `tree.goes_right` for the node's split, and store its set of levels if it has one."""
    node, state = tree.nodes[index], tree.state[0]
    rows, values = tree.rows[node.start : node.stop], work.values
    n_listed = _fetch_values(ranks, lookup, tree, work, index, node.column)
    has_default, missing_left = n_listed < len(rows), node.missing_left == 1
    if ranks.n_levels[node.column]:
        node.first_word, words = state.n_words, tree.words[state.n_words :]
        for i in range(n_listed + has_default):
            code, values[i] = values[i], _side_of(node.last_left, values[i])
            if values[i] == 0:
                add_level(node, words, int(code))
        state.n_words += node.n_words
    for i in range(len(rows) if has_default else 0):
        tree.goes_right[rows[i]] = _is_right(values[n_listed], node.threshold, missing_left)
    listed = rows if _is_looked_up(ranks, lookup, node, node.column) else work.listed
    for i in range(n_listed):
        tree.goes_right[listed[i]] = _is_right(values[i], node.threshold, missing_left)


@kernel
def _is_looked_up(ranks: Ranks, lookup: Lookup, node: Any, column: int) -> bool:
    has_many_entries = 2 * ranks.n_entries[column] > node.stop - node.start
    return bool(has_many_entries and lookup.position[column] != NO_LOOKUP)


@kernel
def _fetch_values(
    ranks: Ranks, lookup: Lookup, tree: Tree, work: Work, index: int, column: int
) -> int:
    """Fill `work.values` for all the node's rows, or for `work.listed` and then the default."""
    node, position, values = tree.nodes[index], lookup.position[column], work.values
    if _is_looked_up(ranks, lookup, node, column):
        rows = tree.rows[node.start : node.stop]
        if len(rows) * CLOSE_ROWS > ranks.n_rows:
            for i in range(len(rows)):
                values[i] = lookup.by_column[position, rows[i]]
        else:
            for i in range(len(rows)):
                values[i] = lookup.by_row[rows[i], position]
        return len(rows)
    entries, count = ranks.entries[ranks.first[column] :], 0
    for i in range(ranks.n_entries[column]):
        work.listed[count] = entries[i]
        count += tree.node_of[row_of(entries[i])] == index
    for i in range(count):
        entry = work.listed[i]
        values[i], work.listed[i] = value_of(ranks, column, rank_of(entry)), row_of(entry)
    if count < node.stop - node.start:
        values[count] = value_of(ranks, column, ranks.default_rank[column])
    return count


@kernel
def _sum_present_side(
    work: Work, n_rows: int, threshold: float, missing_left: bool, side: NDArray[np.float64]
) -> None:
    """Sum the side that missing values do not take. Those also pad the last vector."""
    for i in range(n_rows, n_rows + LANES):
        work.values[i] = math.nan
    counts = weights = amounts = repeat(0.0)
    for i in range(0, n_rows, LANES):
        values = load(work.values, i)
        is_summed = values > threshold if missing_left else repeat(threshold) >= values
        counts += select(is_summed, repeat(1.0), 0)
        weights += select(is_summed, load(work.weights, i), 0)
        amounts += select(is_summed, load(work.amounts, i), 0)
    side[COUNT], side[WEIGHT] = total_of(counts), total_of(weights)
    side[FIRST_SLOT] = total_of(amounts)


@kernel
def _side_of(key: int, code: float) -> float:
    """0 for left and 1 for right, where missing values go."""
    return float(derive(key, int(code)) & 1) if code == code else 1.0


@kernel
def _is_right(value: float, threshold: float, missing_left: bool) -> bool:
    return bool((value > threshold) | ((value != value) & (not missing_left)))
