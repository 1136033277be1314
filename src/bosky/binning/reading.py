"""Copies of a few columns, for the steps that need one whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bosky.data.cells import Cells, read_column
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


@task
def _copy_rows(index: int, _: int, cells: Cells, copy: Copy) -> None:
    for start in range(index * TASK_ROWS, min((index + 1) * TASK_ROWS, cells.n_rows), STRIP_ROWS):
        for i in range(len(copy.columns)):
            read_column(cells, copy.columns[i], start, copy.values[i][start : start + STRIP_ROWS])
