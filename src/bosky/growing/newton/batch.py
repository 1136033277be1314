"""A batch of nodes: which histograms to build from rows, and which to get by subtraction.

Each node that is to be searched takes a *seat*, where its results go. A histogram that is kept for
the node's children takes a *slot* in the pool.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS
from bosky.growing.newton.columns import Columns, draw_for_node
from bosky.growing.newton.nodes import NONE, ROOT, Tree, may_split
from bosky.growing.newton.rows import Rows, count_sampled_rows
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel, task

# Threads share a large build in *pieces*. Merging one costs as much as some 500 rows.
MIN_PIECE_ROWS, AMPLE_PIECE_ROWS = 1000, 8000
MAX_SHARED_CELLS = 2**18  # In a tile.
MAX_PART_CELLS = 2**25  # Of all the threads' parts of all the shared builds.
TASKS_PER_THREAD = 4

BUILD = np.dtype(
    [
        ("node", np.int64),
        ("sibling", np.int64),  # Whose slot holds the parent's histogram; or NONE.
        ("shared", np.int64),  # Its position among the builds that threads share, or NONE.
        ("piece_blocks", np.int64),  # If it is shared.
    ]
)
PIECE = np.dtype([("build", np.int64), ("first_block", np.int64)])
CANDIDATE = np.dtype(
    [
        ("merit", np.float64),
        ("feature", np.int64),
        ("threshold", np.float64),
        ("missing_left", np.int64),
        ("left_pair", np.int64),
    ]
)
COUNTS = np.dtype(
    [
        ("number", np.int64),  # Of this batch, from 1.
        ("n_families", np.int64),  # The parents of its nodes; 1 for the root.
        *((name, np.int64) for name in ("n_builds", "n_shared", "n_pieces", "n_seats", "n_free")),
    ]
)


class Batch(NamedTuple):
    n_threads: int
    shares_all: bool  # Then a step passes over the rows once, and builds all before any search.
    most_shared: int
    counts: NDArray[Any]  # One COUNTS: with the lengths of the lists below.
    builds: NDArray[Any]  # Of BUILD.
    pieces: NDArray[Any]  # Of PIECE.
    seats: NDArray[np.int64]  # The nodes to search.
    free_slots: NDArray[np.int64]
    # The best split of each (seat, tile).
    candidates: NDArray[Any]  # Of CANDIDATE.
    goes_left: NDArray[np.uint8]  # By bin, for the histogram search's tiles, which come first.


def new_batch(
    n_seats: int,
    n_tiles: int,
    n_histogram_tiles: int,
    n_cells: int,
    n_slots: int,
    n_blocks: int,
    n_threads: int,
    shares_all: bool,
) -> Batch:
    most_shared = 0
    if shares_all:
        most_shared = n_seats
    elif min(n_threads, n_blocks) > 1 and 0 < n_cells <= MAX_SHARED_CELLS * n_histogram_tiles:
        n_useful = TASKS_PER_THREAD * n_threads // n_histogram_tiles
        most_shared = min(n_seats, n_useful, MAX_PART_CELLS // (n_cells * n_threads))
    return Batch(
        n_threads=n_threads,
        shares_all=shares_all,
        most_shared=most_shared,
        counts=np.zeros(1, COUNTS),
        builds=np.empty(n_seats, BUILD),
        pieces=np.empty(most_shared * n_blocks, PIECE),
        seats=np.empty(n_seats, np.int64),
        free_slots=np.empty(n_slots, np.int64),
        candidates=np.empty((n_seats, n_tiles), CANDIDATE),
        goes_left=np.empty((n_seats, n_histogram_tiles, MAX_BINS), np.uint8),
    )


@task
def plan_batch(
    _: int, __: int, batch: Batch, tree: Tree, rows: Rows, columns: Columns, rules: Rules
) -> None:
    """Plan for the root, or for the children of the nodes just partitioned."""
    counts, state, nodes = batch.counts[0], tree.state[0], tree.nodes
    counts.number, counts.n_families = counts.number + 1, max(state.n_parents, 1)
    counts.n_builds = counts.n_seats = 0
    if state.n_nodes == 1:
        for block in range(rows.n_training_blocks):
            nodes[ROOT].pair += rows.totals[block]
        _seat(batch, tree, rows, rules, ROOT)
        _plan_build(batch, tree, ROOT, NONE)
    for position in range(state.n_parents):
        parent = nodes[tree.parents[position]]
        for child in range(parent.left, parent.left + 2):
            _seat(batch, tree, rows, rules, child)
        is_right_smaller = nodes[parent.left + 1].n_rows < nodes[parent.left].n_rows
        smaller, larger = parent.left + is_right_smaller, parent.left + 1 - is_right_smaller
        if parent.slot != NONE and nodes[larger].seat != NONE:
            nodes[larger].slot, parent.slot = parent.slot, NONE
            _plan_build(batch, tree, smaller, larger)
        else:
            release_slot(batch, parent)
            for child in range(parent.left, parent.left + 2):
                _plan_build(batch, tree, child, NONE)

    for seat in range(counts.n_seats):
        node = nodes[batch.seats[seat]]
        draw_for_node(columns, rules, tree, batch.seats[seat])
        # Keep a histogram for the children's sake, if there is room.
        if node.slot == NONE and node.depth + 1 < rules.max_depth and counts.n_free:
            counts.n_free -= 1
            node.slot = batch.free_slots[counts.n_free]
    _share_large_builds(batch, tree, rows.n_training_blocks)
    _list_pieces(batch, rows.n_training_blocks)


@kernel
def release_slot(batch: Batch, node: Any) -> None:
    if node.slot != NONE:
        counts = batch.counts[0]
        batch.free_slots[counts.n_free], node.slot = node.slot, NONE
        counts.n_free += 1


@kernel
def _seat(batch: Batch, tree: Tree, rows: Rows, rules: Rules, index: int) -> None:
    node, counts = tree.nodes[index], batch.counts[0]
    node.n_rows = count_sampled_rows(rows, index)
    if node.n_rows > 1 and may_split(tree, rules, index):
        node.seat, batch.seats[counts.n_seats] = counts.n_seats, index
        counts.n_seats += 1


@kernel
def _plan_build(batch: Batch, tree: Tree, node: int, sibling: int) -> None:
    if tree.nodes[node].seat != NONE or sibling != NONE:
        counts = batch.counts[0]
        build = batch.builds[counts.n_builds]
        build.node, build.sibling, build.shared = node, sibling, NONE
        counts.n_builds += 1


@kernel
def _share_large_builds(batch: Batch, tree: Tree, n_blocks: int) -> None:
    """Mark the builds that would keep one thread busy while the others wait, and size pieces."""
    counts, total = batch.counts[0], 0
    for position in range(counts.n_builds):
        total += tree.nodes[batch.builds[position].node].n_rows
    piece_rows = min(max(total // (2 * batch.n_threads), MIN_PIECE_ROWS), AMPLE_PIECE_ROWS)
    counts.n_shared = 0
    for position in range(counts.n_builds):
        build = batch.builds[position]
        n_rows = tree.nodes[build.node].n_rows
        if batch.shares_all or (n_rows >= 2 * piece_rows and n_rows * batch.most_shared >= total):
            build.piece_blocks = 1 if batch.shares_all else -(-n_blocks * piece_rows // n_rows)
            build.shared = counts.n_shared
            counts.n_shared += 1


@kernel
def _list_pieces(batch: Batch, n_blocks: int) -> None:
    """In the order of the blocks, so that a thread meets the rows that it has just partitioned."""
    counts = batch.counts[0]
    counts.n_pieces = 0
    for block in range(n_blocks if counts.n_shared else 0):
        for position in range(counts.n_builds):
            build = batch.builds[position]
            if build.shared != NONE and block % build.piece_blocks == 0:
                piece = batch.pieces[counts.n_pieces]
                piece.build, piece.first_block = position, block
                counts.n_pieces += 1
