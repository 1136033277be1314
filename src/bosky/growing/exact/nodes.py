"""A tree while it grows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import Forest
from bosky.runtime.compiler import kernel

NONE = -1
AHEAD = 24  # How far past a node's rows a vector or a prefetch may look.

NODE = np.dtype(
    [
        ("number", np.int64),  # In the written tree.
        # Its rows have the places from `start` to `stop`.
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("parent", np.int64),
        ("histogram", np.int64),  # Or NONE.
        ("first_run", np.int64),
        ("n_runs", np.int64),
        ("is_open", np.bool_),  # Worth searching.
        ("is_searched", np.bool_),
        ("weight", np.float64),
        ("mean", np.float64),  # If the target is one number.
        ("loss", np.float64),  # What a split into pure children would gain.
        ("priority", np.float64),
        # Its best split so far.
        ("gain", np.float64),
        ("last_left", np.int64),  # The ranks on either side of a best cut.
        ("first_right", np.int64),
        ("threshold", np.float64),
        ("first_word", np.int64),
        ("n_words", np.int64),  # Of its set of levels.
        ("column", np.int64),  # Or NONE.
        ("missing_left", np.int64),  # NONE if it saw no missing value.
        # Its i-th row goes right if `Tree.sides[first_side + i]` has this bit.
        ("first_side", np.int64),
        ("side_bit", np.int64),
        ("n_right", np.int64),
    ],
    align=True,
)

# A node's entries in one column. A column that is constant in a node has no run there.
RUN = np.dtype([("column", np.int64), ("start", np.int64), ("stop", np.int64)])

STATE = np.dtype(
    [
        ("key", np.int64),
        ("min_gain", np.float64),
        ("marks_rows", np.int64),  # In `Tree.node_of`.
        # The kernels' units, in the user's.
        ("target_unit", np.float64),
        ("weight_unit", np.float64),
        ("impurity_unit", np.float64),
        # These start at zero.
        ("n_draws", np.int64),
        ("n_cells", np.int64),  # Since the last pause.
        ("n_nodes", np.int64),
        ("n_waiting", np.int64),
        ("n_runs", np.int64),
        ("n_words", np.int64),
        ("n_histograms", np.int64),
    ]
)


class Trees(NamedTuple):
    """A forest, with what scikit-learn's `tree_` has of each node besides."""

    forest: Forest
    n_rows: NDArray[np.int32]
    impurity: NDArray[np.float64]  # The mean over the outputs, as scikit-learn defines it.

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [*self.forest, self.n_rows, self.impurity]

    def head(self, n_trees: int, n_nodes: int, n_words: int) -> "Trees":
        """Views of the first so many. Unlike `Forest.head`, it passes over no node."""
        lengths = {"first_node": n_trees + 1, "output": n_trees, "weight": n_trees}
        lengths |= {"first_word": n_nodes + 1, "words": n_words}
        named = self.forest._asdict().items()
        forest = Forest._make([array[: lengths.get(name, n_nodes)] for name, array in named])
        return Trees(forest, self.n_rows[:n_nodes], self.impurity[:n_nodes])

    def copy(self) -> "Trees":
        *forest, n_rows, impurity = (array.copy() for array in self.arrays)
        return Trees(Forest._make(forest), n_rows, impurity)


class Tree(NamedTuple):
    """Nodes are written out at once. So growing depth first takes only two of `nodes` a depth.

    Rows are grouped by node. The *places* have two halves, and a split moves its rows to the other.
    """

    state: NDArray[Any]  # One STATE.
    n_columns: int
    most_words: int  # In one set of levels.
    # These grow when they are full.
    written: Trees
    nodes: NDArray[Any]  # Of NODE. A left child's index is odd, and its sibling follows it.
    sums: NDArray[np.float64]  # (nodes, sums), with a vector to spare in each.
    waiting: NDArray[np.int64]  # Leaves to search or split: a stack, or a heap if best-first.
    runs: NDArray[Any]  # Of RUN.
    words: NDArray[np.uint64]  # Each set of levels, and after it its node's number and its length.
    # Per place.
    half: int
    rows: NDArray[np.int32]
    weights: NDArray[np.float64]
    values: NDArray[np.float64]  # (outputs, places), as in `Targets.values`.
    sides: NDArray[np.uint8]
    # Per row.
    node_of: NDArray[np.int32]  # A number, or NONE for a row without weight.


@kernel
def mirror(tree: Tree, place: int) -> int:
    """The same place in the other half."""
    return place + tree.half - 2 * tree.half * (place >= tree.half)


@kernel
def add_level(node: Any, words: NDArray[np.uint64], code: int) -> None:
    """Put a level into the node's set, which starts at `words[0]`."""
    while node.n_words <= code >> 6:
        words[node.n_words] = 0
        node.n_words += 1
    words[code >> 6] |= np.uint64(1) << np.uint64(code & 63)
