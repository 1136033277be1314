"""Grows a tree by the best of one random cut in each column that a node draws."""

from typing import Any

from bosky.growing.exact.criteria import Targets
from bosky.growing.exact.draws import draw_runs, drop_run
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NONE, Tree
from bosky.growing.exact.random_cuts import Batch, list_columns
from bosky.growing.exact.random_dense import DenseWork, try_dense_cuts
from bosky.growing.exact.random_sparse import SparseWork, index_entries, try_sparse_cuts
from bosky.growing.exact.steps import end_search, split, start_search, take_next
from bosky.runtime.compiler import kernel, task
from bosky.runtime.lanes import highest_bit
from bosky.runtime.vectors import LANES


@task
def grow_dense_at_random(
    _: int, __: int, targets: Targets, tree: Tree, limits: Limits, batch: Batch, work: DenseWork
) -> int:
    return _grow(targets, tree, limits, batch, work, None)


@task
def grow_sparse_at_random(
    _: int, __: int, targets: Targets, tree: Tree, limits: Limits, batch: Batch, work: SparseWork
) -> int:
    return _grow(targets, tree, limits, batch, None, work)


@kernel
def _grow(
    targets: Targets,
    tree: Tree,
    limits: Limits,
    batch: Batch,
    dense: DenseWork | None,
    sparse: SparseWork | None,
) -> int:
    """Go on from the last call, and return why it stopped. Numba drops the code for a None."""
    while True:
        index = take_next(tree, limits)
        if index < 0:
            return index
        node = tree.nodes[index]
        if node.n_runs == NONE:
            node.n_runs = tree.n_columns
            for column in range(tree.n_columns):
                tree.runs[column].column = column
        if not node.is_searched:
            start_search(targets, tree, node)
            if sparse is not None:
                index_entries(sparse, tree, limits, node)
            n_drawn, n_searched, n_live = 0, 0, node.n_runs
            while True:
                count, n_drawn = draw_runs(tree, limits, node, n_searched, LANES, n_live, n_drawn)
                if count == 0:
                    break
                columns, varied = list_columns(tree, node.first_run + n_searched, count), 0
                if dense is not None:
                    varied = try_dense_cuts(dense, batch, targets, tree, index, columns, count)
                if sparse is not None:
                    varied = try_sparse_cuts(sparse, batch, targets, tree, index, columns, count)
                n_searched, n_live = _drop_constant(tree, node, n_searched, count, varied, n_live)
                if node.gain >= node.loss:  # Both children are pure.
                    break
            if not end_search(targets, tree, limits, index, n_live):
                continue
        split(targets, tree, limits, index)


@kernel
def _drop_constant(
    tree: Tree, node: Any, first: int, count: int, varied: int, n_live: int
) -> tuple[int, int]:
    """Of the runs just tried. Return how many are then searched, and how many live."""
    stop, constant = first + count, ~varied & (1 << count) - 1
    while constant:
        lane = highest_bit(constant)
        stop, n_live, constant = stop - 1, n_live - 1, constant ^ 1 << lane
        drop_run(tree, node, first + lane, stop, n_live)
    return stop, n_live
