"""Grows a tree by the best split of each node, among the columns that it draws."""

from typing import Any

from bosky.binning.ranks import Ranks
from bosky.growing.exact.bucket_cuts import (
    copy_levels,
    find_cut_in_buckets,
    raise_to_floor,
    varies_in_buckets,
)
from bosky.growing.exact.buckets import NO_BUCKETS
from bosky.growing.exact.columns import Lookup
from bosky.growing.exact.criteria import Targets, set_total
from bosky.growing.exact.dividing import mark_cut
from bosky.growing.exact.draws import draw_runs, drop_run
from bosky.growing.exact.histograms import fill_histogram
from bosky.growing.exact.limits import UNLIMITED, Limits
from bosky.growing.exact.nodes import NONE, Tree
from bosky.growing.exact.runs import fetch_run, partition_runs, reads_table, start_runs, varies
from bosky.growing.exact.steps import end_search, split, start_search, take_next
from bosky.growing.exact.subsets import find_subset, sum_levels
from bosky.growing.exact.summary import origin_of
from bosky.growing.exact.thresholds import find_best_cut, set_threshold
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel, task


@task
def grow_by_best_cuts(
    _: int,
    __: int,
    targets: Targets,
    tree: Tree,
    limits: Limits,
    ranks: Ranks,
    lookup: Lookup,
    work: Work,
) -> int:
    """Go on from the last call, and return why it stopped."""
    while True:
        index = take_next(tree, limits)
        if index < 0:
            return index
        node = tree.nodes[index]
        if node.n_runs == NONE:
            start_runs(ranks, tree, work, node)
        if not node.is_searched:
            n_live = _search_node(ranks, lookup, targets, tree, work, limits, index)
            if not end_search(targets, tree, limits, index, n_live):
                continue
        set_threshold(ranks, node)
        mark_cut(ranks, lookup, tree, work, node)
        first = split(targets, tree, limits, index)
        left, right = tree.nodes[first], tree.nodes[first + 1]
        if work.keeps_runs and left.is_open | right.is_open:
            if limits.max_leaves == UNLIMITED:  # The newest goes first, so later lists are done.
                tree.state[0].n_runs = node.first_run + node.n_runs
            partition_runs(ranks, tree, work, node, left, right)


@kernel
def _search_node(
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    limits: Limits,
    index: int,
) -> int:
    """Return how many of its runs may still vary."""
    node, takes_all = tree.nodes[index], limits.max_columns >= tree.n_columns
    start_search(targets, tree, node)
    set_total(targets, tree.sums[index])
    _set_stats(targets, tree, node)
    if len(work.buckets.codes):
        fill_histogram(tree, work.buckets, index)
        for column in range(tree.n_columns * takes_all):
            raise_to_floor(ranks, targets, work.buckets, node, column)
    n_drawn, n_searched, n_live = 0, 0, node.n_runs
    while node.column == NONE or node.gain < node.loss:  # Or else both children are pure.
        is_drawn, n_drawn = draw_runs(tree, limits, node, n_searched, 1, n_live, n_drawn)
        if not is_drawn:
            break
        run = tree.runs[node.first_run + n_searched]
        if not takes_all:
            raise_to_floor(ranks, targets, work.buckets, node, run.column)
        if _search_column(ranks, lookup, targets, tree, work, limits, node, run):
            n_searched += 1
        else:
            n_live -= 1
            drop_run(tree, node, n_searched, n_searched, n_live)
    return int(n_live)


@kernel
def _set_stats(targets: Targets, tree: Tree, node: Any) -> None:
    """Weights and labels are set once, but numbers have an origin in each node."""
    stats, start, stop = targets.stats, node.start, node.stop
    for output in range(0 if targets.has_labels and node.depth else len(tree.values)):
        values, origin = tree.values[output], origin_of(targets, tree, start, output)
        for i in range(start, stop):
            row, weight = tree.rows[i], tree.weights[i]
            stats[row, 0] = weight
            stats[row, 1 + output] = (
                values[i] if targets.has_labels else weight * (values[i] - origin)
            )


@kernel
def _search_column(
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    limits: Limits,
    node: Any,
    run: Any,
) -> bool:
    """Give the node the column's best split if that is better, and say if the column varies."""
    column, start, stop = run.column, run.start, run.stop
    has_buckets = work.buckets.position[column] != NO_BUCKETS
    source = ranks.entries if work.keeps_runs and reads_table(ranks, node) else work.entries
    if has_buckets:
        start = stop = 0
    elif not work.keeps_runs:
        start, stop = 0, fetch_run(ranks, lookup, tree, work, node, column, True)
    entries = source[start:stop]
    if has_buckets:
        is_varied = varies_in_buckets(ranks, tree, work.buckets, node, column)
    else:
        is_varied = varies(entries, node.stop - node.start)
    if is_varied and ranks.n_levels[column]:
        if has_buckets:
            n_levels = copy_levels(targets, work, node, column)
        else:
            n_levels = sum_levels(ranks, targets, work, column, entries)
        find_subset(ranks, targets, tree, work, node, column, n_levels, limits.discounts_levels)
    elif is_varied and has_buckets:
        find_cut_in_buckets(ranks, targets, tree, work, node, column)
    elif is_varied:
        find_best_cut(ranks, targets, work, node, column, entries)
    return is_varied
