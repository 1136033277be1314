"""Finds a node's best split in one tile, straight after building it, while it is in cache."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN
from bosky.growing.binned.batch import Batch
from bosky.growing.binned.categories import order_levels
from bosky.growing.binned.columns import Columns, is_allowed
from bosky.growing.binned.histograms import Histograms, build_tile
from bosky.growing.binned.layout import cells_of_tile
from bosky.growing.binned.nodes import NONE, Tree
from bosky.growing.binned.rows import Rows
from bosky.growing.binned.rules import Rules
from bosky.growing.binned.scan import NO_MERIT, scan_group
from bosky.growing.binned.sums import hessian_of
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES, lane_of, select


class Search(NamedTuple):
    histograms: Histograms
    columns: Columns
    # Per worker, for a group that has categories.
    ordered: NDArray[np.int64]
    positions: NDArray[np.uint8]  # (workers, LANES, bins)
    keys: NDArray[np.int32]


def new_search(histograms: Histograms, columns: Columns, n_threads: int) -> Search:
    return Search(
        histograms=histograms,
        columns=columns,
        ordered=zeros_aligned((n_threads, MAX_BINS * LANES), np.int64),
        positions=np.zeros((n_threads, LANES, MAX_BINS), np.uint8),
        keys=zeros_aligned((n_threads, MAX_BINS * LANES), np.int32),
    )


@task
def search_tile(
    index: int, worker: int, search: Search, batch: Batch, tree: Tree, rows: Rows, rules: Rules
) -> None:
    # By tile first, so that a thread meets again the histograms that it made of the parents.
    tile, position = divmod(index, batch.counts[0].n_builds)
    build, histograms = batch.builds[position], search.histograms
    layout, slot = histograms.layout, tree.nodes[build.node].slot
    first, last = cells_of_tile(layout, tile)
    cells = histograms.scratch[worker] if slot == NONE else histograms.pool[slot][first:]
    cells = cells[: last - first]
    build_tile(histograms, worker, tree, rows, search.columns, build, tile, cells)
    for turn in range(1 if build.sibling == NONE else 2):
        node = tree.nodes[build.sibling if turn else build.node]
        if turn:
            built, cells = cells, histograms.pool[node.slot][first:last]
            for i in range(len(cells)):
                cells[i] -= built[i]
        if node.seat == NONE:
            continue
        candidate = batch.candidates[node.seat, tile]
        candidate.merit, candidate.feature = NO_MERIT, NONE
        goes_left = batch.goes_left[node.seat, tile]
        start = 0
        for group in range(layout.first_group[tile], layout.first_group[tile + 1]):
            stop = start + layout.first_cell[group + 1] - layout.first_cell[group]
            _search_group(
                search, worker, tree, rules, node, group, cells[start:stop], candidate, goes_left
            )
            start = stop


@kernel
def beats(merit: float, feature: int, candidate: Any) -> bool:
    """Of two equal splits, that of the earlier feature wins."""
    return bool(
        merit > candidate.merit or (merit == candidate.merit and feature < candidate.feature)
    )


@kernel
def _search_group(
    search: Search,
    worker: int,
    tree: Tree,
    rules: Rules,
    node: Any,
    group: int,
    cells: NDArray[np.int64],
    candidate: Any,
    goes_left: NDArray[np.uint8],
) -> None:
    layout = search.histograms.layout
    state, allowed, scanned = tree.state[0], 0, cells
    for lane in range(LANES):
        allowed |= is_allowed(search.columns, node.seat, layout.feature[group, lane]) << lane
    if not allowed:
        return
    categories, positions = allowed & layout.category_lanes[group], search.positions[worker]
    if categories:
        scanned, keys = search.ordered[worker][: len(cells)], search.keys[worker]
        n_bins, reg_lambda = layout.n_category_bins[group], rules.reg_lambda * state.hessian_scale
        last = order_levels(cells, categories, n_bins, reg_lambda, scanned, positions, keys)
        if categories == allowed:
            scanned = scanned[: (last + 1) * LANES]

    merits, places = scan_group(scanned, node.pair, state, rules)
    winner = NONE
    for lane in range(LANES):
        merit, feature = lane_of(merits, lane), layout.feature[group, lane]
        if allowed >> lane & 1 and beats(merit, feature, candidate):
            candidate.merit, candidate.feature, winner = merit, feature, lane
    if winner == NONE:
        return

    place = signed(lane_of(places, winner))
    cut = place if place > 0 else -place - 1
    missing_pair, left_pair = scanned[MISSING_BIN * LANES + winner], 0
    for position in range(1, cut + 1):
        left_pair += scanned[position * LANES + winner]
    if missing_pair:
        missing_left = bool(place < 0)
    else:
        is_left_heavier = 2 * hessian_of(left_pair) > hessian_of(node.pair)
        missing_left = is_left_heavier and not rules.unseen_missing_go_right
    candidate.cut, candidate.left_pair = cut, left_pair + missing_left * missing_pair

    is_category = categories >> winner & 1 != 0
    for bin in range(MAX_BINS):
        position = select(is_category, positions[winner, bin], np.uint8(bin))
        goes_left[bin] = select(position == MISSING_BIN, missing_left, position <= np.uint8(cut))
