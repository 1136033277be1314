"""The sorted table: each column's rows in order of value, for the exact search.

A *rank* is a value's position among its column's distinct values, and an *entry* is a rank and a
row in one int64. Rows that have a column's *default* value, one that is very common, get no
entries, so the cost of a sparse or one-hot column follows its other rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import resolve_rows
from bosky.binning.sorting import ROW_MASK, sort_rows, sorting_scratch
from bosky.data.cells import DENSE, Cells, read_column, read_entries
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team

MISSING_RANK = 2**31 - 1
NO_DEFAULT = -1
MIN_DEFAULT_SHARE = 0.4
N_PROBES = 48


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


class Sorting(NamedTuple):
    least_default_share: float
    columns: NDArray[np.int64]
    reads_entries: NDArray[np.bool_]  # Per column.
    # Per worker.
    values: NDArray[np.float64]
    rows: NDArray[np.int64]
    order: NDArray[np.int64]
    scratch: NDArray[np.int64]


def sort_table(table: Table, n_threads: int = 1, columns: NDArray[np.int64] | None = None) -> Ranks:
    """Given `columns`, the others are left without entries."""
    n_rows, n_columns = table.n_rows, table.n_columns
    check_row_count(table)
    with Team(1) as team:
        table = resolve_rows(team, table)
    cells, columns = table.cells, np.arange(n_columns) if columns is None else columns
    reads_entries = (cells.first_entry != DENSE) & (cells.n_entries < n_rows)
    # Room for the worst case. Pages that stay untouched cost nothing.
    room = np.zeros(n_columns, np.int64)
    room[columns] = np.where(reads_entries, cells.n_entries + 1, n_rows)[columns]
    ranks = Ranks(
        n_rows=n_rows,
        n_levels=np.array([len(column.levels) for column in table.schema.columns], np.int64),
        first=np.cumsum(room) - room,
        n_entries=np.zeros(n_columns, np.int64),
        default_rank=np.full(n_columns, NO_DEFAULT),
        is_complete=np.zeros(n_columns, np.bool_),
        entries=np.empty(room.sum(), np.int64),
        values=np.empty(room.sum()),
    )
    with Team(max(1, min(n_threads, n_columns, int(room.sum()) // 2**16))) as team:
        sorting = Sorting(
            least_default_share=MIN_DEFAULT_SHARE,
            columns=columns,
            reads_entries=reads_entries,
            values=np.empty((team.size, n_rows)),
            rows=np.empty((team.size, n_rows), np.int64),
            order=np.empty((team.size, n_rows), np.int64),
            scratch=np.empty((team.size, sorting_scratch(n_rows)), np.int64),
        )
        team.bind(_rank_column, cells, ranks, sorting).run(len(columns))
    return ranks


def check_row_count(table: Table) -> None:
    if table.n_rows >= ROW_MASK:
        message = f"X has {table.n_rows:,} rows, but training takes fewer than {ROW_MASK:,}."
        raise ValueError(message)


@kernel
def rank_of(entry: int) -> int:
    return entry >> 32


@kernel
def row_of(entry: int) -> int:
    return entry & (2**32 - 1)


@kernel
def value_of(ranks: Ranks, column: int, rank: int) -> float:
    return np.nan if rank == MISSING_RANK else float(ranks.values[ranks.first[column] + rank])


@task
def _rank_column(index: int, worker: int, cells: Cells, ranks: Ranks, sorting: Sorting) -> None:
    column = sorting.columns[index]
    values, rows, order = sorting.values[worker], sorting.rows[worker], sorting.order[worker]
    is_sparse, n_read = cells.first_entry[column] != DENSE, ranks.n_rows
    if sorting.reads_entries[column]:
        n_read = cells.n_entries[column]
        read_entries(cells, column, values)
    else:
        read_column(cells, column, 0, values)
    has_default, default = True, np.nan if cells.missing[column] == 0 else 0.0
    if not is_sparse:
        has_default, default = _find_common_value(values, sorting.least_default_share)

    # Keep the other rows, and then the default once, so that it gets a rank.
    n_entries, first_stored = 0, cells.first_entry[column]
    if not has_default:
        n_entries = n_read
    for i in range(n_read if has_default else 0):
        values[n_entries] = value = values[i]
        rows[n_entries] = cells.entry_rows[first_stored + i] if sorting.reads_entries[column] else i
        n_entries += not are_same(value, default)
    n_values = n_entries + (n_entries < ranks.n_rows)
    if n_values > n_entries:
        values[n_entries] = default
    n_present = n_listed = sort_rows(values[:n_values], order, sorting.scratch[worker])
    for i in range(n_values if n_present < n_values else 0):
        if values[i] != values[i]:
            order[n_listed] = i
            n_listed += 1

    entries, distinct = ranks.entries[ranks.first[column] :], ranks.values[ranks.first[column] :]
    rank, previous, n_written = -1, np.nan, 0
    ranks.default_rank[column] = NO_DEFAULT
    for i in range(n_values):
        if i < n_present:
            rank += values[order[i]] != previous
            distinct[rank] = previous = values[order[i]]
        else:
            rank = MISSING_RANK
        if order[i] == n_entries:
            ranks.default_rank[column] = rank
        else:
            entries[n_written] = rank << 32 | (rows[order[i]] if has_default else order[i])
            n_written += 1
    ranks.n_entries[column], ranks.is_complete[column] = n_entries, n_present == n_values


@kernel
def _find_common_value(values: NDArray[np.float64], least_share: float) -> tuple[bool, float]:
    """The commonest value among a few probes, and whether it is common enough to be the default."""
    step = max(1, len(values) // N_PROBES)
    n_probes, commonest, most = min(N_PROBES, len(values)), 0.0, 0
    for i in range(0, n_probes, 3):
        count = 0
        for j in range(n_probes):
            count += are_same(values[i * step], values[j * step])
        if count > most:
            commonest, most = values[i * step], count
    return most > 1 and most >= least_share * n_probes, commonest


@kernel
def are_same(one: float, other: float) -> bool:
    return (one == other) | ((one != one) & (other != other))
