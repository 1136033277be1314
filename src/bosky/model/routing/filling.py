"""Reads a group of dense rows into the keys that walks take and the strips that sweeps take."""

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells
from bosky.data.derived import MAX_SOURCES
from bosky.data.formulas import read_input
from bosky.model.routing.batch import Batch, Plan
from bosky.model.routing.crowns import RUN_TREES, Crowns
from bosky.model.routing.routes import LOWEST_KEY, keys_of
from bosky.model.routing.sweep import GROUP_ROWS, rank_of, sets_of
from bosky.model.routing.walk import place_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, load, select, store


@kernel
def byte_place_of(crowns: Crowns, row: int) -> int:
    """Where a row's byte of the first strip lies."""
    within = row & (GROUP_ROWS - 1)
    return (row - within) * (len(crowns.strips) + RUN_TREES) + within


@kernel
def read_group(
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
