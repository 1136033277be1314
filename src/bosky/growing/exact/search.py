"""Finds a node's split among the columns that it draws."""

from typing import Any

from numpy.typing import NDArray

from bosky.binning.ranks import Lookup, Ranks
from bosky.growing.exact.bucket_cuts import (
    copy_levels,
    find_cut_in_buckets,
    raise_to_floor,
    varies_in_buckets,
)
from bosky.growing.exact.buckets import NO_BUCKETS
from bosky.growing.exact.criteria import FIRST_SLOT, ROUNDING, TIE, WEIGHT, Targets, log_score
from bosky.growing.exact.draws import draw
from bosky.growing.exact.histograms import fill_histogram
from bosky.growing.exact.limits import UNLIMITED, Limits
from bosky.growing.exact.nodes import NONE, Tree, Work
from bosky.growing.exact.random_batches import try_random_cuts
from bosky.growing.exact.runs import fetch_run, reads_table, varies
from bosky.growing.exact.subsets import find_subset, sum_levels
from bosky.growing.exact.thresholds import find_best_cut
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES

NO_GAIN = -1e-3  # As a share of the node's loss: a split without gain is still a split.


@kernel
def search_node(
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    limits: Limits,
    index: int,
) -> None:
    """Columns are drawn without replacement, constant ones too, until one has been searched."""
    node, n_columns = tree.nodes[index], len(ranks.first)
    runs = tree.runs[node.first_run :]
    _set_terms(targets, tree, index)
    node.gain, node.first_word = NO_GAIN * node.loss, tree.state[0].n_words
    if len(work.buckets.codes):
        fill_histogram(targets, tree, work.buckets, index)
        for column in range(n_columns if limits.max_columns >= n_columns else 0):
            raise_to_floor(ranks, targets, tree, work.buckets, index, column)
    # Searched runs gather at the front of the list, and constant ones at the back.
    n_drawn, n_searched, n_live = 0, 0, node.n_runs
    while n_searched < n_live and not (n_searched and n_drawn >= limits.max_columns):
        stop = n_searched
        while stop < min(n_live, n_searched + (LANES if limits.cuts_at_random else 1)):
            if stop and n_drawn >= limits.max_columns:
                break
            chosen = stop + _draw_column(tree, limits, n_columns, n_drawn, n_live - stop)
            n_drawn += 1
            if chosen < n_live:
                _swap(runs, chosen, stop)
                stop += 1
        drawn, varied = runs[n_searched:stop], 0
        if len(drawn) and limits.cuts_at_random:
            varied = try_random_cuts(ranks, lookup, targets, tree, work, index, drawn)
        elif len(drawn):
            if limits.max_columns < n_columns:
                raise_to_floor(ranks, targets, tree, work.buckets, index, drawn[0].column)
            varied = _search_column(ranks, lookup, targets, tree, work, limits, index, drawn[0])
        for lane in range(len(drawn) - 1 if varied + 1 != 1 << len(drawn) else -1, -1, -1):
            if not varied >> lane & 1:
                stop, n_live = stop - 1, n_live - 1
                _swap(runs, n_searched + lane, stop)
                _swap(runs, stop, n_live)
        n_searched = stop
        if node.column != NONE and node.gain >= node.loss:
            break  # Both children are pure.
    node.gain += targets.terms[0].discount * (node.n_words > 0) - targets.terms[0].tie
    if limits.max_leaves == UNLIMITED:  # Or else other nodes will shuffle a list that they share.
        node.n_runs = n_live


@kernel
def _draw_column(tree: Tree, limits: Limits, n_columns: int, n_drawn: int, n_left: int) -> int:
    """A place among the `n_left` runs not yet drawn, or beyond them for a constant column."""
    if limits.max_columns >= n_columns:  # Only the first is drawn, so that none wins every tie.
        return 0 if n_drawn else int(draw(tree) * n_left)
    return int(draw(tree) * (n_left if n_drawn >= limits.max_columns else n_columns - n_drawn))


@kernel
def _search_column(
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    limits: Limits,
    index: int,
    run: Any,
) -> bool:
    """Give the node the column's best split if that is better, and say if the column varies."""
    node, column, start, stop = tree.nodes[index], run.column, run.start, run.stop
    has_buckets = work.buckets.position[column] != NO_BUCKETS
    source = ranks.entries if work.keeps_runs and reads_table(tree, node) else work.entries
    if has_buckets:
        start = stop = 0
    elif not work.keeps_runs:
        start, stop = 0, fetch_run(ranks, lookup, tree, work, index, column, True)
    entries = source[start:stop]
    if has_buckets:
        is_varied = varies_in_buckets(ranks, tree, work.buckets, index, column)
    else:
        is_varied = varies(entries, node.stop - node.start)
    if is_varied and ranks.n_levels[column]:
        if has_buckets:
            n_levels = copy_levels(targets, tree, work, index, column)
        else:
            n_levels = sum_levels(ranks, targets, work, column, entries)
        find_subset(ranks, targets, tree, work, node, column, n_levels, limits.discounts_levels)
    elif is_varied and has_buckets:
        find_cut_in_buckets(ranks, targets, tree, work, index, column)
    elif is_varied:
        find_best_cut(ranks, targets, work, node, column, entries)
    return is_varied


@kernel
def _swap(runs: NDArray[Any], first: int, second: int) -> None:
    one, other = runs[first], runs[second]
    one.column, other.column = other.column, one.column
    one.start, other.start = other.start, one.start
    one.stop, other.stop = other.stop, one.stop


@kernel
def _set_terms(targets: Targets, tree: Tree, index: int) -> None:
    total, terms = targets.total, targets.terms[0]
    for i in range(len(total)):
        total[i] = tree.sums[index, i]
    terms.least_weight = max(terms.min_weight, ROUNDING * total[WEIGHT])
    score, terms.tie = 0.0, TIE * tree.nodes[index].loss
    for slot in range(FIRST_SLOT, len(total)):
        is_log = targets.is_logarithmic
        score += log_score(total[slot], total[WEIGHT]) if is_log else total[slot] ** 2
    terms.parent_score = score if targets.is_logarithmic else score / total[WEIGHT]
