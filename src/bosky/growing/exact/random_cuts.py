"""A random split of one column in a node, for extremely randomised trees.

Order plays no part here, so this works on values and not on ranks.
"""

import math
import sys
from typing import Any

import numpy as np

from bosky.binning.ranks import NO_LOOKUP, Lookup, Ranks, rank_of, row_of, value_of
from bosky.growing.exact.nodes import Tree, Work
from bosky.growing.exact.runs import filter_entries
from bosky.runtime.compiler import kernel
from bosky.runtime.random import uniform
from bosky.runtime.vectors import maximum, minimum

LARGEST = sys.float_info.max
CLOSE_ROWS = 24  # A node with one row in so many shares the cache lines of a column well enough.
LISTING_COST = 8  # For an entry that is in the node.
ROUNDER = 1.5 * 2**52  # Adding this rounds to a whole number.


@kernel
def draw_threshold(low: float, high: float, share: float) -> float:
    """If all the values that are present are the same, it parts them from the missing ones."""
    threshold = (1 - share) * max(low, -LARGEST) + share * min(high, LARGEST)
    return math.inf if low == high else threshold if low <= threshold < high else low


@kernel
def draw_scatter(low: float, high: float, key: int) -> tuple[float, float]:
    """The curve and the slope for `scatter`."""
    width = max(high - low, 1.0)
    return uniform(key, 0), (0.5 + int(uniform(key, 1) * width)) / width


@kernel
def scatter(codes: Any, low: Any, high: Any, curve: Any, slope: Any) -> Any:
    """Send each level to a number from -1/2 to 1/2, so that cutting at 0 takes a random set.

    It is the fraction of a random parabola that is -1/4 at the lowest code and 1/4 at the highest.
    """
    height = (codes - low) * (curve * (codes - high) + slope) - 0.25
    return height - ((height + ROUNDER) - ROUNDER)


@kernel
def is_right(value: float, threshold: float, missing_left: bool) -> bool:
    return bool((value > threshold) | ((value != value) & (not missing_left)))


@kernel
def listing_cost(ranks: Ranks, lookup: Lookup, node: Any, column: int) -> float:
    """What looking the column up would save, in units of passing over an entry."""
    share = (node.stop - node.start) / ranks.n_rows
    has_lookup = lookup.position[column] != NO_LOOKUP
    return float(has_lookup * ranks.n_entries[column] * (1 + LISTING_COST * share))


@kernel
def reads_by_column(ranks: Ranks, node: Any) -> bool:
    return bool((node.stop - node.start) * CLOSE_ROWS > ranks.n_rows)


@kernel
def list_values(ranks: Ranks, tree: Tree, work: Work, index: int, column: int) -> int:
    """Count the node's entries. Their rows go to `work.entries`, and their values to `work.values`.

    If other rows have the default value, that follows.
    """
    node, first = tree.nodes[index], ranks.first[column]
    entries = ranks.entries[first : first + ranks.n_entries[column]]
    count = filter_entries(entries, tree, index, work.entries)
    for i in range(count):
        entry = work.entries[i]
        work.values[i], work.entries[i] = value_of(ranks, column, rank_of(entry)), row_of(entry)
    if count < node.stop - node.start:
        work.values[count] = value_of(ranks, column, ranks.default_rank[column])
    return count


@kernel
def range_of(work: Work, n_values: int) -> tuple[float, float, bool]:
    """The lowest and the highest of `work.values`, and whether one is missing."""
    low, high, has_missing = math.inf, -math.inf, False
    for i in range(n_values):
        low, high = minimum(work.values[i], low), maximum(work.values[i], high)
        has_missing |= work.values[i] != work.values[i]
    return low, high, has_missing


@kernel
def mark_random_cut(ranks: Ranks, lookup: Lookup, tree: Tree, work: Work, index: int) -> None:
    """Fill `tree.goes_right` for the node's split, and store its set of levels if it has one."""
    node, values, goes_right = tree.nodes[index], work.values, tree.goes_right
    rows, threshold = tree.rows[node.start : node.stop], node.threshold
    listed, n_listed, position = rows, len(rows), lookup.position[node.column]
    if listing_cost(ranks, lookup, node, node.column) < len(rows):
        listed, n_listed = work.entries, list_values(ranks, tree, work, index, node.column)
    elif reads_by_column(ranks, node):
        for i in range(len(rows)):
            values[i] = lookup.by_column[position, rows[i]]
    else:
        for i in range(len(rows)):
            values[i] = lookup.by_row[rows[i], position]
    has_default, missing_left = n_listed < len(rows), node.missing_left == 1
    if ranks.n_levels[node.column]:
        _store_set(tree, work, node, n_listed + has_default)
    if has_default:
        default_right = is_right(values[n_listed], threshold, missing_left)
        for i in range(len(rows)):
            goes_right[rows[i]] = default_right
    if missing_left:
        for i in range(n_listed):
            goes_right[listed[i]] = values[i] > threshold
    else:
        for i in range(n_listed):
            goes_right[listed[i]] = not values[i] <= threshold


@kernel
def _store_set(tree: Tree, work: Work, node: Any, n_values: int) -> None:
    """Scatter the codes in `work.values`, and store the set of those that go left."""
    state, values, codes = tree.state[0], work.values, work.spare
    for i in range(n_values):
        codes[i] = int(maximum(values[i], 0.0))
    low, high, _ = range_of(work, n_values)
    curve, slope = draw_scatter(low, high, node.last_left)
    for i in range(n_values):
        values[i] = scatter(values[i], low, high, curve, slope)
    node.first_word, node.n_words = state.n_words, (int(high) >> 6) + 1
    words = tree.words[node.first_word :]
    for word in range(node.n_words):
        words[word] = 0
    for i in range(n_values):
        words[codes[i] >> 6] |= np.uint64(values[i] <= 0) << np.uint64(codes[i] & 63)
    while words[node.n_words - 1] == 0:
        node.n_words -= 1
    state.n_words += node.n_words
