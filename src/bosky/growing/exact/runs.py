"""A node's entries in each column: kept in order through every split, or fetched when needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks, rank_of, row_of
from bosky.binning.sorting import sort_by_high_half
from bosky.growing.entries import divide_entries
from bosky.growing.exact.columns import NO_LOOKUP, Lookup
from bosky.growing.exact.nodes import Tree
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed

# Looking up a row's rank and sorting it costs as much as passing over this many entries.
SORTING_COST = 8


@kernel
def varies(entries: NDArray[np.int64], n_rows: int) -> bool:
    """Whether a node of so many rows has two values in the column of these sorted entries."""
    n_entries = len(entries)
    if n_entries == 0:
        return False
    return n_entries < n_rows or rank_of(entries[0]) != rank_of(entries[n_entries - 1])


@kernel
def reads_table(ranks: Ranks, node: Any) -> bool:
    """A root that has all the rows needs no copy of the sorted table."""
    return bool(node.stop - node.start == ranks.n_rows)


@kernel
def start_runs(ranks: Ranks, tree: Tree, work: Work, root: Any) -> None:
    root.n_runs, is_in = 0, work.goes_right
    copies = work.keeps_runs and not reads_table(ranks, root)
    for row in range(ranks.n_rows * copies):
        is_in[row] = 0
    for i in range(root.stop * copies):
        is_in[tree.rows[i]] = 1
    for column in range(len(ranks.first)):
        start = ranks.first[column]
        stop = start + ranks.n_entries[column]
        entries, n_rows = ranks.entries[start:stop], ranks.n_rows
        if copies:
            stop = start
            for i in range(len(entries)):
                work.entries[stop] = entries[i]
                stop += signed(is_in[row_of(entries[i])])
            entries, n_rows = work.entries[start:stop], root.stop
        _add_run(tree, root, column, start, stop, varies(entries, n_rows))
    tree.state[0].n_runs = root.n_runs


@kernel
def partition_runs(
    ranks: Ranks, tree: Tree, work: Work, parent: Any, left: Any, right: Any
) -> None:
    """Divide each run between the children, in order. The left child takes over the list."""
    state, entries = tree.state[0], work.entries
    source = ranks.entries if reads_table(ranks, parent) else entries
    left.first_run, right.first_run = parent.first_run, state.n_runs
    left.n_runs = right.n_runs = 0
    n_left, n_right = left.stop - left.start, right.stop - right.start
    for position in range(parent.first_run, parent.first_run + parent.n_runs):
        run = tree.runs[position]
        column, start, stop = run.column, run.start, run.stop
        middle = start + divide_entries(
            source[start:stop], entries[start:stop], work.spare, work.goes_right
        )
        _add_run(tree, left, column, start, middle, varies(entries[start:middle], n_left))
        _add_run(tree, right, column, middle, stop, varies(entries[middle:stop], n_right))
    state.n_runs += right.n_runs


@kernel
def fetch_run(
    ranks: Ranks, lookup: Lookup, tree: Tree, work: Work, node: Any, column: int, in_order: bool
) -> int:
    """Put a node's entries at the start of `work.entries`, and count them."""
    first, n_entries = ranks.first[column], ranks.n_entries[column]
    rows = tree.rows[node.start : node.stop]
    cost = len(rows) * (SORTING_COST if in_order else 1)
    if lookup.position[column] == NO_LOOKUP or n_entries < cost:
        return filter_entries(ranks.entries[first : first + n_entries], tree, node, work.entries)
    by_row = lookup.ranks[lookup.position[column]]
    for i in range(len(rows)):
        work.entries[i] = signed(by_row[rows[i]]) << 32 | signed(rows[i])
    if in_order:
        sort_by_high_half(work.entries[: len(rows)], work.spare, work.counts)
    return len(rows)


@kernel
def filter_entries(
    entries: NDArray[np.int64], tree: Tree, node: Any, out: NDArray[np.int64]
) -> int:
    count, number = 0, node.number
    for i in range(len(entries)):
        out[count] = entries[i]
        count += tree.node_of[row_of(entries[i])] == number
    return count


@kernel
def _add_run(tree: Tree, node: Any, column: int, start: int, stop: int, is_kept: bool) -> None:
    run = tree.runs[node.first_run + node.n_runs]
    run.column, run.start, run.stop = column, start, stop
    node.n_runs += is_kept
