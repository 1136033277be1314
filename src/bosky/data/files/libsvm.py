"""LIBSVM files: on each line a label, perhaps a query, and `index:value` pairs.

An index is the column's position, as in XGBoost, so nothing is guessed about counting from 0 or 1.
"""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bosky.data.files.options import Batch, Roles
from bosky.data.files.reader import BATCH_BYTES
from bosky.data.files.source import note, open_bytes
from bosky.data.values import Array

LABEL, QUERY = "label", "qid"
MAX_COLUMNS = 2**24
_START = re.compile(rb"(\s*(#.*|[-+\d.eE]+ *\r?)\n)*+\s*[-+\d.eE]+[ \t]+(qid|\d+):[-+\d.eE]+\s")


def is_libsvm(head: bytes) -> bool:
    return _START.match(head + b"\n") is not None


class LibsvmReader:
    """With a `width`, the columns beyond it are dropped: they were all zero in training."""

    def __init__(self, paths: Sequence[Path], roles: Roles, width: int | None) -> None:
        if roles.weight or roles.ids or roles.ignored:
            raise ValueError(f"{paths[0]} is a LIBSVM file: it has no columns to name.")
        if roles.target not in (None, LABEL, "first", "1") or roles.query not in (None, QUERY):
            raise ValueError(
                f"{paths[0]} is a LIBSVM file: its target is {LABEL!r} and its query {QUERY!r}."
            )
        self.roles = Roles(LABEL, query=QUERY if roles.query or _has_queries(paths[0]) else None)
        self._paths, self._width = paths, width

    def read(self) -> Batch:
        from scipy.sparse import vstack

        parts = list(self._parse(BATCH_BYTES))
        self._width = self._width or max(X.shape[1] for X, _, _ in parts)
        matrices, labels, queries = zip(*parts)
        X = vstack([self._fit_width(X) for X in matrices], format="csr")
        return self._to_batch(X, np.concatenate(labels), np.concatenate(queries))

    def batches(self, n_bytes: int = BATCH_BYTES) -> Iterator[Batch]:
        self._width = self._width or max(X.shape[1] for X, _, _ in self._parse(n_bytes))
        for X, labels, queries in self._parse(n_bytes):
            yield self._to_batch(self._fit_width(X), labels, queries)

    def record(self) -> dict[str, Any]:
        return {}

    def _to_batch(self, X: Any, labels: Array, queries: Array) -> Batch:
        query = pa.array(queries) if self.roles.query else None
        return Batch(X, pa.array(labels), None, query, {})

    def _fit_width(self, X: Any) -> Any:
        if X.shape[1] > (self._width or 0):
            note(f"Ignored the indices from {self._width} up, which the model does not have.")
        X.resize(X.shape[0], self._width)
        return X

    def _parse(self, n_bytes: int) -> Iterator[tuple[Any, Array, Array]]:
        n_queries = 0
        for path in self._paths:
            ends = _read_query_ends(path) if self.roles.query else None
            n_rows = 0
            with io.BufferedReader(open_bytes(path)) as stream:
                while text := stream.read(n_bytes) + stream.readline():
                    X, labels, queries = _parse_lines(text, path)
                    if ends is not None:
                        rows = np.arange(n_rows, n_rows + len(labels))
                        queries = n_queries + np.searchsorted(ends, rows, "right")
                    if self.roles.query and len(queries) != len(labels):
                        raise ValueError(f"{path} needs a qid on every line, or {path}.query.")
                    n_rows += len(labels)
                    if len(labels):
                        yield X, labels, queries
            if ends is not None:
                if ends[-1] != n_rows:
                    raise ValueError(f"{path} has {n_rows} rows, but its queries have {ends[-1]}.")
                n_queries += len(ends)


def _has_queries(path: Path) -> bool:
    with open_bytes(path) as stream:
        start = _START.match(stream.read(2**16))
    return _find_sizes(path).is_file() or (start is not None and start[3] == QUERY.encode())


def _find_sizes(path: Path) -> Path:
    """Where LightGBM keeps the number of rows in each query."""
    return path.with_name(f"{path.name}.query")


def _read_query_ends(path: Path) -> Array | None:
    if not (sizes := _find_sizes(path)).is_file():
        return None
    words = sizes.read_bytes().split()
    if not words or not all(word.isdigit() for word in words):
        raise ValueError(f"{sizes} must hold the number of rows in each query.")
    return np.cumsum(list(map(int, words)))


def _parse_lines(text: bytes, path: Path) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        X, labels, queries = load_svmlight_file(io.BytesIO(text), zero_based=True, query_id=True)
    except (OverflowError, ValueError) as error:
        raise ValueError(f"Cannot read {path} as LIBSVM: {error}") from None
    if X.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{path} has the index {X.shape[1] - 1}; the limit is {MAX_COLUMNS - 1}.")
    return X, labels, queries
