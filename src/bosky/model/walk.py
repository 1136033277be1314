"""The kernel that takes a block of rows down every tree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.model.forest import Forest
from bosky.model.routes import Routes, key_of
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.vectors import select

# Rows that go down a tree together: enough to overlap their loads, with their keys still in cache.
GROUP_ROWS = 256


class Batch(NamedTuple):
    """The results of one call, and its scratch memory."""

    task_rows: int
    margins: NDArray[np.float64]  # (rows, outputs), to add the trees to; or no rows.
    leaves: NDArray[np.int32]  # (rows, trees), to fill; or no rows.
    # Per worker.
    has_missing: NDArray[np.bool_]  # For each column.
    numbers: NDArray[np.float64]  # One column of a block.
    keys: NDArray[np.int64]  # All slots of a block.
    nodes: NDArray[np.int64]  # Where each row of a group is.
    walking: NDArray[np.int64]  # The rows that have yet to reach a leaf.


@task
def walk_block(
    index: int, worker: int, cells: Cells, forest: Forest, routes: Routes, batch: Batch
) -> None:
    start = index * batch.task_rows
    n_rows = min(batch.task_rows, cells.n_rows - start)
    nodes, walking = batch.nodes[worker], batch.walking[worker]
    _read_keys(cells, start, n_rows, routes, batch, worker)
    for tree in range(len(forest.output)):
        root = forest.first_node[tree]
        steps, values = routes.steps[root:], forest.value[root:]
        for first in range(0, n_rows, GROUP_ROWS):
            keys, count = batch.keys[worker][first:], min(GROUP_ROWS, n_rows - first)
            _walk_in_lockstep(steps, keys, nodes, count, routes.n_lockstep[tree])
            if routes.is_deeper[tree]:
                _walk_to_leaves(forest, routes, tree, keys, nodes, walking, count)
            if len(batch.leaves):
                for row in range(count):
                    batch.leaves[start + first + row, tree] = nodes[row]
            else:
                margins = batch.margins[start + first :]
                _add_leaves(
                    values, nodes[:count], forest.weight[tree], forest.output[tree], margins
                )


@kernel
def _add_leaves(
    values: NDArray[np.float64],
    leaves: NDArray[np.int64],
    weight: float,
    output: int,
    margins: NDArray[np.float64],
) -> None:
    if values.shape[1] == 1:
        for row in range(len(leaves)):
            margins[row, output] += weight * values[leaves[row], 0]
        return
    for row in range(len(leaves)):
        prefetch(values[leaves[row]], 0)
        prefetch(values[leaves[row]], values.shape[1] - 1)
    for row in range(len(leaves)):
        leaf, own = values[leaves[row]], margins[row][output:]
        for part in range(len(leaf)):
            own[part] += weight * leaf[part]


@kernel
def _read_keys(
    cells: Cells, start: int, n_rows: int, routes: Routes, batch: Batch, worker: int
) -> None:
    numbers, keys = batch.numbers[worker][:n_rows], batch.keys[worker]
    for slot in range(len(routes.column)):
        column = routes.column[slot]
        if slot == 0 or column != routes.column[slot - 1]:
            read_column(cells, column, start, numbers)
        is_category, missing_key = routes.is_category[slot], routes.missing_key[slot]
        n_missing = 0
        for row in range(n_rows):
            number = numbers[row]
            is_missing = number != number
            n_missing += is_missing
            key = int(select(is_missing, 0.0, number)) if is_category else key_of(number)
            keys[slot * routes.block_rows + row] = select(is_missing, missing_key, key)
        if n_missing:
            batch.has_missing[worker, column] = True


@kernel
def _step(steps: NDArray[Any], keys: NDArray[np.int64], node: int, row: int) -> int:
    step = steps[node]
    child: int = signed(step.left) + (keys[signed(step.offset) + row] > step.cut)
    return child


@kernel
def _walk_in_lockstep(
    steps: NDArray[Any],
    keys: NDArray[np.int64],
    nodes: NDArray[np.int64],
    n_rows: int,
    n_levels: int,
) -> None:
    """Walk eight rows at once, in registers, so that none waits for another's loads.

    A block has room for a whole last eight. Whatever keys lie there lead to some node.
    """
    for row in range(0, n_rows, 8):
        a = b = c = d = e = f = g = h = 0
        for _ in range(n_levels):
            a, b = _step(steps, keys, a, row), _step(steps, keys, b, row + 1)
            c, d = _step(steps, keys, c, row + 2), _step(steps, keys, d, row + 3)
            e, f = _step(steps, keys, e, row + 4), _step(steps, keys, f, row + 5)
            g, h = _step(steps, keys, g, row + 6), _step(steps, keys, h, row + 7)
        nodes[row], nodes[row + 1], nodes[row + 2], nodes[row + 3] = a, b, c, d
        nodes[row + 4], nodes[row + 5], nodes[row + 6], nodes[row + 7] = e, f, g, h


@kernel
def _walk_to_leaves(
    forest: Forest,
    routes: Routes,
    tree: int,
    keys: NDArray[np.int64],
    nodes: NDArray[np.int64],
    walking: NDArray[np.int64],
    n_rows: int,
) -> None:
    """Move rows down a level at a time, dropping those that arrive: each pays for its own path."""
    has_sets, root = routes.has_sets[tree], forest.first_node[tree]
    steps = routes.steps[root:]
    for row in range(n_rows):
        walking[row] = row
    while n_rows:
        n_kept = 0
        for i in range(n_rows):
            row = walking[i]
            node = nodes[row]
            child = _step(steps, keys, node, row)
            if has_sets:
                child -= _is_in_set(forest, root + node, keys[signed(steps[node].offset) + row])
            prefetch(steps, child)
            nodes[row] = child
            walking[n_kept] = row
            n_kept += child != node
        n_rows = n_kept


@kernel
def _is_in_set(forest: Forest, node: int, key: int) -> int:
    """1 if the node has a category set that holds the key, or else 0; with no branch."""
    first = forest.first_word[node]
    is_covered = np.uint64(key >> 6) < np.uint64(forest.first_word[node + 1] - first)
    word = np.int64(forest.words[select(is_covered, first + (key >> 6), 0)])
    return int((word >> (key & 63)) & is_covered)
