"""The best cut of a numeric column, from a node's histogram.

It is exact all the same: a bucket's sums bound the gain of every cut inside it, and the rows of the
few buckets that could hold the best cut are scanned in order.

A cut's *excess* is the amount on its left beyond what the node's mean would put there. With weight
w on the left and W in all, it gains W excess² / (w (W - w)).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of, row_of
from bosky.growing.exact.buckets import NO_BUCKETS, STRIDE, Buckets
from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    improves,
    is_allowed,
)
from bosky.growing.exact.histograms import SQUARES
from bosky.growing.exact.nodes import NONE, Tree
from bosky.growing.exact.runs import filter_entries
from bosky.growing.exact.scans import scan_numbers
from bosky.growing.exact.thresholds import set_cut
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel
from bosky.runtime.quads import QUAD
from bosky.runtime.vectors import maximum, minimum

# Gains from different sums of the same rows agree to this share of the node's loss, as long as
# neither side has less than this share of its weight.
MARGIN = 1e-6


@kernel
def raise_to_floor(
    ranks: Ranks, targets: Targets, buckets: Buckets, node: Any, column: int
) -> None:
    """Raise `node.gain` to just below that of the best cut between two buckets."""
    position, whole = buckets.position[column], targets.total[WEIGHT]
    if position == NO_BUCKETS or ranks.n_levels[column]:
        return
    sums, mean = buckets.sums[node.histogram, position * STRIDE :], mean_of(buckets, node)
    best = (node.gain + MARGIN * node.loss) / whole
    count = weight = excess = 0.0
    for i in range(0, QUAD * (buckets.n_buckets[position] - 1), QUAD):
        count, weight = count + sums[i + COUNT], weight + sums[i + WEIGHT]
        excess += sums[i + FIRST_SLOT] - mean * sums[i + WEIGHT]
        product = weight * (whole - weight)
        is_better = excess * excess > best * product and product > MARGIN * whole * whole
        if is_better and is_allowed(targets, count, weight):
            best = excess * excess / product
            node.gain = best * whole - MARGIN * node.loss


@kernel
def mean_of(buckets: Buckets, node: Any) -> float:
    """The node's mean, from the origin of its histogram."""
    return float(node.mean - buckets.scales[node.histogram].origin)


@kernel
def varies_in_buckets(ranks: Ranks, tree: Tree, buckets: Buckets, node: Any, column: int) -> bool:
    position, bucket = buckets.position[column], 0
    sums = buckets.sums[node.histogram, position * STRIDE :]
    while sums[QUAD * bucket + COUNT] == 0:
        bucket += 1
    if sums[QUAD * bucket + COUNT] < node.stop - node.start:
        return True
    span = buckets.spans[position, bucket]
    return _end_rank(ranks, tree, node, span, 1) != _end_rank(ranks, tree, node, span, -1)


@kernel
def find_cut_in_buckets(
    ranks: Ranks, targets: Targets, tree: Tree, work: Work, node: Any, column: int
) -> None:
    """Make it the node's split, if it beats the one that the node has."""
    buckets, left = work.buckets, work.sides[0]
    position, whole = buckets.position[column], targets.total[WEIGHT]
    sums, spans = buckets.sums[node.histogram, position * STRIDE :], buckets.spans[position]
    mean, last = mean_of(buckets, node), buckets.n_buckets[position] - 1
    has_missing = spans[last].low == MISSING_RANK and sums[QUAD * last + COUNT] > 0

    for missing_left in range(1 + has_missing):
        side, below = missing_left if has_missing else NONE, NONE
        count = weight = excess = 0.0
        if missing_left:
            count, weight = sums[QUAD * last + COUNT], sums[QUAD * last + WEIGHT]
            excess = sums[QUAD * last + FIRST_SLOT] - mean * weight
        for bucket in range(last + 1 - missing_left):
            own, span = sums[QUAD * bucket :], spans[bucket]
            if own[COUNT] == 0:
                continue
            is_wide = (span.low < span.high) & (own[COUNT] > 1)
            if _may_gain(node.gain / whole, whole, weight, excess, own, mean, is_wide):
                left[COUNT], left[WEIGHT] = count, weight
                left[FIRST_SLOT] = excess + targets.total[FIRST_SLOT] / whole * weight
                if below != NONE and improves(targets, node, left):
                    low = _end_rank(ranks, tree, node, spans[below], -1)
                    set_cut(node, column, low, _end_rank(ranks, tree, node, span, 1), side)
                if is_wide:
                    stretch = ranks.entries[span.start : span.stop]
                    entries = work.entries[: filter_entries(stretch, tree, node, work.entries)]
                    found = scan_numbers(targets, entries, rank_of(entries[0]), left, node)
                    if found != NONE:
                        low, high = rank_of(entries[found - 1]), rank_of(entries[found])
                        set_cut(node, column, low, high, side)
            count, weight, below = count + own[COUNT], weight + own[WEIGHT], bucket
            excess += own[FIRST_SLOT] - mean * own[WEIGHT]


@kernel
def copy_levels(targets: Targets, work: Work, node: Any, column: int) -> int:
    """Fill `work.level_sums` and `work.level_ranks` for a category, and count its levels."""
    buckets, n_levels = work.buckets, 0
    position = buckets.position[column]
    sums = buckets.sums[node.histogram, position * STRIDE :]
    shift = targets.total[FIRST_SLOT] / targets.total[WEIGHT] - mean_of(buckets, node)
    for bucket in range(buckets.n_buckets[position]):
        if sums[QUAD * bucket + COUNT]:
            own, level = sums[QUAD * bucket :], work.level_sums[n_levels]
            level[COUNT], level[WEIGHT] = own[COUNT], own[WEIGHT]
            level[FIRST_SLOT] = own[FIRST_SLOT] + shift * own[WEIGHT]
            work.level_ranks[n_levels] = buckets.spans[position, bucket].low
            n_levels += 1
    return n_levels


@kernel
def _may_gain(
    best: float,
    whole: float,
    weight: float,
    excess: float,
    own: NDArray[np.float64],
    mean: float,
    is_wide: bool,
) -> bool:
    """Whether a cut just before a bucket, or inside it, could gain more than `best` times W.

    Inside, the excess leaves the line between its two ends by at most half the root of the bucket's
    weight times its squares about its own mean (Cauchy-Schwarz).
    """
    excess_after, after = excess + own[FIRST_SLOT] - mean * own[WEIGHT], weight + own[WEIGHT]
    line = maximum(excess * excess, excess_after * excess_after)
    spread = is_wide * 0.25 * maximum(own[WEIGHT] * own[SQUARES] - own[FIRST_SLOT] ** 2, 0.0)
    # √line + √spread > √needed, without the roots.
    needed = best * minimum(weight * (whole - weight), after * (whole - after))
    short = needed - line - spread
    return bool((short <= 0) | (short * short < 4 * line * spread))


@kernel
def _end_rank(ranks: Ranks, tree: Tree, node: Any, span: Any, step: int) -> int:
    """The node's lowest rank in a bucket for a step of 1, and its highest for -1."""
    if span.low == span.high:
        return int(span.low)
    i = span.start if step > 0 else span.stop - 1
    while tree.node_of[row_of(ranks.entries[i])] != node.number:
        i += step
    return rank_of(ranks.entries[i])
