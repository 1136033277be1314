"""A tree while it grows, and the memory that growing it takes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.buckets import Buckets
from bosky.runtime.compiler import kernel
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES

NONE = -1
MOST_KEPT_ROWS = 2**15

NODE = np.dtype(
    [
        # Its rows are `Tree.rows[start:stop]`.
        ("start", np.int32),
        ("stop", np.int32),
        ("depth", np.int32),
        ("parent", np.int32),
        ("left", np.int32),  # 0 until it is split.
        ("histogram", np.int32),  # Or NONE.
        ("first_run", np.int64),
        ("n_runs", np.int32),
        ("is_searched", np.int32),
        ("weight", np.float64),
        ("loss", np.float64),  # What a split into pure children would gain.
        ("priority", np.float64),
        # Its best split so far.
        ("gain", np.float64),
        ("last_left", np.int64),  # A rank; or the key of a random set of levels.
        ("threshold", np.float64),
        ("first_word", np.int64),
        ("n_words", np.int32),  # Of its set of levels.
        ("column", np.int32),  # Or NONE.
        ("missing_left", np.int32),  # NONE if it saw no missing value.
    ],
    align=True,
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


class Batch(NamedTuple):
    """The random cuts that are tried together, with a lane for each column. Flags are 0 or 1."""

    offset: NDArray[np.int64]  # Of the column, in the look-up table. It has room to spare.
    key: NDArray[np.int64]
    missing_left: NDArray[np.int64]  # As a NODE has it.
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    has_missing: NDArray[np.float64]
    threshold: NDArray[np.float64]
    missing_right: NDArray[np.float64]
    is_read: NDArray[np.float64]  # From the look-up table.
    is_category: NDArray[np.float64]
    curve: NDArray[np.float64]
    slope: NDArray[np.float64]
    gain: NDArray[np.float64]
    sums: NDArray[np.float64]  # (sums, lanes): of one side.
    values: NDArray[np.float64]  # (rows, lanes), for a node that has no more rows.

    @classmethod
    def make(cls, n_sums: int, n_rows: int) -> "Batch":
        floats = zeros_aligned((10 + n_sums, LANES), np.float64)
        values = zeros_aligned((min(n_rows, MOST_KEPT_ROWS), LANES), np.float64)
        return cls._make(
            [*zeros_aligned((3, 2 * LANES), np.int64), *floats[:10], floats[10:], values]
        )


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
    # For random cuts.
    batch: Batch
    values: NDArray[np.float64]  # Per row of a node.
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
