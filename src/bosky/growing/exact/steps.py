"""The loop that grows a tree. It pauses often, for Ctrl-C and for more memory, and resumes."""

import math
from typing import Any

from bosky.binning.ranks import Lookup, Ranks
from bosky.growing.exact.criteria import ROUNDING, Targets
from bosky.growing.exact.dividing import divide_rows, mark_cut
from bosky.growing.exact.limits import UNLIMITED, Limits
from bosky.growing.exact.nodes import NONE, Tree, Work
from bosky.growing.exact.random_cuts import mark_random_cut
from bosky.growing.exact.runs import partition_runs, start_runs
from bosky.growing.exact.search import search_node
from bosky.growing.exact.summary import add_node
from bosky.growing.heap import pop, push
from bosky.runtime.compiler import kernel, task

FINISHED, PAUSED, FULL = 0, 1, 2
CELLS_PER_CALL = 2**24


@task
def grow(
    _: int,
    __: int,
    ranks: Ranks,
    lookup: Lookup,
    targets: Targets,
    tree: Tree,
    work: Work,
    limits: Limits,
) -> int:
    """Go on from the last call, or with no nodes, start from the weights in `targets.stats`."""
    state, nodes = tree.state[0], tree.nodes
    is_best_first, n_cells = limits.max_leaves != UNLIMITED, 0
    while n_cells < CELLS_PER_CALL:
        if state.n_nodes and not (state.n_waiting and state.n_nodes + 1 < 2 * limits.max_leaves):
            return FINISHED
        if not _has_room(ranks, tree, work):
            return FULL
        first, index = state.n_nodes, 0
        if first == 0:
            start, middle, stop, depth = 0, _list_weighted_rows(targets, tree), 0, 0
        else:
            index = _take_next(tree, is_best_first)
            node = nodes[index]
            n_cells += (node.stop - node.start) * min(node.n_runs, limits.max_columns + 64)
            if not node.is_searched:
                search_node(ranks, lookup, targets, tree, work, limits, index)
                if node.column == NONE or node.gain + ROUNDING * node.weight < state.min_gain:
                    continue
                state.n_words += node.n_words
                if is_best_first:
                    node.is_searched = True
                    _put_aside(tree, index, node.gain, is_best_first)
                    continue
            node.left, start, stop, depth = first, node.start, node.stop, node.depth + 1
            if limits.cuts_at_random:
                mark_random_cut(ranks, lookup, tree, work, index)
            else:
                mark_cut(ranks, lookup, tree, work, index)
            middle = divide_rows(tree, work, node)

        n_waiting = state.n_waiting
        for new in range(first, first + (2 if first else 1)):
            nodes[new].parent = index
            bounds = (start, middle) if new == first else (middle, stop)
            if add_node(targets, tree, limits, bounds[0], bounds[1], depth):
                _put_aside(tree, new, math.inf, is_best_first)
        if first == 0:
            start_runs(ranks, tree, work, nodes[0])
        elif state.n_waiting > n_waiting:
            _hand_down_runs(ranks, tree, work, nodes[index], is_best_first)
    return PAUSED


@kernel
def _put_aside(tree: Tree, index: int, priority: float, is_best_first: bool) -> None:
    state, tree.nodes[index].priority = tree.state[0], priority
    if is_best_first:
        push(tree.waiting, state.n_waiting, tree.nodes, index)
    else:
        tree.waiting[state.n_waiting] = index
    state.n_waiting += 1


@kernel
def _take_next(tree: Tree, is_best_first: bool) -> int:
    state = tree.state[0]
    index = tree.waiting[0 if is_best_first else state.n_waiting - 1]
    if is_best_first:
        pop(tree.waiting, state.n_waiting, tree.nodes)
    state.n_waiting -= 1
    return int(index)


@kernel
def _has_room(ranks: Ranks, tree: Tree, work: Work) -> bool:
    state = tree.state[0]
    return bool(
        state.n_nodes + 2 <= min(len(tree.nodes), len(tree.sums), len(tree.values))
        and state.n_waiting + 2 <= len(tree.waiting)
        and state.n_runs + len(ranks.first) < len(tree.runs)
        and state.n_words + 2 * work.most_words <= len(tree.words)
    )


@kernel
def _list_weighted_rows(targets: Targets, tree: Tree) -> int:
    count = 0
    for row in range(len(tree.rows)):
        tree.rows[count], tree.node_of[row] = row, NONE
        count += targets.stats[row, 0] > 0
    tree.state[0].has_all_rows = count == len(tree.rows)
    return count


@kernel
def _hand_down_runs(ranks: Ranks, tree: Tree, work: Work, parent: Any, is_best_first: bool) -> None:
    left, right = tree.nodes[parent.left], tree.nodes[parent.left + 1]
    if not work.keeps_runs:
        left.first_run = right.first_run = 0
        left.n_runs = right.n_runs = parent.n_runs
        return
    if not is_best_first:  # The newest node goes first, so the lists after its own are done with.
        tree.state[0].n_runs = parent.first_run + parent.n_runs
    partition_runs(ranks, tree, work, parent, left, right)
