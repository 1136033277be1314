"""Finds the columns that a batch lacks altogether, though training had values in them.

Models do not store how often a column was missing, but their splits bound it: the branch that
missing values do not take holds only rows that had a value.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.data.table import Table
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

# A batch like the training table should hold this many values of a column before their absence
# is reported. It holds none by chance about once in e^14, or a million, times.
_EXPECTED_VALUES = 14
_BLOCK_ROWS = 64


class _Scratch(NamedTuple):
    numbers: NDArray[np.float64]


def estimate_presence(forest: Forest, n_columns: int) -> NDArray[np.float64]:
    """For each column, a share of the training cover that is known to have had a value."""
    splits = np.flatnonzero(forest.feature != LEAF)
    roots = np.repeat(forest.first_node[:-1], np.diff(forest.first_node))[splits]
    present = forest.cover[roots + forest.left[splits] + forest.missing_left[splits]]
    total = forest.cover[roots]
    is_share = (present > 0) & (present <= total)
    presence = np.zeros(n_columns)
    np.maximum.at(presence, forest.feature[splits[is_share]], present[is_share] / total[is_share])
    return presence


def find_emptied(
    table: Table, suspects: NDArray[np.bool_], presence: NDArray[np.float64]
) -> list[int]:
    """The suspect columns that have no value in any row, where chance cannot explain that."""
    columns = np.flatnonzero(suspects & (presence * table.n_rows >= _EXPECTED_VALUES)).tolist()
    if not columns:
        return []
    has_value = Call(_has_value, table.cells, _Scratch(np.empty(_BLOCK_ROWS)))
    return [column for column in columns if not has_value(column)]


@task
def _has_value(column: int, _: int, cells: Cells, scratch: _Scratch) -> int:
    for start in range(0, cells.n_rows, _BLOCK_ROWS):
        numbers = scratch.numbers[: cells.n_rows - start]
        read_column(cells, column, start, numbers)
        for row in range(len(numbers)):
            if numbers[row] == numbers[row]:
                return 1
    return 0
