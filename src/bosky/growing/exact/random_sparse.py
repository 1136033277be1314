"""Tries a random cut in several columns of a sparse table at once, from the node's entries.

A large node picks them from each column's. A small one reads its rows, and *chains* their entries
by column. Here an entry has a place where `Ranks.entries` has a row.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of, value_of
from bosky.growing.exact.by_row import SparseRows
from bosky.growing.exact.criteria import COUNT, WEIGHT, Targets
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NONE, Tree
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
from bosky.runtime.lanes import lane_numbers, lanes_where
from bosky.runtime.vectors import LANES, lane_of, load, maximum, minimum, repeat, select, store

CHAINING_COST = 3  # Of an entry, in units of passing over one.

# Links are numbered on from node to node, so those before `first` have lapsed.
CHAINS = np.dtype([("is_used", np.int64), ("first", np.int64), ("stop", np.int64)])


class SparseWork(NamedTuple):
    rows: SparseRows
    place_of: NDArray[np.int64]  # Per row: the last node that was not chained, and a place there.
    chains: NDArray[Any]  # One CHAINS.
    last_link: NDArray[np.int64]  # Per column.
    links: NDArray[np.int64]  # (links, 2): an entry, and the link before it.
    # The node's entries in each lane, one lane after another.
    first: NDArray[np.int64]
    entries: NDArray[np.int64]
    values: NDArray[np.float64]
    # Per lane.
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    has_missing: NDArray[np.float64]
    default: NDArray[np.float64]  # Any value of the node's, if all its rows have entries.

    @classmethod
    def make(cls, rows: SparseRows) -> "SparseWork":
        n_rows, n_entries = rows.ranks.n_rows, len(rows.entries)
        n_listed = min(LANES * n_rows, n_entries) + 1
        return cls(
            rows=rows,
            place_of=np.empty(n_rows, np.int64),
            chains=np.zeros(1, CHAINS),
            last_link=np.full(len(rows.ranks.first), NONE),
            links=np.empty((n_entries, 2), np.int64),
            first=np.zeros(LANES + 1, np.int64),
            entries=np.empty(n_listed, np.int64),
            values=np.empty(n_listed),
            low=np.zeros(LANES),
            high=np.zeros(LANES),
            has_missing=np.zeros(LANES),
            default=np.zeros(LANES),
        )


@kernel
def index_entries(work: SparseWork, tree: Tree, limits: Limits, node: Any) -> None:
    """Before a node is searched."""
    chains, rows = work.chains[0], work.rows
    for row in range(0 if node.depth else len(work.place_of)):
        work.place_of[row] = NONE
    drawn_share = min(limits.max_columns / tree.n_columns, 1.0)
    chains.is_used = CHAINING_COST * (node.stop - node.start) < drawn_share * len(work.place_of)
    if not chains.is_used:
        for place in range(node.start, node.stop):
            work.place_of[tree.rows[place]] = node.number << 32 | place
        return
    chains.first = first = link = chains.stop
    for place in range(node.start, node.stop):
        for i in range(rows.first[tree.rows[place]], rows.first[tree.rows[place] + 1]):
            column = row_of(rows.entries[i])
            work.links[link - first, 0] = rows.entries[i] - column + place
            work.links[link - first, 1], work.last_link[column] = work.last_link[column], link
            link += 1
    chains.stop = link


@kernel
def try_sparse_cuts(
    work: SparseWork,
    batch: Batch,
    targets: Targets,
    tree: Tree,
    index: int,
    columns: Any,
    count: int,
) -> int:
    """Give the node the best cut if it is better. Return a bit for each column that varies."""
    node, bits = tree.nodes[index], draw_bits(tree)
    for lane in range(count):
        _list_entries(work, tree, node, lane, lane_of(columns, lane))
    low, high, has_missing = load(work.low, 0), load(work.high, 0), load(work.has_missing, 0)
    varied = varied_lanes(low, high, has_missing, count)
    if not varied:
        return 0

    # Sum the side that the default rows are not on, since they are not listed.
    cut = draw_cut(bits, gather(batch.n_levels, 0, columns), low, high, has_missing)
    has_category = lanes_where(cut[2]) > 0
    defaults_right = lanes_where(goes_right(load(work.default, 0), cut, has_category))
    counts = weights = repeat(0.0)
    clear_sums(batch)
    for lane in range(count):
        for i in range(work.first[lane], work.first[lane + 1]):
            place = row_of(work.entries[i])
            right = lanes_where(goes_right(repeat(work.values[i]), cut, has_category))
            is_summed = repeat((right ^ defaults_right) & 1 << lane) >> lane_numbers() & 1 > 0
            own = select(is_summed, repeat(tree.weights[place]), 0.0)
            counts, weights = select(is_summed, counts + 1.0, counts), weights + own
            add_targets(targets, tree, batch, node.start, place, own)
            work.entries[i] = right << 32 | place
    store(batch.sums, LANES * COUNT, counts)
    store(batch.sums, LANES * WEIGHT, weights)
    lane = choose_lane(targets, tree, batch, index, varied)
    if lane != NONE:
        needs_set = take_cut(node, lane, columns, cut, has_missing)
        _mark_sides(work, batch, tree, node, lane, defaults_right >> lane & 1, needs_set)
    return varied


@kernel
def _list_entries(work: SparseWork, tree: Tree, node: Any, lane: int, column: int) -> None:
    """List the lane's entries and their values, and find their range."""
    ranks, chains, n_rows = work.rows.ranks, work.chains[0], node.stop - node.start
    first = stop = work.first[lane]
    number = node.number
    if chains.is_used:
        link = work.last_link[column] - chains.first
        while link >= 0:
            work.entries[stop], link = work.links[link, 0], work.links[link, 1] - chains.first
            stop += 1
    else:
        for i in range(ranks.first[column], ranks.first[column] + ranks.n_entries[column]):
            place = work.place_of[row_of(ranks.entries[i])]
            work.entries[stop] = rank_of(ranks.entries[i]) << 32 | row_of(place)
            stop += place >> 32 == number
    work.first[lane + 1] = stop

    low, high, has_missing, value = math.inf, -math.inf, False, 0.0
    for i in range(first, stop + (stop - first < n_rows)):
        rank = select(i < stop, rank_of(work.entries[i]), ranks.default_rank[column])
        work.values[i] = value = value_of(ranks, column, rank)
        low, high = minimum(value, low), maximum(value, high)
        has_missing |= value != value
    work.low[lane], work.high[lane] = low, high
    work.has_missing[lane], work.default[lane] = has_missing, value


@kernel
def _mark_sides(
    work: SparseWork, batch: Batch, tree: Tree, node: Any, lane: int, default: int, needs_set: bool
) -> None:
    n_summed = int(batch.sums[COUNT, lane])
    node.n_right = node.stop - node.start - n_summed if default else n_summed
    node.first_side, node.side_bit = node.start, 0
    for place in range(node.start, node.stop):
        tree.sides[place] = default
    if needs_set:
        start_set(tree, node, work.high[lane])
        offer_level(tree, node, work.default[lane], default)
    for i in range(work.first[lane], work.first[lane + 1]):
        tree.sides[row_of(work.entries[i])] = is_right = work.entries[i] >> 32 + lane & 1
        if needs_set:
            offer_level(tree, node, work.values[i], is_right)
    if needs_set:
        trim_set(tree, node)
