"""The error of a tree on held-out rows under every alpha, from one pass over those rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.table import Table
from bosky.growing.exact.criteria import log_score
from bosky.growing.exact.nodes import NONE
from bosky.growing.exact.pruning import LEAST_ALPHA, Links
from bosky.model.forest import Forest
from bosky.model.predictor import Predictor
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call


class Loss(NamedTuple):
    """A row's error, as a mean over the outputs: a wrong label, a squared error or a deviance."""

    is_poisson: bool
    unit: float  # Numbers are divided by this, so that the squares of errors stay in range.
    first_slot: NDArray[np.int64]  # Where each output's classes start and end. Empty for numbers.


class _HeldOut(NamedTuple):
    leaves: NDArray[np.int32]
    targets: NDArray[np.float64]  # (rows, outputs)
    weights: NDArray[np.float64]
    values: NDArray[np.float64]  # The tree's.
    # What each node adds to the weighted sums of errors and of their squares, when it collapses.
    changes: NDArray[np.float64]  # (nodes, 2)


def sum_errors(
    tree: Forest,
    links: Links,
    alphas: NDArray[np.float64],
    loss: Loss,
    table: Table,
    targets: NDArray[Any],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """For rising `alphas`, the weighted sums of the errors and of their squares: (2, alphas)."""
    leaves, _ = Predictor(tree, table.schema).find_leaves(table, 1)
    changes = np.zeros((len(tree.left), 2))
    rows = _HeldOut(
        leaves[:, 0], targets.astype(np.float64, order="C"), weights, tree.value, changes
    )
    Call(_climb, links, loss, rows, is_long=True)()
    changed = np.flatnonzero((changes[:, 0] != 0) | (changes[:, 1] != 0))
    steps = np.searchsorted(alphas, links.alpha[changed])
    totals = [np.bincount(steps, change, len(alphas)) for change in changes[changed].T]
    return np.cumsum(totals, axis=1, dtype=np.float64)[:, : len(alphas)]


@task
def _climb(_: int, __: int, links: Links, loss: Loss, rows: _HeldOut) -> None:
    """Follow each row from its leaf to the root. A leaf counts as collapsing at alpha 0."""
    for row in range(len(rows.leaves)):
        node, weight, before = rows.leaves[row], rows.weights[row], 0.0
        while node != NONE:
            parent = links.parent[node]
            # A node that goes along with its parent is never a leaf.
            if parent == NONE or links.alpha[parent] > links.alpha[node]:
                error = _measure(loss, rows.values[node], rows.targets[row])
                rows.changes[node, 0] += weight * (error - before)
                rows.changes[node, 1] += weight * (error * error - before * before)
                before = error
            node = parent


@kernel
def _measure(loss: Loss, values: NDArray[np.float64], targets: NDArray[np.float64]) -> float:
    total = 0.0
    for output in range(len(targets)):
        if len(loss.first_slot):
            first = best = loss.first_slot[output]
            for slot in range(first + 1, loss.first_slot[output + 1]):
                best = slot if values[slot] > values[best] else best
            total += best - first != targets[output]
        elif loss.is_poisson:
            target, mean = targets[output] / loss.unit, values[output] / loss.unit
            total += log_score(target, max(mean, 4 * LEAST_ALPHA)) - target + mean
        else:
            total += ((targets[output] - values[output]) / loss.unit) ** 2
    return total / len(targets)
