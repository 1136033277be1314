"""Parquet files, whose columns have types already."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from bosky.data.schema import check_distinct

_PIECE_CELLS = 2**18
_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_BUFFER_BYTES = 2**16  # For each column. Without it, a whole row group is read at once.


class Parquet:
    is_typed = has_header = True
    separator: str | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            names = file.schema_arrow.names
        # pandas stores an index that has no name under such a one.
        self._stored = [name for name in names if not name.startswith("__index_level_")]
        self.names = self._stored
        check_distinct(self.names, str(path))

    def pieces(self, n_bytes: int) -> Iterator[Any]:
        n_rows = max(256, min(_PIECE_CELLS, n_bytes // 16) // max(1, len(self.names)))
        with self._open() as file:
            for piece in file.iter_batches(n_rows, use_threads=False):
                columns = [_without_views(piece[name]) for name in self._stored]
                yield pa.record_batch(columns, self.names)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        try:
            with ParquetFile(self.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise ValueError(f"Cannot read {self.path} as Parquet: {error}") from None


def _without_views(column: Any) -> Any:
    """Arrow cannot pick rows from views."""
    return column.cast(_VIEWS[column.type]) if column.type in _VIEWS else column
