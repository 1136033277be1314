"""A tree while it grows, and the memory that growing it takes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.buckets import Buckets
from bosky.runtime.compiler import kernel

NONE = -1

NODE = np.dtype(
    [
        # Its rows are `Tree.rows[start:stop]`.
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("parent", np.int64),
        ("histogram", np.int64),  # Or NONE.
        ("first_run", np.int64),
        ("n_runs", np.int64),
        ("weight", np.float64),
        ("loss", np.float64),  # What a split into pure children would gain.
        ("priority", np.float64),
        ("left", np.int64),  # 0 until it is split.
        ("is_searched", np.int64),
        # Its best split so far.
        ("gain", np.float64),
        ("column", np.int64),  # Or NONE.
        ("last_left", np.int64),  # A rank; or the key of a random set of levels.
        ("threshold", np.float64),
        ("first_word", np.int64),
        ("n_words", np.int64),  # Of its set of levels.
        ("missing_left", np.int64),  # NONE if it saw no missing value.
    ]
)

# A node's entries in one column. A column that is constant in a node has no run there.
RUN = np.dtype([("column", np.int64), ("start", np.int64), ("stop", np.int64)])

STATE = np.dtype(
    [
        ("key", np.int64),
        ("n_draws", np.int64),
        ("min_gain", np.float64),
        ("has_all_rows", np.int64),
        ("n_nodes", np.int64),
        ("n_waiting", np.int64),
        ("n_runs", np.int64),
        ("n_words", np.int64),
        ("n_histograms", np.int64),
    ]
)


class Tree(NamedTuple):
    state: NDArray[Any]  # One STATE.
    # These grow when they are full.
    nodes: NDArray[Any]  # Of NODE; children come after their parent.
    sums: NDArray[np.float64]  # (nodes, sums)
    values: NDArray[np.float64]  # (nodes, slots)
    waiting: NDArray[np.int64]  # Leaves to search or split: a stack, or a heap if best-first.
    runs: NDArray[Any]  # Of RUN.
    words: NDArray[np.uint64]
    # Per row.
    rows: NDArray[np.int64]  # Grouped by node. They can stand for entries.
    node_of: NDArray[np.int32]  # NONE for a row without weight.
    goes_right: NDArray[np.uint8]


class Work(NamedTuple):
    """There are three ways to get a node's entries in a column.

    If most columns are searched at each node, all are *kept* in order by partitioning `entries` at
    every split. If few are, each is *fetched* when it is drawn. A shallow tree sums its rows
    into *buckets*, and fetches only the columns that have none.
    """

    keeps_runs: bool
    buckets: Buckets
    most_words: int  # In one set of levels.
    entries: NDArray[np.int64]  # Laid out like `Ranks.entries`, or one fetched run.
    spare: NDArray[np.int64]
    counts: NDArray[np.int64]
    sides: NDArray[np.float64]  # Sums: of the left side, the missing rows and the default rows.
    # Per row of a node, for random cuts.
    values: NDArray[np.float64]
    listed: NDArray[np.int64]
    weights: NDArray[np.float64]
    amounts: NDArray[np.float64]
    # Per level of a category.
    level_sums: NDArray[np.float64]
    level_ranks: NDArray[np.int64]
    level_order: NDArray[np.int64]
    level_keys: NDArray[np.float64]
    is_chosen: NDArray[np.bool_]


@kernel
def add_level(node: Any, words: NDArray[np.uint64], code: int) -> None:
    """Put a level into the node's set, which starts at `words[0]`."""
    while node.n_words <= code >> 6:
        words[node.n_words] = 0
        node.n_words += 1
    words[code >> 6] |= np.uint64(1) << np.uint64(code & 63)
