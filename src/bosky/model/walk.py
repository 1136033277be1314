"""The kernel that takes a block of rows down every tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.model.forest import Forest
from bosky.model.routes import HIGHEST_KEY, Routes
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.vectors import select


class Batch(NamedTuple):
    """The results of one call, and its scratch memory."""

    task_rows: int
    margins: NDArray[np.float64]  # (rows, outputs), to add the trees to; or no rows.
    leaves: NDArray[np.int32]  # (rows, trees), to fill; or no rows.
    # Per worker.
    has_missing: NDArray[np.bool_]  # For each column.
    numbers: NDArray[np.float64]  # One column of a block.
    keys: NDArray[np.int64]  # All slots of a block.
    nodes: NDArray[np.int64]  # Where each row is.
    walking: NDArray[np.int64]  # The rows that have yet to reach a leaf.


@task
def walk_block(
    index: int, worker: int, cells: Cells, forest: Forest, routes: Routes, batch: Batch
) -> None:
    start = index * batch.task_rows
    n_rows = min(batch.task_rows, cells.n_rows - start)
    keys, nodes = batch.keys[worker], batch.nodes[worker]
    _read_keys(cells, start, n_rows, routes, batch, worker)
    for tree in range(len(forest.output)):
        root = forest.first_node[tree]
        _walk_in_lockstep(routes, keys, nodes, n_rows, root, routes.n_lockstep[tree])
        if routes.is_deeper[tree]:
            _walk_to_leaves(forest, routes, tree, keys, nodes, batch.walking[worker], n_rows)
        if len(batch.leaves):
            for row in range(n_rows):
                batch.leaves[start + row, tree] = nodes[row] - root
        else:
            weight, output = forest.weight[tree], forest.output[tree]
            for part in range(forest.value.shape[1]):
                for row in range(n_rows):
                    value = forest.value[nodes[row], part]
                    batch.margins[start + row, output + part] += weight * value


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
            if is_category:
                key = int(select(is_missing, 0.0, number))
            else:
                magnitude = reinterpret(number, np.int64) & HIGHEST_KEY
                key = select(number < 0, -magnitude, magnitude)
            keys[slot * routes.block_rows + row] = select(is_missing, missing_key, key)
        if n_missing:
            batch.has_missing[worker, column] = True


@kernel
def _step(routes: Routes, keys: NDArray[np.int64], node: int, row: int) -> int:
    child: int = routes.left[node] + (keys[routes.offset[node] + row] > routes.cut[node])
    return child


@kernel
def _walk_in_lockstep(
    routes: Routes,
    keys: NDArray[np.int64],
    nodes: NDArray[np.int64],
    n_rows: int,
    root: int,
    n_levels: int,
) -> None:
    """Walk eight rows at once, in registers, so that none waits for another's loads.

    A block has room for a whole last eight. Whatever keys lie there lead to some node.
    """
    for row in range(0, n_rows, 8):
        a = b = c = d = e = f = g = h = root
        for _ in range(n_levels):
            a, b = _step(routes, keys, a, row), _step(routes, keys, b, row + 1)
            c, d = _step(routes, keys, c, row + 2), _step(routes, keys, d, row + 3)
            e, f = _step(routes, keys, e, row + 4), _step(routes, keys, f, row + 5)
            g, h = _step(routes, keys, g, row + 6), _step(routes, keys, h, row + 7)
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
    has_sets = routes.has_sets[tree]
    for row in range(n_rows):
        walking[row] = row
    while n_rows:
        n_kept = 0
        for i in range(n_rows):
            row = walking[i]
            node = nodes[row]
            child = _step(routes, keys, node, row)
            if has_sets:
                child -= _is_in_set(forest, node, keys[routes.offset[node] + row])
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
