"""Large histograms, which threads build together: each fills a *part*, and then all merge those.

A thread has a part only for the builds of which it has taken a piece, so the work of merging
follows the number of rows, and not the number of threads times that of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.histogram.histograms import Histograms, add_block
from bosky.growing.newton.histogram.layout import cells_of_tile
from bosky.growing.newton.nodes import Tree
from bosky.growing.newton.rows import Rows
from bosky.runtime.compiler import task
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES

MAX_SLICES = 8  # Into which merging cuts a tile.
# A number that holds for one batch only, and so never needs clearing.
NOTE = np.dtype([("batch", np.int64), ("value", np.int64)])


class Parts(NamedTuple):
    histograms: Histograms
    n_slices: int
    # (places, workers, cells). A worker takes its places in order.
    cells: NDArray[np.int64]
    n_taken: NDArray[Any]  # (workers, tiles) of NOTE.
    places: NDArray[Any]  # (workers, shared builds, tiles) of NOTE.


def new_parts(histograms: Histograms, batch: Batch) -> Parts:
    (n_shared, n_cells), n_tiles = histograms.shared.shape, len(histograms.layout.row_bytes)
    return Parts(
        histograms=histograms,
        n_slices=min(-(-batch.n_threads // n_tiles), MAX_SLICES),
        cells=zeros_aligned((n_shared, batch.n_threads, n_cells), np.int64),
        n_taken=np.zeros((batch.n_threads, n_tiles), NOTE),
        places=np.zeros((batch.n_threads, n_shared, n_tiles), NOTE),
    )


@task
def fill_piece(index: int, worker: int, parts: Parts, batch: Batch, tree: Tree, rows: Rows) -> None:
    """Add one tile of one piece to this worker's part."""
    histograms = parts.histograms
    position, tile = divmod(index, len(histograms.layout.row_bytes))
    piece, (first, stop) = batch.pieces[position], cells_of_tile(histograms.layout, tile)
    build = batch.builds[piece.build]
    number, place = batch.counts[0].number, parts.places[worker, build.shared, tile]
    is_new, n_taken = place.batch != number, parts.n_taken[worker, tile]
    if is_new:
        place.batch, place.value = number, n_taken.value if n_taken.batch == number else 0
        n_taken.batch, n_taken.value = number, place.value + 1
    cells = parts.cells[place.value, worker][first:stop]
    for i in range(len(cells) if is_new else 0):
        cells[i] = 0
    stop_block = min(piece.first_block + build.piece_blocks, rows.n_training_blocks)
    for block in range(piece.first_block, stop_block):
        add_block(histograms, worker, tree, rows, build.node, tile, block, cells)


@task
def merge_parts(index: int, _: int, parts: Parts, batch: Batch) -> None:
    """Sum one slice of one tile of a shared build over the workers."""
    layout = parts.histograms.layout
    rest, own_slice = divmod(index, parts.n_slices)
    shared, tile = divmod(rest, len(layout.row_bytes))
    start, end = cells_of_tile(layout, tile)
    size = LANES * -((start - end) // (LANES * parts.n_slices))
    first = start + own_slice * size
    total = parts.histograms.shared[shared][first : min(first + size, end)]
    for i in range(len(total)):
        total[i] = 0
    for worker in range(batch.n_threads):
        place = parts.places[worker, shared, tile]
        if place.batch == batch.counts[0].number:
            part = parts.cells[place.value, worker][first:]
            for i in range(len(total)):
                total[i] += part[i]
