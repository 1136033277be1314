"""Reads pandas columns."""

from typing import Any

import numpy as np
import pandas as pd

from bosky.data.from_numpy import read_array, read_distinct, read_objects
from bosky.data.schema import Kind
from bosky.data.values import Array, Values, unsupported

# Up to this many rows, copying a column takes less time than asking pandas for a view of it.
_COPIED_ROWS = 8192


def split_frame(frame: Any) -> tuple[list[tuple[Array, Array]], dict[int, Any]]:
    """Split a frame into matrices of plain numbers, with their positions, and other columns."""
    groups: dict[np.dtype[Any], list[int]] = {}
    others = []
    is_short = len(frame) <= _COPIED_ROWS
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if is_short and isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            groups.setdefault(dtype, []).append(position)
        else:
            others.append(position)

    def select(positions: list[int]) -> Any:
        return frame if len(positions) == frame.shape[1] else frame.take(positions, axis=1)

    blocks = [(np.array(group), select(group).to_numpy()) for group in groups.values()]
    columns = [series for _, series in select(others).items()] if others else []
    return blocks, dict(zip(others, columns))


def read_series(series: Any, subject: str) -> Values:
    """Read a Series, an Index or an extension array."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        if dtype.kind == "O":
            return _read_objects(series.to_numpy(), subject)
        return read_array(series.to_numpy(), subject)
    array = getattr(series, "array", series)
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(dtype.categories.dtype, pd.StringDtype):  # Distinct, and none is missing.
            return Values(Kind.CATEGORY, dtype.categories.to_numpy(object), array.codes, True)
        return read_series(dtype.categories, subject).look_up(array.codes, declared=True)
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", "").startswith("pyarrow"):
        from bosky.data import from_arrow

        return from_arrow.read_series(array.__arrow_array__(), subject)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Values(Kind.DATETIME, array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        return Values(Kind.DATETIME, array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.SparseDtype):
        return read_array(np.asarray(array), subject)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Values(Kind.NUMBER, filled).without(array.isna())
    if dtype.kind == "O":
        return _read_objects(np.asarray(array, dtype=object), subject)
    raise unsupported(subject, dtype)


def _read_objects(cells: Array, subject: str) -> Values:
    if pd.api.types.infer_dtype(cells) != "string":
        return read_objects(cells.tolist(), subject)
    codes, distinct = pd.factorize(cells)
    return read_distinct(distinct.tolist(), subject).look_up(codes)
