"""Finds a node's split among the columns that it draws."""

from bosky.binning.ranks import Lookup, Ranks
from bosky.growing.exact.criteria import FIRST_SLOT, ROUNDING, WEIGHT, Targets, log_score
from bosky.growing.exact.draws import draw
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NONE, Tree, Work
from bosky.growing.exact.runs import fetch_run, reads_table, varies
from bosky.growing.exact.subsets import find_subset
from bosky.growing.exact.thresholds import find_best_cut, try_random_cut
from bosky.runtime.compiler import kernel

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
    runs, n_rows = tree.runs[node.first_run : node.first_run + node.n_runs], node.stop - node.start
    _set_terms(targets, tree, index)
    node.gain, node.first_word = NO_GAIN * node.loss, tree.state[0].n_words
    source = ranks.entries if work.keeps_runs and reads_table(tree, node) else work.entries
    draws_all = limits.max_columns >= n_columns
    offset = int(draw(tree) * len(runs)) if draws_all else 0  # No column is to win all the ties.
    n_drawn, has_searched = 0, False
    for position in range(len(runs)):
        if draws_all:
            run = runs[position + offset - (len(runs) if position + offset >= len(runs) else 0)]
        else:
            chosen = len(runs)
            while chosen >= len(runs) and (n_drawn < limits.max_columns or not has_searched):
                n_left = (
                    n_columns - n_drawn if n_drawn < limits.max_columns else len(runs) - position
                )
                chosen, n_drawn = position + int(draw(tree) * n_left), n_drawn + 1
            if chosen >= len(runs):
                break
            run, other = runs[position], runs[chosen]
            run.column, other.column = other.column, run.column
            run.start, other.start = other.start, run.start
            run.stop, other.stop = other.stop, run.stop

        column, start, stop = run.column, run.start, run.stop
        is_category = ranks.n_levels[column] > 0
        in_order = is_category or not limits.cuts_at_random
        if not work.keeps_runs:
            start, stop = 0, fetch_run(ranks, lookup, tree, work, index, column, in_order)
        entries = source[start:stop]
        if not in_order:
            has_searched |= try_random_cut(ranks, targets, tree, work, node, column, entries)
        elif varies(entries, n_rows):
            has_searched = True
            if is_category:
                find_subset(
                    ranks, targets, tree, work, node, column, entries, limits.cuts_at_random
                )
            else:
                find_best_cut(ranks, targets, work, node, column, entries)
        if node.column != NONE and node.gain >= node.loss * (1 - ROUNDING):
            break  # Both children are pure.


@kernel
def _set_terms(targets: Targets, tree: Tree, index: int) -> None:
    total, terms = targets.total, targets.terms[0]
    for i in range(len(total)):
        total[i] = tree.sums[index, i]
    terms.least_weight = max(terms.min_weight, ROUNDING * total[WEIGHT])
    terms.parent_score = 0.0
    for slot in range(FIRST_SLOT, len(total)):
        if targets.is_logarithmic:
            terms.parent_score += log_score(total[slot], total[WEIGHT])
        else:
            terms.parent_score += total[slot] ** 2 / total[WEIGHT]
