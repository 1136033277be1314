"""The histograms of a node that has few rows for its number of bins.

Clearing, subtracting and scanning every bin would cost such a node more than its rows do. So it
sums its own rows, for only the features that it may split on, and keeps nothing. With very few
rows, the ranks of their bins stand in for the bins, which leaves out most of the empty ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS
from bosky.growing.newton.columns import Columns, is_allowed
from bosky.growing.newton.histogram.filling import add_rows
from bosky.growing.newton.histogram.group import Group
from bosky.growing.newton.histogram.layout import Layout
from bosky.growing.newton.nodes import NONE, Tree
from bosky.growing.newton.rows import SAMPLED, START, STOP, Rows
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES, count_true, load_many, select

MAX_ROWS = 512
MAX_RANKED_ROWS = 64
# In cycles: for a bin of a group in a whole histogram; and here, for a row and for its feature.
BIN_COST, ROW_COST, FEATURE_COST = 6, 8, 3


class SmallNodes(NamedTuple):
    most_rows: NDArray[np.int64]  # Per tile: of a node that counts as small.
    own_bins: NDArray[np.uint8]  # `Group.bins`, where nothing is ranked.
    # Per worker: the node's rows,
    rows: NDArray[np.int64]
    pairs: NDArray[np.int64]
    picks: NDArray[np.int64]  # the lanes that it may use, counted from the start of the tile,
    # and one group of those.
    features: NDArray[np.int64]
    directions: NDArray[np.float64]
    row_bins: NDArray[np.uint8]  # (workers, LANES, MAX_ROWS)
    entries: NDArray[np.uint8]  # By row and then by lane.
    bins: NDArray[np.uint8]
    cells: NDArray[np.int64]


def new_small_nodes(layout: Layout, rules: Rules, n_threads: int, has_all_rows: bool) -> SmallNodes:
    share = rules.tree_column_share * rules.level_column_share * rules.node_column_share
    n_features = np.add.reduceat((layout.feature != NONE).sum(axis=1), layout.first_group[:-1])
    n_bins = np.diff(layout.first_cell[layout.first_group]) // LANES
    break_even_rows = BIN_COST * n_bins / (ROW_COST + FEATURE_COST * share * n_features)
    is_possible = has_all_rows & (layout.row_bytes > 0)
    most_lanes = LANES * np.diff(layout.first_group).max(where=is_possible, initial=0)
    return SmallNodes(
        most_rows=is_possible * np.minimum(break_even_rows, MAX_ROWS).astype(np.int64),
        own_bins=np.arange(MAX_BINS, dtype=np.uint8).repeat(LANES),
        rows=np.empty((n_threads, MAX_ROWS), np.int64),
        pairs=np.empty((n_threads, MAX_ROWS), np.int64),
        picks=np.empty((n_threads, most_lanes), np.int64),
        features=zeros_aligned((n_threads, LANES), np.int64),
        directions=zeros_aligned((n_threads, LANES), np.float64),
        row_bins=zeros_aligned((n_threads, LANES, MAX_ROWS), np.uint8),
        entries=np.empty((n_threads, MAX_ROWS * LANES), np.uint8),
        bins=np.zeros((n_threads, MAX_BINS * LANES), np.uint8),
        cells=zeros_aligned((n_threads, MAX_BINS * LANES), np.int64),
    )


@kernel
def list_node(
    small: SmallNodes,
    worker: int,
    layout: Layout,
    tile: int,
    columns: Columns,
    tree: Tree,
    rows: Rows,
    node: int,
) -> int:
    """Note the node's rows and its picks, and count the picks."""
    order, n_rows = rows.order[tree.nodes[node].depth & 1], 0
    for block in range(rows.n_training_blocks):
        first, span = rows.first_row[block], rows.spans[block, SAMPLED, node]
        for i in range(first + span[START], first + span[STOP]):
            row = first + order[i]
            small.rows[worker, n_rows], small.pairs[worker, n_rows] = row, rows.pairs[row]
            n_rows += 1
    features = layout.feature[layout.first_group[tile] : layout.first_group[tile + 1]]
    picks, n_picks = small.picks[worker], 0
    for lane in range(LANES * len(features)):
        picks[n_picks] = lane
        n_picks += is_allowed(columns, tree.nodes[node].seat, features[lane // LANES, lane % LANES])
    return n_picks


@kernel
def build_group(
    small: SmallNodes,
    worker: int,
    layout: Layout,
    tile: int,
    rules: Rules,
    rows: Rows,
    n_rows: int,
    picks: NDArray[np.int64],
) -> Group:
    """The histograms of up to eight picks, for the node that was listed last."""
    features, directions = small.features[worker], small.directions[worker]
    numbers, row_bins = small.rows[worker], small.row_bins[worker]
    categories = n_entries = n_category_entries = 0
    for lane in range(len(picks)):
        pick = picks[lane]
        feature = layout.feature[layout.first_group[tile] + pick // LANES, pick % LANES]
        column = rows.features.column[feature]
        features[lane] = feature
        directions[lane] = rules.directions[column] if len(rules.directions) else 0.0
        if rows.features.is_category[column]:
            categories |= 1 << lane
            n_category_entries = max(n_category_entries, rows.features.n_bins[feature])
        n_entries = max(n_entries, rows.features.n_bins[feature])
        source, stride = layout.tile_bytes[layout.first_byte[tile] + pick :], layout.row_bytes[tile]
        if pick >= stride:  # It is in a bundle or a book.
            source, stride = rows.bins[rows.features.row[feature]], 1
        for i in range(n_rows):
            row_bins[lane, i] = source[numbers[i] * stride]

    entries, bins = small.entries[worker], small.own_bins
    if n_rows <= min(MAX_RANKED_ROWS, n_entries // 2):
        bins, n_entries, n_category_entries = small.bins[worker], n_rows + 1, n_rows + 1
        for lane in range(len(picks)):
            _rank_bins(row_bins[lane], n_rows, entries[lane:], bins[lane:])
    else:
        for lane in range(len(picks)):
            for i in range(n_rows):
                entries[i * LANES + lane] = row_bins[lane, i]

    cells, lanes = small.cells[worker][: n_entries * LANES], (1 << len(picks)) - 1
    for i in range(len(cells)):
        cells[i] = 0
    add_rows(cells, entries, LANES, small.pairs[worker][:n_rows], lanes)
    return Group(cells, bins, features, directions, lanes, categories, n_category_entries)


@kernel
def _rank_bins(
    row_bins: NDArray[np.uint8], n_rows: int, entries: NDArray[np.uint8], bins: NDArray[np.uint8]
) -> None:
    """In one lane, a row's entry is 1 plus the number of rows in lower bins.

    The scan treats the missing bin and the first bin apart, so those keep their places.
    """
    for i in range(n_rows, MAX_RANKED_ROWS):
        row_bins[i] = MAX_BINS - 1
    all_bins = load_many(row_bins, 0, MAX_RANKED_ROWS)
    for i in range(n_rows):
        bin = row_bins[i]
        entry = select(bin <= 1, signed(bin), 1 + count_true(all_bins < bin))
        entries[i * LANES], bins[entry * LANES] = entry, bin
