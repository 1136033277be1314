"""The values of the listed columns in order of row, which tell where a split sends each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, NO_DEFAULT, Ranks, are_same
from bosky.data.cells import DENSE, Cells, read_column, read_entries
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import select

MIN_FULL_SHARE = 1 / 3  # A column with more entries than this has all its rows listed.


class Lists(NamedTuple):
    """Rows count through the training table, and then through the validation tables."""

    # Per column.
    first: NDArray[np.int64]
    n_entries: NDArray[np.int64]
    is_full: NDArray[np.bool_]
    default: NDArray[np.float64]  # The value of the rows that have no entry.
    # Per entry.
    rows: NDArray[np.int64]
    values: NDArray[np.float64]


NO_LISTS = Lists(*(np.empty(0, kind) for kind in (int, int, bool, float, int, float)))


class Listing(NamedTuple):
    first_row: int
    columns: NDArray[np.int64]
    reads_entries: NDArray[np.bool_]  # Per column of the table.
    values: NDArray[np.float64]  # Per worker.


def list_columns(
    team: Team, tables: Sequence[Table], ranks: Ranks, columns: NDArray[np.int64]
) -> Lists:
    n_columns, default_rank = len(ranks.first), ranks.default_rank
    is_full = (default_rank == NO_DEFAULT) | (ranks.n_entries > MIN_FULL_SHARE * ranks.n_rows)
    has_number = ~is_full & (default_rank != MISSING_RANK)
    default = np.full(n_columns, np.nan)
    default[has_number] = ranks.values[(ranks.first + default_rank)[has_number]]

    reads_entries = [~is_full & _omits_only(table.cells, default) for table in tables]
    most = np.where(is_full, ranks.n_rows, ranks.n_entries)
    for table, reads in zip(tables[1:], reads_entries[1:], strict=True):
        most += np.where(reads, table.cells.n_entries, table.n_rows)
    room = np.zeros(n_columns, np.int64)
    room[columns] = most[columns] + 1  # The spare place saves a branch.
    lists = Lists(
        first=np.cumsum(room) - room,
        n_entries=np.zeros(n_columns, np.int64),
        is_full=is_full,
        default=default,
        rows=np.empty(room.sum(), np.int64),
        values=np.empty(room.sum()),
    )
    first_row = 0
    for table, reads in zip(tables, reads_entries, strict=True):
        listing = Listing(first_row, columns, reads, np.empty((team.size, table.n_rows + 1)))
        team.bind(_list_column, table.cells, lists, listing).run(len(columns))
        first_row += table.n_rows
    return lists


def _omits_only(cells: Cells, default: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which columns are sparse, with this value where they store nothing."""
    is_alike = np.where(cells.missing == 0, np.isnan(default), default == 0)
    return np.asarray(is_alike & (cells.first_entry != DENSE))


@task
def _list_column(index: int, worker: int, cells: Cells, lists: Lists, listing: Listing) -> None:
    column, values = listing.columns[index], listing.values[worker]
    at, default = lists.first[column] + lists.n_entries[column], lists.default[column]
    if lists.is_full[column]:
        read_column(cells, column, 0, lists.values[at : at + cells.n_rows])
        lists.n_entries[column] += cells.n_rows
        return
    reads_entries, first_stored = listing.reads_entries[column], cells.first_entry[column]
    if reads_entries:
        read_entries(cells, column, values)
    else:
        read_column(cells, column, 0, values[: cells.n_rows])
    for i in range(cells.n_entries[column] if reads_entries else cells.n_rows):
        row = cells.entry_rows[first_stored + i] if reads_entries else i
        lists.rows[at], lists.values[at] = listing.first_row + row, values[i]
        at += not are_same(values[i], default)
    lists.n_entries[column] = at - lists.first[column]


@kernel
def first_from(rows: NDArray[np.int64], start: int, stop: int, row: int) -> int:
    """The first of the entries `start:stop` whose row is not below `row`, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        is_below = rows[middle] < row
        start, stop = select(is_below, middle + 1, start), select(is_below, stop, middle)
    return start
