"""The kernel that takes a block of rows over every split of the trees of one output."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.model.explain.soft_splits import (
    Path,
    credit_pairs,
    divide_rows,
    pass_down,
    pass_up,
    route,
)
from bosky.model.explain.survey import Survey, left_share
from bosky.model.forest import Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.vectors import LANES, load, store


class Sweep(NamedTuple):
    first_tree: int
    end_tree: int
    has_pairs: bool
    # (rows, outputs, columns + 1, columns + 1) to add to. Without pairs, the last axis is 1 long.
    result: NDArray[np.float64]
    # (workers, slots, slots, rows). Without pairs, the third axis is 1 long. With them, each
    # feature's whole value is gathered on the diagonal.
    credits: NDArray[np.float64]


@task
def sweep_block(
    index: int, worker: int, cells: Cells, forest: Forest, survey: Survey, path: Path, sweep: Sweep
) -> None:
    credits, n_outputs = sweep.credits[worker], sweep.result.shape[1]
    start, output = index // n_outputs * credits.shape[2], index % n_outputs
    n_rows = min(credits.shape[2], cells.n_rows - start)
    for slot in range(len(credits)):
        read_column(cells, survey.feature[slot], start, path.numbers[worker, slot][:n_rows])
    for at in range(0, credits.size, LANES):
        store(credits, at, 0.0)
    n_lanes = (n_rows + LANES - 1) // LANES * LANES  # The spare ones hold the cells of other rows.

    for tree in range(sweep.first_tree, sweep.end_tree):
        part = output - forest.output[tree]
        if 0 <= part < forest.value.shape[1] and _varies(survey, forest.first_node[tree], part):
            for first in range(0, survey.n_points[tree], LANES):
                _sweep_tree(forest, survey, path, sweep, worker, tree, part, first, n_lanes)

    if sweep.has_pairs:
        _share_out_pairs(credits)
    _pay_sources(survey, sweep, credits, start, n_rows, output)


@kernel
def _varies(survey: Survey, node: int, part: int) -> bool:
    return bool(survey.plateau[node, part] != survey.plateau[node, part])


@kernel
def _sweep_tree(
    forest: Forest,
    survey: Survey,
    path: Path,
    sweep: Sweep,
    worker: int,
    tree: int,
    part: int,
    first: int,
    n_rows: int,
) -> None:
    """Go depth first through one tree, for a vector of its points from `first` on."""
    splits, last_edge, kept = path.splits[worker], path.last_edge[worker], path.kept[worker]
    root, n_points = forest.first_node[tree], min(LANES, survey.n_points[tree] - first)
    t = load(survey.points, survey.first_point[tree] + first)
    weights = load(survey.weights, survey.first_point[tree] + first) * forest.weight[tree]
    level, splits[0].node, splits[0].next_side = 0, root, 0
    while level >= 0:
        split = splits[level]
        side, left = split.next_side, root + forest.left[split.node]
        split.next_side += 1
        if side == 0:
            split.slot = slot = survey.slot[forest.feature[split.node]]
            split.earlier, split.share = last_edge[slot], left_share(forest, left)
            z = kept[split.earlier]
            inverse = 1.0 / (t + (1.0 - t) * z)
            store(path.known[worker, level], 0, t * inverse)
            store(path.rate[worker, level], 0, z * inverse * inverse * weights)
            route(forest, split.node, path.numbers[worker, slot], path.pull[worker, level], n_rows)
            divide_rows(path, worker, level, n_rows)

        edge = 2 * level + 2 + side
        if side == 2:
            credits = sweep.credits[worker, split.slot]
            pass_up(path, worker, level, credits[split.slot * sweep.has_pairs], n_rows, n_points)
            if sweep.has_pairs:
                credit_pairs(path, worker, level, t, credits, n_rows, n_points)
            last_edge[split.slot] = split.earlier
            level -= 1
        elif _varies(survey, left + side, part):
            share = 1 - split.share if side else split.share
            kept[edge] = z = kept[split.earlier] * share
            if sweep.has_pairs:
                store(path.slope[worker, edge], 0, (1.0 - z) / (t + (1.0 - t) * z))
            pass_down(path, worker, level, share, 1.0 - 2 * side, n_rows, n_points)
            last_edge[split.slot] = edge
            level += 1
            splits[level].node, splits[level].edge, splits[level].next_side = left + side, edge, 0
        else:
            store(path.mean[worker, edge], 0, survey.plateau[left + side, part])
            path.mean_step[worker, edge] = 0


@kernel
def _share_out_pairs(credits: Any) -> None:
    """Give each side of a pair half of it. What is left of a value is its main effect."""
    for i in range(len(credits)):
        for j in range(i):
            for row in range(0, credits.shape[2], LANES):
                half = (load(credits[i, j], row) + load(credits[j, i], row)) * 0.5
                store(credits[i, j], row, half)
                store(credits[j, i], row, half)
                store(credits[i, i], row, load(credits[i, i], row) - half)
                store(credits[j, j], row, load(credits[j, j], row) - half)


@kernel
def _pay_sources(
    survey: Survey, sweep: Sweep, credits: Any, start: int, n_rows: int, output: int
) -> None:
    slot, column, share = survey.sources.position, survey.sources.column, survey.sources.share
    for row in range(n_rows):
        for i in range(len(slot)):
            own, result = credits[slot[i]], sweep.result[start + row, output, column[i]]
            if sweep.has_pairs:
                for j in range(len(slot)):
                    result[column[j]] += share[i] * share[j] * own[slot[j], row]
            else:
                result[0] += share[i] * own[0, row]
