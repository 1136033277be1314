"""Copies of columns, for the steps that need one whole or in another form."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bosky.data.cells import DENSE, Cells, read_column, read_entries
from bosky.data.layout import Layout
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.runtime.compiler import task
from bosky.runtime.team import Call, Team

# Rows of a row-major table that stay in cache while one column after another is read.
STRIP_ROWS = 256
TASK_ROWS = 32 * STRIP_ROWS
_PER_COLUMN = "address", "stride", "storage", "missing", "first_entry"


class Copy(NamedTuple):
    columns: NDArray[np.int64]
    values: NDArray[np.float64]  # (columns, rows)


class Entries(NamedTuple):
    columns: NDArray[np.int64]
    first: NDArray[np.int64]  # Per column, and one extra entry.
    rows: NDArray[np.int64]
    values: NDArray[np.float64]  # One extra entry.


def copy_columns(team: Team, table: Table, columns: ArrayLike) -> NDArray[np.float64]:
    """The values of these columns, one column in each row of the result."""
    positions = np.array(columns, np.int64)
    copy = Copy(positions, np.empty((len(positions), table.n_rows)))
    team.bind(_copy_rows, table.cells, copy).run(-(-table.n_rows // TASK_ROWS))
    return copy.values


def replace_columns(table: Table, schema: Schema, arrays: dict[int, NDArray[Any]]) -> Table:
    """The table under another schema, with other numbers in some of its columns."""
    layout, rows = Layout(table.n_rows, 0), table.cells.rows
    layout.cells = table.cells._replace(
        **{name: getattr(table.cells, name).copy() for name in _PER_COLUMN}
    )
    for column, array in arrays.items():
        stored = array
        if len(rows):
            stored = np.empty(rows.max() + 1, array.dtype)
            stored[rows] = array
        layout.place_column(column, stored)
    return replace(table, schema=schema, cells=layout.cells, _memory=table._memory + layout.memory)


def resolve_rows(team: Team, table: Table) -> Table:
    """The same table, but if it was taken from a sparse one, with entries of its own."""
    cells = table.cells
    is_sparse = cells.first_entry != DENSE
    if not (len(cells.rows) and is_sparse.any()):
        return table

    from scipy.sparse import csc_array

    sparse, dense = np.flatnonzero(is_sparse), np.flatnonzero(~is_sparse)
    first = np.append(0, np.cumsum(cells.n_entries[sparse]))
    entries = Entries(sparse, first, np.empty(first[-1], np.int64), np.empty(first[-1] + 1))
    Call(_copy_entries, cells, entries, is_long=True)()
    shape = 1 + max(cells.rows.max(), entries.rows.max(initial=0)), len(sparse)
    matrix = csc_array((entries.values[:-1], entries.rows, first), shape=shape)[cells.rows]
    matrix.sort_indices()
    layout = Layout(table.n_rows, table.n_columns)
    layout.place_matrix(sparse, matrix, table.schema.missing)
    if len(dense):
        layout.place_matrix(dense, copy_columns(team, table, dense).T, np.nan)
    return Table(table.schema, layout.cells, layout.memory)


@task
def _copy_entries(_: int, __: int, cells: Cells, entries: Entries) -> None:
    for position in range(len(entries.columns)):
        column, first = entries.columns[position], entries.first[position]
        read_entries(cells, column, entries.values[first:])
        for i in range(cells.n_entries[column]):
            entries.rows[first + i] = cells.entry_rows[cells.first_entry[column] + i]


@task
def _copy_rows(index: int, _: int, cells: Cells, copy: Copy) -> None:
    for start in range(index * TASK_ROWS, min((index + 1) * TASK_ROWS, cells.n_rows), STRIP_ROWS):
        for i in range(len(copy.columns)):
            read_column(cells, copy.columns[i], start, copy.values[i][start : start + STRIP_ROWS])
