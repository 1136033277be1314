"""A table row by row, so that a subtree's part of it stays in cache."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks, check_row_count, rank_of, row_of
from bosky.data.cells import Cells, read_column
from bosky.data.table import Table
from bosky.runtime.compiler import task
from bosky.runtime.memory import CACHE_LINE, zeros_aligned
from bosky.runtime.team import Call, Team

MAX_CELLS_PER_ENTRY = 16  # In a table that is worth reading whole.
STRIP_ROWS, TASK_CELLS = 64, 2**17


class DenseRows(NamedTuple):
    """One of the two arrays is filled."""

    narrow: NDArray[np.float32]  # If that rounds no value.
    wide: NDArray[np.float64]
    has_missing: NDArray[np.bool_]  # Per column.


class SparseRows(NamedTuple):
    ranks: Ranks
    first: NDArray[np.int64]  # Per row.
    entries: NDArray[np.int64]  # A rank, and a column where `ranks.entries` has a row.


def is_sparse(n_entries: int, table: Table) -> bool:
    return MAX_CELLS_PER_ENTRY * n_entries < table.n_rows * table.n_columns


def copy_rows(team: Team, table: Table) -> tuple[DenseRows, int]:
    """The copy, and how many of its cells are neither zero nor missing."""
    check_row_count(table)
    shape = table.n_rows, table.n_columns
    task_rows = STRIP_ROWS * -(-TASK_CELLS // (STRIP_ROWS * table.n_columns))
    n_tasks, has_missing = -(-table.n_rows // task_rows), np.zeros(table.n_columns, np.bool_)
    for is_wide in False, True:
        narrow = _allocate((0, 0) if is_wide else shape, np.float32)
        rows = DenseRows(narrow, _allocate(shape if is_wide else (0, 0), np.float64), has_missing)
        strips, counts = np.empty((team.size, STRIP_ROWS)), np.zeros(n_tasks, np.int64)
        copy = _Copy(rows, task_rows, strips, counts, is_rounded=np.zeros(1, np.bool_))
        team.bind(_copy_rows, table.cells, copy).run(n_tasks)
        if not copy.is_rounded[0]:
            break
    return rows, int(counts.sum())


def list_rows(ranks: Ranks) -> SparseRows:
    first = np.zeros(ranks.n_rows + 2, np.int64)
    rows = SparseRows(ranks, first, np.empty(ranks.n_entries.sum(), np.int64))
    Call(_list_rows, rows, is_long=True)()
    return rows


def _allocate(shape: tuple[int, int], dtype: type[np.generic]) -> NDArray[Any]:
    """With room after it for a load to run over."""
    size = shape[0] * shape[1]
    return zeros_aligned((size + CACHE_LINE,), dtype)[:size].reshape(shape)


class _Copy(NamedTuple):
    rows: DenseRows
    task_rows: int
    strips: NDArray[np.float64]  # Per worker.
    n_filled: NDArray[np.int64]  # Per task.
    is_rounded: NDArray[np.bool_]  # One flag.


@task
def _copy_rows(index: int, worker: int, cells: Cells, copy: _Copy) -> None:
    narrow, wide, n_filled = copy.rows.narrow, copy.rows.wide, 0
    stop = min((index + 1) * copy.task_rows, cells.n_rows)
    for start in range(index * copy.task_rows, stop, STRIP_ROWS):
        if copy.is_rounded[0]:
            return
        strip = copy.strips[worker][: stop - start]
        for column in range(len(cells.address)):
            read_column(cells, column, start, strip)
            n_missing = n_exact = 0
            for i in range(len(strip)):
                n_missing += strip[i] != strip[i]
                n_exact += np.float32(strip[i]) == strip[i]
                n_filled += abs(strip[i]) > 0
            if n_missing and not copy.rows.has_missing[column]:
                copy.rows.has_missing[column] = True
            if len(narrow) and n_exact + n_missing < len(strip):
                copy.is_rounded[0] = True
            for i in range(len(strip)):
                if len(narrow):
                    narrow[start + i, column] = strip[i]
                else:
                    wide[start + i, column] = strip[i]
    copy.n_filled[index] = n_filled


@task
def _list_rows(_: int, __: int, rows: SparseRows) -> None:
    """A counting sort. `first[row + 1]` starts as the row's first place, and ends as the next's."""
    first, ranks = rows.first, rows.ranks
    for column in range(len(ranks.first)):
        for i in range(ranks.first[column], ranks.first[column] + ranks.n_entries[column]):
            first[row_of(ranks.entries[i]) + 2] += 1
    for row in range(ranks.n_rows):
        first[row + 2] += first[row + 1]
    for column in range(len(ranks.first)):
        for i in range(ranks.first[column], ranks.first[column] + ranks.n_entries[column]):
            row = row_of(ranks.entries[i])
            rows.entries[first[row + 1]] = rank_of(ranks.entries[i]) << 32 | column
            first[row + 1] += 1
