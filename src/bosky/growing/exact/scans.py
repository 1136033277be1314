"""Moves sorted entries to the left side one by one, and tries a cut wherever the rank changes.

The two common criteria have loops of their own, which keep their sums in registers and divide only
when a cut beats the best so far.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of
from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    add_row,
    gain_of,
    is_allowed,
)
from bosky.growing.exact.nodes import NONE
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import minimum


@kernel
def scan(
    targets: Targets, entries: NDArray[np.int64], rank: int, left: NDArray[np.float64], node: Any
) -> int:
    """Add the entries to `left`, whose highest rank is `rank`.

    If a cut beats `node.gain`, raise that and return the first entry to its right; or else NONE.
    """
    if targets.is_one_number:
        return _scan_numbers(targets, entries, rank, left, node)
    if targets.has_labels and not targets.is_logarithmic and targets.values.shape[1] == 1:
        return _scan_classes(targets, entries, rank, left, node)
    found = NONE
    for i in range(len(entries)):
        if rank_of(entries[i]) != rank:
            gain = gain_of(targets, left)
            if gain > node.gain:
                node.gain, found = gain, i
        rank = rank_of(entries[i])
        add_row(targets, row_of(entries[i]), left)
    return found


@kernel
def _scan_numbers(
    targets: Targets, entries: NDArray[np.int64], rank: int, left: NDArray[np.float64], node: Any
) -> int:
    stats, whole = targets.stats, targets.total[WEIGHT]
    mean = targets.total[FIRST_SLOT] / whole
    count, weight, amount = left[COUNT], left[WEIGHT], left[FIRST_SLOT]
    best, found = node.gain / whole, NONE
    for i in range(len(entries)):
        entry = entries[i]
        excess, product = amount - mean * weight, weight * (whole - weight)
        # One test for both, since whether the rank changes may be unpredictable.
        is_better = (excess * excess > best * product) & (rank_of(entry) != rank)
        if is_better and is_allowed(targets, count + i, weight):
            best, found = excess * excess / product, i
        rank = rank_of(entry)
        weight += stats[row_of(entry), 0]
        amount += stats[row_of(entry), 1]
    left[COUNT], left[WEIGHT], left[FIRST_SLOT] = count + len(entries), weight, amount
    if found != NONE:
        node.gain = best * whole
    return found


@kernel
def _scan_classes(
    targets: Targets, entries: NDArray[np.int64], rank: int, left: NDArray[np.float64], node: Any
) -> int:
    """A row changes one class, so each side's sum of squares follows it in constant time."""
    stats, total, parent_score = targets.stats, targets.total, targets.terms[0].parent_score
    count, a, whole = left[COUNT], left[WEIGHT], total[WEIGHT]
    left_squares = right_squares = 0.0
    for slot in range(FIRST_SLOT, len(total)):
        left_squares += left[slot] ** 2
        right_squares += (total[slot] - left[slot]) ** 2
    best, found = node.gain + parent_score, NONE
    for i in range(len(entries)):
        entry, b = entries[i], whole - a
        is_better = (left_squares * b + right_squares * a > best * (a * b)) & (
            rank_of(entry) != rank
        )
        if is_better and is_allowed(targets, count + i, a):
            # What rounding has left in the right side's squares may outweigh a light side.
            score = left_squares / a + minimum(right_squares / b, b)
            if score > best:
                best, found = score, i
        rank = rank_of(entry)
        weight, slot = stats[row_of(entry), 0], int(stats[row_of(entry), 1])
        before = left[slot]
        left[slot] = before + weight
        growth = weight * (2 * before + weight)
        left_squares += growth
        right_squares += growth - 2 * weight * total[slot]
        a += weight
    left[COUNT], left[WEIGHT] = count + len(entries), a
    if found != NONE:
        node.gain = best - parent_score
    return found
