"""The files that a DMatrix opens: LIBSVM, CSV without a header, and its own binary form."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
from pyarrow import csv
from scipy.sparse import csr_array

from bosky.data.files.libsvm import LibsvmReader
from bosky.data.files.options import Roles
from bosky.data.values import Array
from bosky.model.atomic import write_atomically
from bosky.xgb.conventions import XGBoostError, reporting
from bosky.xgb.features import Features, read_features

_SPARSE_PARTS = ("data", "indices", "indptr")
_OPTIONS = {"libsvm": {"indexing_mode"}, "csv": {"label_column", "weight_column", "delimiter"}}

Contents = tuple[Features, dict[str, Any]]  # With the arguments of `set_info`.


def read_file(uri: str | os.PathLike[str], missing: float | None) -> Contents:
    """A path, with options such as "?format=csv&label_column=0". The default is LIBSVM."""
    name, _, query = os.fspath(uri).partition("?")
    path, options = Path(name).expanduser(), dict(parse_qsl(query))
    with reporting(OSError, zipfile.BadZipFile):
        if "format" not in options and zipfile.is_zipfile(path):
            return _read_binary(path)
        kind = options.pop("format", "libsvm")
        if kind not in _OPTIONS:
            raise ValueError(f"The format of {name} must be libsvm or csv, not {kind!r}.")
        if unknown := options.keys() - _OPTIONS[kind]:
            raise ValueError(f"The format {kind} has no option {min(unknown)!r}.")
        data, info = (_read_csv if kind == "csv" else _read_libsvm)(path, **options)
    return read_features(data, missing), info


def _read_libsvm(path: Path, indexing_mode: str = "0") -> tuple[Any, dict[str, Any]]:
    """A positive mode counts the columns from 1, and a negative one does if none is 0."""
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty.")
    batch = LibsvmReader([path], Roles(), None).read()
    cells, mode, has_zero = batch.X, int(indexing_mode), not batch.X.indices.all()
    if mode > 0 and has_zero:
        raise ValueError(f"{path} has the index 0, but indexing_mode={mode} counts from 1.")
    if mode and not has_zero:
        cells = cells[:, 1:]
    return cells, {"label": batch.target, "qid": batch.query}


def _read_csv(
    path: Path, label_column: str = "-1", weight_column: str = "-1", delimiter: str = ","
) -> tuple[Any, dict[str, Any]]:
    table = csv.read_csv(
        path, csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter=delimiter)
    )
    cells = read_features(table, None).cells
    roles = {"label": int(label_column), "weight": int(weight_column)}
    roles = {role: position for role, position in roles.items() if position >= 0}
    if max(roles.values(), default=0) >= cells.shape[1]:
        raise ValueError(f"{path} has only {cells.shape[1]} columns.")
    info = {role: cells[:, position] for role, position in roles.items()}
    return np.delete(cells, list(roles.values()), axis=1), info


def write_binary(path: str | os.PathLike[str], features: Features, info: dict[str, Any]) -> None:
    """A NumPy archive. XGBoost's own binary form is private to each of its releases."""
    arrays: dict[str, Any] = {k: v for k, v in info.items() if isinstance(v, np.ndarray)}
    lists = {name: value for name, value in info.items() if name not in arrays}
    header = [features.cells.shape, list(features.levels.items()), lists]
    if features.is_sparse:
        matrix = features.cells.tocsr()
        arrays |= {part: getattr(matrix, part) for part in _SPARSE_PARTS}
    else:
        arrays["cells"] = features.cells
    stream = io.BytesIO()
    np.savez(stream, header=json.dumps(header), **arrays)
    write_atomically(Path(path).expanduser(), [stream.getvalue()])


def _read_binary(path: Path) -> Contents:
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays: dict[str, Array] = dict(archive)
        shape, listed, lists = json.loads(arrays.pop("header").item())
        if "cells" in arrays:
            data = arrays.pop("cells")
        else:
            data = csr_array(tuple(map(arrays.pop, _SPARSE_PARTS)), tuple(shape))
        features = Features(read_features(data, None).cells, levels={i: (*x,) for i, x in listed})
        for position, levels in features.levels.items():
            codes = features.column(position)
            if not np.isin(codes[codes == codes], np.arange(len(levels))).all():
                raise ValueError("a category's code is out of range")
        return features, arrays | lists
    except Exception as error:  # Damage makes zipfile and NumPy raise errors of many kinds.
        raise XGBoostError(f"{path} is not a file from save_binary: {error}.") from error
