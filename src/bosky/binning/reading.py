"""Copies of columns, for the steps that need one whole or in another form."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bosky.data.cells import DENSE, Cells, read_column
from bosky.data.layout import PER_COLUMN, Layout
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.runtime.compiler import task
from bosky.runtime.team import Team

# Rows of a row-major table that stay in cache while one column after another is read.
STRIP_ROWS = 256
TASK_ROWS = 32 * STRIP_ROWS


class Copy(NamedTuple):
    columns: NDArray[np.int64]
    values: NDArray[np.float64]  # (columns, rows)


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
        **{name: getattr(table.cells, name).copy() for name in PER_COLUMN}
    )
    for column, array in arrays.items():
        stored = array
        if len(rows):
            stored = np.zeros(table.n_stored_rows, array.dtype)
            stored[rows] = array
        layout.place_column(column, stored)
    return replace(table, schema=schema, cells=layout.cells, _memory=table._memory + layout.memory)


def table_of(schema: Schema, cells: NDArray[np.float64]) -> Table:
    """The table whose cells, of shape (rows, columns), have been read by this schema already."""
    layout = Layout(*cells.shape)
    layout.place_matrix(np.arange(len(schema)), cells, np.nan)
    return Table(schema, layout.cells, layout.memory)


def resolve_rows(team: Team, table: Table) -> Table:
    """The same table, but if it was taken from a sparse one, with entries of its own."""
    if table.sparse is None or not len(table.cells.rows):
        return table
    matrix, layout = table.sparse[table.cells.rows], Layout(table.n_rows, table.n_columns)
    matrix.sort_indices()
    layout.place_matrix(np.arange(matrix.shape[1]), matrix, table.schema.sparse_marker)
    dense = np.flatnonzero(table.cells.first_entry == DENSE)
    for column, values in zip(dense.tolist(), copy_columns(team, table, dense), strict=True):
        layout.place_column(column, values)
    return Table(table.schema, layout.cells, layout.memory, layout.sparse)


@task
def _copy_rows(index: int, _: int, cells: Cells, copy: Copy) -> None:
    for start in range(index * TASK_ROWS, min((index + 1) * TASK_ROWS, cells.n_rows), STRIP_ROWS):
        for i in range(len(copy.columns)):
            read_column(cells, copy.columns[i], start, copy.values[i][start : start + STRIP_ROWS])
