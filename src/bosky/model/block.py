"""The kernel that reads a block of rows and takes it down every tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells
from bosky.data.derived import MAX_SOURCES
from bosky.data.formulas import Formulas, read_input
from bosky.model.crowns import RUN_TREES, Crowns
from bosky.model.routes import LOWEST_KEY, Routes, keys_of
from bosky.model.sweep import GROUP_ROWS, rank_of, sets_of, sweep
from bosky.model.walk import place_of, prefetch_tree, walk
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import prefetch, reinterpret
from bosky.runtime.vectors import LANES, load, select, store

_FEW_ROWS = 4  # Up to here, a row's trees are walked together, in place of a tree's rows.


class Plan(NamedTuple):
    formulas: Formulas
    routes: Routes
    crowns: Crowns  # Of every tree, or of none.


class Batch(NamedTuple):
    """The results of one call, and its scratch memory."""

    n_rows: NDArray[np.int64]  # One number, which can change between calls.
    block_rows: int
    dense: NDArray[np.int64]  # The inputs that are read from the cells.
    is_watched: NDArray[np.bool_]  # For each input.
    alarm: NDArray[np.int64]  # One number, set if a watched input has a missing value.
    base: NDArray[np.float64]  # For each output, to start the margins at; or empty.
    margins: NDArray[np.float64]  # (rows, outputs), to add the trees to; or no rows.
    leaves: NDArray[np.int32]  # (rows, trees), to fill; or no rows.
    # Per worker.
    n_missing: NDArray[np.int64]  # For each input.
    numbers: NDArray[np.float64]  # (MAX_SOURCES + 1, GROUP_ROWS)
    keys: NDArray[np.int64]  # All slots of a block.
    strips: NDArray[np.uint8]  # For each group of a block, its strips and a run's positions.
    walkers: NDArray[np.int64]  # (2, GROUP_ROWS): the node of each, and those still walking.


@task
def predict_block(index: int, worker: int, cells: Cells, plan: Plan, batch: Batch) -> None:
    start = index * batch.block_rows
    n_rows = min(batch.block_rows, batch.n_rows[0] - start)
    for first in range(0, n_rows, GROUP_ROWS):
        _read_group(cells, plan, batch, worker, start, first, min(GROUP_ROWS, n_rows - first))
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
def byte_place_of(crowns: Crowns, row: int) -> int:
    """Where a row's byte of the first strip lies."""
    within = row & (GROUP_ROWS - 1)
    return (row - within) * (len(crowns.strips) + RUN_TREES) + within


@kernel
def _read_group(
    cells: Cells, plan: Plan, batch: Batch, worker: int, start: int, first: int, n_rows: int
) -> None:
    routes, crowns = plan.routes, plan.crowns
    numbers, keys = batch.numbers[worker, MAX_SOURCES], batch.keys[worker]
    if crowns.needs_keys:
        for row in range(first, first + n_rows, LANES):
            store(keys, place_of(routes, row), LOWEST_KEY)
    for i in range(len(batch.dense)):
        input = batch.dense[i]
        column = routes.column[input]
        read_input(cells, plan.formulas, column, start + first, n_rows, batch.numbers[worker])
        n_missing = 0
        for row in range(n_rows):
            n_missing += numbers[row] != numbers[row]
        batch.n_missing[worker, input] += n_missing
        if n_missing * batch.is_watched[input]:
            batch.alarm[0] = 1
        if crowns.needs_keys:
            for slot in range(routes.first_slot[input], routes.first_slot[input + 1]):
                is_category, missing_key = routes.is_category[input], routes.missing_key[slot]
                for row in range(0, n_rows, LANES):
                    found = keys_of(load(numbers, row), is_category, missing_key)
                    store(keys, place_of(routes, first + row) + slot * LANES, found)
        if len(crowns.strips):
            _fill_strips(crowns, batch, worker, input, first, numbers[:n_rows], n_missing)


@kernel
def _fill_strips(
    crowns: Crowns,
    batch: Batch,
    worker: int,
    input: int,
    first: int,
    numbers: NDArray[np.float64],
    n_missing: int,
) -> None:
    strips, page = batch.strips[worker][byte_place_of(crowns, first) :], -1
    for index in range(crowns.first_strip[input], crowns.first_strip[input + 1]):
        strip, out = crowns.strips[index], strips[index * GROUP_ROWS :]
        size, missing = strip.size, strip.missing
        if strip.is_sets:
            sets = crowns.sets[strip.first :]
            for row in range(len(numbers)):
                out[row] = sets_of(sets, size, numbers[row])
        elif strip.first == page:  # The strip before this one differs only in its missing values.
            before = strips[(index - 1) * GROUP_ROWS :]
            for row in range(len(numbers)):
                out[row] = before[row]
        else:
            edges, page = crowns.edges[strip.first :], strip.first
            for row in range(len(numbers)):
                out[row] = rank_of(edges, size, numbers[row])
        if n_missing:
            for row in range(len(numbers)):
                out[row] = select(numbers[row] == numbers[row], out[row], missing)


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
