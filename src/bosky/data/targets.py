"""Reads and checks what comes with a table: targets, labels, weights and base margins."""

import contextlib
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.from_numpy import read_array
from bosky.data.levels import as_levels, distinct_values, encode
from bosky.data.matching import check_rows
from bosky.data.measures import measure
from bosky.data.schema import Kind, list_some
from bosky.data.source import is_frame, series_reader, to_array
from bosky.data.values import CONTENTS, Array, Values

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]

_LABEL_DTYPE = re.compile(r"[<>|][biufmMUSO]\d*(\[\w+\])?")
# A text dtype sets how much memory each label takes, however short the labels in a file are.
_MAX_LABEL_BYTES = 2**28


def split_outputs(y: Any, name: str, n_rows: int) -> list[Any]:
    """The columns of a target that may have several, each fit for the readers below."""
    if y is None or series_reader(y):
        return [y]
    y = y if is_frame(y) else to_array(y, name)
    if len(y.shape) != 2 or y.shape[1] < 2:
        return [y]
    _check_shape(y.shape, name, n_rows, y.shape[1])
    return [_series_at(y, i) for i in range(y.shape[1])] if is_frame(y) else list(y.T)


def read_numbers(values: Any, name: str, n_rows: int) -> Floats:
    """One finite number a row, in a new array."""
    return _to_numbers(read_columns(values, name, n_rows, 1)[0], name)


def read_bounds(values: Any, name: str, n_rows: int) -> Floats:
    """Lower and upper bounds, (n_rows, 2), which may be infinite. A lone column gives both."""
    columns = split_outputs(values, name, n_rows)
    if len(columns) > 2:
        raise ValueError(f"{name} must hold times, or two columns of lower and upper bounds.")
    bounds = [_to_numbers(read_columns(own, name, n_rows, 1)[0], name, True) for own in columns]
    return np.stack([bounds[0], bounds[-1]], axis=1)


def read_queries(values: Any, name: str, n_rows: int) -> Codes:
    """Each row's position among the sorted ids of the queries."""
    if values is None:
        raise ValueError(f"A ranker needs {name}: the query of each row.")
    (ids,) = read_columns(values, name, n_rows, 1)
    return _encode(ids, distinct_values(ids), name)


def read_weights(values: Any, name: str, n_rows: int) -> Floats | None:
    """Weights that are not negative and not all zero. One number serves for every row."""
    if values is None:
        return None
    if isinstance(values, int | float | np.number):
        values = np.full(n_rows, values)
    weights = read_numbers(values, name, n_rows)
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"{name} must not be negative, but is {weights[row]} in row {row}.")
    if weights.max() == 0:
        raise ValueError(f"{name} is zero in every row: some weight must be above zero.")
    return weights


def read_margins(values: Any, name: str, n_rows: int, n_outputs: int) -> Floats | None:
    """Finite numbers of shape (n_rows, n_outputs), in a new C-ordered array."""
    if values is None:
        return None
    columns = read_columns(values, name, n_rows, n_outputs)
    return np.stack([_to_numbers(column, name) for column in columns], axis=1)


def learn_labels(y: Any, n_rows: int, rows: Any = None) -> tuple[Array, Codes]:
    """The sorted classes, and each row's position among them. Given `rows`, of those only."""
    (values,) = read_columns(y, "y", n_rows, 1)
    if rows is not None:
        rows = check_rows(rows, n_rows)
    values = values.take(rows)
    classes = distinct_values(values)
    if values.kind is Kind.NUMBER and classes.dtype.kind in "fO":
        floats = measure(classes)
        if np.isinf(floats).any():
            raise ValueError("y contains infinity, which cannot be a class label.")
        if not values.declared and (floats != np.floor(floats)).any():
            raise ValueError(
                "Unknown label type: y is continuous. A classifier takes whole numbers, text or "
                "categories as labels; for measurements, use a regressor."
            )
    return classes, _encode(values, classes, "y")


def encode_labels(y: Any, classes: Array, name: str, n_rows: int, rows: Any = None) -> Codes:
    """Each row's position among `classes`, matched by value. Given `rows`, the others get 0."""
    (values,) = read_columns(y, name, n_rows, 1)
    codes = np.zeros(n_rows, np.int32)
    codes[slice(None) if rows is None else rows] = _encode(values.take(rows), classes, name)
    return codes


def labels_to_json(classes: Array) -> dict[str, Any]:
    if classes.dtype.kind in "mM":
        values = classes.astype(np.int64).tolist()
    elif classes.dtype.kind == "S":
        values = [label.decode("latin-1") for label in classes.tolist()]
    else:
        values = (measure(classes) if classes.dtype.kind == "f" else classes).tolist()
    return {"dtype": classes.dtype.str, "values": values}


def labels_from_json(obj: Any) -> Array:
    """Rebuild classes, raising ValueError for anything that `labels_to_json` would not write."""
    with contextlib.suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
        name, values = obj["dtype"], obj["values"]
        is_text = all(isinstance(value, str) for value in values)
        is_valid = (
            _LABEL_DTYPE.fullmatch(name)
            and np.dtype(name).itemsize * len(values) <= _MAX_LABEL_BYTES
            and (is_text or all(map(math.isfinite, values)))
            and 0 < len(set(values)) == len(values)
        )
        if is_valid:
            cells = [value.encode("latin-1") for value in values] if name[1] == "S" else values
            classes = np.array(cells, dtype=name)
            if labels_to_json(classes) == obj:  # The dtype has cut or rounded nothing.
                return classes
    raise ValueError(f"The class labels are invalid: {obj!r:.100}")


def read_columns(obj: Any, name: str, n_rows: int, width: int) -> list[Values]:
    if obj is None:
        raise ValueError(
            f"The estimator requires {name} to be passed, but the target {name} is None."
        )
    if read := series_reader(obj):
        _check_shape((len(obj),), name, n_rows, width)
        return [read(obj, name)]
    if is_frame(obj):
        _check_shape(obj.shape, name, n_rows, width)
        series = [_series_at(obj, position) for position in range(width)]
        return [read_columns(column, name, n_rows, 1)[0] for column in series]
    array = to_array(obj, name)
    _check_shape(array.shape, name, n_rows, width)
    return [read_array(column, name) for column in array.reshape(n_rows, width).T]


def _series_at(frame: Any, position: int) -> Any:
    if hasattr(frame, "iloc"):
        return frame.iloc[:, position]
    return frame.to_series(position) if hasattr(frame, "to_series") else frame.column(position)


def _check_shape(shape: tuple[int, ...], name: str, n_rows: int, width: int) -> None:
    expected = (n_rows,) if width == 1 else (n_rows, width)
    if shape not in (expected, (n_rows, width)):
        raise ValueError(
            f"{name} must have shape {expected}, as X has {n_rows} rows, but has shape {shape}."
        )


def _to_numbers(values: Values, name: str, allows_infinity: bool = False) -> Floats:
    if values.kind is not Kind.NUMBER:
        if len(values.present()):
            raise TypeError(f"{name} must hold numbers, but holds {CONTENTS[values.kind]}.")
        raise ValueError(f"{name} contains NaN or a missing value in every row.")
    numbers = values.spread(values.array.astype(np.float64))
    is_valid = ~np.isnan(numbers) if allows_infinity else np.isfinite(numbers)
    if not is_valid.all():
        row = is_valid.argmin()
        problem = "NaN or a missing value" if np.isnan(numbers[row]) else "infinity"
        raise ValueError(f"{name} contains {problem}, first in row {row}.")
    return numbers


def _encode(values: Values, classes: Array, name: str) -> Codes:
    levels = tuple(as_levels(classes))
    codes = encode(values, levels)
    is_unknown = np.isnan(codes)
    if not is_unknown.any():
        return codes.astype(np.int32)
    if unseen := as_levels(distinct_values(values.take(np.flatnonzero(is_unknown)))):
        raise ValueError(
            f"{name} has labels that training did not: {list_some(unseen)}. "
            f"The classes are {list_some(levels)}."
        )
    count = np.count_nonzero(is_unknown)
    raise ValueError(f"{name} contains NaN or a missing label in {count} of its rows.")
