"""A forest's splits, rearranged so that a step down a tree is one integer comparison.

Each column that the trees use is read as integer *keys*: a category's code, or a number's bits
made to sort as the number does. A missing value takes the lowest key for splits that send it left
and the highest for those that send it right, so a column is read into one or two *slots*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest

LOWEST_KEY, HIGHEST_KEY = -(2**63), 2**63 - 1

_MAX_BLOCK_KEYS = 2**19  # 4 MB of scratch for each thread.
_MAX_BLOCK_WALKS = 2**19  # Rows times trees in one task, which Ctrl-C has to wait for.
_MAX_LOCKSTEP = 10  # Further down, too many rows would be idling in their leaves.


class Routes(NamedTuple):
    """From `node`, a row moves to `left[node] + (keys[offset[node] + row] > cut[node])`.

    Nodes are numbered across the forest. A leaf leads to itself. At a category split only a
    missing value can pass the cut, and the node's set decides the rest.
    """

    block_rows: int  # The keys in a slot.
    # Per slot, in order of column.
    column: NDArray[np.int64]
    is_category: NDArray[np.bool_]
    missing_key: NDArray[np.int64]
    # Per tree.
    has_sets: NDArray[np.bool_]
    n_lockstep: NDArray[np.int64]  # Levels that all rows walk, with no test for a leaf or a set.
    is_deeper: NDArray[np.bool_]  # Whether a row may have further to go after those.
    # Per node.
    offset: NDArray[np.int64]
    cut: NDArray[np.int64]
    left: NDArray[np.int64]


def plan_routes(forest: Forest, schema: Schema) -> Routes:
    is_leaf = forest.feature == LEAF
    splits = np.flatnonzero(~is_leaf)
    roots = forest.first_node[:-1]

    ways = 2 * forest.feature[splits].astype(np.int64) + forest.missing_left[splits]
    is_used = np.bincount(ways) > 0
    slots = (np.cumsum(is_used) - 1)[ways]
    column, missing_left = np.divmod(np.flatnonzero(is_used), 2)
    is_category = np.array([schema.columns[i].is_category for i in column.tolist()], np.bool_)
    block_rows = _choose_block_rows(forest, len(column))

    offset = np.zeros(len(is_leaf), np.int64)
    offset[splits] = slots * block_rows
    cut = np.full(len(is_leaf), HIGHEST_KEY, np.int64)
    cut[splits] = _to_cuts(forest.threshold[splits], is_category[slots])
    cut[forest.first_word[1:] > forest.first_word[:-1]] = LOWEST_KEY
    left = np.repeat(roots, np.diff(forest.first_node)) + forest.left
    left[is_leaf] = np.flatnonzero(is_leaf)

    has_sets = np.diff(forest.first_word[forest.first_node]) > 0
    depth = _measure_depths(roots, left, is_leaf)
    n_lockstep = np.where(has_sets, 0, np.minimum(depth, _MAX_LOCKSTEP))
    return Routes(
        block_rows=block_rows,
        column=column,
        is_category=is_category,
        missing_key=np.where(missing_left, LOWEST_KEY, HIGHEST_KEY),
        has_sets=has_sets,
        n_lockstep=n_lockstep,
        is_deeper=depth > n_lockstep,
        offset=offset,
        cut=cut,
        left=left,
    )


def _choose_block_rows(forest: Forest, n_slots: int) -> int:
    """Few rows keep the keys in cache; many repay the cost of bringing a big tree into it."""
    n_trees = max(forest.n_trees, 1)
    wanted = min(max(len(forest.feature) // n_trees // 2, 128), 4096)
    allowed = min(_MAX_BLOCK_KEYS // max(n_slots, 1), _MAX_BLOCK_WALKS // n_trees)
    # An odd number of cache lines, so that the slots do not compete for the same cache sets.
    return 8 * (min(wanted, allowed) // 8 | 1)


def _to_cuts(thresholds: NDArray[np.float64], is_category: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The highest key that goes left of each threshold."""
    magnitudes = np.abs(thresholds).view(np.int64)
    codes = np.floor(thresholds.clip(-1, 2.0**62)).astype(np.int64)
    return np.where(is_category, codes, np.where(thresholds < 0, -magnitudes, magnitudes))


def _measure_depths(
    roots: NDArray[np.int64], left: NDArray[np.int64], is_leaf: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """The depth of each tree, counted no further than is needed to tell that it is deep."""
    depths = np.zeros(len(roots), np.int64)
    nodes, trees = roots, np.arange(len(roots))
    for depth in range(1, _MAX_LOCKSTEP + 2):
        is_split = ~is_leaf[nodes]
        children, trees = left[nodes[is_split]], trees[is_split]
        depths[trees] = depth
        nodes, trees = np.append(children, children + 1), np.append(trees, trees)
    return depths
