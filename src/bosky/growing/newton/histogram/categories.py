"""Orders a category's levels by their leaf values, after which the best subset is a prefix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import (
    LANES,
    bits_of,
    convert,
    load,
    load_many,
    maximum,
    minimum,
    select,
    store,
    words_of,
)

# The most levels that a split can set apart. Larger sets mostly fit noise.
MAX_SET_SIZE = 63
ABSENT = 2**31 - 1  # The key of a level without rows, which sorts last.
BOTH = 2 * LANES  # The keys at two neighbouring positions.


@kernel
def order_levels(
    cells: NDArray[np.int64],
    lanes: int,
    n_bins: int,
    reg_lambda: float,
    ordered: NDArray[np.int64],
    positions: NDArray[np.uint8],
    keys: NDArray[np.int32],
) -> int:
    """Copy a group into `ordered`, with the levels of these lanes in order.

    Note where each bin has gone, and return the last position that is in use. Levels with no rows
    here take the position of missing values.
    """
    for bin in range(1, n_bins):
        gradients, hessians = words_of(load(cells, bin * LANES))
        ratios = convert(gradients, np.float32) / (convert(hessians, np.float32) + reg_lambda)
        # A key sorts as the leaf value does, and its last byte tells the bin.
        magnitudes = bits_of(ratios) & ABSENT
        by_value = select(ratios > 0, 0 - magnitudes, magnitudes) & -MAX_BINS
        store(keys, (bin - 1) * LANES, select(hessians > 0, by_value + bin, ABSENT))

    for i in range(len(cells)):
        ordered[i] = cells[i]
    n_keys = 0
    for lane in range(LANES):  # Small nodes have few of the levels, so close the gaps.
        if lanes >> lane & 1:
            n_levels = 0
            for bin in range(1, n_bins):
                key = keys[(bin - 1) * LANES + lane]
                keys[(bin - 1) * LANES + lane], ordered[bin * LANES + lane] = ABSENT, 0
                keys[n_levels * LANES + lane] = key
                n_levels += key != ABSENT
            n_keys = max(n_keys, n_levels)
    _sort_lanes(keys, n_keys)

    for lane in range(LANES):
        if lanes >> lane & 1:
            for bin in range(MAX_BINS):
                positions[lane, bin] = MISSING_BIN
            n_levels = n_keys
            while n_levels and keys[(n_levels - 1) * LANES + lane] == ABSENT:
                n_levels -= 1
            n_merged = max(0, n_levels - 2 * MAX_SET_SIZE - 1)  # The middle ones stay together.
            for rank in range(n_levels):
                bin = keys[rank * LANES + lane] & (MAX_BINS - 1)
                position = 1 + maximum(minimum(rank, MAX_SET_SIZE), rank - n_merged)
                positions[lane, bin] = position
                ordered[position * LANES + lane] += cells[bin * LANES + lane]
    return min(n_keys, 2 * MAX_SET_SIZE + 1)


@kernel
def _sort_lanes(keys: NDArray[np.int32], count: int) -> None:
    """Batcher's merge exchange. Its comparisons are fixed, so it sorts all the lanes at once."""
    store(keys, count * LANES, ABSENT)  # Positions are compared two at a time where they can be.
    top = 1
    while 2 * top < count:
        top *= 2
    run = top
    while run:
        span, offset, distance = top, 0, run
        while span >= run:
            step, i = 0, offset  # `i` takes the positions whose bit `run` is that of `offset`.
            while i + distance < count:
                low, high = i * LANES, (i + distance) * LANES
                if run == 1:
                    _exchange(keys, low, high, load(keys, low), load(keys, high))
                else:
                    lows, highs = load_many(keys, low, BOTH), load_many(keys, high, BOTH)
                    _exchange(keys, low, high, lows, highs)
                step += min(run, 2)
                i = step + (step & -run) + offset
            span, offset, distance = span >> 1, run, span - run
        run >>= 1


@kernel
def _exchange(keys: NDArray[np.int32], low: int, high: int, first: Any, second: Any) -> None:
    store(keys, low, minimum(first, second))
    store(keys, high, maximum(first, second))
