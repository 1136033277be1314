"""Checks that a forest's nodes make trees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

CYCLE = "a child does not come after its parent, as in a cycle"
OUT_OF_RANGE = "a child is out of range"
SHARED = "two nodes share a child"
ORPHAN = "a node has no parent"

_FAULTS = "a leaf has a child", CYCLE, OUT_OF_RANGE


class _Family(NamedTuple):
    first_node: NDArray[np.int64]
    feature: NDArray[np.int32]
    left: NDArray[np.int32]
    is_reached: NDArray[np.uint8]


def check_children(forest: Forest) -> None:
    """Children come later in the same tree, so walks end; and have one parent, so it is a tree."""
    is_reached = np.zeros(len(forest.feature), np.uint8)
    family = _Family(forest.first_node, forest.feature, forest.left, is_reached)
    n_splits = Call(_reach_children, family, is_long=True)()
    if n_splits < 0:
        raise ValueError(_FAULTS[~n_splits])
    n_reached = np.count_nonzero(is_reached)
    if n_reached != forest.n_trees + 2 * n_splits:
        raise ValueError(SHARED)
    if n_reached != len(is_reached):
        raise ValueError(ORPHAN)


@task
def _reach_children(_: int, __: int, family: _Family) -> int:
    """The number of splits, or the complement of a fault's. A leaf marks its root as reached."""
    n_splits = 0
    for tree in range(len(family.first_node) - 1):
        root = family.first_node[tree]
        size = family.first_node[tree + 1] - root
        for node in range(size):
            is_split, left = family.feature[root + node] != LEAF, family.left[root + node]
            lowest, highest = (node + 1) * is_split, (size - 2) * is_split
            if np.uint64(left - lowest) >= np.uint64(max(highest + 1 - lowest, 0)):
                return ~int(is_split * (1 + (left > node)))
            family.is_reached[root + left] = family.is_reached[root + left + is_split] = 1
            n_splits += is_split
    return n_splits
