"""Partial dependence: what the model predicts when columns are set to each value of a grid."""

import itertools
import numbers
from typing import Any, NamedTuple

import numpy as np

from bosky.data.columns import convert_column
from bosky.data.from_numpy import read_array
from bosky.data.schema import Column, list_some
from bosky.data.source import to_array
from bosky.data.table import Table
from bosky.model.explain.arguments import find_column
from bosky.model.explain.cells import read_cells, replace_cells, to_values
from bosky.model.explain.inspection import Inspection
from bosky.model.links import Floats
from bosky.runtime.arguments import check_integer

_TAIL = 0.01  # A grid leaves out this share of the rows at each end, or outliers would stretch it.


class Dependence(NamedTuple):
    """Two columns have a pair of names, a pair of grids, and an axis of `mean` each."""

    column: Any  # Its name.
    grid: Any  # Its values: numbers, levels, dates or durations.
    mean: Floats  # The mean prediction at each, with a last axis if there are several outputs.


def find_dependence(rows: Inspection, column: Any, grid: Any) -> Dependence:
    if rows.weights is not None:  # Rows of weight 0 have no say in the grid either.
        rows = rows.take(np.flatnonzero(rows.weights))
    positions, cells = read_grids(rows.table, column, grid)
    mean = average_over_grids(rows, positions, cells)
    columns = [rows.table.schema.columns[position] for position in positions]
    names, values = tuple(c.name for c in columns), tuple(map(to_values, cells, columns))
    mean = mean[..., 0] if mean.shape[-1] == 1 else mean
    return Dependence(names, values, mean) if names[1:] else Dependence(names[0], values[0], mean)


def read_grids(table: Table, column: Any, grid: Any) -> tuple[list[int], list[Floats]]:
    """The positions of one column or two, and the cells to put in each."""
    is_pair = isinstance(column, tuple | list)
    positions = [find_column(one, table.schema) for one in (column if is_pair else [column])]
    if is_pair and not len(positions) == len(set(positions)) == 2:
        raise ValueError(f"column must be one column or two different ones, not {column!r}.")
    grids = [grid] * len(positions) if isinstance(grid, numbers.Number) or not is_pair else grid
    if not isinstance(grids, tuple | list) or len(grids) != len(positions):
        raise ValueError("For two columns, grid must be one number, or a pair with a grid each.")
    return positions, [_make_grid(table, position, own) for position, own in zip(positions, grids)]


def average_over_grids(rows: Inspection, positions: list[int], grids: list[Floats]) -> Floats:
    """An axis for each grid, and one for the outputs."""
    means = []
    for point in itertools.product(*grids):
        changed = rows.table
        for position, cell in zip(positions, point):
            changed = replace_cells(changed, position, cell)
        means.append(rows.average(rows.predict(changed)))
    return np.reshape(means, (*map(len, grids), -1))


def _make_grid(table: Table, position: int, grid: Any) -> Floats:
    """The cells of the given values; or up to `grid` values that the column holds."""
    column = table.schema.columns[position]
    if not isinstance(grid, numbers.Number):
        return _read_grid(grid, column, table.schema.missing)
    size, cells = check_integer("grid", grid, 2), read_cells(table, position)
    cells = cells[np.isfinite(cells)]
    distinct, counts = np.unique(cells, return_counts=True)
    if not len(distinct):
        raise ValueError(f"Column {column.name!r} has no values in X to make a grid from.")
    if column.is_category or len(distinct) <= size:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:size]])
    # Half of the points follow the rows, and half the distinct values: a column may be mostly 0.
    by_rows = np.quantile(cells, np.linspace(_TAIL, 1 - _TAIL, -(-size // 2)), method="nearest")
    inner = distinct[(by_rows[0] < distinct) & (distinct < by_rows[-1])]
    others = inner if len(inner) >= size // 2 else distinct
    shares = (np.arange(size // 2) + 0.5) / (size // 2)
    return np.union1d(by_rows, np.quantile(others, shares, method="nearest"))


def _read_grid(grid: Any, column: Column, missing: float) -> Floats:
    array = to_array(grid, "grid")
    if array.ndim != 1 or not len(array):
        raise ValueError(f"grid must be a number of points or a list of values, not {grid!r:.60}.")
    values = read_array(array, "grid").hide(missing)
    cells = convert_column(values, column).astype(np.float64)
    if unseen := values.take(np.flatnonzero(np.isnan(cells))).present().tolist():
        raise ValueError(f"Column {column.name!r} had no level {list_some(unseen)} in training.")
    return cells
