"""Sums the pairs of a node's rows by feature and bin. This is where most of the time goes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.batch import Batch
from bosky.growing.columns import Columns
from bosky.growing.layout import TILE_BYTES, Layout, cells_of_tile
from bosky.growing.nodes import NONE, Tree
from bosky.growing.rows import SAMPLED, START, STOP, Rows
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import copy_bytes, prefetch
from bosky.runtime.memory import empty_aligned
from bosky.runtime.vectors import LANES

POOL_BYTES = 2**28
CHUNK_ROWS = 2048  # Gathered at a time, and then read once for each group.
PREFETCH_ROWS = 24
ALL_LANES = 2**LANES - 1


class Histograms(NamedTuple):
    layout: Layout
    pool: NDArray[np.int64]  # (slots, cells): those kept for subtraction.
    parts: NDArray[np.int64]  # (shared builds, threads, cells)
    # Per worker.
    scratch: NDArray[np.int64]  # One tile, for a node without a slot.
    chunk_bytes: NDArray[np.uint8]
    chunk_pairs: NDArray[np.int64]


def count_slots(layout: Layout, wanted: int) -> int:
    return min(wanted, POOL_BYTES // (8 * int(layout.first_cell[-1])))


def new_histograms(layout: Layout, batch: Batch) -> Histograms:
    n_cells, tile_cells = layout.first_cell[-1], np.diff(layout.first_cell[layout.first_group])
    return Histograms(
        layout=layout,
        pool=empty_aligned((len(batch.free_slots), n_cells), np.int64),
        parts=empty_aligned((len(batch.shared), batch.n_threads, n_cells), np.int64),
        scratch=empty_aligned((batch.n_threads, tile_cells.max()), np.int64),
        chunk_bytes=empty_aligned((batch.n_threads, CHUNK_ROWS * TILE_BYTES), np.uint8),
        chunk_pairs=empty_aligned((batch.n_threads, CHUNK_ROWS), np.int64),
    )


@task
def fill_part(
    index: int,
    worker: int,
    histograms: Histograms,
    batch: Batch,
    tree: Tree,
    rows: Rows,
    columns: Columns,
) -> None:
    """Sum one thread's part of the blocks, for one tile of one shared build."""
    n_tiles, n_parts = len(histograms.layout.row_bytes), batch.n_threads
    part, rest = divmod(index, batch.counts[0].n_shared * n_tiles)
    shared, tile = divmod(rest, n_tiles)
    first, stop = cells_of_tile(histograms.layout, tile)
    cells = histograms.parts[shared, part][first:stop]
    n_blocks = rows.n_training_blocks // n_parts
    blocks = part * n_blocks, (part + 1) * n_blocks
    _fill(histograms, worker, tree, rows, columns, batch.shared[shared], tile, blocks, cells)


@kernel
def build_tile(
    histograms: Histograms,
    worker: int,
    tree: Tree,
    rows: Rows,
    columns: Columns,
    build: Any,
    tile: int,
    cells: NDArray[np.int64],
) -> None:
    """Write one tile of the histogram of a build's node into `cells`."""
    if build.shared == NONE:
        blocks = 0, rows.n_training_blocks
        _fill(histograms, worker, tree, rows, columns, build.node, tile, blocks, cells)
    else:
        first, _ = cells_of_tile(histograms.layout, tile)
        for part in range(histograms.parts.shape[1]):
            more = histograms.parts[build.shared, part][first:]
            for i in range(len(cells)):
                cells[i] = more[i] + (cells[i] if part else 0)
    _unpack_bundles(histograms.layout, tile, cells)


@kernel
def _fill(
    histograms: Histograms,
    worker: int,
    tree: Tree,
    rows: Rows,
    columns: Columns,
    node: int,
    tile: int,
    blocks: tuple[int, int],
    cells: NDArray[np.int64],
) -> None:
    layout = histograms.layout
    width, first_group = layout.row_bytes[tile], layout.first_group[tile]
    for i in range(len(cells)):
        cells[i] = 0
    for block in range(*blocks):
        first_row, span = rows.first_row[block], rows.spans[block, SAMPLED, node]
        order = rows.order[tree.nodes[node].depth & 1][first_row:]
        block_bytes = layout.tile_bytes[layout.first_byte[tile] + first_row * width :]
        block_pairs = rows.pairs[first_row:]
        start, stop = np.int64(span[START]), np.int64(span[STOP])
        has_all_rows = stop - start == rows.first_row[block + 1] - first_row
        for first in range(start, stop, CHUNK_ROWS):
            count = min(CHUNK_ROWS, stop - first)
            if has_all_rows:
                row_bytes, pairs = block_bytes[first * width :], block_pairs[first : first + count]
            else:
                row_bytes = histograms.chunk_bytes[worker]
                pairs = histograms.chunk_pairs[worker][:count]
                _gather(order[first:stop], block_bytes, block_pairs, width, row_bytes, pairs)
            for i in range(width // LANES):
                group = first_group + i
                group_cells = cells[layout.first_cell[group] - layout.first_cell[first_group] :]
                group_bytes, lanes = row_bytes[i * LANES :], columns.filled_lanes[group]
                if lanes == ALL_LANES:  # A copy of the loop without its tests.
                    _add_rows(group_cells, group_bytes, width, pairs, ALL_LANES)
                elif lanes:
                    _add_rows(group_cells, group_bytes, width, pairs, lanes)


@kernel
def _gather(
    order: NDArray[np.uint16],
    block_bytes: NDArray[np.uint8],
    block_pairs: NDArray[np.int64],
    width: int,
    row_bytes: NDArray[np.uint8],
    pairs: NDArray[np.int64],
) -> None:
    """Bring scattered rows together, in a loop so short that many loads are under way at once."""
    for i in range(len(pairs)):
        ahead = np.int64(order[min(i + PREFETCH_ROWS, len(order) - 1)])
        prefetch(block_bytes, ahead * width)
        prefetch(block_pairs, ahead)
        row = np.int64(order[i])
        copy_bytes(row_bytes, i * width, block_bytes, row * width, TILE_BYTES)
        pairs[i] = block_pairs[row]


@kernel
def _add_rows(
    cells: NDArray[np.int64],
    row_bytes: NDArray[np.uint8],
    width: int,
    pairs: NDArray[np.int64],
    lanes: int,
) -> None:
    for i in range(len(pairs)):
        pair = pairs[i]
        for lane in range(LANES):
            if lanes >> lane & 1:
                cells[np.int64(row_bytes[i * width + lane]) * LANES + lane] += pair


@kernel
def _unpack_bundles(layout: Layout, tile: int, cells: NDArray[np.int64]) -> None:
    for bundle in range(layout.first_bundle[tile], layout.first_bundle[tile + 1]):
        cell, n_members = layout.bundle_cell[bundle], layout.n_members[bundle]
        for first in range(layout.first_target[bundle], layout.first_target[bundle + 1], n_members):
            pair = cells[cell]
            if pair:
                for target in range(first, first + n_members):
                    cells[layout.targets[target]] += pair
            cell += LANES
