"""Which columns a node may split on.

A tree draws from the table, a level from the tree and a node from its level. Interaction
constraints then strike out more.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import Features
from bosky.growing.newton.nodes import NONE, ROOT, Tree
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.random import derive, uniform

# Counters under a tree's or a node's key. Rows and children use those from 0 up.
_TREE, _NODE, _FIRST_LEVEL = -2, -3, -4


class Columns(NamedTuple):
    features: Features
    in_tree: NDArray[np.bool_]
    in_seat: NDArray[np.bool_]  # (seats, columns); no seats if all nodes have the tree's columns.
    may_join: NDArray[np.bool_]  # Scratch.


def new_columns(features: Features, rules: Rules, n_seats: int) -> Columns:
    n_columns = len(features.n_codes)
    is_by_node = min(rules.level_column_share, rules.node_column_share) < 1 or len(rules.in_group)
    return Columns(
        features=features,
        in_tree=np.ones(n_columns, np.bool_),
        in_seat=np.empty((n_seats if is_by_node else 0, n_columns), np.bool_),
        may_join=np.empty(n_columns, np.bool_),
    )


@kernel
def draw_for_tree(columns: Columns, rules: Rules, tree_key: int) -> None:
    for column in range(len(columns.in_tree)):
        columns.in_tree[column] = True
    _keep_share(columns.in_tree, rules.tree_column_share, derive(tree_key, _TREE))


@kernel
def draw_for_node(columns: Columns, rules: Rules, tree: Tree, index: int) -> None:
    if not len(columns.in_seat):
        return
    node = tree.nodes[index]
    allowed, level_key = columns.in_seat[node.seat], _FIRST_LEVEL - node.depth
    for column in range(len(allowed)):
        allowed[column] = columns.in_tree[column]
    for is_node in range(2):
        key = derive(node.key, _NODE) if is_node else derive(tree.state[0].key, level_key)
        _keep_share(allowed, rules.node_column_share if is_node else rules.level_column_share, key)
    if len(rules.in_group) and index != ROOT:
        _find_partners(rules, tree, index, columns.may_join)
        for column in range(len(allowed)):
            allowed[column] &= columns.may_join[column]


@kernel
def _find_partners(rules: Rules, tree: Tree, index: int, may_join: NDArray[np.bool_]) -> None:
    """The columns of every group that holds the node's whole path."""
    for column in range(len(may_join)):
        may_join[column] = False
    may_join[tree.nodes[ROOT].column] = True  # It may be in no group, and then stays alone.
    for group in range(len(rules.in_group)):
        in_group, above = rules.in_group[group], tree.nodes[index].parent
        while above != NONE and in_group[tree.nodes[above].column]:
            above = tree.nodes[above].parent
        for column in range(len(may_join) if above == NONE else 0):
            may_join[column] |= in_group[column]


@kernel
def is_allowed(columns: Columns, seat: int, feature: int) -> bool:
    if feature == NONE:
        return False
    column = columns.features.column[feature]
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
