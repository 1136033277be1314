"""A new node's sums, its prediction and its loss."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    N_PARTS,
    WEIGHT,
    Targets,
    collect_parts,
    log_score,
)
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NONE, Tree
from bosky.growing.exact.writing import write_leaf
from bosky.runtime.compiler import kernel
from bosky.runtime.lanes import lane_numbers
from bosky.runtime.vectors import LANES, load, maximum, repeat, select, store, total_of


@kernel
def add_node(targets: Targets, tree: Tree, limits: Limits, index: int) -> None:
    """Make a leaf of a node that has its rows and its depth."""
    state, node, sums = tree.state[0], tree.nodes[index], tree.sums[index]
    number, start, stop = state.n_nodes, node.start, node.stop
    state.n_nodes, node.number, node.is_searched, node.n_words = number + 1, number, False, 0
    node.column = node.histogram = NONE
    for i in range(start, stop if state.marks_rows else start):
        tree.node_of[tree.rows[i]] = number
    if targets.has_labels:
        weight, loss = _summarise_labels(targets, tree, node, sums)
    else:
        weight, loss = _summarise_numbers(targets, tree, node, sums)
    sums[COUNT], sums[WEIGHT], node.weight, node.loss = stop - start, weight, weight, loss
    write_leaf(tree, node)
    node.is_open = (
        (loss > 0)
        & (node.depth < limits.max_depth)
        & (stop - start >= max(limits.min_rows_to_split, 2 * limits.min_rows_in_leaf))
        & (weight >= 2 * targets.terms[0].min_weight)
    )


@kernel
def origin_of(targets: Targets, tree: Tree, start: int, output: int) -> float:
    """What the node that begins here sums numbers from, so that an offset costs no precision."""
    return 0.0 if targets.is_logarithmic else float(tree.values[output, start])


@kernel
def _summarise_labels(
    targets: Targets, tree: Tree, node: Any, sums: NDArray[np.float64]
) -> tuple[float, float]:
    start, stop, n_slots = node.start, node.stop, len(targets.total) - FIRST_SLOT
    for slot in range(0, n_slots, LANES):
        store(sums, FIRST_SLOT + slot, 0.0)
    is_long = stop - start > N_PARTS * n_slots
    parts, n_parts = (targets.parts, N_PARTS) if is_long else (sums, 1)
    for output in range(len(tree.values)):
        labels = tree.values[output]
        for i in range(start, stop):
            parts[n_parts * int(labels[i]) + (i & n_parts - 1)] += tree.weights[i]
    if is_long:
        collect_parts(targets, sums)
    # Summed as each class is, so that a pure node has no loss.
    weights = repeat(0.0)
    for slot in range(0, targets.n_first_classes, LANES):
        is_own = lane_numbers() < targets.n_first_classes - slot
        weights += select(is_own, load(sums, FIRST_SLOT + slot), 0.0)
    weight = total_of(weights)

    losses, shares = repeat(0.0), tree.written.forest.value
    for slot in range(0, n_slots, LANES):
        own = load(sums, FIRST_SLOT + slot)
        store(shares, node.number * n_slots + slot, own / weight)  # The excess is overwritten.
        losses += own * (1.0 - own / weight)
    loss = total_of(losses)
    if targets.is_logarithmic:
        loss = 0.0
        for slot in range(n_slots):
            loss -= log_score(sums[FIRST_SLOT + slot], weight)
    return weight, loss


@kernel
def _summarise_numbers(
    targets: Targets, tree: Tree, node: Any, sums: NDArray[np.float64]
) -> tuple[float, float]:
    start, stop, n_outputs = node.start, node.stop, len(tree.values)
    means, weight, loss = tree.written.forest.value[node.number], 0.0, 0.0
    for output in range(n_outputs):
        values = tree.values[output]
        origin = values[start]  # So a pure node has no loss, and predicts exactly.
        weights = amounts = squares = repeat(0.0)
        for i in range(start, stop, LANES):
            is_own = lane_numbers() < stop - i
            own = select(is_own, load(tree.weights, i), 0.0)
            gaps = select(is_own, load(values, i) - origin, 0.0)
            weights, amounts = weights + own, amounts + own * gaps
            squares += own * gaps * gaps
        weight, amount = total_of(weights), total_of(amounts)
        node.mean = mean = origin + amount / weight
        own_loss = total_of(squares) - amount * (amount / weight)
        if targets.is_logarithmic:
            amount = own_loss = 0.0
            for i in range(start, stop):
                amount += tree.weights[i] * values[i]
                own_loss += tree.weights[i] * log_score(values[i], mean)
        loss, sums[FIRST_SLOT + output] = loss + maximum(own_loss, 0.0), amount
        means[len(means) - n_outputs + output] = mean * tree.state[0].target_unit
        if len(means) > n_outputs:  # Two classes are grown as the share of the second.
            means[0] = 1 - mean
    return weight, loss
