"""Batches of typed columns from files that have the same columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from bosky.data.files.columns import FileColumn, NewColumn
from bosky.data.files.disputes import Judge
from bosky.data.files.names import Names
from bosky.data.files.options import Batch, Roles
from bosky.data.files.source import Source, gather

BATCH_BYTES = 2**24


class TableReader:
    """`columns` is keyed by the first file's names, which `roles` and `features` use too."""

    def __init__(
        self,
        sources: Sequence[Source],
        columns: dict[str, FileColumn],
        features: Sequence[str],
        roles: Roles,
        judge: Judge,
        n_threads: int,
    ) -> None:
        self.roles = roles
        self._sources, self._columns, self._features = sources, columns, features
        self._judge, self._n_threads = judge, n_threads
        self._new = [column for column in columns.values() if isinstance(column, NewColumn)]
        self._has_seen_all = False

    def read(self) -> Batch:
        """All the rows at once."""
        (table,) = self._tables(math.inf, must_join=True)
        cells = self._prepare(table)
        if not self._has_seen_all:
            self._see(cells)
            self._conclude()
        return self._convert(table, cells)

    def batches(self, n_bytes: int = BATCH_BYTES) -> Iterator[Batch]:
        """The rows in order, from about `n_bytes` of cells at a time. Every pass gives the same.

        The files are read through beforehand, once, if that is needed to settle a column.
        """
        if self._new and not self._sources[0].is_typed:
            self._survey(n_bytes)
        for table in self._tables(n_bytes):
            cells = self._prepare(table)
            if not self._has_seen_all:
                self._see(cells)
                if not self._judge.settle(list(self._columns.values()), is_final=False):
                    self._survey(n_bytes)
            yield self._convert(table, cells)

    def record(self) -> dict[str, Any]:
        """What reading has settled, as JSON values."""
        first = self._sources[0]
        habits = self._judge.remember(self._columns.values())
        return {"columns": first.names, "header": first.has_header, **habits}

    def _survey(self, n_bytes: int) -> None:
        if not self._has_seen_all:
            for table in self._tables(n_bytes):
                self._see(self._prepare(table))
            self._conclude()

    def _conclude(self) -> None:
        for column in self._new:
            column.check()
        self._judge.settle(list(self._columns.values()), is_final=True)
        self._has_seen_all = True

    def _tables(self, n_bytes: float, must_join: bool = False) -> Iterator[Any]:
        tables = (table for source in self._sources for table in self._tables_of(source, n_bytes))
        if (first := next(tables, None)) is None:
            raise ValueError(f"{self._sources[0].path} has no rows.")
        if must_join:
            yield pa.concat_tables([first, *tables], promote_options="permissive")
        else:
            yield first
            del first
            yield from tables

    def _tables_of(self, source: Source, n_bytes: float) -> Iterator[Any]:
        names = list(dict.fromkeys([*self._columns, *self.roles.ids]))
        own = Names(source.names, source.path).find_all(names, str(self._sources[0].path))
        for table in gather(source.pieces(), n_bytes):
            yield table.select(own).rename_columns(names)

    def _prepare(self, table: Any) -> dict[str, Any]:
        return {name: column.prepare(table[name]) for name, column in self._columns.items()}

    def _see(self, cells: dict[str, Any]) -> None:
        self._map(lambda name: self._columns[name].see(cells[name]), cells)

    def _convert(self, table: Any, cells: dict[str, Any]) -> Batch:
        arrays = self._map(lambda name: self._columns[name].convert(cells[name]), cells)
        X = pa.table({self._columns[name].name: arrays[name] for name in self._features})
        target, weight, query = (None if name is None else arrays[name] for name in self.roles[:3])
        return Batch(X, target, weight, query, {name: table[name] for name in self.roles.ids})

    def _map(self, work: Callable[[str], Any], names: Iterable[str]) -> dict[str, Any]:
        if self._n_threads == 1:
            return {name: work(name) for name in names}
        with ThreadPoolExecutor(self._n_threads) as pool:  # Arrow lets go of the GIL.
            return dict(zip(names, pool.map(work, names)))
