"""Reads one-dimensional NumPy arrays, including those of Python objects."""

import contextlib
import datetime
import math
import numbers
import sys
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from bosky.data.schema import Kind
from bosky.data.values import CONTENTS, Array, Values, is_large, unsupported

PLAIN_NUMBERS = frozenset({bool, int, float, np.float64})

# Known by name, so that pandas need not be imported.
_NULL_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
# About as many days as int64 can count in microseconds. `timedelta.max` is ten times as long.
_DAYS_IN_MICROSECONDS = 10**8


def read_array(array: Array, subject: str) -> Values:
    if isinstance(array, np.ma.MaskedArray):
        absent = np.ma.getmaskarray(array)
        if array.dtype.kind == "O":
            return read_array(np.where(absent, np.array(None), array.data), subject)
        return read_array(array.data, subject).without(absent)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    match array.dtype.kind:
        case "b" | "i" | "u" | "f":
            return Values(Kind.NUMBER, array)
        case "M":
            return Values(Kind.DATETIME, array)
        case "m":
            return Values(Kind.DURATION, array)
        case "U" | "S":
            distinct, codes = _factorize(array.tolist())
            return Values(Kind.CATEGORY, np.array(distinct, dtype=array.dtype), codes)
        case "O" | "T":
            return read_objects(array.tolist(), subject)
    raise unsupported(subject, array.dtype)


def read_objects(cells: list[Any], subject: str) -> Values:
    """Python code runs once for each distinct object at most, and never for plain numbers."""
    types = set(map(type, cells))
    if types <= PLAIN_NUMBERS:
        return Values(Kind.NUMBER, _number_array(cells, subject))
    kinds = {_kind_of(cls, subject) for cls in types if cls.__name__ not in _NULL_TYPES}
    if kinds == {Kind.NUMBER} and types <= PLAIN_NUMBERS | {type(None)} and float in types:
        with contextlib.suppress(OverflowError):  # `_number_array` will name the column.
            floats = np.array(cells, dtype=np.float64)
            if not is_large(floats):
                return Values(Kind.NUMBER, floats)
    if type(np.ma.masked) in types:  # The one null that cannot be hashed.
        cells = [None if cell is np.ma.masked else cell for cell in cells]
    distinct, codes = _factorize(cells)
    return read_distinct(distinct, subject).look_up(codes)


def read_distinct(objects: list[Any], subject: str) -> Values:
    """Read objects that have already been told apart; some may be nulls."""
    if set(map(type, objects)) == {str}:
        return Values(Kind.CATEGORY, np.array(objects, dtype=object))
    absent = np.array([type(x).__name__ in _NULL_TYPES or x != x for x in objects], dtype=bool)
    present = [x for x, is_absent in zip(objects, absent) if not is_absent]
    kinds = {_kind_of(cls, subject) for cls in set(map(type, present))}
    if len(kinds) > 1:
        mixture = " and ".join(sorted(CONTENTS[kind] for kind in kinds))
        raise TypeError(f"Cannot read {subject}: it mixes {mixture}. Convert it to one type.")
    kind = kinds.pop() if kinds else Kind.CATEGORY
    convert = _CONVERTERS[kind]
    converted = [convert(x) for x in present]
    if kind is Kind.NUMBER:
        array = _number_array(converted, subject)
    elif kind is Kind.CATEGORY:
        array = np.array(converted, dtype=object)
    else:
        array = _temporal_array(converted, subject)
    return Values(kind, array, np.where(absent, -1, np.cumsum(~absent) - 1))


def _factorize(cells: list[Any]) -> tuple[list[Any], Array]:
    distinct = list(dict.fromkeys(cells))
    code_of = dict(zip(distinct, range(len(distinct))))
    return distinct, np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))


def _kind_of(cls: type, subject: str) -> Kind:
    # Durations come first because NumPy counts its own among the integers.
    if issubclass(cls, datetime.timedelta | np.timedelta64):
        return Kind.DURATION
    if issubclass(cls, datetime.date | np.datetime64) or cls.__name__ == "Period":
        return Kind.DATETIME
    if issubclass(cls, datetime.time):
        return Kind.TIME
    if issubclass(cls, numbers.Real | Decimal | np.bool_):
        return Kind.NUMBER
    if issubclass(cls, str | bytes | uuid.UUID) or cls.__name__ == "Interval":
        return Kind.CATEGORY
    raise unsupported(subject, cls.__name__)


def _number_array(cells: list[Any], subject: str) -> Array:
    array = np.array(cells)
    if array.dtype.kind == "O" and any(sys.float_info.max < abs(x) < math.inf for x in cells):
        raise ValueError(f"Cannot read {subject}: it has an integer too large for float64.")
    # NumPy rounds integers to floats when no one integer type holds all the cells.
    is_rounded = array.dtype.kind == "f" and is_large(array)
    if is_rounded and int in set(map(type, cells)):
        return np.array(cells, dtype=object)
    return array


def _temporal_array(cells: list[Any], subject: str) -> Array:
    # NumPy takes the finest unit among the cells. One beyond its range may raise or wrap around.
    with contextlib.suppress(OverflowError):
        array = np.array(cells)
        seconds = f"{array.dtype.kind}8[s]"
        if (array.astype(seconds) == np.array(cells, dtype=seconds)).all():
            return array
    raise ValueError(
        f"Cannot read {subject}: some values are outside the range of the unit that others need. "
        "Round it to a coarser unit."
    )


def _to_number(x: Any) -> Any:
    if isinstance(x, np.generic):
        return x.item()
    if isinstance(x, int | float):
        return x
    return int(x) if math.isfinite(x) and x == int(x) else float(x)


def to_text(x: Any) -> str:
    if isinstance(x, bytes):
        return x.decode(errors="backslashreplace")
    # `str` of a member of a text enum is its name, though it equals its value.
    return str.__str__(x) if isinstance(x, str) else str(x)


def _to_datetime(x: Any) -> Any:
    if type(x).__name__ == "Period":
        x = x.start_time
    if hasattr(x, "to_datetime64"):  # pandas: in UTC, with its nanoseconds.
        return x.to_datetime64()
    if isinstance(x, datetime.datetime) and x.tzinfo is not None:
        x = x.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(x)


def _to_duration(x: Any) -> Any:
    if hasattr(x, "to_timedelta64"):
        return x.to_timedelta64()
    if isinstance(x, datetime.timedelta) and abs(x.days) > _DAYS_IN_MICROSECONDS:
        return np.timedelta64(x.days * 86_400 + x.seconds, "s")
    return np.timedelta64(x)


def _to_time(x: datetime.time) -> Any:
    return np.timedelta64(((x.hour * 60 + x.minute) * 60 + x.second) * 10**6 + x.microsecond, "us")


_CONVERTERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.NUMBER: _to_number,
    Kind.CATEGORY: to_text,
    Kind.DATETIME: _to_datetime,
    Kind.DURATION: _to_duration,
    Kind.TIME: _to_time,
}
