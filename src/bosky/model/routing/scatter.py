"""Predicts sparse rows: scratch holds zeros, and a block's entries are written in and taken out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.entries import Entries, column_of, value_of
from bosky.data.formulas import code_of, is_recoded
from bosky.model.routing.batch import Batch, Plan
from bosky.model.routing.filling import byte_place_of
from bosky.model.routing.routes import keys_of
from bosky.model.routing.sweep import GROUP_ROWS, rank_of, sets_of
from bosky.model.routing.walk import place_of
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import call_task
from bosky.runtime.vectors import LANES, lane_of, repeat, select, store

UNUSED = -1


class Scatter(NamedTuple):
    predict_block: int  # The address of that call, which reads the dense inputs and does the rest.
    inputs: NDArray[np.int64]  # Those that are sparse.
    input_of: NDArray[np.int32]  # For each column of the entries; or UNUSED.
    has_zeros: NDArray[np.bool_]  # For each worker.


@task
def predict_sparse_block(
    index: int, worker: int, entries: Entries, plan: Plan, batch: Batch, scatter: Scatter
) -> None:
    start = index * batch.block_rows
    n_rows = min(batch.block_rows, batch.n_rows[0] - start)
    if not scatter.has_zeros[worker]:
        scatter.has_zeros[worker] = True
        _write_zeros(entries, plan, batch, worker, scatter)
    if index == 0:  # Count as if all were zeros. Each entry then corrects the count.
        for input in scatter.inputs:
            zero = _read_cell(entries, plan, input, 0.0)
            batch.n_missing[worker, input] += batch.n_rows[0] * (zero != zero)

    for is_undoing in range(2):
        for row in range(n_rows):
            first, stop = entries.first_entry[start + row], entries.first_entry[start + row + 1]
            for entry in range(first, stop):
                input = scatter.input_of[column_of(entries, entry)]
                if input == UNUSED:
                    continue
                cell = zero = _read_cell(entries, plan, input, 0.0)
                if not is_undoing:
                    cell = _read_cell(entries, plan, input, value_of(entries, entry))
                    batch.n_missing[worker, input] += int(cell != cell) - int(zero != zero)
                _write_cell(plan, batch, worker, input, row, cell)
        if not is_undoing and call_task(scatter.predict_block, index, worker) > 0:
            raise IndexError  # A bounds check failed in there.


@kernel
def _read_cell(entries: Entries, plan: Plan, input: int, value: float) -> float:
    cell: float = select(value == entries.missing, np.nan, value)
    column = plan.routes.column[input]
    return code_of(plan.formulas, column, cell) if is_recoded(plan.formulas, column) else cell


@kernel
def _write_cell(plan: Plan, batch: Batch, worker: int, input: int, row: int, cell: float) -> None:
    routes, crowns = plan.routes, plan.crowns
    if crowns.needs_keys:
        for slot in range(routes.first_slot[input], routes.first_slot[input + 1]):
            keys = keys_of(repeat(cell), routes.is_category[input], routes.missing_key[slot])
            batch.keys[worker, place_of(routes, row) + slot * LANES] = lane_of(keys, 0)
    if len(crowns.strips):
        strips = batch.strips[worker][byte_place_of(crowns, row) :]
        for index in range(crowns.first_strip[input], crowns.first_strip[input + 1]):
            strips[index * GROUP_ROWS] = _byte_of(plan, index, cell)


@kernel
def _byte_of(plan: Plan, index: int, cell: float) -> int:
    crowns, strip = plan.crowns, plan.crowns.strips[index]
    if strip.is_sets:
        byte = sets_of(crowns.sets[strip.first :], strip.size, cell)
    else:
        byte = rank_of(crowns.edges[strip.first :], strip.size, cell)
    return int(select(cell == cell, byte, strip.missing))


@kernel
def _write_zeros(entries: Entries, plan: Plan, batch: Batch, worker: int, scatter: Scatter) -> None:
    routes, crowns = plan.routes, plan.crowns
    for input in scatter.inputs:
        zero = _read_cell(entries, plan, input, 0.0)
        if crowns.needs_keys:
            for slot in range(routes.first_slot[input], routes.first_slot[input + 1]):
                keys = keys_of(repeat(zero), routes.is_category[input], routes.missing_key[slot])
                for row in range(0, batch.block_rows, LANES):
                    store(batch.keys[worker], place_of(routes, row) + slot * LANES, keys)
        if len(crowns.strips):
            for index in range(crowns.first_strip[input], crowns.first_strip[input + 1]):
                byte = _byte_of(plan, index, zero)
                for first in range(0, batch.block_rows, GROUP_ROWS):
                    strip = batch.strips[worker][byte_place_of(crowns, first) :][
                        index * GROUP_ROWS :
                    ]
                    for row in range(GROUP_ROWS):
                        strip[row] = byte
