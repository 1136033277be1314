"""Finds the columns that a batch lacks altogether, though training had values in them.

Models do not store how often a column was missing, but their splits bound it: the branch that
missing values do not take holds only rows that had a value.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.data.derived import LOOKUP, Derived
from bosky.data.schema import Schema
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


def estimate_presence(
    forest: Forest, derived: tuple[Derived, ...], schema: Schema
) -> NDArray[np.float64]:
    """For each column, a share of the training cover that is known to have had a value."""
    n_columns = len(schema)
    splits = np.flatnonzero(forest.feature != LEAF)
    roots = np.repeat(forest.first_node[:-1], np.diff(forest.first_node))[splits]
    present = forest.cover[roots + forest.left[splits] + forest.missing_left[splits]]
    total = forest.cover[roots]
    is_share = (present > 0) & (present <= total)
    presence = np.zeros(n_columns + len(derived))
    np.maximum.at(presence, forest.feature[splits[is_share]], present[is_share] / total[is_share])
    for one, share in zip(derived, presence[n_columns:].tolist(), strict=True):
        # A lookup has a value even where its sources have none, so there its keys must tell.
        for place, column in enumerate(one.columns):
            own = _share_of_keys(one, place, schema) if one.operation == LOOKUP else share
            presence[column] = max(presence[column], own)
    return presence[:n_columns]


def _share_of_keys(lookup: Derived, place: int, schema: Schema) -> float:
    """A guess: the share of the keys in which this source has a value."""
    bases = [len(schema.columns[column].levels) + 1 for column in lookup.columns]
    digits = lookup.keys // math.prod(bases[place + 1 :]) % bases[place]
    return np.count_nonzero(digits) / max(len(digits), 1)


def find_gappy(table: Table, columns: list[int]) -> list[bool]:
    """Whether each of these columns has a missing value."""
    has_value = Call(_has_value, table.cells, _Scratch(np.empty(_BLOCK_ROWS)))
    return [bool(has_value(column, False)) for column in columns]


def find_emptied(
    table: Table, suspects: NDArray[np.bool_], presence: NDArray[np.float64]
) -> list[int]:
    """The suspect columns that have no value in any row, where chance cannot explain that."""
    columns = np.flatnonzero(suspects & (presence * table.n_rows >= _EXPECTED_VALUES)).tolist()
    if not columns:
        return []
    has_value = Call(_has_value, table.cells, _Scratch(np.empty(_BLOCK_ROWS)))
    return [column for column in columns if not has_value(column, True)]


@task
def _has_value(column: int, is_present: int, cells: Cells, scratch: _Scratch) -> int:
    for start in range(0, cells.n_rows, _BLOCK_ROWS):
        numbers = scratch.numbers[: cells.n_rows - start]
        read_column(cells, column, start, numbers)
        for row in range(len(numbers)):
            if (numbers[row] == numbers[row]) == is_present:
                return 1
    return 0
