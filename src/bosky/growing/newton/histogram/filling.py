"""The loops that add rows to one group of a histogram. This is where most of the time goes.

`lanes` has one bit for each lane to fill. A row's bins are `width` bytes after those of the last.
"""

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.histogram.layout import TILE_BYTES
from bosky.growing.newton.rows import PREFETCH_ROWS
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import copy_bytes, prefetch, signed
from bosky.runtime.lanes import lowest_bit
from bosky.runtime.vectors import LANES

ALL_LANES = 2**LANES - 1

Cells = NDArray[np.int64]
Pairs = NDArray[np.int64]
Bytes = NDArray[np.uint8]


@kernel
def add_rows(cells: Cells, row_bytes: Bytes, width: int, pairs: Pairs, lanes: int) -> None:
    """Some of the lanes are taken a few at a time, so that no row has to test for them."""
    if lanes == ALL_LANES:
        for row in range(len(pairs)):
            _add_row(cells, row_bytes, row * width, pairs[row], ALL_LANES)
        return
    while lanes:
        a, lanes = _take_lowest(lanes)
        b, lanes = _take_lowest(lanes)
        c, lanes = _take_lowest(lanes)
        d, lanes = _take_lowest(lanes)
        for row in range(len(pairs)):
            first, pair = row * width, pairs[row]
            _add(cells, row_bytes, first, a, pair)
            if b < LANES:
                _add(cells, row_bytes, first, b, pair)
                if c < LANES:
                    _add(cells, row_bytes, first, c, pair)
                    if d < LANES:
                        _add(cells, row_bytes, first, d, pair)


@kernel
def gather_rows(
    source: tuple[NDArray[np.uint16], Bytes, Pairs, int],
    row_bytes: Bytes,
    pairs: Pairs,
    cells: Cells,
    lanes: int,
    is_read_again: bool,
) -> None:
    """Bring scattered rows together, and fill the first group while waiting for them."""
    order, block_bytes, block_pairs, width = source
    for i in range(min(PREFETCH_ROWS, len(pairs))):
        prefetch(block_bytes, signed(order[i]) * width)
        prefetch(block_pairs, order[i])
    for i in range(len(pairs)):
        row, ahead = signed(order[i]), signed(order[i + PREFETCH_ROWS])
        prefetch(block_bytes, ahead * width)
        prefetch(block_pairs, ahead)
        pair = block_pairs[row]
        if is_read_again:
            prefetch(block_bytes, ahead * width + TILE_BYTES - 1)  # It may be in the next line.
            copy_bytes(row_bytes, i * width, block_bytes, row * width, TILE_BYTES)
            pairs[i] = pair
        _add_row(cells, block_bytes, row * width, pair, lanes)


@kernel
def _add_row(cells: Cells, row_bytes: Bytes, first: int, pair: int, lanes: int) -> None:
    for lane in range(LANES):
        if lanes >> lane & 1:
            _add(cells, row_bytes, first, lane, pair)


@kernel
def _add(cells: Cells, row_bytes: Bytes, first: int, lane: int, pair: int) -> None:
    cells[signed(row_bytes[first + lane]) * LANES + lane] += pair


@kernel
def _take_lowest(lanes: int) -> tuple[int, int]:
    """The lowest lane, or a number past them all if there is none; and the others."""
    return lowest_bit(lanes), lanes & lanes - 1
