"""Tries every cut of the eight features in a group at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN
from bosky.growing.newton.merit import NO_MERIT, Terms, merits_of
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, halves_of, join, load, repeat, select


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
    # Two scans run side by side. The second goes down from the top if any value is missing, and
    # otherwise takes the upper half off the first.
    n_skipped = 0 if missing else (n_bins - 1) // 2
    start, sign = (n_bins - 1, -1) if missing else (1 + n_skipped, 1)
    first_sum = second_sum = repeat(0)  # Of the bins passed so far.
    for bin in range(1, 1 + n_skipped):
        second_sum += load(cells, bin * LANES)
    both_directions = join(directions, directions * sign)
    best = join(repeat(NO_MERIT), repeat(NO_MERIT))
    best_step = join(repeat(np.int32(0)), repeat(np.int32(0)))
    for step in range(n_bins - 1 - n_skipped):
        first_sum += load(cells, (1 + step) * LANES)
        # Going down, it leaves out bin 1: no threshold sends every present value right.
        position = start + sign * step
        second_sum += select(position > 1, load(cells, position * LANES), 0)
        merits = merits_of(rules, terms, join(first_sum, second_sum), both_directions)
        is_better = merits > best
        best, best_step = select(is_better, merits, best), select(is_better, step, best_step)

    (first, second), (first_step, second_step) = halves_of(best), halves_of(best_step)
    positions = select(second > first, sign * start + second_step, 1 + first_step)
    return select(second > first, second, first), positions
