"""Finds a node's best split in one tile, straight after building it, while it is in cache."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns, is_allowed
from bosky.growing.newton.histogram.group import Group, Ordering, new_ordering, search_group
from bosky.growing.newton.histogram.histograms import Histograms, build_tile
from bosky.growing.newton.histogram.layout import cells_of_tile
from bosky.growing.newton.histogram.small_nodes import (
    SmallNodes,
    build_group,
    list_node,
    new_small_nodes,
)
from bosky.growing.newton.merit import NO_MERIT, terms_of
from bosky.growing.newton.nodes import NONE, Tree
from bosky.growing.newton.rows import Rows
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel, task
from bosky.runtime.vectors import LANES


class Search(NamedTuple):
    histograms: Histograms
    columns: Columns
    directions: NDArray[np.float64]  # (groups, LANES): those of the rules, or 0.
    ordering: Ordering
    small: SmallNodes


def new_search(histograms: Histograms, columns: Columns, rules: Rules, batch: Batch) -> Search:
    column = columns.features.column[histograms.layout.feature]
    return Search(
        histograms=histograms,
        columns=columns,
        directions=rules.directions[column] if len(rules.directions) else np.zeros(column.shape),
        ordering=new_ordering(batch.n_threads),
        small=new_small_nodes(histograms.layout, rules, batch.n_threads, not batch.shares_all),
    )


@task
def search_tile(
    index: int, worker: int, search: Search, batch: Batch, tree: Tree, rows: Rows, rules: Rules
) -> None:
    # By tile first, so that a thread meets again the histograms that it made of the parents.
    tile, position = divmod(index, batch.counts[0].n_builds)
    build, histograms, small_rows = (
        batch.builds[position],
        search.histograms,
        search.small.most_rows[tile],
    )
    slot, (first, last) = tree.nodes[build.node].slot, cells_of_tile(histograms.layout, tile)
    cells = histograms.scratch[worker] if slot == NONE else histograms.pool[slot][first:]
    cells = cells[: last - first]
    larger = build.node if build.sibling == NONE else build.sibling
    if tree.nodes[larger].n_rows > small_rows:
        build_tile(histograms, worker, tree, rows, build, tile, cells)
    for turn in range(1 if build.sibling == NONE else 2):
        node = larger if turn else build.node
        if turn and tree.nodes[node].n_rows > small_rows:
            built, cells = cells, histograms.pool[tree.nodes[node].slot][first:last]
            for i in range(len(cells)):
                cells[i] -= built[i]
        if tree.nodes[node].seat != NONE:
            _search_node(search, worker, batch, tree, rows, rules, node, tile, cells)


@kernel
def _search_node(
    search: Search,
    worker: int,
    batch: Batch,
    tree: Tree,
    rows: Rows,
    rules: Rules,
    index: int,
    tile: int,
    cells: NDArray[np.int64],
) -> None:
    """`cells` is the node's tile, unless the node is small."""
    node, layout, small = tree.nodes[index], search.histograms.layout, search.small
    candidate, goes_left = batch.candidates[node.seat, tile], batch.goes_left[node.seat, tile]
    candidate.merit, candidate.feature = NO_MERIT, NONE
    terms, is_small = terms_of(rules, tree.state[0], node), node.n_rows <= small.most_rows[tile]
    picks, n_groups = small.picks[worker], layout.first_group[tile + 1] - layout.first_group[tile]
    if is_small:
        picks = picks[: list_node(small, worker, layout, tile, search.columns, tree, rows, index)]
        n_groups = -(-len(picks) // LANES)
    for i in range(n_groups):
        if is_small:
            some = picks[i * LANES : (i + 1) * LANES]
            group = build_group(small, worker, layout, tile, rules, rows, node.n_rows, some)
        else:
            group = _group_of_tile(search, node.seat, tile, i, cells)
        if group.allowed:
            search_group(
                group, search.ordering, worker, rows.features, rules, terms, candidate, goes_left
            )


@kernel
def _group_of_tile(search: Search, seat: int, tile: int, i: int, cells: NDArray[np.int64]) -> Group:
    layout = search.histograms.layout
    group, start = layout.first_group[tile] + i, cells_of_tile(layout, tile)[0]
    allowed = search.histograms.searched_lanes[group]
    for lane in range(LANES if len(search.columns.in_seat) else 0):
        if not is_allowed(search.columns, seat, layout.feature[group, lane]):
            allowed &= ~(1 << lane)
    return Group(
        cells[layout.first_cell[group] - start : layout.first_cell[group + 1] - start],
        search.small.own_bins,
        layout.feature[group],
        search.directions[group],
        allowed,
        layout.category_lanes[group],
        layout.n_category_bins[group],
    )
