"""Sends each row to its leaf, sums the leaves at full precision, and moves the margins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.nodes import Tree
from bosky.growing.rows import START, STOP, Rows
from bosky.growing.sums import FINE_STEPS
from bosky.objectives.gradients import Gradients
from bosky.runtime.compiler import task

GRADIENT, HESSIAN = 0, 1


class Leaves(NamedTuple):
    """Leaves go by their place in the finished tree."""

    of_row: NDArray[np.int32]
    sums: NDArray[np.int64]  # (workers, places, GRADIENT or HESSIAN); zero between trees.
    values: NDArray[np.float64]


def new_leaves(n_rows: int, capacity: int, n_threads: int) -> Leaves:
    sums = np.zeros((n_threads, capacity, 2), np.int64)
    return Leaves(np.empty(n_rows, np.int32), sums, np.empty(capacity))


@task
def find_leaves(
    block: int, worker: int, leaves: Leaves, rows: Rows, tree: Tree, gradients: Gradients
) -> None:
    first, stop, state = rows.first_row[block], rows.first_row[block + 1], tree.state[0]
    leaf_of = leaves.of_row[first:stop]
    for position in range(state.n_tips):
        tip = tree.tips[position]
        node = tree.nodes[tip]
        for kind in range(2):
            span = rows.spans[block, kind, tip]
            order = rows.order[node.depth & 1][first + span[START] : first + span[STOP]]
            if node.is_accepted:  # A last split, whose children needed no rows of their own.
                bins, goes_left = rows.bins[node.feature][first:], tree.goes_left[tip]
                right = tree.nodes[node.left + 1].place
                for i in range(len(order)):
                    leaf_of[order[i]] = right - goes_left[bins[order[i]]]
            else:
                place = node.place
                for i in range(len(order)):
                    leaf_of[order[i]] = place

    if block < rows.n_training_blocks:
        gradient, hessian = gradients.gradient[first:], gradients.hessian[first:]
        gradient_scale = state.gradient_scale * FINE_STEPS
        hessian_scale = state.hessian_scale * FINE_STEPS
        sums = leaves.sums[worker]
        for i in range(len(leaf_of)):
            leaf = leaf_of[i]
            sums[leaf, GRADIENT] += np.int64(gradient[i] * gradient_scale)
            sums[leaf, HESSIAN] += np.int64(hessian[i] * hessian_scale)


@task
def add_to_margins(block: int, _: int, leaves: Leaves, rows: Rows, gradients: Gradients) -> None:
    margins = gradients.margins[gradients.output[0]]
    for row in range(rows.first_row[block], rows.first_row[block + 1]):
        margins[row] += leaves.values[leaves.of_row[row]]
