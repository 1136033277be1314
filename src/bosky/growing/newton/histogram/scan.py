"""Tries every cut of the eight features in a group at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN
from bosky.growing.newton.merit import NO_MERIT, Terms, merits_of
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, load, repeat, select


@kernel
def scan_group(
    cells: NDArray[np.int64], rules: Rules, terms: Terms, directions: Any
) -> tuple[Any, Any]:
    """The merit of each lane's best split, and where it is.

    A position p > 0 sends bins 1 to p left, and missing values right. A position -p sends the bins
    from p up right, and missing values left.
    """
    n_bins, missing = len(cells) // LANES, 0
    for lane in range(LANES):
        missing |= cells[MISSING_BIN * LANES + lane]
    best, best_position = repeat(NO_MERIT), repeat(np.int32(0))
    for is_backward in range(1 + (missing != 0)):
        near = repeat(0)  # The sum of the bins passed so far.
        position, stride = (1 - n_bins, -LANES) if is_backward else (1, LANES)
        cell = abs(position) * LANES
        for _ in range(1 + is_backward, n_bins):
            near += load(cells, cell)
            merits = merits_of(rules, terms, near, directions)
            is_better = merits > best
            best = select(is_better, merits, best)
            best_position = select(is_better, position, best_position)
            position, cell = position + 1, cell + stride
        directions = 0 - directions
    return best, best_position
