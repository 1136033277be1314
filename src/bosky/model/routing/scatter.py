"""Predicts sparse rows: scratch holds zeros, and a block's entries are written in and taken out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.entries import Entries, column_of, value_of
from bosky.data.formulas import code_of, is_recoded
from bosky.model.routing.batch import Batch, Method, Plan
from bosky.model.routing.filling import byte_place_of
from bosky.model.routing.routes import key_of
from bosky.model.routing.sweep import GROUP_ROWS, rank_of, sets_of
from bosky.model.routing.walk import place_of
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import call_task, signed
from bosky.runtime.team import Call
from bosky.runtime.vectors import LANES, select, store

UNUSED = -1
_ROW_BITS = 16
_ROW_MASK = 2**_ROW_BITS - 1


class Scatter(NamedTuple):
    predict_block: int  # The address of that call, which reads the dense inputs and does the rest.
    inputs: NDArray[np.int64]  # Those that are sparse.
    input_of: NDArray[np.int32]  # For each column of the entries; or UNUSED.
    # Per worker.
    has_zeros: NDArray[np.bool_]
    zero_keys: NDArray[np.int64]  # For each slot.
    zero_bytes: NDArray[np.uint8]  # For each strip.
    used: NDArray[np.int64]  # Each entry of a block that the trees use, and in _ROW_BITS its row.


def new_scatter(
    inner: Call,
    method: Method,
    batch: Batch,
    inputs: NDArray[np.int64],
    input_of: NDArray[np.int32],
    most_entries: int,
) -> Scatter:
    """For blocks of at most so many entries. `inner` is bound to `batch`, and must stay alive."""
    n_threads, room = len(batch.keys), min(most_entries, batch.block_rows * len(inputs)) + LANES
    return Scatter(
        predict_block=inner.address,
        inputs=inputs,
        input_of=input_of,
        has_zeros=np.zeros(n_threads, np.bool_),
        zero_keys=np.empty((n_threads, method.n_slots), np.int64),
        zero_bytes=np.empty((n_threads, method.n_strips), np.uint8),
        used=np.empty((n_threads, room), np.int64),
    )


@task
def predict_sparse_block(
    index: int, worker: int, entries: Entries, plan: Plan, batch: Batch, scatter: Scatter
) -> None:
    if not scatter.has_zeros[worker]:
        scatter.has_zeros[worker] = True
        _write_zeros(entries, plan, batch, worker, scatter)
    if index == 0:  # Count as if all were zeros. Each entry then corrects the count.
        for input in scatter.inputs:
            zero = _read_cell(entries, plan, input, 0.0)
            batch.n_missing[worker, input] += batch.n_rows[0] * (zero != zero)

    start, used = index * batch.block_rows, scatter.used[worker]
    n_rows = min(batch.block_rows, batch.n_rows[0] - start)
    n_used = _list_used(entries, scatter, worker, start, n_rows)
    for i in range(n_used):
        entry, row = used[i] >> _ROW_BITS, used[i] & _ROW_MASK
        input = signed(scatter.input_of[column_of(entries, entry)])
        zero = _read_cell(entries, plan, input, 0.0)
        cell = _read_cell(entries, plan, input, value_of(entries, entry))
        batch.n_missing[worker, input] += int(cell != cell) - int(zero != zero)
        _write_cell(plan, batch, scatter, worker, input, row, cell, False)
        used[i] = input << _ROW_BITS | row
    if call_task(scatter.predict_block, index, worker) > 0:
        raise IndexError  # A bounds check failed in there.
    for i in range(n_used):
        input, row = used[i] >> _ROW_BITS, used[i] & _ROW_MASK
        _write_cell(plan, batch, scatter, worker, input, row, 0.0, True)


@kernel
def _list_used(entries: Entries, scatter: Scatter, worker: int, start: int, n_rows: int) -> int:
    """With no branch, since whether the trees use a column cannot be foreseen."""
    used, n_used = scatter.used[worker], 0
    for row in range(n_rows):
        for entry in range(entries.first_entry[start + row], entries.first_entry[start + row + 1]):
            used[n_used] = entry << _ROW_BITS | row
            n_used += scatter.input_of[column_of(entries, entry)] != UNUSED
    return n_used


@kernel
def _read_cell(entries: Entries, plan: Plan, input: int, value: float) -> float:
    cell: float = select(value == entries.missing, np.nan, value)
    column = plan.routes.column[input]
    return code_of(plan.formulas, column, cell) if is_recoded(plan.formulas, column) else cell


@kernel
def _write_cell(
    plan: Plan,
    batch: Batch,
    scatter: Scatter,
    worker: int,
    input: int,
    row: int,
    cell: float,
    is_zero: bool,
) -> None:
    routes, crowns = plan.routes, plan.crowns
    first, last = routes.first_slot[input], routes.first_slot[input + 1] - 1
    if crowns.needs_keys and first <= last:  # Writing one slot twice beats a loop of one or two.
        keys, zeros = batch.keys[worker][place_of(routes, row) :], scatter.zero_keys[worker]
        key = key_of(cell, routes.is_category[input])
        for slot in (first, last):
            own = select(cell == cell, key, routes.missing_key[slot])
            keys[slot * LANES] = zeros[slot] if is_zero else own
    if len(crowns.strips):
        strips = batch.strips[worker][byte_place_of(crowns, row) :]
        for index in range(crowns.first_strip[input], crowns.first_strip[input + 1]):
            byte = signed(scatter.zero_bytes[worker, index])
            strips[index * GROUP_ROWS] = byte if is_zero else _byte_of(plan, index, cell)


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
                key = key_of(zero, routes.is_category[input])
                key = select(zero == zero, key, routes.missing_key[slot])
                scatter.zero_keys[worker, slot] = key
                for row in range(0, batch.block_rows, LANES):
                    store(batch.keys[worker], place_of(routes, row) + slot * LANES, key)
        if len(crowns.strips):
            for index in range(crowns.first_strip[input], crowns.first_strip[input + 1]):
                byte = scatter.zero_bytes[worker, index] = _byte_of(plan, index, zero)
                for first in range(0, batch.block_rows, GROUP_ROWS):
                    at = byte_place_of(crowns, first) + index * GROUP_ROWS
                    for row in range(GROUP_ROWS):
                        batch.strips[worker, at + row] = byte
