"""The kernel that takes a block of rows over every split of the trees of one output."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells
from bosky.data.derived import MAX_SOURCES
from bosky.data.formulas import read_input
from bosky.model.explain.quadrature import Rules
from bosky.model.explain.soft_splits import (
    Path,
    credit_pair,
    divide_rows,
    pass_down,
    pass_twig,
    pass_up,
    route,
    start_means,
    weigh_edge,
    weigh_points,
)
from bosky.model.explain.survey import Survey, share_of
from bosky.model.forest import Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.vectors import LANES, load, store

PASS_POINTS = 8  # Vectors of points that go through a tree together.


class Sweep(NamedTuple):
    first_tree: int
    end_tree: int
    has_pairs: bool
    # In a vector. If they are fewer than its lanes, each has several, which differ in their point.
    n_abreast: int
    # (rows, outputs, columns + 1, columns + 1) to add to. Without pairs, the last axis is 1 long.
    result: NDArray[np.float64]
    operands: NDArray[np.float64]  # (workers, MAX_SOURCES + 1, rows), for reading one feature.
    numbers: NDArray[np.float64]  # (workers, slots, rows)
    # (workers, slots, slots, rows). Without pairs, the third axis is 1 long. With them, each
    # feature's whole value is gathered on the diagonal.
    credits: NDArray[np.float64]


@task
def sweep_block(
    index: int,
    worker: int,
    cells: Cells,
    forest: Forest,
    survey: Survey,
    rules: Rules,
    path: Path,
    sweep: Sweep,
) -> None:
    numbers, credits, n_outputs = sweep.numbers[worker], sweep.credits[worker], len(survey.expected)
    start, output = index // n_outputs * numbers.shape[1], index % n_outputs
    n_rows = min(numbers.shape[1], cells.n_rows - start)
    n_lanes, operands = (n_rows + LANES - 1) // LANES * LANES, sweep.operands[worker]
    is_packed = sweep.n_abreast < LANES
    spread = sweep.n_abreast - 1 if is_packed else -1
    for slot in range(len(numbers)):
        read_input(cells, survey.formulas, survey.feature[slot], start, n_rows, operands)
        for row in range(n_lanes):  # Spare lanes repeat the last row.
            numbers[slot, row] = operands[MAX_SOURCES, min(row & spread, n_rows - 1)]
    for at in range(0, credits.size, LANES):
        store(credits, at, 0.0)

    for tree in range(sweep.first_tree, sweep.end_tree):
        part, first = output - forest.output[tree], rules.first_vector[tree]
        if 0 <= part < forest.value.shape[1]:
            n_vectors = rules.n_vectors[tree]
            step = 1 if is_packed and n_vectors <= 2 else PASS_POINTS
            for done in range(0, n_vectors, step):
                n_points = min(step, n_vectors - done)
                job = (
                    worker,
                    tree,
                    part,
                    rules.points[first + done :],
                    rules.weights[first + done :],
                )
                if n_lanes * n_points == LANES:  # Constant sizes leave the compiled code no loops.
                    _sweep_tree(forest, survey, path, sweep, job, LANES, 1)
                else:
                    _sweep_tree(forest, survey, path, sweep, job, n_lanes, n_points)

    if sweep.has_pairs:
        _share_out_pairs(credits)
    if is_packed:
        for own in range(credits.shape[0]):
            for other in range(credits.shape[1]):
                for lane in range(sweep.n_abreast, LANES):
                    credits[own, other, lane & spread] += credits[own, other, lane]
    _pay_sources(survey, sweep, credits, start, n_rows, output)


@kernel
def _sweep_tree(
    forest: Forest, survey: Survey, path: Path, sweep: Sweep, job: Any, n_rows: int, n_points: int
) -> None:
    """Open each split on the way down, and close it once all those below it are closed."""
    worker, tree, part, points, weights = job
    top = worker * (len(path.split) // len(sweep.numbers))  # The root's level.
    numbers, credits, splits = sweep.numbers[worker], sweep.credits[worker], survey.splits
    index, end, level = survey.first_split[tree], survey.first_split[tree + 1], top - 1
    weight = forest.weight[tree]
    falling = path.slope[2 * top]  # The root's edge has no slope of its own.
    for at in range(0, n_points * LANES, LANES):
        store(falling, at, 1.0 / (load(points, at) - 1.0))
    for at in range(0, n_rows * n_points, LANES):
        store(path.reach[top], at, 1.0)
    while index < end:
        split = splits[index]
        if survey.plateau[split.node, part] == survey.plateau[split.node, part]:
            index += split.n_below  # Leaves that all have one value are as good as one leaf.
        else:
            weigh_points(path, level + 1, split.kept, points, weights, weight, n_points)
            route(forest, split, numbers[split.slot], path.pull[level + 1], n_rows)
            left, right = survey.plateau[split.left, part], survey.plateau[split.left + 1, part]
            edge, earlier, above = 2 * top + split.edge, 2 * top + split.earlier, 1.0
            if level >= top:
                above = share_of(splits[path.split[level]], edge)
            if split.n_below == 1 and level >= top and not sweep.has_pairs:
                twig = edge, earlier, above, split.share, left, right
                pass_twig(path, level, twig, credits[split.slot, 0], n_rows, n_points)
            else:
                if level >= top:
                    pass_down(path, level, above, edge, n_rows, n_points)
                    if sweep.has_pairs:
                        kept = splits[path.split[level]].kept * above
                        weigh_edge(path, edge, kept, points, n_points)
                level += 1
                path.split[level], path.is_followed[earlier] = index, 1
                divide_rows(path, level, earlier, split.share, n_rows)
                start_means(path, level, left, right)
            index += 1

        next_level = top + splits[index].level if index < end else top
        while level >= next_level:
            split = splits[path.split[level]]
            own = credits[split.slot]
            credit = own[split.slot * sweep.has_pairs]
            pass_up(path, level, 2 * top + split.edge, split.share, credit, n_rows, n_points)
            for above in range(top, level if sweep.has_pairs else top):
                edge = 2 * top + splits[path.split[above + 1]].edge
                if not path.is_followed[edge]:
                    credit = own[splits[path.split[above]].slot]
                    credit_pair(path, level, edge, falling, credit, n_rows, n_points)
            path.is_followed[2 * top + split.earlier] = 0
            level -= 1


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
