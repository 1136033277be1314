"""Sums the pairs of a node's rows by feature and bin."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns
from bosky.growing.newton.histogram.filling import ALL_LANES, add_rows, gather_rows
from bosky.growing.newton.histogram.layout import TILE_BYTES, Layout, cells_of_tile
from bosky.growing.newton.histogram.members import add_to_books, complete_books, unpack_bundles
from bosky.growing.newton.histogram.sparse import add_default_rows, add_entries
from bosky.growing.newton.nodes import NONE, Tree
from bosky.growing.newton.rows import SAMPLED, START, STOP, Rows
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES

POOL_BYTES = 2**28
CHUNK_ROWS = 2048  # Gathered at a time, and then read once for each group.


class Histograms(NamedTuple):
    layout: Layout
    pool: NDArray[np.int64]  # (slots, cells): those kept for subtraction.
    shared: NDArray[np.int64]  # (builds, cells): those that threads have built together.
    # Per group, one bit for each lane that the tree searches, or needs filled.
    searched_lanes: NDArray[np.int64]
    filled_lanes: NDArray[np.int64]
    # Per worker.
    scratch: NDArray[np.int64]  # One tile, for a node without a slot.
    chunk_bytes: NDArray[np.uint8]
    chunk_pairs: NDArray[np.int64]


def count_slots(layout: Layout, wanted: int) -> int:
    return min(wanted, POOL_BYTES // (8 * int(layout.first_cell[-1])))


def new_histograms(layout: Layout, batch: Batch) -> Histograms:
    n_cells, tile_cells = layout.first_cell[-1], np.diff(layout.first_cell[layout.first_group])
    lanes = (layout.feature != NONE) @ (1 << np.arange(LANES))
    return Histograms(
        layout=layout,
        searched_lanes=lanes,
        filled_lanes=lanes | layout.bundle_lanes,
        pool=zeros_aligned((len(batch.free_slots), n_cells), np.int64),
        shared=zeros_aligned((batch.most_shared, n_cells), np.int64),
        scratch=zeros_aligned((batch.n_threads, tile_cells.max()), np.int64),
        chunk_bytes=zeros_aligned((batch.n_threads, CHUNK_ROWS * TILE_BYTES), np.uint8),
        chunk_pairs=zeros_aligned((batch.n_threads, CHUNK_ROWS), np.int64),
    )


@task
def choose_lanes(_: int, __: int, histograms: Histograms, columns: Columns, tree: Tree) -> None:
    """At the root, note which lanes hold the tree's columns."""
    layout = histograms.layout
    for group in range(len(layout.feature) if tree.state[0].n_nodes == 1 else 0):
        lanes = 0
        for lane in range(LANES):
            feature = layout.feature[group, lane]
            if feature != NONE and columns.in_tree[columns.features.column[feature]]:
                lanes |= 1 << lane
        histograms.searched_lanes[group] = lanes
        histograms.filled_lanes[group] = lanes | layout.bundle_lanes[group]


@kernel
def build_tile(
    histograms: Histograms,
    worker: int,
    tree: Tree,
    rows: Rows,
    build: Any,
    tile: int,
    cells: NDArray[np.int64],
) -> None:
    """Write one tile of the histogram of a build's node into `cells`."""
    if build.shared == NONE:
        for i in range(len(cells)):
            cells[i] = 0
        for block in range(rows.n_training_blocks):
            add_block(histograms, worker, tree, rows, build.node, tile, block, cells)
    else:
        merged = histograms.shared[build.shared][cells_of_tile(histograms.layout, tile)[0] :]
        for i in range(len(cells)):
            cells[i] = merged[i]
    layout, total = histograms.layout, tree.nodes[build.node].pair
    unpack_bundles(layout.bundles, tile, cells)
    complete_books(layout.books, tile, cells, total)
    if tile >= layout.n_dense_tiles:
        start, first_sparse = 0, layout.first_group[layout.n_dense_tiles]
        for group in range(layout.first_group[tile], layout.first_group[tile + 1]):
            stop = start + layout.first_cell[group + 1] - layout.first_cell[group]
            add_default_rows(
                cells[start:stop], layout.sparse.default_cell[group - first_sparse], total
            )
            start = stop


@kernel
def add_block(
    histograms: Histograms,
    worker: int,
    tree: Tree,
    rows: Rows,
    node: int,
    tile: int,
    block: int,
    cells: NDArray[np.int64],
) -> None:
    """Add the rows that a node has in one block to one tile."""
    layout = histograms.layout
    width, first_group = layout.row_bytes[tile], layout.first_group[tile]
    first_row, span = rows.first_row[block], rows.spans[block, SAMPLED, node]
    order = rows.order[tree.nodes[node].depth & 1][first_row:]
    block_bytes = layout.tile_bytes[layout.first_byte[tile] + first_row * width :]
    block_pairs = rows.pairs[first_row:]
    start, stop = signed(span[START]), signed(span[STOP])
    if tile >= layout.n_dense_tiles:
        first_entry = layout.sparse.first_entry[tile - layout.n_dense_tiles][first_row:]
        add_entries(cells, order[start:stop], block_pairs, first_entry, layout.sparse.cells)
        return
    first_lanes = histograms.filled_lanes[first_group]
    has_all_rows = stop - start == rows.first_row[block + 1] - first_row
    for first in range(start, stop, CHUNK_ROWS):
        count = min(CHUNK_ROWS, stop - first)
        if has_all_rows:
            row_bytes, pairs = block_bytes[first * width :], block_pairs[first : first + count]
        else:
            row_bytes = histograms.chunk_bytes[worker]
            pairs = histograms.chunk_pairs[worker][:count]
            source = order[first:], block_bytes, block_pairs, width
            # With constant arguments, each case gets a loop without a branch.
            is_read_again = width > LANES or len(layout.books.source) > 0
            if first_lanes == ALL_LANES and is_read_again:
                gather_rows(source, row_bytes, pairs, cells, ALL_LANES, True)
            elif first_lanes == ALL_LANES:
                gather_rows(source, row_bytes, pairs, cells, ALL_LANES, False)
            else:
                gather_rows(source, row_bytes, pairs, cells, 0, True)
        for i in range(first_lanes == ALL_LANES and not has_all_rows, width // LANES):
            group = first_group + i
            group_cells = cells[layout.first_cell[group] - layout.first_cell[first_group] :]
            lanes = histograms.filled_lanes[group]
            add_rows(group_cells, row_bytes[i * LANES :], width, pairs, lanes)
        add_to_books(layout.books, tile, cells, row_bytes, width, pairs)
