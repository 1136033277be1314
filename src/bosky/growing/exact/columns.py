"""A table in each form that a search may ask for. A form is made once, and all trees share it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks, rank_of, row_of, sort_table
from bosky.data.cells import DENSE
from bosky.data.layout import PER_COLUMN
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.growing.exact.by_row import (
    MAX_CELLS_PER_ENTRY,
    DenseRows,
    SparseRows,
    copy_rows,
    is_sparse,
    list_rows,
)
from bosky.runtime.compiler import task
from bosky.runtime.team import Team

Form = TypeVar("Form")

NO_LOOKUP = -1
# A sparse column's ranks are listed by row unless it has few entries, or this many rows for each.
FEW_ENTRIES, MAX_LOOKUP_WASTE = 256, 200
CELLS_PER_THREAD = 2**17


class Lookup(NamedTuple):
    """Ranks by row, for a search that reads only a few of the columns at each node."""

    position: NDArray[np.int64]  # Per column: in `ranks`, or NO_LOOKUP.
    ranks: NDArray[np.int32] = np.empty((0, 0), np.int32)  # (columns, rows)


class _MadeOnce(Generic[Form]):
    """Under Python 3.11, `cached_property` would make all fits share a lock while they sort."""

    def __init__(self, make: Callable[[Any], Form]) -> None:
        self._make = make

    def __get__(self, columns: Any, _: type) -> Form:
        form = vars(columns)[self._make.__name__] = self._make(columns)
        return form


class Columns:
    def __init__(self, table: Table, n_threads: int = 1) -> None:
        self.table = table
        self._n_threads = min(n_threads, 1 + table.n_rows * table.n_columns // CELLS_PER_THREAD)

    @_MadeOnce
    def n_levels(self) -> NDArray[np.int64]:
        return np.array([len(column.levels) for column in self.table.schema.columns], np.int64)

    @_MadeOnce
    def ranks(self) -> Ranks:
        return sort_table(self.table, self._n_threads)

    @property
    def complete_columns(self) -> NDArray[np.bool_]:
        """Those without a missing value, from whichever form there is."""
        rows = vars(self).get("rows")
        return ~rows.has_missing if isinstance(rows, DenseRows) else self.ranks.is_complete

    @_MadeOnce
    def lookup(self) -> Lookup:
        """Passing over a column's entries in every node is slow if they are many."""
        ranks = self.ranks
        least_if_sparse = max(FEW_ENTRIES, ranks.n_rows / MAX_LOOKUP_WASTE)
        is_listed = ranks.n_entries > min(least_if_sparse, ranks.n_rows / MAX_CELLS_PER_ENTRY)
        position = np.where(is_listed, np.cumsum(is_listed) - 1, NO_LOOKUP)
        lookup = Lookup(position, np.empty((is_listed.sum(), ranks.n_rows), np.int32))
        with Team(self._n_threads) as team:
            team.bind(_fill_lookup, ranks, lookup).run(len(position))
        return lookup

    @_MadeOnce
    def rows(self) -> DenseRows | SparseRows:
        cells = self.table.cells
        n_stored = np.where(cells.first_entry == DENSE, cells.n_rows, cells.n_entries).sum()
        if not is_sparse(int(n_stored), self.table):
            with Team(self._n_threads) as team:
                rows, n_filled = copy_rows(team, self.table)
            if not is_sparse(n_filled, self.table):
                return rows
        return list_rows(self.ranks)


class SomeColumns(Columns):
    """Distinct columns of a table, which share its memory and its sorting."""

    def __init__(self, whole: Columns, columns: NDArray[np.int64]) -> None:
        self._whole, self._columns, table = whole, columns, whole.table
        schema, cells = select_schema(table.schema, columns), self._select(table.cells, *PER_COLUMN)
        super().__init__(dataclasses.replace(table, schema=schema, cells=cells, sparse=None))

    @_MadeOnce
    def ranks(self) -> Ranks:
        names = "n_levels", "first", "n_entries", "default_rank", "is_complete"
        return Ranks._make(self._select(self._whole.ranks, *names))

    def _select(self, record: Any, *names: str) -> Any:
        return record._replace(**{name: getattr(record, name)[self._columns] for name in names})


def select_schema(schema: Schema, columns: NDArray[np.int64]) -> Schema:
    return dataclasses.replace(schema, columns=tuple(schema.columns[i] for i in columns.tolist()))


@task
def _fill_lookup(column: int, _: int, ranks: Ranks, lookup: Lookup) -> None:
    if lookup.position[column] == NO_LOOKUP:
        return
    by_row, entries = lookup.ranks[lookup.position[column]], ranks.entries[ranks.first[column] :]
    if ranks.n_entries[column] < ranks.n_rows:
        for row in range(ranks.n_rows):
            by_row[row] = ranks.default_rank[column]
    for i in range(ranks.n_entries[column]):
        by_row[row_of(entries[i])] = rank_of(entries[i])
