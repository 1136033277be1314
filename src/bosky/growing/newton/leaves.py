"""Sends each row to its leaf, sums the leaves at full precision, and moves the margins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.nodes import Tree
from bosky.growing.newton.rows import PREFETCH_ROWS, SAMPLED, START, STOP, Rows, prepare_bins
from bosky.growing.newton.sums import split_remainders, widen
from bosky.objectives.gradients import Gradients
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import prefetch, signed

GRADIENT, HESSIAN = 0, 1


class Leaves(NamedTuple):
    """Leaves go by their place in the finished tree."""

    of_row: NDArray[np.int32]  # Takes the memory of the remainders, as each is read.
    remainders: NDArray[np.int64]  # (workers, places, GRADIENT or HESSIAN); zero between trees.
    values: NDArray[np.float64]


def new_leaves(rows: Rows, capacity: int, n_threads: int) -> Leaves:
    return Leaves(rows.remainders, np.zeros((n_threads, capacity, 2), np.int64), np.empty(capacity))


@task
def find_leaves(block: int, worker: int, leaves: Leaves, rows: Rows, tree: Tree) -> None:
    first = rows.first_row[block]
    remainders, leaf_of = rows.remainders[first:], leaves.of_row[first:]
    for position in range(tree.state[0].n_tips):
        tip = tree.tips[position]
        node = tree.nodes[tip]
        for kind in range(2):
            span = rows.spans[block, kind, tip]
            onwards = rows.order[node.depth & 1][first + span[START] :]
            order = onwards[: span[STOP] - span[START]]
            total = left_total = 0
            if node.is_accepted:  # A last split, whose children needed no rows of their own.
                bins = rows.bins[rows.features.row[node.feature]][first:]
                prepare_bins(rows, block, node, order, bins)
                goes_left = tree.goes_left[tip]
                left, right = tree.nodes[node.left].place, tree.nodes[node.left + 1].place
                for i in range(len(order)):
                    row, ahead = order[i], onwards[i + PREFETCH_ROWS]
                    prefetch(bins, ahead)
                    prefetch(remainders, ahead)
                    is_left, remainder = signed(goes_left[bins[row]]), widen(remainders[row])
                    total, left_total = total + remainder, left_total + is_left * remainder
                    leaf_of[row] = right - is_left
            else:
                left = right = node.place
                for i in range(len(order)):
                    total += widen(remainders[order[i]])
                    leaf_of[order[i]] = right
            if kind == SAMPLED:
                _add_remainders(leaves.remainders[worker, left], left_total)
                _add_remainders(leaves.remainders[worker, right], total - left_total)


@kernel
def _add_remainders(sums: NDArray[np.int64], total: int) -> None:
    gradient, hessian = split_remainders(total)
    sums[GRADIENT] += gradient
    sums[HESSIAN] += hessian


@task
def add_to_margins(block: int, _: int, leaves: Leaves, rows: Rows, gradients: Gradients) -> None:
    margins = gradients.margins[gradients.output[0]]
    for row in range(rows.first_row[block], rows.first_row[block + 1]):
        margins[row] += leaves.values[np.uint32(leaves.of_row[row])]
