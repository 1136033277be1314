"""What workers do with partitions: line up X with its other arguments, select rows, and join."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.array.core import concatenate_lookup
from dask.dataframe.dispatch import concat
from numpy.typing import NDArray

from bosky.data.source import is_sparse
from bosky.data.streams.part import Part

# For each argument of `fit`, the runs of rows that go with one partition of X: [data, start, stop].
Runs = dict[str, list[list[Any]]]


class Piece(NamedTuple):
    part: Part
    numbers: NDArray[np.int64]  # Of its rows, in the whole table.

    def take(self, rows: NDArray[np.int64]) -> "Piece":
        part = Part(*(None if data is None else _take(data, rows) for data in self.part))
        return Piece(part, self.numbers[rows])


def count_rows(data: Any) -> int:
    return int(data.shape[0])


def survey(runs: Runs) -> tuple[int, NDArray[Any] | None]:
    """How many rows have weight, and which queries those are in."""
    part, numbers = make_piece(runs)
    return len(numbers), None if part.qid is None else pd.unique(np.asarray(part.qid))


def read_runs(runs: Runs) -> Part:
    part = Part(**{name: join([_slice(*run) for run in own]) for name, own in runs.items()})
    for name, data in zip(Part._fields[1:], part[1:]):
        if _is_reordered(data, part.X):
            raise ValueError(
                f"A partition of {name} has the rows of X in another order. After a shuffle or a "
                "merge, persist the frame before selecting X and y from it."
            )
    return part


def make_piece(runs: Runs, first_row: int = 0, queries: NDArray[Any] | None = None) -> Piece:
    """The rows that have weight, and of those only the ones in `queries`."""
    part = read_runs(runs)
    piece = Piece(part, np.arange(count_rows(part.X)))
    if part.sample_weight is not None:
        piece = _keep(piece, ~pd.Index(np.ravel(part.sample_weight)).isin([0]))
    piece = piece._replace(numbers=first_row + np.arange(len(piece.numbers)))
    return piece if queries is None else _keep(piece, pd.Index(piece.part.qid).isin(queries))


def join_pieces(sources: Sequence[Piece | list[Any]]) -> Piece:
    """In the order of the whole table. A source is a piece, or the arguments that make one."""
    pieces = [one if isinstance(one, Piece) else make_piece(*one) for one in sources]
    part = join_parts([piece.part for piece in pieces])
    piece = Piece(part, np.concatenate([piece.numbers for piece in pieces]))
    return piece if (np.diff(piece.numbers) > 0).all() else piece.take(np.argsort(piece.numbers))


def join_parts(parts: Sequence[Part]) -> Part:
    return Part(*(None if own[0] is None else join(own) for own in zip(*parts, strict=True)))


def join(partitions: Sequence[Any]) -> Any:
    if len(partitions) == 1:
        return partitions[0]
    if hasattr(partitions[0], "iloc"):
        return concat(list(partitions), ignore_index=True)  # It unites categories.
    return concatenate_lookup.dispatch(type(partitions[0]))(partitions, axis=0)


def _is_reordered(data: Any, X: Any) -> bool:
    if not (hasattr(data, "iloc") and hasattr(X, "iloc")) or data.index.equals(X.index):
        return False
    return bool(data.index.sort_values().equals(X.index.sort_values()))


def _keep(piece: Piece, is_kept: NDArray[np.bool_]) -> Piece:
    return piece if is_kept.all() else piece.take(np.flatnonzero(is_kept))


def _slice(data: Any, start: int, stop: int) -> Any:
    return data if stop - start == count_rows(data) else _take(data, slice(start, stop))


def _take(data: Any, rows: Any) -> Any:
    return data.tocsr()[rows] if is_sparse(data) else getattr(data, "iloc", data)[rows]
