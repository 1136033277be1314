"""Reads a table as XGBoost does: as numbers, with codes for categories and nothing else."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bosky.data.from_numpy import read_array
from bosky.data.levels import as_levels, encode
from bosky.data.schema import Kind, Level
from bosky.data.source import Source, is_frame, is_sparse, read_source, series_reader, to_canonical
from bosky.data.values import CONTENTS, Array, Values, unsupported
from bosky.xgb.conventions import XGBoostError

CATEGORY = "c"
_TYPES = {"b": "i", "i": "int", "u": "int"}  # By the kind of dtype. "i" is for indicator.


@dataclass(frozen=True, eq=False)
class Features:
    # An array in which NaN is missing, or a CSR or CSC array that stores just what is not.
    cells: Any
    # Only a frame has these.
    names: list[str] | None = None
    types: list[str] | None = None
    levels: dict[int, tuple[Level, ...]] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.cells, np.ndarray)

    def column(self, position: int) -> Array:
        if not self.is_sparse:
            return np.asarray(self.cells[:, position])
        entries, values = self.cells[:, [position]].tocoo(), np.full(self.cells.shape[0], np.nan)
        values[entries.row] = entries.data
        return values

    def rounded(self, *, copy: bool) -> "Features":
        """In float32, which is what XGBoost learns from."""
        with np.errstate(over="ignore"):
            cells = self.cells.astype(np.float32, copy=copy)
        stored = cells.data if self.is_sparse else cells
        # Unlike `isinf`, these need no second array, and unlike `max` they pass over NaN.
        if any(np.isinf(end.reduce(stored, None, initial=0)) for end in (np.fmin, np.fmax)):
            raise XGBoostError(
                "The data holds `inf` or a value too large for float32. If such cells are "
                "missing, set `missing` to that value."
            )
        return replace(self, cells=cells)


def read_features(data: Any, missing: float | None, enable_categorical: bool = True) -> Features:
    """The result may share the memory of `data`."""
    if isinstance(data, Features):
        return data
    marker = math.nan if missing is None else float(missing)
    if type(data) is np.ndarray:  # First, since asking what else it is takes microseconds.
        features = Features(read_numbers(data, "The data"))
    elif is_sparse(data):
        return Features(_read_sparse(data, marker))
    else:
        features = _read_container(data, enable_categorical)
    if features.cells.ndim != 2:
        raise ValueError(
            f"The data must have 2 dimensions, but has shape {features.cells.shape}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if marker == marker:
        with np.errstate(over="ignore"):
            cells = features.cells.astype(np.float32)
            cells[cells == np.float32(marker)] = np.nan
        return replace(features, cells=cells)
    return features


def _read_container(data: Any, enable_categorical: bool) -> Features:
    if hasattr(type(data), "collect"):  # A lazy frame.
        data = data.collect()
    if series_reader(data) and hasattr(data, "to_frame"):
        data = data.to_frame()
    if not is_frame(data):
        return Features(read_numbers(data, "The data"))
    if 0 in data.shape:
        return Features(np.empty(data.shape, np.float32), _read_names(data))
    return _read_frame(data, enable_categorical)


def read_numbers(values: Any, subject: str) -> Array:
    """An array of any shape and numeric dtype."""
    if not (isinstance(values, list | tuple) or hasattr(values, "__array__")):
        raise TypeError(f"{subject} must be an array or a frame, not {type(values).__name__}.")
    array = np.asarray(values)
    if array.dtype.kind in "biuf" and (array is values or not np.ma.is_masked(values)):
        return array
    if array.dtype.kind == "c":
        raise unsupported(subject, array.dtype)
    cells = read_array(values.ravel() if np.ma.is_masked(values) else array.ravel(), subject)
    if cells.kind is not Kind.NUMBER and len(cells.present()):
        raise ValueError(f"{subject} must hold numbers, not {CONTENTS[cells.kind]}.")
    return _spread(cells).reshape(array.shape)


def _spread(values: Values) -> Array:
    if values.kind is not Kind.NUMBER:
        return np.full(values.n_rows, np.nan)
    is_plain = values.codes is None and values.array.dtype.kind != "O"
    return values.array if is_plain else values.spread(values.array.astype(np.float64))


def _read_sparse(data: Any, marker: float) -> Any:
    if 0 in data.shape:
        return csr_array(data.shape, dtype=np.float32)
    matrix = to_canonical(data, by_row=data.format != "csc")
    is_absent = np.isnan(matrix.data)
    if marker == marker:
        is_absent |= matrix.data.astype(np.float32) == np.float32(marker)
    if not is_absent.any():
        return matrix
    bounds = np.append(0, np.cumsum(~is_absent))[matrix.indptr]
    return type(matrix)((matrix.data[~is_absent], matrix.indices[~is_absent], bounds), data.shape)


def _read_names(frame: Any) -> list[str]:
    labels = frame.column_names if hasattr(type(frame), "column_names") else list(frame.columns)
    return [" ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in labels]


def _read_frame(frame: Any, enable_categorical: bool) -> Features:
    source, names = read_source(frame), _read_names(frame)
    dtypes = list(getattr(frame, "dtypes", ())) if source.singles else []  # Arrow has none.
    if any(hasattr(dtype, "fill_value") for dtype in dtypes):
        warnings.warn(
            "Sparse arrays from pandas are read as dense ones: a fill value of 0 is not missing.",
            stacklevel=6,
        )
    types, levels = ["float"] * len(names), {}
    for positions, matrix in source.blocks:
        for position in positions.tolist():
            types[position] = _TYPES.get(matrix.dtype.kind, "float")
    for position, values in source.singles.items():
        kind = type(dtypes[position]).__name__ if dtypes else ""
        is_declared = values.declared or kind in ("Enum", "Categorical")  # Those are of Polars.
        if is_declared and enable_categorical:
            types[position] = CATEGORY
            own = dict.fromkeys(as_levels(values.array))
            levels[position] = tuple(sorted(own) if kind == "Categorical" else own)
        elif is_declared or (values.kind is not Kind.NUMBER and len(values.present())):
            raise ValueError(
                f"Column {names[position]!r} holds "
                f"{'categories' if is_declared else CONTENTS[values.kind]}. A column must hold "
                "numbers or booleans, or be of a categorical type with enable_categorical=True."
            )
        else:
            types[position] = _TYPES.get(values.array.dtype.kind, "float")
    return Features(_gather(source, levels), names, types, levels)


def _gather(source: Source, levels: dict[int, tuple[Level, ...]]) -> Array:
    if len(source.blocks) == 1 and not source.singles:
        return np.asarray(source.blocks[0].matrix)
    cells = np.empty((source.n_rows, source.n_columns), np.float32, order="F")
    with np.errstate(over="ignore"):
        for positions, matrix in source.blocks:
            cells[:, positions] = matrix
        for i, values in source.singles.items():
            cells[:, i] = encode(values, levels[i]) if i in levels else _spread(values)
    return cells
