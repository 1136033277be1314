"""What every kind of file offers, and the steps that they share."""

import functools
import re
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

GZIP = b"\x1f\x8b"
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)


class Source(Protocol):
    path: Path
    names: list[str]
    has_header: bool
    separator: str | None
    is_typed: bool  # If not, every column is text, and an empty cell is null.

    def pieces(self, n_bytes: int) -> Iterator[Any]:
        """Arrow record batches of well under this size if it can, from the first row each time."""


def open_bytes(path: Path) -> Any:
    """A stream of the file's contents, unpacked if it is gzipped."""
    with path.open("rb") as stream:
        is_packed = stream.read(len(GZIP)) == GZIP
    return pa.input_stream(path, compression="gzip" if is_packed else None)


def gather(pieces: Iterable[Any], n_bytes: int) -> Iterator[Any]:
    """Tables of just over `n_bytes` each."""
    held, size = [], 0
    for piece in pieces:
        if piece.num_rows:
            held.append(piece)
            size += piece.get_total_buffer_size()
        if size >= n_bytes:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def read_ahead(items: Iterable[Any]) -> Iterator[Any]:
    """Make the next item on another thread, while this one is in use."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, iterator, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, iterator, None)
            yield item


def drop_empty_rows(piece: Any, path: Path) -> Any:
    """Spreadsheets save a row that was cleared as a row of empty cells."""
    if piece.num_columns == 1:  # It may as well be a missing value.
        return piece
    is_empty = None
    for column in piece.columns:
        is_blank = pc.or_kleene(column.is_null(), pc.utf8_is_space(column))
        is_empty = is_blank if is_empty is None else pc.and_(is_empty, is_blank)
        if not is_empty.true_count:
            return piece
    note(f"Skipped the empty rows of {path}.")
    return piece.filter(pc.invert(is_empty))


def note_totals(table: Any, path: Path) -> None:
    """`table` has a file's last rows. Where "Total" is a level, it is likely to come again."""
    for column in table.columns:
        cell = column[-1].as_py() or ""
        if _TOTAL.fullmatch(cell.strip()) and pc.index(column, cell).as_py() == len(column) - 1:
            note(f"The last row says {cell!r} in {path}. If it sums up the others, delete it.")


# Tells of a choice that was made for the user.
note = functools.partial(warnings.warn, stacklevel=2)
