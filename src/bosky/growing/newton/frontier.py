"""Decides which splits a tree takes, and which nodes to partition next.

Splits are accepted strictly by priority. Waiting for each one's children would leave best-first
growth with batches of one, so splits that will probably be accepted are partitioned ahead of time.
That changes the speed but never the tree.
"""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN, Features
from bosky.growing.heap import pop, push
from bosky.growing.newton.batch import Batch, release_slot
from bosky.growing.newton.columns import Columns, draw_for_tree
from bosky.growing.newton.merit import beats, step_and_score
from bosky.growing.newton.nodes import (
    NONE,
    ROOT,
    Tree,
    add_node,
    bound_children,
    children_may_split,
)
from bosky.growing.newton.routing import HIGH_BIN, LOW_BIN
from bosky.growing.newton.rules import UNLIMITED, Rules
from bosky.growing.newton.sums import choose_scale, least_hessian
from bosky.objectives.gradients import Gradients
from bosky.runtime.compiler import kernel, task
from bosky.runtime.random import derive

# A gain this small a share of the children's scores is rounding error.
NEGLIGIBLE = 1e-10
# Post-pruning tries splits without gain this near the root, where a balanced XOR needs them.
MAX_DEPTH_WITHOUT_GAIN = 2


@task
def start_tree(
    number: int,
    _: int,
    tree: Tree,
    batch: Batch,
    gradients: Gradients,
    columns: Columns,
    rules: Rules,
) -> int:
    """Make a lone root, choose the scales and the columns, and say if the gradients are finite."""
    gradient_total = hessian_total = 0.0
    for chunk in range(len(gradients.totals)):
        gradient_total += gradients.totals[chunk, 0]
        hessian_total += gradients.totals[chunk, 1]
    state = tree.state[0]
    state.gradient_scale = choose_scale(gradient_total, gradients.n_rows)
    state.hessian_scale = choose_scale(hessian_total, gradients.n_rows)
    state.least_hessian = least_hessian(rules.min_child_weight, state.hessian_scale)
    state.key = derive(rules.seed, number)
    state.n_nodes = state.n_waiting = state.n_parents = 0
    state.n_leaves = state.is_growing = 1
    add_node(tree, NONE, 0, 0, derive(state.key, -1))
    tree.nodes[ROOT].lowest, tree.nodes[ROOT].highest = -rules.max_step, rules.max_step
    draw_for_tree(columns, rules, state.key)
    n_slots = batch.counts[0].n_free = len(batch.free_slots)
    for slot in range(n_slots):
        batch.free_slots[slot] = n_slots - 1 - slot
    return int(gradient_total + hessian_total < np.inf)


@task
def advance(_: int, __: int, tree: Tree, batch: Batch, features: Features, rules: Rules) -> None:
    """Take in the results of a search, and choose the nodes to partition next."""
    state, n_seats = tree.state[0], batch.counts[0].n_seats
    if state.n_nodes + 2 * n_seats > len(tree.nodes):
        state.is_growing, state.is_out_of_nodes = False, True
        return
    for seat in range(n_seats):
        index = batch.seats[seat]
        _adopt_best_split(tree, batch, features, rules, seat)
        if not children_may_split(tree, rules, index):
            release_slot(batch, tree.nodes[index])
        if index == ROOT and tree.nodes[ROOT].left != NONE:
            state.n_waiting = push(tree.waiting, 0, tree.nodes, ROOT)

    while state.n_waiting and state.n_leaves < rules.max_leaves:
        index = tree.waiting[0]
        if _needs_partition(tree, rules, index):
            break
        tree.nodes[index].is_accepted = True
        state.n_leaves += 1
        state.n_waiting = _replace_by_children(tree, tree.waiting, state.n_waiting)
    _choose_parents(tree, rules)
    state.is_growing = state.n_parents > 0


@kernel
def _adopt_best_split(
    tree: Tree, batch: Batch, features: Features, rules: Rules, seat: int
) -> None:
    """Give a node its best split and two children, unless that split is not worth trying."""
    candidates, best_tile = batch.candidates[seat], 0
    for tile in range(1, len(candidates)):
        if beats(candidates[tile].merit, candidates[tile].feature, candidates[best_tile]):
            best_tile = tile
    best, index, state = candidates[best_tile], batch.seats[seat], tree.state[0]
    if best.feature == NONE:
        return
    node = tree.nodes[index]
    right_pair = node.pair - best.left_pair
    left_step, left_score = step_and_score(rules, state, node, best.left_pair)
    right_step, right_score = step_and_score(rules, state, node, right_pair)
    gain = left_score + right_score - step_and_score(rules, state, node, node.pair)[1]
    node.gain = gain if abs(gain) > NEGLIGIBLE * (abs(left_score) + abs(right_score)) else 0.0
    if rules.prunes_afterwards:
        is_worth_trying = node.gain > 0 or (node.gain == 0 and node.depth <= MAX_DEPTH_WITHOUT_GAIN)
    else:
        is_worth_trying = pays(rules, node.gain)
    if not is_worth_trying:
        return

    node.left, node.feature, node.threshold = state.n_nodes, best.feature, best.threshold
    node.column = features.column[best.feature]
    if rules.max_leaves == UNLIMITED:
        node.priority = node.depth  # Any order gives the same tree; this keeps fewest histograms.
    else:
        node.priority = node.gain if rules.is_best_first else -node.depth
    goes_left = tree.goes_left[index]
    if features.is_listed[node.column]:
        goes_left[MISSING_BIN], goes_left[LOW_BIN], goes_left[HIGH_BIN] = best.missing_left, 1, 0
    else:
        source = batch.goes_left[seat, best_tile]
        for bin in range(MAX_BINS):
            goes_left[bin] = source[bin]
    add_node(tree, index, best.left_pair, node.depth + 1, derive(node.key, 0))
    add_node(tree, index, right_pair, node.depth + 1, derive(node.key, 1))
    bound_children(tree, rules, node, left_step, right_step)


@kernel
def pays(rules: Rules, gain: float) -> bool:
    return gain > 0 and gain >= rules.gamma


@kernel
def _choose_parents(tree: Tree, rules: Rules) -> None:
    """Play the next acceptances through, as if no unsearched child had a split."""
    state, size = tree.state[0], tree.state[0].n_waiting
    for i in range(size):
        tree.preview[i] = tree.waiting[i]
    state.n_parents = 0
    # Those children will claim some of the leaves that remain, so look only half as far.
    n_steps = (rules.max_leaves - state.n_leaves + 1) // 2
    while size and n_steps and state.n_parents < len(tree.parents):
        index = tree.preview[0]
        if _needs_partition(tree, rules, index):
            tree.nodes[index].is_partitioned = True
            tree.parents[state.n_parents] = index
            state.n_parents += 1
        size = _replace_by_children(tree, tree.preview, size)
        n_steps -= 1


@kernel
def _needs_partition(tree: Tree, rules: Rules, index: int) -> bool:
    return not tree.nodes[index].is_partitioned and children_may_split(tree, rules, index)


@kernel
def _replace_by_children(tree: Tree, heap: NDArray[np.int64], size: int) -> int:
    left = tree.nodes[heap[0]].left
    size = pop(heap, size, tree.nodes)
    for child in range(left, left + 2):
        if tree.nodes[child].left != NONE:
            size = push(heap, size, tree.nodes, child)
    return size
