"""Column sampling. A tree draws from the table, a level from the tree, a node from its level."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import Features
from bosky.growing.binned.layout import Layout
from bosky.growing.binned.nodes import NONE
from bosky.growing.binned.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.random import derive, uniform
from bosky.runtime.vectors import LANES

# Counters under a tree's or a node's key. Rows and children use those from 0 up.
_TREE, _NODE, _FIRST_LEVEL = -2, -3, -4


class Columns(NamedTuple):
    of_feature: NDArray[np.int64]
    in_tree: NDArray[np.bool_]
    in_seat: NDArray[np.bool_]  # (seats, columns); no seats if all nodes have the tree's columns.
    filled_lanes: NDArray[np.int64]  # Per group, one bit for each lane that the tree needs.


def new_columns(features: Features, layout: Layout, rules: Rules, n_seats: int) -> Columns:
    n_columns = len(features.n_codes)
    is_nested = min(rules.level_column_share, rules.node_column_share) < 1
    return Columns(
        of_feature=features.column,
        in_tree=np.empty(n_columns, np.bool_),
        in_seat=np.empty((n_seats if is_nested else 0, n_columns), np.bool_),
        filled_lanes=np.empty(len(layout.feature), np.int64),
    )


@kernel
def draw_for_tree(columns: Columns, layout: Layout, rules: Rules, tree_key: int) -> None:
    for column in range(len(columns.in_tree)):
        columns.in_tree[column] = True
    _keep_share(columns.in_tree, rules.tree_column_share, derive(tree_key, _TREE))
    for group in range(len(layout.feature)):
        lanes = layout.bundle_lanes[group]
        for lane in range(LANES):
            feature = layout.feature[group, lane]
            if feature != NONE and columns.in_tree[columns.of_feature[feature]]:
                lanes |= 1 << lane
        columns.filled_lanes[group] = lanes


@kernel
def draw_for_node(
    columns: Columns, rules: Rules, seat: int, tree_key: int, depth: int, node_key: int
) -> None:
    if len(columns.in_seat):
        allowed = columns.in_seat[seat]
        for column in range(len(allowed)):
            allowed[column] = columns.in_tree[column]
        _keep_share(allowed, rules.level_column_share, derive(tree_key, _FIRST_LEVEL - depth))
        _keep_share(allowed, rules.node_column_share, derive(node_key, _NODE))


@kernel
def is_allowed(columns: Columns, seat: int, feature: int) -> bool:
    if feature == NONE:
        return False
    column = columns.of_feature[feature]
    return bool(columns.in_seat[seat, column] if len(columns.in_seat) else columns.in_tree[column])


@kernel
def _keep_share(allowed: NDArray[np.bool_], share: float, key: int) -> None:
    """Selection sampling: each is kept with the chance (still wanted) / (still to come)."""
    if share < 1:
        n_left = 0
        for column in range(len(allowed)):
            n_left += allowed[column]
        n_wanted = max(1, int(share * n_left + 1e-9))
        for column in range(len(allowed)):
            if allowed[column]:
                allowed[column] = uniform(key, column) * n_left < n_wanted
                n_wanted -= allowed[column]
                n_left -= 1
