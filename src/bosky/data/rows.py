"""Reads a single row: common cells directly, and any others as a table would."""

import math
import operator
import struct
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from bosky.data.from_numpy import read_array, read_objects
from bosky.data.matching import match_columns
from bosky.data.schema import Column, Kind, Schema, check_distinct
from bosky.data.source import Source, series_reader, to_array
from bosky.data.table import Table, lay_out, read_table
from bosky.data.values import EXACT_INTEGERS, Array, Values, as_held

_DTYPES = tuple(map(np.dtype, "?efd" + np.typecodes["AllInteger"]))
_EPOCH, _EPOCH_UTC = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)


def plain_dtypes(schema: Schema) -> frozenset[np.dtype[Any]]:
    """Those in which an array's numbers, as float64, are the cells and match the same marker."""
    if schema.converted:
        return frozenset()
    return _dtypes_of_numbers(schema.missing)


def _dtypes_of_numbers(missing: float) -> frozenset[np.dtype[Any]]:
    if missing != missing:
        return frozenset(_DTYPES)
    if EXACT_INTEGERS <= abs(missing) < math.inf:  # Its neighbours would be rounded to it.
        return frozenset({np.dtype(float)} if isinstance(missing, float) else ())
    return frozenset(d for d in _DTYPES if d.kind != "f" or float(as_held(missing, d)) == missing)


class RowReader:
    """`write` takes a fraction of the time of `read_row`, and gives the same cells or none."""

    def __init__(self, schema: Schema) -> None:
        names, self._n_columns = schema.names, len(schema)
        self._pick = operator.itemgetter(*names) if len(names) > 1 else lambda row: (row[names[0]],)
        self._pack: Callable[..., None] = struct.Struct(f"{len(names)}d").pack_into
        self._dtypes, self._shape = plain_dtypes(schema), (len(names),)
        dtypes = _dtypes_of_numbers(schema.missing)
        numbers = {dtype.type for dtype in dtypes} | {
            t for t in (bool, int) if np.dtype(t) in dtypes
        }
        # Python's floats are all that the converted cells add.
        self._numbers = frozenset(numbers | {float}) if dtypes else frozenset()
        self._converted = [(i, _CellOf(schema.columns[i])) for i in schema.converted]

    def write(self, row: Any, cells: Array) -> bool:
        """Fill `cells`, of shape (columns,), unless the row is unusual or wrong."""
        kind = type(row)
        if kind is np.ndarray:
            if row.shape != self._shape:
                return False
            if row.dtype in self._dtypes:
                cells[...] = row
                return True
            if row.dtype.kind != "O":
                return False
        elif kind not in (dict, list, tuple) or len(row) != self._n_columns:
            return False
        try:
            values = self._pick(row) if kind is dict else row
            if self._converted:
                values = list(values)
                for position, cell_of in self._converted:
                    values[position] = cell_of[values[position]]
            if not self._numbers.issuperset(map(type, values)):
                values = [math.nan if value is None else value for value in values]
                if not self._numbers.issuperset(map(type, values)):
                    return False
            self._pack(cells, 0, *values)
        except (KeyError, TypeError, ValueError, OverflowError, struct.error):
            return False
        return True


def read_row(row: Any, schema: Schema) -> Table:
    """A mapping from column names to values, or a sequence of values, as a table of one row."""
    if series_reader(row) and hasattr(row, "to_dict") and schema.named:  # A row of pandas.
        check_distinct(list(map(str, row.index)), "X")
        row = row.to_dict()
    if isinstance(row, Mapping):
        names = tuple(map(str, row))
        check_distinct(names, "X")
        singles = {
            position: _read_cell(value, f"column {names[position]!r}")
            for position, value in enumerate(row.values())
        }
        source = Source(1, len(names), names, [], singles)
        # A mapping has no order to go by, so its keys must be the names even if they are x0, x1...
        return lay_out(source, schema, match_columns(source, replace(schema, named=True)))
    array = to_array(row, "row") if np.iterable(row) and not isinstance(row, str) else None
    if array is None:
        raise TypeError(f"row must be a dict or a 1-D array, not {type(row).__name__}.")
    if array.ndim != 1:
        raise ValueError(f"row must have 1 dimension, but has shape {array.shape}. Use predict.")
    return read_table(array[None], schema)


def _read_cell(value: Any, subject: str) -> Values:
    if isinstance(value, np.floating):  # Its dtype decides whether it matches the marker.
        return read_array(np.array([value]), subject)
    return read_objects([value], subject)


class _CellOf(dict[Any, float]):
    """The cell of any common value of a column. It stores only the levels, so it never grows."""

    def __init__(self, column: Column) -> None:
        self._origin = column.origin
        self._readers: dict[type, Callable[[Any], float]] = {}
        if column.levels and isinstance(column.levels[0], str) and not column.temporal_levels:
            self.update((level, float(code)) for code, level in enumerate(column.levels))
            self._readers = dict.fromkeys((str, np.str_), lambda _: math.nan)
        elif column.kind is Kind.DATETIME:
            self._readers[datetime] = lambda x: self._measure(
                x - (_EPOCH_UTC if x.tzinfo else _EPOCH)
            )
            self._readers[date] = lambda x: self._measure(x - _EPOCH.date())
        elif column.kind is Kind.DURATION:
            self._readers[timedelta] = self._measure
        elif column.kind is Kind.TIME:
            self._readers[time] = lambda x: self._measure(
                datetime.combine(_EPOCH, x, None) - _EPOCH
            )
        elif column.kind is Kind.NUMBER:
            self._readers[int] = lambda x: float(x - column.origin)
        self[None] = math.nan

    def __missing__(self, value: Any) -> float:
        if type(value) is float and value != value:
            return value
        if type(value).__name__ == "Timestamp" and not value.nanosecond:  # Of pandas.
            value = value.to_pydatetime()
        return self._readers[type(value)](value)

    def _measure(self, span: timedelta) -> float:
        # The same two terms as for an array, and so the same rounding.
        return (span.days * 86_400 + span.seconds - self._origin) + span.microseconds / 10**6
