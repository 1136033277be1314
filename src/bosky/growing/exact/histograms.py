"""A node's sums by bucket, for targets that are one number.

A bucket has four: its rows, their weight Σ w, their amount Σ w d and their squares Σ w d², where d
is a target's distance from the histogram's origin.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.buckets import STRIDE, Buckets
from bosky.growing.exact.criteria import FIRST_SLOT
from bosky.growing.exact.nodes import NONE, Tree
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.quads import QUAD, add_quad

SQUARES = FIRST_SLOT + 1
GROUP = 4  # Columns whose histograms are filled together, in the first-level cache.
# A node with less than this share of an ancestor's loss or weight would be lost in its rounding.
LEAST_SHARE = 1e-3


@kernel
def fill_histogram(tree: Tree, buckets: Buckets, index: int) -> None:
    """Before a node is searched. Only the smaller of two children is summed from its rows."""
    state, node = tree.state[0], tree.nodes[index]
    if node.histogram == NONE and index:
        sibling = tree.nodes[index + 1 if index & 1 else index - 1]
        is_smaller = node.stop - node.start <= sibling.stop - sibling.start
        smaller, larger = (node, sibling) if is_smaller else (sibling, node)
        smaller.histogram, state.n_histograms = state.n_histograms, state.n_histograms + 1
        larger.histogram = tree.nodes[node.parent].histogram
        buckets.scales[smaller.histogram] = buckets.scales[larger.histogram]
        _sum_rows(tree, buckets, smaller)
        _subtract(buckets, buckets.sums[larger.histogram], buckets.sums[smaller.histogram])
    elif node.histogram == NONE:
        node.histogram, state.n_histograms = 0, 1
    scale = buckets.scales[node.histogram]
    if index == 0 or min(node.loss / scale.loss, node.weight / scale.weight) < LEAST_SHARE:
        scale.origin, scale.loss, scale.weight = node.mean, node.loss, node.weight
        _sum_rows(tree, buckets, node)


@kernel
def _sum_rows(tree: Tree, buckets: Buckets, node: Any) -> None:
    rows, origin = tree.rows[node.start : node.stop], buckets.scales[node.histogram].origin
    weights, values = tree.weights[node.start :], tree.values[0][node.start :]
    n_positions = len(buckets.codes)
    for first in range(0, n_positions, GROUP):
        sums, codes = buckets.sums[node.histogram, first * STRIDE :], buckets.codes[first:]
        n_columns = min(GROUP, n_positions - first)
        for column in range(n_columns):
            for i in range(QUAD * buckets.n_buckets[first + column]):
                sums[column * STRIDE + i] = 0.0
        for i in range(len(rows)):
            row = rows[i]
            weight, distance = weights[i], values[i] - origin
            amounts = 1.0, weight, weight * distance, weight * distance * distance
            for column in range(GROUP):
                if column < n_columns:
                    add_quad(sums, column * STRIDE + QUAD * signed(codes[column, row]), amounts)


@kernel
def _subtract(buckets: Buckets, whole: NDArray[np.float64], part: NDArray[np.float64]) -> None:
    for position in range(len(buckets.codes)):
        for i in range(position * STRIDE, position * STRIDE + QUAD * buckets.n_buckets[position]):
            whole[i] -= part[i]
