"""Tries a random cut in several columns of a dense table at once.

Two passes over the node's rows serve them all: one finds their ranges, and one sums a side.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.by_row import DenseRows
from bosky.growing.exact.criteria import COUNT, FIRST_SLOT, WEIGHT, Targets
from bosky.growing.exact.nodes import NONE, Tree, mirror
from bosky.growing.exact.random_cuts import (
    Batch,
    add_targets,
    choose_lane,
    clear_sums,
    draw_bits,
    draw_cut,
    goes_right,
    offer_level,
    start_set,
    take_cut,
    trim_set,
    varied_lanes,
)
from bosky.runtime.compiler import kernel
from bosky.runtime.gathering import gather
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.lanes import lanes_where, widen
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES, lane_of, load, maximum, minimum, repeat, select, store

MOST_KEPT_ROWS = 2**13
AHEAD = 32  # Rows that are on their way from memory.


class DenseWork(NamedTuple):
    rows: DenseRows
    kept: NDArray[np.float64]  # (rows, lanes): what the first pass read, if the node has no more.

    @classmethod
    def make(cls, rows: DenseRows, n_rows: int) -> "DenseWork":
        return cls(rows, zeros_aligned((min(n_rows, MOST_KEPT_ROWS), LANES), np.float64))


@kernel
def try_dense_cuts(
    work: DenseWork,
    batch: Batch,
    targets: Targets,
    tree: Tree,
    index: int,
    columns: Any,
    count: int,
) -> int:
    """Give the node the best cut if it is better. Return a bit for each column that varies."""
    node, bits, n_levels = tree.nodes[index], draw_bits(tree), gather(batch.n_levels, 0, columns)
    start, stop = node.start, node.stop
    low, high, has_missing = repeat(math.inf), repeat(-math.inf), repeat(0.0)
    is_kept = stop - start <= len(work.kept)
    for i in range(start, stop):
        values = _read(work.rows, tree, i, columns, is_kept)
        if is_kept:
            store(work.kept, LANES * (i - start), values)
        low, high = minimum(values, low), maximum(values, high)
        has_missing = select(values >= values, has_missing, 1.0)
    varied = varied_lanes(low, high, has_missing, count)
    if not varied:
        return 0

    cut = draw_cut(bits, n_levels, low, high, has_missing)
    # The sides go to the half that does not hold those of the best cut so far.
    is_taken = (node.column != NONE) & (node.first_side == start)
    first_side = select(is_taken, mirror(tree, start), start)
    _sum_right_sides(work, batch, targets, tree, start, stop, first_side, columns, cut)
    lane = choose_lane(targets, tree, batch, index, varied)
    if lane == NONE:
        return varied
    node.first_side, node.side_bit, node.n_right = first_side, lane, batch.sums[COUNT, lane]
    if take_cut(node, lane, columns, cut, has_missing):
        start_set(tree, node, lane_of(high, lane))
        narrow, wide, column = work.rows.narrow, work.rows.wide, node.column
        for i in range(stop - start):
            row = tree.rows[start + i]
            value = float(narrow[row, column]) if len(narrow) else wide[row, column]
            offer_level(tree, node, value, signed(tree.sides[first_side + i]) >> lane & 1)
        trim_set(tree, node)
    return varied


@kernel
def _sum_right_sides(
    work: DenseWork,
    batch: Batch,
    targets: Targets,
    tree: Tree,
    start: int,
    stop: int,
    first_side: int,
    columns: Any,
    cut: Any,
) -> None:
    is_kept, has_category = stop - start <= len(work.kept), lanes_where(cut[2]) > 0
    counts = weights = amounts = repeat(0.0)
    numbers = tree.values[0]
    origin = numbers[start]
    if not targets.is_one_number:
        clear_sums(batch)
    for i in range(start, stop):
        if is_kept:
            values = load(work.kept, LANES * (i - start))
        else:
            values = _read(work.rows, tree, i, columns, False)
        is_right = goes_right(values, cut, has_category)
        tree.sides[first_side + i - start] = lanes_where(is_right)
        own = select(is_right, repeat(tree.weights[i]), 0.0)
        counts, weights = select(is_right, counts + 1.0, counts), weights + own
        if targets.is_one_number:
            amounts += own * (numbers[i] - origin)
        else:
            add_targets(targets, tree, batch, start, i, own)
    store(batch.sums, LANES * COUNT, counts)
    store(batch.sums, LANES * WEIGHT, weights)
    if targets.is_one_number:
        store(batch.sums, LANES * FIRST_SLOT, amounts)


@kernel
def _read(rows: DenseRows, tree: Tree, place: int, columns: Any, is_near: bool) -> Any:
    first = signed(tree.rows[place]) * tree.n_columns
    if not is_near:
        later = signed(tree.rows[minimum(place + AHEAD, len(tree.rows) - 1)]) * tree.n_columns
        for lane in range(2):
            if len(rows.narrow):
                prefetch(rows.narrow, later + lane_of(columns, lane))
            else:
                prefetch(rows.wide, later + lane_of(columns, lane))
    if len(rows.narrow):
        return widen(gather(rows.narrow, first, columns))
    return gather(rows.wide, first, columns)
