"""Batches of typed columns from files that have the same columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from bosky.data.files.cells import Cells
from bosky.data.files.columns import FileColumn, NewColumn
from bosky.data.files.disputes import Judge
from bosky.data.files.names import Names
from bosky.data.files.options import Batch, Roles
from bosky.data.files.source import Source, gather, note_totals, read_ahead

BATCH_BYTES = 2**24
_COLUMN_BYTES = 2**17  # A batch of a wide table needs so many to repay each column's overhead.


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
        n_bytes = max(BATCH_BYTES, _COLUMN_BYTES * len(self._columns))
        held = [] if self._has_seen_all else self._see_all(n_bytes)
        # The text is gone by now, so numbers that have turned out to be codes are read again.
        if held and all(self._columns[n].can_convert(c) for _, own in held for n, c in own.items()):
            return _join([self._convert(ids, cells) for ids, cells in held])
        del held
        return _join(list(self.batches(n_bytes)))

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

    def _see_all(self, n_bytes: int) -> list[tuple[Any, dict[str, Any]]]:
        """As `_survey`, but keeps the ids and what has been made of the cells."""
        held = []
        for table in self._tables(n_bytes):
            cells = self._prepare(table)
            self._see(cells)
            for own in cells.values():
                if isinstance(own, Cells):
                    own.drop_text()
            held.append((table.select(list(dict.fromkeys(self.roles.ids))), cells))
        self._conclude()
        return held

    def _conclude(self) -> None:
        for column in self._new:
            column.check()
        self._judge.settle(list(self._columns.values()), is_final=True)
        self._has_seen_all = True

    def _tables(self, n_bytes: int) -> Iterator[Any]:
        tables = (table for source in self._sources for table in self._tables_of(source, n_bytes))
        has_rows = False
        for table in read_ahead(tables) if self._n_threads > 1 else tables:
            has_rows = True
            yield table
        if not has_rows:
            raise ValueError(f"{self._sources[0].path} has no rows.")

    def _tables_of(self, source: Source, n_bytes: int) -> Iterator[Any]:
        names = list(dict.fromkeys([*self._columns, *self.roles.ids]))
        own = Names(source.names, source.path).find_all(names, str(self._sources[0].path))
        table = None
        for table in gather(source.pieces(n_bytes), n_bytes):
            yield table.select(own).rename_columns(names)
        if table is not None and not source.is_typed:
            note_totals(table, source.path)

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
        if self._n_threads <= 2:  # One of them is reading ahead.
            return {name: work(name) for name in names}
        with ThreadPoolExecutor(self._n_threads - 1) as pool:  # Arrow lets go of the GIL.
            return dict(zip(names, pool.map(work, names)))


def join_columns(parts: Sequence[Any]) -> Any:
    """One column, or None, though whole numbers in one batch may be floats in the next."""
    return None if parts[0] is None else _join_tables([pa.table([own], [""]) for own in parts])[0]


def _join_tables(tables: Sequence[Any]) -> Any:
    return pa.concat_tables(tables, promote_options="permissive").unify_dictionaries()


def _join(batches: Sequence[Batch]) -> Batch:
    tables, targets, weights, queries, ids = zip(*batches)
    joined = {name: join_columns([own[name] for own in ids]) for name in ids[0]}
    target, weight, query = map(join_columns, (targets, weights, queries))
    return Batch(_join_tables(tables), target, weight, query, joined)
