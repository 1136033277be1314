"""Tries a random cut in several columns at once, with a column in each lane of a vector.

Two passes over the node's rows serve them all: one finds their ranges, and one sums a side.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import NO_LOOKUP, Lookup, Ranks
from bosky.growing.exact.criteria import COUNT, FIRST_SLOT, WEIGHT, Targets, gain_of, sum_entries
from bosky.growing.exact.draws import draw
from bosky.growing.exact.nodes import NONE, Batch, Tree, Work
from bosky.growing.exact.random_cuts import (
    draw_scatter,
    draw_threshold,
    is_right,
    list_values,
    listing_cost,
    range_of,
    reads_by_column,
    scatter,
)
from bosky.runtime.compiler import kernel
from bosky.runtime.gathering import gather
from bosky.runtime.intrinsics import prefetch
from bosky.runtime.vectors import LANES, load, maximum, minimum, repeat, select, store

READING_COST = 6  # Of a row, in units of passing over an entry.


@kernel
def try_random_cuts(
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    index: int,
    runs: NDArray[Any],
) -> int:
    """Give the node the best cut if it is better. Return a bit for each column that varies."""
    node, batch, saved = tree.nodes[index], work.batch, 0.0
    rows, by_column = tree.rows[node.start : node.stop], reads_by_column(ranks, node)
    source = lookup.by_column if by_column else lookup.by_row
    stride = 1 if by_column else lookup.by_row.shape[1]
    for lane in range(len(runs)):
        saved += listing_cost(ranks, lookup, node, runs[lane].column)
        offset = maximum(lookup.position[runs[lane].column], 0) * (ranks.n_rows if by_column else 1)
        store(batch.offset, lane, offset)  # Spare lanes repeat the last column, which is in cache.
    reads_rows = saved > READING_COST * len(rows)
    if reads_rows:
        _find_ranges(targets, source, stride, rows, batch)
    for i in range(len(batch.sums)):
        store(batch.sums[i], 0, 0.0)

    varied, has_category = 0, False
    for lane in range(len(runs)):
        column = runs[lane].column
        is_listed = not reads_rows or lookup.position[column] == NO_LOOKUP
        n_listed = list_values(ranks, tree, work, index, column) if is_listed else 0
        low, high, has_missing = batch.low[lane], batch.high[lane], batch.has_missing[lane] > 0
        if is_listed:
            low, high, has_missing = range_of(work, n_listed + (n_listed < len(rows)))
        is_varied = (low < high) | ((low == high) & has_missing)
        varied |= is_varied << lane
        share, is_category = draw(tree), ranks.n_levels[column] > 0
        batch.key[lane] = key = int(share * 2**52)
        missing_left = has_missing & (low < high) & (key & 1 == 1) & (not is_category)
        batch.missing_left[lane] = missing_left if has_missing or is_category else NONE
        batch.threshold[lane] = 0.0 if is_category else draw_threshold(low, high, share)
        batch.is_category[lane], batch.is_read[lane] = is_category, not is_listed
        batch.missing_right[lane], has_category = not missing_left, has_category | is_category
        if is_category:
            batch.low[lane], batch.high[lane] = low, high
            batch.curve[lane], batch.slope[lane] = draw_scatter(low, high, key)
        if is_listed and is_varied:
            _sum_listed(targets, work, lane, n_listed, n_listed < len(rows))
    if varied:
        if reads_rows:
            _sum_right_sides(targets, source, stride, rows, batch, has_category)
        _take_best(targets, work, node, runs, varied)
    return varied


@kernel
def _find_ranges(
    targets: Targets,
    source: NDArray[np.float64],
    stride: int,
    rows: NDArray[np.int64],
    batch: Batch,
) -> None:
    offsets = load(batch.offset, 0)
    low, high, has_missing = repeat(math.inf), repeat(-math.inf), repeat(0.0)
    for i in range(len(rows)):
        values = gather(source, rows[i] * stride, offsets)
        if len(rows) <= len(batch.values):  # Then all that the second pass reads stays in cache.
            prefetch(targets.stats, rows[i] * targets.stats.shape[1])
            store(batch.values, LANES * i, values)
        low, high = minimum(values, low), maximum(values, high)
        has_missing = select(values >= values, has_missing, 1.0)
    store(batch.low, 0, low)
    store(batch.high, 0, high)
    store(batch.has_missing, 0, has_missing)


@kernel
def _sum_right_sides(
    targets: Targets,
    source: NDArray[np.float64],
    stride: int,
    rows: NDArray[np.int64],
    batch: Batch,
    has_category: bool,
) -> None:
    offsets, thresholds, sums = load(batch.offset, 0), load(batch.threshold, 0), batch.sums
    is_read, is_category = load(batch.is_read, 0), load(batch.is_category, 0) > 0.0
    if_missing = load(batch.missing_right, 0) * is_read
    low, high = load(batch.low, 0), load(batch.high, 0)
    curve, slope = load(batch.curve, 0), load(batch.slope, 0)
    counts, weights, amounts = load(sums[COUNT], 0), load(sums[WEIGHT], 0), repeat(0.0)
    for i in range(len(rows)):
        is_kept, stats = len(rows) <= len(batch.values), targets.stats[rows[i]]
        values = (
            load(batch.values, LANES * i) if is_kept else gather(source, rows[i] * stride, offsets)
        )
        if has_category:
            values = select(is_category, scatter(values, low, high, curve, slope), values)
        counted = select(values > thresholds, is_read, select(values >= values, 0.0, if_missing))
        counts, weights = counts + counted, weights + counted * stats[0]
        if targets.is_one_number:
            amounts += counted * stats[1]
            continue
        for output in range(1, len(stats)):
            slot = sums[int(stats[output]) if targets.has_labels else WEIGHT + output]
            store(slot, 0, load(slot, 0) + counted * stats[0 if targets.has_labels else output])
    store(sums[COUNT], 0, counts)
    store(sums[WEIGHT], 0, weights)
    store(sums[FIRST_SLOT], 0, load(sums[FIRST_SLOT], 0) + amounts)


@kernel
def _sum_listed(targets: Targets, work: Work, lane: int, n_listed: int, has_default: bool) -> None:
    """Sum the side that the default rows are not on, since they are not listed."""
    batch, values, count = work.batch, work.values, 0
    threshold, missing_left = batch.threshold[lane], batch.missing_right[lane] == 0
    for i in range(n_listed + has_default if batch.is_category[lane] else 0):
        low, high = batch.low[lane], batch.high[lane]
        values[i] = scatter(values[i], low, high, batch.curve[lane], batch.slope[lane])
    skips_right = has_default and is_right(values[n_listed], threshold, missing_left)
    for i in range(n_listed):
        work.spare[count] = work.entries[i]
        count += is_right(values[i], threshold, missing_left) != skips_right
    sum_entries(targets, work.spare[:count], work.sides[0])
    for i in range(len(batch.sums)):
        batch.sums[i, lane] = work.sides[0, i]


@kernel
def _take_best(targets: Targets, work: Work, node: Any, runs: NDArray[Any], varied: int) -> None:
    """`gain_of`, for all the lanes at once where it needs no logarithm."""
    batch, total, terms = work.batch, targets.total, targets.terms[0]
    if targets.is_logarithmic:
        for lane in range(len(runs)):
            for i in range(len(total)):
                work.sides[0, i] = batch.sums[i, lane]
            batch.gain[lane] = gain_of(targets, work.sides[0])
    else:
        counts, a, gains = load(batch.sums[COUNT], 0), load(batch.sums[WEIGHT], 0), repeat(0.0)
        for slot in range(FIRST_SLOT, len(total)):
            excess = load(batch.sums[slot], 0) * total[WEIGHT] - a * total[slot]
            gains += excess * excess
        b = total[WEIGHT] - a
        gains = select(
            minimum(a, b) >= terms.least_weight, gains / (a * b * total[WEIGHT]), -math.inf
        )
        has_rows = minimum(counts, total[COUNT] - counts) >= terms.min_rows
        store(batch.gain, 0, select(has_rows, gains, -math.inf))
    best, gain = NONE, node.gain
    for lane in range(len(runs)):
        is_better = (batch.gain[lane] > gain) & (varied >> lane & 1 == 1)
        best, gain = (
            select(is_better, lane, best),
            select(is_better, batch.gain[lane] + terms.tie, gain),
        )
    if best != NONE:
        node.gain, node.column, node.threshold = gain, runs[best].column, batch.threshold[best]
        node.last_left, node.missing_left = batch.key[best], batch.missing_left[best]
