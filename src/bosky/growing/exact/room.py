"""Allocates a growing tree, and gives it more room when it is full."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.columns import Columns
from bosky.growing.exact.criteria import Targets
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import AHEAD, NODE, RUN, STATE, Tree
from bosky.growing.exact.writing import allocate_trees
from bosky.runtime.vectors import LANES

FIRST_CAPACITY = 256
SPARE_BYTES = 2**28  # Pages that stay untouched cost nothing, and each copy touches new ones.


def make_tree(table: Columns, limits: Limits, targets: Targets, width: int) -> Tree:
    (n_rows, n_outputs), n_columns = targets.values.shape, table.table.n_columns
    n_leaves = min(n_rows // limits.min_rows_in_leaf, limits.max_leaves, SPARE_BYTES // 16 // width)
    n_nodes = 2 * min(n_leaves, 2 ** min(limits.max_depth, 40)) + 1
    most_words, half = -(-int(table.n_levels.max()) // 64), n_rows + AHEAD
    n_words = most_words + 1 + (n_nodes if most_words else 0)
    return Tree(
        state=np.zeros(1, STATE),
        n_columns=n_columns,
        most_words=most_words,
        written=allocate_trees(1, n_nodes, n_words, width),
        nodes=np.empty(FIRST_CAPACITY, NODE),
        sums=np.empty((FIRST_CAPACITY, len(targets.total) + LANES)),
        waiting=np.empty(FIRST_CAPACITY, np.int64),
        runs=np.empty(max(8 * n_columns, 2**12), RUN),
        words=np.empty(n_words, np.uint64),
        half=half,
        rows=np.empty(2 * half, np.int32),
        weights=np.empty(2 * half),
        values=np.empty((n_outputs, 2 * half)),
        sides=np.empty(2 * half, np.uint8),
        node_of=np.empty(n_rows, np.int32),
    )


def make_room(tree: Tree) -> Tree:
    """The same tree, in which `take_next` finds enough of what it lacked."""
    (state,), written = tree.state, tree.written
    n_nodes, n_words = int(state["n_nodes"]), int(state["n_words"]) + tree.most_words
    if n_nodes + 2 > len(written.n_rows):
        roomy = allocate_trees(1, 4 * n_nodes, len(tree.words), written.forest.width)
        for old, new in zip(written.arrays, roomy.arrays, strict=True):
            new[: len(old)] = old
        return tree._replace(written=roomy)
    if state["n_runs"] + 2 * tree.n_columns >= len(tree.runs):
        return tree._replace(runs=_lengthen(tree.runs))
    if n_words >= len(tree.words):
        words = _lengthen(tree.words)
        forest = written.forest._replace(words=np.empty_like(words))
        return tree._replace(words=words, written=written._replace(forest=forest))
    return tree._replace(
        nodes=_lengthen(tree.nodes), sums=_lengthen(tree.sums), waiting=_lengthen(tree.waiting)
    )


def _lengthen(array: NDArray[Any]) -> NDArray[Any]:
    longer = np.empty((4 * len(array), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
