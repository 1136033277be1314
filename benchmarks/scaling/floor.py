"""The least time that a fit's histograms could take: their updates, at the best cost of one."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from bosky.model.forest import Forest
from bosky.runtime.compiler import task
from bosky.runtime.intrinsics import signed
from bosky.runtime.team import Call

ROWS, COLUMNS, BINS, PASSES = 1024, 8, 256, 1000  # All fit in the first-level cache.


class Updates(NamedTuple):
    bins: np.ndarray
    pairs: np.ndarray
    cells: np.ndarray


@task
def _update(_, __, updates):
    bins, pairs, cells = updates.bins, updates.pairs, updates.cells
    for _ in range(PASSES):
        for row in range(ROWS):
            pair = pairs[row]
            for column in range(COLUMNS):
                cells[signed(bins[row * COLUMNS + column]) * COLUMNS + column] += pair


def time_one_update() -> float:
    """The least seconds for adding a gradient and its hessian to a bin, as one integer."""
    bins = np.random.default_rng(0).integers(BINS, size=ROWS * COLUMNS, dtype=np.uint8)
    call = Call(_update, Updates(bins, np.arange(ROWS), np.zeros(BINS * COLUMNS, np.int64)))
    seconds = []
    for _ in range(50):
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
    return min(seconds) / (PASSES * ROWS * COLUMNS)


def count_summed_rows(forest: Forest, max_depth: int) -> float:
    """Of each root, and of each smaller child that may split. A node's cover must be its rows."""
    firsts = nodes = forest.first_node[:-1]
    n_rows = forest.cover[nodes].sum()
    for _ in range(max_depth - 1):
        is_split = forest.feature[nodes] >= 0
        firsts = firsts[is_split]
        lefts = firsts + forest.left[nodes[is_split]]
        n_rows += np.minimum(forest.cover[lefts], forest.cover[lefts + 1]).sum()
        firsts, nodes = np.tile(firsts, 2), np.append(lefts, lefts + 1)
    return float(n_rows)
