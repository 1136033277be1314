"""A node's entries in a tile of columns: one span, in order of column and then of rank.

The high half of such an entry is its *key*: the column's position in the tile, and below that the
rank, which is all ones for a missing value. So one pass divides a span between two children, and a
column costs a node nothing if it has no entry there.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, NO_DEFAULT, Ranks, rank_of, row_of
from bosky.growing.entries import divide_entries
from bosky.growing.newton.nodes import ROOT, Tree
from bosky.growing.newton.rows import PASSENGERS, SAMPLED, START, STOP, Rows
from bosky.growing.newton.sums import hessian_of
from bosky.runtime.compiler import kernel, task
from bosky.runtime.vectors import minimum

KEY_BITS = 31
MIN_TILE_ENTRIES = 2**14
TILES_PER_THREAD = 8
MAX_TILE_ENTRIES = 2**18  # Unless one column has more.


class Spans(NamedTuple):
    ranks: Ranks
    rank_bits: int
    columns: NDArray[np.int64]
    default_rank: NDArray[np.int64]  # For each of those, in this tree.
    # Per tile, and one extra entry.
    first_column: NDArray[np.int64]
    first_entry: NDArray[np.int64]
    bounds: NDArray[np.int64]  # (tiles, nodes, START or STOP)
    entries: NDArray[np.int64]
    goes_right: NDArray[np.uint8]  # Per training row. At the root: whether it is left out.
    spare: NDArray[np.int64]  # Per worker.


def new_spans(ranks: Ranks, columns: NDArray[np.int64], n_threads: int) -> Spans:
    """Its `bounds` have no room for nodes yet."""
    starts = np.append(0, np.cumsum(ranks.n_entries[columns]))
    rank_bits = int(ranks.n_entries[columns].max() + 1).bit_length()
    size = np.clip(starts[-1] // (TILES_PER_THREAD * n_threads), MIN_TILE_ENTRIES, MAX_TILE_ENTRIES)
    shelf = np.arange(len(columns)) // (2 ** (KEY_BITS - rank_bits) - 1)
    is_first = np.diff(starts[:-1] // size + shelf, prepend=-1) > 0
    first_column = np.append(np.flatnonzero(is_first), len(columns))
    return Spans(
        ranks=ranks,
        rank_bits=rank_bits,
        columns=columns,
        default_rank=np.empty(len(columns), np.int64),
        first_column=first_column,
        first_entry=starts[first_column],
        bounds=np.empty((len(first_column) - 1, 0, 2), np.int64),
        entries=np.empty(starts[-1], np.int64),
        goes_right=np.empty(ranks.n_rows, np.uint8),
        spare=np.empty((n_threads, np.diff(starts[first_column]).max() + 1), np.int64),
    )


@kernel
def missing_rank(spans: Spans) -> int:
    return (1 << spans.rank_bits) - 1


@task
def mark_sides(block: int, _: int, spans: Spans, rows: Rows, tree: Tree) -> None:
    """Note for each row of a block where the last partition has sent it."""
    first, n_parents = rows.first_row[block], tree.state[0].n_parents
    goes_right = spans.goes_right[first:]
    for position in range(max(n_parents, 1)):
        for side in range(2):
            node, kind = ROOT, PASSENGERS if side else SAMPLED
            if n_parents:
                node, kind = tree.nodes[tree.parents[position]].left + side, SAMPLED
            span, order = rows.spans[block, kind, node], rows.order[tree.nodes[node].depth & 1]
            for i in range(first + span[START], first + span[STOP]):
                goes_right[order[i]] = side


@kernel
def start_span(
    spans: Spans,
    tile: int,
    in_tree: NDArray[np.bool_],
    pairs: NDArray[np.int64],
    least_hessian: int,
) -> None:
    """Give the root the entries of the tree's rows and columns, if they can make a child."""
    ranks, first = spans.ranks, spans.first_column[tile]
    stop = start = spans.first_entry[tile]
    for position in range(first, spans.first_column[tile + 1]):
        column, prefix = spans.columns[position], position - first << spans.rank_bits
        default_rank = ranks.default_rank[column]
        if not NO_DEFAULT < default_rank < MISSING_RANK:
            default_rank = missing_rank(spans)
        spans.default_rank[position] = default_rank
        source, n_entries = ranks.entries[ranks.first[column] :], ranks.n_entries[column]
        hessian = n_summed = 0
        while hessian < least_hessian and n_summed < n_entries:
            hessian, n_summed = hessian + hessian_of(pairs[row_of(source[n_summed])]), n_summed + 1
        for i in range(n_entries if in_tree[column] and hessian >= least_hessian else 0):
            rank, row = minimum(rank_of(source[i]), missing_rank(spans)), row_of(source[i])
            spans.entries[stop] = (prefix | rank) << 32 | row
            stop += spans.goes_right[row] == 0
    spans.bounds[tile, ROOT, START], spans.bounds[tile, ROOT, STOP] = start, stop


@kernel
def divide_span(spans: Spans, worker: int, tile: int, parent: int, left: int) -> None:
    bounds = spans.bounds[tile]
    start, stop = bounds[parent, START], bounds[parent, STOP]
    entries = spans.entries[start:stop]
    middle = start + divide_entries(entries, entries, spans.spare[worker], spans.goes_right)
    bounds[left, START], bounds[left, STOP] = start, middle
    bounds[left + 1, START], bounds[left + 1, STOP] = middle, stop
