"""Tries a random cut in several columns of a dense table at once.

Two passes over the node's rows serve them all: one finds their ranges, and one sums a side.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.by_row import DenseRows
from bosky.growing.exact.criteria import COUNT, FIRST_SLOT, WEIGHT, Targets
from bosky.growing.exact.nodes import AHEAD, NONE, Tree, mirror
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
from bosky.runtime.gathering import gather, gather_near
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.lanes import lanes_where, widen
from bosky.runtime.memory import CACHE_LINE, zeros_aligned
from bosky.runtime.vectors import LANES, lane_of, load, maximum, minimum, repeat, select, store

MOST_KEPT_ROWS = 2**17
CACHED_ROWS = 256  # The parent of so small a node has left its rows close at hand.
SHORT_ROW_BYTES = 128  # Reading such a row again costs less than keeping its values.


class DenseWork(NamedTuple):
    rows: DenseRows
    kept: NDArray[np.float64]  # (rows, lanes): what the first pass read, if the node has no more.

    @classmethod
    def make(cls, rows: DenseRows) -> "DenseWork":
        cells = rows.narrow if len(rows.narrow) else rows.wide
        n_kept = min(len(cells), MOST_KEPT_ROWS) if cells[0].nbytes > SHORT_ROW_BYTES else 0
        return cls(rows, zeros_aligned((n_kept, LANES), np.float64))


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
        values = _read(work.rows, tree, i, columns, stop - start > CACHED_ROWS)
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
    is_plain = lanes_where(n_levels + has_missing > 0.0) == 0
    _sum_right_sides(work, batch, targets, tree, start, stop, first_side, columns, cut, is_plain)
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
    is_plain: bool,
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
            values = _read(work.rows, tree, i, columns, stop - start > CACHED_ROWS)
        is_right = values > cut[0] if is_plain else goes_right(values, cut, has_category)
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
def _read(rows: DenseRows, tree: Tree, place: int, columns: Any, looks_ahead: bool) -> Any:
    if len(rows.narrow):
        return widen(_read_from(rows.narrow, tree, place, columns, looks_ahead))
    return _read_from(rows.wide, tree, place, columns, looks_ahead)


@kernel
def _read_from(cells: NDArray[Any], tree: Tree, place: int, columns: Any, looks_ahead: bool) -> Any:
    n_columns, per_line = tree.n_columns, CACHE_LINE // cells.itemsize
    if looks_ahead:
        later = signed(tree.rows[place + AHEAD]) * n_columns
        if n_columns > 4 * per_line:
            for lane in range(LANES):
                prefetch(cells, later + lane_of(columns, lane))
        else:
            prefetch(cells, later)
            for line in range(1, 5):
                if n_columns > (line - 1) * per_line + per_line // 2:
                    prefetch(cells, later + minimum(line * per_line, n_columns - 1))
    return gather_near(cells, signed(tree.rows[place]) * n_columns, columns, n_columns)
