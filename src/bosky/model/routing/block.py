"""The kernel that reads a block of rows and takes it down every tree."""

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells
from bosky.model.routing.batch import Batch, Plan
from bosky.model.routing.crowns import RUN_TREES, Crowns
from bosky.model.routing.filling import byte_place_of, read_group
from bosky.model.routing.routes import Routes
from bosky.model.routing.sweep import GROUP_ROWS, sweep
from bosky.model.routing.walk import place_of, prefetch_tree, walk
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import prefetch, reinterpret

_FEW_ROWS = 4  # Up to here, a row's trees are walked together, in place of a tree's rows.


@task
def predict_block(index: int, worker: int, cells: Cells, plan: Plan, batch: Batch) -> None:
    start = index * batch.block_rows
    n_rows = min(batch.block_rows, batch.n_rows[0] - start)
    for first in range(0, n_rows, GROUP_ROWS):
        read_group(cells, plan, batch, worker, start, first, min(GROUP_ROWS, n_rows - first))
    if len(batch.base):
        for row in range(start, start + n_rows):
            for output in range(len(batch.base)):
                batch.margins[row, output] = batch.base[output]
    if n_rows <= _FEW_ROWS and plan.crowns.needs_keys:
        for row in range(n_rows):
            _route_row(plan.routes, batch, worker, start, row)
        return
    for tree in range(len(plan.routes.forest.output)):
        for first in range(0, n_rows, GROUP_ROWS):
            if plan.crowns.needs_keys:
                prefetch_tree(plan.routes, tree + 1, first, n_rows)
            _route_group(plan, batch, worker, tree, start, first, min(GROUP_ROWS, n_rows - first))


@kernel
def _route_group(
    plan: Plan, batch: Batch, worker: int, tree: int, start: int, first: int, n_rows: int
) -> None:
    routes, crowns, forest = plan.routes, plan.crowns, plan.routes.forest
    nodes = batch.walkers[worker, 0]
    root, output, n_levels = forest.first_node[tree], forest.output[tree], 0
    margins = batch.margins[start + first :]
    if len(crowns.is_whole):
        strips = batch.strips[worker][byte_place_of(crowns, first) :]
        run, own = strips[len(crowns.strips) * GROUP_ROWS :], crowns.first_position[tree]
        positions = run[(tree & (RUN_TREES - 1)) * GROUP_ROWS :]
        if routes.has_sets[tree]:  # Compiled twice, since most trees need no masks.
            sweep(crowns, tree, strips, positions, True)
        else:
            sweep(crowns, tree, strips, positions, False)
        if crowns.is_whole[tree] and len(margins) and forest.value.shape[1] == 1:
            if not crowns.is_joined[tree]:
                _add_trees(crowns, tree, 1, positions, margins, output, n_rows)
            elif tree & (RUN_TREES - 1) == RUN_TREES - 1:
                _add_trees(crowns, tree + 1 - RUN_TREES, RUN_TREES, run, margins, output, n_rows)
            return
        for row in range(n_rows):
            nodes[row] = crowns.node[own + positions[row]]
        n_levels = routes.depth[tree] if crowns.is_whole[tree] else crowns.n_levels[tree]
    else:
        for row in range(n_rows):
            nodes[row] = root

    if n_levels < routes.depth[tree]:
        keys = batch.keys[worker][place_of(routes, first) :]
        walk(routes, tree, keys, batch.walkers[worker], n_rows, n_levels, 1)

    if len(batch.leaves):
        for row in range(n_rows):
            batch.leaves[start + first + row, tree] = nodes[row] - root
        return
    if forest.value.shape[1] > 1:
        for row in range(n_rows):
            prefetch(forest.value[nodes[row]], 1)
            prefetch(forest.value[nodes[row]], forest.value.shape[1] - 1)
    for row in range(n_rows):
        _add_leaf(routes, nodes[row], forest.weight[tree], margins[row][output:])


@kernel
def _add_trees(
    crowns: Crowns,
    tree: int,
    n_trees: int,
    positions: NDArray[np.uint8],
    margins: NDArray[np.float64],
    output: int,
    n_rows: int,
) -> None:
    """Add one tree, or a run of four in order, for which a margin is loaded and stored once."""
    worth, first = crowns.worth, crowns.first_position[tree:]
    a = b = c = d = worth[first[0] :]
    if n_trees > 1:
        b, c, d = worth[first[1] :], worth[first[2] :], worth[first[3] :]
    for row in range(n_rows):
        margin = margins[row, output] + a[positions[row]]
        if n_trees > 1:
            margin += b[positions[GROUP_ROWS + row]]
            margin += c[positions[2 * GROUP_ROWS + row]]
            margin += d[positions[3 * GROUP_ROWS + row]]
        margins[row, output] = margin


@kernel
def _route_row(routes: Routes, batch: Batch, worker: int, start: int, row: int) -> None:
    forest, nodes = routes.forest, batch.walkers[worker, 0]
    n_trees = len(forest.output)
    for first in range(0, n_trees, GROUP_ROWS):
        count = min(GROUP_ROWS, n_trees - first)
        for i in range(count):
            nodes[i] = forest.first_node[first + i]
        walk(routes, n_trees, batch.keys[worker][row:], batch.walkers[worker], count, 0, 0)
        if batch.margins.shape[1] == 1:  # The sum can stay in a register.
            margin = batch.margins[start + row, 0]
            for i in range(count):
                margin += reinterpret(routes.steps[nodes[i]].cut, np.float64)
            batch.margins[start + row, 0] = margin
            continue
        for tree in range(first, first + count):
            leaf = nodes[tree - first]
            if len(batch.leaves):
                batch.leaves[start + row, tree] = leaf - forest.first_node[tree]
            else:
                margins = batch.margins[start + row][forest.output[tree] :]
                _add_leaf(routes, leaf, forest.weight[tree], margins)


@kernel
def _add_leaf(routes: Routes, leaf: int, weight: float, margins: NDArray[np.float64]) -> None:
    margins[0] += reinterpret(routes.steps[leaf].cut, np.float64)
    for part in range(1, routes.forest.value.shape[1]):
        margins[part] += weight * routes.forest.value[leaf, part]
