"""Moves sorted entries to the left side in turn, and tries a cut wherever the rank changes.

For columns of many values, the two common criteria have loops of their own, which keep their sums
in registers and divide only when a cut beats the best so far.
"""

import math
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
    are_allowed,
    first_of_best,
    has_one_label,
    improves,
    is_allowed,
)
from bosky.growing.exact.nodes import NONE
from bosky.runtime.compiler import kernel
from bosky.runtime.gathering import gather_pairs
from bosky.runtime.lanes import (
    lane_numbers,
    lanes_where,
    load_first,
    running_sums,
    shift_in,
    with_lane,
)
from bosky.runtime.vectors import LANES, convert, lane_of, load, minimum, repeat, select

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
    """A lane for each entry, which tries the cut before it."""
    total, terms = targets.total, targets.terms[0]
    whole, mean = total[WEIGHT], total[FIRST_SLOT] / total[WEIGHT]
    weights, amounts, ranks = repeat(left[WEIGHT]), repeat(left[FIRST_SLOT]), repeat(rank)
    best, tie, found = node.gain / whole, terms.tie / whole, NONE
    for i in range(0, len(entries), LANES):
        own_ranks, own_weights, own_amounts = _read_lanes(targets, entries, i)
        weights_after = weights + running_sums(own_weights)
        amounts_after = amounts + running_sums(own_amounts)
        weight = shift_in(weights, weights_after)
        excess, product = (
            shift_in(amounts, amounts_after) - mean * weight,
            weight * (whole - weight),
        )
        is_better = (own_ranks > shift_in(ranks, own_ranks)) & (excess * excess > best * product)
        if lanes_where(is_better):
            count = convert(lane_numbers(), np.float64) + (left[COUNT] + i)
            is_better = is_better & are_allowed(terms, total, count, weight)
            if lanes_where(is_better):
                gains = select(is_better, excess * excess / product, -math.inf)
                lane, gain = first_of_best(gains, tie)
                best, found = gain + tie, i + lane
        weights = repeat(lane_of(weights_after, LANES - 1))
        amounts, ranks = repeat(lane_of(amounts_after, LANES - 1)), own_ranks
    left[COUNT] += len(entries)
    left[WEIGHT], left[FIRST_SLOT] = lane_of(weights, 0), lane_of(amounts, 0)
    if found != NONE:
        node.gain = best * whole
    return found


@kernel
def _read_lanes(targets: Targets, entries: NDArray[np.int64], start: int) -> Any:
    """Ranks, weights and amounts, which are all zero past the last entry."""
    offsets, count = lane_numbers(), len(entries) - start
    if count >= LANES:
        for lane in range(LANES):
            offsets = with_lane(offsets, lane, 2 * row_of(entries[start + lane]))
        weights, amounts = gather_pairs(targets.stats, offsets)
        return load(entries, start) >> 32, weights, amounts
    own, is_own = load_first(entries, start, count), lane_numbers() < count
    rows = own & 2**32 - 1
    weights, amounts = gather_pairs(targets.stats, rows + rows)
    return own >> 32, select(is_own, weights, 0.0), select(is_own, amounts, 0.0)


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
