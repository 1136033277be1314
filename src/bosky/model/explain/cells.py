"""Taking a column's cells out of a table, and putting others in their place."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.data.layout import PER_COLUMN, Layout
from bosky.data.schema import Column, Kind
from bosky.data.table import Table
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

_STRIP_ROWS = 256


class _Target(NamedTuple):
    columns: NDArray[np.float64]


def read_cells(table: Table, column: int) -> NDArray[np.float64]:
    """Numbers or codes, with NaN where they are missing."""
    target = _Target(np.empty((1, table.n_rows)))
    Call(_read, table.cells, target)(column)
    return target.columns.reshape(-1)


def read_matrix(table: Table) -> NDArray[np.float64]:
    """The cells of all columns: (rows, columns)."""
    target = _Target(np.empty((table.n_columns, table.n_rows)))
    Call(_read, table.cells, target)(0)
    return target.columns.T


@task
def _read(first: int, _: int, cells: Cells, target: _Target) -> None:
    for index in range(len(target.columns)):
        read_column(cells, first + index, 0, target.columns[index])


class _Census(NamedTuple):
    columns: NDArray[np.int64]
    n_missing: NDArray[np.int64]
    cells: NDArray[np.float64]


def count_missing(table: Table, columns: NDArray[np.int64]) -> NDArray[np.int64]:
    census = _Census(columns, np.zeros(len(columns), np.int64), np.empty(_STRIP_ROWS))
    count = Call(_count_missing, table.cells, census)
    for start in range(0, table.n_rows, _STRIP_ROWS):
        count(start)
    return census.n_missing


@task
def _count_missing(start: int, _: int, cells: Cells, census: _Census) -> None:
    strip = census.cells[: cells.n_rows - start]
    for index in range(len(census.columns)):
        read_column(cells, census.columns[index], start, strip)
        n_missing = 0
        for row in range(len(strip)):
            n_missing += strip[row] != strip[row]
        census.n_missing[index] += n_missing


def replace_cells(table: Table, column: int, cells: NDArray[np.float64] | float) -> Table:
    """The table with these cells in one column: one for each row, or the same for all."""
    stored = np.broadcast_to(cells, table.n_rows)
    if len(table.cells.rows) and np.ndim(cells):
        stored = np.empty(table.n_stored_rows)
        stored[table.cells.rows] = cells
    layout = Layout(0, 0)
    layout.cells = table.cells._replace(**{n: getattr(table.cells, n).copy() for n in PER_COLUMN})
    layout.place_column(column, stored)
    return replace(table, cells=layout.cells, _memory=[*table._memory, *layout.memory])


def to_values(cells: NDArray[np.float64], column: Column) -> NDArray[Any]:
    """What the cells stand for: numbers, levels, dates or durations."""
    if column.is_category:
        codes = np.nan_to_num(cells, nan=len(column.levels)).astype(np.intp)
        return np.array([*column.levels, None], object)[codes]
    if column.kind is Kind.NUMBER:
        if not column.origin:
            return cells
        exact = [column.origin + round(x) if np.isfinite(x) else x for x in cells.tolist()]
        return np.array(exact, object)
    spans = np.rint((cells + column.origin) * 1e6).astype("timedelta64[us]")
    return np.asarray(np.datetime64(0, "us") + spans if column.kind is Kind.DATETIME else spans)
