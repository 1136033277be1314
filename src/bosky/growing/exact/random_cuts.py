"""Random cuts for extremely randomised trees, with a column in each lane of a vector.

Order plays no part here, so this works on values and not on ranks. A *cut* is the vectors
(threshold, missing_right, is_category, low, high, curve, slope).
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    are_allowed,
    first_of_best,
    gain_of,
    set_total,
)
from bosky.growing.exact.nodes import NONE, Tree
from bosky.growing.exact.summary import origin_of
from bosky.runtime.compiler import kernel
from bosky.runtime.lanes import lane_numbers, lanes_where, with_lane
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.random import derive
from bosky.runtime.vectors import (
    LANES,
    bits_of,
    convert,
    lane_of,
    load,
    maximum,
    minimum,
    repeat,
    select,
    store,
)

LARGEST = sys.float_info.max
ROUNDER = 1.5 * 2**52  # Adding this rounds to a whole number.


class Batch(NamedTuple):
    """For the columns that are tried together."""

    n_levels: NDArray[np.float64]  # Per column of the table.
    sums: NDArray[np.float64]  # (sums, lanes): of one side.
    side: NDArray[np.float64]  # One lane's sums.

    @classmethod
    def make(cls, n_levels: NDArray[np.int64], n_sums: int) -> "Batch":
        sums = zeros_aligned((n_sums, LANES), np.float64)
        return cls(n_levels.astype(np.float64), sums, np.empty(n_sums))


@kernel
def list_columns(tree: Tree, first_run: int, count: int) -> Any:
    """Spare lanes repeat the last column, which is in cache."""
    columns = lane_numbers()
    for lane in range(LANES):
        columns = with_lane(columns, lane, tree.runs[first_run + minimum(lane, count - 1)].column)
    return columns


@kernel
def draw_bits(tree: Tree) -> Any:
    state, bits = tree.state[0], lane_numbers()
    for lane in range(LANES):
        bits = with_lane(bits, lane, derive(state.key, state.n_draws + 1 + lane))
    state.n_draws += LANES
    return bits


@kernel
def draw_cut(bits: Any, n_levels: Any, low: Any, high: Any, has_missing: Any) -> Any:
    """If all the values that are present are the same, it parts them from the missing ones."""
    share = convert(bits & 2**53 - 1, np.float64) * 2.0**-53
    threshold = (1.0 - share) * maximum(low, -LARGEST) + share * minimum(high, LARGEST)
    threshold = select((threshold >= low) & (threshold < high), threshold, low)
    threshold, is_category = select(low < high, threshold, math.inf), n_levels > 0.0
    goes_left = (bits < 0) & (low < high) & (has_missing > 0.0) & (n_levels < 1.0)
    missing_right = select(goes_left, repeat(0.0), 1.0) > 0.0
    width = maximum(high - low, 1.0)
    turns = convert(bits & 2**31 - 1, np.float64) * 2.0**-31 * width
    slope = (1.0 + 2.0 * (((turns - 0.5) + ROUNDER) - ROUNDER)) / width
    threshold = select(is_category, 0.0, threshold)
    return threshold, missing_right, is_category, low, high, 2.0 * share, slope


@kernel
def varied_lanes(low: Any, high: Any, has_missing: Any, count: int) -> int:
    """A bit for each of the first `count` lanes whose column has two values."""
    bits = lanes_where(low < high) | lanes_where((high >= low) & (has_missing > 0.0))
    return int(bits & (1 << count) - 1)


@kernel
def goes_right(values: Any, cut: Any, has_category: bool) -> Any:
    """A level goes right if a random parabola rounds to an odd number at its code.

    The parabola is 0 at the lowest code and odd at the highest, so neither side is empty.
    """
    threshold, missing_right, is_category, low, high, curve, slope = cut
    is_right = values > threshold
    if has_category:
        height = (values - low) * (curve * (values - high) + slope)
        is_right = select(is_category, bits_of(height + ROUNDER) & 1 > 0, is_right)
    return select(values >= values, is_right, missing_right)


@kernel
def clear_sums(batch: Batch) -> None:
    for i in range(len(batch.sums)):
        store(batch.sums, LANES * i, 0.0)


@kernel
def add_targets(
    targets: Targets, tree: Tree, batch: Batch, start: int, place: int, weights: Any
) -> None:
    """Add a row of the node that begins at `start` to the slots, with a weight in each lane."""
    for output in range(len(tree.values)):
        value, slot, amounts = tree.values[output, place], FIRST_SLOT + output, weights
        if targets.has_labels:
            slot = int(value)
        else:
            amounts = weights * (value - origin_of(targets, tree, start, output))
        store(batch.sums, LANES * slot, load(batch.sums, LANES * slot) + amounts)


@kernel
def choose_lane(targets: Targets, tree: Tree, batch: Batch, index: int, varied: int) -> int:
    """The first lane that ties with the best, if that beats `node.gain`, which rises; or NONE.

    This is `gain_of`, for all the lanes at once where it needs no logarithm.
    """
    node, total, terms, sums = tree.nodes[index], tree.sums[index], targets.terms[0], batch.sums
    gains = repeat(0.0)
    if targets.is_logarithmic:
        set_total(targets, total)
        for lane in range(LANES):
            for i in range(len(sums)):
                batch.side[i] = sums[i, lane]
            gain = gain_of(targets, batch.side) if varied >> lane & 1 else -math.inf
            gains = with_lane(gains, lane, gain)
    else:
        counts, a, whole = load(sums, LANES * COUNT), load(sums, LANES * WEIGHT), total[WEIGHT]
        for slot in range(FIRST_SLOT, len(sums)):
            excess = load(sums, LANES * slot) * whole - a * total[slot]
            gains += excess * excess
        is_varied = repeat(varied) >> lane_numbers() & 1 > 0
        is_allowed = is_varied & are_allowed(terms, total, counts, a)
        gains = select(is_allowed, gains / (a * (whole - a) * whole), -math.inf)
    lane, best = first_of_best(gains, terms.tie)
    if not best > node.gain:
        return NONE
    node.gain = best + terms.tie
    return lane


@kernel
def take_cut(node: Any, lane: int, columns: Any, cut: Any, has_missing: Any) -> bool:
    """Make a lane's cut the node's split, and say whether it still needs its set of levels."""
    is_category = lanes_where(cut[2]) >> lane & 1
    is_decided = lanes_where(has_missing > 0.0) >> lane & 1 | is_category
    node.column, node.threshold, node.n_words = lane_of(columns, lane), lane_of(cut[0], lane), 0
    node.missing_left = select(is_decided > 0, ~lanes_where(cut[1]) >> lane & 1, NONE)
    return bool(is_category)


@kernel
def start_set(tree: Tree, node: Any, highest_code: float) -> None:
    node.n_words = (int(highest_code) >> 6) + 1
    for i in range(node.n_words):
        tree.words[node.first_word + i] = 0


@kernel
def offer_level(tree: Tree, node: Any, value: float, is_right: int) -> None:
    """Put it into the node's set unless it goes right, as a missing one always does."""
    code = int(maximum(value, 0.0))
    tree.words[node.first_word + (code >> 6)] |= np.uint64(1 - is_right) << np.uint64(code & 63)


@kernel
def trim_set(tree: Tree, node: Any) -> None:
    while tree.words[node.first_word + node.n_words - 1] == 0:
        node.n_words -= 1
