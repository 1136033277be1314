"""Steps on a column's sorted entries, for every search that keeps them in order."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of
from bosky.runtime.compiler import kernel
from bosky.runtime.dividing import divide_lanes
from bosky.runtime.intrinsics import signed
from bosky.runtime.lanes import count_bits
from bosky.runtime.vectors import LANES, load, minimum, select


@kernel
def divide_entries(
    source: NDArray[np.int64],
    target: NDArray[np.int64],
    spare: NDArray[np.int64],
    goes_right: NDArray[np.uint8],
) -> int:
    """Write the left child's entries to `target` and then the right one's, and count the left.

    Both keep their order. `target` may be `source`, and `goes_right` has 0 or 1 for each row.
    """
    n_right, n_whole = 0, len(source) & -LANES
    for i in range(0, n_whole, LANES):
        bits = 0
        for lane in range(LANES - 1, -1, -1):
            bits = 2 * bits + signed(goes_right[row_of(source[i + lane])])
        divide_lanes(target, i - n_right, spare, n_right, load(source, i), bits, None)
        n_right += count_bits(bits)
    for i in range(n_whole, len(source)):  # Written to both sides, so there is no branch.
        entry = source[i]
        target[i - n_right] = spare[n_right] = entry
        n_right += signed(goes_right[row_of(entry)])
    n_left = len(source) - n_right
    for i in range(n_right):
        target[n_left + i] = spare[i]
    return n_left


@kernel
def end_of_stretch(entries: NDArray[np.int64], start: int) -> int:
    """Where the entries that have the rank of `entries[start]` end: gallop, and then halve."""
    rank, step = rank_of(entries[start]), 1
    while start + step < len(entries) and rank_of(entries[start + step]) == rank:
        start, step = start + step, 4 * step
    while step > 1:
        step >>= 1
        probe = minimum(start + step, len(entries) - 1)
        start = select(rank_of(entries[probe]) == rank, probe, start)
    return start + 1
