"""Orders a category's levels by their leaf values, after which the best subset is a prefix."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN
from bosky.growing.sums import gradient_of, hessian_of
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.vectors import LANES, load, maximum, minimum, repeat, select, store

# The most levels that a split can set apart. Larger sets mostly fit noise.
MAX_SET_SIZE = 63


@kernel
def order_levels(
    cells: NDArray[np.int64],
    lane: int,
    reg_lambda: float,
    ordered: NDArray[np.int64],
    positions: NDArray[np.uint8],
    scratch: NDArray[np.int32],
) -> None:
    """Rewrite a lane of `ordered` with the levels in order, and note where each bin has gone.

    Levels with no rows here take the position of missing values.
    """
    keys, ranks = scratch[:MAX_BINS], scratch[MAX_BINS:]
    n_levels = 0
    positions[MISSING_BIN] = MISSING_BIN
    for bin in range(1, len(cells) // LANES):
        positions[bin], ordered[bin * LANES + lane] = MISSING_BIN, 0
        keys[n_levels] = bin
        n_levels += cells[bin * LANES + lane] != 0
    for i in range(n_levels):
        pair = cells[keys[i] * LANES + lane]
        keys[i] |= _sortable(-gradient_of(pair) / (hessian_of(pair) + reg_lambda)) & -MAX_BINS

    # Counting the smaller keys has no branch to mispredict, so at this size it beats sorting.
    for i in range(0, n_levels, LANES):
        some, n_smaller = load(keys, i), repeat(np.int32(0))
        for j in range(n_levels):
            n_smaller += select(some > keys[j], repeat(np.int32(1)), 0)
        store(ranks, i, n_smaller)

    n_merged = max(0, n_levels - 2 * MAX_SET_SIZE - 1)  # The middle levels stay together.
    for i in range(n_levels):
        bin, rank = keys[i] & (MAX_BINS - 1), np.int64(ranks[i])
        position = 1 + maximum(minimum(rank, MAX_SET_SIZE), rank - n_merged)
        positions[bin] = position
        ordered[position * LANES + lane] += cells[bin * LANES + lane]


@kernel
def _sortable(number: float) -> int:
    """An int32 that sorts as the number does."""
    magnitude = reinterpret(np.float32(abs(number)), np.int32)
    return int(select(number < 0, -magnitude, magnitude))
