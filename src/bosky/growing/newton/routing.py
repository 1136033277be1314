"""Lets a split on a listed feature send rows as one on a dense feature does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN
from bosky.binning.lists import Lists, first_from
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.vectors import select

LOW_BIN, HIGH_BIN = 1, 2
SEARCH_COST = 16  # Finding one row's entry takes as long as passing over this many.


@kernel
def bin_by_threshold(
    lists: Lists,
    node: Any,
    first_row: int,
    stop_row: int,
    order: NDArray[np.uint16],
    bins: NDArray[np.uint8],
) -> None:
    """Give a block's rows in `order` their bins at the node's split. Others may get one too."""
    column, threshold, rows, values = node.column, node.threshold, lists.rows, lists.values
    start = lists.first[column]
    if lists.is_full[column]:
        for i in range(len(order)):
            bins[order[i]] = _bin_of(values[start + first_row + signed(order[i])], threshold)
        return
    stop, default_bin = start + lists.n_entries[column], _bin_of(lists.default[column], threshold)
    start, stop = first_from(rows, start, stop, first_row), first_from(rows, start, stop, stop_row)
    for i in range(len(order)):
        bins[order[i]] = default_bin
    if SEARCH_COST * len(order) >= stop - start:
        for entry in range(start, stop):
            bins[rows[entry] - first_row] = _bin_of(values[entry], threshold)
        return
    for i in range(len(order)):
        row = first_row + signed(order[i])
        entry = first_from(rows, start, stop, row)
        if entry < stop and rows[entry] == row:
            bins[order[i]] = _bin_of(values[entry], threshold)


@kernel
def _bin_of(value: float, threshold: float) -> int:
    return int(select(value == value, LOW_BIN + (value > threshold), MISSING_BIN))
