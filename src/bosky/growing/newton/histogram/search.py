"""Finds a node's best split in one tile, straight after building it, while it is in cache."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN, threshold_of
from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns, is_allowed
from bosky.growing.newton.histogram.categories import order_levels
from bosky.growing.newton.histogram.histograms import Histograms, build_tile
from bosky.growing.newton.histogram.layout import cells_of_tile
from bosky.growing.newton.histogram.scan import scan_group
from bosky.growing.newton.merit import NO_MERIT, Terms, beats, may_beat, route_missing, terms_of
from bosky.growing.newton.nodes import NONE, Tree
from bosky.growing.newton.rows import Rows
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES, lane_of, load, select


class Search(NamedTuple):
    histograms: Histograms
    columns: Columns
    directions: NDArray[np.float64]  # (groups, LANES): those of the rules, or 0.
    # Per worker, for a group that has categories.
    ordered: NDArray[np.int64]
    positions: NDArray[np.uint8]  # (workers, LANES, bins)
    keys: NDArray[np.int32]


def new_search(histograms: Histograms, columns: Columns, rules: Rules, n_threads: int) -> Search:
    column = columns.features.column[histograms.layout.feature]
    return Search(
        histograms=histograms,
        columns=columns,
        directions=rules.directions[column] if len(rules.directions) else np.zeros(column.shape),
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
    build_tile(histograms, worker, tree, rows, build, tile, cells)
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
        start, terms = 0, terms_of(rules, tree.state[0], node)
        for group in range(layout.first_group[tile], layout.first_group[tile + 1]):
            stop = start + layout.first_cell[group + 1] - layout.first_cell[group]
            _search_group(
                search,
                worker,
                tree,
                rules,
                terms,
                node,
                group,
                cells[start:stop],
                candidate,
                goes_left,
            )
            start = stop


@kernel
def _search_group(
    search: Search,
    worker: int,
    tree: Tree,
    rules: Rules,
    terms: Terms,
    node: Any,
    group: int,
    cells: NDArray[np.int64],
    candidate: Any,
    goes_left: NDArray[np.uint8],
) -> None:
    layout = search.histograms.layout
    state, allowed, scanned = tree.state[0], search.histograms.searched_lanes[group], cells
    for lane in range(LANES if len(search.columns.in_seat) else 0):
        if not is_allowed(search.columns, node.seat, layout.feature[group, lane]):
            allowed &= ~(1 << lane)
    if not allowed:
        return
    categories, positions = allowed & layout.category_lanes[group], search.positions[worker]
    if categories:
        scanned, keys = search.ordered[worker][: len(cells)], search.keys[worker]
        n_bins, reg_lambda = layout.n_category_bins[group], rules.reg_lambda * state.hessian_scale
        last = order_levels(cells, categories, n_bins, reg_lambda, scanned, positions, keys)
        if categories == allowed:
            scanned = scanned[: (last + 1) * LANES]

    merits, places = scan_group(scanned, rules, terms, load(search.directions, group * LANES))
    if not may_beat(merits, candidate):
        return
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
    route_missing(rules, terms, candidate, left_pair, missing_pair, place < 0)

    is_category, missing_left = categories >> winner & 1 != 0, candidate.missing_left != 0
    if not is_category:
        candidate.threshold = threshold_of(search.columns.features, candidate.feature, cut)
    for bin in range(MAX_BINS):
        position = select(is_category, positions[winner, bin], np.uint8(bin))
        goes_left[bin] = select(position == MISSING_BIN, missing_left, position <= np.uint8(cut))
