"""Moves sorted entries to the left side in turn, and tries a cut wherever the rank changes.

For columns of many values, the two common criteria have loops of their own, which keep their sums
in registers and divide only when a cut beats the best so far.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of
from bosky.growing.entries import end_of_stretch
from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    add_entries,
    has_one_label,
    improves,
    is_allowed,
)
from bosky.growing.exact.nodes import NONE
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import minimum

# Entries of equal rank are moved together if there are more than this to a rank, on average.
MIN_STRETCH = 30


@kernel
def scan(
    targets: Targets, entries: NDArray[np.int64], rank: int, left: NDArray[np.float64], node: Any
) -> int:
    """Add the entries to `left`, whose highest rank is `rank`.

    If a cut beats `node.gain`, raise that and return the first entry to its right; or else NONE.
    """
    if len(entries) == 0:
        return NONE
    n_ranks = rank_of(entries[len(entries) - 1]) - rank_of(entries[0]) + 1
    if len(entries) < n_ranks * (MIN_STRETCH + len(left)):
        if targets.is_one_number:
            return scan_numbers(targets, entries, rank, left, node)
        if has_one_label(targets) and not targets.is_logarithmic:
            return _scan_classes(targets, entries, rank, left, node)
    found, start = NONE, 0
    while start < len(entries):
        if rank_of(entries[start]) != rank and improves(targets, node, left):
            found = start
        rank, stop = rank_of(entries[start]), end_of_stretch(entries, start)
        add_entries(targets, entries[start:stop], left)
        start = stop
    return found


@kernel
def scan_numbers(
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
            best, found = excess * excess / product + targets.terms[0].tie / whole, i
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
                best, found = score + targets.terms[0].tie, i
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
