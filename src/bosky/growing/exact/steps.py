"""The steps that grow a tree, around a search. It pauses for Ctrl-C and for memory, and resumes."""

import math
from typing import Any

from bosky.growing.exact.criteria import ROUNDING, TIE, Targets
from bosky.growing.exact.limits import UNLIMITED, Limits
from bosky.growing.exact.nodes import NONE, Tree, mirror
from bosky.growing.exact.summary import add_node
from bosky.growing.exact.writing import close_set, write_split
from bosky.growing.heap import pop, push
from bosky.runtime.compiler import kernel, task
from bosky.runtime.dividing import divide_lanes
from bosky.runtime.lanes import count_bits, lanes_where
from bosky.runtime.vectors import LANES, load, maximum, minimum, select

FINISHED, PAUSED, FULL = -1, -2, -3
CELLS_PER_CALL = 2**24
NO_GAIN = -1e-3  # As a share of the node's loss: a split without gain is still a split.


@task
def plant(_: int, __: int, targets: Targets, tree: Tree, limits: Limits) -> None:
    """Make the root. Each row's weight is in the second half of `tree.weights`."""
    count, n_rows = 0, len(targets.values)
    for row in range(n_rows):
        weight = tree.weights[tree.half + row]
        tree.rows[count], tree.weights[count] = row, weight
        count += weight > 0
    for output in range(len(tree.values)):
        for i in range(count):
            tree.values[output, i] = targets.values[tree.rows[i], output]
    for row in range(n_rows if tree.state[0].marks_rows and count < n_rows else 0):
        tree.node_of[row] = NONE
    root = tree.nodes[0]
    root.start, root.stop, root.depth, root.first_run, root.n_runs = 0, count, 0, 0, NONE
    add_node(targets, tree, limits, 0)
    _put_aside(tree, limits, 0, math.inf)


@kernel
def take_next(tree: Tree, limits: Limits) -> int:
    """The index of a leaf to search or to split; or else FINISHED, PAUSED or FULL."""
    state = tree.state[0]
    if state.n_waiting == 0 or state.n_nodes + 1 >= 2 * limits.max_leaves:
        return FINISHED
    index = tree.waiting[0 if _is_best_first(limits) else state.n_waiting - 1]
    node = tree.nodes[index]
    if (
        state.n_nodes + 2 > len(tree.written.n_rows)
        or _first_child(tree, limits, node) + 2 > len(tree.nodes)
        or state.n_runs + 2 * tree.n_columns >= len(tree.runs)
        or state.n_words + tree.most_words >= len(tree.words)
    ):
        return FULL
    if state.n_cells > CELLS_PER_CALL:
        state.n_cells = 0
        return PAUSED
    n_columns = node.n_runs if node.depth else tree.n_columns
    state.n_cells += (node.stop - node.start) * min(n_columns, limits.max_columns + 64)
    if _is_best_first(limits):
        pop(tree.waiting, state.n_waiting, tree.nodes)
    state.n_waiting -= 1
    return int(index)


@kernel
def start_search(targets: Targets, tree: Tree, node: Any) -> None:
    terms = targets.terms[0]
    terms.least_weight = maximum(terms.min_weight, ROUNDING * node.weight)
    terms.tie, terms.discount = TIE * node.loss, 0.0
    node.gain, node.first_word = NO_GAIN * node.loss, tree.state[0].n_words


@kernel
def end_search(targets: Targets, tree: Tree, limits: Limits, index: int, n_live: int) -> bool:
    """Whether to split the node now. The first `n_live` of its runs may still vary."""
    state, node, terms = tree.state[0], tree.nodes[index], targets.terms[0]
    node.gain += terms.discount * (node.n_words > 0) - terms.tie
    if node.column == NONE or node.gain + ROUNDING * node.weight < state.min_gain:
        return False
    close_set(tree, node)
    if _is_best_first(limits):  # Other nodes will shuffle a list of runs that they share.
        node.is_searched = True
        _put_aside(tree, limits, index, node.gain)
        return False
    node.n_runs = n_live
    return True


@kernel
def split(targets: Targets, tree: Tree, limits: Limits, index: int) -> int:
    """Make the children, which share the node's runs, and return the index of the left one."""
    node = tree.nodes[index]
    first, start, n_rows = _first_child(tree, limits, node), node.start, node.stop - node.start
    if node.missing_left == NONE:
        node.missing_left = 2 * node.n_right < n_rows
    write_split(tree, node)
    start = mirror(tree, start)
    middle = start + n_rows - node.n_right
    _move_rows(tree, node, start, middle)
    for side in range(2):
        child = tree.nodes[first + side]
        child.start, child.stop = select(side > 0, middle, start), middle + side * node.n_right
        child.parent, child.depth = index, node.depth + 1
        child.first_run, child.n_runs = node.first_run, node.n_runs
        add_node(targets, tree, limits, first + side)
        _put_aside(tree, limits, first + side, math.inf)
    return first


@kernel
def _move_rows(tree: Tree, node: Any, first_left: int, first_right: int) -> None:
    start, n_rows, first_side = node.start, node.stop - node.start, node.first_side
    rows, weights, bit = tree.rows, tree.weights, node.side_bit
    for output in range(len(tree.values)):
        values, left, right = tree.values[output], first_left, first_right
        for i in range(0, n_rows, LANES):
            bits = lanes_where(load(tree.sides, first_side + i) >> bit & 1 > 0)
            count = minimum(n_rows - i, LANES)
            divide_lanes(values, left, values, right, load(values, start + i), bits, count)
            if output == 0:
                divide_lanes(rows, left, rows, right, load(rows, start + i), bits, count)
                divide_lanes(weights, left, weights, right, load(weights, start + i), bits, count)
            left, right = left + LANES - count_bits(bits), right + count_bits(bits)


@kernel
def _is_best_first(limits: Limits) -> bool:
    return limits.max_leaves != UNLIMITED


@kernel
def _first_child(tree: Tree, limits: Limits, node: Any) -> int:
    return int(tree.state[0].n_nodes if _is_best_first(limits) else 2 * node.depth + 1)


@kernel
def _put_aside(tree: Tree, limits: Limits, index: int, priority: float) -> None:
    state, node = tree.state[0], tree.nodes[index]
    if not _is_best_first(limits):
        tree.waiting[state.n_waiting] = index
    elif node.is_open:
        node.priority = priority
        push(tree.waiting, state.n_waiting, tree.nodes, index)
    state.n_waiting += node.is_open
