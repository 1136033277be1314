"""The sorted table: each column's rows in order of value, for the exact search.

A *rank* is a value's position among its column's distinct values, and an *entry* is a rank and a
row in one int64. Rows that have a column's *default* value, one that is very common, get no
entries, so the cost of a sparse or one-hot column follows its other rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.sorting import ROW_MASK, sort_rows, sorting_scratch
from bosky.data.cells import DENSE, Cells, read_column, read_entries
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call, Team

MISSING_RANK = 2**31 - 1
NO_DEFAULT = NO_LOOKUP = -1
MIN_DEFAULT_SHARE = 0.4
LOOKUP_CELLS = 2**28  # Past this, only the columns with many entries get a look-up table.


class Ranks(NamedTuple):
    n_rows: int
    # Per column.
    n_levels: NDArray[np.int64]  # 0 unless it is a category.
    first: NDArray[np.int64]  # Of its entries, and of its values.
    n_entries: NDArray[np.int64]
    default_rank: NDArray[np.int64]
    is_complete: NDArray[np.bool_]
    entries: NDArray[np.int64]
    values: NDArray[np.float64]  # By rank.


class Lookup(NamedTuple):
    """Ranks by row, for a search that reads only a few of the columns at each node."""

    position: NDArray[np.int64]  # Per column: in `ranks`, or NO_LOOKUP.
    ranks: NDArray[np.int32]  # (columns, rows)


class Sorting(NamedTuple):
    reads_entries: NDArray[np.bool_]  # Per column.
    # Per worker.
    values: NDArray[np.float64]
    order: NDArray[np.int64]
    scratch: NDArray[np.int64]


@dataclass(frozen=True)
class SortedTable:
    table: Table
    ranks: Ranks

    @property
    def complete_columns(self) -> NDArray[np.bool_]:
        return self.ranks.is_complete

    @cached_property
    def lookup(self) -> Lookup:
        ranks = self.ranks
        n_wanted = max(LOOKUP_CELLS // ranks.n_rows, (ranks.n_entries > ranks.n_rows / 16).sum())
        columns = np.argsort(-ranks.n_entries, kind="stable")[:n_wanted]
        position = np.full(len(ranks.first), NO_LOOKUP)
        position[columns] = np.arange(len(columns))
        lookup = Lookup(position, np.empty((len(columns), ranks.n_rows), np.int32))
        fill = Call(_fill_lookup, ranks, lookup)
        for column in columns.tolist():
            fill(column)
        return lookup


def sort_table(table: Table, n_threads: int = 1) -> SortedTable:
    cells, n_rows, n_columns = table.cells, table.n_rows, table.n_columns
    if n_rows >= ROW_MASK:
        raise ValueError(f"X has {n_rows:,} rows, but training takes fewer than {ROW_MASK:,}.")
    is_sparse = cells.first_entry != DENSE
    reads_entries = is_sparse & (cells.n_entries < n_rows) & (len(cells.rows) == 0)
    # Room for the worst case. Pages that stay untouched cost nothing.
    room = np.where(is_sparse, np.minimum(cells.n_entries + 1, n_rows), n_rows)
    if len(cells.rows) and is_sparse.any():
        room = np.where(is_sparse, np.minimum(room * np.bincount(cells.rows).max(), n_rows), room)
    ranks = Ranks(
        n_rows=n_rows,
        n_levels=np.array([len(column.levels) for column in table.schema.columns], np.int64),
        first=np.cumsum(room) - room,
        n_entries=np.empty(n_columns, np.int64),
        default_rank=np.empty(n_columns, np.int64),
        is_complete=np.empty(n_columns, np.bool_),
        entries=np.empty(room.sum(), np.int64),
        values=np.empty(room.sum()),
    )
    with Team(max(1, min(n_threads, n_columns, int(room.sum()) // 2**16))) as team:
        sorting = Sorting(
            reads_entries=reads_entries,
            values=np.empty((team.size, n_rows)),
            order=np.empty((team.size, n_rows), np.int64),
            scratch=np.empty((team.size, sorting_scratch(n_rows)), np.int64),
        )
        team.bind(_rank_column, cells, ranks, sorting).run(n_columns)
    return SortedTable(table, ranks)


@kernel
def rank_of(entry: int) -> int:
    return entry >> 32


@kernel
def row_of(entry: int) -> int:
    return entry & (2**32 - 1)


@task
def _rank_column(column: int, worker: int, cells: Cells, ranks: Ranks, sorting: Sorting) -> None:
    values, order = sorting.values[worker], sorting.order[worker]
    reads_entries = sorting.reads_entries[column]
    if reads_entries:
        values = values[: cells.n_entries[column] + 1]
        read_entries(cells, column, values)
    else:
        read_column(cells, column, 0, values)
    n_present = n_listed = sort_rows(values, order, sorting.scratch[worker])
    for row in range(len(values) if n_present < len(values) else 0):
        if values[row] != values[row]:
            order[n_listed] = MISSING_RANK << 32 | row
            n_listed += 1

    distinct, rank, previous = ranks.values[ranks.first[column] :], -1, np.nan
    for i in range(n_present):
        value = values[order[i]]
        rank += value != previous
        distinct[rank] = previous = value
        order[i] |= rank << 32

    default = _choose_default(cells, column, order[:n_listed], distinct, reads_entries)
    entries, n_entries = ranks.entries[ranks.first[column] :], 0
    for i in range(n_listed):
        entry = order[i]
        if rank_of(entry) != default:
            if reads_entries:
                row = cells.entry_rows[cells.first_entry[column] + row_of(entry)]
                entry = rank_of(entry) << 32 | row
            entries[n_entries] = entry
            n_entries += 1
    ranks.n_entries[column], ranks.default_rank[column] = n_entries, default
    ranks.is_complete[column] = n_present == n_listed


@kernel
def _choose_default(
    cells: Cells,
    column: int,
    entries: NDArray[np.int64],
    distinct: NDArray[np.float64],
    reads_entries: bool,
) -> int:
    if reads_entries:  # The value that stands for the rows without an entry was read last.
        for i in range(len(entries)):
            if row_of(entries[i]) == len(entries) - 1:
                return rank_of(entries[i])
    if cells.first_entry[column] != DENSE:  # There is room for no more than the other rows.
        for i in range(len(entries)):
            rank = rank_of(entries[i])
            if cells.missing[column] == 0 if rank == MISSING_RANK else distinct[rank] == 0:
                return rank
    default, longest, length = NO_DEFAULT, max(1, int(MIN_DEFAULT_SHARE * len(entries))), 1
    for i in range(1, len(entries)):
        length = 1 + length * (rank_of(entries[i]) == rank_of(entries[i - 1]))
        if length > longest:
            default, longest = rank_of(entries[i]), length
    return default


@task
def _fill_lookup(column: int, _: int, ranks: Ranks, lookup: Lookup) -> None:
    by_row, entries = lookup.ranks[lookup.position[column]], ranks.entries[ranks.first[column] :]
    if ranks.n_entries[column] < ranks.n_rows:
        for row in range(ranks.n_rows):
            by_row[row] = ranks.default_rank[column]
    for i in range(ranks.n_entries[column]):
        by_row[row_of(entries[i])] = rank_of(entries[i])
