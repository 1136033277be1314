"""A new node's sums, its prediction and its loss."""

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.criteria import (
    COUNT,
    FIRST_SLOT,
    WEIGHT,
    Targets,
    log_score,
    sum_entries,
)
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NONE, Tree
from bosky.runtime.compiler import kernel


@kernel
def add_node(
    targets: Targets, tree: Tree, limits: Limits, start: int, stop: int, depth: int
) -> bool:
    """Make a leaf of `tree.rows[start:stop]`, and say whether it is worth searching."""
    state = tree.state[0]
    index, rows = state.n_nodes, tree.rows[start:stop]
    node, sums, values = tree.nodes[index], tree.sums[index], tree.values[index]
    state.n_nodes += 1
    node.start, node.stop, node.depth = start, stop, depth
    node.left, node.is_searched, node.column, node.n_words = 0, False, NONE, 0
    node.histogram = NONE
    if targets.has_labels:
        for i in range(len(rows)):
            tree.node_of[rows[i]] = index
        node.loss = _summarise_labels(targets, rows, sums, values)
    else:
        node.loss = _summarise_numbers(targets, tree, index, rows)
    node.weight = sums[WEIGHT]
    return bool(
        node.loss > 0
        and depth < limits.max_depth
        and len(rows) >= max(limits.min_rows_to_split, 2 * limits.min_rows_in_leaf)
        and node.weight >= 2 * targets.terms[0].min_weight
    )


@kernel
def _summarise_labels(
    targets: Targets,
    rows: NDArray[np.int64],
    sums: NDArray[np.float64],
    shares: NDArray[np.float64],
) -> float:
    sum_entries(targets, rows, sums)
    loss, weight = 0.0, sums[WEIGHT]
    for slot in range(len(shares)):
        shares[slot] = sums[FIRST_SLOT + slot] / weight
    for slot in range(len(shares)):
        own = sums[FIRST_SLOT + slot]
        loss += -log_score(own, weight) if targets.is_logarithmic else own * (1 - shares[slot])
    return loss


@kernel
def _summarise_numbers(targets: Targets, tree: Tree, index: int, rows: NDArray[np.int64]) -> float:
    sums, means = tree.sums[index], tree.values[index]
    stats, values, loss = targets.stats, targets.values, 0.0
    for output in range(len(means)):
        origin = values[rows[0], output]  # So a pure node has no loss, and predicts exactly.
        weight = amount = squares = 0.0
        for i in range(len(rows)):
            row = rows[i]
            tree.node_of[row] = index
            gap = values[row, output] - origin
            stats[row, 1 + output] = weighted = stats[row, 0] * gap
            weight, amount, squares = (
                weight + stats[row, 0],
                amount + weighted,
                squares + weighted * gap,
            )
        mean = means[output] = origin + amount / weight
        if targets.is_logarithmic:
            amount = deviance = 0.0
            for i in range(len(rows)):
                value, own_weight = values[rows[i], output], stats[rows[i], 0]
                stats[rows[i], 1 + output] = own_weight * value
                amount += own_weight * value
                deviance += own_weight * log_score(value, mean)
            loss += max(deviance, 0.0)
        else:
            loss += max(squares - amount * amount / weight, 0.0)
        sums[COUNT], sums[WEIGHT], sums[FIRST_SLOT + output] = len(rows), weight, amount
    return loss
