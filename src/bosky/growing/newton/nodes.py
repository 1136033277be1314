"""A tree while it grows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS
from bosky.growing.newton.rules import Rules, direction_of
from bosky.growing.newton.sums import hessian_of
from bosky.runtime.compiler import kernel

ROOT, NONE = 0, -1

NODE = np.dtype(
    [
        ("pair", np.int64),  # The sum over its sampled rows.
        ("n_rows", np.int64),  # Sampled rows, once its parent is partitioned.
        ("depth", np.int64),
        ("parent", np.int64),
        ("lowest", np.float64),  # The bounds of its step.
        ("highest", np.float64),
        ("key", np.int64),  # For random numbers; it depends only on the path from the root.
        ("slot", np.int64),  # Of its histogram in the pool, or NONE.
        ("seat", np.int64),  # Its position in the batch that is being searched, or NONE.
        # Its best split, if it has one.
        ("left", np.int64),  # The right child is next. NONE without a split.
        ("feature", np.int64),
        ("column", np.int64),
        ("threshold", np.float64),
        ("gain", np.float64),
        ("priority", np.float64),
        ("place", np.int64),  # In the finished tree: its own, or that of the leaf above it.
        # A split is found, then perhaps tried out on the rows, and only then perhaps accepted.
        ("is_partitioned", np.bool_),
        ("is_accepted", np.bool_),
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("key", np.int64),
        ("gradient_scale", np.float64),
        ("hessian_scale", np.float64),
        ("least_hessian", np.int64),
        ("is_growing", np.int64),
        ("is_out_of_nodes", np.int64),
        ("n_nodes", np.int64),
        ("n_leaves", np.int64),
        ("n_waiting", np.int64),
        ("n_parents", np.int64),
        ("n_kept", np.int64),
        ("n_tips", np.int64),
    ]
)


class Tree(NamedTuple):
    state: NDArray[Any]  # One STATE.
    nodes: NDArray[Any]  # Of NODE; children come after their parent.
    goes_left: NDArray[np.uint8]  # (nodes, bins)
    # Lists of nodes, whose lengths are in `state`.
    waiting: NDArray[np.int64]  # A heap of the leaves that have a split.
    preview: NDArray[np.int64]  # Scratch for a copy of that heap.
    parents: NDArray[np.int64]  # The batch to partition.
    kept: NDArray[np.int64]  # The finished tree, by place.
    tips: NDArray[np.int64]  # Where the rows are when growth ends.


def new_tree(capacity: int, batch_size: int) -> Tree:
    waiting, preview, kept, tips = np.empty((4, capacity), np.int64)
    return Tree(
        state=np.zeros(1, STATE),
        nodes=np.zeros(capacity, NODE),
        goes_left=np.empty((capacity, MAX_BINS), np.uint8),
        waiting=waiting,
        preview=preview,
        parents=np.empty(batch_size, np.int64),
        kept=kept,
        tips=tips,
    )


@kernel
def add_node(tree: Tree, parent: int, pair: int, depth: int, key: int) -> None:
    state = tree.state[0]
    node = tree.nodes[state.n_nodes]
    node.parent, node.pair, node.depth, node.key = parent, pair, depth, key
    node.slot = node.seat = node.left = NONE
    node.is_partitioned = node.is_accepted = False
    state.n_nodes += 1


@kernel
def bound_children(
    tree: Tree, rules: Rules, node: Any, left_step: float, right_step: float
) -> None:
    """Below a monotone split, no step may cross the midpoint of its two sides."""
    left, right = tree.nodes[node.left], tree.nodes[node.left + 1]
    lowest, highest, direction = node.lowest, node.highest, direction_of(rules, node.column)
    middle = min(max(left_step, lowest), highest) / 2 + min(max(right_step, lowest), highest) / 2
    left.lowest, right.highest = (middle, middle) if direction < 0 else (lowest, highest)
    left.highest, right.lowest = (middle, middle) if direction > 0 else (highest, lowest)


@kernel
def may_split(tree: Tree, rules: Rules, index: int) -> bool:
    node = tree.nodes[index]
    is_heavy_enough = hessian_of(node.pair) >= 2 * tree.state[0].least_hessian
    return bool(node.depth < rules.max_depth and is_heavy_enough)


@kernel
def children_may_split(tree: Tree, rules: Rules, index: int) -> bool:
    left = tree.nodes[index].left
    return left != NONE and (may_split(tree, rules, left) or may_split(tree, rules, left + 1))
