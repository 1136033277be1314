"""Turns numbers, dates and durations into float64 without merging values that differ."""

import warnings

import numpy as np

from bosky.data.schema import Kind
from bosky.data.values import Array, Values, is_large

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def measure(array: Array, origin: int = 0) -> Array:
    """Each value minus `origin` as float64; in seconds if the values are temporal."""
    result: Array
    if array.dtype.kind in "mM":
        ticks, per_second = _to_ticks(array)
        # Both terms are the same in every unit, so an instant has one float whatever its unit.
        seconds = ticks // per_second
        result = measure(seconds, origin) + (ticks - seconds * per_second) / per_second
        result[np.isnat(array)] = np.nan
    elif origin == 0:
        result = array.astype(np.float64, copy=False)
    elif array.dtype.kind == "O":
        result = (array - origin).astype(np.float64)
    elif array.dtype.kind in "iu" and array.dtype.itemsize == 8:
        # By halves, which can neither overflow nor round before they are added.
        high = (array >> 32).astype(np.float64) - float(origin >> 32)
        low = (array & 0xFFFFFFFF).astype(np.float64) - float(origin & 0xFFFFFFFF)
        result = high * 2.0**32 + low
    else:
        result = array.astype(np.float64) - float(origin) - float(origin - int(float(origin)))
    return result


def may_merge(array: Array) -> bool:
    """A quick test: False means that `measure` keeps all values apart with no origin."""
    if array.dtype.kind in "mM":
        ticks, per_second = _to_ticks(array[~np.isnat(array)])
        if per_second == 10**9 and ((coarse := ticks // 1000) * 1000 == ticks).all():
            ticks = coarse  # As is usual, the nanoseconds are whole microseconds.
        # Dividing ticks into seconds costs up to one bit.
        return is_large(ticks if per_second == 1 else ticks * 2.0)
    if array.dtype.kind == "O":
        return True
    return array.dtype.kind in "iu" and array.dtype.itemsize == 8 and is_large(array)


def learn_origin(values: Values, name: str) -> int:
    """An origin that keeps the values apart: 0 if that will do. Warns if none does."""
    if not may_merge(values.array):
        return 0
    ordered = np.sort(values.present())
    differs = ordered[1:] != ordered[:-1]

    def count_merged(origin: int) -> int:
        floats = measure(ordered, origin)
        return int(np.count_nonzero(differs & (floats[1:] == floats[:-1])))

    if count_merged(0) == 0:
        return 0
    finite = ordered[np.isfinite(measure(ordered))]
    landmarks = finite[[0, len(finite) // 2, -1]]
    if values.kind is not Kind.NUMBER:
        ticks, per_second = _to_ticks(landmarks)
        landmarks = ticks // per_second
    low, median, high = map(int, landmarks)
    # The middle of the range serves any span up to 2^54; the median, a cluster with outliers.
    origin = min((0, (low + high) // 2, median), key=count_merged)
    if merged := count_merged(origin):
        warnings.warn(
            f"Column {name!r} has values too large and too close together for float64: "
            f"{merged} of them cannot be told from their neighbours.",
            stacklevel=2,
        )
    return origin


def _to_ticks(array: Array) -> tuple[Array, int]:
    """Dates or durations as int64, and how many of those make a second."""
    unit, _ = np.datetime_data(array.dtype)
    if unit not in _TICKS_PER_SECOND:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    ticks = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    return ticks, _TICKS_PER_SECOND[unit]
